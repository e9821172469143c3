/* bzip2, through libbz2. Each block is shifted to a whole byte and given to the library as a stream of its
 * own, so that blocks can go to other cores. Runs on any worker. */
#include <bzlib.h>
#include <sys/mman.h>

#include "server/decode/bzip2_marks.h"
#include "server/decode/codec.h"
#include "server/input/mapping.h"

#define BZ2_FUNCTIONS(X) X(BZ2_bzDecompressInit) X(BZ2_bzDecompress)
LIBRARY_DEFINE(libbz2, "libbz2.so.1", BZ2_FUNCTIONS);

/* Four bytes for each of the largest block's 900,000, and the tables, in two huge pages. */
#define ARENA_BYTES (2 * HUGE_PAGE_BYTES)
#define ARENA_ALIGNMENT 64
#define HEADER_BYTES 4
/* 900,000 symbols of up to 20 bits, and the tables. */
#define LONGEST_BLOCK_BYTES (3 * MIB)
/* Runs let a block hold up to 46 MB, but one of a log seldom has much more than 900,000 bytes. A helper gets
 * this much space for each stored byte, within these bounds, and a block that needs more is decoded in order.
 */
#define EXPANSION 200
#define LEAST_OUT_BYTES MIB
#define MOST_OUT_BYTES (4 * MIB)

struct bzip2 {
    enum {
        AT_HEADER,
        AT_MARK,
        AT_SEAM,
        READING_BLOCK,
        WRITING_BLOCK
    } place;
    uint8_t level;
    uint32_t checksum;   /* of the stream's blocks so far */
    uint16_t last_bytes; /* that were read */
    /* The low bits of `last_bytes` that the library has not been given; it may have left up to 7 more unused.
     */
    unsigned spare_bits, unsure_bits;

    /* A helper decodes one block, and leaves it to follow_helper() to check what depends on the others. */
    struct helper_notes {
        bool is_helper, has_block, has_ended_stream;
        uint8_t block_level;
        uint32_t block_checksum, stream_checksum;
    } notes;

    bz_stream stream;
    uint8_t *mapping, *arena; /* all of the library's memory */
    size_t arena_used;
    uint8_t shifted[CODEC_IN_BYTES];
};

static bool bzip2_load(struct error *error)
{
    return library_load(&libbz2_library, error);
}

static void bzip2_fini(void *state)
{
    struct bzip2 *bzip2 = state;
    if (bzip2->mapping)
        munmap(bzip2->mapping, ARENA_BYTES + HUGE_PAGE_BYTES);
}

/* Most of the time goes on reads all over the arena, which huge pages spare a miss in the TLB. Clearing them
 * would cost a small file more than its decoding. */
