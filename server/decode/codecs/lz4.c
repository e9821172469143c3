/* lz4 frames, through liblz4. Runs on any worker. */
#include <lz4.h>
#include <lz4frame.h>
#include <stdlib.h>

#include "server/decode/codecs/codec.h"

#define LZ4_FUNCTIONS(X)                                                                                     \
    X(LZ4F_createDecompressionContext)                                                                       \
    X(LZ4F_freeDecompressionContext)                                                                         \
    X(LZ4F_decompress) X(LZ4F_isError) X(LZ4F_getErrorName) X(LZ4_decompress_safe)
LIBRARY_DEFINE(liblz4, "liblz4.so.1", LZ4_FUNCTIONS);

#define BLOCK_DESCRIPTOR_OFFSET 5
/* What the library keeps for blocks that refer to earlier ones. */
#define HISTORY_BYTES (128 * KIB)

struct lz4 {
    LZ4F_dctx *context;
    size_t wanted; /* the input that the library asks for next; 0 between frames */
};

static bool lz4_load(struct error *error)
{
    return library_load(&liblz4_library, error);
}

static void lz4_fini(void *state)
{
    struct lz4 *lz4 = state;
    liblz4.LZ4F_freeDecompressionContext(lz4->context);
    lz4->context = NULL;
}

/* The library's stable interface tells its errors apart by name alone. */
static enum codec_step explain(size_t code, struct flow *flow)
{
    const char *name = liblz4.LZ4F_getErrorName(code);
    if (strstr(name, "allocation"))
        return flow_no_memory(flow);
    if (strstr(name, "Checksum"))
        return flow_fail(flow, STATUS_CORRUPT, "lz4 checksum is wrong");
    return flow_fail(flow, STATUS_CORRUPT, "lz4 data is invalid");
}

/* A call that fails does not report what it wrote, so each gets only the input it asked for: one block. */
static enum codec_step decode_block(struct lz4 *lz4, struct flow *flow)
{
    size_t read = bytes_first(flow->in, lz4->wanted).size, written = flow->out.size;
    const void *in = flow->in.data ? (const void *)flow->in.data : "";
    size_t code = liblz4.LZ4F_decompress(lz4->context, flow->out.data, &written, in, &read, NULL);
    if (liblz4.LZ4F_isError(code))
        return explain(code, flow);
    flow_advance(flow, read, written);
    lz4->wanted = code;
    return code == 0 ? CODEC_END : CODEC_MORE;
}

static enum codec_step start_frame(struct lz4 *lz4, struct flow *flow)
{
    if (flow->in.size < LZ4F_HEADER_SIZE_MIN)
        return CODEC_MORE;
    unsigned size_code = flow->in.data[BLOCK_DESCRIPTOR_OFFSET] >> 4 & 7;
    uint64_t block_bytes = UINT64_C(256) << (2 * size_code);
    if (flow_lacks_memory(flow, 2 * block_bytes + HISTORY_BYTES)) {
        lz4_fini(lz4);
        return CODEC_NEEDS_MEMORY;
    }
    if (!lz4->context &&
        liblz4.LZ4F_isError(liblz4.LZ4F_createDecompressionContext(&lz4->context, LZ4F_VERSION)))
        return flow_no_memory(flow);
    lz4->wanted = LZ4F_HEADER_SIZE_MIN;
    return decode_block(lz4, flow);
}

static enum codec_step lz4_run(void *state, struct flow *flow)
{
    struct lz4 *lz4 = state;
    return lz4->wanted == 0 ? start_frame(lz4, flow) : decode_block(lz4, flow);
}

const struct codec codec_lz4 = {
    .name = "lz4",
    .load = lz4_load,
    .state_size = sizeof(struct lz4),
    .run = lz4_run,
    .fini = lz4_fini,
};

/* The frame that `lz4 -l` writes, which liblz4's frame decoder does not read: a magic number, and then blocks
 * that each follow their length. It has no checksum and no end mark. */

#define NUMBER_BYTES 4
#define BLOCK_BYTES (8 << 20)
#define STORED_BYTES LZ4_COMPRESSBOUND(BLOCK_BYTES)

struct legacy {
    bool in_frame;
    uint8_t *memory; /* a stored block, and then a decoded one */
    size_t stored_size, gathered;
    struct bytes decoded; /* not yet written out */
};

static void legacy_fini(void *state)
{
    free(((struct legacy *)state)->memory);
}

static enum codec_step start_legacy_frame(struct legacy *legacy, struct flow *flow)
{
    if (flow->in.size < NUMBER_BYTES)
        return CODEC_MORE;
    if (flow_lacks_memory(flow, STORED_BYTES + BLOCK_BYTES))
        return CODEC_NEEDS_MEMORY;
    if (!legacy->memory && !(legacy->memory = malloc(STORED_BYTES + BLOCK_BYTES)))
        return flow_no_memory(flow);
    flow_advance(flow, NUMBER_BYTES, 0);
    legacy->in_frame = true;
    return CODEC_MORE;
}

/* The frame ends where the input does, or at a number that is no block's length, such as a magic number. */
static enum codec_step start_block(struct legacy *legacy, struct flow *flow)
{
    struct bytes number = bytes_first(flow->in, NUMBER_BYTES);
    uint64_t size = little_endian(number.data, number.size);
    if (size == 0 || size > STORED_BYTES) {
        legacy->in_frame = false;
        return CODEC_END;
    }
    legacy->stored_size = size;
    legacy->gathered = 0;
    flow_advance(flow, number.size, 0);
    return CODEC_MORE;
}

static enum codec_step gather_block(struct legacy *legacy, struct flow *flow)
{
    struct bytes part = bytes_first(flow->in, legacy->stored_size - legacy->gathered);
    if (part.size > 0)
        memcpy(legacy->memory + legacy->gathered, part.data, part.size);
    flow_advance(flow, part.size, 0);
    legacy->gathered += part.size;
    if (legacy->gathered < legacy->stored_size)
        return CODEC_MORE;

    uint8_t *block = legacy->memory + STORED_BYTES;
    int size = liblz4.LZ4_decompress_safe((const char *)legacy->memory, (char *)block,
                                          (int)legacy->stored_size, BLOCK_BYTES);
    if (size < 0)
        return flow_fail(flow, STATUS_CORRUPT, "lz4 data is invalid");
    legacy->decoded = (struct bytes){block, (size_t)size};
    legacy->stored_size = 0;
    return CODEC_MORE;
}

static enum codec_step write_block(struct legacy *legacy, struct flow *flow)
{
    struct bytes part = bytes_first(legacy->decoded, flow->out.size);
    memcpy(flow->out.data, part.data, part.size);
    flow_advance(flow, 0, part.size);
    legacy->decoded = bytes_after(legacy->decoded, part.size);
    return CODEC_MORE;
}

static enum codec_step legacy_run(void *state, struct flow *flow)
{
    struct legacy *legacy = state;
    if (!legacy->in_frame)
        return start_legacy_frame(legacy, flow);
    if (legacy->decoded.size > 0)
        return write_block(legacy, flow);
    return legacy->stored_size > 0 ? gather_block(legacy, flow) : start_block(legacy, flow);
}

const struct codec codec_lz4_legacy = {
    .name = "lz4",
    .load = lz4_load,
    .state_size = sizeof(struct legacy),
    .run = legacy_run,
    .fini = legacy_fini,
};
