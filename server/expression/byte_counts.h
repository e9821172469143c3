/* The measures that look at bytes and know nothing of patterns: lines, records, bytes, words and byte values.
 * Those that need the same work share it. */
#ifndef HAYRAKE_EXPRESSION_BYTE_COUNTS_H
#define HAYRAKE_EXPRESSION_BYTE_COUNTS_H

#include "kernels/kernels.h"
#include "proto/query/query.h"

#define BYTE_VALUES 256

/* The kernels that a query's measures need. */
struct byte_plan {
    struct kernels kernels;
    bool words;
    size_t value_count;          /* of the byte values to count */
    uint8_t values[BYTE_VALUES]; /* ascending */
    uint8_t places[BYTE_VALUES]; /* of each of those values in `values` */
};

struct byte_counts {
    const struct byte_plan *plan;
    uint64_t bytes, words;
    uint8_t before, last; /* the byte before the span, and its latest; a newline stands for none */
    uint64_t value_counts[BYTE_VALUES];
};

void byte_plan_init(struct byte_plan *plan, const struct query *query, const struct kernels *kernels);
/* How many times byte_counts_feed() reads its data. */
unsigned byte_plan_passes(const struct byte_plan *plan);

/* `before` is the byte before the span, or a newline at the start of the content. */
void byte_counts_begin(struct byte_counts *counts, const struct byte_plan *plan, uint8_t before);
void byte_counts_feed(struct byte_counts *counts, struct bytes data);
/* The count of one of the plan's measures. */
uint64_t byte_counts_get(const struct byte_counts *counts, enum measure_kind kind, uint8_t byte);

#endif
