/* The parts of a result: its rows and their summary. */
#ifndef HAYRAKE_RESULT_RESULT_H
#define HAYRAKE_RESULT_RESULT_H

#include "proto/result/aggregate.h"

#define RESULT_VERSION 1
#define RESULT_PLAIN_FORMAT "plain"
#define RESULT_NO_FORMAT "none" /* of a row whose content was never seen */

/* One file or archive member. It borrows everything it points to. */
struct row {
    struct bytes path;
    struct bytes member; /* data is NULL unless the row is an archive member */
    const char *format;  /* the layers, outermost first: "plain", "gzip+tar" */
    enum status status;
    const char *detail;     /* "" when there is none */
    const uint64_t *counts; /* one for each measure */

    /* Shown by a shard alone. */
    uint64_t order; /* the file's place in the whole walk, the same in every shard */
    bool partial;   /* other shards may hold parts of this row; such a row is listed even with --total */

    struct bytes state; /* its encoded aggregate */
};

/* What a result says before its rows. It borrows everything it points to. */
struct heading {
    const struct string_list *keys;
    const struct string_list *options; /* from query_describe() */
    struct shard shard;
    bool total_only;
};

/* What a result says after its rows. */
struct summary {
    uint64_t *total; /* one for each measure */
    size_t measure_count;
    uint64_t statuses[STATUS_COUNT];
    bool is_shard;
    uint64_t listing; /* a shard's digest of every path and size that it saw, its own or not */

    struct aggregate *aggregate; /* of all the rows; NULL in a result that was read back */
    struct string_list warnings; /* after summary_finish() */
};

bool summary_init(struct summary *summary, size_t measure_count);
void summary_fini(struct summary *summary);
void summary_add(struct summary *summary, const struct row *row);
/* After the last row. False when out of memory. */
bool summary_finish(struct summary *summary);

/* Whether it skipped something and counted no file. Only the whole run can tell, so a shard never has. */
bool summary_only_skipped(const struct summary *summary);
bool summary_is_complete(const struct summary *summary);

#endif
