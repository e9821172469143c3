/* Sorts a query's fields by where their values come from. Any thread. */
#include "server/events/layouts/plan.h"

#include <stdlib.h>

#include "proto/base/digits.h"
#include "server/events/layouts/layouts.h"
#include "server/events/layouts/log_format.h"

static struct layout_field field_of(struct layout_plan *plan, struct bytes name)
{
    struct layout_field field = {.name = text_arena_copy(&plan->names, name), .kind = LAYOUT_FIELD_KEY};
    struct bytes rest = name;
    uint64_t number;
    if (bytes_equal(name, bytes_of("_level")))
        field.kind = LAYOUT_FIELD_LEVEL;
    else if (bytes_equal(name, bytes_of("_template")))
        field.kind = LAYOUT_FIELD_TEMPLATE;
    else if (digits_take(&rest, 10, &number) && rest.size == 0 && name.data[0] != '0')
        field = (struct layout_field){field.name, LAYOUT_FIELD_COLUMN, number - 1};
    return field;
}

static void add_field(struct layout_plan *plan, struct bytes name)
{
    struct layout_field field = field_of(plan, name);
    plan->wants_level |= field.kind == LAYOUT_FIELD_LEVEL;
    plan->wants_template |= field.kind == LAYOUT_FIELD_TEMPLATE;
    for (size_t i = 0; i < plan->field_count && field.kind != LAYOUT_FIELD_REPEAT; i++)
        if (bytes_equal(plan->fields[i].name, name))
            field = (struct layout_field){field.name, LAYOUT_FIELD_REPEAT, i};
    plan->fields[plan->field_count++] = field;
}

static bool choose_layout(struct layout_plan *plan, const struct layout_options *options, struct error *error)
{
    if (options->log_format) {
        plan->forced = &log_format_layout;
        plan->log_format = log_format_new(bytes_of(options->log_format), error);
        return plan->log_format != NULL;
    }
    if (!options->layout || strcmp(options->layout, "auto") == 0)
        return true;
    plan->forced = layout_named(options->layout);
    return plan->forced ||
           error_set(error, "there is no layout '%s'", excerpt_of(bytes_of(options->layout)).text);
}

static bool fill(struct layout_plan *plan, const struct layout_options *options, const struct bytes *names,
                 size_t name_count, struct error *error)
{
    if (name_count > LAYOUT_MAX_FIELDS)
        return error_set(error, "a query can name at most %d fields", LAYOUT_MAX_FIELDS);
    for (size_t i = 0; i < name_count; i++)
        add_field(plan, names[i]);
    plan->reads_times = options->reads_times;
    plan->wants_level |= options->lists_fields;
    if (options->reads_times && options->time_field)
        plan->time_field = field_of(plan, bytes_of(options->time_field));
    return plan->names.failed ? error_no_memory(error) : choose_layout(plan, options, error);
}

struct layout_plan *layout_plan_new(const struct layout_options *options, const struct bytes *names,
                                    size_t name_count, const struct kernels *kernels, struct error *error)
{
    struct layout_plan *plan = calloc(1, sizeof *plan);
    if (!plan) {
        error_write(error, "out of memory");
        return NULL;
    }
    plan->kernels = *kernels;
    if (fill(plan, options, names, name_count, error))
        return plan;
    layout_plan_free(plan);
    return NULL;
}

void layout_plan_free(struct layout_plan *plan)
{
    if (!plan)
        return;
    log_format_free(plan->log_format);
    text_arena_fini(&plan->names);
    free(plan);
}
