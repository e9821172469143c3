/* Tells entries of another kind from the lines that continue an event. Any thread. */
#include "server/events/layouts/foreign_entry.h"

#include "server/events/layouts/access.h"
#include "server/events/layouts/json.h"
#include "server/events/layouts/json_syntax.h"
#include "server/events/layouts/layouts.h"
#include "server/events/layouts/level.h"
#include "server/events/layouts/pairs.h"

/* One may be part of a message: java.util.logging starts its second line with the level. */
#define SUSPICIOUS_ENTRIES 2
/* A stack trace indents nearly all its lines, and a dump of settings is seldom this long. */
#define SUSPICIOUS_UNINDENTED_LINES 200

struct entry_marks {
    struct bytes time;
    bool has_level;
};

static bool is_time_key(struct bytes key)
{
    for (size_t i = 0; time_usual_keys[i]; i++)
        if (keys_role_matches(bytes_of(time_usual_keys[i]), key))
            return true;
    return false;
}

static void note_pair(struct entry_marks *marks, struct bytes key, struct bytes value)
{
    if (value.size >= 2 && value.data[0] == '"' && value.data[value.size - 1] == '"')
        value = (struct bytes){value.data + 1, value.size - 2};
    if (value.size == 0)
        return;
    if (!marks->time.data && is_time_key(key))
        marks->time = value;
    marks->has_level |= level_is_key(key) && level_name(value).data;
}

static bool is_object(struct bytes line)
{
    return bytes_start_with(line, bytes_of("{\"")) && line.data[line.size - 1] == '}';
}

static void note_members(struct entry_marks *marks, struct bytes object)
{
    const uint8_t *at = object.data, *end = end_of(object);
    do {
        struct bytes key;
        bool has_escapes = false;
        const uint8_t *value = json_take_key(json_skip_spaces(at + 1, end), end, &key, &has_escapes);
        if (!value || !(at = json_skip_value(value, end, 1)))
            return;
        note_pair(marks, key, bytes_between(value, at));
        at = json_skip_spaces(at, end);
    } while (at < end && *at == ',');
}

/* Only the pairs at the start of the line count. */
static void note_pairs(struct entry_marks *marks, struct bytes rest)
{
    for (;;) {
        size_t size = 0;
        while (size < rest.size && is_key_byte(rest.data[size]))
            size++;
        if (size == 0 || size + 1 >= rest.size || rest.data[size] != '=')
            return;
        const uint8_t *value = rest.data + size + 1, *end = end_of(rest), *stop = value;
        if (*value == '"' && !(stop = json_skip_value(value, end, 1)))
            return;
        while (stop < end && !ascii_is_blank(*stop))
            stop++;
        note_pair(marks, bytes_first(rest, size), bytes_between(value, stop));
        rest = bytes_between(skip_blanks(stop, end), end);
    }
}

/* NULL if the line is no entry. */
static event_scan *scan_for(struct bytes line, struct bytes *time)
{
    if (line.size == 0 || ascii_is_blank(line.data[0]))
        return NULL;
    struct entry_marks marks = {0};
    bool is_json = is_object(line);
    if (is_json)
        note_members(&marks, line);
    else
        note_pairs(&marks, line);
    if (!marks.time.data || !marks.has_level)
        return !is_json && access_is_entry(line) ? access_layout.scan : NULL;
    *time = marks.time;
    return is_json ? json_scan_object : logfmt_layout.scan;
}

bool foreign_entry_starts(struct bytes line)
{
    struct bytes time;
    return scan_for(after_service_name(line), &time) != NULL;
}

bool foreign_entry_scan(struct scanner *scanner, struct bytes text)
{
    struct bytes line = after_service_name(first_line(text)), time = {0};
    event_scan *scan = scan_for(line, &time);
    if (!scan)
        return false;
    scan(scanner, line);
    scanner_offer_own_time(scanner, time);
    return true;
}

/* As in "INFO:     started", "ERROR:root:failed" and "[WARN] slow". */
static bool starts_with_level(struct bytes line)
{
    bytes_take_prefix(&line, "[");
    size_t size = 0;
    while (size < line.size && ascii_is_upper(line.data[size]))
        size++;
    return size > 3 && size < line.size && byte_is_one_of(line.data[size], ":] \t") &&
           level_name(bytes_first(line, size)).data;
}

bool foreign_entries_suspected(struct bytes text)
{
    size_t entries = 0, unindented = 0;
    for (take_line(&text); text.size > 0;) {
        struct bytes line = after_service_name(take_line(&text));
        if (line.size == 0 || ascii_is_blank(line.data[0]))
            continue;
        entries += is_object(line) || starts_with_level(line);
        if (entries == SUSPICIOUS_ENTRIES || ++unindented == SUSPICIOUS_UNINDENTED_LINES)
            return true;
    }
    return false;
}
