/* The life of a reader. One thread at a time. */
#include "server/events/layouts/reader.h"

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
    for (size_t i = 0; i < plan->field_count; i++)
        reader->has_derived_fields |= plan->fields[i].kind != LAYOUT_FIELD_KEY;
    scanner_init(&reader->scanner, &plan->kernels);
    return reader;
}

void layout_reader_free(struct layout_reader *reader)
{
    if (!reader)
        return;
    buffer_fini(&reader->open.held);
    for (size_t i = 0; i < STREAM_END; i++)
        buffer_fini(&reader->parts[i].held);
    scanner_fini(&reader->scanner);
    free(reader);
}

static void forget(struct open_event *open)
{
    struct buffer held = open->held;
    if (held.failed || held.capacity > KEPT_HELD_BYTES) {
        buffer_fini(&held);
        held = (struct buffer){0};
    }
    *open = (struct open_event){.held = held};
}

void layout_begin(struct layout_reader *reader, const struct layout_profile *profile, bool at_start)
{
    scanner_begin(&reader->scanner, profile_of(profile));
    reader->scanner.awaits_first_event = at_start && profile_of(profile)->layout->has_continuations;
    reader->batch.count = 0;
    forget(&reader->open);
    for (size_t i = 0; i < STREAM_END; i++)
        forget(&reader->parts[i]);
}

static bool has_parts(const struct layout_reader *reader)
{
    return reader->parts[STREAM_STDOUT].is_open || reader->parts[STREAM_STDERR].is_open;
}

bool layout_in_event(const struct layout_reader *reader)
{
    return reader->open.is_open || reader->scanner.awaits_first_event || has_parts(reader);
}

bool layout_seam_holds(const struct layout_reader *reader)
{
    const struct scanner *scanner = &reader->scanner;
    return !scanner->in_quotes && !has_parts(reader) && scanner->header == &scanner->profile->header;
}

bool layout_failed(const struct layout_reader *reader)
{
    return scanner_failed(&reader->scanner);
}

size_t layout_reader_bytes(const struct layout_reader *reader)
{
    return reader_size(reader->plan) + scanner_bytes(&reader->scanner) + reader->open.held.capacity +
           reader->parts[STREAM_STDOUT].held.capacity + reader->parts[STREAM_STDERR].held.capacity;
}
