#include "server/layouts/time/time_keys.h"

#include <stdio.h>

#include "server/layouts/time/time_place.h"
#include "server/layouts/time/time_tail.h"

const char *const time_usual_keys[] = {"@timestamp",
                                       "timestamp",
                                       "time",
                                       "ts",
                                       "@t",
                                       "t.$date",
                                       "__REALTIME_TIMESTAMP",
                                       "datetime",
                                       "date_time",
                                       "asctime",
                                       "time_iso8601",
                                       "time_local",
                                       "eventTime",
                                       "event_time",
                                       "log_time",
                                       "logtime",
                                       "timeMillis",
                                       "timeUnixNano",
                                       "StartUTC",
                                       "start_time",
                                       "EdgeStartTimestamp",
                                       "requestReceivedTimestamp",
                                       "TimeGenerated",
                                       "TimeCreated",
                                       "Timestamp",
                                       "timeStamp",
                                       "Time",
                                       "_time",
                                       "date",
                                       "t",
                                       "T",
                                       "msec",
                                       "created_at",
                                       "created",
                                       NULL};

#define UNUSUAL_RANK ((unsigned)LENGTH_OF(time_usual_keys))

/* A name in small letters, without what parts its words, so that "Start Time" and "start_time" are equal. */
struct plain_name {
    char text[TIME_KEY_MAX_BYTES + 1];
};

static bool parts_words(uint8_t byte)
{
    return byte == '_' || byte == '-' || byte == ' ' || byte == '/' || byte == '(' || byte == ')';
}

static void make_plain(struct plain_name *plain, struct bytes name)
{
    size_t size = 0;
    for (size_t i = 0; i < name.size && i < TIME_KEY_MAX_BYTES; i++) {
        if (i == 0 || !parts_words(name.data[i]))
            plain->text[size++] = (char)ascii_lower(name.data[i]);
    }
    plain->text[size] = 0;
}

static struct bytes name_of(const struct time_field *field)
{
    return (struct bytes){field->key.name, field->key.size};
}

static bool is_named(struct bytes name, const char *word)
{
    struct plain_name a, b;
    if (name.size == 0 || name.size > TIME_KEY_MAX_BYTES ||
        ascii_lower(name.data[0]) != ascii_lower((uint8_t)word[0]))
        return false;
    make_plain(&a, name);
    make_plain(&b, bytes_of(word));
    return strcmp(a.text, b.text) == 0;
}

/* `words` ends with NULL. */
static bool name_holds(struct bytes name, const char *const *words)
{
    struct plain_name plain;
    make_plain(&plain, name);
    while (*words && !strstr(plain.text, *words))
        words++;
    return *words != NULL;
}

static unsigned rank_of(struct bytes name)
{
    uint8_t first = name.size > 0 ? name.data[0] | 0x20 : 0;
    for (unsigned i = 0; time_usual_keys[i]; i++) {
        if ((time_usual_keys[i][0] | 0x20) == first && is_named(name, time_usual_keys[i]))
            return i;
    }
    return UNUSUAL_RANK;
}

bool time_is_usual_key(struct bytes name)
{
    return rank_of(name) != UNUSUAL_RANK;
}

/* The part of "event.timezone" up to its last dot. */
static struct bytes parent_of(struct bytes name)
{
    const uint8_t *dot = memrchr(name.data, '.', name.size);
    return bytes_first(name, dot ? (size_t)(dot - name.data) + 1 : 0);
}

/* Every name of a zone's field has a Z, or the Fs of "offset". Few others do. */
static bool may_name_zone(struct bytes name)
{
    for (size_t i = 0; i < name.size; i++) {
        uint8_t letter = name.data[i] | 0x20;
        if (letter == 'z' || (letter == 'f' && i > 0 && name.data[i - 1] == name.data[i]))
            return true;
    }
    return false;
}

