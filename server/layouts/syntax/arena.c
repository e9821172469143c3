/* A list of chunks. One thread at a time. */
#include "server/layouts/syntax/arena.h"

#include <stdlib.h>

#define CHUNK_BYTES ((size_t)(16 * KIB))

struct text_chunk {
    struct text_chunk *next;
    size_t size;
    uint8_t data[];
};

static void drop_newest(struct text_arena *arena)
{
    struct text_chunk *chunk = arena->chunks;
    arena->chunks = chunk->next;
    uint64_t rest = arena->memory.bytes - chunk->size;
    free(chunk);
    (void)reservation_resize(&arena->memory, rest);
}

void text_arena_fini(struct text_arena *arena)
{
    while (arena->chunks)
        drop_newest(arena);
    *arena = (struct text_arena){0};
}

void text_arena_clear(struct text_arena *arena)
{
    while (arena->chunks && (arena->chunks->next || arena->chunks->size > CHUNK_BYTES))
        drop_newest(arena);
    arena->free = arena->chunks ? arena->chunks->data : NULL;
    arena->free_bytes = arena->memory.bytes;
}

uint8_t *text_arena_reserve(struct text_arena *arena, size_t size)
{
    if (arena->free && size <= arena->free_bytes)
        return arena->free;
    size = size > CHUNK_BYTES ? size : CHUNK_BYTES;
    uint64_t before = arena->memory.bytes;
    struct text_chunk *chunk = reservation_add(&arena->memory, size) ? malloc(sizeof *chunk + size) : NULL;
    if (!chunk) {
        (void)reservation_resize(&arena->memory, before);
        arena->failed = true;
        return NULL;
    }
    chunk->next = arena->chunks;
    chunk->size = size;
    arena->chunks = chunk;
    arena->free_bytes = size;
    return arena->free = chunk->data;
}

struct bytes text_arena_commit(struct text_arena *arena, size_t size)
{
    struct bytes text = {arena->free, size};
    arena->free += size;
    arena->free_bytes -= size;
    return text;
}

struct bytes text_arena_copy(struct text_arena *arena, struct bytes text)
{
    uint8_t *room = text_arena_reserve(arena, text.size);
    if (!room)
        return (struct bytes){0};
    if (text.size > 0)
        memcpy(room, text.data, text.size);
    return text_arena_commit(arena, text.size);
}

struct bytes text_arena_join(struct text_arena *arena, struct bytes first, uint8_t between,
                             struct bytes second)
{
    /* With room for all three, the copies follow each other. */
    const uint8_t *start = text_arena_reserve(arena, first.size + 1 + second.size);
    if (!start)
        return (struct bytes){0};
    text_arena_copy(arena, first);
    text_arena_copy(arena, (struct bytes){&between, 1});
    text_arena_copy(arena, second);
    return (struct bytes){start, first.size + 1 + second.size};
}
