/* Runs a plan's measures over one span. Runs on whichever thread holds the tally. */
#include "server/measure/tally.h"

#include <stdlib.h>

#include "server/measure/plan_parts.h"

/* Several passes take turns on a block that stays in a 32 KiB first-level cache. */
#define SHARED_BLOCK_BYTES (16 * KIB)

struct tally {
    struct plan *plan;
    struct tally *next_spare;
    struct census census;
};

static struct tally *take_spare(struct plan *plan)
{
    pthread_mutex_lock(&plan->lock);
    struct tally *tally = plan->spare;
    if (tally)
        plan->spare = tally->next_spare;
    pthread_mutex_unlock(&plan->lock);
    return tally;
}

struct tally *tally_new(struct plan *plan, uint64_t max_line_bytes, struct stop *stop)
{
    (void)max_line_bytes;
    (void)stop;
    struct tally *tally = take_spare(plan);
    if (!tally && !(tally = calloc(1, sizeof *tally)))
        return NULL;
    tally->plan = plan;
    tally_begin(tally, TALLY_AT_START);
    return tally;
}

void tally_free(struct tally *tally)
{
    if (!tally)
        return;
    struct plan *plan = tally->plan;
    pthread_mutex_lock(&plan->lock);
    tally->next_spare = plan->spare;
    plan->spare = tally;
    pthread_mutex_unlock(&plan->lock);
}

void tally_destroy_spares(struct plan *plan)
{
    for (struct tally *tally; (tally = take_spare(plan));)
        free(tally);
}

void tally_begin(struct tally *tally, int previous)
{
    census_begin(&tally->census, &tally->plan->census, previous == TALLY_AT_START ? '\n' : (uint8_t)previous);
}

void tally_feed(struct tally *tally, struct bytes data)
{
    uint64_t block_bytes = census_plan_passes(&tally->plan->census) > 1 ? SHARED_BLOCK_BYTES : data.size;
    while (data.size > 0) {
        struct bytes block = bytes_first(data, block_bytes);
        census_feed(&tally->census, block);
        data = bytes_after(data, block.size);
    }
}

bool tally_in_line(const struct tally *tally)
{
    (void)tally;
    return false;
}

void tally_overrun(struct tally *tally, struct bytes data)
{
    (void)tally;
    (void)data;
}

void tally_end(struct tally *tally)
{
    (void)tally;
}

void tally_collect(const struct tally *tally, uint64_t *counts, struct outcome *outcome)
{
    (void)outcome;
    const struct plan *plan = tally->plan;
    for (size_t i = 0; i < plan->measure_count; i++)
        counts[i] += census_count(&tally->census, plan->measures[i].kind, plan->measures[i].byte);
}