/* Whether a field's value is another zone than that in which times are read anyway. */
static bool is_other_zone(const struct time_rules *rules, struct bytes value)
{
    struct plain_name plain = {0};
    make_plain(&plain, value);
    bool is_in_utc = strcmp(zone_name(rules->zone), "UTC") == 0;
    return !bytes_equal(value, bytes_of(zone_name(rules->zone))) &&
           !is_among_words(bytes_of(plain.text), "- null none local") &&
           !(is_in_utc && is_among_words(bytes_of(plain.text), "utc etcutc gmt z 0 +00 +0000 +00:00"));
}

/* `zone` and `offset` mostly mean other things, so their values must be zones too. */
static bool holds_zone(struct bytes name, struct bytes value)
{
    static const char *const sure[] = {"timezone",  "tzname", "tzoffset", "zoneoffset",
                                       "utcoffset", "gmtoff", NULL};
    struct time_cursor cursor = cursor_of(value);
    struct time_zone zone;
    if (name_holds(name, sure) || is_named(bytes_after(name, parent_of(name).size), "tz"))
        return true;
    return value.size > 2 && name_holds(name, (const char *[]){"tz", "zone", "offset", NULL}) &&
           time_take_zone(&cursor, false, &zone) && cursor.at == cursor.end && zone.doubt != ZONE_POSSIBLE &&
           (ascii_is_letter(value.data[0]) || value.data[1] == '0' || value.size == strlen("+10:00"));
}

/* Under the name `time`, also "13.40.00" and "134000". */
static bool holds_clock(struct bytes name, struct bytes value, bool *states_zone)
{
    struct time_cursor cursor = cursor_of(value);
    struct time_tail tail = {0};
    if (cursor_peek(&cursor, 0) >= 0x80 && time_take_meridiem(&cursor, &tail))
        cursor_take_blanks(&cursor);
    size_t digits = cursor_count_digits(&cursor, 7);
    uint8_t mark = cursor_peek(&cursor, digits);
    bool is_plain =
        value.size == 6 ? digits == 6 : digits == 2 && mark == '.' && cursor_peek(&cursor, 5) == '.';
    if (!((digits == 1 || digits == 2) && mark == ':' && value.size >= 4) &&
        !(is_plain && is_named(name, "time")))
        return false;
    if (cursor_peek(&cursor, 8) == ':' && cursor_peek(&cursor, 11) == ':')
        return false; /* a hardware address */
    while (ascii_is_digit(cursor_peek(&cursor, 0)) || byte_is_one_of(cursor_peek(&cursor, 0), ":.,"))
        cursor.at++;
    time_take_tail(&cursor, &time_form_clock, ZONE_POSSIBLE, &tail);
    *states_zone = tail.zone.kind != ZONE_UNSTATED;
    return cursor.at == cursor.end || is_named(name, "time");
}

static bool is_number(struct bytes text)
{
    struct time_cursor cursor = cursor_of(text);
    cursor.at += cursor_count_digits(&cursor, text.size);
    if (cursor_take(&cursor, '.'))
        cursor.at += cursor_count_digits(&cursor, text.size);
    return cursor.at == cursor.end;
}

static bool has_early_digit(struct bytes text)
{
    for (size_t i = 0; i < text.size && i < sizeof "Wednesday, September 1"; i++) {
        if (ascii_is_digit(text.data[i]))
            return true;
    }
    return false;
}

/* Whether it may be a version, such as 1.2.26 or 2012-10-17, or the start of a file's name. */
static bool may_be_no_date(struct bytes name, const struct time_value *value)
{
    const struct time_parts *parts = &value->parts;
    if (value->rest.size > 0 && (parts->is_date_alone || byte_is_one_of(value->rest.data[0], "._-/")))
        return true;
    return parts->is_date_alone &&
           ((parts->form->traits & FORM_SHORT_YEAR && memchr(value->text.data, '.', value->text.size)) ||
            name_holds(name, (const char *[]){"version", NULL}));
}

