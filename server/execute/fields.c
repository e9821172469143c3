/* Resolves the names of fields. Runs on the thread that makes a plan. */
#include "server/execute/fields.h"

#include <stdlib.h>

#include "server/layouts/layout.h"

static const struct {
    const char *name;
    enum field_source source;
} special_fields[] = {
    {"_file", FIELD_FILE},       {"_layout", FIELD_LAYOUT_NAME}, {"_time", FIELD_TIME},
    {"_pattern", FIELD_PATTERN}, {"_server", FIELD_SERVER},
};

void fields_fini(struct fields *fields)
{
    for (size_t i = 0; i < fields->count; i++)
        free(fields->all[i].captures);
    string_list_fini(&fields->names);
    string_list_fini(&fields->layout_names);
    free(fields->groups);
}

bool fields_offer_groups(struct fields *fields, const struct regex *regex, uint32_t pattern, size_t subject)
{
    for (size_t place = 0; regex && place < regex_name_count(regex); place++) {
        if (fields->group_count == fields->group_capacity) {
            size_t capacity = 2 * fields->group_capacity + 8;
            struct capture *groups = reallocarray(fields->groups, capacity, sizeof *groups);
            if (!groups)
                return false;
            fields->groups = groups;
            fields->group_capacity = capacity;
        }
        fields->groups[fields->group_count++] = (struct capture){regex, place, pattern, subject};
    }
    return true;
}

/* Counts the groups of that name, and copies them to `found` unless that is NULL. */
static size_t find_groups(const struct fields *fields, struct bytes name, struct capture *found)
{
    size_t count = 0;
    for (size_t i = 0; i < fields->group_count; i++) {
        const struct capture *group = &fields->groups[i];
        if (!bytes_equal(bytes_of(regex_name(group->regex, group->place)), name))
            continue;
        if (found)
            found[count] = *group;
        count++;
    }
    return count;
}

static struct field field_named(const struct fields *fields, struct bytes name)
{
    for (size_t i = 0; i < LENGTH_OF(special_fields); i++) {
        if (bytes_equal(name, bytes_of(special_fields[i].name)))
            return (struct field){.source = special_fields[i].source};
    }
    size_t count = find_groups(fields, name, NULL);
    return (struct field){.source = count ? FIELD_OF_CAPTURE : FIELD_OF_LAYOUT, .capture_count = count};
}

static bool add(struct fields *fields, struct bytes name, struct field field)
{
    field.unit_ns = layout_unit_of_name(name);
    field.layout_place = fields->layout_names.count;
    if (!string_list_add(&fields->names, name) ||
        (field.source == FIELD_OF_LAYOUT && !string_list_add(&fields->layout_names, name)))
        return false;
    field.name = fields->names.items[fields->names.count - 1];
    if (field.capture_count > 0) {
        if (!(field.captures = calloc(field.capture_count, sizeof *field.captures)))
            return false;
        (void)find_groups(fields, name, field.captures);
    }
    fields->all[fields->count++] = field;
    return true;
}

bool fields_resolve(struct fields *fields, struct bytes name, size_t *place, struct error *error)
{
    struct field field = field_named(fields, name);
    for (*place = 0; *place < fields->count; ++*place) {
        const struct field *known = &fields->all[*place];
        if (bytes_equal(known->name, name) && known->capture_count == field.capture_count)
            return true;
    }
    if (fields->count == FIELDS_MAX)
        return error_set(error, "the query names more than %d fields", FIELDS_MAX);
    return add(fields, name, field) || error_no_memory(error);
}

bool fields_use(const struct fields *fields, enum field_source source)
{
    for (size_t i = 0; i < fields->count; i++) {
        if (fields->all[i].source == source)
            return true;
    }
    return false;
}
