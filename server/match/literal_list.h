/* The literals that a multi-literal search looks for. A search finds only a key to each, which is a few of
 * its bytes, and the rest is compared here. */
#ifndef HAYRAKE_MATCH_LITERAL_LIST_H
#define HAYRAKE_MATCH_LITERAL_LIST_H

#include "kernels/literal.h"
#include "proto/base/buffer.h"

#define LITERAL_LIST_MAX_COPIES UINT8_MAX
#define LITERAL_KEY_BYTES sizeof(uint64_t)

struct listed_literal {
    uint32_t offset, size; /* in the texts */
    uint32_t id;
    uint32_t key_start; /* in the literal */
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

/* Makes each key the LITERAL_KEY_BYTES that the other literals share least, or all of a shorter literal.
 * Literals with one key are tried one by one, so their last bytes would make a list of one domain's addresses
 * a thousand times slower than others. False when out of memory. */
bool literal_list_choose_keys(struct literal_list *list);

static inline struct listed_literal *literal_list_entry(const struct literal_list *list, size_t place)
{
    return (struct listed_literal *)list->entries.data + place;
}

static inline const uint8_t *literal_list_key(const struct literal_list *list,
                                              const struct listed_literal *entry)
{
    return list->texts.data + entry->offset + entry->key_start;
}

/* Called for each end of a match, with the id of its entry: line by line, and in order for one entry. False
 * ends the scan. */
typedef bool literal_hit_fn(void *context, uint32_t id, size_t end);

/* One pass over a text. */
struct literal_scan {
    const struct literal_list *list;
    struct bytes text;
    literal_hit_fn *on_hit;
    void *context;
};

/* Most literals are short, and a call of memcmp would cost more than comparing them. `size` is not 0. */
static inline bool literal_bytes_equal(const uint8_t *a, const uint8_t *b, size_t size)
{
    if (size < sizeof(uint32_t) || size > sizeof(uint64_t))
        return memcmp(a, b, size) == 0;
    size_t last = size - sizeof(uint32_t);
    return memcmp(a, b, sizeof(uint32_t)) == 0 && memcmp(a + last, b + last, sizeof(uint32_t)) == 0;
}

/* Reports the entry if all of it lies in the text with its key at `key_start`. Whether to go on. */
static inline bool literal_scan_try(const struct literal_scan *scan, const struct listed_literal *entry,
                                    size_t key_start)
{
    size_t end = key_start - entry->key_start + entry->size;
    if (key_start < entry->key_start || end > scan->text.size)
        return true;
    const uint8_t *literal = scan->list->texts.data + entry->offset,
                  *data = scan->text.data + end - entry->size;
    if (!entry->caseless && !literal_bytes_equal(literal, data, entry->size))
        return true;
    for (size_t i = 0; entry->caseless && i < entry->size; i++) {
        if (data[i] != literal[i] &&
            !(literal_is_letter(data[i]) && (data[i] ^ LITERAL_CASE_BIT) == literal[i]))
            return true;
    }
    return scan->on_hit(scan->context, entry->id, end);
}

#endif
