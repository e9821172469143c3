/* A systemd journal, through libsystemd. Runs on the worker that decodes the file. */
#include "server/decode/journal.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <systemd/sd-journal.h>
#include <unistd.h>

#include "proto/base/buffer.h"
#include "proto/base/journal_mark.h"
#include "server/decode/codecs/codec.h"
#include "server/input/mapping.h"
#include "server/system/clock.h"

#define SYSTEMD_FUNCTIONS(X)                                                                                 \
    X(sd_journal_open_files_fd)                                                                              \
    X(sd_journal_close)                                                                                      \
    X(sd_journal_set_data_threshold)                                                                         \
    X(sd_journal_next)                                                                                       \
    X(sd_journal_get_cursor)                                                                                 \
    X(sd_journal_seek_cursor)                                                                                \
    X(sd_journal_test_cursor) X(sd_journal_get_realtime_usec) X(sd_journal_enumerate_data)
LIBRARY_DEFINE(libsystemd, "libsystemd.so.0", SYSTEMD_FUNCTIONS);

/* The header, as systemd's "Journal File Format" lays it out. */
#define STATE_OFFSET 16
#define STATE_ARCHIVED 2
#define HEADER_SIZE_OFFSET 88
#define ARENA_SIZE_OFFSET 96
#define ENTRY_COUNT_OFFSET 152
#define HEADER_BYTES 160

/* libsystemd ties a handle to the thread that opened it, and the next pull may be another worker's. So each
 * pull opens its own, and runs for long enough to pay for that. */
#define TURN_NS (4 * NS_PER_MS)
#define TURN_BYTES (256 * KIB)
#define ENTRIES_BETWEEN_CLOCKS 32
#define US_PER_SECOND 1000000
/* The last microsecond of the year 9999. */
#define LATEST_TIME_US UINT64_C(253402300799999999)

enum journal_field {
    FIELD_MESSAGE,
    FIELD_HOST,
    FIELD_IDENTIFIER,
    FIELD_COMMAND,
    FIELD_PID,
    FIELD_STATED_PID,
    FIELD_SOURCE_TIME,
    FIELD_PRIORITY,
    FIELD_COUNT
};

static const char *const field_prefixes[FIELD_COUNT] = {
    "MESSAGE=", "_HOSTNAME=",  "SYSLOG_IDENTIFIER=",          "_COMM=",
    "_PID=",    "SYSLOG_PID=", "_SOURCE_REALTIME_TIMESTAMP=", "PRIORITY=",
};

struct journal {
    struct source source; /* first, so that a pull finds the journal */
    const struct object *object;
    bool is_live, marks_priorities;
    uint64_t entry_count, entries_read;
    char *cursor; /* of the last entry that was read, or NULL */
    struct buffer lines;

    /* The entry in hand. The library's own copy of a field lasts only until its next call. */
    struct buffer fields[FIELD_COUNT];
    bool has_field[FIELD_COUNT];

    uint64_t second; /* of `second_text` */
    char second_text[24];
};

bool journal_load(struct error *error)
{
    return library_load(&libsystemd_library, error);
}

/* An entry as text. */

static void keep_field(struct journal *journal, struct bytes data)
{
    for (size_t i = 0; i < FIELD_COUNT; i++) {
        if (data.size > 0 && data.data[0] == (uint8_t)field_prefixes[i][0] &&
            bytes_take_prefix(&data, field_prefixes[i])) {
            buffer_truncate(&journal->fields[i], 0);
            buffer_add(&journal->fields[i], data);
            journal->has_field[i] = true;
            journal->lines.failed |= journal->fields[i].failed;
            return;
        }
    }
}

static void add_priority(struct journal *journal)
{
    struct bytes priority = buffer_bytes(&journal->fields[FIELD_PRIORITY]);
    bool is_known = journal->has_field[FIELD_PRIORITY] && priority.size == 1 && priority.data[0] >= '0' &&
                    priority.data[0] <= '7';
    buffer_add_byte(&journal->lines, JOURNAL_PRIORITY_MARK);
    buffer_add_byte(&journal->lines, is_known ? priority.data[0] : '-');
}

