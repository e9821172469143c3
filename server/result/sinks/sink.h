/* A sink takes the chosen events of a query, and keeps a state that merges in any order. An aggregate holds
 * the state of each sink that its query wants, so spans, the store, shards and daemons need not know the
 * sinks. */
#ifndef HAYRAKE_RESULT_SINKS_SINK_H
#define HAYRAKE_RESULT_SINKS_SINK_H

#include "server/expression/batch.h"
#include "server/expression/byte_counts.h"
#include "server/result/sinks/position.h"
#include "server/result/sinks/schema.h"

/* The table of sinks, in the order in which they get a batch. NAME_sink is in a file of this folder. Those
 * that list every field come last, since that scans an event again. */
#define SINKS(X)                                                                                             \
    X(examples)                                                                                              \
    X(groups)                                                                                                \
    X(field_list)                                                                                            \
    X(contrast)                                                                                              \
    X(facets)

/* An encoded aggregate starts with a bit for each part that it has. Stored results depend on these values, so
 * a part whose form changes takes a new bit, as does a new kind of state. */
enum {
    PART_COUNTS = 1 << 0,
    PART_NOTES = 1 << 1, /* with the examples among them */
    PART_GROUPS = 1 << 2,
    PART_CONDITIONS = 1 << 3,
    PART_READING = 1 << 4,
    PART_FACETS = 1 << 5,
    PART_CONTRAST = 1 << 6
};

/* A kind of state. It reserves its memory before it grows, under the quota that it is given or else under
 * --max-memory. Failure is sticky. One thread uses a state at a time. */
struct state_type {
    unsigned part;
    /* Both arguments outlive the state, and `quota` may be NULL. NULL when out of memory. */
    void *(*create)(const struct schema *schema, struct quota *quota);
    void (*destroy)(void *state);
    void (*clear)(void *state);
    /* Whether nothing was lost. If something was, the cause goes to `outcome`. */
    bool (*check)(const void *state, struct outcome *outcome);
    /* Leaves `other` empty. `origin` names it if it is a finished row that joins a total, and is NULL
     * otherwise. False if some of it was lost. */
    bool (*merge)(void *state, void *other, const struct origin *origin);
    /* The bytes read the same on every machine. */
    void (*encode)(const void *state, struct buffer *out);
    /* Adds what it takes off `in`, which may hold anything. */
    void (*decode)(void *state, struct wire *in);
    /* Marks a total as that of the daemon `server`, which has that `place` in a fleet. */
    void (*set_server)(void *state, const struct schema *schema, struct bytes server, size_t place);
    /* The positions whose lines are to be numbered, and then NULL. It is NULL itself if the state has none.
     */
    struct position *(*position)(void *state, size_t index);
};

/* What a sink is planned from. All but `query` outlives the plan. */
struct sink_setup {
    const struct query *query;
    struct tree *tree;
    const struct byte_plan *bytes;
    const size_t *pattern_places;    /* of each pattern among the query's measures */
    const struct formulas *formulas; /* or NULL */
};

/* One sink, as one thread at a time uses it. */
struct sink_run {
    const struct sink *sink;
    void *plan; /* shared with other threads, and read-only */
    size_t scratch_bytes;
    void *scratch; /* zeroed at first, and charged to --max-memory */
    void *state;
    const struct schema *schema;
};

struct sink {
    /* It may depend only on what query_add_plan_key() covers. */
    bool (*is_wanted)(const struct query *query);
    const struct state_type *state; /* sinks that are never wanted together may share one */
    /* Adds the nodes that it needs to the tree, and sets `scratch_bytes` and `plan`, which the caller
     * free()s. This call and those after add() may be NULL. */
    bool (*plan)(struct sink_run *run, const struct sink_setup *setup, struct error *error);
    /* The batch's selection has the chosen events, and stays as it is. */
    void (*add)(const struct sink_run *run, struct batch *batch);
    /* After a span's last batch: moves what the scratch space still holds to the state. */
    void (*finish)(const struct sink_run *run, struct batch *batch);
    /* Sees all the events of a batch, chosen or not, after any `add` for them. */
    void (*pass)(const struct sink_run *run, const struct event_batch *events);
    /* The pipeline may call it in place of add(), before anything else, if only the window chooses
     * events. It extracts every selected event, and adds those in the window. */
    void (*extract_and_add)(const struct sink_run *run, struct batch *batch);
};

#define SINK_DECLARATION(name) extern const struct sink name##_sink;
#define SINK_ID(name) SINK_##name,
SINKS(SINK_DECLARATION)
enum {
    SINKS(SINK_ID) SINK_COUNT
};
extern const struct sink *const sinks[SINK_COUNT];

/* Its state is a `struct groups`. */
extern const struct state_type groups_state;

#endif
