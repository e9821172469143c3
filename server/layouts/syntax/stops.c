/* Indexes a stretch at a time. One thread at a time. */
#include "server/layouts/syntax/stops.h"

#include <stdlib.h>

/* Small enough that the text is still in the first-level cache when it is read. */
#define USUAL_STRETCH_BYTES ((size_t)(8 * KIB))

#define EVERY_NIBBLE                                                                                         \
    {                                                                                                        \
        1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1                                                       \
    }
const struct key_prints stops_at_every_key = {{EVERY_NIBBLE, EVERY_NIBBLE, EVERY_NIBBLE}};

static size_t least_of(size_t a, size_t b)
{
    return a < b ? a : b;
}

/* A stretch is twice what was used of the last one, so little is wasted where few lines are read, or where
 * each needs an index of its own. */
bool stops_renew(struct stops *stops, key_index_kernel *kernel, const struct key_prints *prints,
                 struct bytes text, const uint8_t *readable_end)
{
    size_t readable = (size_t)(readable_end - text.data);
    if (!kernel || text.size >= STOPS_MAX_BYTES || readable < text.size + STOPS_SLACK_BYTES ||
        (!stops->memory && !(stops->memory = malloc(sizeof *stops->memory))))
        return false;
    size_t wanted =
        least_of(least_of(2 * stops->used_bytes, USUAL_STRETCH_BYTES), readable - STOPS_SLACK_BYTES);
    size_t steps = (wanted > text.size ? wanted : text.size) / KEY_INDEX_STEP_BYTES + 1;
    struct stops_memory *memory = stops->memory;
    uint16_t *first = memory->list + 1;
    first[-1] = 0;
    first[kernel(text.data, steps, prints, &(struct key_index){first, memory->faults, memory->runs})] =
        UINT16_MAX;
    memset(memory->runs + steps * sizeof(uint64_t), 0, 2 * sizeof(uint64_t));
    *stops = (struct stops){kernel, prints, {text.data, steps * KEY_INDEX_STEP_BYTES}, 0, first, memory};
    return true;
}
