/* Looks for events inside the objects of JSON that no description knows. Any thread. */
#include <stdio.h>

#include "server/layouts/json/json.h"
#include "server/layouts/syntax/json_syntax.h"

#define DEEPEST_ARRAY 4

struct inner_array {
    struct buffer name;
    size_t members;        /* that are objects; one that the sample cuts counts as several */
    size_t fewest_untimed; /* that count, if they have no time or level */
    bool are_events;
};

/* The sample may cut the object short, in the value of `*last_key`, which is then given in `*cut`. */
static bool has_event_keys(struct bytes object, struct bytes *last_key, struct bytes *cut)
{
    struct json_members members = json_members_of(object);
    bool has_keys = false;
    const uint8_t *before = members.at;
    for (struct bytes key, value; json_next_member(&members, &key, &value); before = members.at)
        has_keys |= time_is_usual_key(key) || level_is_key(key);
    const uint8_t *start = members.at ? NULL
                                      : json_take_key(json_skip_spaces(before + 1, members.end), members.end,
                                                      last_key, &(bool){false});
    *cut = start ? bytes_between(start, members.end) : (struct bytes){0};
    return has_keys;
}

static bool search_object(struct bytes object, unsigned depth, struct inner_array *found);

static bool search_array(struct bytes array, struct inner_array *found)
{
    const uint8_t *first = json_skip_spaces(array.data + 1, end_of(array));
    struct bytes key, value;
    if (first == end_of(array) || *first != '{')
        return false;
    struct json_members members = json_members_of(array);
    size_t count = 0;
    while (json_next_member(&members, NULL, &value))
        count++;
    bool are_events = has_event_keys(bytes_between(first, end_of(array)), &key, &value);
    count += members.at ? 0 : 2;
    if (!are_events && count < found->fewest_untimed)
        return false;
    found->members = count;
    found->are_events = are_events;
    return true;
}

static bool search_member(struct bytes key, struct bytes value, unsigned depth, struct inner_array *found)
{
    if (value.size == 0 || (value.data[0] != '[' && value.data[0] != '{') || depth == DEEPEST_ARRAY)
        return false;
    size_t size = found->name.size;
    buffer_add_text(&found->name, size > 0 ? "." : "");
    buffer_add(&found->name, key);
    const uint8_t *first =
        value.data[0] == '[' ? json_skip_spaces(value.data + 1, end_of(value)) : value.data;
    if ((value.data[0] == '[' && search_array(value, found)) ||
        (first < end_of(value) && *first == '{' &&
         search_object(bytes_between(first, end_of(value)), depth + 1, found)))
        return true;
    buffer_truncate(&found->name, size);
    return false;
}

static bool search_object(struct bytes object, unsigned depth, struct inner_array *found)
{
    struct json_members members = json_members_of(object);
    struct bytes key, value;
    while (json_next_member(&members, &key, &value))
        if (search_member(key, value, depth, found))
            return true;
    (void)has_event_keys(object, &key, &value);
    return search_member(key, value, depth, found);
}

bool json_is_event(struct bytes object)
{
    return has_event_keys(object, &(struct bytes){0}, &(struct bytes){0});
}

/* Whether the query names one of the object's own keys, and so asks about such objects. */
static bool names_a_key(const struct layout_plan *plan, struct bytes object)
{
    struct json_members members = json_members_of(object);
    for (struct bytes key, value; json_next_member(&members, &key, &value);)
        for (size_t i = 0; i < plan->field_count; i++)
            if (keys_lead_to(key, plan->fields[i].name))
                return true;
    return false;
}

/* The members are taken for events if they have times or levels and the object has none, or if the object is
 * all that the sample has and they are several. */
void json_find_inner_events(struct bound_profile *profile, const struct sample *sample)
{
    const uint8_t *start = find_byte(first_line(sample->uncut), '{'), *end = end_of(sample->uncut);
    if (!start ||
        !find_byte(profile->layout->traits.takes_pieces ? sample->uncut : first_line(sample->uncut), '['))
        return;
    const uint8_t *after = json_skip_value(start, end, 0);
    bool is_alone = !after || json_skip_spaces(after, end) == end;
    struct inner_array found = {.fewest_untimed = is_alone ? 2 : SIZE_MAX};
    struct bytes object = bytes_between(start, end);
    if (search_object(object, 0, &found)) {
        bool is_event = json_is_event(object);
        if (is_alone ? !is_event || (found.are_events && found.members > 1)
                     : !is_event && !names_a_key(profile->plan, object))
            (void)snprintf(profile->public.inner_events, sizeof profile->public.inner_events, "%s",
                           buffer_text(&found.name));
    }
    profile->failed |= found.name.failed;
    buffer_fini(&found.name);
}
