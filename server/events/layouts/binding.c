/* Binds a query's fields to a content's layout, and answers what a caller may assume of them. Any thread. */
#include "server/events/layouts/layouts.h"
#include "server/events/layouts/level.h"
#include "server/events/layouts/level_scale.h"
#include "server/events/layouts/log_format.h"

#define KNOWN_NAME(constant, name) [constant] = (name),

const char *const known_field_names[KNOWN_END] = {KNOWN_FIELDS(KNOWN_NAME)};

static const char *const message_keys[] = {
    "message", "msg", "@message", "@mt", "@m", "short_message", "event", "log", "body", "text", NULL,
};

static void add_role(struct keys *keys, const char *const *names, enum key_role role)
{
    for (unsigned i = 0; names[i]; i++)
        keys_add_role(keys, bytes_of(names[i]), role, i + 1);
}

struct key_target profile_listing_target(const struct profile *profile, struct bytes name)
{
    struct key_target target = keys_find(&profile->keys, name);
    target.is_wanted = true;
    for (unsigned i = 0; level_keys[i] && target.role == ROLE_NONE; i++)
        if (keys_role_matches(bytes_of(level_keys[i]), name))
            target = (struct key_target){true, target.field, ROLE_LEVEL, (uint8_t)(i + 1), SIGN_NONE};
    return target;
}

static bool has_header(const struct profile *profile)
{
    return profile->layout == &csv_layout || profile->layout == &w3c_layout;
}

/* The other usual keys serve a log that changes its key part way. The rows of a table all have the same. */
static void add_time_keys(struct profile *profile)
{
    const struct layout_field *given = &profile->plan->time_field;
    const struct time_key *found = &profile->time_key;
    if (given->name.data) {
        if (given->kind == LAYOUT_FIELD_KEY)
            keys_add_role(&profile->keys, given->name, ROLE_TIME, 0);
        return;
    }
    if (found->size > 0)
        keys_add_role(&profile->keys, (struct bytes){found->name, found->size}, ROLE_TIME, 0);
    if (found->is_clock)
        keys_add_role(&profile->keys, bytes_of("date"), ROLE_DATE, 0);
    if (profile->layout->has_pairs && !profile->layout->known_fields)
        add_role(&profile->keys, time_usual_keys, ROLE_TIME);
}

bool is_known_field(struct bytes name, uint32_t known_fields)
{
    for (enum known_field known = 0; known < KNOWN_END; known++)
        if ((known_fields & KNOWN_BIT(known)) && bytes_equal(name, bytes_of(known_field_names[known])))
            return true;
    return false;
}

/* A pair may stand in for the level or the pid that a line's heading lacks. */
static bool may_be_in_pairs(const struct profile *profile, const struct layout_field *field)
{
    uint32_t optional = KNOWN_BIT(KNOWN_LEVEL) | KNOWN_BIT(KNOWN_PID);
    if (profile->payload == &access_layout)
        optional |= KNOWN_BIT(KNOWN_HOST);
    bool varies =
        profile->payload != profile->layout && !is_known_field(field->name, KNOWN_BIT(KNOWN_STREAM));
    return field->kind == LAYOUT_FIELD_KEY && field->name.data &&
           (varies || !is_known_field(field->name, profile->layout->known_fields & ~optional));
}

void profile_bind(struct profile *profile)
{
    const struct layout_plan *plan = profile->plan;
    struct keys *keys = &profile->keys;
    keys->count = 0;
    memset(keys->slots, 0, sizeof keys->slots);
    profile->wants_pairs = may_be_in_pairs(profile, &plan->time_field);
    for (size_t i = 0; i < plan->field_count; i++) {
        if (plan->fields[i].kind == LAYOUT_FIELD_KEY)
            keys_add_field(keys, plan->fields[i].name, i);
        profile->wants_pairs |= may_be_in_pairs(profile, &plan->fields[i]);
    }
    if (plan->reads_times)
        add_time_keys(profile);
    if (plan->wants_level) {
        add_role(keys, level_keys, ROLE_LEVEL);
        scale_signs_add_keys(keys);
    }
    if (plan->wants_template)
        add_role(keys, message_keys, ROLE_MESSAGE);

    profile->wanted_known = 0;
    for (enum known_field known = 0; known < KNOWN_END; known++) {
        profile->known[known] = keys_find(keys, bytes_of(known_field_names[known]));
        profile->wanted_known |= profile->known[known].is_wanted ? KNOWN_BIT(known) : 0;
    }
    profile->wants_own_time = plan->reads_times && !plan->time_field.name.data;
    header_bind(&profile->header, plan, keys, profile->layout == &csv_layout);
    if (plan->log_format)
        log_format_bind(plan->log_format, profile);
}

static const struct layout_field *first_of_its_name(const struct layout_plan *plan, size_t field)
{
    const struct layout_field *found = &plan->fields[field];
    return found->kind == LAYOUT_FIELD_REPEAT ? &plan->fields[found->index] : found;
}

bool layout_declares(const struct layout_profile *public, size_t field)
{
    const struct profile *profile = profile_of(public);
    const struct layout_field *wanted = first_of_its_name(profile->plan, field);
    if (wanted->kind != LAYOUT_FIELD_KEY)
        return wanted->kind == LAYOUT_FIELD_COLUMN && profile->layout == &csv_layout &&
               wanted->index < profile->column_count;
    if (has_header(profile))
        return header_find(&profile->header, wanted->name) < profile->header.count;
    if (profile->layout == &log_format_layout)
        return log_format_declares(profile->plan->log_format, wanted->name);
    return is_known_field(wanted->name, profile->layout->known_fields | profile->payload->known_fields);
}

/* Decoding removes a CR before a newline, and one of two quotes. */
static struct bytes longest_part_without(struct bytes text, const char *breaks)
{
    struct bytes longest = {0};
    for (size_t start = 0, end = 0; end <= text.size; end++) {
        if (end < text.size && !byte_is_one_of(text.data[end], breaks))
            continue;
        if (end - start > longest.size)
            longest = (struct bytes){text.data + start, end - start};
        start = end + 1;
    }
    return longest;
}

/* A value is a part of its event, unless that has an escape or a colour code. The exceptions are values that
 * are worked out, and a container's, which may be joined from parts. */
struct layout_prefilter layout_prefilter(const struct layout_profile *public_profile, size_t field,
                                         struct bytes text)
{
    const struct profile *profile = profile_of(public_profile);
    const struct layout_field *wanted = first_of_its_name(profile->plan, field);
    bool is_worked_out = wanted->kind == LAYOUT_FIELD_LEVEL || wanted->kind == LAYOUT_FIELD_TEMPLATE ||
                         (profile->layout == &log_format_layout &&
                          log_format_works_out(profile->plan->log_format, wanted->name));
    if (is_worked_out || profile->layout == &container_layout)
        return (struct layout_prefilter){.escapes = ""};
    if (has_header(profile))
        return (struct layout_prefilter){longest_part_without(text, "\"\r\n"), ""};
    return (struct layout_prefilter){longest_part_without(text, "\r\n"), "\\\x1b"};
}
