/* The counts of a version 1 result, by the number of their measure. Only those that are not zero take time
 * and memory, since a query may have 100,000 patterns of which a file holds few. Private to the aggregate. */
#ifndef HAYRAKE_RESULT_COUNTS_H
#define HAYRAKE_RESULT_COUNTS_H

#include "proto/base/wire.h"

struct counts_slot {
    uint64_t count; /* 0 if the slot is free */
    size_t measure;
};

/* A hash table. A zeroed one is empty. */
struct counts {
    struct counts_slot *slots;
    size_t capacity, used;
    bool failed; /* memory ran out, and a count was lost */
};

void counts_fini(struct counts *counts);
void counts_clear(struct counts *counts);

/* A count stops at UINT64_MAX. */
void counts_add(struct counts *counts, size_t measure, uint64_t count);
uint64_t counts_get(const struct counts *counts, size_t measure);
void counts_merge(struct counts *into, const struct counts *from);

void counts_encode(const struct counts *counts, struct buffer *out);
/* Adds what it reads to `counts`. */
void counts_decode(struct counts *counts, size_t measure_count, struct wire *wire);

#endif
