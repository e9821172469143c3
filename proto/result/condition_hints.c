/* Hints about conditions that chose nothing, or everything. Runs on any thread. */
#include "proto/result/condition_hints.h"

#include <stdarg.h>
#include <stdio.h>

#include "proto/base/digits.h"
#include "proto/base/text.h"

static bool holds(struct bytes value, const char *part)
{
    return memmem(value.data, value.size, part, strlen(part)) != NULL;
}

/* Whether a word joins on what looks like a second condition. */
static bool joins(struct bytes value, const char *lower, const char *upper, const char *sign)
{
    return (holds(value, lower) || holds(value, upper) || holds(value, sign)) &&
           (holds(value, "=") || holds(value, "~") || holds(value, "<") || holds(value, ">"));
}

static bool is_negated(const struct condition *condition)
{
    return condition->comparison == COMPARE_NOT_EQUAL || condition->comparison == COMPARE_NOT_MATCH;
}

/* The number of digits in a class such as 5xx or 40x, where `blanks` stand for the others; or else 0. */
static int status_class_digits(struct bytes value, const char *blanks)
{
    if (value.size != 3 || !byte_is_one_of(value.data[0], "12345") || !byte_is_one_of(value.data[2], blanks))
        return 0;
    return byte_is_one_of(value.data[1], blanks) ? 1 : byte_is_one_of(value.data[1], "0123456789") ? 2 : 0;
}

/* Such as 500-599 and 500..599, but not a month such as 2026-03. */
static bool is_range(struct bytes value)
{
    uint64_t low, high;
    return digits_take(&value, 10, &low) &&
           (bytes_take_prefix(&value, "-") || bytes_take_prefix(&value, "..")) &&
           digits_take(&value, 10, &high) && value.size == 0 && low < high;
}

static bool is_wildcard_or_list(struct bytes value)
{
    return holds(value, "*") || holds(value, "|") || holds(value, ",") || holds(value, "[0-9]") ||
           holds(value, "\\d") || byte_is_one_of(value.data[0], "^%") ||
           byte_is_one_of(value.data[value.size - 1], "$%");
}

/* As a table, JSON and an access log show it. */
static bool spells_missing(struct bytes value)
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

/* For = and !=. */
static bool find_for_text(const struct condition *condition, struct condition_hint *hint)
{
    struct bytes value = condition->value;
    struct excerpt field = excerpt_of(condition->field);
    const char *sign = is_negated(condition) ? "!" : "";
    if (spells_missing(value))
        return advise(hint, "a missing field has no text, so write '%s%s~^' for the events %s it", field.text,
                      is_negated(condition) ? "" : "!", is_negated(condition) ? "with" : "without");
    if (bytes_equal(value, bytes_of("(empty)")))
        return advise(hint, "(empty) only stands for an empty text, so write '%s%s='", field.text, sign);
    if (is_range(value))
        return advise(hint, "a range is plain text, so compare numbers with <, <=, > and >=");
    return value.size > 1 && is_wildcard_or_list(value) &&
           advise(hint,
                  "%s= compares the whole text as it stands, so write a wildcard or a list as '%s%s~REGEX'",
                  sign, field.text, sign);
}

bool condition_hint_find(const struct condition *condition, struct condition_hint *hint)
{
    struct bytes value = condition->value;
    bool is_text = condition->comparison == COMPARE_EQUAL || condition->comparison == COMPARE_NOT_EQUAL;
    if (!is_text && condition->comparison != COMPARE_MATCH && condition->comparison != COMPARE_NOT_MATCH)
        return false;
    struct excerpt field = excerpt_of(condition->field.size ? condition->field : bytes_of("FIELD"));
    const char *sign = is_negated(condition) ? "!" : "";
    if (joins(value, " and ", " AND ", "&&"))
        return advise(hint, "it is one condition, so give each its own --where");
    if (joins(value, " or ", " OR ", "||"))
        return advise(
            hint,
            "conditions cannot be joined by \"or\"; to %s either value of one field, write '%s%s~^(a|b)$'",
            is_negated(condition) ? "leave out" : "choose", field.text, sign);
    if (value.size > 1 && byte_is_one_of(value.data[0], "\"'") && value.data[value.size - 1] == value.data[0])
        return advise(hint, "the quotes are a part of the value, so leave them out");
    int digits = status_class_digits(value, is_text ? "xX*?._" : "xX");
    if (digits > 0)
        return advise(hint, "%c stands only for itself, so write a class of statuses as '%s%s~^%.*s'",
                      value.data[2], field.text, sign, digits, (const char *)value.data);
    return is_text && find_for_text(condition, hint);
}

static bool find_in_text(struct bytes text, bool negated, struct condition_hint *hint)
{
    struct condition condition;
    struct error unused;
    return condition_parse(text, &condition, &unused) && is_negated(&condition) == negated &&
           condition_hint_find(&condition, hint);
}

void condition_hints_add(const struct query *query, struct warnings *warnings)
{
    for (size_t i = 0; i < query->events.where.count; i++) {
        struct bytes text = query->events.where.items[i];
        struct condition_hint hint;
        if (find_in_text(text, false, &hint)) {
            warnings_add_general(warnings, "nothing was counted, perhaps because of --where '%s': %s",
                                 excerpt_of(text).text, hint.text);
            return;
        }
    }
}

void condition_hints_add_negated(const struct query *query, const struct condition_checks *checks,
                                 struct warnings *warnings)
{
    for (size_t i = 0; i < query->events.where.count && i < checks->count; i++) {
        struct bytes text = query->events.where.items[i];
        struct condition_hint hint;
        if (checks->effects[i] == CONDITION_KEPT_ALL && find_in_text(text, true, &hint))
            warnings_add_general(warnings, "--where '%s' left no event out that would otherwise count: %s",
                                 excerpt_of(text).text, hint.text);
    }
}
