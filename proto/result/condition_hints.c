/* Hints about conditions that chose nothing. Runs on any thread. */
#include "proto/result/condition_hints.h"

#include "proto/base/text.h"
#include "proto/query/condition.h"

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

static bool is_status_class(struct bytes value)
{
    return value.size == 3 && byte_is_one_of(value.data[0], "12345") &&
           byte_is_one_of(value.data[1], "xX0123456789") && byte_is_one_of(value.data[2], "xX");
}

/* NULL if nothing suggests a cause. */
static const char *advice_for(const struct condition *condition)
{
    struct bytes value = condition->value;
    if (value.size < 2 || (condition->comparison != COMPARE_EQUAL && condition->comparison != COMPARE_MATCH))
        return NULL;
    if (joins(value, " and ", " AND ", "&&"))
        return "it is one condition, so give each its own --where";
    if (joins(value, " or ", " OR ", "||"))
        return "it is one condition, so write either value as FIELD~^(a|b)$";
    if (byte_is_one_of(value.data[0], "\"'") && value.data[value.size - 1] == value.data[0])
        return "the quotes are a part of the value, so leave them out";
    if (is_status_class(value))
        return "x is a plain letter, so write a class of statuses as FIELD~^5 or FIELD>=500";
    if (condition->comparison == COMPARE_EQUAL &&
        (holds(value, "*") || holds(value, "|") || holds(value, ",")))
        return "= compares the whole text as it stands, so write a wildcard or a list as FIELD~REGEX";
    return NULL;
}

void condition_hints_add(const struct query *query, struct warnings *warnings)
{
    for (size_t i = 0; i < query->events.where.count; i++) {
        struct bytes text = query->events.where.items[i];
        struct condition condition;
        struct error unused;
        const char *advice = condition_parse(text, &condition, &unused) ? advice_for(&condition) : NULL;
        if (advice) {
            warnings_add_general(warnings, "nothing was counted, perhaps because of --where '%s': %s",
                                 excerpt_of(text).text, advice);
            return;
        }
    }
}
