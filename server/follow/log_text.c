/* Reads the text of a log file. Runs on its follower's thread. */
#include "server/follow/log_text.h"

#include <errno.h>
#include <stdlib.h>

#include "server/decode/hole.h"
#include "server/decode/line_ends.h"
#include "server/execute/profile.h"

#define BLOCK_BYTES (256 * KIB)
#define FIRST_TAIL_BYTES (4 * KIB)
#define TAIL_BYTES (64 * KIB)
#define DECODING_BYTES (4 * BLOCK_BYTES)
#define MEMORY_WAIT_NS (10 * NS_PER_MS)
#define KNOWN_HOLES 256
/* Unless this much before its end is still NULs, a known hole is that of an earlier text. */
#define HOLE_PROOF_BYTES (4 * KIB)

/* A file system that does not tell where its holes end would have each read again at every check. */
static _Thread_local struct {
    struct known_hole {
        dev_t device;
        ino_t inode;
        uint64_t bytes;
    } all[KNOWN_HOLES];
    size_t next; /* to be replaced */
} known_holes;

static bool is_sound(const struct log_text *text)
{
    return text->outcome.status == STATUS_OK;
}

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

static void stop_decoding(struct log_text *text)
{
    if (text->unpack)
        unpack_free(text->unpack);
    file_source_fini(&text->input);
    text->unpack = NULL;
    text->input = (struct file_source){0};
}

static bool start_decoding(struct log_text *text)
{
    stop_decoding(text);
    text->piece = (struct bytes){0};
    text->piece_offset = text->contents = 0;
    if (!file_source_init(&text->input, &text->file, text->reading->stop))
        return fail_for_memory(text);
    text->input.reader = text->reader;
    text->unpack = unpack_new(&text->input.source, bytes_of(text->path), &text->settings);
    return text->unpack || fail_for_memory(text);
}

