/* The measures that look at bytes and know nothing of patterns: lines, records, bytes, words and byte values.
 * Those that need the same work share it. */
#ifndef HAYRAKE_MEASURE_CENSUS_H
#define HAYRAKE_MEASURE_CENSUS_H

#include "kernels/kernels.h"
#include "proto/query/query.h"

#define BYTE_VALUES 256

/* The kernels that a query's measures need. */
struct census_plan {
    struct kernels kernels;
    bool words;
    size_t value_count;          /* of the byte values to count */
    uint8_t values[BYTE_VALUES]; /* ascending */
    uint8_t places[BYTE_VALUES]; /* of each of those values in `values` */
};

struct census {
    const struct census_plan *plan;
    uint64_t bytes, words;
    uint8_t before, last; /* the byte before the span, and its latest; a newline stands for none */
    uint64_t value_counts[BYTE_VALUES];
};

void census_plan_init(struct census_plan *plan, const struct query *query, const struct kernels *kernels);
/* How many times census_feed() reads its data. */
unsigned census_plan_passes(const struct census_plan *plan);

/* `before` is the byte before the span, or a newline at the start of the content. */
void census_begin(struct census *census, const struct census_plan *plan, uint8_t before);
void census_feed(struct census *census, struct bytes data);
/* The count of one of the plan's measures. */
uint64_t census_count(const struct census *census, enum measure_kind kind, uint8_t byte);

#endif
