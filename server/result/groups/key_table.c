/* Open addressing with linear probing, at most half full. Runs on the thread that holds the table. */
#include "server/result/groups/key_table.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/param.h>

#ifndef __clang_analyzer__
#define XXH_INLINE_ALL
#endif
#include <xxhash.h>

#include "proto/base/invariant.h"

#define FIRST_SLOTS 4
#define MAX_SLOTS (UINT64_C(1) << 31)
#define FIRST_CHUNK_BYTES 64
#define MAX_CHUNK_BYTES GROUP_MEMORY_HUGE_BYTES
/* Entries are placed, and looked up for a merge, so many at a time. */
#define WALK_BATCH 256
/* How much of the next chunk a walk fetches, and how far ahead it fetches within a chunk. */
#define CHUNK_START_BYTES 256
#define WALK_LEAD_BYTES 2048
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

__attribute__((flatten)) void key_table_hash_all(struct key_probe *probes, size_t count)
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

/* Small chunks are too short for the CPU to see that they are read in order. */
static inline __attribute__((always_inline)) void prefetch_chunk(const struct key_chunk *chunk)
{
    for (size_t offset = 0; chunk && offset < CHUNK_START_BYTES; offset += CACHE_LINE_BYTES)
        prefetch_after(chunk, offset);
}

void key_table_prefetch(const struct key_table *table)
{
    prefetch_chunk(table->chunks);
}

static inline struct key_entry *next_entry(const struct key_table *table, size_t payload_bytes,
                                           struct key_cursor *cursor)
{
    if (cursor->offset == 0 || (cursor->chunk && cursor->offset == cursor->chunk->used)) {
        *cursor = (struct key_cursor){cursor->offset ? cursor->chunk->older : table->chunks,
                                      sizeof(struct key_chunk)};
        if (cursor->chunk)
            prefetch_chunk(cursor->chunk->older);
    }
    if (!cursor->chunk)
        return NULL;
    if (cursor->offset + WALK_LEAD_BYTES < cursor->chunk->used)
        prefetch_after(cursor->chunk, cursor->offset + WALK_LEAD_BYTES);
    struct key_entry *entry = (struct key_entry *)((char *)cursor->chunk + cursor->offset + payload_bytes);
    cursor->offset += record_bytes(payload_bytes, entry->size);
    return entry;
}

struct key_entry *key_table_next(const struct key_table *table, size_t payload_bytes,
                                 struct key_cursor *cursor)
{
    return next_entry(table, payload_bytes, cursor);
}

static void place(struct key_table *table, struct key_entry *entry)
{
    uint32_t index = entry->hash & table->mask;
    while (table->slots[index])
        index = (index + 1) & table->mask;
    table->slots[index] = tag_of(entry->hash) | (uintptr_t)entry;
}

/* Takes the next entries of `from`, and starts to fetch their slots in `table`. Returns how many. */
static inline size_t take_to_place(const struct key_table *table, const struct key_table *from,
                                   size_t payload_bytes, struct key_cursor *cursor,
                                   struct key_entry *batch[WALK_BATCH])
{
    size_t count = 0;
    for (; count < WALK_BATCH && (batch[count] = next_entry(from, payload_bytes, cursor)); count++)
        __builtin_prefetch(&table->slots[batch[count]->hash & table->mask], 1);
    return count;
}

