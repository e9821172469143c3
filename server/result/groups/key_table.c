/* Open addressing with linear probing, at most half full. Runs on the thread that holds the table. */
#include "server/result/groups/key_table.h"

#include <pthread.h>
#include <stdlib.h>

#ifndef __clang_analyzer__
#define XXH_INLINE_ALL
#endif
#include <xxhash.h>

#define FIRST_SLOTS 4
#define MAX_SLOTS (UINT64_C(1) << 31)
#define FIRST_CHUNK_BYTES 64
#define MAX_CHUNK_BYTES GROUP_MEMORY_HUGE_BYTES
/* A table with fewer slots stays in the CPU's cache, so fetching ahead only costs. */
#define MIN_PREFETCHED_SLOTS 2048
#define REHASH_BATCH 32
#define SLOT_LEAD 32
#define ENTRY_LEAD 16

struct key_chunk {
    struct key_chunk *older;
    uint32_t size, used; /* both include this header */
};

static uint64_t seed;

static void choose_seed(void)
{
    arc4random_buf(&seed, sizeof seed);
}

void key_table_seed(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, choose_seed);
}

void key_table_hash_all(struct key_probe *probes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        probes[i].hash = (uint32_t)XXH3_64bits_withSeed(probes[i].key.data, probes[i].key.size, seed);
}

static size_t slot_count(const struct key_table *table)
{
    return table->slots ? (size_t)table->mask + 1 : 0;
}

static uint64_t tag_of(uint32_t hash)
{
    return (uint64_t)hash << 32 & ~KEY_ADDRESS_MASK;
}

static size_t record_bytes(size_t payload_bytes, size_t key_bytes)
{
    return payload_bytes + sizeof(struct key_entry) + (key_bytes + 7) / 8 * 8;
}

void key_table_shed_slots(struct key_table *table, struct group_memory *memory)
{
    group_memory_free(memory, table->slots, slot_count(table) * sizeof *table->slots);
    table->slots = NULL;
    table->mask = 0;
}

void key_table_fini(struct key_table *table, struct group_memory *memory)
{
    for (struct key_chunk *chunk = table->chunks, *older; chunk; chunk = older) {
        older = chunk->older;
        group_memory_free(memory, chunk, chunk->size);
    }
    key_table_shed_slots(table, memory);
    *table = (struct key_table){0};
}

struct key_entry *key_table_next(const struct key_table *table, size_t payload_bytes,
                                 struct key_cursor *cursor)
{
    if (cursor->offset == 0)
        *cursor = (struct key_cursor){table->chunks, sizeof(struct key_chunk)};
    if (cursor->chunk && cursor->offset == cursor->chunk->used)
        *cursor = (struct key_cursor){cursor->chunk->older, sizeof(struct key_chunk)};
    if (!cursor->chunk)
        return NULL;
    struct key_entry *entry = (struct key_entry *)((char *)cursor->chunk + cursor->offset + payload_bytes);
    cursor->offset += record_bytes(payload_bytes, entry->size);
    return entry;
}

static void place(struct key_table *table, struct key_entry *entry)
{
    uint32_t index = entry->hash & table->mask;
    while (table->slots[index])
        index = (index + 1) & table->mask;
    table->slots[index] = tag_of(entry->hash) | (uintptr_t)entry;
}

/* Walks the arena and not the old slots, since that reads the hashes in order. */
static void place_all(struct key_table *table, size_t payload_bytes)
{
    struct key_cursor cursor = {0};
    struct key_entry *batch[REHASH_BATCH];
    for (size_t count = REHASH_BATCH; count == REHASH_BATCH;) {
        for (count = 0;
             count < REHASH_BATCH && (batch[count] = key_table_next(table, payload_bytes, &cursor)); count++)
            __builtin_prefetch(&table->slots[batch[count]->hash & table->mask], 1);
        for (size_t i = 0; i < count; i++)
            place(table, batch[i]);
    }
}

bool key_table_reserve(struct key_table *table, size_t entries, size_t payload_bytes,
                       struct group_memory *memory)
{
    size_t old_count = slot_count(table), count = FIRST_SLOTS;
    if (entries <= old_count / 2)
        return true;
    while (count / 2 < entries || count / 2 < table->count)
        count *= 2;
    uint64_t *slots = count <= MAX_SLOTS ? group_memory_allocate_slots(memory, count * sizeof *slots) : NULL;
    if (!slots) {
        group_memory_fail(memory, GROUPS_NO_MEMORY);
        return false;
    }
    group_memory_free(memory, table->slots, old_count * sizeof *slots);
    table->slots = slots;
    table->mask = (uint32_t)(count - 1);
    place_all(table, payload_bytes);
    return true;
}

