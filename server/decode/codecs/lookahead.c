/* The input of one layer. Runs on the worker that decodes the file. */
#include "server/decode/codecs/lookahead.h"

#include <errno.h>
#include <stdlib.h>

#include "proto/base/nul_run.h"
#include "server/decode/codecs/codec.h"

#define OUTPUT_BYTES (2 * CODEC_OUT_BYTES)

void lookahead_init(struct lookahead *input, struct source *source, bool source_writes)
{
    *input = (struct lookahead){.source = source, .source_writes = source_writes};
}

void lookahead_fini(struct lookahead *input)
{
    free(input->output);
    buffer_fini(&input->joined);
}

static void run_out_of_memory(struct lookahead *input)
{
    input->is_out_of_memory = input->has_ended = true;
    input->view = input->rest = (struct bytes){0};
    input->is_joined = false;
}

/* Moves the view into `joined`, and adds to it the first `size` bytes of the rest. */
static void join(struct lookahead *input, size_t size)
{
    struct buffer *joined = &input->joined;
    size_t view_size = input->view.size;
    if (!input->is_joined) {
        buffer_truncate(joined, 0);
        buffer_add(joined, input->view);
    } else if (joined->size - view_size >= view_size) {
        /* Moving no more than was consumed keeps the cost linear. */
        buffer_consume(joined, joined->size - view_size);
    }
    buffer_add(joined, bytes_first(input->rest, size));
    if (joined->failed) {
        run_out_of_memory(input);
        return;
    }
    input->is_joined = true;
    input->view = bytes_after(buffer_bytes(joined), joined->size - view_size - size);
    input->rest = bytes_after(input->rest, size);
    input->taken += size;
}

/* Goes back to reading the source's piece in place, once the view has nothing older. */
static void leave_joined(struct lookahead *input)
{
    size_t size = input->view.size;
    if (!input->is_joined || size > input->taken)
        return;
    input->view = size == 0 ? input->rest : (struct bytes){input->rest.data - size, size + input->rest.size};
    input->rest = (struct bytes){0};
    input->taken = 0;
    input->is_joined = false;
}

enum fill lookahead_fill_from_held(struct lookahead *input, size_t size)
{
    if (input->view.size >= size)
        return FILL_READY;
    leave_joined(input);
    if (input->view.size < size && input->rest.size > 0)
        join(input, bytes_first(input->rest, size - input->view.size).size);
    if (input->view.size >= size)
        return FILL_READY;
    return input->has_ended ? FILL_LAST : FILL_AGAIN;
}

enum fill lookahead_fill(struct lookahead *input, size_t size)
{
    enum fill fill = lookahead_fill_from_held(input, size);
    if (fill != FILL_AGAIN)
        return fill;
    if (input->source_writes && !input->output && !(input->output = malloc(OUTPUT_BYTES)))
        run_out_of_memory(input);
    else if (input->view.size > 0)
        join(input, 0);
    if (input->has_ended)
        return FILL_LAST;

    struct bytes piece = {0};
    struct output_buffer output = {input->output, input->output ? OUTPUT_BYTES : 0};
    enum pull pull = input->source->pull(input->source, output, &piece);
    input->taken = 0;
    if (pull == PULL_WAIT)
        return FILL_WAIT;
    if (pull == PULL_END)
        input->has_ended = true;
    else if (input->is_joined)
        input->rest = piece;
    else
        input->view = piece;
    return lookahead_fill_from_held(input, size);
}

void lookahead_consume(struct lookahead *input, size_t size)
{
    input->view = bytes_after(input->view, size);
    input->offset += size;
}

void lookahead_consume_zeros(struct lookahead *input)
{
    lookahead_consume(input, nul_run_size(input->view));
}

void lookahead_unread(struct lookahead *input, struct buffer *bytes)
{
    input->offset -= bytes->size;
    if (input->is_joined)
        buffer_add(bytes, input->view);
    else
        input->rest = input->view;
    buffer_fini(&input->joined);
    input->joined = *bytes;
    *bytes = (struct buffer){0};
    input->view = buffer_bytes(&input->joined);
    input->taken = 0;
    input->is_joined = true;
    if (input->joined.failed || input->is_out_of_memory)
        run_out_of_memory(input);
}

void lookahead_seek(struct lookahead *input, uint64_t offset)
{
    if (offset >= input->offset && offset - input->offset <= input->view.size) {
        lookahead_consume(input, (size_t)(offset - input->offset));
        return;
    }
    input->view = input->rest = (struct bytes){0};
    input->taken = 0;
    input->is_joined = false;
    input->offset = offset;
    input->has_ended = input->is_out_of_memory || input->source->outcome.status != STATUS_OK;
    if (!input->has_ended)
        input->source->seek(input->source, offset);
}

enum pull lookahead_pull(struct lookahead *input, struct output_buffer output, struct bytes *out)
{
    leave_joined(input);
    if (input->view.size > 0) {
        *out = input->view;
        lookahead_consume(input, out->size);
        return PULL_DATA;
    }
    enum pull pull = input->has_ended ? PULL_END : input->source->pull(input->source, output, out);
    input->has_ended = pull == PULL_END;
    return pull;
}

void lookahead_explain_end(const struct lookahead *input, struct outcome *outcome)
{
    if (input->is_out_of_memory)
        outcome_set_errno(outcome, ENOMEM);
    else
        outcome_adopt(outcome, &input->source->outcome);
}

void lookahead_explain_cut(const struct lookahead *input, const char *what, struct outcome *outcome)
{
    /* Bytes after the end of the outer layer did not cause the cut, and would hide it. */
    if (input->is_out_of_memory || input->source->outcome.status != STATUS_TRAILING_DATA)
        lookahead_explain_end(input, outcome);
    outcome_set(outcome, STATUS_TRUNCATED, "%s ends early", what);
}
