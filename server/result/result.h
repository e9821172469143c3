/* The parts of a result: its heading, its rows, and their summary. */
#ifndef HAYRAKE_RESULT_RESULT_H
#define HAYRAKE_RESULT_RESULT_H

#include "server/result/doubts.h"
#include "server/result/explain/findings.h"
#include "server/result/facet_list.h"
#include "server/result/table.h"
#include "server/result/traffic.h"

#define RESULT_PLAIN_FORMAT "plain"
#define RESULT_NO_FORMAT "none" /* of a row whose content was never seen */

/* One file or archive member. It borrows everything it points to. */
struct row {
    struct bytes path;
    struct bytes member; /* data is NULL unless the row is an archive member */
    const char *format;  /* the layers, outermost first: "plain", "gzip+tar" */
    enum status status;
    const char *detail;   /* "" when there is none */
    struct values values; /* only if the row is listed */

    /* Shown by a shard alone. */
    uint64_t order; /* the file's place in the whole walk, the same in every shard */
    bool partial;   /* other shards may hold parts of this row; such a row is listed even with --total */

    /* An encoded aggregate. summary_add() takes all of the row's, and leaves what joining its parts needs. */
    struct bytes state;
    /* Usually empty. The items of `values`, which have no texts, if the groups have gone to the summary ahead
     * of the row. */
    struct bytes measured;

    struct bytes server; /* the daemon, in a result of several; data is NULL otherwise */
    uint64_t sequence;   /* its place among the rows, once a summary or a merge has it */
};

static inline struct origin row_origin(const struct row *row)
{
    return (struct origin){row->order, row->sequence, row->path, row->member, row->server};
}

/* A copy, in one block from malloc with all that it points to but `measured`; or NULL. */
struct row *row_copy(const struct row *row);
/* Gives an `ok` row the status `limit` if its values have met one. */
void row_check_values(struct row *row);
size_t row_copy_size(const struct row *row);

/* A zeroed list is empty. */
struct row_list {
    struct row **items; /* from row_copy() */
    size_t count, capacity;
    struct reservation memory; /* whoever adds rows without a bound reserves for them here */
};

/* False when out of memory. */
bool row_list_add(struct row_list *rows, const struct row *row);
void row_list_fini(struct row_list *rows);

/* What a result says before its rows. A zeroed heading may be finished. */
struct heading {
    const struct query *query;
    struct schema schema;
    struct string_list options; /* from query_describe() */
    struct shard shard;
    /* Without events, every measure is a count, which the rows and the total hold in place of the state. */
    bool reads_events;
    bool total_only; /* complete rows are not listed: --total, or the result has groups, facets or findings */
    bool names_servers; /* the rows have a `server` */
    bool is_mergeable;  /* --mergeable: the document has state in place of groups */
};

/* The arguments are those of schema_init(). heading_fini() must follow either way. */
bool heading_init(struct heading *heading, const struct query *query, const struct formulas *planned,
                  struct error *error);
/* Whether the result says if a --fail-if holds. Only a whole run can. */
bool heading_has_verdict(const struct heading *heading);
/* Whether it shows facets, and findings. Only one that is not left to be merged does. */
bool heading_has_facets(const struct heading *heading);
bool heading_has_explanation(const struct heading *heading);
void heading_fini(struct heading *heading);
/* Whether a document lists the row. Other forms leave out a shard's partial rows too with --total. */
bool heading_lists(const struct heading *heading, const struct row *row);

/* What a result says after its rows. A zeroed summary may be finished. */
struct summary {
    uint64_t statuses[STATUS_COUNT];
    bool is_shard, has_files_digest;
    uint64_t listing; /* a shard's digest of every path and size that it saw, its own or not */
    /* There is one if the job was asked for it, and any change to its files would alter it. */
    struct wide_hash files_digest;
    struct traffic fetched;

    /* After summary_finish(), or as a document has them. */
    struct values total;
    struct table *table;      /* NULL unless the schema has keys, and the document has groups */
    struct examples examples; /* in order */
    struct facet_list facets;
    struct explanation explanation;
    struct string_list warnings;       /* lines that are safe to show */
    struct string_list unknown_fields; /* which no event has; the last warnings explain them */
    struct string_list failures;       /* such a line for each --fail-if that holds */
    struct late_doubts late_doubts;    /* rows that follow all the others; see summary_late_row() */
    struct buffer state;               /* of a shard or a mergeable result: all but its partial rows */
    bool has_state;
    bool failed; /* memory ran out, so it cannot be shown */

    /* Until then, for adding what is not a row's: general warnings, and groups that no row will show. */
    struct aggregate *aggregate;
    bool has_streamed;       /* some examples have gone ahead of it */
    struct stop *stop;       /* for the formulas; without one they get the query's --timeout */
    struct helpers *helpers; /* or NULL; they last as long as it does, and help to write it */

    /* Private. */
    const struct heading *heading;
    struct quota *quota;
    struct aggregate *parts, *row;
    struct values row_values;
    struct buffer row_state;
    struct outcome row_outcome;
    uint64_t row_count;
    bool is_summed_up;
    bool has_dropped_groups; /* so that there are none says nothing about the events */
};

/* `heading` and `quota`, which may be NULL, outlive it. False when out of memory; summary_fini() must
 * follow either way. */
bool summary_init(struct summary *summary, const struct heading *heading, struct quota *quota);
void summary_fini(struct summary *summary);

/* Adds the next row from its state, and makes it ready to be shown until the next call. A row that does not
 * fit gets a status that says so. */
void summary_add(struct summary *summary, struct row *row);
/* After the last row: makes the total, the table and the state, which may take a while. Groups that fitted
 * must be shown, so only --max-memory bounds this, unless their formulas are slow. False when out of memory.
 */
bool summary_sum_up(struct summary *summary);
/* After that has failed: empties the total, so that a row that says why can be added. */
void summary_drop_counts(struct summary *summary);
/* The last step. It sums up if that is not yet done. */
void summary_finish(struct summary *summary);

/* For the finished summary of a query that seeks suspects: adds those to it, as suspects_add() does. */
bool summary_add_suspects(const struct summary *summary, struct query *query, struct error *error);

/* For a finished summary: the row of one of its late doubts, which its statuses already count. */
struct row summary_late_row(const struct summary *summary, size_t place);

/* For a finished summary: puts lines that are safe to show before its warnings. */
void summary_put_warnings_first(struct summary *summary, const struct string_list *lines);

/* Whether it skipped something and counted no file. Only the whole run can tell, so a shard never has. */
bool summary_only_skipped(const struct summary *summary);
bool summary_is_complete(const struct summary *summary);
/* Why it is not complete, if no row says so; or NULL. */
const char *summary_problem(const struct summary *summary);

/* A whole result in memory, as a document or a merge gives it. */
struct result {
    struct heading heading;
    struct summary summary;
    struct row_list rows;
    uint64_t event_rules; /* of a shard: two with the same number found their events by the same rules */

    /* What those point to. */
    struct query stated_query;
    struct quota group_quota;
    struct reservation memory;
};

/* With a `query`, which outlives it, the result has a heading and a summary that is not yet finished. NULL on
 * failure. */
struct result *result_new(const struct query *query, struct error *error);
void result_free(struct result *result);

#endif
