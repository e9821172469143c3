/* A hash table of byte strings, each with a payload of one size: the groups of a query, or the distinct
 * values of one group. Entries lie in an arena, and move only when another table absorbs them. The hash has a
 * secret seed, the same for the whole process, so that entries pass between tables without being hashed
 * again. A zeroed table is empty. */
#ifndef HAYRAKE_RESULT_GROUPS_KEY_TABLE_H
#define HAYRAKE_RESULT_GROUPS_KEY_TABLE_H

#include "server/result/groups/group_memory.h"

/* A slot has an entry's address in so many bits, below some of its hash. Linux gives out no address with more
 * unless asked to. */
#define KEY_ADDRESS_BITS 48
#define KEY_ADDRESS_MASK ((UINT64_C(1) << KEY_ADDRESS_BITS) - 1)

/* The key's bytes follow it, and the payload comes before it. */
struct key_entry {
    uint32_t hash, size;
};

struct key_table {
    uint64_t *slots;          /* each is 0, or an entry's address below the top bits of its hash */
    struct key_chunk *chunks; /* the newest first */
    uint32_t count, mask;
};

/* Zeroed, it is before the first entry. */
struct key_cursor {
    const struct key_chunk *chunk;
    size_t offset;
};

/* A key to look for, and the table to look in. */
struct key_probe {
    struct key_table *table;
    struct bytes key;
    uint32_t hash;
    struct key_entry *entry; /* the outcome */
};

/* Must have been called once before any hash is taken. */
void key_table_seed(void);
void key_table_hash_all(struct key_probe *probes, size_t count);

/* `payload_bytes` is a multiple of 8, and the same in every call on one table. */
void key_table_fini(struct key_table *table, struct group_memory *memory);
/* Frees the slots, which a walk does not need. The next search makes them again. */
void key_table_shed_slots(struct key_table *table, struct group_memory *memory);

/* Makes slots for that many entries in all. False when memory runs out. */
bool key_table_reserve(struct key_table *table, size_t entries, size_t payload_bytes,
                       struct group_memory *memory);

/* Finds each probe's entry, and adds those that are new, with zeroed payloads. Returns how many were done
 * before memory ran out. */
size_t key_table_find_all(struct key_probe *probes, size_t count, size_t payload_bytes,
                          struct group_memory *memory);
/* The same for one key. NULL when memory runs out. */
struct key_entry *key_table_find(struct key_table *table, struct bytes key, size_t payload_bytes,
                                 struct group_memory *memory);

/* How a merge treats payloads, which lie before their entries. */
struct key_merger {
    size_t payload_bytes;
    /* Adds each of `sources` to its target, and frees what it holds. It may be NULL. */
    void (*combine)(void *context, struct key_entry *const *targets, struct key_entry *const *sources,
                    size_t count);
    void *context;
};
/* Moves the entries of `other` into `table`, and leaves `other` empty. `table` must have at least as many
 * entries, and `memory` must pay for both. It takes time in proportion to `other`. When memory runs out it
 * returns false, and `other` keeps those that were not moved. */
bool key_table_absorb(struct key_table *table, struct key_table *other, const struct key_merger *merger,
                      struct group_memory *memory);

/* For a table that is soon to be walked or searched. */
void key_table_prefetch(const struct key_table *table);
/* NULL after the last. */
struct key_entry *key_table_next(const struct key_table *table, size_t payload_bytes,
                                 struct key_cursor *cursor);

static inline struct key_entry *key_entry_in(uint64_t slot)
{
    return (struct key_entry *)(uintptr_t)(slot & KEY_ADDRESS_MASK); // NOLINT(performance-no-int-to-ptr)
}

static inline struct bytes key_entry_key(const struct key_entry *entry)
{
    return (struct bytes){(const uint8_t *)(entry + 1), entry->size};
}

#endif
