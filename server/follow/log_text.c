/* Reads the text of a log file, and finds its layout and the end of what is whole in it. Runs on its
 * follower's thread. */
#include "server/follow/log_text.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "proto/base/hash.h"
#include "server/execute/profile.h"

#define BLOCK_BYTES (256 * KIB)
#define FIRST_TAIL_BYTES (4 * KIB)
#define TAIL_BYTES (64 * KIB)
#define DECODING_BYTES (4 * BLOCK_BYTES)
/* A document shows itself within this much. */
#define OPENING_BYTES KIB
/* Unless this much before its end is still NULs, a known hole is that of an earlier text. */
#define HOLE_PROOF_BYTES (4 * KIB)

static bool fail_for_memory(struct log_text *text)
{
    outcome_set_errno(&text->outcome, ENOMEM);
    return false;
}

static size_t head_bytes(const struct log_text *text)
{
    return query_reads_events(text->reading->query) ? PROFILE_SAMPLE_BYTES : DETECT_HEAD_BYTES;
}

static struct content_options options_of(const struct log_text *text)
{
    struct content_options options = content_options_of(text->reading->query);
    options.reads_events &= !text->reading->is_verbatim;
    return options;
}

/* A counter has no status, so what would be in doubt is not counted. */
static void refuse_doubt(struct log_text *text, enum text_fault fault)
{
    struct warning_kind kind = content_fault_warning(text->reading->query, fault);
    if (kind.weight == WEIGHT_DOUBT && !text->reading->query->is_lenient && !text->reading->is_verbatim)
        outcome_set(&text->outcome, STATUS_UNPARSED, "%s; %s", kind.one, kind.advice);
}

/* Only the end of the data can be of the tail, so no more than that is copied. */
static void keep_ends(struct log_text *text, struct bytes data)
{
    text->size += data.size;
    buffer_add(&text->head, bytes_first(data, head_bytes(text) - text->head.size));
    if (data.size >= TAIL_BYTES) {
        buffer_truncate(&text->tail, 0);
        data = bytes_after(data, data.size - TAIL_BYTES);
    } else if (text->tail.size > 2 * TAIL_BYTES) {
        buffer_consume(&text->tail, text->tail.size - TAIL_BYTES);
    }
    buffer_add(&text->tail, data);
    if (text->head.failed || text->tail.failed)
        (void)fail_for_memory(text);
}

bool log_text_measure_step(struct log_text *text, enum unpack_event event, const struct unpack_step *step)
{
    if (event == UNPACK_DATA) {
        text->contents += step->starts_row;
        keep_ends(text, step->data);
    } else if (event == UNPACK_ROW && !status_is_complete(step->outcome.status)) {
        outcome_adopt(&text->outcome, &step->outcome);
    } else if (event == UNPACK_ROW) {
        refuse_doubt(text, step->doubts.fault);
        text->hole_bytes = step->hole_bytes;
        text->has_cr_lines = step->doubts.has_cr_lines;
    }
    if (text->contents > 1)
        outcome_set(&text->outcome, STATUS_UNSUPPORTED, "an archive of several files cannot be followed");
    text->is_measured = event == UNPACK_DONE && log_text_is_sound(text);
    return log_text_is_sound(text);
}

bool log_text_has_same_file(const struct log_text *text, const struct log_text *other)
{
    return object_id_equal(text->object.status.id, other->object.status.id) &&
           strcmp(text->path, other->path) == 0 && text->reading == other->reading;
}

static void copy_measures(struct log_text *text, const struct log_text *measured)
{
    buffer_add(&text->head, buffer_bytes(&measured->head));
    buffer_add(&text->tail, buffer_bytes(&measured->tail));
    text->size = measured->size;
    text->hole_bytes = measured->hole_bytes;
    text->has_cr_lines = measured->has_cr_lines;
    text->is_measured = (!text->head.failed && !text->tail.failed) || fail_for_memory(text);
}

