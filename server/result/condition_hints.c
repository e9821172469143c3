/* Hints about conditions that chose nothing, or everything. Runs on any thread. */
#include "server/result/hints.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>

#include "proto/base/digits.h"
#include "proto/base/ip_range.h"
#include "proto/query/condition_advice.h"
#include "server/result/habits.h"

#define CLASS_BLANKS "xX*?._"
#define QUOTED_FIELD_ADVICE "quotes make a text, so write a field without them, or in backticks"

/* Whether the name holds one of the `words`, which NULL ends, in any case. */
static bool is_named_with(struct bytes field, const char *const *words)
{
    struct excerpt name = excerpt_of(field);
    while (*words && !strcasestr(name.text, *words))
        words++;
    return *words != NULL;
}

/* A field such as status_class does have values such as 5xx and 500-599. */
static bool names_classes(struct bytes field)
{
    static const char *const words[] = {"class", "group", "range", "bucket", "family", "category", NULL};
    return is_named_with(field, words);
}

static bool names_statuses(struct bytes field)
{
    static const char *const words[] = {"status", "code", "response", NULL};
    bool is_column = field.size > 0 && isdigit(field.data[0]);
    return (is_column || is_named_with(field, words)) && !names_classes(field);
}

/* The number of digits in a class such as 5xx or 40x, where `blanks` stand for the others; or else 0. */
static int status_class_digits(struct bytes value, const char *blanks)
{
    if (value.size != 3 || !byte_is_one_of(value.data[0], "12345") || !byte_is_one_of(value.data[2], blanks))
        return 0;
    return byte_is_one_of(value.data[1], blanks) ? 1 : byte_is_one_of(value.data[1], "0123456789") ? 2 : 0;
}

bool condition_value_is_class(struct bytes value)
{
    return status_class_digits(value, CLASS_BLANKS) > 0;
}

/* Such as 500-599 and 500..599, but not a month such as 2026-03. A dash is common in ages, ports and other
 * values, so it is certain only between two statuses. */
static bool is_range(const struct condition *condition, bool *is_certain)
{
    struct bytes value = condition->value;
    uint64_t low, high;
    if (!digits_take(&value, 10, &low) ||
        !(bytes_take_prefix(&value, "-") || bytes_take_prefix(&value, "..")) ||
        !digits_take(&value, 10, &high) || value.size > 0 || low >= high)
        return false;
    *is_certain = bytes_contain(condition->value, "-")
                      ? names_statuses(condition->field) && low >= 100 && high <= 600
                      : !names_classes(condition->field);
    return true;
}

bool condition_is_sure_range(const struct condition *condition)
{
    bool is_certain;
    return is_range(condition, &is_certain) && is_certain;
}

static bool is_wildcard(struct bytes value)
{
    return bytes_contain(value, "*") || bytes_contain(value, "[0-9]") || bytes_contain(value, "\\d") ||
           byte_is_one_of(value.data[0], "^%") || byte_is_one_of(value.data[value.size - 1], "$%");
}

/* As a table, JSON and an access log show it. */
bool condition_value_spells_missing(struct bytes value)
{
    return bytes_equal(value, bytes_of("(none)")) || bytes_equal(value, bytes_of("null")) ||
           bytes_equal(value, bytes_of("-"));
}

/* Returns true. */
__attribute__((format(printf, 2, 3))) static bool advise(struct condition_hint *hint, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(hint->text, sizeof hint->text, format, arguments);
    va_end(arguments);
    return true;
}

/* Advises a --filter that has the field, the `test` and the `values`. Returns true. */
static bool advise_filter(struct condition_hint *hint, const char *cause, struct bytes field,
                          const char *test, const char *values)
{
    struct buffer filter = {0};
    expression_add_name(&filter, field);
    buffer_printf(&filter, " %s %s", test, values);
    (void)advise(hint, "%s, so %s", cause, filter_advice_of(buffer_bytes(&filter)).text);
    buffer_fini(&filter);
    return true;
}

