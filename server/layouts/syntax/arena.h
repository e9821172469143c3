/* Memory for decoded text, which does not move and is all given back at once. A zeroed arena is empty. */
#ifndef HAYRAKE_LAYOUTS_SYNTAX_ARENA_H
#define HAYRAKE_LAYOUTS_SYNTAX_ARENA_H

#include "proto/base/bytes.h"
#include "proto/base/quota.h"

struct text_arena {
    struct text_chunk *chunks; /* the newest first */
    uint8_t *free;
    size_t free_bytes;
    struct reservation memory; /* the sizes of the chunks */
    bool failed;               /* sticky, until its owner clears it */
};

void text_arena_fini(struct text_arena *arena);
/* Forgets all text, and keeps one small chunk. */
void text_arena_clear(struct text_arena *arena);

/* Room for `size` bytes, or NULL. text_arena_commit() then keeps those that were written. */
uint8_t *text_arena_reserve(struct text_arena *arena, size_t size);
struct bytes text_arena_commit(struct text_arena *arena, size_t size);

/* The copy has NULL `data` only if memory ran out. */
struct bytes text_arena_copy(struct text_arena *arena, struct bytes text);
/* The same for two texts with a byte between them. */
struct bytes text_arena_join(struct text_arena *arena, struct bytes first, uint8_t between,
                             struct bytes second);

#endif
