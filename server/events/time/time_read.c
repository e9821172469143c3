/* Reads the time of each event. Runs on the workers, for every line. */
#include "server/events/time/time_place.h"
#include "server/events/time/time_resolve.h"
#include "server/events/time/time_tail.h"

#include <endian.h>

/* From then on, every zone's offset is whole minutes and changes on a whole minute. */
#define WHOLE_MINUTES_FROM_NS (INT64_C(94694400) * SECOND_NS) /* 1973 */

void time_reader_init(struct time_reader *reader, const struct time_profile *profile)
{
    *reader = (struct time_reader){.profile = profile};
}

static inline uint64_t load_word(const uint8_t *data)
{
    uint64_t word;
    memcpy(&word, data, sizeof word);
    return word;
}

/* The remembered text has at least a word's bytes. Its end differs soonest. */
static inline bool starts_with_minute(const struct time_minute *minute, const struct time_cursor *cursor)
{
    size_t size = minute->size;
    if (size == 0 || cursor_left(cursor) < size ||
        load_word(cursor->at + size - 8) != load_word(minute->text + size - 8))
        return false;
    for (size_t i = 0; i + 8 < size; i += 8) {
        if (load_word(cursor->at + i) != load_word(minute->text + i))
            return false;
    }
    return true;
}

/* The `size` bytes before `end`, of 1 to 8, which a time's earlier bytes make safe to load as a word. */
static inline uint64_t load_ending(const uint8_t *end, size_t size)
{
    return le64toh(load_word(end - 8)) >> (64 - 8 * size);
}

static inline bool take_same_zone(const struct time_minute *minute, struct time_cursor *cursor)
{
    size_t size = minute->zone_size;
    uint8_t after = cursor_peek(cursor, size);
    if (size == 0 || cursor_left(cursor) < size ||
        load_ending(cursor->at + size, size) != minute->zone_text ||
        !(after == 0 || after == ' ' || after == ']'))
        return false;
    cursor->at += size;
    return true;
}

static bool read_same_tail(const struct time_minute *minute, struct time_cursor *cursor, bool zone_words)
{
    struct time_tail tail;
    time_take_tail(cursor, minute->form, zone_words, &tail);
    return time_tails_equal(&tail, &minute->tail);
}

__attribute__((always_inline)) static inline bool take_same_tail(const struct time_minute *minute,
                                                                 struct time_cursor *cursor, bool zone_words)
{
    if (take_same_zone(minute, cursor))
        return true;
    if (time_tail_is_absent(cursor, minute->form, zone_words))
        return time_tails_equal(&(struct time_tail){0}, &minute->tail);
    /* A copy, so that the caller's cursor can stay in registers. */
    struct time_cursor rest = *cursor;
    bool is_same = read_same_tail(minute, &rest, zone_words);
    *cursor = rest;
    return is_same;
}

/* Moves the cursor past a time in the remembered minute. */
__attribute__((always_inline)) static inline bool take_same_minute(const struct time_minute *minute,
                                                                   struct time_cursor *cursor,
                                                                   bool zone_words, int64_t *time_ns)
{
    if (!starts_with_minute(minute, cursor))
        return false;
    struct time_cursor rest = {cursor->at + minute->size, cursor->end};
    int second;
    int32_t fraction_ns;
    if (!time_take_seconds(&rest, minute->form, &second, &fraction_ns) ||
        !take_same_tail(minute, &rest, zone_words))
        return false;
    *time_ns = minute->start_ns + time_within_minute_ns(second, fraction_ns);
    *cursor = rest;
    return true;
}

/* Nothing follows the zone in a form that has a year, so the same bytes are the same tail. */
static void remember_zone(struct time_minute *minute, const struct time_parts *parts, const uint8_t *end)
{
    size_t size = (size_t)(end - parts->seconds_end);
    bool is_closed =
        (parts->tail.has_offset || parts->tail.abbreviation) && !(parts->form->traits & FORM_NO_YEAR);
    minute->zone_size = is_closed && size <= sizeof minute->zone_text ? size : 0;
    if (minute->zone_size > 0)
        minute->zone_text = load_ending(end, size);
}

/* Of the time in reader->found. */
static enum time_reading resolve(struct time_reader *reader, const struct time_parts *parts, int64_t *time_ns)
{
    enum time_reading reading = time_resolve(reader->profile, parts, time_ns, &reader->problem);
    struct time_minute *minute = &reader->minute;
    size_t size = parts->seconds ? (size_t)(parts->seconds - reader->found.data) : 0;
    if (reading < TIME_READ || size < 8 || size > sizeof minute->text || *time_ns < WHOLE_MINUTES_FROM_NS)
        return reading;
    memcpy(minute->text, reader->found.data, size);
    minute->size = size;
    minute->form = parts->form;
    minute->tail = parts->tail;
    remember_zone(minute, parts, reader->found.data + reader->found.size);
    minute->start_ns = *time_ns - time_within_minute_ns(parts->civil.second, parts->fraction_ns);
    minute->reading = reading;
    return reading;
}

