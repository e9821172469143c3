/* Reads the time of each event. Runs on the workers, for every line. */
#include "server/layouts/time/time_minute.h"
#include "server/layouts/time/time_place.h"

/* From then on, every zone's offset is whole minutes and changes on a whole minute. */
#define WHOLE_MINUTES_FROM_NS (INT64_C(94694400) * SECOND_NS) /* 1973 */

void time_reader_init(struct time_reader *reader, const struct time_profile *profile)
{
    *reader = (struct time_reader){.profile = profile};
}

const uint8_t *time_end_of_same_tail(const struct time_minute *minute, struct time_cursor cursor)
{
    struct time_cursor rest = cursor;
    struct time_tail tail = {0};
    time_take_tail(&rest, minute->form, minute->zone_doubt, &tail);
    return bytes_equal(cursor_passed(&cursor, &rest), (struct bytes){minute->tail, minute->tail_size})
               ? rest.at
               : NULL;
}

static void remember_tail(struct time_minute *minute, const struct time_parts *parts, struct bytes tail)
{
    enum zone_kind kind = parts->tail.zone.kind;
    /* Whether other words are zones depends on what follows them. */
    bool stands_alone = kind == ZONE_UNSTATED || kind == ZONE_OFFSET ||
                        (kind == ZONE_ABBREVIATION && minute->zone_doubt == ZONE_POSSIBLE);
    memcpy(minute->tail, tail.data, tail.size);
    minute->tail_size = tail.size;
    minute->short_tail_size = stands_alone && tail.size <= sizeof minute->short_tail ? tail.size : 0;
    if (minute->short_tail_size == 0)
        return;
    uint8_t mask[8] = {0};
    memset(mask + 8 - tail.size, 0xff, tail.size);
    minute->short_tail_mask = load_eight(mask);
    minute->short_tail = load_eight(tail.data + tail.size - 8) & minute->short_tail_mask;
    minute->tail_end = kind == ZONE_UNSTATED || parts->form->traits & FORM_NO_YEAR ? TAIL_OPEN
                       : tail.size == 1 || ascii_is_digit(tail.data[1])            ? TAIL_CLOSED
                                                                                   : TAIL_ZONE_APART;
}

/* Of the time in reader->found, which was taken with `doubt`. */
static enum time_reading resolve(struct time_reader *reader, const struct time_parts *parts,
                                 enum zone_doubt doubt, int64_t *time_ns)
{
    enum time_reading reading = time_resolve(reader->profile, parts, time_ns, &reader->problem);
    if (reading < TIME_READ || !parts->seconds || *time_ns < WHOLE_MINUTES_FROM_NS)
        return reading;
    struct time_minute *minute = &reader->minute;
    size_t size = (size_t)(parts->seconds - reader->found.data);
    struct bytes tail = bytes_after(reader->found, (size_t)(parts->seconds_end - reader->found.data));
    if (size < 8 || size > sizeof minute->text || tail.size > sizeof minute->tail)
        return reading;
    memcpy(minute->text, reader->found.data, size);
    minute->size = size;
    minute->form = parts->form;
    minute->zone_doubt = doubt;
    remember_tail(minute, parts, tail);
    minute->start_ns = *time_ns - time_within_minute_ns(parts->civil.second, parts->fraction_ns);
    minute->reading = reading;
    return reading;
}

__attribute__((noinline)) static enum time_reading read_new_at(struct time_reader *reader,
                                                               struct time_cursor cursor,
                                                               const struct time_form *form, int64_t *time_ns)
{
    struct time_cursor rest = cursor;
    struct time_parts parts;
    if (!time_take_in_line(reader->profile, &rest, &parts) || (form && parts.form != form))
        return TIME_ABSENT;
    reader->found = cursor_passed(&cursor, &rest);
    return time_ns ? resolve(reader, &parts, reader->profile->zone_doubt, time_ns) : TIME_READ;
}