static void describe(struct time_field *field, const struct time_value *value)
{
    field->states_zone = value->parts.is_epoch || value->parts.tail.zone.kind != ZONE_UNSTATED;
    field->kind = value->parts.is_date_alone     ? TIME_FIELD_DATE
                  : time_is_message(value->rest) ? TIME_FIELD_MESSAGE
                                                 : TIME_FIELD_WHOLE;
}

/* Any number could be an epoch, so only a usual key may hold one. */
static bool holds_date(struct bytes name, struct bytes text, struct time_field *field)
{
    struct time_value value;
    if (text.size < strlen("1/1/26") || !has_early_digit(text) ||
        (is_number(text) && !time_is_usual_key(name)) ||
        !time_parse_value(NULL, ZONE_POSSIBLE, text, &value) || value.parts.form == &time_form_clock)
        return false;
    describe(field, &value);
    return !may_be_no_date(name, &value) || time_is_usual_key(name) ||
           name_holds(name, (const char *[]){"date", "datum", NULL});
}

/* --time-format describes a date and its clock together, so it does not fit a date that has its own field. */
static bool holds_first_half(struct bytes name, struct bytes text, struct time_field *field)
{
    field->kind = TIME_FIELD_DATE;
    return is_named(name, "date") ? !memchr(text.data, ':', text.size)
                                  : holds_date(name, text, field) && field->kind == TIME_FIELD_DATE;
}

static bool find_kind(const struct time_rules *rules, struct bytes name, struct bytes text,
                      struct time_field *field)
{
    struct time_value value;
    field->states_zone = false;
    if (rules->format && time_parse_value(rules->format, ZONE_POSSIBLE, text, &value))
        describe(field, &value);
    else if (holds_clock(name, text, &field->states_zone))
        field->kind = TIME_FIELD_CLOCK;
    else if (may_name_zone(name) && holds_zone(name, text) && is_other_zone(rules, text))
        field->kind = TIME_FIELD_ZONE;
    else if (text.size == 2 && (is_named(text, "AM") || is_named(text, "PM")) &&
             name_holds(name, (const char *[]){"pm", "meridi", NULL}))
        field->kind = TIME_FIELD_MERIDIEM;
    else if (is_number(text) && (text.size <= 2 ? is_named(name, "hour")
                                                : text.size == 4 && text.data[0] <= '2' &&
                                                      text.data[2] <= '5' && is_named(name, "time")))
        field->kind = TIME_FIELD_HOUR;
    else
        return rules->format ? holds_first_half(name, text, field) : holds_date(name, text, field);
    return true;
}

static bool is_candidate(const struct time_candidates *list, struct bytes name)
{
    for (size_t i = 0; i < list->count; i++) {
        if (bytes_equal(name_of(&list->fields[i]), name))
            return true;
    }
    return false;
}

/* A list that is full makes room for a more usual name. */
static void add_field(struct time_candidates *list, struct time_field *field, struct bytes name)
{
    struct time_field *place = list->fields + list->count;
    field->rank = field->kind == TIME_FIELD_ZONE ? 0 : rank_of(name);
    field->key.size = name.size;
    memcpy(field->key.name, name.data, name.size);
    if (list->count < TIME_MAX_CANDIDATES) {
        list->count++;
    } else {
        place = list->fields;
        for (size_t i = 1; i < list->count; i++)
            place = list->fields[i].rank >= place->rank ? &list->fields[i] : place;
        if (place->rank <= field->rank)
            return;
    }
    *place = *field;
}

/* The first value that is a time tells a field's kind. */
void time_keys_offer(struct time_candidates *list, struct bytes name, struct bytes value)
{
    struct time_field field;
    if (name.size > 0 && name.size <= TIME_KEY_MAX_BYTES && value.size > 0 && !is_candidate(list, name) &&
        !bytes_equal(name, bytes_of("_time")) && !bytes_equal(name, bytes_of("message")) &&
        find_kind(list->rules, name, value, &field))
        add_field(list, &field, name);
}

