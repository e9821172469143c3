/* Raw deflate data, through ISA-L. Runs on any worker. */
#include "server/decode/inflater.h"

#define ISAL_FUNCTIONS(X) X(isal_inflate_init) X(isal_inflate_set_dict) X(isal_inflate)
LIBRARY_DEFINE(isal, "libisal.so.2", ISAL_FUNCTIONS);

/* ISA-L counts a match, and the literals looked up with it, before it has checked the distance. */
#define UNCHECKED_BYTES (ISAL_DEF_MAX_MATCH + 3)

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

void inflater_resume(struct inflater *inflater, struct block_start start)
{
    inflater_start(inflater);
    inflater->window_size = start.window.size;
    if (start.window.size > 0) {
        memmove(inflater->window, start.window.data, start.window.size);
        (void)isal.isal_inflate_set_dict(&inflater->isal, inflater->window, (uint32_t)start.window.size);
    }
    inflater->isal.read_in = start.bits;
    inflater->isal.read_in_length = start.bit_count;
}

struct block_start inflater_block_start(const struct inflater *inflater)
{
    return (struct block_start){(uint8_t)inflater->isal.read_in,
                                (uint8_t)inflater->isal.read_in_length,
                                {inflater->window, inflater->window_size}};
}

static void add_to_window(struct inflater *inflater, struct bytes written)
{
    if (written.size > INFLATER_WINDOW_BYTES)
        written = bytes_after(written, written.size - INFLATER_WINDOW_BYTES);
    size_t kept = INFLATER_WINDOW_BYTES - written.size;
    if (kept > inflater->window_size)
        kept = inflater->window_size;
    memmove(inflater->window, inflater->window + inflater->window_size - kept, kept);
    memcpy(inflater->window + kept, written.data, written.size);
    inflater->window_size = kept + written.size;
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
    uint64_t bits = inflater->isal.read_in;
    int32_t bit_count = inflater->isal.read_in_length;
    bool was_wanted = inflater->wants_pause;
    inflater_resume(inflater, inflater_block_start(inflater));
    inflater->isal.read_in = bits;
    inflater->isal.read_in_length = bit_count;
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
        add_to_window(inflater, *written);
    else
        inflater->window_size = 0;
    return state->block_state == ISAL_BLOCK_FINISH ? finish_block(inflater) : INFLATER_MORE;
}
