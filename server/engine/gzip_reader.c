/* Reads a gzip file's content at any offset. Runs on the worker that counts a span of it. */
#include "server/engine/gzip_reader.h"

#include <errno.h>
#include <stdlib.h>

#include "server/decode/unpack.h"
#include "server/input/file_source.h"

#define OUTPUT_BYTES (256 * KIB)
/* Beside the reader itself: gzip's state, the input, and what is looked ahead. */
#define DECODING_BYTES (512 * KIB)

struct gzip_reader {
    const struct scan *scan;
    struct file_source input;
    /* A span cannot wait for memory, so the little that gzip needs is recorded once, outside the decoders'
     * quota. */
    struct reservation memory;
    struct decoder_quota decoders;
    struct unpack *unpack; /* or NULL */
    struct bytes piece;    /* the last that was decoded */
    uint64_t piece_offset;
    uint8_t output[OUTPUT_BYTES];
};

struct gzip_reader *gzip_reader_new(const struct scan *scan)
{
    struct gzip_reader *gzip = malloc(sizeof *gzip);
    if (!gzip)
        return NULL;
    gzip->scan = scan;
    gzip->unpack = NULL;
    gzip->memory = (struct reservation){0};
    decoder_quota_init(&gzip->decoders, NULL, DECODING_BYTES);
    if (!file_source_init(&gzip->input, &scan->file, &scan->job->stop)) {
        gzip_reader_free(gzip);
        return NULL;
    }
    (void)reservation_record(&gzip->memory, sizeof *gzip + gzip->input.buffer.size + DECODING_BYTES);
    return gzip;
}

void gzip_reader_free(struct gzip_reader *gzip)
{
    if (!gzip)
        return;
    if (gzip->unpack)
        unpack_free(gzip->unpack);
    decoder_quota_fini(&gzip->decoders);
    file_source_fini(&gzip->input);
    reservation_release(&gzip->memory);
    free(gzip);
}

static bool restart(struct gzip_reader *gzip, const struct resume_point *point)
{
    struct job *job = gzip->scan->job;
    struct unpack_settings settings = {
        .limits = job->request.query->limits, .decoders = &gzip->decoders, .stop = &job->stop};
    if (gzip->unpack)
        unpack_free(gzip->unpack);
    gzip->input.source.seek(&gzip->input.source, 0);
    gzip->unpack = unpack_new(&gzip->input.source, (struct bytes){0}, &settings);
    if (gzip->unpack) {
        unpack_resume(gzip->unpack, point);
        unpack_trust(gzip->unpack);
    }
    gzip->piece = (struct bytes){0};
    gzip->piece_offset = point->content_offset;
    return gzip->unpack != NULL;
}

static void decode_piece(struct gzip_reader *gzip, struct outcome *outcome)
{
    struct unpack_step step;
    enum unpack_event event =
        unpack_next(gzip->unpack, (struct output_buffer){gzip->output, sizeof gzip->output}, &step);
    gzip->piece_offset += gzip->piece.size;
    gzip->piece = step.data;
    if (event == UNPACK_DATA)
        return;
    /* The file was sound when its points were collected, so anything that looks like damage is a change. */
    enum status status = step.outcome.status;
    if (status != STATUS_CORRUPT && status != STATUS_TRUNCATED && status != STATUS_TRAILING_DATA)
        outcome_adopt(outcome, &step.outcome);
    outcome_set(outcome, STATUS_CHANGED, "its content is no longer what was indexed");
}

struct bytes gzip_reader_step(struct gzip_reader *gzip, struct reader *reader, uint64_t from, uint64_t to,
                              struct outcome *outcome)
{
    static const struct resume_point file_start = {0};
    const struct resume_point *point = resume_points_find(&gzip->scan->points, from);
    point = point ? point : &file_start;
    bool can_go_on = gzip->unpack && from >= gzip->piece_offset &&
                     point->content_offset <= gzip->piece_offset + gzip->piece.size;
    gzip->input.reader = reader;
    if (!can_go_on && !restart(gzip, point)) {
        outcome_set_errno(outcome, ENOMEM);
        return (struct bytes){0};
    }
    if (from - gzip->piece_offset >= gzip->piece.size)
        decode_piece(gzip, outcome);
    if (from - gzip->piece_offset >= gzip->piece.size)
        return (struct bytes){0};
    return bytes_first(bytes_after(gzip->piece, from - gzip->piece_offset), to - from);
}

/* A span looks at the byte before it, so the cheapest start is one byte past a point. */
uint64_t gzip_span_end(const struct resume_points *points, uint64_t from, uint64_t bytes)
{
    if (bytes >= points->content_bytes - from)
        return points->content_bytes;
    const struct resume_point *point = resume_points_find(points, from + bytes);
    size_t index = !point ? 0 : (size_t)(point - points->items) + (point->content_offset < from);
    bool is_inside = index < points->count && points->items[index].content_offset < points->content_bytes;
    return is_inside ? points->items[index].content_offset + 1 : points->content_bytes;
}

void gzip_read_sample(const struct scan *scan, struct reader *reader, size_t size, struct buffer *sample,
                      struct outcome *outcome)
{
    struct gzip_reader *gzip = gzip_reader_new(scan);
    uint64_t end = size < scan->points.content_bytes ? size : scan->points.content_bytes;
    while (gzip && sample->size < end && !sample->failed && outcome->status == STATUS_OK)
        buffer_add(sample, gzip_reader_step(gzip, reader, sample->size, end, outcome));
    if (!gzip || sample->failed)
        outcome_set_errno(outcome, ENOMEM);
    gzip_reader_free(gzip);
}