/* Walks the arena and not the old slots, since that reads the hashes in order. */
static void place_all(struct key_table *table, size_t payload_bytes)
{
    struct key_cursor cursor = {0};
    struct key_entry *batch[WALK_BATCH];
    for (size_t count; (count = take_to_place(table, table, payload_bytes, &cursor, batch)) > 0;) {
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

/* The slot that has the key, or else the free one where it belongs. The table has slots. */
static inline __attribute__((always_inline)) uint64_t *slot_for(const struct key_probe *probe)
{
    const struct key_table *table = probe->table;
    uint32_t index = probe->hash & table->mask;
    for (uint64_t slot; (slot = table->slots[index]); index = (index + 1) & table->mask) {
        if ((slot & ~KEY_ADDRESS_MASK) == tag_of(probe->hash) &&
            short_bytes_equal(key_entry_key(key_entry_in(slot)), probe->key))
            break;
    }
    return &table->slots[index];
}

/* Room for one more entry, with a zeroed payload. NULL when memory runs out. */
static inline struct key_entry *append(struct key_table *table, size_t payload_bytes, size_t key_bytes,
                                       struct group_memory *memory)
{
    size_t size = record_bytes(payload_bytes, key_bytes);
    if ((!table->chunks || table->chunks->size - table->chunks->used < size) &&
        !add_chunk(table, size, memory))
        return NULL;
    char *record = (char *)table->chunks + table->chunks->used;
    table->chunks->used += (uint32_t)size;
    prefetch_after(record, MIN(CHUNK_START_BYTES, table->chunks->size - table->chunks->used));
    table->count++;
    return (struct key_entry *)(record + payload_bytes);
}

static inline struct key_entry *find_or_add(const struct key_probe *probe, size_t payload_bytes,
                                            struct group_memory *memory)
{
    struct key_table *table = probe->table;
    uint64_t *slot = table->slots ? slot_for(probe) : NULL;
    if (!slot || (!*slot && table->count >= slot_count(table) / 2)) {
        if (!key_table_reserve(table, (size_t)table->count + 1, payload_bytes, memory))
            return NULL;
        slot = slot_for(probe);
    }
    if (*slot)
        return key_entry_in(*slot);
    struct key_entry *entry = append(table, payload_bytes, probe->key.size, memory);
    if (!entry)
        return NULL;
    *entry = (struct key_entry){probe->hash, (uint32_t)probe->key.size};
    if (probe->key.size > 0)
        memcpy(entry + 1, probe->key.data, probe->key.size);
    *slot = tag_of(probe->hash) | (uintptr_t)entry;
    return entry;
}

/* The entry is nearly always in the first slot or the second, and a choice without a branch costs least. It
 * gives 0 if neither has the hash's tag. */
static inline uint64_t guess_address(const struct key_table *table, uint32_t hash)
{
    uint64_t least = MIN(table->slots[hash & table->mask] ^ tag_of(hash),
                         table->slots[(hash + 1) & table->mask] ^ tag_of(hash));
    return least & -(uint64_t)(least <= KEY_ADDRESS_MASK);
}

/* These are inlined by force, since GCC takes a function that only prefetches for one with no effect. */
static inline __attribute__((always_inline)) void prefetch_slots(const struct key_probe *probe)
{
    const struct key_table *table = probe->table;
    if (!table->slots)
        return;
    __builtin_prefetch(&table->slots[probe->hash & table->mask]);
    __builtin_prefetch(&table->slots[(probe->hash + 1) & table->mask]);
}

/* Sets the probe's entry to one that is nearly always its own, or to NULL, and starts to fetch it. */
static inline __attribute__((always_inline)) void guess_entry(struct key_probe *probe)
{
    uint64_t address = probe->table->slots ? guess_address(probe->table, probe->hash) : 0;
    probe->entry = key_entry_in(address);
    /* An address that is not mapped would cost a walk of the page tables each time. */
    const struct key_entry *fetched = key_entry_in(address | ((uintptr_t)probe & -(uintptr_t)(address == 0)));
    prefetch_after(fetched, -sizeof(uint64_t));
    prefetch_after(fetched, sizeof *fetched + probe->key.size - 1);
}

/* While one probe is looked up, the entry of a later one is on its way, and the slots of a still later one.
 */
static inline __attribute__((always_inline)) void fetch_ahead(struct key_probe *probes, size_t count,
                                                              size_t index)
{
    for (size_t i = 0; index == 0 && i < count && i < SLOT_LEAD; i++)
        prefetch_slots(&probes[i]);
    for (size_t i = 0; index == 0 && i < count && i < ENTRY_LEAD; i++)
        guess_entry(&probes[i]);
    if (index + SLOT_LEAD < count)
        prefetch_slots(&probes[index + SLOT_LEAD]);
    if (index + ENTRY_LEAD < count)
        guess_entry(&probes[index + ENTRY_LEAD]);
}

size_t key_table_find_all(struct key_probe *probes, size_t count, size_t payload_bytes,
                          struct group_memory *memory)
{
    for (size_t i = 0; i < count; i++) {
        struct key_probe *probe = &probes[i];
        fetch_ahead(probes, count, i);
        if ((!probe->entry || !short_bytes_equal(key_entry_key(probe->entry), probe->key)) &&
            !(probe->entry = find_or_add(probe, payload_bytes, memory)))
            return i;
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

/* ---- Absorbing ---- */

/* Packs the entries that a table keeps at the front of its chunks, behind the walk that reads them. */
struct packer {
    struct key_chunk **link; /* to the chunk that is written */
    uint32_t used, count;
};

/* Frees the chunk that is written if it stays empty, and goes on to the next. */
static void end_chunk(struct packer *packer, struct group_memory *memory)
{
    struct key_chunk *chunk = *packer->link;
    chunk->used = packer->used;
    packer->used = sizeof *chunk;
    if (chunk->used > sizeof *chunk) {
        packer->link = &chunk->older;
        return;
    }
    *packer->link = chunk->older;
    group_memory_free(memory, chunk, chunk->size);
}

/* An entry always fits where it lies, so the packer never passes the walk. */
static void pack(struct packer *packer, const struct key_entry *entry, size_t payload_bytes,
                 struct group_memory *memory)
{
    size_t size = record_bytes(payload_bytes, entry->size);
    while (*packer->link && (*packer->link)->size - packer->used < size)
        end_chunk(packer, memory);
    INVARIANT(*packer->link);
    memmove((char *)*packer->link + packer->used, (const char *)entry - payload_bytes, size);
    packer->used += (uint32_t)size;
    packer->count++;
}

/* Leaves `other` only the keys that `table` lacks. */
static void combine_shared(struct key_table *table, struct key_table *other, const struct key_merger *merger,
                           struct group_memory *memory)
{
    struct key_cursor cursor = {0};
    struct packer packer = {&other->chunks, sizeof(struct key_chunk), 0};
    struct key_probe probes[WALK_BATCH];
    struct key_entry *entries[WALK_BATCH], *targets[WALK_BATCH], *sources[WALK_BATCH];
    for (size_t count = WALK_BATCH; count == WALK_BATCH;) {
        size_t shared = 0, kept = 0;
        for (count = 0;
             count < WALK_BATCH && (entries[count] = next_entry(other, merger->payload_bytes, &cursor));
             count++)
            probes[count] =
                (struct key_probe){table, key_entry_key(entries[count]), entries[count]->hash, NULL};
        for (size_t i = 0; i < count; i++) {
            fetch_ahead(probes, count, i);
            sources[shared] = entries[kept] = entries[i];
            targets[shared] = key_entry_in(*slot_for(&probes[i]));
            shared += targets[shared] != NULL;
            kept = i + 1 - shared;
        }
        if (merger->combine)
            merger->combine(merger->context, targets, sources, shared);
        for (size_t i = 0; i < kept; i++)
            pack(&packer, entries[i], merger->payload_bytes, memory);
    }
    while (*packer.link)
        end_chunk(&packer, memory);
    other->count = packer.count;
}

/* The newest chunk of `table` stays the newest, since new entries need zeroed room, which packed chunks lack.
 */
static void adopt_chunks(struct key_table *table, struct key_table *other)
{
    struct key_chunk **end = &other->chunks;
    while (*end)
        end = &(*end)->older;
    *end = table->chunks->older;
    table->chunks->older = other->chunks;
    table->count += other->count;
    *other = (struct key_table){0};
}

/* The slots have room for all. Each payload that has moved is zeroed. */
static bool copy_entries(struct key_table *table, const struct key_table *other, size_t payload_bytes,
                         struct group_memory *memory)
{
    struct key_cursor cursor = {0};
    struct key_entry *batch[WALK_BATCH];
    for (size_t count; (count = take_to_place(table, other, payload_bytes, &cursor, batch)) > 0;) {
        for (size_t i = 0; i < count; i++) {
            struct key_entry *copy = append(table, payload_bytes, batch[i]->size, memory);
            if (!copy)
                return false;
            char *record = (char *)batch[i] - payload_bytes;
            memcpy((char *)copy - payload_bytes, record, record_bytes(payload_bytes, batch[i]->size));
            memset(record, 0, payload_bytes);
            place(table, copy);
        }
    }
    return true;
}

/* Many new entries stay where they lie, and are given slots only by the next search, since none follows the
 * last merge. A few are copied, or a small set would be given new slots for each file of a folder. */
bool key_table_absorb(struct key_table *table, struct key_table *other, const struct key_merger *merger,
                      struct group_memory *memory)
{
    INVARIANT(table->count >= other->count);
    key_table_shed_slots(other, memory);
    if (other->count == 0)
        return true;
    if (!key_table_reserve(table, table->count, merger->payload_bytes, memory))
        return false;
    combine_shared(table, other, merger, memory);
    if (other->count > MAX(table->count / 4, WALK_BATCH) ||
        table->count + other->count > slot_count(table) / 2) {
        key_table_shed_slots(table, memory);
        adopt_chunks(table, other);
    }
    if (!copy_entries(table, other, merger->payload_bytes, memory))
        return false;
    key_table_fini(other, memory);
    return true;
}
