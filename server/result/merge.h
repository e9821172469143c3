/* Joins the results of shards, or of daemons, into the result of one run. Each is added as it comes, and only
 * its rows outlast that. One thread uses a merge at a time. */
#ifndef HAYRAKE_RESULT_MERGE_H
#define HAYRAKE_RESULT_MERGE_H

#include "server/result/result.h"

/* A zeroed merge may be finished. */
struct merge {
    struct result *result;

    /* Private. */
    struct merge_part *parts;
    size_t part_count;
    uint64_t *counts; /* the total of each measure that is a count */
    bool is_of_daemons;
};

/* For the answers of `count` daemons, whose names outlive `result`. That is empty, and gets them. False when
 * out of memory. */
bool merge_init(struct merge *merge, struct result *result, size_t count);
/* Takes the rows of the daemon `name`, which has that `place` among them. If its answer does not fit, a row
 * says so. */
void merge_add_daemon(struct merge *merge, size_t place, const char *name, struct result *answer);
/* Gives the daemon a last row, with a problem of its own. */
void merge_fail_daemon(struct merge *merge, size_t place, const char *name, const struct outcome *outcome);

/* For `count` shards. The first stands for the query of all, and becomes the merged result. Each `name` is
 * that of a shard's file, and outlives the merge. */
bool merge_init_with_shard(struct merge *merge, size_t count, const char *name, struct result *first,
                           struct error *error);
/* Takes the rows of a later shard, whose `place` is its file's among them. */
bool merge_add_shard(struct merge *merge, size_t place, const char *name, struct result *shard,
                     struct error *error);

/* Gives the result its rows, in the order of one run, and finishes its summary. */
bool merge_finish(struct merge *merge, struct error *error);
/* It leaves the result to the caller. */
void merge_fini(struct merge *merge);

/* Turns a mergeable result into the one that a run without --mergeable gives. It leaves others alone. */
bool merge_alone(struct result *result, struct error *error);

#endif