bool log_text_measure(struct log_text *text)
{
    const struct log_reading *reading = text->reading;
    if (!text->is_decoded)
        return true;
    if (!reservation_resize(&text->memory, DECODING_BYTES))
        return reservation_fail(&text->memory, "decoding", DECODING_BYTES, &text->outcome);
    struct unpack_settings settings = {reading->query->limits, reading->decoders,      reading->stop, NULL,
                                       options_of(text),       .object = &text->object};
    if (!(text->content = content_reader_new(&settings, bytes_of(text->path), NULL)))
        return fail_for_memory(text);
    if (reading->measured && log_text_has_same_file(text, reading->measured) &&
        object_is_untouched(&text->object, &reading->measured->object.status))
        copy_measures(text, reading->measured);
    while (!text->is_measured && log_text_is_sound(text)) {
        content_reader_advance(text->content);
        (void)log_text_measure_step(text, text->content->event, &text->content->step);
    }
    return log_text_is_sound(text);
}

static uint64_t end_of_nuls(struct log_text *text, uint64_t from)
{
    for (uint64_t end; !stop_check(text->reading->stop, &text->outcome) &&
                       (end = object_skip_nuls(&text->object, from, &text->outcome)) > from;)
        from = end;
    return from;
}

/* A file system that does not tell where its holes end would have each read again at every check. */
static void skip_hole(struct log_text *text, uint64_t *known)
{
    bool may_hold = *known > HOLE_PROOF_BYTES && *known <= text->size;
    uint64_t end = may_hold ? end_of_nuls(text, *known - HOLE_PROOF_BYTES) : 0;
    text->hole_bytes = may_hold && end >= *known ? end : end_of_nuls(text, 0);
    text->size -= text->hole_bytes;
    *known = text->size > 0 ? text->hole_bytes : 0;
}

static bool read_head(struct log_text *text, size_t size)
{
    return log_text_copy(text, 0, MIN(text->size, size), &text->head);
}

static bool open_plain(struct log_text *text, const struct content_options *options, uint64_t *known_hole)
{
    struct buffer *head = &text->head;
    if (content_has_hole(options, buffer_bytes(head))) {
        skip_hole(text, known_hole);
        (void)read_head(text, head_bytes(text));
    }
    for (size_t size; log_text_is_sound(text) && head->size < text->size &&
                      head->size < (size = content_head_bytes(options, buffer_bytes(head)));)
        (void)read_head(text, size);
    /* The hole has grown since it was measured. */
    if (content_has_hole(options, buffer_bytes(head)))
        object_set_shrunk(&text->outcome);
    struct content_doubts doubts = {0};
    content_check_head(options, buffer_bytes(head), &doubts);
    refuse_doubt(text, doubts.fault);
    text->has_cr_lines = doubts.has_cr_lines;
    if (text->has_cr_lines)
        line_ends_translate(buffer_bytes(head), head->data);
    return log_text_is_sound(text);
}

bool log_text_open(struct log_text *text, struct object object, const char *path,
                   const struct log_reading *reading, uint64_t *known_hole)
{
    *text = (struct log_text){.path = path, .object = object, .size = object.size, .reading = reading};
    if (!(text->block = malloc(BLOCK_BYTES)))
        return fail_for_memory(text);
    if (!read_head(text, head_bytes(text)))
        return false;
    struct content_options options = options_of(text);
    struct bytes head = buffer_bytes(&text->head);
    if (text->size == 0)
        return true;
    if (content_is_plain(&options, &text->object, head, bytes_of(path), &(struct content_doubts){0}))
        return open_plain(text, &options, known_hole);
    const struct format *format = detect_format(head, content_claim(&options, bytes_of(path)));
    text->is_packed = format->kind == KIND_COMPRESSED || format_is_archive(format);
    text->has_marks = format->kind == KIND_JOURNAL && options.reads_events;
    text->is_decoded = true;
    text->size = 0;
    buffer_truncate(&text->head, 0);
    return true;
}

void log_text_close(struct log_text *text)
{
    content_reader_free(text->content);
    object_close(&text->object);
    buffer_fini(&text->head);
    buffer_fini(&text->tail);
    free(text->block);
    reservation_release(&text->memory);
}

static struct bytes read_decoded(struct log_text *text, uint64_t from)
{
    if (from >= text->size - text->tail.size)
        return bytes_after(buffer_bytes(&text->tail), from - (text->size - text->tail.size));
    if (from < text->head.size)
        return bytes_after(buffer_bytes(&text->head), from);
    struct bytes piece = {0};
    while (piece.size == 0 && log_text_is_sound(text))
        piece = content_reader_step(text->content, NULL, from, text->size, &text->outcome);
    return piece;
}