static bool map_arena(struct bzip2 *bzip2, bool is_small)
{
    void *data =
        mmap(NULL, ARENA_BYTES + HUGE_PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (data == MAP_FAILED)
        return false;
    bzip2->mapping = data;
    bzip2->arena = bzip2->mapping + -(uintptr_t)data % HUGE_PAGE_BYTES;
    if (!is_small)
        (void)madvise(bzip2->arena, ARENA_BYTES, MADV_HUGEPAGE);
    return true;
}

static void *on_allocate(void *state, int count, int size)
{
    struct bzip2 *bzip2 = state;
    size_t bytes = ((size_t)count * (size_t)size + ARENA_ALIGNMENT - 1) / ARENA_ALIGNMENT * ARENA_ALIGNMENT;
    if (bytes > ARENA_BYTES - bzip2->arena_used)
        return NULL;
    bzip2->arena_used += bytes;
    return bzip2->arena + bzip2->arena_used - bytes;
}

static void on_free(void *state, void *memory)
{
    (void)state;
    (void)memory;
}

static enum codec_step explain(int code, struct flow *flow)
{
    if (code == BZ_MEM_ERROR)
        return flow_no_memory(flow);
    return flow_fail(flow, STATUS_CORRUPT, "bzip2 data is invalid, or its checksum is wrong");
}

static void consume(struct bzip2 *bzip2, struct flow *flow, size_t size)
{
    for (size_t i = size > 2 ? size - 2 : 0; i < size; i++)
        bzip2->last_bytes = (uint16_t)(bzip2->last_bytes << 8 | flow->in.data[i]);
    flow_advance(flow, size, 0);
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
        return explain(BZ_DATA_ERROR, flow);
    bzip2->level = flow->in.data[3];
    bzip2->checksum = bzip2->spare_bits = bzip2->unsure_bits = 0;
    bzip2->place = AT_MARK;
    consume(bzip2, flow, HEADER_BYTES);
    return CODEC_MORE;
}

/* A helper's input ends at the seam, but whoever cut it there has seen the whole mark. */
static enum codec_step pass_to_seam(struct bzip2 *bzip2, struct flow *flow)
{
    if (flow->in.size < BZIP2_MARK_BITS / 8 && !bzip2->notes.is_helper)
        return CODEC_MORE;
    for (unsigned back = bzip2->spare_bits; back <= bzip2->spare_bits + bzip2->unsure_bits; back++) {
        size_t distance = back < 8;
        bool may_be_seam = flow->in.size > 1 || flow->in.size == distance;
        if (may_be_seam && bzip2_mark_starts(bzip2->last_bytes, back, flow->in)) {
            consume(bzip2, flow, distance);
            bzip2->place = AT_SEAM;
            return CODEC_SEAM;
        }
    }
    return explain(BZ_DATA_ERROR, flow);
}

static uint32_t add_checksum(uint32_t of_stream, uint32_t of_block)
{
    return (of_stream << 1 | of_stream >> 31) ^ of_block;
}

static enum codec_step end_stream(struct bzip2 *bzip2, const struct bzip2_seam *seam, struct flow *flow)
{
    if (!bzip2->notes.is_helper && seam->checksum != bzip2->checksum)
        return explain(BZ_DATA_ERROR, flow);
    bzip2->notes.has_ended_stream = true;
    bzip2->notes.stream_checksum = seam->checksum;
    bzip2->place = AT_HEADER;
    consume(bzip2, flow, BZIP2_SEAM_BYTES);
    return CODEC_END;
}

/* With no space for output, the library reads no further than the end of a block. */
static int give_input(struct bzip2 *bzip2, const uint8_t *data, size_t size)
{
    bzip2->stream.next_in = (char *)data;
    bzip2->stream.avail_in = (unsigned)size;
    bzip2->stream.avail_out = 0;
    return libbz2.BZ2_bzDecompress(&bzip2->stream);
}

static enum codec_step start_block(struct bzip2 *bzip2, const struct bzip2_seam *seam, struct flow *flow)
{
    if (flow_lacks_memory(flow, ARENA_BYTES))
        return CODEC_NEEDS_MEMORY;
    if (!bzip2->arena && !map_arena(bzip2, flow->in.size < CODEC_IN_BYTES && !bzip2->notes.is_helper))
        return flow_no_memory(flow);
    if (bzip2->notes.is_helper && bzip2->notes.has_block)
        return explain(BZ_DATA_ERROR, flow);
    uint8_t start[] = {'B', 'Z', 'h', bzip2->level, '1', 'A', 'Y', '&', 'S', 'Y', 0, 0, 0, 0};
    for (size_t i = 0; i < 4; i++)
        start[sizeof start - 1 - i] = (uint8_t)(seam->checksum >> 8 * i);
    bzip2->arena_used = 0;
    bzip2->stream = (bz_stream){.bzalloc = on_allocate, .bzfree = on_free, .opaque = bzip2};
    int code = libbz2.BZ2_bzDecompressInit(&bzip2->stream, 0, 0);
    if (code != BZ_OK || (code = give_input(bzip2, start, sizeof start)) != BZ_OK)
        return explain(code, flow);
    bzip2->checksum = add_checksum(bzip2->checksum, seam->checksum);
    bzip2->notes.has_block = true;
    bzip2->notes.block_checksum = seam->checksum;
    bzip2->spare_bits = seam->spare_bits;
    bzip2->unsure_bits = 7;
    bzip2->place = READING_BLOCK;
    consume(bzip2, flow, BZIP2_SEAM_BYTES);
    return CODEC_MORE;
}

static enum codec_step leave_seam(struct bzip2 *bzip2, struct flow *flow)
{
    struct bzip2_seam seam;
    if (flow->in.size < BZIP2_SEAM_BYTES)
        return CODEC_MORE;
    if (!bzip2_read_seam(flow->in, &seam))
        return explain(BZ_DATA_ERROR, flow);
    return seam.is_end ? end_stream(bzip2, &seam, flow) : start_block(bzip2, &seam, flow);
}

/* The library writes nothing until it has the whole block, and checks its checksum after the last byte. */
static enum codec_step write_block(struct bzip2 *bzip2, struct flow *flow)
{
    bzip2->stream.avail_in = 0;
    bzip2->stream.next_out = (char *)flow->out.data;
    bzip2->stream.avail_out = (unsigned)flow->out.size;
    int code = libbz2.BZ2_bzDecompress(&bzip2->stream);
    size_t written = flow->out.size - bzip2->stream.avail_out;
    flow_advance(flow, 0, written);
    if (code != BZ_OK)
        return explain(code, flow);
    if (written > 0)
        bzip2->place = WRITING_BLOCK;
    if (bzip2->place != WRITING_BLOCK || flow->out.size == 0)
        return CODEC_MORE;
    bzip2->place = AT_MARK;
    return written > 0 ? CODEC_MORE : pass_to_seam(bzip2, flow);
}

static enum codec_step read_block(struct bzip2 *bzip2, struct flow *flow)
{
    unsigned pair = bzip2->last_bytes, spare_bits = bzip2->spare_bits;
    struct bytes in = flow->in;
    for (size_t i = 0; i < in.size; i++) {
        pair = pair << 8 | in.data[i];
        bzip2->shifted[i] = (uint8_t)(pair >> spare_bits);
    }
    int code = give_input(bzip2, bzip2->shifted, in.size);
    consume(bzip2, flow, in.size - bzip2->stream.avail_in);
    if (code != BZ_OK)
        return explain(code, flow);
    return flow->in.size < in.size ? CODEC_MORE : write_block(bzip2, flow);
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
    unit->memory_bytes = ARENA_BYTES;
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
