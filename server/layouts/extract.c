/* Runs a layout's scan over the events of a batch, and adds what every layout has: columns, the level, the
 * message and the time. One thread at a time. */
#include "server/layouts/described/rules.h"
#include "server/layouts/event_reader.h"
#include "server/layouts/ready/bot.h"
#include "server/layouts/ready/exception.h"
#include "server/layouts/ready/route.h"
#include "server/layouts/template.h"
#include "server/layouts/text/mixed.h"

#define CACHE_LINE_BYTES 64
#define PREFETCHED_BYTES 256

/* Tries the other layouts on an event that does not fit. A forced layout rules that out, unless it has
 * continuations, where an entry of another kind would pass for a part of an event. */
static __attribute__((noinline)) bool scan_misfit(struct scanner *scanner, struct bytes text)
{
    const struct layout_plan *plan = scanner->profile->plan;
    const struct layout *layout = scanner->profile->layout;
    bool is_forced = plan->forced || plan->forced_description;
    return layout->may_mix && (!is_forced || layout->traits.has_continuations) && mixed_scan(scanner, text);
}

ALWAYS_INLINE bool scan_event(struct layout_reader *reader, size_t event, const struct layout *layout)
{
    struct scanner *scanner = &reader->scanner;
    struct bytes text = reader->batch.events[event].text, block = reader->block;
    bool in_block = (uintptr_t)text.data - (uintptr_t)block.data < block.size;
    scanner->readable_end = in_block ? end_of(block) : end_of(text);
    scanner->values = (struct bytes *)reader->values + event;
    scanner->mark = reader->marks[event];
    scanner->split_time = &reader->line_times[event];
    scanner_begin_event(scanner);
    if (reader->batch.fits[event] == EVENT_TOO_LONG)
        return false;
    bool fits = LIKELY(layout->scan(layout, scanner, text)) || scan_misfit(scanner, text);
    if (scanner->profile->has_rules_for_keys)
        rules_apply(scanner, text);
    return fits;
}

static struct bytes role_value(const struct scanner *scanner, enum key_role role)
{
    return scanner->ranks[role] == NO_RANK ? (struct bytes){0} : scanner->roles[role];
}

/* A dash stands for no value. A key such as `request` may hold something other than a path. */
ALWAYS_INLINE struct bytes hidden_value(const struct scanner *scanner, enum key_role role)
{
    struct bytes value = role_value(scanner, role);
    bool is_none = role == ROLE_PATH ? scanner->ranks[role] > 0 && !find_byte(value, '/')
                                     : role != ROLE_MESSAGE && is_dash(value);
    return is_none ? (struct bytes){0} : value;
}

ALWAYS_INLINE void put_hidden_fields(struct layout_reader *reader, size_t event)
{
    for (uint64_t left = reader->hidden_fields; left; left &= left - 1) {
        size_t field = (size_t)__builtin_ctzll(left);
        reader->values[field][event] =
            hidden_value(&reader->scanner, (enum key_role)reader->plan->fields[field].index);
    }
}

/* A bit for each of the first 64 bytes that is a blank, or lies past the end. */
ALWAYS_INLINE uint64_t blank_bits(struct bytes text)
{
    uint8_t padded[64];
    if (text.size < sizeof padded)
        text.data = memcpy(memset(padded, ' ', sizeof padded), text.data, text.size);
    uint64_t bits = 0;
#pragma GCC unroll 4
    for (size_t at = 0; at < sizeof padded; at += 16)
        bits |= (uint64_t)sixteen_bits(blanks_among(sixteen_load(text.data + at))) << at;
    return bits;
}

static struct bytes awk_column(const struct scanner *scanner, struct bytes text, uint64_t index)
{
    struct bytes rest = scanner->profile->public.single_lines ? line_text(text) : first_line(text);
    for (uint64_t after_blank = 1; rest.size > 0; rest = bytes_after(rest, bytes_first(rest, 64).size)) {
        uint64_t blanks = blank_bits(rest), starts = ~blanks & (2 * blanks | after_blank);
        for (; starts && index > 0; index--)
            starts &= starts - 1;
        if (starts) {
            const uint8_t *start = rest.data + __builtin_ctzll(starts);
            return bytes_between(start, find_blank(start, end_of(rest)));
        }
        after_blank = blanks >> 63;
    }
    return (struct bytes){0};
}

