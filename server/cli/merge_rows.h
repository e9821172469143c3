/* Joins the rows of shards into those of one whole run. Private to the merge. */
#ifndef HAYRAKE_CLI_MERGE_ROWS_H
#define HAYRAKE_CLI_MERGE_ROWS_H

#include "server/result/document/document.h"

/* What is kept of a shard's document once its total has been added. */
struct merged_shard {
    const char *path;
    struct shard shard;
    uint64_t listing;
    bool was_cancelled;
    struct document_rows rows;
};

/* A row's place among those of all the shards. */
struct merged_row {
    struct row *row;
    const struct merged_shard *shard;
    size_t sequence;         /* keeps an archive's members in their order, since qsort() is not stable */
    size_t cancelled_parts;  /* of those joined in it, how many came from shards that were cancelled */
    struct aggregate *parts; /* of a partial row, while they are joined */
    struct values values;    /* of a partial row, once they are */
    char *verdict;           /* its detail, if its joined parts are in doubt; or NULL */
};

/* Set the first four fields, and zero the rest. */
struct merged_rows {
    const struct merged_shard *shards; /* by index */
    size_t shard_count;
    const struct schema *schema;
    struct summary
        *summary; /* with the statuses of all the shards; it gets the state of their partial rows */

    struct merged_row *items; /* in the order of the walk */
    size_t count;

    /* Private. */
    size_t cancelled_shard_count;
    bool has_dissent;
    struct reservation memory; /* for `items` */
};

bool merged_rows_join(struct merged_rows *rows, struct error *error);
void merged_rows_fini(struct merged_rows *rows);

/* The first shard that saw every file, if `shard` did too but saw other files or sizes; or NULL. */
const struct merged_shard *merged_rows_find_dissent(const struct merged_rows *rows,
                                                    const struct merged_shard *shard);

#endif
