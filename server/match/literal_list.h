/* The literals that a multi-literal search looks for. A search finds only a key to each, which is a few of
 * its bytes, and then compares the rest. */
#ifndef HAYRAKE_MATCH_LITERAL_LIST_H
#define HAYRAKE_MATCH_LITERAL_LIST_H

#include <assert.h>

#include "kernels/literal.h"
#include "proto/base/buffer.h"

#define LITERAL_LIST_MAX_COPIES UINT8_MAX
#define LITERAL_KEY_BYTES sizeof(uint64_t)
#define LITERAL_CASE_BITS (LITERAL_CASE_BIT * UINT64_C(0x0101010101010101))

struct listed_literal {
    uint32_t offset, size; /* in the texts */
    uint32_t id;
    uint32_t key_start; /* in the literal */
    uint32_t next; /* in the search's hash table: one more than the place of the slot's next entry, or 0 */
    uint8_t key_size;
    bool caseless; /* for ASCII letters */
};

/* Zero it to start; failure is sticky, as in a buffer. */
struct literal_list {
    struct buffer texts, entries;
    size_t count;
    uint8_t *copies; /* by hash, of the first `counted` entries */
    size_t counted;
};

/* Entries may share an id. A literal is not empty, holds no newline and does not start with NUL. */
void literal_list_add(struct literal_list *list, uint32_t id, struct bytes text, bool caseless);
void literal_list_fini(struct literal_list *list);
size_t literal_list_size_bytes(const struct literal_list *list);

/* About how many entries had this text at the last literal_list_count_copies(), up to
 * LITERAL_LIST_MAX_COPIES. */
unsigned literal_list_copies(const struct literal_list *list, struct bytes text);
void literal_list_count_copies(struct literal_list *list);

/* Makes each key the `key_size` bytes that the other literals share least, or all of a shorter literal.
 * Literals with the same key are tried one by one: if the last bytes were the key, a list of one domain's
 * addresses would be a thousand times slower than others. `key_size` is LITERAL_KEY_BYTES, or at most 4, and
 * then rare bytes are preferred too. False when out of memory. */
bool literal_list_choose_keys(struct literal_list *list, size_t key_size);

static inline struct listed_literal *literal_list_entry(const struct literal_list *list, size_t place)
{
    return (struct listed_literal *)list->entries.data + place;
}

static inline struct bytes literal_list_key(const struct literal_list *list,
                                            const struct listed_literal *entry)
{
    return (struct bytes){list->texts.data + entry->offset + entry->key_start, entry->key_size};
}

/* The key, and zeros after it. */
static inline uint64_t literal_word_of(struct bytes key)
{
    if (key.size == LITERAL_KEY_BYTES)
        return literal_word_at(key.data);
    uint64_t word = 0;
    memcpy(&word, key.data, key.size);
    return word;
}

/* The top of a word's product with this depends on all of its first `size` bytes, and on no other. */
static inline uint64_t literal_key_multiplier(size_t size)
{
    assert(size > 0);
    return UINT64_C(0x9e3779b97f4a7c15) << (64 - 8 * size);
}

#endif
