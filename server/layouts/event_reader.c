/* The life of a reader. One thread at a time. */
#include "server/layouts/event_reader.h"

#include <stdlib.h>

#define KEPT_HELD_BYTES (64 * KIB)

static size_t reader_size(const struct layout_plan *plan)
{
    return sizeof(struct layout_reader) + plan->field_count * sizeof(struct bytes[LAYOUT_BATCH_EVENTS]);
}

struct layout_reader *layout_reader_new(const struct layout_plan *plan, uint64_t max_event_bytes)
{
    struct layout_reader *reader = calloc(1, reader_size(plan));
    if (!reader)
        return NULL;
    reader->plan = plan;
    reader->max_event_bytes = max_event_bytes;
    reader->batch.values = reader->values;
    reader->has_derived_fields = plan->time_field.kind == LAYOUT_FIELD_COLUMN;
    for (size_t i = 0; i < plan->field_count; i++) {
        enum layout_field_kind kind = plan->fields[i].kind;
        reader->has_derived_fields |= kind != LAYOUT_FIELD_KEY && kind != LAYOUT_FIELD_HIDDEN;
        reader->hidden_fields |= (uint64_t)(kind == LAYOUT_FIELD_HIDDEN) << i;
    }
    scanner_init(&reader->scanner, &plan->kernels);
    return reader;
}

void layout_reader_free(struct layout_reader *reader)
{
    if (!reader)
        return;
    records_fini(&reader->records);
    for (size_t i = 0; i < STREAM_END; i++)
        buffer_fini(&reader->open[i].held);
    scanner_fini(&reader->scanner);
    free(reader);
}

static void forget(struct open_event *open, bool is_known)
{
    if (open->held.failed || open->held.capacity > KEPT_HELD_BYTES)
        buffer_fini(&open->held);
    *open = (struct open_event){.is_known = is_known, .held = open->held};
}

void layout_begin(struct layout_reader *reader, const struct layout_profile *profile, bool at_start)
{
    const struct layout *layout = profile_of(profile)->layout;
    scanner_begin(&reader->scanner, profile_of(profile));
    reader->owns_next_lines = at_start && layout->traits.has_continuations;
    reader->was_misled = reader->is_in_record_line = false;
    reader->round_lines = LAYOUT_BATCH_EVENTS;
    reader->batch.count = 0;
    reader->resumed = (struct cursor){0};
    memset(reader->remarks, 0, sizeof reader->remarks);
    for (size_t i = 0; i < STREAM_END; i++)
        forget(&reader->open[i], at_start);
    records_begin(&reader->records, layout->records, &reader->plan->kernels, reader->max_event_bytes);
}

void layout_resume(struct layout_reader *reader, const struct cursor *cursor)
{
    reader->resumed = *cursor;
    reader->header_line = cursor->context;
    reader->owns_next_lines = reader->scanner.profile->layout->traits.has_continuations;
    for (size_t i = 0; i < CURSOR_STREAMS; i++)
        reader->open[i].is_known = !cursor->streams[i].is_unknown;
}

/* The cursor stays before a document's closing brackets, since some writers replace those to add a record. */
static struct cursor cursor_after_records(const struct layout_reader *reader)
{
    struct record_place place = reader->records.place;
    struct cursor cursor = reader->resumed;
    if (place.end > cursor.offset)
        cursor = (struct cursor){place.end, .context = {place.lead_from, place.lead_to}};
    cursor.is_after_document = records_are_between(&reader->records);
    return cursor;
}

struct cursor layout_cursor(const struct layout_reader *reader, uint64_t offset)
{
    const struct scanner *scanner = &reader->scanner;
    const struct layout *layout = scanner->profile->layout;
    if (layout->traits.takes_pieces)
        return cursor_after_records(reader);
    struct cursor cursor = {.offset = offset};
    if (scanner->header != layout->header)
        cursor.context = reader->header_line;
    for (size_t i = 0; i < CURSOR_STREAMS; i++) {
        const struct open_event *open = &reader->open[i];
        cursor.streams[i].is_unknown = !open->is_known;
        if (!open->is_open)
            continue;
        cursor.streams[i].open_event = (struct byte_range){open->event.offset, open->end};
        cursor.streams[i].is_unfinished = scanner->has_parts[i] || scanner->is_unfinished;
    }
    return cursor;
}

bool layout_in_event(const struct layout_reader *reader)
{
    return reader->owns_next_lines || reader->open[STREAM_STDOUT].is_open ||
           reader->open[STREAM_STDERR].is_open;
}

bool layout_seam_holds(const struct layout_reader *reader)
{
    const struct scanner *scanner = &reader->scanner;
    return !scanner->is_unfinished && !scanner->has_parts[STREAM_STDOUT] &&
           !scanner->has_parts[STREAM_STDERR] && scanner->header == scanner->profile->layout->header &&
           records_are_between(&reader->records);
}

bool layout_was_misled(const struct layout_reader *reader)
{
    return reader->was_misled;
}

const struct remark_count *layout_remarks(const struct layout_reader *reader)
{
    return reader->remarks;
}

bool layout_failed(const struct layout_reader *reader)
{
    return scanner_failed(&reader->scanner);
}

size_t layout_reader_bytes(const struct layout_reader *reader)
{
    return reader_size(reader->plan) + reader->scanner.kept.bytes +
           (reader->scanner.stops.memory ? sizeof(struct stops_memory) : 0) +
           reader->scanner.listed_capacity * sizeof(struct listed_field);
}
