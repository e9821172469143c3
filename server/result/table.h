/* The groups of a result as they are shown: in order of time, then of the first measure from the largest, and
 * then of the keys' bytes, with null last. The order of --sort comes before all of those. Under patterns
 * alone, a group with no match is left out, as is one that --having does not keep. Every view is made from a
 * table. One thread uses a table at a time, even to read it. */
#ifndef HAYRAKE_RESULT_TABLE_H
#define HAYRAKE_RESULT_TABLE_H

#include "proto/time/time_text.h"
#include "server/result/ranking.h"

/* The most empty periods that are filled in. A gap that does not fit in what is left of them stays a gap. */
#define TABLE_MAX_EMPTY_PERIODS 10000

struct table {
    const struct schema *schema;
    size_t row_count;
    uint64_t group_count;    /* before the cut */
    struct period period;    /* with periods: their length, which is chosen by now even for `auto` */
    bool has_guessed_period; /* from the rows of a document that did not state it */
    bool has_other;          /* it has a `top` */
    struct values other;     /* the measures of all that was cut */
    bool has_total;          /* making the `top` has also summed up all groups; never with formulas */
    struct values total;     /* that sum, which the table's owner may take */
    /* With periods and other keys: what was cut, as a row for each period, whose other keys are null. NULL if
     * nothing was cut, or if that is not known. */
    struct table *other_by_period;
    /* NULL if it was read from a document. It cannot then be cut again, since only state can sum up the rest.
     */
    const struct groups *groups;
    bool has_lost_values; /* memory ran out while its rows were read */

    /* Private. */
    struct ranking ranking;   /* the groups that are shown */
    bool is_sorted;           /* put off, since a view may only cut the table further */
    struct values row_values; /* with room for every measure */
    /* With formulas: the rows from `first_loaded` on, and an empty period. */
    struct group_batch *batch, *filler;
    size_t first_loaded;
    struct groups *own_groups; /* what `groups` points to, if they were made for this table */
    struct buffer stored;      /* a `struct stored_group` for each row that was read from a document */
};

struct stored_group {
    struct bytes key; /* it follows the values, in their block */
    struct values values;
};

/* Keeps the `top` largest groups, or all if that is 0. With periods and other keys, it keeps the groups of
 * the `top` keys that are largest over all periods, unless it has --sort. `schema` and `groups`
 * outlive the table. NULL when out of memory. */
struct table *table_new(const struct schema *schema, const struct groups *groups, uint64_t top);
/* The same groups with another `top`, which is not 0. It ends any cursor of `table`. NULL when out of memory,
 * or if the table has no `groups`. */
struct table *table_new_cut(struct table *table, uint64_t top);
/* A row for each period of a table that has `groups`, whose other keys are null. NULL when out of memory. */
struct table *table_new_of_periods(const struct table *table);
void table_free(struct table *table);

/* A table that is read from a document is given copies of its rows in order, with keys as key.h joins them.
 * Its reader sets the fields that say what was cut. False or NULL when out of memory. */
struct table *table_new_stored(const struct schema *schema);
bool table_store_row(struct table *table, struct bytes key, const struct values *values);
void table_store_end(struct table *table);

/* The start of the period of a row, or TIME_NONE. The rows are in order once a cursor has begun. */
int64_t table_time_of(const struct table *table, size_t index);

/* Whether the window leaves out a part of the period that starts then. */
bool table_period_is_partial(const struct table *table, int64_t start_ns);

struct table_row {
    int64_t time_ns;                    /* the start of its period, or TIME_NONE */
    struct bytes keys[SCHEMA_MAX_KEYS]; /* as text, times too; `data` is NULL for null */
    const struct values *values;        /* read them with values_get() */
    bool is_partial;                    /* the window cuts its period */
    bool is_filler;                     /* an empty period, whose other keys are null */
};

struct table_cursor {
    struct table_row row;
    const struct table *table;
    size_t index; /* of the next row that is no filler */

    /* Private. */
    int64_t next_period_ns, gap_end_ns;
    uint64_t fillers_left;
    struct time_text times[2];
};

/* With `fills`, a period without groups gets a filler, within the query's window if it has one, and else
 * between the first group and the last. A table with --sort, or from which groups were cut or dropped, has
 * none, since a period without a row need not be empty. */
void table_cursor_init(struct table_cursor *cursor, const struct table *table, bool fills);
/* The next row, which lives until any cursor of the table moves; or NULL. */
const struct table_row *table_next(struct table_cursor *cursor);

/* Whether slices of the table would give the same rows as this new cursor. */
bool table_can_be_sliced(const struct table_cursor *cursor);
/* A slice is a table of some of the rows of another. Each slice may be read on a thread of its own. */
void table_slice_init(struct table *slice, const struct table *table, size_t first, size_t count);
/* It may be called twice. */
void table_slice_fini(struct table *slice);

#endif