static void derive_fields(struct layout_reader *reader, size_t event)
{
    const struct layout_plan *plan = reader->plan;
    struct scanner *scanner = &reader->scanner;
    struct bytes text = reader->batch.events[event].text;
    bool has_own_columns = scanner->profile->layout->is_table;
    uint64_t keyed_columns = scanner->seen | scanner->profile->keyed_columns;
    for (size_t i = 0; i < plan->field_count; i++) {
        const struct layout_field *field = &plan->fields[i];
        struct bytes *value = &reader->values[i][event];
        if (field->kind == LAYOUT_FIELD_LEVEL)
            *value = level_name(scanner_level(scanner));
        else if (field->kind == LAYOUT_FIELD_REPEAT)
            *value = reader->values[field->index][event];
        else if (field->kind == LAYOUT_FIELD_COLUMN && !has_own_columns && !(keyed_columns >> i & 1))
            *value = awk_column(scanner, text, field->index);
    }
    if (plan->time_field.kind == LAYOUT_FIELD_COLUMN && !has_own_columns)
        scanner_offer(scanner, ROLE_TIME, 0,
                      time_from_column(&scanner->profile->public.times,
                                       awk_column(scanner, text, plan->time_field.index), text));
}

static enum time_reading read_time(struct scanner *scanner, int64_t *time_ns)
{
    if (scanner->line_reading != TIME_ABSENT) {
        *time_ns = scanner->line_time_ns;
        return scanner->line_reading;
    }
    if (scanner->ranks[ROLE_TIME] == NO_RANK)
        return TIME_ABSENT;
    if (scanner->ranks[ROLE_DATE] == NO_RANK)
        return time_read_value(&scanner->value_times, scanner->roles[ROLE_TIME], time_ns);
    return time_read_pair(&scanner->value_times, scanner->roles[ROLE_DATE], scanner->roles[ROLE_TIME],
                          time_ns);
}

static void clear_values(struct layout_reader *reader, const uint16_t *selection, size_t count)
{
    for (size_t field = 0; field < reader->plan->field_count; field++) {
        if (!selection)
            memset(reader->values[field], 0, count * sizeof(struct bytes));
        for (size_t i = 0; selection && i < count; i++)
            reader->values[field][selection[i]] = (struct bytes){0};
    }
}

/* Asks for the bytes as far after this event as the batch is long, so that memory delivers the next batch
 * while this one is scanned. Without it, finding the line ends of a mapped file waits for memory. */
static inline void prefetch_ahead(const struct event *event, size_t distance)
{
    uintptr_t start = (uintptr_t)event->lines.data + distance;
#pragma GCC unroll 4
    for (size_t offset = 0; offset < PREFETCHED_BYTES; offset += CACHE_LINE_BYTES)
        __builtin_prefetch((const void *)(start + offset), 0, 2); /* NOLINT(performance-no-int-to-ptr) */
}

ALWAYS_INLINE void note_fit(struct event_batch *batch, size_t event, bool fits)
{
    if (!LIKELY(fits && batch->fits[event] == EVENT_FITS) && batch->fits[event] != EVENT_TOO_LONG)
        batch->fits[event] = fits ? EVENT_FITS : EVENT_MISFIT;
}

/* What follows the scan of an event that is extracted. */
ALWAYS_INLINE void finish_event(struct layout_reader *reader, size_t event, bool derives, bool reads_times)
{
    struct event_batch *batch = &reader->batch;
    if (derives && batch->fits[event] != EVENT_TOO_LONG) {
        put_hidden_fields(reader, event);
        if (reader->has_derived_fields)
            derive_fields(reader, event);
    }
    batch->remarks[event] = reader->scanner.remarks;
    if (reads_times)
        batch->time_readings[event] = (uint8_t)read_time(&reader->scanner, &batch->times_ns[event]);
}

void layout_extract(struct layout_reader *reader, const uint16_t *selection, size_t count)
{
    struct event_batch *batch = &reader->batch;
    const struct layout *layout = reader->scanner.profile->layout;
    bool derives = reader->has_derived_fields || reader->hidden_fields,
         reads_times = reader->plan->reads_times;
    count = selection ? count : batch->count;
    clear_values(reader, selection, count);
    size_t batch_bytes = count > 0 ? batch->events[batch->count - 1].offset - batch->events[0].offset : 0;
    for (size_t i = 0; i < count; i++) {
        size_t event = selection ? selection[i] : i;
        prefetch_ahead(&batch->events[event], batch_bytes);
        note_fit(batch, event, scan_event(reader, event, layout));
        finish_event(reader, event, derives, reads_times);
    }
}

struct bytes layout_time_text(struct layout_reader *reader, size_t event)
{
    note_fit(&reader->batch, event, scan_event(reader, event, reader->scanner.profile->layout));
    if (reader->plan->time_field.kind == LAYOUT_FIELD_COLUMN)
        derive_fields(reader, event);
    struct bytes date = role_value(&reader->scanner, ROLE_DATE),
                 clock = role_value(&reader->scanner, ROLE_TIME);
    return date.data && clock.data ? text_arena_join(&reader->scanner.arena, date, ' ', clock) : clock;
}

