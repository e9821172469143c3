/* Compiles conditions. Runs on the thread that makes a plan. */
#include "server/execute/filter_plan.h"

#include <stdlib.h>

#include "proto/base/text.h"
#include "server/layouts/layout.h"
#include "server/result/condition_hints.h"

static bool is_regex(enum comparison comparison)
{
    return comparison == COMPARE_MATCH || comparison == COMPARE_NOT_MATCH;
}

static bool is_plain_text(struct bytes regex)
{
    for (size_t i = 0; i < regex.size; i++) {
        if (byte_is_one_of(regex.data[i], "\\^$.|?*+()[]{}"))
            return false;
    }
    return true;
}

static bool compile_level(struct test *test, const char *scale_name, struct error *error)
{
    test->kind = TEST_LEVEL;
    if (!layout_read_level(test->text, scale_name, &test->level, error))
        return false;
    return test->level >= 0 ||
           error_set(error,
                     "--where: '%s' is not a level; those of _level are trace, debug, info, warn, error "
                     "and fatal, and '_level!~^' chooses the events without one",
                     excerpt_of(test->text).text);
}

static bool compile_number(struct test *test, struct bytes field, struct error *error)
{
    test->kind = TEST_NUMBER;
    test->is_duration = number_is_duration(test->text);
    return number_parse(test->text, false, &test->number) ||
           error_set(error,
                     "--where: '%s' is compared with '%s', which is not a number such as 500, 0.25 or 1.5s%s",
                     excerpt_of(field).text, excerpt_of(test->text).text,
                     layout_level_rank(test->text) >= 0 ? "; levels are compared through _level" : "");
}

static bool compile(struct test *test, const struct condition *condition, const struct query *query,
                    const struct kernels *kernels, struct error *error)
{
    enum comparison how = condition->comparison;
    bool is_equality = how == COMPARE_EQUAL || how == COMPARE_NOT_EQUAL;
    *test = (struct test){
        .kind = TEST_TEXT,
        .field = FIELD_NONE,
        .is_negated = how == COMPARE_NOT_EQUAL || how == COMPARE_NOT_MATCH,
        .passes = {how == COMPARE_BELOW || how == COMPARE_AT_MOST,
                   is_equality || how == COMPARE_AT_MOST || how == COMPARE_AT_LEAST,
                   how == COMPARE_ABOVE || how == COMPARE_AT_LEAST},
        .text = condition->value,
    };
    test->is_doubted = test->is_negated && condition_hint_find(condition, &(struct condition_hint){0});
    if (is_regex(how)) {
        test->kind = condition->field.size ? TEST_SEARCH : TEST_LINES;
        test->requires_text = how == COMPARE_MATCH && is_plain_text(test->text);
        return (test->search = search_new(test->text, false, kernels, error)) != NULL;
    }
    if (bytes_equal(condition->field, bytes_of("_level")))
        return compile_level(test, query->events.level_scale, error);
    test->requires_text = how == COMPARE_EQUAL;
    if (is_equality && ip_range_parse(test->text, &test->range)) {
        test->kind = TEST_ADDRESS;
        test->is_range = memchr(test->text.data, '/', test->text.size) != NULL;
        test->requires_text &= !memchr(test->text.data, ':', test->text.size) && !test->is_range;
    }
    /* resolve() refuses `_time`, and names the options for it. */
    return is_equality || bytes_equal(condition->field, bytes_of("_time")) ||
           compile_number(test, condition->field, error);
}

static bool is_level(const struct fields *fields, size_t place)
{
    return place != FIELD_NONE && bytes_equal(fields->all[place].name, bytes_of("_level"));
}

static bool depends_on_level(const struct fields *fields, size_t place)
{
    const struct field *field = &fields->all[place];
    bool depends = is_level(fields, place);
    for (size_t i = 0; i < field->capture_count; i++)
        depends |= is_level(fields, field->captures[i].subject);
    return depends;
}

static bool resolve(struct test *test, struct bytes name, struct fields *fields, struct error *error)
{
    if (!fields_resolve(fields, name, &test->field, error))
        return false;
    test->is_on_level = depends_on_level(fields, test->field);
    switch (fields->all[test->field].source) {
    case FIELD_TIME:
        return error_set(error, "--where cannot test _time; use --since and --until");
    case FIELD_PATTERN:
        return error_set(error, "--where cannot test _pattern; use --where '~REGEX'");
    case FIELD_SERVER:
        return error_set(error, "--where cannot test _server; name the daemons with --server");
    default:
        return true;
    }
}

static bool has_groups(const struct test *test)
{
    return test->search && search_regex(test->search) && regex_name_count(search_regex(test->search)) > 0;
}

static bool offer_groups(const struct filter_plan *plan, enum test_kind kind, struct fields *fields,
                         struct error *error)
{
    for (const struct test *test = plan->tests; test < plan->tests + plan->count; test++) {
        if (test->kind == kind &&
            !fields_offer_groups(fields, search_regex(test->search), PATTERN_NONE, test->field))
            return error_no_memory(error);
    }
    return true;
}

static bool resolve_all(struct filter_plan *plan, bool with_groups, struct fields *fields,
                        struct error *error)
{
    for (size_t i = 0; i < plan->count; i++) {
        struct test *test = &plan->tests[i];
        struct condition condition;
        if (test->kind != TEST_LINES && has_groups(test) == with_groups &&
            !(condition_parse(plan->texts.items[i], &condition, error) &&
              resolve(test, condition.field, fields, error)))
            return false;
    }
    return true;
}

/* A regex that names groups sees only the groups of regexes on lines, so that no field depends on itself. */
bool filter_plan_init(struct filter_plan *plan, const struct query *query, struct fields *fields,
                      const struct kernels *kernels, struct error *error)
{
    const struct string_list *where = &query->events.where;
    if (!(plan->tests = calloc(where->count + 1, sizeof *plan->tests)))
        return error_no_memory(error);
    for (size_t i = 0; i < where->count; i++) {
        struct condition condition;
        if (!string_list_add(&plan->texts, where->items[i]))
            return error_no_memory(error);
        if (!condition_parse(plan->texts.items[i], &condition, error) ||
            !compile(&plan->tests[plan->count++], &condition, query, kernels, error))
            return false;
    }
    return offer_groups(plan, TEST_LINES, fields, error) && resolve_all(plan, true, fields, error) &&
           offer_groups(plan, TEST_SEARCH, fields, error) && resolve_all(plan, false, fields, error);
}

void filter_plan_fini(struct filter_plan *plan)
{
    for (size_t i = 0; i < plan->count; i++) {
        if (plan->tests[i].search)
            search_free(plan->tests[i].search);
    }
    free(plan->tests);
    string_list_fini(&plan->texts);
}

size_t filter_plan_size_bytes(const struct filter_plan *plan)
{
    size_t size = 0;
    for (const struct test *test = plan->tests; test < plan->tests + plan->count; test++)
        size += sizeof *test + test->text.size + (test->search ? search_size_bytes(test->search) : 0);
    return size;
}
