/* Follows a name that goes on inside a value: through the members of an array, and into text that is JSON.
 * One thread at a time. */

#include "proto/base/digits.h"
#include "server/layouts/scan/scanner.h"
#include "server/layouts/syntax/escapes.h"
#include "server/layouts/syntax/json_syntax.h"

/* Each is decoded into memory of its own. */
#define MOST_NESTED_STRINGS 4

struct reached_values {
    struct text_arena *arena;
    size_t count;
    struct bytes first; /* as JSON writes it */
    struct buffer all;  /* an array that lacks its closing bracket, once there are two */
};

static void add_value(struct reached_values *finding, struct bytes value)
{
    if (finding->count++ == 0) {
        finding->first = value;
        return;
    }
    if (finding->count == 2) {
        buffer_add_byte(&finding->all, '[');
        buffer_add(&finding->all, finding->first);
    }
    buffer_add_byte(&finding->all, ',');
    buffer_add(&finding->all, value);
}

static void follow(struct reached_values *finding, struct bytes value, struct bytes path, unsigned depth);

static void follow_array(struct reached_values *finding, struct bytes array, struct bytes path,
                         unsigned depth)
{
    uint64_t wanted = 0, index = 0;
    bool picks = bytes_take_prefix(&path, "[");
    if (picks && !(digits_take(&path, 10, &wanted) && bytes_take_prefix(&path, "]")))
        return;
    struct json_members members = json_members_of(array);
    for (struct bytes member; json_next_member(&members, NULL, &member); index++)
        if (!picks || index == wanted)
            follow(finding, member, path, depth + 1);
}

/* A key may have dots of its own. Of two that are equal, the first counts. */
static void follow_object(struct reached_values *finding, struct bytes object, struct bytes path,
                          unsigned depth)
{
    if (!bytes_take_prefix(&path, "."))
        return;
    struct json_members members = json_members_of(object);
    size_t count = finding->count;
    for (struct bytes key, member; finding->count == count && json_next_member(&members, &key, &member);) {
        key = find_byte(key, '\\') ? decode_json_escapes(finding->arena, key) : key;
        if (keys_lead_to(key, path))
            follow(finding, member, bytes_after(path, key.size), depth + 1);
    }
}

/* `path` is what is left of the name, from a dot or a bracket on. */
static void follow(struct reached_values *finding, struct bytes value, struct bytes path, unsigned depth)
{
    if (value.size == 0 || depth > JSON_MAX_DEPTH || (value.data[0] == 'n' && path.size == 0))
        return;
    if (path.size == 0)
        add_value(finding, value);
    else if (value.data[0] == '[')
        follow_array(finding, value, path, depth);
    else if (value.data[0] == '{')
        follow_object(finding, value, path, depth);
    else if (value.data[0] == '"' && value.size > 2 && (value.data[1] == '{' || value.data[1] == '['))
        follow(finding, json_text_of(finding->arena, value), path,
               depth + JSON_MAX_DEPTH / MOST_NESTED_STRINGS);
}

static void find(struct scanner *scanner, const struct key *key, struct bytes value)
{
    struct reached_values finding = {.arena = &scanner->arena};
    follow(&finding, value, bytes_after(key->inner, key->name.size), 0);
    if (finding.count == 0)
        return;
    if (finding.count > 1)
        buffer_add_byte(&finding.all, ']');
    scanner->failed |= finding.all.failed;
    struct key_target target = keys_find(&scanner->profile->keys, key->inner);
    target.reach = 0;
    scanner_store(scanner, target,
                  finding.count > 1 ? text_arena_copy(&scanner->arena, buffer_bytes(&finding.all))
                                    : json_text_of(&scanner->arena, finding.first));
    buffer_fini(&finding.all);
}

void reach_into(struct scanner *scanner, size_t first, struct bytes value)
{
    if (value.size < 2 || (value.data[0] != '{' && value.data[0] != '['))
        return;
    const struct key *entries = scanner->profile->keys.entries;
    for (size_t at = first; at; at = entries[at - 1].next)
        if (entries[at - 1].target.reach && bytes_equal(entries[at - 1].name, entries[first - 1].name))
            find(scanner, &entries[at - 1], value);
}
