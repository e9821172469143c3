/* Reads decoded content at any offset. Runs on the thread that holds the reader. */
#include "server/decode/content_reader.h"

#include <stdlib.h>

#define OUTPUT_BYTES (256 * KIB)
/* gzip's state, and what is looked ahead. */
#define GZIP_BYTES (512 * KIB)
#define MEMORY_WAIT_NS (10 * NS_PER_MS)

static const struct resume_point content_start = {0};

static bool restart(struct content_reader *content, const struct resume_point *point)
{
    unpack_free(content->unpack);
    content->settings.resume_from = content->points ? point : NULL;
    content->unpack = unpack_new(NULL, content->name, &content->settings);
    content->step.data = (struct bytes){0};
    content->offset = point->content_offset;
    return content->unpack != NULL;
}

struct content_reader *content_reader_new(const struct unpack_settings *settings, struct bytes name,
                                          const struct resume_points *points)
{
    struct content_reader *content = malloc(sizeof *content + OUTPUT_BYTES);
    if (!content)
        return NULL;
    *content = (struct content_reader){.settings = *settings, .name = name, .points = points};
    decoder_quota_init(&content->decoders, NULL, GZIP_BYTES);
    /* A span cannot wait for memory, so the little that gzip needs is recorded once, outside the decoders'
     * quota. */
    if (points) {
        content->settings.decoders = &content->decoders;
        content->settings.is_known_sound = true;
        (void)reservation_record(&content->memory,
                                 OUTPUT_BYTES + object_source_bytes(settings->object) + GZIP_BYTES);
    }
    if (restart(content, &content_start))
        return content;
    content_reader_free(content);
    return NULL;
}

void content_reader_free(struct content_reader *content)
{
    if (!content)
        return;
    unpack_free(content->unpack);
    decoder_quota_fini(&content->decoders);
    reservation_release(&content->memory);
    free(content);
}

void content_reader_advance(struct content_reader *content)
{
    content->offset += content->step.data.size;
    content->event =
        unpack_next(content->unpack, (struct output_buffer){content->output, OUTPUT_BYTES}, &content->step);
    if (content->event == UNPACK_WAIT)
        nanosleep(&(struct timespec){.tv_nsec = MEMORY_WAIT_NS}, NULL);
}

/* The content was sound before, so anything that looks like damage or an early end is a change. */
static void check_step(const struct content_reader *content, struct outcome *outcome)
{
    enum status status = content->step.outcome.status;
    if (content->event != UNPACK_DONE && status_is_complete(status))
        return;
    if (status != STATUS_CORRUPT && status != STATUS_TRUNCATED && status != STATUS_TRAILING_DATA)
        outcome_adopt(outcome, &content->step.outcome);
    outcome_set(outcome, STATUS_CHANGED, "its content is no longer what was indexed");
}

static const struct resume_point *point_before(const struct content_reader *content, uint64_t offset)
{
    const struct resume_point *point = content->points ? resume_points_find(content->points, offset) : NULL;
    return point ? point : &content_start;
}

static bool can_go_on(const struct content_reader *content, uint64_t from)
{
    return content->unpack && from >= content->offset &&
           point_before(content, from)->content_offset <= content->offset + content->step.data.size;
}

/* The first step after a restart reads nothing. A range ends as a rule just past a point. */
bool content_reader_is_ready(struct content_reader *content, uint64_t from, uint64_t to,
                             struct waiter *waiter)
{
    if (!can_go_on(content, from))
        return true;
    const struct resume_points *points = content->points;
    const struct resume_point *last = resume_points_find(points, to > 2 ? to - 2 : 0);
    size_t after = last ? (size_t)(last - points->items) + 1 : 0;
    uint64_t end = after < points->count ? points->items[after].stored_offset + PREFETCH_SMALL_BYTES
                                         : content->settings.object->size;
    return unpack_is_ready(content->unpack, end, waiter);
}

struct bytes content_reader_step(struct content_reader *content, struct reader *reader, uint64_t from,
                                 uint64_t to, struct outcome *outcome)
{
    const struct bytes *piece = &content->step.data;
    if (!can_go_on(content, from) && !restart(content, point_before(content, from))) {
        outcome_set_errno(outcome, ENOMEM);
    } else if (from - content->offset >= piece->size) {
        unpack_set_reader(content->unpack, reader);
        content_reader_advance(content);
        check_step(content, outcome);
    }
    if (from - content->offset >= piece->size)
        return (struct bytes){0};
    return bytes_first(bytes_after(*piece, from - content->offset), to - from);
}

struct bytes content_reader_read_start(struct content_reader *content, struct output_buffer room,
                                       struct outcome *outcome)
{
    size_t size = 0;
    while (size < room.size && outcome->status == STATUS_OK) {
        struct bytes piece = content_reader_step(content, NULL, size, room.size, outcome);
        if (piece.size > 0)
            memcpy(room.data + size, piece.data, piece.size);
        size += piece.size;
    }
    return (struct bytes){room.data, size};
}
