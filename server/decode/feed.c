/* The input of one layer. Runs on the worker that decodes the file. */
#include "server/decode/feed.h"

#include <errno.h>
#include <stdlib.h>

#include "server/decode/codec.h"

#define ROOM_BYTES (2 * CODEC_OUT_BYTES)

void feed_init(struct feed *feed, struct source *source, bool source_writes)
{
    *feed = (struct feed){.source = source, .source_writes = source_writes};
}

void feed_fini(struct feed *feed)
{
    free(feed->room);
    buffer_fini(&feed->joined);
}

static void run_out_of_memory(struct feed *feed)
{
    feed->is_out_of_memory = feed->has_ended = true;
    feed->view = feed->rest = (struct bytes){0};
    feed->is_joined = false;
}

/* Moves the view into `joined`, and adds to it the first `size` bytes of the rest. */
static void join(struct feed *feed, size_t size)
{
    struct buffer *joined = &feed->joined;
    size_t view_size = feed->view.size;
    if (!feed->is_joined) {
        buffer_truncate(joined, 0);
        buffer_add(joined, feed->view);
    } else if (joined->size - view_size >= view_size) {
        /* Moving no more than was consumed keeps the cost linear. */
        buffer_consume(joined, joined->size - view_size);
    }
    buffer_add(joined, bytes_first(feed->rest, size));
    if (joined->failed) {
        run_out_of_memory(feed);
        return;
    }
    feed->is_joined = true;
    feed->view = bytes_after(buffer_bytes(joined), joined->size - view_size - size);
    feed->rest = bytes_after(feed->rest, size);
    feed->taken += size;
}

/* Goes back to reading the source's piece in place, once the view has nothing older. */
static void leave_joined(struct feed *feed)
{
    size_t size = feed->view.size;
    if (!feed->is_joined || size > feed->taken)
        return;
    feed->view = size == 0 ? feed->rest : (struct bytes){feed->rest.data - size, size + feed->rest.size};
    feed->rest = (struct bytes){0};
    feed->taken = 0;
    feed->is_joined = false;
}

enum fill feed_fill_from_held(struct feed *feed, size_t size)
{
    if (feed->view.size >= size)
        return FILL_READY;
    leave_joined(feed);
    if (feed->view.size < size && feed->rest.size > 0)
        join(feed, bytes_first(feed->rest, size - feed->view.size).size);
    if (feed->view.size >= size)
        return FILL_READY;
    return feed->has_ended ? FILL_LAST : FILL_AGAIN;
}

enum fill feed_fill(struct feed *feed, size_t size)
{
    enum fill fill = feed_fill_from_held(feed, size);
    if (fill != FILL_AGAIN)
        return fill;
    if (feed->source_writes && !feed->room && !(feed->room = malloc(ROOM_BYTES)))
        run_out_of_memory(feed);
    else if (feed->view.size > 0)
        join(feed, 0);
    if (feed->has_ended)
        return FILL_LAST;

    struct bytes piece = {0};
    struct output_buffer room = {feed->room, feed->room ? ROOM_BYTES : 0};
    enum pull pull = feed->source->pull(feed->source, room, &piece);
    feed->taken = 0;
    if (pull == PULL_WAIT)
        return FILL_WAIT;
    if (pull == PULL_END)
        feed->has_ended = true;
    else if (feed->is_joined)
        feed->rest = piece;
    else
        feed->view = piece;
    return feed_fill_from_held(feed, size);
}

void feed_consume(struct feed *feed, size_t size)
{
    feed->view = bytes_after(feed->view, size);
    feed->offset += size;
}

void feed_consume_zeros(struct feed *feed)
{
    static const uint8_t zeros[64];
    struct bytes view = feed->view;
    size_t size = 0;
    while (view.size - size >= sizeof zeros && memcmp(view.data + size, zeros, sizeof zeros) == 0)
        size += sizeof zeros;
    while (size < view.size && view.data[size] == 0)
        size++;
    feed_consume(feed, size);
}

void feed_unread(struct feed *feed, struct buffer *bytes)
{
    feed->offset -= bytes->size;
    if (feed->is_joined)
        buffer_add(bytes, feed->view);
    else
        feed->rest = feed->view;
    buffer_fini(&feed->joined);
    feed->joined = *bytes;
    *bytes = (struct buffer){0};
    feed->view = buffer_bytes(&feed->joined);
    feed->taken = 0;
    feed->is_joined = true;
    if (feed->joined.failed || feed->is_out_of_memory)
        run_out_of_memory(feed);
}

void feed_seek(struct feed *feed, uint64_t offset)
{
    if (offset >= feed->offset && offset - feed->offset <= feed->view.size) {
        feed_consume(feed, (size_t)(offset - feed->offset));
        return;
    }
    feed->view = feed->rest = (struct bytes){0};
    feed->taken = 0;
    feed->is_joined = false;
    feed->offset = offset;
    feed->has_ended = feed->is_out_of_memory || feed->source->outcome.status != STATUS_OK;
    if (!feed->has_ended)
        feed->source->seek(feed->source, offset);
}

enum pull feed_pull(struct feed *feed, struct output_buffer room, struct bytes *out)
{
    leave_joined(feed);
    if (feed->view.size > 0) {
        *out = feed->view;
        feed_consume(feed, out->size);
        return PULL_DATA;
    }
    enum pull pull = feed->has_ended ? PULL_END : feed->source->pull(feed->source, room, out);
    feed->has_ended = pull == PULL_END;
    return pull;
}

void feed_explain_end(const struct feed *feed, struct outcome *outcome)
{
    if (feed->is_out_of_memory)
        outcome_set_errno(outcome, ENOMEM);
    else
        outcome_adopt(outcome, &feed->source->outcome);
}

void feed_explain_cut(const struct feed *feed, const char *what, struct outcome *outcome)
{
    /* Bytes after the end of the outer layer did not cause the cut, and would hide it. */
    if (feed->is_out_of_memory || feed->source->outcome.status != STATUS_TRAILING_DATA)
        feed_explain_end(feed, outcome);
    outcome_set(outcome, STATUS_TRUNCATED, "%s ends early", what);
}