struct bytes log_text_read(struct log_text *text, uint64_t from, uint64_t to)
{
    if (!log_text_is_sound(text) || stop_check(text->reading->stop, &text->outcome))
        return (struct bytes){0};
    if (text->is_decoded)
        return bytes_first(read_decoded(text, from), to - from);
    struct output_buffer room = {text->block, MIN(to - from, BLOCK_BYTES)};
    struct bytes piece = object_read(&text->object, text->hole_bytes + from, room, &text->outcome);
    if (text->has_cr_lines)
        line_ends_translate(piece, room.data);
    return log_text_is_sound(text) ? piece : (struct bytes){0};
}

bool log_text_copy(struct log_text *text, uint64_t from, uint64_t to, struct buffer *out)
{
    buffer_truncate(out, 0);
    while (log_text_is_sound(text) && !out->failed && from + out->size < to)
        buffer_add(out, log_text_read(text, from + out->size, to));
    return out->failed ? fail_for_memory(text) : log_text_is_sound(text);
}

uint64_t log_text_end_of_lines(struct log_text *text, uint64_t from, uint64_t to)
{
    uint64_t end = from;
    for (uint64_t step = FIRST_TAIL_BYTES; end == from && to > from && log_text_is_sound(text); step *= 4) {
        uint64_t start = to - from > step ? to - step : from;
        for (uint64_t at = start; at < to && log_text_is_sound(text);) {
            struct bytes piece = log_text_read(text, at, to);
            const uint8_t *newline = piece.size ? memrchr(piece.data, '\n', piece.size) : NULL;
            if (newline)
                end = at + (uint64_t)(newline + 1 - piece.data);
            at += piece.size;
        }
        to = start;
    }
    return end;
}

bool request_takes_pieces(const struct range_request *request)
{
    return request->profile && request->profile->layout->traits.takes_pieces;
}

uint64_t request_layout_digest(const struct range_request *request)
{
    if (!request->profile)
        return 1;
    const struct layout_traits *traits = &request->profile->layout->traits;
    return hash_of(bytes_of(traits->name), (uint64_t)traits->takes_pieces << 1 | traits->has_continuations) |
           1;
}

static void make_profile(struct range_request *request, const struct log_text *text, uint64_t size,
                         bool is_growing)
{
    struct content content = {.path = bytes_of(text->path),
                              .modified_s = text->object.status.modified.tv_sec,
                              .hole_bytes = text->hole_bytes,
                              .is_growing = is_growing};
    profile_free(request->profile);
    request->profile = profile_new(plan_events(request->plan), request->query, &content,
                                   bytes_first(buffer_bytes(&text->head), size));
}

/* Lines such as "[" and "{" do not show yet whether they open a document. */
static bool may_open_document(struct bytes lines)
{
    (void)bytes_take_prefix(&lines, UTF8_MARK);
    while (lines.size > 0 && lines.data[lines.size - 1] <= ' ')
        lines.size--;
    return lines.size > 0 && byte_is_one_of(lines.data[0], "[{") &&
           byte_is_one_of(lines.data[lines.size - 1], "[{");
}

/* A half-written line has no say in the layout, unless it shows that the events are not lines. */
static void fit_to_layout(struct range_request *request, struct log_text *text)
{
    if (request->to < text->head.size)
        make_profile(request, text, text->size, true);
    if (!request_takes_pieces(request))
        make_profile(request, text, request->to, false);
    if (!request->profile)
        outcome_set_errno(&text->outcome, ENOMEM);
    if (request->ends_text || request_takes_pieces(request))
        request->to = text->size;
    else if (request->to < OPENING_BYTES &&
             may_open_document(bytes_first(buffer_bytes(&text->head), request->to)))
        request->to = 0;
}

struct range_request log_text_request(struct log_text *text, struct plan *plan, uint64_t known_end,
                                      bool is_finished)
{
    struct range_request request = {.query = text->reading->query,
                                    .plan = plan,
                                    .object = &text->object,
                                    .path = text->path,
                                    .is_plain = !text->is_decoded && !text->has_cr_lines,
                                    .hole_bytes = text->hole_bytes,
                                    .to = is_finished ? text->size
                                                      : log_text_end_of_lines(text, known_end, text->size),
                                    .ends_text = is_finished};
    if (plan_events(plan))
        fit_to_layout(&request, text);
    return request;
}
