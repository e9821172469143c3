/* The counts of many measures, of which most are 0. Its cost follows those that are not. A zeroed table is
 * empty. Those that return false have set the memory's failure. */
#ifndef HAYRAKE_RESULT_GROUPS_COUNTS_H
#define HAYRAKE_RESULT_GROUPS_COUNTS_H

#include "proto/base/wire.h"
#include "server/result/groups/group_memory.h"

struct counts {
    struct counts_slot {
        uint64_t count; /* 0 for a free slot */
        size_t measure;
    } * slots;
    uint32_t capacity, used;
};

void counts_fini(struct counts *counts, struct group_memory *memory);
void counts_clear(struct counts *counts, struct group_memory *memory);

/* A sum stops at UINT64_MAX. */
bool counts_add(struct counts *counts, size_t measure, uint64_t count, struct group_memory *memory);
uint64_t counts_get(const struct counts *counts, size_t measure);
bool counts_merge(struct counts *into, const struct counts *from, struct group_memory *memory);

void counts_encode(const struct counts *counts, struct buffer *out);
/* Adds what it reads. */
void counts_decode(struct counts *counts, size_t measure_count, struct wire *wire,
                   struct group_memory *memory);

#endif