/* Of any form if `form` is NULL. With no `time_ns` it only finds the time, and says TIME_READ. */
ALWAYS_INLINE enum time_reading read_at(struct time_reader *reader, struct time_cursor cursor,
                                        const struct time_form *form, int64_t *time_ns)
{
    struct time_cursor rest = cursor;
    if (!time_ns || (form && form != reader->minute.form) ||
        !take_same_minute(&reader->minute, &rest, time_ns))
        return read_new_at(reader, cursor, form, time_ns);
    reader->found = cursor_passed(&cursor, &rest);
    return reader->minute.reading;
}

/* In the usual word any form will do. In another, only the sample's form after the sample's two bytes. */
__attribute__((noinline)) static enum time_reading read_inside(struct time_reader *reader,
                                                               struct time_cursor line, int64_t *time_ns)
{
    const struct time_place *place = &reader->profile->place;
    size_t head = cursor_left(&line) < TIME_HEAD_BYTES ? cursor_left(&line) : TIME_HEAD_BYTES;
    unsigned word = 0;
    for (size_t i = 1; i < head && (word <= place->word || place->word_varies); i++) {
        uint8_t before = line.at[i - 1];
        if (before > ' ' && before != place->lead[1])
            continue;
        word += ascii_is_blank(before) && !ascii_is_blank(line.at[i]);
        if (before != place->lead[1] || !ascii_is_alnum(line.at[i]))
            continue;
        bool is_usual = word == place->word;
        if (!is_usual && !(place->word_varies && i >= 2 &&
                           (line.at[i - 2] == place->lead[0] || ascii_is_alnum(place->lead[0]))))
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
    if (line.size == 0 || ascii_is_blank(line.data[0]))
        return TIME_ABSENT;
    struct time_cursor whole = cursor_of(line), start = whole;
    if (!time_starts_at_once(line))
        time_skip_lead(&start);
    enum time_reading reading = read_at(reader, start, NULL, time_ns);
    if (reading == TIME_ABSENT && profile->rules.format && start.at != whole.at)
        reading = read_new_at(reader, whole, NULL, time_ns);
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

__attribute__((noinline)) static enum time_reading read_new_value(struct time_reader *reader,
                                                                  struct bytes value, int64_t *time_ns)
{
    const struct time_profile *profile = reader->profile;
    enum zone_doubt doubt = profile->has_messages ? profile->zone_doubt : ZONE_POSSIBLE;
    struct time_value parsed;
    if (value.size > 2 && value.data[0] == '[' && value.data[value.size - 1] == ']') {
        struct time_cursor inside = {value.data + 1, value.data + value.size - 1};
        if (take_same_minute(&reader->minute, &inside, time_ns) && inside.at == inside.end) {
            reader->found = (struct bytes){value.data + 1, value.size - 2};
            return reader->minute.reading;
        }
    }
    if (!time_parse_value(profile->rules.format, doubt, value, &parsed))
        return TIME_ABSENT;
    if (profile->form == &time_form_epoch && parsed.parts.form == &time_form_digits)
        parsed.parts.problem = TIME_PROBLEM_NONE;
    if (profile->has_messages && parsed.parts.problem == TIME_PROBLEM_UNREAD_TEXT &&
        !parsed.parts.is_date_alone)
        parsed.parts.problem = TIME_PROBLEM_NONE;
    reader->found = parsed.parts.problem ? value : parsed.text;
    return resolve(reader, &parsed.parts, doubt, time_ns);
}

enum time_reading time_read_value(struct time_reader *reader, struct bytes value, int64_t *time_ns)
{
    struct time_cursor cursor = cursor_of(value);
    if (take_same_minute(&reader->minute, &cursor, time_ns) && cursor.at == cursor.end) {
        reader->found = value;
        return reader->minute.reading;
    }
    cursor = cursor_of(value);
    if (reader->profile->form == &time_form_epoch && time_take_epoch_ns(&cursor, time_ns) &&
        cursor.at == cursor.end) {
        reader->found = value;
        return TIME_READ;
    }
    return read_new_value(reader, value, time_ns);
}

enum time_reading time_read_pair(struct time_reader *reader, struct bytes date, struct bytes clock,
                                 int64_t *time_ns)
{
    uint8_t joined[128];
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
