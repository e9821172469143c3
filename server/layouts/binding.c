/* Binds a query's fields to a content's layout, and answers what a caller may assume of them. Any thread. */
#include "server/layouts/described/rules.h"
#include "server/layouts/event_reader.h"
#include "server/layouts/ready/usual_keys.h"

static void add_role(struct keys *keys, const char *const *names, enum key_role role)
{
    for (unsigned i = 0; names[i]; i++)
        keys_add_role(keys, bytes_of(names[i]), role, i + 1);
}

/* All the usual keys are added too, for a log that changes its key or its layout part way. A table's columns
 * cannot change, so it gets only the one that was chosen. */
static void add_time_keys(struct bound_profile *profile)
{
    const struct layout_field *given = &profile->plan->time_field;
    const struct time_keys *found = &profile->time_keys;
    if (given->name.data) {
        if (given->kind == LAYOUT_FIELD_KEY)
            keys_add_role(&profile->keys, given->name, ROLE_TIME, 0);
        struct bytes clock = given->name, date = take_until(&clock, ',');
        if (date.size > 0 && clock.size > 0) {
            keys_add_role(&profile->keys, date, ROLE_DATE, 1);
            keys_add_role(&profile->keys, clock, ROLE_TIME, 1);
        }
        return;
    }
    if (!profile->layout->header)
        add_role(&profile->keys, time_usual_keys, ROLE_TIME);
    if (found->time.size > 0)
        keys_add_role(&profile->keys, (struct bytes){found->time.name, found->time.size}, ROLE_TIME, 0);
    if (found->date.size > 0)
        keys_add_role(&profile->keys, (struct bytes){found->date.name, found->date.size}, ROLE_DATE, 0);
}

static bool is_known_field(struct bytes name, uint32_t known_fields)
{
    for (; known_fields; known_fields &= known_fields - 1)
        if (bytes_equal(name, known_field_names[__builtin_ctz(known_fields)]))
            return true;
    return false;
}

static bool may_be_in_pairs(const struct bound_profile *profile, const struct layout_field *field)
{
    if (field->kind != LAYOUT_FIELD_KEY || !field->name.data)
        return false;
    for (const struct layout *layout = profile->layout; layout; layout = layout->payload)
        if (is_known_field(field->name, layout->known_fields & ~layout->sparse_fields))
            return false;
    const struct description *description = profile->rules ? profile->rules->description : NULL;
    uint8_t name = description ? description_find(description, field->name) : NO_NAME;
    return name == NO_NAME || !small_set_has(&description->in_lines, name);
}

/* A layout whose lines have the field needs no other key, and no search for pairs. Returns whether pairs are
 * needed. */
static bool add_hidden_role(struct bound_profile *profile, enum key_role role)
{
    const struct usual_keys *usual = &usual_keys[role];
    struct layout_field own = {bytes_of(usual->own_key ? usual->own_key : ""), .kind = LAYOUT_FIELD_KEY};
    bool is_in_lines = usual->own_key && !may_be_in_pairs(profile, &own);
    if (is_in_lines || (usual->own_key && profile->rules &&
                        description_find(profile->rules->description, own.name) != NO_NAME))
        keys_add_role(&profile->keys, own.name, role, 0);
    if (!is_in_lines)
        add_role(&profile->keys, usual->keys, role);
    return !is_in_lines && role != ROLE_MESSAGE;
}

static uint64_t plain_keys(const struct layout_plan *plan)
{
    uint64_t keys = 0;
    for (size_t i = 0; i < plan->field_count; i++) {
        if (plan->fields[i].kind != LAYOUT_FIELD_KEY)
            return 0;
        keys |= UINT64_C(1) << i;
    }
    return keys;
}

static void add_fields(struct bound_profile *profile)
{
    const struct layout_plan *plan = profile->plan;
    bool has_numbered_keys = profile->layout->names_own_fields && !profile->layout->header;
    profile->paired_fields = 0;
    profile->wants_pairs = may_be_in_pairs(profile, &plan->time_field);
    unsigned paired_roles = 0;
    for (enum key_role role = ROLE_MESSAGE; role < ROLE_END; role++)
        paired_roles |= (unsigned)(plan->hidden_roles >> role & 1 && add_hidden_role(profile, role)) << role;
    for (size_t i = 0; i < plan->field_count; i++) {
        const struct layout_field *field = &plan->fields[i];
        if (field->kind == LAYOUT_FIELD_KEY || (field->kind == LAYOUT_FIELD_COLUMN && has_numbered_keys))
            keys_add(&profile->keys, field->name, (struct key_target){.field = (uint8_t)i});
        bool is_paired = field->kind == LAYOUT_FIELD_HIDDEN ? paired_roles >> field->index & 1
                                                            : may_be_in_pairs(profile, field);
        profile->paired_fields |= (uint64_t)is_paired << i;
    }
    profile->plain_keys = !profile->rules && !plan->time_field.name.data ? plain_keys(plan) : 0;
    profile->wants_pairs |= profile->paired_fields != 0;
}

