/* The groups of a result as they are shown: in order of time, then of the first measure from the largest, and
 * then of the keys' bytes, with null last. Under patterns alone, a group with no match is left out. Every
 * view is made from a table. One thread uses a table at a time, even to read it. */
#ifndef HAYRAKE_RESULT_TABLE_H
#define HAYRAKE_RESULT_TABLE_H

#include "proto/time/time_text.h"
#include "server/result/value.h"

/* The most empty periods that are filled in. A gap that does not fit in what is left of them stays a gap. */
#define TABLE_MAX_EMPTY_PERIODS 10000

struct table;

/* Keeps the `top` largest groups, or all if that is 0. With periods and other keys, it keeps the groups of
 * the `top` keys that are largest over all periods. `schema` and `groups`
 * outlive the table. NULL when out of memory. */
struct table *table_new(const struct schema *schema, const struct groups *groups, uint64_t top);
/* The same groups with another `top`, which is not 0. It ends any cursor of `table`. NULL when out of memory,
 * or if table_can_cut() is false. */
struct table *table_new_cut(struct table *table, uint64_t top);
/* False for a table that was read from a document, since the rest can only be summed up from state. */
bool table_can_cut(const struct table *table);
void table_free(struct table *table);

/* A table that is read from a document is given its rows in order, with keys as key.h joins them, and then
 * what was cut (`other` is NULL if it had no `top`). All is copied. False or NULL when out of memory. */
struct table *table_new_stored(const struct schema *schema);
bool table_store_row(struct table *table, struct bytes key, const struct values *values);
bool table_store_end(struct table *table, uint64_t group_count, const struct values *other);

size_t table_row_count(const struct table *table);
/* The number of groups before the cut. */
uint64_t table_group_count(const struct table *table);
/* The measures of all that was cut, or NULL if there is no `top`. */
const struct values *table_other(const struct table *table);
/* With periods and other keys: what was cut, as a row for each period, whose other keys are null. NULL if
 * nothing was cut, or if that is not known. It belongs to `table`. */
const struct table *table_other_by_period(const struct table *table);
/* With periods: their length, which is chosen by now even for `auto`. */
struct period table_period(const struct table *table);

struct table_row {
    int64_t time_ns;                    /* the start of its period, or TIME_NONE */
    struct bytes keys[SCHEMA_MAX_KEYS]; /* as text, times too; `data` is NULL for null */
    const struct values *values;        /* read them with values_get() */
    bool is_filler;                     /* an empty period, whose other keys are null */
};

struct table_cursor {
    struct table_row row;

    /* Private. */
    const struct table *table;
    size_t index;
    int64_t next_period_ns, gap_end_ns;
    uint64_t fillers_left;
    struct time_text times[2];
};

/* With `fills`, a period without groups gets a filler, within the query's window if it has one, and else
 * between the first group and the last. A table from which groups were cut has none, since a period without a
 * row need not be empty. */
void table_cursor_init(struct table_cursor *cursor, const struct table *table, bool fills);
/* The next row, which lives until any cursor of the table moves; or NULL. */
const struct table_row *table_next(struct table_cursor *cursor);

#endif