/* For = and !=. */
static bool find_for_text(const struct condition *condition, struct condition_hint *hint)
{
    struct bytes value = condition->value, field = condition->field;
    bool negated = condition_is_negated(condition);
    /* A log can have "-", "null" and "(empty)" for a value. */
    hint->is_certain = bytes_equal(value, bytes_of("(none)"));
    if (condition_value_spells_missing(value))
        return advise_filter(hint, "a missing field has no text", field, negated ? "is not" : "is", "null");
    if (bytes_equal(value, bytes_of("(empty)")))
        return advise_filter(hint, "(empty) only stands for an empty text", field, negated ? "!=" : "=",
                             "\"\"");
    if (ip_range_is_mistyped(value))
        return advise(hint, "it is not a range such as 10.0.0.0/8, so it is plain text");
    if (is_range(condition, &hint->is_certain))
        return advise_filter(hint, "a range is plain text", field, negated ? "not between" : "between",
                             "LOW and HIGH");
    if (value.size > 1 && is_wildcard(value))
        return advise_filter(hint, "a wildcard is plain text", field, negated ? "!~" : "~", "\"REGEX\"");
    return value.size > 1 &&
           (bytes_contain(value, "|") || bytes_contain(value, ",") || bytes_contain(value, " or ") ||
            bytes_contain(value, " OR ")) &&
           advise_filter(hint, "a list is plain text", field, negated ? "not in" : "in", "(\"a\", \"b\")");
}

bool condition_hint_find(const struct condition *condition, struct condition_hint *hint)
{
    struct bytes value = condition->value;
    bool is_text = condition_is_equality(condition);
    if (!is_text && !condition_is_regex(condition))
        return false;
    /* A regex may look for quotes or for 5xx within a message. */
    if (condition_value_is_quoted(value)) {
        hint->is_certain = is_text;
        return advise(hint, "the quotes are a part of the value, so leave them out");
    }
    int digits = status_class_digits(value, is_text ? CLASS_BLANKS : "xX");
    if (digits > 0) {
        hint->is_certain = is_text ? !names_classes(condition->field) : names_statuses(condition->field);
        char range[32];
        (void)snprintf(range, sizeof range, "%.*s%.*s and %.*s%.*s", digits, value.data, 3 - digits, "00",
                       digits, value.data, 3 - digits, "99");
        return advise_filter(hint, "a class of statuses is plain text",
                             condition->field.size > 0 ? condition->field : bytes_of("status"),
                             condition_is_negated(condition) ? "not between" : "between", range);
    }
    return is_text && find_for_text(condition, hint);
}

/* A condition, as its option has it. */
struct hinted_option {
    const char *option;
    struct bytes text;
    bool is_negated;
    bool is_proved; /* some event fits what its text suggests, and none fits it as it stands */
};

#define PROOF "no event has that text, but some fit what it suggests"

static void report(struct hinted_option given, const struct condition_hint *hint, struct aggregate *total,
                   struct late_doubts *doubts)
{
    char cause[WARNING_MAX_TEXT_BYTES], word[16];
    if (doubts && (hint->is_certain || given.is_proved)) {
        (void)snprintf(word, sizeof word, "%s=", given.option);
        (void)snprintf(cause, sizeof cause, "%s: %s; give --lenient if it is meant as it stands",
                       given.is_proved    ? PROOF
                       : given.is_negated ? "it left no event out"
                                          : "nothing was counted",
                       hint->text);
        late_doubts_add_option(doubts, word, given.text, cause);
    } else if (given.is_proved) {
        warnings_add_general(aggregate_warnings(total), "%s '%s': " PROOF ": %s", given.option,
                             excerpt_of(given.text).text, hint->text);
    } else if (given.is_negated) {
        warnings_add_general(aggregate_warnings(total),
                             "%s '%s' left no event out that would otherwise count: %s", given.option,
                             excerpt_of(given.text).text, hint->text);
    } else {
        warnings_add_general(aggregate_warnings(total), "nothing was counted, perhaps because of %s '%s': %s",
                             given.option, excerpt_of(given.text).text, hint->text);
    }
}

static bool find_for_like(struct bytes pattern, struct condition_hint *hint)
{
    if (bytes_contain(pattern, "\\%"))
        return advise(hint, "\\%% is a plain %%, so a backslash before any text needs a regex and ~");
    return !bytes_contain(pattern, "%") &&
           advise(hint, "like must fit the whole text, and its wildcard is %%, as in \"/api/%%\"");
}

static bool find_in_comparison(const struct term *call, bool is_negated, struct condition_hint *hint)
{
    const struct term *left = call->arguments;
    bool is_like = term_calls(call, "like");
    if (!is_like && !term_is_comparison(call) && !term_calls(call, "in") && !term_calls(call, "~"))
        return false;
    if (left->kind == TERM_TEXT && (left->next->kind == TERM_TEXT || left->next->kind == TERM_NUMBER))
        return advise(hint, QUOTED_FIELD_ADVICE);
    if (left->kind != TERM_NAME || !(is_like || term_calls(call, "=") || term_calls(call, "in")))
        return false;
    for (const struct term *value = left->next; value; value = value->next) {
        struct condition condition = {left->text, is_negated ? COMPARE_NOT_EQUAL : COMPARE_EQUAL,
                                      value->text};
        if (value->kind == TERM_TEXT &&
            (is_like ? find_for_like(value->text, hint) : condition_hint_find(&condition, hint)))
            return true;
    }
    return false;
}

