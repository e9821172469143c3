/* A bzip2 stream: its header, the marks and checksums around its blocks, and how the blocks are shared among
 * cores. Runs on any worker. */
#include <isa-l/crc.h>
#include <sys/mman.h>

#include "server/decode/codecs/bzip2_marks.h"
#include "server/decode/codecs/bzip2_runs.h"
#include "server/decode/codecs/bzip2_symbols.h"
#include "server/decode/codecs/bzip2_unsort.h"
#include "server/decode/codecs/codec.h"
#include "server/input/mapping.h"

#define ISAL_FUNCTIONS(X) X(crc32_ieee)
LIBRARY_DEFINE(isal, "libisal.so.2", ISAL_FUNCTIONS);

/* What release 0.1.0 asked for, so that every limit which let it decode still does. */
#define WORKSPACE_BYTES 3700000
#define HEADER_BYTES 4
/* 900,000 symbols of up to 20 bits, and the tables. */
#define LONGEST_BLOCK_BYTES (3 * MIB)
/* Runs let a block hold up to 46 MB, but one of a log seldom has much more than 900,000 bytes. A helper gets
 * this much space for each stored byte, within these bounds, and a block that needs more is decoded in order.
 */
#define EXPANSION 200
#define LEAST_OUT_BYTES MIB
#define MOST_OUT_BYTES (4 * MIB)

struct workspace {
    struct bzip2_column column;
    struct bzip2_symbols symbols;
    struct bzip2_unsort unsort;
};
_Static_assert(sizeof(struct workspace) <= WORKSPACE_BYTES, "the workspace fits its mapping");

struct bzip2 {
    enum {
        AT_HEADER,
        AT_MARK,
        AT_SEAM,
        READING_BLOCK,
        WRITING_BLOCK
    } place;
    uint8_t level;
    uint32_t checksum;         /* of the stream's blocks so far */
    uint32_t content_checksum; /* of what has been written of this block */
    unsigned read_bits;        /* of the next byte of input */
    struct bytes unwritten;    /* of the block's text */

    /* A helper decodes one block, and leaves it to follow_helper() to check what depends on the others. */
    struct helper_notes {
        bool is_helper, has_block, has_ended_stream;
        uint8_t block_level;
        uint32_t block_checksum, stream_checksum;
    } notes;

    uint8_t *mapping;
    struct workspace *workspace; /* in the mapping */
};

static bool bzip2_load(struct error *error)
{
    return library_load(&isal_library, error);
}

static void bzip2_fini(void *state)
{
    struct bzip2 *bzip2 = state;
    if (bzip2->mapping)
        munmap(bzip2->mapping, WORKSPACE_BYTES + HUGE_PAGE_BYTES);
}

/* Much of the time goes on reads all over the column, which a huge page spares a miss in the TLB. Clearing it
 * would cost a small file more than its decoding. */