/* The first two candidates that pass a test. */
struct matches {
    const struct time_field *first, *second;
};

static void add_match(struct matches *matches, const struct time_field *field)
{
    if (!matches->first)
        matches->first = field;
    else if (!matches->second)
        matches->second = field;
}

static void set_problem(struct time_keys *keys, enum time_problem problem, const struct time_field *a,
                        const struct time_field *b)
{
    if (keys->problem)
        return;
    keys->problem = problem;
    (void)snprintf(keys->example, sizeof keys->example, a == b ? "%.*s" : "%.*s', '%.*s",
                   a->key.size < 21 ? (int)a->key.size : 21, (const char *)a->key.name,
                   b->key.size < 21 ? (int)b->key.size : 21, (const char *)b->key.name);
}

static const struct time_field *find_named(const struct time_candidates *list, enum time_field_kind kind,
                                           const char *word)
{
    for (size_t i = 0; i < list->count; i++) {
        if (list->fields[i].kind == kind && is_named(name_of(&list->fields[i]), word))
            return &list->fields[i];
    }
    return NULL;
}

static unsigned weight_of(const struct time_field *field)
{
    return 2 * field->rank + (field->kind == TIME_FIELD_MESSAGE);
}

static bool has_field_in_format(const struct time_candidates *list)
{
    for (size_t i = 0; list->rules->format && i < list->count; i++) {
        if (list->fields[i].kind == TIME_FIELD_WHOLE)
            return true;
    }
    return false;
}

/* The field with the most usual name, and of equals the first. `date` beside `time` beats them all. */
static const struct time_field *choose_dated(const struct time_candidates *list, struct time_keys *keys)
{
    const struct time_field *date = find_named(list, TIME_FIELD_DATE, "date"), *best = NULL;
    struct matches dates = {0};
    bool needs_whole = has_field_in_format(list);
    if (!needs_whole && date && find_named(list, TIME_FIELD_CLOCK, "time"))
        return date;
    for (const struct time_field *field = list->fields; field < list->fields + list->count; field++) {
        if (field->kind < (needs_whole ? TIME_FIELD_WHOLE : TIME_FIELD_MESSAGE))
            continue;
        if (field->kind != TIME_FIELD_MESSAGE)
            add_match(&dates, field);
        if (!best || weight_of(field) < weight_of(best))
            best = field;
    }
    if (dates.second && best->rank == UNUSUAL_RANK)
        set_problem(keys, TIME_PROBLEM_SEVERAL_DATES, dates.first, dates.second);
    return best;
}

/* As with `date-local` and `time-local`, or `LogDate` and `LogTime`. */
static bool are_named_alike(const struct time_field *date, const struct time_field *clock)
{
    struct plain_name expected;
    make_plain(&expected, name_of(date));
    char *word = strstr(expected.text, "date");
    if (word)
        memcpy(word, (char[]){'t', 'i', 'm', 'e'}, 4);
    return is_named(name_of(clock), word ? expected.text : "time");
}

static bool is_named_as_length(const struct time_field *clock)
{
    static const char *const words[] = {"dur",      "elapsed", "taken",   "uptime", "length",  "total",
                                        "response", "wait",    "runtime", "cpu",    "latency", NULL};
    return name_holds(name_of(clock), words);
}

/* A column's number, or a name in another script, says nothing against it. */
static bool is_named_as_clock(const struct time_field *clock)
{
    static const char *const words[] = {"time",  "clock", "hour", "start", "zeit",
                                        "heure", "hora",  "tijd", "tid",   NULL};
    return !ascii_is_letter(clock->key.name[0]) || name_holds(name_of(clock), words);
}

/* The clock of a date, or NULL. Without one the date stands for midnight, so no other field may hold a clock.
 */
