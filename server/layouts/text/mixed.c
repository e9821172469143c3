/* Tells entries of another kind from torn lines, and from the lines that continue an event. One thread at a
 * time. */
#include "server/layouts/text/mixed.h"

#include "server/layouts/json/json.h"
#include "server/layouts/syntax/escapes.h"
#include "server/layouts/syntax/json_syntax.h"

/* One object may be part of a message. */
#define SUSPICIOUS_OBJECTS 2
/* A stack trace indents or numbers nearly all its lines, and a dump of settings is seldom this long. */
#define SUSPICIOUS_UNINDENTED_LINES 200

static bool is_object(struct bytes line)
{
    return bytes_start_with(line, bytes_of("{\"")) && end_of(without_blanks(line))[-1] == '}';
}

static bool starts_with_time(struct scanner *scanner, struct bytes line)
{
    int64_t time_ns;
    return time_read_line(&scanner->any_times, line, &time_ns) != TIME_ABSENT;
}

const struct layout *mixed_layout(struct scanner *scanner, struct bytes line)
{
    struct bytes own = after_service_name(line);
    if (own.size == 0 || ascii_is_blank(own.data[0]))
        return NULL;
    if (own.data[0] == '{')
        return is_object(own) ? json_layout : NULL;
    if (access_is_entry(line))
        return access_layout;
    if (logfmt_is_entry(line))
        return logfmt_layout;
    if (starts_with_time(scanner, own))
        return syslog_is_entry(own, scanner->any_times.found) ? syslog_layout : text_layout;
    return level_starts_line(own) ? text_layout : NULL;
}

bool mixed_scan(struct scanner *scanner, struct bytes text)
{
    struct bytes line = without_colours(&scanner->arena, first_line(text));
    const struct layout *layout = mixed_layout(scanner, line);
    if (!layout)
        return false;
    bool wants_pairs = scanner->wants_pairs;
    scanner_retract(scanner);
    scanner->wants_pairs = scanner->profile->wants_fields || scanner->is_listing;
    text = after_service_name(layout->traits.has_continuations ? text : first_line(text));
    bool fits = layout->scan(layout, scanner, text);
    scanner->wants_pairs = wants_pairs;
    return fits && (!layout->traits.has_continuations || starts_with_time(scanner, after_service_name(line)));
}

struct entry_keys {
    bool has_time, has_level;
};

static void note_pair(struct entry_keys *keys, struct bytes key, struct bytes value)
{
    value = without_quotes(value);
    keys->has_time |= value.size > 0 && time_is_usual_key(key);
    keys->has_level |= level_is_key(key) && is_level_word(value);
}

enum entry_kind mixed_entry_kind(struct bytes line)
{
    line = after_service_name(line);
    if (line.size == 0 || ascii_is_blank(line.data[0]))
        return NO_ENTRY;
    struct entry_keys keys = {0};
    struct bytes rest = line, key, value;
    if (is_object(line)) {
        for (struct json_members members = json_members_of(line); json_next_member(&members, &key, &value);)
            note_pair(&keys, key, value);
        return keys.has_time || keys.has_level ? ENTRY_STRUCTURED : NO_ENTRY;
    }
    while (logfmt_take_pair(&rest, &key, &value))
        note_pair(&keys, key, value);
    return keys.has_time && keys.has_level ? ENTRY_OF_PAIRS
           : access_is_entry(line)         ? ENTRY_STRUCTURED
                                           : NO_ENTRY;
}

bool mixed_starts_entry(struct scanner *scanner, struct bytes line)
{
    return line.size > 0 && !ascii_is_blank(line.data[0]) &&
           (starts_with_time(scanner, after_service_name(line)) || mixed_entry_kind(line));
}

enum remark mixed_inspect(const struct layout *layout, struct scanner *scanner, struct bytes text)
{
    (void)layout, (void)scanner;
    size_t objects = 0, unindented = 0;
    for (take_line(&text); text.size > 0;) {
        struct bytes line = after_service_name(take_line(&text));
        if (line.size == 0)
            continue;
        unindented = ascii_is_blank(line.data[0]) || line.data[0] == '#' ? 0 : unindented + 1;
        objects += is_object(line);
        if (objects == SUSPICIOUS_OBJECTS || unindented == SUSPICIOUS_UNINDENTED_LINES)
            return REMARK_SWALLOWED_ENTRIES;
    }
    return REMARK_NONE;
}
