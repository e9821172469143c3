/* Raw deflate data, through ISA-L. Runs on any worker. */
#include "server/decode/codecs/inflater.h"

#include <stdlib.h>

#define ISAL_FUNCTIONS(X)                                                                                    \
    X(isal_inflate_init)                                                                                     \
    X(isal_inflate_set_dict)                                                                                 \
    X(isal_inflate) X(isal_inflate_stateless) X(isal_deflate_stateless_init) X(isal_deflate_stateless)
LIBRARY_DEFINE(isal, "libisal.so.2", ISAL_FUNCTIONS);

/* ISA-L counts a match, and the literals looked up with it, before it has checked the distance. */
#define UNCHECKED_BYTES (ISAL_DEF_MAX_MATCH + 3)

/* A saved state is the number of bits of the last byte that belong to the next block, those bits, and the
 * window as deflate data. */
#define SAVED_HEAD_BYTES 2
#define LARGEST_PACKED_WINDOW_BYTES (INFLATER_WINDOW_BYTES + KIB)

/* On arm64, ISA-L before 2.32 takes a block that ends just as its output fills for the last one, and drops
 * its window. It does not tell its version, so there we are always ready to resume. */
#ifdef __aarch64__
#define MAY_END_EARLY true
#else
#define MAY_END_EARLY false
#endif

bool inflater_load(struct error *error)
{
    return library_load(&isal_library, error);
}

void inflater_start(struct inflater *inflater)
{
    isal.isal_inflate_init(&inflater->isal);
    inflater->wants_pause = inflater->is_pausing = false;
    inflater->window_size = 0;
}

/* Starts afresh at a block, after the first `window_size` bytes of the window and with `bits` in hand. */
static void start_at_block(struct inflater *inflater, size_t window_size, uint64_t bits, int32_t bit_count)
{
    inflater_start(inflater);
    inflater->window_size = window_size;
    (void)isal.isal_inflate_set_dict(&inflater->isal, inflater->window, (uint32_t)window_size);
    inflater->isal.read_in = bits;
    inflater->isal.read_in_length = bit_count;
}

void inflater_save(const struct inflater *inflater, struct buffer *out)
{
    buffer_add_byte(out, (uint8_t)inflater->isal.read_in_length);
    buffer_add_byte(out, (uint8_t)inflater->isal.read_in);
    uint8_t *packed = buffer_reserve(out, LARGEST_PACKED_WINDOW_BYTES);
    struct window_packer {
        struct isal_zstream stream;
        uint8_t tables[ISAL_DEF_LVL2_DEFAULT];
    } *packer = packed ? malloc(sizeof *packer) : NULL;
    if (!packer) {
        out->failed = true;
        return;
    }
    struct isal_zstream *stream = &packer->stream;
    isal.isal_deflate_stateless_init(stream);
    stream->level = 2;
    stream->level_buf = packer->tables;
    stream->level_buf_size = sizeof packer->tables;
    stream->end_of_stream = 1;
    stream->next_in = (uint8_t *)inflater->window;
    stream->avail_in = (uint32_t)inflater->window_size;
    stream->next_out = packed;
    stream->avail_out = LARGEST_PACKED_WINDOW_BYTES;
    if (isal.isal_deflate_stateless(stream) == COMP_OK)
        buffer_commit(out, stream->total_out);
    else
        out->failed = true;
    free(packer);
}

bool inflater_restore(struct inflater *inflater, struct bytes saved)
{
    if (saved.size <= SAVED_HEAD_BYTES || saved.data[0] >= 8 || saved.data[1] >> saved.data[0] != 0)
        return false;
    /* The spare byte keeps the output from filling, which is when a block can be taken for the last. */
    uint8_t window[INFLATER_WINDOW_BYTES + 1];
    struct inflate_state *state = &inflater->isal;
    isal.isal_inflate_init(state);
    state->next_in = (uint8_t *)saved.data + SAVED_HEAD_BYTES;
    state->avail_in = (uint32_t)(saved.size - SAVED_HEAD_BYTES);
    state->next_out = window;
    state->avail_out = sizeof window;
    if (isal.isal_inflate_stateless(state) != ISAL_DECOMP_OK || state->avail_out == 0)
        return false;
    size_t size = sizeof window - state->avail_out;
    memcpy(inflater->window, window, size);
    start_at_block(inflater, size, saved.data[1], saved.data[0]);
    return true;
}

/* ISA-L has no call that stops between blocks, but it does stop after one that is marked as the last. */
static void consider_pausing(struct inflater *inflater)
{
    struct inflate_state *state = &inflater->isal;
    bool is_in_block = state->block_state == ISAL_BLOCK_CODED || state->block_state == ISAL_BLOCK_TYPE0;
    if (inflater->wants_pause && is_in_block && !state->bfinal &&
        inflater->window_size == INFLATER_WINDOW_BYTES) {
        state->bfinal = 1;
        inflater->is_pausing = true;
    }
}

/* ISA-L reads up to 8 bytes ahead, and they may lie past the end of the data. Unless it has stopped for want
 * of input, the whole ones go back. */
static void unread_whole_bytes(struct inflate_state *state, size_t read)
{
    bool has_enough = state->avail_out == 0 || state->block_state == ISAL_BLOCK_FINISH;
    if (!has_enough || state->block_state == ISAL_BLOCK_HDR || state->read_in_length <= 0)
        return;
    size_t size = (size_t)state->read_in_length / 8;
    size = size < read ? size : read;
    state->avail_in += (uint32_t)size;
    state->read_in_length -= (int32_t)(8 * size);
    if (state->read_in_length < 64)
        state->read_in &= (UINT64_C(1) << state->read_in_length) - 1;
}

static enum inflater_step finish_block(struct inflater *inflater)
{
    if (inflater->isal.bfinal && !inflater->is_pausing)
        return INFLATER_END;
    int32_t bit_count = inflater->isal.read_in_length;
    bool was_wanted = inflater->wants_pause;
    start_at_block(inflater, inflater->window_size, inflater->isal.read_in, bit_count);
    /* Bytes from an earlier call's input could not go back, so the pause waits for another block. */
    inflater->wants_pause = was_wanted && bit_count >= 8;
    return was_wanted && bit_count < 8 ? INFLATER_PAUSED : INFLATER_MORE;
}

enum inflater_step inflater_run(struct inflater *inflater, struct flow *flow, struct bytes *written)
{
    struct inflate_state *state = &inflater->isal;
    consider_pausing(inflater);
    state->next_in = (uint8_t *)flow->in.data;
    state->avail_in = (uint32_t)flow->in.size;
    state->next_out = flow->out.data;
    state->avail_out = (uint32_t)flow->out.size;
    int code = isal.isal_inflate(state);
    *written = (struct bytes){flow->out.data, flow->out.size - state->avail_out};
    if (code < 0) {
        if (code == ISAL_INVALID_LOOKBACK || code == ISAL_INVALID_SYMBOL)
            written->size -= written->size < UNCHECKED_BYTES ? written->size : UNCHECKED_BYTES;
        flow_advance(flow, 0, written->size);
        return INFLATER_INVALID;
    }
    unread_whole_bytes(state, flow->in.size - state->avail_in);
    flow_advance(flow, flow->in.size - state->avail_in, written->size);
    if (MAY_END_EARLY || inflater->wants_pause)
        window_slide((struct output_buffer){inflater->window, INFLATER_WINDOW_BYTES}, &inflater->window_size,
                     *written);
    else
        inflater->window_size = 0;
    return state->block_state == ISAL_BLOCK_FINISH ? finish_block(inflater) : INFLATER_MORE;
}