void profile_bind(struct bound_profile *profile)
{
    const struct layout_plan *plan = profile->plan;
    struct keys *keys = &profile->keys;
    keys_clear(keys);
    add_fields(profile);
    for (unsigned i = 0; plan->wants_level && level_keys[i].name; i++)
        keys_add_role(keys, bytes_of(level_keys[i].name), ROLE_LEVEL, i + 1);
    profile->wants_own_time = plan->reads_times && !plan->time_field.name.data;
    profile->wants_fields = keys->count > 0 || profile->wants_pairs;
    if (plan->reads_times)
        add_time_keys(profile);
    if (profile->rules)
        rules_bind(profile->rules, profile);
    profile->has_rules_for_keys =
        profile->rules && !profile->rules->is_idle && profile->rules->description->syntax != SYNTAX_LINES;

    const struct record_rules *records = profile->layout->records;
    profile->wants_context = profile->wants_pairs;
    for (size_t i = 0; records && i < records->shared_count; i++)
        profile->wants_context |= keys_find(keys, records->shared[i]).slot != 0;

    profile->wanted_known = 0;
    for (enum known_field known = 0; known < KNOWN_END; known++) {
        profile->known[known] = keys_find(keys, known_field_names[known]);
        profile->wanted_known |= profile->known[known].is_wanted ? KNOWN_BIT(known) : 0;
    }
    const struct layout *layout = profile->layout;
    if (layout->header) {
        header_bind(layout->header, plan, keys, layout->is_table);
        profile->failed |= header_failed(layout->header);
    }
    profile->failed |= keys->failed;
}

static const struct layout_field *first_of_its_name(const struct layout_plan *plan, size_t field)
{
    const struct layout_field *found = &plan->fields[field];
    return found->kind == LAYOUT_FIELD_REPEAT ? &plan->fields[found->index] : found;
}

struct field_facts layout_field_facts(const struct layout_profile *public_profile, size_t field)
{
    const struct bound_profile *profile = profile_of(public_profile);
    const struct layout_field *wanted = first_of_its_name(profile->plan, field);
    struct field_facts facts = {.is_worked_out = wanted->kind == LAYOUT_FIELD_LEVEL ||
                                                 wanted->kind == LAYOUT_FIELD_HIDDEN};
    for (const struct layout *layout = profile->layout; layout; layout = layout->payload) {
        /* Prose may have a level where none was found. */
        facts.is_declared |= is_known_field(wanted->name, layout->known_fields & ~KNOWN_BIT(KNOWN_LEVEL));
        facts.is_worked_out |= layout->hides_values;
        facts.is_declared |= layout->header && header_declares(layout->header, wanted);
    }
    if (profile->rules)
        rules_describe(profile->rules, wanted->name, &facts);
    return facts;
}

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

/* A value stands in its event's text as it is, unless the event has an escape or a colour code. The literal
 * must still avoid three things: a CR, which decoding may have removed; a table's quote, which is doubled in
 * the text; and the punctuation of an array, which a dotted name or a rule may have built. */
struct layout_prefilter layout_prefilter(const struct layout_profile *public_profile, size_t field,
                                         struct bytes text)
{
    const struct bound_profile *profile = profile_of(public_profile);
    if (layout_field_facts(public_profile, field).is_worked_out)
        return (struct layout_prefilter){.escapes = ""};
    bool may_reach = profile->rules || find_byte(first_of_its_name(profile->plan, field)->name, '.');
    bool has_header = profile->layout->header != NULL;
    return (struct layout_prefilter){longest_part_without(text, may_reach    ? "\r\n\",[]"
                                                                : has_header ? "\r\n\""
                                                                             : "\r\n"),
                                     has_header && !may_reach ? "" : "\\\x1b"};
}