static void add_time(struct journal *journal, uint64_t time_us)
{
    if (journal->has_field[FIELD_SOURCE_TIME]) {
        char *end;
        uint64_t stated_us = strtoull(buffer_text(&journal->fields[FIELD_SOURCE_TIME]), &end, 10);
        time_us = *end == '\0' && stated_us > 0 && stated_us <= LATEST_TIME_US ? stated_us : time_us;
    }
    if (time_us / US_PER_SECOND != journal->second || !journal->second_text[0]) {
        journal->second = time_us / US_PER_SECOND;
        time_t second = (time_t)journal->second;
        struct tm parts = {0};
        (void)gmtime_r(&second, &parts);
        (void)strftime(journal->second_text, sizeof journal->second_text, "%Y-%m-%dT%H:%M:%S", &parts);
    }
    buffer_printf(&journal->lines, "%s.%06u+0000", journal->second_text, (unsigned)(time_us % US_PER_SECOND));
}

/* Adds the first of the two fields that is there and fits on a line, with text around it. */
static bool add_either(struct journal *journal, enum journal_field first, enum journal_field second,
                       const char *before, const char *after)
{
    const enum journal_field choices[] = {first, second};
    for (size_t i = 0; i < LENGTH_OF(choices); i++) {
        const struct buffer *field = &journal->fields[choices[i]];
        if (!journal->has_field[choices[i]] || memchr(buffer_text(field), '\n', field->size))
            continue;
        buffer_add_text(&journal->lines, before);
        buffer_add(&journal->lines, buffer_bytes(field));
        buffer_add_text(&journal->lines, after);
        return true;
    }
    return false;
}

/* A message's later lines are indented to stand under its first. */
static void add_message(struct buffer *lines, struct bytes message, size_t indent)
{
    for (;;) {
        const uint8_t *newline = message.size > 0 ? memchr(message.data, '\n', message.size) : NULL;
        size_t size = newline ? (size_t)(newline - message.data) : message.size;
        buffer_add(lines, bytes_first(message, size));
        buffer_add_byte(lines, '\n');
        if (message.size - size <= 1 || lines->failed)
            return;
        message = bytes_after(message, size + 1);
        buffer_printf(lines, "%*s", (int)indent, "");
    }
}

static void add_entry(struct journal *journal, uint64_t time_us)
{
    struct buffer *lines = &journal->lines;
    size_t start = lines->size;
    if (journal->marks_priorities)
        add_priority(journal);
    size_t text_start = lines->size;
    add_time(journal, time_us);
    (void)add_either(journal, FIELD_HOST, FIELD_HOST, " ", "");
    if (!add_either(journal, FIELD_IDENTIFIER, FIELD_COMMAND, " ", ""))
        buffer_add_text(lines, " unknown");
    (void)add_either(journal, FIELD_PID, FIELD_STATED_PID, "[", "]");
    buffer_add_text(lines, ": ");
    add_message(lines, buffer_bytes(&journal->fields[FIELD_MESSAGE]), lines->size - text_start);
    if (lines->failed)
        buffer_truncate(lines, start);
}

/* Reading. These return a negative errno value on failure, as the library does. */

static int read_entry(struct journal *journal, sd_journal *handle)
{
    memset(journal->has_field, 0, sizeof journal->has_field);
    const void *data;
    size_t size;
    int code;
    while ((code = libsystemd.sd_journal_enumerate_data(handle, &data, &size)) > 0)
        keep_field(journal, (struct bytes){data, size});
    uint64_t time_us;
    if (code < 0 || (code = libsystemd.sd_journal_get_realtime_usec(handle, &time_us)) < 0)
        return code;
    if (journal->has_field[FIELD_MESSAGE])
        add_entry(journal, time_us);
    journal->entries_read++;
    return journal->lines.failed ? -ENOMEM : 0;
}

/* The library passes over entries that it cannot read, so running out of them is how damage shows. */
static int next_entry(sd_journal *handle)
{
    int code = libsystemd.sd_journal_next(handle);
    return code == 0 ? -EBADMSG : code;
}

static int return_to_cursor(struct journal *journal, sd_journal *handle)
{
    int code = libsystemd.sd_journal_seek_cursor(handle, journal->cursor);
    if (code < 0 || (code = next_entry(handle)) < 0)
        return code;
    code = libsystemd.sd_journal_test_cursor(handle, journal->cursor);
    free(journal->cursor);
    journal->cursor = NULL;
    return code == 0 ? -EBADMSG : code;
}

static int read_for_a_turn(struct journal *journal, sd_journal *handle)
{
    uint64_t until_ns = clock_now_ns() + TURN_NS;
    int code = libsystemd.sd_journal_set_data_threshold(handle, 0);
    if (code < 0 || (journal->cursor && (code = return_to_cursor(journal, handle)) < 0))
        return code;
    do {
        if ((code = next_entry(handle)) < 0 || (code = read_entry(journal, handle)) < 0)
            return code;
    } while (journal->entries_read < journal->entry_count && journal->lines.size < TURN_BYTES &&
             (journal->entries_read % ENTRIES_BETWEEN_CLOCKS != 0 || clock_now_ns() < until_ns));
    return libsystemd.sd_journal_get_cursor(handle, &journal->cursor);
}

