/* The frame that `lz4 -l` writes, which liblz4's frame decoder does not read: a magic number, and then blocks
 * that each follow their length. It has no checksum and no end mark. Runs on any worker. */
#include <lz4.h>
#include <stdlib.h>

#include "server/decode/codecs/codec.h"

#define LZ4_FUNCTIONS(X) X(LZ4_decompress_safe)
LIBRARY_DEFINE(liblz4, "liblz4.so.1", LZ4_FUNCTIONS);

#define NUMBER_BYTES 4
#define BLOCK_BYTES (8 << 20)
#define STORED_BYTES LZ4_COMPRESSBOUND(BLOCK_BYTES)

struct legacy {
    bool in_frame;
    uint8_t *memory; /* a stored block, and then a decoded one */
    size_t stored_size, gathered;
    struct bytes decoded; /* not yet written out */
};

static bool legacy_load(struct error *error)
{
    return library_load(&liblz4_library, error);
}

static void legacy_fini(void *state)
{
    free(((struct legacy *)state)->memory);
}

static enum codec_step start_frame(struct legacy *legacy, struct flow *flow)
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
        return start_frame(legacy, flow);
    if (legacy->decoded.size > 0)
        return write_block(legacy, flow);
    return legacy->stored_size > 0 ? gather_block(legacy, flow) : start_block(legacy, flow);
}

const struct codec codec_lz4_legacy = {
    .name = "lz4",
    .load = legacy_load,
    .state_size = sizeof(struct legacy),
    .run = legacy_run,
    .fini = legacy_fini,
};