static bool map_workspace(struct bzip2 *bzip2, bool is_small)
{
    uint8_t *data = mmap(NULL, WORKSPACE_BYTES + HUGE_PAGE_BYTES, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (data == MAP_FAILED)
        return false;
    bzip2->mapping = data;
    bzip2->workspace = (struct workspace *)(data + -(uintptr_t)data % HUGE_PAGE_BYTES);
    if (!is_small)
        (void)madvise(bzip2->workspace, HUGE_PAGE_BYTES, MADV_HUGEPAGE);
    return true;
}

static enum codec_step fail_as_corrupt(struct flow *flow)
{
    return flow_fail(flow, STATUS_CORRUPT, "bzip2 data is invalid, or its checksum is wrong");
}

static bool is_header(struct bytes in)
{
    return in.size >= HEADER_BYTES && memcmp(in.data, "BZh", 3) == 0 && in.data[3] >= '1' &&
           in.data[3] <= '9';
}

static enum codec_step read_header(struct bzip2 *bzip2, struct flow *flow)
{
    if (flow->in.size < HEADER_BYTES)
        return CODEC_MORE;
    if (!is_header(flow->in))
        return fail_as_corrupt(flow);
    bzip2->level = flow->in.data[3] - '0';
    bzip2->checksum = bzip2->read_bits = 0;
    bzip2->place = AT_MARK;
    flow_advance(flow, HEADER_BYTES, 0);
    return CODEC_MORE;
}

/* A helper's input ends at the seam, but whoever cut it there has seen the whole mark. */
static enum codec_step pass_to_seam(struct bzip2 *bzip2, struct flow *flow)
{
    size_t distance = bzip2->read_bits == 0 ? 1 : 2;
    if (flow->in.size < (bzip2->notes.is_helper ? distance : distance + BZIP2_MARK_BITS / 8 - 1))
        return CODEC_MORE;
    if (!bzip2_mark_starts(flow->in.data[0], 8 - bzip2->read_bits, bytes_after(flow->in, 1)))
        return fail_as_corrupt(flow);
    flow_advance(flow, distance, 0);
    bzip2->place = AT_SEAM;
    return CODEC_SEAM;
}

static uint32_t add_checksum(uint32_t of_stream, uint32_t of_block)
{
    return (of_stream << 1 | of_stream >> 31) ^ of_block;
}

static enum codec_step end_stream(struct bzip2 *bzip2, const struct bzip2_seam *seam, struct flow *flow)
{
    if (!bzip2->notes.is_helper && seam->checksum != bzip2->checksum)
        return fail_as_corrupt(flow);
    bzip2->notes.has_ended_stream = true;
    bzip2->notes.stream_checksum = seam->checksum;
    bzip2->place = AT_HEADER;
    flow_advance(flow, BZIP2_SEAM_BYTES, 0);
    return CODEC_END;
}

static enum codec_step start_block(struct bzip2 *bzip2, const struct bzip2_seam *seam, struct flow *flow)
{
    if (flow_lacks_memory(flow, WORKSPACE_BYTES))
        return CODEC_NEEDS_MEMORY;
    if (!bzip2->workspace && !map_workspace(bzip2, flow->in.size < CODEC_IN_BYTES && !bzip2->notes.is_helper))
        return flow_no_memory(flow);
    if (bzip2->notes.is_helper && bzip2->notes.has_block)
        return fail_as_corrupt(flow);
    bzip2_symbols_start(&bzip2->workspace->symbols, bzip2->level);
    bzip2->checksum = add_checksum(bzip2->checksum, seam->checksum);
    bzip2->notes.has_block = true;
    bzip2->notes.block_checksum = seam->checksum;
    size_t read_bits = 8 * BZIP2_SEAM_BYTES - seam->spare_bits;
    flow_advance(flow, read_bits / 8, 0);
    bzip2->read_bits = read_bits % 8;
    bzip2->place = READING_BLOCK;
    return CODEC_MORE;
}

static enum codec_step leave_seam(struct bzip2 *bzip2, struct flow *flow)
{
    struct bzip2_seam seam;
    if (flow->in.size < BZIP2_SEAM_BYTES)
        return CODEC_MORE;
    if (!bzip2_read_seam(flow->in, &seam))
        return fail_as_corrupt(flow);
    return seam.is_end ? end_stream(bzip2, &seam, flow) : start_block(bzip2, &seam, flow);
}

static enum codec_step write_block(struct bzip2 *bzip2, struct flow *flow)
{
    size_t written = bzip2_runs_expand(&bzip2->unwritten, flow->out);
    bzip2->content_checksum = isal.crc32_ieee(bzip2->content_checksum, flow->out.data, written);
    flow_advance(flow, 0, written);
    if (bzip2->unwritten.size > 0)
        return written > 0 ? CODEC_MORE : fail_as_corrupt(flow);
    if (bzip2->content_checksum != bzip2->notes.block_checksum)
        return fail_as_corrupt(flow);
    bzip2->place = AT_MARK;
    return CODEC_MORE;
}

/* Nothing of a block can be written until all of it has been read. */
static enum codec_step read_block(struct bzip2 *bzip2, struct flow *flow)
{
    struct workspace *workspace = bzip2->workspace;
    struct bzip2_bits bits = {flow->in, bzip2->read_bits};
    enum bzip2_reading reading = bzip2_symbols_read(&workspace->symbols, &bits, &workspace->column);
    flow_advance(flow, bits.at / 8, 0);
    bzip2->read_bits = bits.at % 8;
    if (reading != BZIP2_READ)
        return reading == BZIP2_NEEDS_BITS ? CODEC_MORE : fail_as_corrupt(flow);
    bzip2->unwritten = bzip2_unsort(&workspace->unsort, &workspace->column);
    bzip2->content_checksum = 0;
    bzip2->place = WRITING_BLOCK;
    return write_block(bzip2, flow);
}

static enum codec_step bzip2_run(void *state, struct flow *flow)
{
    struct bzip2 *bzip2 = state;
    switch (bzip2->place) {
    case AT_HEADER:
        return read_header(bzip2, flow);
    case AT_MARK:
        return pass_to_seam(bzip2, flow);
    case AT_SEAM:
        return leave_seam(bzip2, flow);
    case READING_BLOCK:
        return read_block(bzip2, flow);
    default:
        return write_block(bzip2, flow);
    }
}

/* pbzip2 writes a stream for each block, so a unit goes on to the first seam of a stream that follows. */
static size_t length_to_next_stream(struct bytes at_end)
{
    struct bytes next = bytes_after(at_end, BZIP2_SEAM_BYTES);
    bool follows = is_header(next) && bytes_start_with(bytes_after(next, HEADER_BYTES), bytes_of("1AY&SY"));
    return follows ? BZIP2_SEAM_BYTES + HEADER_BYTES + 1 : 0;
}

/* A mark can also occur by chance inside a block. That unit then fails, and is decoded in order. */
static enum cut cut_block(const void *state, struct bytes seen, struct unit *unit)
{
    (void)state;
    struct bzip2_seam seam;
    unit->size = seen.size + CODEC_IN_BYTES;
    if (seen.size < BZIP2_SEAM_BYTES)
        return CUT_NEEDS_MORE;
    if (!bzip2_read_seam(seen, &seam) || seam.is_end)
        return CUT_NONE;
    unit->memory_bytes = WORKSPACE_BYTES;
    if (unit->scanned == 0)
        unit->scanned = BZIP2_SEAM_BYTES;
    if (!bzip2_find_seam(seen, &unit->scanned, &seam))
        return seen.size < LONGEST_BLOCK_BYTES ? CUT_NEEDS_MORE : CUT_NONE;
    unit->size = unit->scanned + (seam.is_end ? length_to_next_stream(bytes_after(seen, unit->scanned)) : 0);
    uint64_t out_bytes = unit->size * EXPANSION;
    unit->out_bytes = out_bytes < LEAST_OUT_BYTES  ? LEAST_OUT_BYTES
                      : out_bytes > MOST_OUT_BYTES ? MOST_OUT_BYTES
                                                   : out_bytes;
    return CUT_FOUND;
}

static void prepare_helper(void *helper, const void *state)
{
    struct bzip2 *bzip2 = helper;
    bzip2->place = AT_SEAM;
    bzip2->level = ((const struct bzip2 *)state)->level;
    bzip2->notes = (struct helper_notes){.is_helper = true, .block_level = bzip2->level};
}

static bool follow_helper(void *state, const void *helper)
{
    struct bzip2 *bzip2 = state;
    const struct bzip2 *done = helper;
    uint32_t checksum = add_checksum(bzip2->checksum, done->notes.block_checksum);
    if (done->place != AT_SEAM || done->notes.block_level != bzip2->level ||
        (done->notes.has_ended_stream && done->notes.stream_checksum != checksum))
        return false;
    bzip2->checksum = done->notes.has_ended_stream ? 0 : checksum;
    bzip2->level = done->level;
    return true;
}

static const struct splitter block_splitter = {
    .cuts_at_seams = true, .cut = cut_block, .prepare = prepare_helper, .follow = follow_helper};

const struct codec codec_bzip2 = {
    .name = "bzip2",
    .load = bzip2_load,
    .state_size = sizeof(struct bzip2),
    .run = bzip2_run,
    .fini = bzip2_fini,
    .splitter = &block_splitter,
};
