/* Comparisons whose text suggests a habit from another language, as the wildcard of path=/api/x* does. Each
 * can be read as it stands, or as it suggests. It is a mistake if no event of the whole run fits it as it
 * stands, and some event fits what it suggests. So a true count of zero stays complete, and so does the
 * search for a text that a log really has. Safe on any thread. */
#ifndef HAYRAKE_RESULT_HABITS_H
#define HAYRAKE_RESULT_HABITS_H

#include "server/result/hints.h"

/* Each costs a test of every event, so the later ones of a query are not checked. */
#define HABITS_MAX 32

enum habit_kind {
    HABIT_NONE,
    HABIT_STATUSES,      /* 5xx */
    HABIT_RANGE,         /* 500-599 */
    HABIT_GLOB,          /* /c* */
    HABIT_LIST,          /* 500,503 */
    HABIT_MISSING,       /* (none) */
    HABIT_BASIC_REGEX,   /* ERROR\|WARN */
    HABIT_CONSTANT_FIELD /* "method" = "GET", or 9 = 500 for a column */
};

/* It borrows from the query. */
struct habit {
    enum habit_kind kind;
    size_t place;        /* among the condition checks, after those of the filter */
    struct bytes source; /* the value of its option */

    const struct expression *expression; /* or NULL for a --where */
    const struct term *subject;          /* what is compared, or NULL if that is `field` */
    struct bytes field;
    const char *sign; /* "=", "like" or "~" */
    struct bytes value;
    bool is_negated;
};

struct habits {
    size_t count;
    struct habit items[HABITS_MAX];
};

/* Their order does not depend on that of options of different kinds, which a stored result does not keep. */
void habits_find(const struct query *query, struct habits *habits);

/* Adds the text that the habit suggests, and gives the sign to compare with it. Not for HABIT_MISSING and
 * HABIT_CONSTANT_FIELD, which ask whether there is a value. */
const char *habit_add_suggested(const struct habit *habit, struct buffer *text);

#endif
