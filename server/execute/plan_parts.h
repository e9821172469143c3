/* The inside of a plan, which only plan.c and tally.c see. */
#ifndef HAYRAKE_EXECUTE_PLAN_PARTS_H
#define HAYRAKE_EXECUTE_PLAN_PARTS_H

#include <pthread.h>
#include <stdatomic.h>

#include "server/execute/event_plan.h"
#include "server/execute/legacy_words.h"
#include "server/execute/plan.h"
#include "server/expression/byte_counts.h"
#include "server/match/patterns.h"

struct tally;

struct planned_measure {
    size_t place; /* among the query's measures */
    enum measure_kind kind;
    uint8_t byte;
};

struct plan {
    atomic_size_t references;
    struct byte_plan bytes;
    struct legacy_words legacy_words;
    struct patterns *patterns; /* or NULL */
    struct event_plan *events; /* NULL unless the query reads events */
    struct formulas *formulas; /* or NULL */
    struct reservation memory; /* the patterns and the formulas have their own */

    pthread_mutex_t lock; /* guards the spares */
    struct tally *spare;  /* a list of tallies that were freed */
    size_t spare_count;
    atomic_size_t spare_bytes;

    size_t *pattern_places; /* of each pattern among the query's measures */
    size_t measure_count;   /* of the others */
    struct planned_measure measures[];
};

/* For the plan's last release. */
void tally_destroy_spares(struct plan *plan);

#endif
