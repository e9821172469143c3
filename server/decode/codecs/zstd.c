/* zstd, through libzstd. The frame layout is that of RFC 8878. Runs on any worker. */
#include <zstd.h>
#include <zstd_errors.h>

#include "server/decode/codecs/codec.h"

#define ZSTD_FUNCTIONS(X)                                                                                    \
    X(ZSTD_createDCtx)                                                                                       \
    X(ZSTD_freeDCtx)                                                                                         \
    X(ZSTD_DCtx_setParameter)                                                                                \
    X(ZSTD_dParam_getBounds)                                                                                 \
    X(ZSTD_decompressStream) X(ZSTD_decompressDCtx) X(ZSTD_isError) X(ZSTD_getErrorCode)
LIBRARY_DEFINE(libzstd, "libzstd.so.1", ZSTD_FUNCTIONS);

#define MAGIC_BYTES 4
#define BLOCK_HEADER_BYTES 3
#define CHECKSUM_BYTES 4
#define BLOCK_RLE 1
#define BLOCK_COMPRESSED 2
/* Beside the window: the context's tables, one block of input and two of output. */
#define CONTEXT_BYTES (640 * KIB)
/* What pzstd writes at its default level, and some milliseconds of work. */
#define SHORT_FRAME_BYTES (8 * MIB)
#define UNKNOWN_SIZE UINT64_MAX

struct zstd {
    ZSTD_DCtx *context;
    size_t wanted;              /* the input that the library asks for next; 0 between frames */
    uint64_t missing_bytes;     /* of the content that the frame states, or UNKNOWN_SIZE */
    uint64_t last_window_bytes; /* stated by the last frame that was decoded block by block */
};

struct frame_header {
    size_t size;
    uint64_t content_bytes; /* or UNKNOWN_SIZE */
    uint64_t window_bytes;  /* as stated, or 0 if the frame is its own window */
    uint64_t memory_bytes;
    bool has_checksum;
};

/* False if `in` ends inside the header. */
static bool parse_header(struct bytes in, struct frame_header *header)
{
    if (in.size <= MAGIC_BYTES)
        return false;
    unsigned flags = in.data[MAGIC_BYTES];
    bool has_window = !(flags & 0x20);
    size_t dictionary_size = (1U << (flags & 3)) / 2;
    size_t length_size = flags >> 6 ? 1U << (flags >> 6) : !has_window;
    header->size = MAGIC_BYTES + 1 + (size_t)has_window + dictionary_size + length_size;
    if (in.size < header->size)
        return false;

    header->has_checksum = flags & 0x04;
    header->content_bytes = little_endian(in.data + header->size - length_size, length_size);
    if (length_size == 0)
        header->content_bytes = UNKNOWN_SIZE;
    else if (length_size == 2)
        header->content_bytes += 256;
    uint64_t window = header->content_bytes;
    header->window_bytes = 0;
    if (has_window) {
        unsigned descriptor = in.data[MAGIC_BYTES + 1];
        header->window_bytes = (KIB << (descriptor >> 3)) / 8 * (8 + (descriptor & 7));
        window = header->window_bytes < window ? header->window_bytes : window;
    }
    header->memory_bytes = window > UINT64_MAX - CONTEXT_BYTES ? UINT64_MAX : window + CONTEXT_BYTES;
    return true;
}

static bool zstd_load(struct error *error)
{
    return library_load(&libzstd_library, error);
}

static void zstd_fini(void *state)
{
    struct zstd *zstd = state;
    libzstd.ZSTD_freeDCtx(zstd->context);
    zstd->context = NULL;
}

static bool make_context(struct zstd *zstd)
{
    if (zstd->context)
        return true;
    if (!(zstd->context = libzstd.ZSTD_createDCtx()))
        return false;
    /* The budget is the limit, in place of the library's 128 MiB. */
    int largest = libzstd.ZSTD_dParam_getBounds(ZSTD_d_windowLogMax).upperBound;
    (void)libzstd.ZSTD_DCtx_setParameter(zstd->context, ZSTD_d_windowLogMax, largest);
    return true;
}

static enum codec_step explain(size_t code, struct flow *flow)
{
    switch (libzstd.ZSTD_getErrorCode(code)) {
    case ZSTD_error_memory_allocation:
        return flow_no_memory(flow);
    case ZSTD_error_checksum_wrong:
        return flow_fail(flow, STATUS_CORRUPT, "zstd checksum is wrong");
    case ZSTD_error_dictionary_wrong:
        return flow_fail(flow, STATUS_UNSUPPORTED, "zstd frame needs a dictionary");
    case ZSTD_error_frameParameter_windowTooLarge:
        return flow_fail(flow, STATUS_UNSUPPORTED, "zstd window is larger than libzstd decodes");
    default:
        return flow_fail(flow, STATUS_CORRUPT, "zstd data is invalid");
    }
}

/* A call that fails does not report what it wrote, so each gets only the input it asked for: one block. */
static enum codec_step decode_block(struct zstd *zstd, struct flow *flow)
{
    ZSTD_inBuffer in = {flow->in.data, bytes_first(flow->in, zstd->wanted).size, 0};
    ZSTD_outBuffer out = {flow->out.data, flow->out.size, 0};
    size_t code = libzstd.ZSTD_decompressStream(zstd->context, &out, &in);
    if (libzstd.ZSTD_isError(code))
        return explain(code, flow);
    flow_advance(flow, in.pos, out.pos);
    zstd->wanted = code;
    if (zstd->missing_bytes == UNKNOWN_SIZE)
        return code == 0 ? CODEC_END : CODEC_MORE;
    /* libzstd does not compare the lengths if a frame's last block is empty. */
    if (out.pos > zstd->missing_bytes || (code == 0 && out.pos < zstd->missing_bytes))
        return flow_fail(flow, STATUS_CORRUPT, "zstd frame is not as long as its header says");
    zstd->missing_bytes -= out.pos;
    return code == 0 ? CODEC_END : CODEC_MORE;
}

