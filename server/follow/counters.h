/* The counters of one standing query: a series for each key and measure. Counts are staged while a part of a
 * file is read, and then all kept or all dropped. One thread uses them at a time. */
#ifndef HAYRAKE_FOLLOW_COUNTERS_H
#define HAYRAKE_FOLLOW_COUNTERS_H

#include <sys/queue.h>

#include "proto/base/quota.h"
#include "server/result/aggregate.h"

/* A key with longer labels goes with the rest. */
#define COUNTERS_MAX_LABEL_BYTES (4 * KIB)

struct counter_key;

struct counters {
    size_t key_count;  /* without the key of the rest */
    size_t held_count; /* series that stand still, since they would have to fall */
    uint64_t warnings; /* events that a count warned of */
    int128 staged_warnings;

    /* Private. */
    const struct schema *schema;
    size_t max_keys;
    struct string_list label_names;
    struct reservation memory;
    void *tree;
    STAILQ_HEAD(, counter_key) keys;
    struct counter_key *rest, *staged;
};

/* `schema` outlives them. False when out of memory; counters_fini() must follow either way. */
bool counters_init(struct counters *counters, const struct schema *schema, uint64_t max_series);
void counters_fini(struct counters *counters);

/* Stages the aggregate's values, times `sign`, which is 1 or -1. What it leaves out goes to `outcome`.
 * False when out of memory. */
bool counters_stage(struct counters *counters, struct aggregate *aggregate, int sign,
                    struct outcome *outcome);
void counters_keep_staged(struct counters *counters);
void counters_drop_staged(struct counters *counters);

/* A line for each series, in Prometheus's text format. */
void counters_add_metrics(const struct counters *counters, const char *query_name, struct buffer *out);

void counters_encode(const struct counters *counters, struct buffer *out);
/* Into new counters of the same schema. Every series is kept, even past a limit that was lowered. */
void counters_decode(struct counters *counters, struct wire *in);

#endif