static const struct time_field *choose_clock(const struct time_candidates *list,
                                             const struct time_field *date, struct time_keys *keys)
{
    struct matches clocks = {0}, wholes = {0};
    for (const struct time_field *field = list->fields; field < list->fields + list->count; field++) {
        if (field->kind == TIME_FIELD_CLOCK && are_named_alike(date, field))
            return field;
        if (field->kind == TIME_FIELD_CLOCK && !is_named_as_length(field))
            add_match(&clocks, field);
        if (field->kind == TIME_FIELD_WHOLE || field->kind == TIME_FIELD_MESSAGE)
            add_match(&wholes, field);
    }
    if (clocks.second)
        set_problem(keys, TIME_PROBLEM_CLOCK_APART, clocks.first, clocks.second);
    else if (clocks.first ? !is_named_as_clock(clocks.first) : wholes.first != NULL)
        set_problem(keys, TIME_PROBLEM_CLOCK_APART, date, clocks.first ? clocks.first : wholes.first);
    return clocks.first;
}

/* The zone of another object, such as `geoip.timezone`, is not the time's. */
static void check_zone(const struct time_candidates *list, const struct time_field *time,
                       struct time_keys *keys)
{
    for (const struct time_field *field = list->fields; field < list->fields + list->count; field++) {
        struct bytes parent = parent_of(name_of(field));
        if (field->kind == TIME_FIELD_ZONE &&
            (bytes_start_with(name_of(time), parent) || bytes_equal(parent, bytes_of("event."))))
            set_problem(keys, TIME_PROBLEM_ZONE_APART, time, field);
    }
}

static void check_parts(const struct time_candidates *list, const struct time_field *time,
                        struct time_keys *keys)
{
    enum time_field_kind part = time->kind == TIME_FIELD_DATE ? TIME_FIELD_HOUR : TIME_FIELD_MERIDIEM;
    for (const struct time_field *field = list->fields; field < list->fields + list->count; field++)
        if (field->kind == part)
            set_problem(keys, TIME_PROBLEM_PART_APART, time, field);
}

/* As in "Time (PDT)". */
static bool is_named_for_zone(const struct time_rules *rules, const struct time_field *field)
{
    struct bytes name = name_of(field);
    const uint8_t *bracket = memchr(name.data, '(', name.size);
    if (!bracket || name.data[name.size - 1] != ')')
        return false;
    struct bytes inside = {bracket + 1, (size_t)(name.data + name.size - bracket) - 2};
    struct time_cursor cursor = cursor_of(inside);
    struct time_zone zone;
    return time_take_zone(&cursor, false, &zone) && cursor.at == cursor.end && is_other_zone(rules, inside);
}

/* "utc" is also in "outcome" and "logoutCreated", so it must start or end the name. */
static bool is_named_utc(const struct time_field *field)
{
    struct plain_name plain;
    make_plain(&plain, bytes_after(name_of(field), parent_of(name_of(field)).size));
    const char *ending = plain.text + (strlen(plain.text) > 3 ? strlen(plain.text) - 3 : 0);
    return strncmp(plain.text, "utc", 3) == 0 || strcmp(ending, "utc") == 0 || strcmp(ending, "gmt") == 0;
}

struct time_keys time_keys_choose(const struct time_candidates *list)
{
    struct time_keys keys = {0};
    const struct time_field *date = choose_dated(list, &keys);
    if (!date)
        return keys;
    const struct time_field *clock = date->kind == TIME_FIELD_DATE ? choose_clock(list, date, &keys) : NULL;
    const struct time_field *time = clock ? clock : date;
    keys.time = time->key;
    if (clock)
        keys.date = date->key;
    keys.is_local = name_holds(name_of(time), (const char *[]){"local", NULL});
    keys.is_utc = is_named_utc(time) || is_named_utc(date);
    if (!time->states_zone)
        check_parts(list, time, &keys);
    if (time->states_zone || keys.is_utc || time->kind == TIME_FIELD_DATE)
        return keys;
    check_zone(list, time, &keys);
    if (is_named_for_zone(list->rules, time))
        set_problem(&keys, TIME_PROBLEM_ZONE_IN_NAME, time, time);
    return keys;
}