/* Epochs and times of day are too plain to be believed in a line, unless the sample was made of them. */
static bool take_line_time(const struct time_profile *profile, struct time_cursor *cursor,
                           struct time_parts *parts)
{
    if (profile->rules.format)
        return time_take_format(cursor, profile->rules.format, parts);
    return (profile->form == &time_form_epoch && time_take_line_epoch(cursor, parts)) ||
           time_take_dated(cursor, profile->has_zone_words, parts) ||
           (profile->form == &time_form_clock && time_take_clock(cursor, parts));
}

/* Of any form if `form` is NULL. With no `time_ns` it only finds the time, and says TIME_READ. */
static inline enum time_reading read_at(struct time_reader *reader, struct time_cursor cursor,
                                        const struct time_form *form, int64_t *time_ns)
{
    const uint8_t *start = cursor.at;
    if (time_ns && (!form || form == reader->minute.form) &&
        take_same_minute(&reader->minute, &cursor, reader->profile->has_zone_words, time_ns)) {
        reader->found = (struct bytes){start, (size_t)(cursor.at - start)};
        return reader->minute.reading;
    }
    struct time_parts parts;
    if (!take_line_time(reader->profile, &cursor, &parts) || (form && parts.form != form))
        return TIME_ABSENT;
    reader->found = (struct bytes){start, (size_t)(cursor.at - start)};
    return time_ns ? resolve(reader, &parts, time_ns) : TIME_READ;
}

/* In the usual word any form will do. In another, only the sample's form after the sample's two bytes. */
static enum time_reading read_inside(struct time_reader *reader, struct time_cursor line, int64_t *time_ns)
{
    const struct time_place *place = &reader->profile->place;
    size_t head = cursor_left(&line) < TIME_HEAD_BYTES ? cursor_left(&line) : TIME_HEAD_BYTES;
    unsigned word = 0;
    for (size_t i = 1; i < head && (word <= place->word || place->word_varies); i++) {
        uint8_t before = line.at[i - 1];
        if (before > ' ' && before != place->lead[1])
            continue;
        word += is_blank(before) && !is_blank(line.at[i]);
        if (before != place->lead[1] || !is_in_word(line.at[i]))
            continue;
        bool is_usual = word == place->word;
        if (!is_usual && !(place->word_varies && i >= 2 &&
                           (line.at[i - 2] == place->lead[0] || is_in_word(place->lead[0]))))
            continue;
        enum time_reading reading = read_at(reader, (struct time_cursor){line.at + i, line.end},
                                            is_usual ? NULL : reader->profile->form, time_ns);
        if (reading != TIME_ABSENT)
            return reading;
    }
    return TIME_ABSENT;
}

enum time_reading time_read_line(struct time_reader *reader, struct bytes line, int64_t *time_ns)
{
    const struct time_profile *profile = reader->profile;
    if (line.size > 0 && line.data[0] == ' ')
        line = time_skip_padding(line);
    if (line.size == 0 || is_blank(line.data[0]))
        return TIME_ABSENT;
    struct time_cursor whole = cursor_of(line), start = whole;
    /* A month's name is no lead either. */
    if (!is_digit(line.data[0]) && !(line.size > 1 && is_letter(line.data[0]) && is_letter(line.data[1])))
        time_skip_lead(&start);
    enum time_reading reading = read_at(reader, start, NULL, time_ns);
    if (reading == TIME_ABSENT && profile->rules.format && start.at != whole.at)
        reading = read_at(reader, whole, NULL, time_ns);
    if (reading == TIME_ABSENT && !profile->place.is_at_start)
        reading = read_inside(reader, whole, time_ns);
    return reading;
}

bool time_starts_event(const struct time_profile *profile, struct bytes line, struct bytes *found)
{
    struct time_reader reader = {.profile = profile};
    if (time_read_line(&reader, line, NULL) == TIME_ABSENT)
        return false;
    if (found)
        *found = reader.found;
    return true;
}

enum time_reading time_read_value(struct time_reader *reader, struct bytes value, int64_t *time_ns)
{
    struct time_cursor cursor = cursor_of(value);
    if (take_same_minute(&reader->minute, &cursor, true, time_ns) && cursor.at == cursor.end) {
        reader->found = value;
        return reader->minute.reading;
    }
    struct time_parts parts;
    cursor = cursor_of(value);
    if (reader->profile->form == &time_form_epoch && time_take_epoch(&cursor, &parts) &&
        cursor.at == cursor.end) {
        reader->found = value;
        *time_ns = parts.epoch_ns;
        return TIME_READ;
    }
    if (!time_parse_value(&reader->profile->rules, value, &parts, &reader->found))
        return TIME_ABSENT;
    return resolve(reader, &parts, time_ns);
}

enum time_reading time_read_pair(struct time_reader *reader, struct bytes date, struct bytes clock,
                                 int64_t *time_ns)
{
    uint8_t joined[64];
    if (date.size == 0 || clock.size == 0 || date.size + clock.size >= sizeof joined)
        return TIME_ABSENT;
    memcpy(joined, date.data, date.size);
    joined[date.size] = ' ';
    memcpy(joined + date.size + 1, clock.data, clock.size);
    enum time_reading reading =
        time_read_value(reader, (struct bytes){joined, date.size + 1 + clock.size}, time_ns);
    reader->found = date;
    return reading;
}