static bool add_chunk(struct key_table *table, size_t needed, struct group_memory *memory)
{
    size_t size = table->chunks ? 2 * (size_t)table->chunks->size : FIRST_CHUNK_BYTES;
    if (size > MAX_CHUNK_BYTES)
        size = MAX_CHUNK_BYTES;
    if (size < sizeof(struct key_chunk) + needed)
        size = sizeof(struct key_chunk) + needed;
    struct key_chunk *chunk = size <= UINT32_MAX ? group_memory_allocate(memory, size) : NULL;
    if (!chunk) {
        group_memory_fail(memory, GROUPS_NO_MEMORY);
        return false;
    }
    if ((uintptr_t)chunk + size > KEY_ADDRESS_MASK)
        abort();
    *chunk = (struct key_chunk){table->chunks, (uint32_t)size, sizeof *chunk};
    table->chunks = chunk;
    return true;
}

static inline __attribute__((always_inline)) struct key_entry *look_up(const struct key_probe *probe)
{
    const struct key_table *table = probe->table;
    if (!table->slots)
        return NULL;
    for (uint32_t index = probe->hash & table->mask; table->slots[index]; index = (index + 1) & table->mask) {
        uint64_t slot = table->slots[index];
        if ((slot & ~KEY_ADDRESS_MASK) == tag_of(probe->hash) &&
            key_equals(key_entry_key(key_entry_in(slot)), probe->key))
            return key_entry_in(slot);
    }
    return NULL;
}

static __attribute__((noinline)) struct key_entry *add(const struct key_probe *probe, size_t payload_bytes,
                                                       struct group_memory *memory)
{
    struct key_table *table = probe->table;
    size_t size = record_bytes(payload_bytes, probe->key.size);
    bool had_shed_slots = !table->slots && table->count > 0;
    if (!key_table_reserve(table, (size_t)table->count + 1, payload_bytes, memory))
        return NULL;
    if (had_shed_slots && look_up(probe))
        return look_up(probe);
    if ((!table->chunks || table->chunks->size - table->chunks->used < size) &&
        !add_chunk(table, size, memory))
        return NULL;
    struct key_entry *entry =
        (struct key_entry *)((char *)table->chunks + table->chunks->used + payload_bytes);
    table->chunks->used += (uint32_t)size;
    *entry = (struct key_entry){probe->hash, (uint32_t)probe->key.size};
    if (probe->key.size > 0)
        memcpy(entry + 1, probe->key.data, probe->key.size);
    place(table, entry);
    table->count++;
    return entry;
}

/* These are inlined by force, since GCC takes a function that only prefetches for one with no effect. */
static inline __attribute__((always_inline)) void prefetch_slot(const struct key_probe *probe)
{
    const struct key_table *table = probe->table;
    if (table->mask < MIN_PREFETCHED_SLOTS)
        return;
    __builtin_prefetch(&table->slots[probe->hash & table->mask]);
    __builtin_prefetch(&table->slots[(probe->hash + 1) & table->mask]);
}

/* The entry is nearly always in the first slot or the second, and a choice without a branch costs least. */
static inline __attribute__((always_inline)) void prefetch_entry(const struct key_probe *probe)
{
    const struct key_table *table = probe->table;
    if (table->mask < MIN_PREFETCHED_SLOTS)
        return;
    uint64_t first = table->slots[probe->hash & table->mask],
             second = table->slots[(probe->hash + 1) & table->mask];
    uint64_t is_first = -(uint64_t)((first & ~KEY_ADDRESS_MASK) == tag_of(probe->hash));
    uintptr_t entry = ((first & is_first) | (second & ~is_first)) & KEY_ADDRESS_MASK;
    /* An address that is not mapped would cost a walk of the page tables each time. */
    entry |= (uintptr_t)probe & -(uintptr_t)(entry == 0);
    __builtin_prefetch(key_entry_in(entry - sizeof(uint64_t)));
    __builtin_prefetch(key_entry_in(entry + sizeof(struct key_entry) + probe->key.size - 1));
}

/* While one probe is looked up, the entry of a later one is on its way, and the slot of a still later one. */
size_t key_table_find_all(struct key_probe *probes, size_t count, size_t payload_bytes,
                          struct group_memory *memory)
{
    for (size_t i = 0; i < count && i < SLOT_LEAD; i++)
        prefetch_slot(&probes[i]);
    for (size_t i = 0; i < count && i < ENTRY_LEAD; i++)
        prefetch_entry(&probes[i]);
    for (size_t i = 0; i < count; i++) {
        if (i + SLOT_LEAD < count)
            prefetch_slot(&probes[i + SLOT_LEAD]);
        if (i + ENTRY_LEAD < count)
            prefetch_entry(&probes[i + ENTRY_LEAD]);
        struct key_entry *entry = look_up(&probes[i]);
        if (!entry && !(entry = add(&probes[i], payload_bytes, memory)))
            return i;
        probes[i].entry = entry;
    }
    return count;
}

struct key_entry *key_table_find(struct key_table *table, struct bytes key, size_t payload_bytes,
                                 struct group_memory *memory)
{
    struct key_probe probe = {table, .key = key};
    key_table_hash_all(&probe, 1);
    return key_table_find_all(&probe, 1, payload_bytes, memory) ? probe.entry : NULL;
}
