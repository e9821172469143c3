/* Hints about conditions that chose nothing, or everything. Runs on any thread. */
#include "server/result/hints.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>

#include "proto/base/digits.h"
#include "proto/base/text.h"

static bool holds(struct bytes value, const char *part)
{
    return memmem(value.data, value.size, part, strlen(part)) != NULL;
}

static bool holds_one_of(struct bytes value, const char *set)
{
    for (size_t i = 0; i < value.size; i++) {
        if (byte_is_one_of(value.data[i], set))
            return true;
    }
    return false;
}

static bool is_quoted(struct bytes value)
{
    return value.size > 1 && byte_is_one_of(value.data[0], "\"'") &&
           value.data[value.size - 1] == value.data[0];
}

/* A value such as that of a=1 and b=2 has one word before the joint, and a name and an operator after it. A
 * piece of SQL that is searched for seldom has. */
static bool are_two_conditions(struct bytes before, struct bytes after)
{
    struct condition second;
    struct error unused;
    return (is_quoted(before) || !holds_one_of(before, " =\"'")) &&
           condition_parse(after, &second, &unused) && !holds_one_of(second.field, " \"'") &&
           !bytes_equal(second.field, second.value);
}

/* Whether one of the `joints`, which NULL ends, joins on what looks like a second condition. */
static bool joins(struct bytes value, const char *const *joints, bool *is_certain)
{
    for (; *joints; joints++) {
        const uint8_t *found = memmem(value.data, value.size, *joints, strlen(*joints));
        if (!found || !holds_one_of(value, "=~<>"))
            continue;
        struct bytes before = bytes_first(value, (size_t)(found - value.data));
        *is_certain = are_two_conditions(before, bytes_after(value, before.size + strlen(*joints)));
        return true;
    }
    return false;
}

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
    *is_certain = holds(condition->value, "-") ? names_statuses(condition->field) && low >= 100 && high <= 600
                                               : !names_classes(condition->field);
    return true;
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
    const char *sign = condition_is_negated(condition) ? "!" : "";
    /* A log can have "-", "null" and "(empty)" for a value. */
    hint->is_certain = bytes_equal(value, bytes_of("(none)"));
    if (spells_missing(value))
        return advise(hint, "a missing field has no text, so write '%s%s~^' for the events %s it", field.text,
                      condition_is_negated(condition) ? "" : "!",
                      condition_is_negated(condition) ? "with" : "without");
    if (bytes_equal(value, bytes_of("(empty)")))
        return advise(hint, "(empty) only stands for an empty text, so write '%s%s='", field.text, sign);
    if (is_range(condition, &hint->is_certain))
        return advise(hint, "a range is plain text, so compare numbers with <, <=, > and >=");
    return value.size > 1 && is_wildcard_or_list(value) &&
           advise(hint,
                  "%s= compares the whole text as it stands, so write a wildcard or a list as '%s%s~REGEX'",
                  sign, field.text, sign);
}

bool condition_hint_find(const struct condition *condition, struct condition_hint *hint)
{
    static const char *const ands[] = {" and ", " AND ", " && ", "&&", NULL};
    static const char *const ors[] = {" or ", " OR ", " || ", "||", NULL};
    struct bytes value = condition->value;
    bool is_text = condition_is_equality(condition);
    if (!is_text && !condition_is_regex(condition))
        return false;
    struct excerpt field = excerpt_of(condition->field.size ? condition->field : bytes_of("FIELD"));
    const char *sign = condition_is_negated(condition) ? "!" : "";
    if (joins(value, ands, &hint->is_certain))
        return advise(hint, "it is one condition, so give each its own --where");
    if (joins(value, ors, &hint->is_certain))
        return advise(
            hint,
            "conditions cannot be joined by \"or\"; to %s either value of one field, write '%s%s~^(a|b)$'",
            condition_is_negated(condition) ? "leave out" : "choose", field.text, sign);
    /* A regex may look for quotes or for 5xx within a message. */
    if (is_quoted(value)) {
        hint->is_certain = is_text;
        return advise(hint, "the quotes are a part of the value, so leave them out");
    }
    int digits = status_class_digits(value, is_text ? "xX*?._" : "xX");
    if (digits > 0) {
        hint->is_certain = is_text ? !names_classes(condition->field) : names_statuses(condition->field);
        return advise(hint, "%c stands only for itself, so write a class of statuses as '%s%s~^%.*s'",
                      value.data[2], field.text, sign, digits, (const char *)value.data);
    }
    return is_text && find_for_text(condition, hint);
}

static void doubt(struct bytes text, bool negated, const struct condition_hint *hint,
                  struct late_doubts *doubts)
{
    char cause[WARNING_MAX_TEXT_BYTES];
    (void)snprintf(cause, sizeof cause, "%s: %s; give --lenient if it is meant as it stands",
                   negated ? "it left no event out" : "nothing was counted", hint->text);
    late_doubts_add_option(doubts, "--where=", text, cause);
}

static void warn(struct bytes text, bool negated, const struct condition_hint *hint,
                 struct warnings *warnings)
{
    if (negated)
        warnings_add_general(warnings, "--where '%s' left no event out that would otherwise count: %s",
                             excerpt_of(text).text, hint->text);
    else
        warnings_add_general(warnings, "nothing was counted, perhaps because of --where '%s': %s",
                             excerpt_of(text).text, hint->text);
}

void condition_hints_add(const struct query *query, bool counted_nothing, struct aggregate *total,
                         struct late_doubts *doubts)
{
    for (size_t i = 0; i < query->events.where.count; i++) {
        struct bytes text = query->events.where.items[i];
        struct condition_hint hint;
        if (!condition_hint_find(&query->events.conditions[i], &hint))
            continue;
        bool negated = condition_is_negated(&query->events.conditions[i]);
        if (negated ? aggregate_condition_checks(total)->effects[i] != CONDITION_KEPT_ALL : !counted_nothing)
            continue;
        if (doubts && hint.is_certain)
            doubt(text, negated, &hint, doubts);
        else
            warn(text, negated, &hint, aggregate_warnings(total));
    }
}