static void judge_step(struct log_text *text, enum unpack_event event, const struct unpack_step *step)
{
    if (event == UNPACK_DATA) {
        text->contents += step->starts_row;
    } else if (event == UNPACK_ROW && !status_is_complete(step->outcome.status)) {
        outcome_adopt(&text->outcome, &step->outcome);
    } else if (event == UNPACK_ROW) {
        refuse_doubt(text, step->doubts.fault);
        text->hole_bytes = step->hole_bytes;
        text->has_cr_lines = step->doubts.has_cr_lines;
    }
    if (text->contents > 1)
        outcome_set(&text->outcome, STATUS_UNSUPPORTED, "an archive of several files cannot be followed");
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

bool log_text_survey_step(struct log_text *text, enum unpack_event event, const struct unpack_step *step)
{
    judge_step(text, event, step);
    if (event == UNPACK_DATA)
        keep_ends(text, step->data);
    text->is_surveyed = event == UNPACK_DONE && is_sound(text);
    return is_sound(text);
}

/* False at the end, and on failure. */
static bool decode_piece(struct log_text *text)
{
    struct unpack_step step = {0};
    enum unpack_event event =
        unpack_next(text->unpack, (struct output_buffer){text->block, BLOCK_BYTES}, &step);
    text->piece_offset += text->piece.size;
    text->piece = event == UNPACK_DATA ? step.data : (struct bytes){0};
    if (event == UNPACK_WAIT)
        nanosleep(&(struct timespec){.tv_nsec = MEMORY_WAIT_NS}, NULL);
    if (text->is_surveyed)
        judge_step(text, event, &step);
    else
        (void)log_text_survey_step(text, event, &step);
    return event != UNPACK_DONE && is_sound(text);
}

bool log_text_has_same_file(const struct log_text *text, const struct log_text *other)
{
    return text->file.opened.st_ino == other->file.opened.st_ino &&
           text->file.opened.st_dev == other->file.opened.st_dev && strcmp(text->path, other->path) == 0 &&
           text->reading == other->reading;
}

static void copy_survey(struct log_text *text, const struct log_text *surveyed)
{
    buffer_add(&text->head, buffer_bytes(&surveyed->head));
    buffer_add(&text->tail, buffer_bytes(&surveyed->tail));
    text->size = text->piece_offset = surveyed->size;
    text->hole_bytes = surveyed->hole_bytes;
    text->has_cr_lines = surveyed->has_cr_lines;
    text->is_surveyed = (!text->head.failed && !text->tail.failed) || fail_for_memory(text);
}

/* Decodes it all, for its size and its two ends. */
static bool survey(struct log_text *text)
{
    const struct log_reading *reading = text->reading;
    const struct query *query = reading->query;
    if (!reservation_resize(&text->memory, DECODING_BYTES))
        return reservation_fail(&text->memory, "decoding", DECODING_BYTES, &text->outcome);
    if (!(text->reader = reader_new(&(struct reader_settings){0})))
        return fail_for_memory(text);
    text->settings = (struct unpack_settings){query->limits, reading->decoders, reading->stop,
                                              NULL,          options_of(text),  &text->file};
    if (reading->surveyed && log_text_has_same_file(text, reading->surveyed) &&
        file_is_untouched(&text->file, &reading->surveyed->file.opened))
        copy_survey(text, reading->surveyed);
    else
        for (bool goes_on = start_decoding(text); goes_on;)
            goes_on = decode_piece(text);
    return is_sound(text);
}

static struct known_hole *find_known_hole(const struct stat *file)
{
    for (struct known_hole *hole = known_holes.all; hole < known_holes.all + KNOWN_HOLES; hole++) {
        if (hole->inode == file->st_ino && hole->device == file->st_dev)
            return hole;
    }
    struct known_hole *hole = &known_holes.all[known_holes.next++ % KNOWN_HOLES];
    *hole = (struct known_hole){file->st_dev, file->st_ino, 0};
    return hole;
}

static uint64_t end_of_nuls(struct log_text *text, uint64_t from)
{
    for (uint64_t end; !stop_check(text->reading->stop, &text->outcome) &&
                       (end = hole_skip(&text->file, from, &text->outcome)) > from;)
        from = end;
    return from;
}

static void skip_hole(struct log_text *text)
{
    struct known_hole *known = find_known_hole(&text->file.opened);
    bool may_hold = known->bytes > HOLE_PROOF_BYTES && known->bytes <= text->size;
    uint64_t end = may_hold ? end_of_nuls(text, known->bytes - HOLE_PROOF_BYTES) : 0;
    text->hole_bytes = may_hold && end >= known->bytes ? end : end_of_nuls(text, 0);
    text->size -= text->hole_bytes;
    known->bytes = text->size > 0 ? text->hole_bytes : 0;
}

static bool read_head(struct log_text *text, size_t size)
{
    return log_text_copy(text, 0, text->size < size ? text->size : size, &text->head);
}

static bool open_plain(struct log_text *text, const struct content_options *options)
{
    struct buffer *head = &text->head;
    if (content_has_hole(options, buffer_bytes(head))) {
        skip_hole(text);
        (void)read_head(text, head_bytes(text));
    }
    for (size_t size; is_sound(text) && head->size < text->size &&
                      head->size < (size = content_head_bytes(options, buffer_bytes(head)));)
        (void)read_head(text, size);
    /* The hole has grown since it was measured. */
    if (content_has_hole(options, buffer_bytes(head)))
        file_set_shrunk(&text->outcome);
    struct content_doubts doubts = {0};
    content_check_head(options, buffer_bytes(head), &doubts);
    refuse_doubt(text, doubts.fault);
    text->has_cr_lines = doubts.has_cr_lines;
    if (text->has_cr_lines)
        line_ends_translate(buffer_bytes(head), head->data);
    return is_sound(text);
}

bool log_text_open_unsurveyed(struct log_text *text, int descriptor, const char *path,
                              const struct log_reading *reading)
{
    *text = (struct log_text){.path = path, .reading = reading};
    if (!file_init(&text->file, fcntl(descriptor, F_DUPFD_CLOEXEC, 0), false, &text->outcome)) {
        outcome_set_errno(&text->outcome, EMFILE);
        return false;
    }
    text->size = text->file.is_sized ? text->file.end : 0;
    if (!(text->block = malloc(BLOCK_BYTES)))
        return fail_for_memory(text);
    if (!read_head(text, head_bytes(text)))
        return false;
    struct content_options options = options_of(text);
    struct bytes head = buffer_bytes(&text->head);
    if (reading->query->raw || text->size == 0)
        return true;
    if (content_is_plain(&options, &text->file, head, bytes_of(path), &(struct content_doubts){0}))
        return open_plain(text, &options);
    const struct format *format = detect_format(head, content_claim(&options, bytes_of(path)));
    text->is_packed = format->kind == KIND_COMPRESSED || format_is_archive(format);
    text->has_marks = format->kind == KIND_JOURNAL && options.reads_events;
    text->is_decoded = true;
    text->size = 0;
    buffer_truncate(&text->head, 0);
    return true;
}

bool log_text_open(struct log_text *text, int descriptor, const char *path, const struct log_reading *reading)
{
    return log_text_open_unsurveyed(text, descriptor, path, reading) && (!text->is_decoded || survey(text));
}

void log_text_close(struct log_text *text)
{
    stop_decoding(text);
    if (text->reader)
        reader_free(text->reader);
    file_fini(&text->file);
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
    bool goes_on = from >= text->piece_offset || start_decoding(text);
    while (goes_on && from >= text->piece_offset + text->piece.size)
        goes_on = decode_piece(text);
    if (goes_on)
        return bytes_after(text->piece, from - text->piece_offset);
    file_set_shrunk(&text->outcome);
    return (struct bytes){0};
}

struct bytes log_text_read(struct log_text *text, uint64_t from, uint64_t to)
{
    if (!is_sound(text) || stop_check(text->reading->stop, &text->outcome))
        return (struct bytes){0};
    if (text->is_decoded)
        return bytes_first(read_decoded(text, from), to - from);
    struct output_buffer room = {text->block, to - from < BLOCK_BYTES ? to - from : BLOCK_BYTES};
    (void)file_read_at(&text->file, room, text->hole_bytes + from, 0, room.size, &text->outcome);
    if (text->has_cr_lines && is_sound(text))
        line_ends_translate((struct bytes){room.data, room.size}, room.data);
    return (struct bytes){room.data, is_sound(text) ? room.size : 0};
}

bool log_text_copy(struct log_text *text, uint64_t from, uint64_t to, struct buffer *out)
{
    buffer_truncate(out, 0);
    while (is_sound(text) && !out->failed && from + out->size < to)
        buffer_add(out, log_text_read(text, from + out->size, to));
    return out->failed ? fail_for_memory(text) : is_sound(text);
}

uint64_t log_text_end_of_lines(struct log_text *text, uint64_t from, uint64_t to)
{
    uint64_t end = from;
    for (uint64_t step = FIRST_TAIL_BYTES; end == from && to > from && is_sound(text); step *= 4) {
        uint64_t start = to - from > step ? to - step : from;
        for (uint64_t at = start; at < to && is_sound(text);) {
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