void layout_explain_time(struct layout_reader *reader, size_t event, struct buffer *out)
{
    struct scanner *scanner = &reader->scanner;
    struct bytes text = layout_time_text(reader, event);
    int64_t time_ns;
    read_time(scanner, &time_ns);
    const struct time_reader *times =
        scanner->line_reading != TIME_ABSENT ? scanner->line_reader : &scanner->value_times;
    time_problem_explain(times->problem, text, out);
}

ALWAYS_INLINE void list_ready(struct scanner *scanner, const char *name, struct bytes value)
{
    if (value.data)
        scanner_add_listed_first(scanner, (struct listed_field){bytes_of(name), value});
}

static void list_ready_fields(struct scanner *scanner, struct bytes text, unsigned extras)
{
    struct bytes message = hidden_value(scanner, ROLE_MESSAGE), path = hidden_value(scanner, ROLE_PATH);
    if (extras & LIST_TEMPLATE && (message.data || scanner->profile->public.traits.free_text))
        list_ready(scanner, "_template", template_of(&scanner->arena, message, text));
    if (path.data)
        list_ready(scanner, "_route", route_of(&scanner->arena, path));
    if (!(extras & LIST_SLOW_FIELDS))
        return;
    struct bytes agent = hidden_value(scanner, ROLE_AGENT);
    if (agent.data)
        list_ready(scanner, "_bot", bytes_of(agent_is_bot(agent) ? "true" : "false"));
    list_ready(scanner, "_exception",
               exception_of(&scanner->arena, hidden_value(scanner, ROLE_EXCEPTION_TYPE),
                            hidden_value(scanner, ROLE_STACK_TRACE), message, text));
}

struct listed_fields layout_list_fields(struct layout_reader *reader, size_t event, unsigned extras)
{
    struct scanner *scanner = &reader->scanner;
    const struct event_batch *batch = &reader->batch;
    prefetch_ahead(&batch->events[event], batch->events[batch->count - 1].offset - batch->events[0].offset);
    scanner_clear_list(scanner);
    if (!scanner->listed && !scanner_grow_list(scanner))
        return (struct listed_fields){0};
    scanner->is_listing = true;
    scanner->lists_objects = extras & LIST_OBJECTS;
    scanner->wanted_known = UINT32_MAX;
    scanner->wants_pairs = true;
    if (extras & LIST_NO_TIME)
        note_fit(&reader->batch, event, scan_event(reader, event, scanner->profile->layout));
    else
        list_ready(scanner, "_time", layout_time_text(reader, event));
    list_ready(scanner, LAYOUT_LEVEL_FIELD, level_name(scanner_level(scanner)));
    if (reader->plan->lists_fields)
        list_ready_fields(scanner, batch->events[event].text, extras);
    scanner->is_listing = false;
    scanner->wanted_known = scanner->profile->wanted_known;
    scanner->wants_pairs = scanner->profile->wants_pairs;
    return (struct listed_fields){scanner->listed + scanner->listed_start,
                                  scanner->listed_end - scanner->listed_start};
}

struct listed_fields layout_extract_listed(struct layout_reader *reader, size_t event, unsigned extras)
{
    clear_values(reader, &(uint16_t){(uint16_t)event}, 1);
    struct listed_fields listed = layout_list_fields(reader, event, extras);
    finish_event(reader, event, reader->has_derived_fields || reader->hidden_fields,
                 reader->plan->reads_times);
    return listed;
}

struct bytes layout_source_of(const struct layout_reader *reader, struct bytes name)
{
    static const char *const names[ROLE_END] = {[ROLE_TIME] = "_time",
                                                [ROLE_DATE] = LAYOUT_DATE_SOURCE,
                                                [ROLE_MESSAGE] = "_template",
                                                [ROLE_PATH] = "_route",
                                                [ROLE_AGENT] = "_bot"};
    const struct scanner *scanner = &reader->scanner;
    if (bytes_equal(name, bytes_of(LAYOUT_LEVEL_FIELD)))
        return scanner->other_level_rank == NO_RANK ? role_value(scanner, ROLE_LEVEL)
                                                    : scanner->roles[ROLE_LEVEL];
    for (enum key_role role = ROLE_TIME; role < ROLE_END; role++) {
        if (names[role] && bytes_equal(name, bytes_of(names[role])))
            return role_value(scanner, role);
    }
    return (struct bytes){0};
}
