/* Hints at habits from other tools, which give a plausible number that was not meant. Each call is for a
 * whole run. A certain mistake is a doubt, unless `doubts` is NULL, and any other hint is a general warning.
 */
#ifndef HAYRAKE_RESULT_HINTS_H
#define HAYRAKE_RESULT_HINTS_H

#include "server/result/doubts.h"

/* A list of thousands of patterns must not push out the other warnings. */
#define PATTERN_HINTS_MAX 3

struct condition_hint {
    char text[WARNING_MAX_TEXT_BYTES / 2]; /* the cause, and what to write; safe to show */
    bool is_certain;                       /* nobody means the text as it stands */
};

/* Whether the text of a condition suggests such a habit. */
bool condition_hint_find(const struct condition *condition, struct condition_hint *hint);

/* Whether it is a class such as 5xx, a range that cannot be a value, or a way to show that there is none. */
bool condition_value_is_class(struct bytes value);
bool condition_is_sure_range(const struct condition *condition);
bool condition_value_spells_missing(struct bytes value);

/* The same as condition_hint_find(), for a comparison within the term that is negated, as in status != "5xx".
 */
bool condition_hint_find_negated(const struct term *term, struct condition_hint *hint);

/* Looks at the habits that the events prove to be mistakes, at the negated conditions that left no event out,
 * and at the others if nothing was counted. */
void condition_hints_add(const struct query *query, bool counted_nothing, struct aggregate *total,
                         struct late_doubts *doubts);

/* Refuses the edges of a word as grep writes them, which PCRE2 takes for plain signs, in any regex of the
 * query. */
bool pattern_hints_check(const struct query *query, struct error *error);

/* For a pattern of `query` that matched nothing. Tells whether its text suggests a cause. */
bool pattern_hints_add(const struct query *query, struct bytes pattern, struct warnings *warnings);

/* Looks for globs that can match nothing, among the `options` of a heading. */
void glob_hints_add(const struct string_list *options, struct late_doubts *doubts, struct warnings *warnings);

#endif