/* The first comparison that suggests a habit, among those that are negated or those that are not. */
static bool find_in_term(const struct term *term, bool is_negated, bool wants_negated,
                         struct condition_hint *hint)
{
    if (is_negated == wants_negated && find_in_comparison(term, is_negated, hint))
        return true;
    for (const struct term *argument = term->arguments; argument; argument = argument->next) {
        if (find_in_term(argument, is_negated != term_calls(term, "not"), wants_negated, hint))
            return true;
    }
    return false;
}

bool condition_hint_find_negated(const struct term *term, struct condition_hint *hint)
{
    return find_in_term(term, false, true, hint);
}

/* `place` counts the conditions, as struct filter has them. Quotes say that a text is meant, so no hint is
 * certain. */
static void report_negations(const struct expression *filter, const struct term *term, size_t *place,
                             bool is_told, struct aggregate *total)
{
    if (term_calls(term, "and")) {
        for (term = term->arguments; term; term = term->next)
            report_negations(filter, term, place, is_told, total);
        return;
    }
    struct condition_hint hint;
    if (!is_told && *place < QUERY_MAX_CONDITIONS &&
        aggregate_condition_checks(total)->effects[*place] == CONDITION_KEPT_ALL &&
        condition_hint_find_negated(term, &hint))
        report((struct hinted_option){"--filter", filter->source, .is_negated = true}, &hint, total, NULL);
    ++*place;
}

static void advise_on_habit(const struct habit *habit, struct condition_hint *hint)
{
    bool is_call = habit->subject && habit->subject->kind == TERM_CALL;
    struct condition condition = {is_call ? bytes_of("x") : habit->field,
                                  habit->is_negated ? COMPARE_NOT_EQUAL : COMPARE_EQUAL, habit->value};
    if (habit->kind == HABIT_CONSTANT_FIELD)
        (void)(habit->field.size > 0 && isdigit(habit->field.data[0])
                   ? advise(hint, "a number is no column, so write `%s`", excerpt_of(habit->field).text)
                   : advise(hint, QUOTED_FIELD_ADVICE));
    else if (habit->kind == HABIT_BASIC_REGEX)
        (void)advise(hint, "unlike in grep's basic syntax, \\| is a plain | here, so write | for either");
    else
        (void)(habit->sign[0] == '=' ? condition_hint_find(&condition, hint)
                                     : find_for_like(habit->value, hint));
}

/* Reports the first habit of one option that the events prove to be a mistake, if there is any. */
static bool report_habit(const struct habits *habits, const char *option, struct bytes source,
                         struct aggregate *total, struct late_doubts *doubts)
{
    for (const struct habit *habit = habits->items; habit < habits->items + habits->count; habit++) {
        if (habit->source.data != source.data ||
            aggregate_condition_checks(total)->effects[habit->place] != HABIT_FITS_AS_SUGGESTED)
            continue;
        struct condition_hint hint = {0};
        advise_on_habit(habit, &hint);
        report((struct hinted_option){option, source, .is_proved = true}, &hint, total, doubts);
        return true;
    }
    return false;
}

void condition_hints_add(const struct query *query, bool counted_nothing, struct aggregate *total,
                         struct late_doubts *doubts)
{
    struct condition_hint hint;
    struct habits habits;
    habits_find(query, &habits);
    for (size_t i = 0; i < query->events.where.count; i++) {
        if (report_habit(&habits, "--where", query->events.where.items[i], total, doubts))
            continue;
        bool negated = condition_is_negated(&query->events.conditions[i]);
        if ((negated ? aggregate_condition_checks(total)->effects[i] == CONDITION_KEPT_ALL
                     : counted_nothing) &&
            condition_hint_find(&query->events.conditions[i], &hint))
            report((struct hinted_option){"--where", query->events.where.items[i], .is_negated = negated},
                   &hint, total, doubts);
    }
    size_t place = query->events.where.count;
    FOR_EACH_EXPRESSION (expression, query) {
        bool is_told =
            report_habit(&habits, expression_option(expression), expression->source, total, doubts);
        if (expression->role != ROLE_FILTER)
            continue;
        report_negations(expression, expression->root, &place, is_told, total);
        if (!is_told && counted_nothing && find_in_term(expression->root, false, false, &hint))
            report((struct hinted_option){"--filter", .text = expression->source}, &hint, total, NULL);
    }
}