static enum codec_step start_frame(struct zstd *zstd, struct flow *flow)
{
    struct frame_header header = {.size = SKIPPABLE_HEADER_BYTES, .memory_bytes = CONTEXT_BYTES};
    if (!frame_is_skippable(flow->in) && !parse_header(flow->in, &header))
        return CODEC_MORE;
    if (flow_lacks_memory(flow, header.memory_bytes)) {
        zstd_fini(zstd);
        return CODEC_NEEDS_MEMORY;
    }
    if (!make_context(zstd))
        return flow_no_memory(flow);
    if (header.window_bytes > 0)
        zstd->last_window_bytes = header.window_bytes;
    zstd->missing_bytes = header.content_bytes;
    zstd->wanted = header.size;
    return decode_block(zstd, flow);
}

static enum codec_step zstd_run(void *state, struct flow *flow)
{
    struct zstd *zstd = state;
    return zstd->wanted == 0 ? start_frame(zstd, flow) : decode_block(zstd, flow);
}

/* A long frame, or one of unknown length, is most often the only one, and would be read ahead for nothing. */
static bool is_short(struct bytes head)
{
    struct frame_header header;
    return parse_header(head, &header) && header.content_bytes <= SHORT_FRAME_BYTES;
}

/* A frame does not state its stored length, but each of its blocks does. */
static enum cut walk_blocks(const struct frame_header *header, struct bytes seen, struct unit *unit)
{
    while (unit->scanned + BLOCK_HEADER_BYTES <= seen.size) {
        uint64_t fields = little_endian(seen.data + unit->scanned, BLOCK_HEADER_BYTES);
        uint64_t type = fields >> 1 & 3, size = fields >> 3;
        if (type > BLOCK_COMPRESSED || size > ZSTD_BLOCKSIZE_MAX)
            return CUT_NONE;
        unit->scanned += BLOCK_HEADER_BYTES + (type == BLOCK_RLE ? 1 : size);
        if (header->content_bytes == UNKNOWN_SIZE)
            unit->out_bytes += type == BLOCK_COMPRESSED ? ZSTD_BLOCKSIZE_MAX : size;
        if (fields & 1) {
            unit->size = unit->scanned + (header->has_checksum ? CHECKSUM_BYTES : 0);
            return CUT_FOUND;
        }
    }
    unit->size = unit->scanned + BLOCK_HEADER_BYTES;
    return CUT_NEEDS_MORE;
}

static enum cut cut_frame(const void *state, struct bytes seen, struct unit *unit)
{
    (void)state;
    unit->size = seen.size < SKIPPABLE_HEADER_BYTES ? SKIPPABLE_HEADER_BYTES : seen.size + 1;
    if (seen.size < SKIPPABLE_HEADER_BYTES)
        return CUT_NEEDS_MORE;
    if (frame_is_skippable(seen)) {
        unit->size = SKIPPABLE_HEADER_BYTES + little_endian(seen.data + MAGIC_BYTES, 4);
        unit->memory_bytes = CONTEXT_BYTES;
        return unit->size <= CODEC_IN_BYTES ? CUT_FOUND : CUT_NONE;
    }
    if (little_endian(seen.data, MAGIC_BYTES) != ZSTD_MAGICNUMBER)
        return CUT_NONE;
    struct frame_header header;
    if (!parse_header(seen, &header))
        return CUT_NEEDS_MORE;
    if (unit->scanned == 0) {
        unit->scanned = header.size;
        unit->memory_bytes = header.memory_bytes;
        unit->out_bytes = header.content_bytes == UNKNOWN_SIZE ? 0 : header.content_bytes;
    }
    return walk_blocks(&header, seen, unit);
}

/* Spares the copy out of the window. One call does not hold a frame to its window, so it would pass some
 * damage that the decoder in order reports. A checksum catches all of that but a change to the stated window
 * itself, which shows as a difference from the frame before. */
static bool decode_frame_at_once(void *helper, struct flow *flow)
{
    struct zstd *zstd = helper;
    struct frame_header header;
    struct unit unit = {0};
    if (zstd->wanted > 0 || frame_is_skippable(flow->in) || !parse_header(flow->in, &header) ||
        !header.has_checksum || (header.window_bytes > 0 && header.window_bytes != zstd->last_window_bytes))
        return false;
    if (cut_frame(zstd, flow->in, &unit) != CUT_FOUND || unit.size > flow->in.size ||
        unit.out_bytes > SHORT_FRAME_BYTES || unit.out_bytes > flow->out.size || !make_context(zstd))
        return false;
    size_t size =
        libzstd.ZSTD_decompressDCtx(zstd->context, flow->out.data, unit.out_bytes, flow->in.data, unit.size);
    if (libzstd.ZSTD_isError(size))
        return false;
    flow_advance(flow, unit.size, size);
    return true;
}

static void prepare_helper(void *helper, const void *state)
{
    struct zstd *zstd = helper;
    if (zstd->last_window_bytes == 0)
        zstd->last_window_bytes = ((const struct zstd *)state)->last_window_bytes;
}

static const struct splitter frame_splitter = {.is_promising = is_short,
                                               .cut = cut_frame,
                                               .decode_at_once = decode_frame_at_once,
                                               .prepare = prepare_helper};

const struct codec codec_zstd = {
    .name = "zstd",
    .load = zstd_load,
    .state_size = sizeof(struct zstd),
    .run = zstd_run,
    .fini = zstd_fini,
    .splitter = &frame_splitter,
};