/* The library takes over the descriptor, but only if it succeeds. */
static int open_and_read(struct journal *journal)
{
    int descriptor = object_new_descriptor(journal->object);
    if (descriptor < 0)
        return -errno;
    sd_journal *handle;
    int code = libsystemd.sd_journal_open_files_fd(&handle, &descriptor, 1, 0);
    if (code < 0) {
        close(descriptor);
        return code;
    }
    code = read_for_a_turn(journal, handle);
    libsystemd.sd_journal_close(handle);
    return code;
}

static void explain(struct journal *journal, int code)
{
    struct outcome *outcome = &journal->source.outcome;
    struct object_status now;
    bool is_known = object_current_status(journal->object, &now, &(struct outcome){0});
    if (is_known && now.size < journal->object->size)
        object_set_shrunk(outcome);
    else if (is_known && now.is_deleted)
        outcome_set(outcome, STATUS_CHANGED, "the journal was removed while it was read");
    else if (journal->lines.over_limit || code == -E2BIG || code == -ENOBUFS)
        outcome_set(outcome, STATUS_LIMIT, "journal entry is longer than --max-decoder-memory allows");
    else if (code == -EPROTONOSUPPORT || code == -EOPNOTSUPP)
        outcome_set(outcome, STATUS_UNSUPPORTED, "journal has features that this libsystemd does not read");
    else if (code == -ENOMEM || code == -EIO || code == -ENODEV || code == -EACCES || code == -EMFILE ||
             code == -ENFILE)
        outcome_set_errno(outcome, -code);
    else
        outcome_set(outcome, STATUS_CORRUPT,
                    "journal is damaged: %" PRIu64 " of its %" PRIu64 " entries were read",
                    journal->entries_read, journal->entry_count);
}

static enum pull on_pull(struct source *source, struct output_buffer output, struct bytes *out)
{
    (void)output;
    struct journal *journal = (struct journal *)source;
    if (journal->entries_read == journal->entry_count || source->outcome.status != STATUS_OK)
        return PULL_END;
    buffer_truncate(&journal->lines, 0);
    mapping_guard_library();
    int code = open_and_read(journal);
    if (!mapping_end_guard()) {
        buffer_truncate(&journal->lines, 0);
        object_set_shrunk(&source->outcome);
    } else if (code < 0) {
        explain(journal, code);
    }
    *out = buffer_bytes(&journal->lines);
    return PULL_DATA;
}

/* journald makes the file longer before it says so in the header, so the size must be taken afterwards. */
static bool is_cut(const struct object *object, struct bytes head)
{
    struct object_status now;
    if (head.size < HEADER_BYTES || !object_current_status(object, &now, &(struct outcome){0}))
        return true;
    uint64_t header_size = little_endian(head.data + HEADER_SIZE_OFFSET, 8);
    return header_size > now.size || little_endian(head.data + ARENA_SIZE_OFFSET, 8) > now.size - header_size;
}

struct journal *journal_new(const struct object *object, struct bytes head, uint64_t memory_bytes,
                            bool marks_priorities, struct outcome *outcome)
{
    struct error error;
    struct journal *journal = NULL;
    if (is_cut(object, head))
        outcome_set(outcome, STATUS_TRUNCATED, "journal ends early");
    else if (!journal_load(&error))
        outcome_set(outcome, STATUS_UNSUPPORTED, "%s", error.text);
    else if (!(journal = calloc(1, sizeof *journal)))
        outcome_set_errno(outcome, ENOMEM);
    if (!journal)
        return NULL;
    journal->source.pull = on_pull;
    journal->object = object;
    journal->marks_priorities = marks_priorities;
    journal->is_live = head.data[STATE_OFFSET] != STATE_ARCHIVED;
    journal->entry_count = little_endian(head.data + ENTRY_COUNT_OFFSET, 8);
    journal->lines.limit = memory_bytes;
    return journal;
}

void journal_free(struct journal *journal)
{
    if (!journal)
        return;
    for (size_t i = 0; i < FIELD_COUNT; i++)
        buffer_fini(&journal->fields[i]);
    buffer_fini(&journal->lines);
    free(journal->cursor);
    free(journal);
}

struct source *journal_source(struct journal *journal)
{
    return &journal->source;
}

bool journal_is_live(const struct journal *journal)
{
    return journal->is_live;
}
