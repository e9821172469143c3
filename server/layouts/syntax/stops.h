/* The key index of a stretch of a block, and a reader's place among its stops. */
#ifndef HAYRAKE_LAYOUTS_SYNTAX_STOPS_H
#define HAYRAKE_LAYOUTS_SYNTAX_STOPS_H

#include "kernels/key_index.h"
#include "server/layouts/syntax/marks.h"

/* A longer text is not indexed. */
#define STOPS_MAX_BYTES ((size_t)(32 * KIB))
/* Nor is one after which fewer bytes may be read. */
#define STOPS_SLACK_BYTES (KEY_INDEX_STEP_BYTES + KEY_INDEX_AHEAD_BYTES + 1)

/* Zero it to start. */
struct stops {
    key_index_kernel *kernel; /* that made the index, with `prints` */
    const struct key_prints *prints;
    struct bytes stretch;
    size_t used_bytes;    /* of the stretch, by the texts that were read */
    const uint16_t *next; /* where the last reader left off */
    struct stops_memory {
        /* Between a 0 and a UINT16_MAX, so that a search needs no bounds. */
        uint16_t list[STOPS_MAX_BYTES + KEY_INDEX_SPARE_STOPS + 2];
        uint8_t faults[STOPS_MAX_BYTES / 8], runs[STOPS_MAX_BYTES / 8 + 2 * sizeof(uint64_t)];
    } * memory; /* from malloc at first use */
};

/* The prints that every key fits. */
extern const struct key_prints stops_at_every_key;

/* Due whenever the indexed bytes may have been replaced. */
static inline void stops_forget(struct stops *stops)
{
    stops->stretch = (struct bytes){0};
}

/* Indexes `text`, and some of what follows it. False if that cannot be done, as with a NULL `kernel`. */
bool stops_renew(struct stops *stops, key_index_kernel *kernel, const struct key_prints *prints,
                 struct bytes text, const uint8_t *readable_end);

/* Whether the index has the text, and the byte after it. */
static inline bool stops_cover(const struct stops *stops, key_index_kernel *kernel,
                               const struct key_prints *prints, struct bytes text)
{
    uintptr_t offset = (uintptr_t)text.data - (uintptr_t)stops->stretch.data;
    return offset < stops->stretch.size && text.size < stops->stretch.size - offset &&
           stops->kernel == kernel && stops->prints == prints;
}

/* The first stop at or after `offset`. */
ALWAYS_INLINE const uint16_t *stops_from(const struct stops *stops, size_t offset)
{
    const uint16_t *stop = stops->next;
    if (!LIKELY(stop[-1] < offset))
        stop = stops->memory->list + 1;
    while (*stop < offset)
        stop++;
    return stop;
}

ALWAYS_INLINE bool mask_has(const uint8_t *mask, size_t offset)
{
    return mask[offset / 8] >> offset % 8 & 1;
}

/* The first byte from `offset` on that is in no run. The end of the stretch is in none. */
ALWAYS_INLINE size_t stops_run_end(const struct stops_memory *memory, size_t offset)
{
    for (;; offset += 64 - offset % 8) {
        uint64_t others = ~load_eight(memory->runs + offset / 8) >> offset % 8;
        if (LIKELY(others != 0))
            return offset + (unsigned)__builtin_ctzll(others);
    }
}

#endif
