/* The search for a large list of literals. Runs on any thread. */
#include "server/match/literal_table.h"

#include <stdlib.h>

#define STEP_BYTES 64
#define NO_ENTRY UINT32_MAX
/* Two bits are set for each key, which lets one place in 300 or fewer through by chance. */
#define FILTER_BITS_PER_KEY 32

/* Each size of key costs a look-up at every place, so the literals in each of these ranges of sizes share
 * one: that of their shortest. */
static const uint8_t range_ends[] = {2, 4, LITERAL_KEY_BYTES - 1, LITERAL_KEY_BYTES};

/* The keys of one size. */
struct key_class {
    size_t count;
    uint8_t key_size;
    uint64_t ignored_bits; /* of a word: the bytes after the key, and the bits that tell case */
    /* Whole keys are long enough to do with one byte less. The filter then has each without its first byte
     * and without its last, and every second place is looked up. */
    bool is_halved;
    uint64_t filter_ignored_bits;
    uint64_t *filter;
    uint32_t *firsts; /* for each slot, the first entry in it */
    size_t filter_mask, slot_mask;
};

struct key_link {
    uint32_t next;  /* entry in the same slot */
    uint32_t check; /* more bits of the key's hash */
};

struct literal_table {
    struct key_class classes[LENGTH_OF(range_ends)];
    struct key_link *links; /* for each entry */
};

static struct key_class *class_of(struct literal_table *table, const struct listed_literal *entry)
{
    size_t range = 0;
    while (entry->key_size > range_ends[range])
        range++;
    return &table->classes[range];
}

/* Reads a whole word. Only the upper half depends on all of it. */
static inline uint64_t hash_at(uint64_t ignored_bits, const uint8_t *data)
{
    uint64_t word;
    memcpy(&word, data, sizeof word);
    return (word | ignored_bits) * UINT64_C(0x9e3779b97f4a7c15);
}

static inline size_t filter_place(const struct key_class *class, uint64_t hash)
{
    return hash >> 32 & class->filter_mask;
}

static inline uint64_t filter_bits(uint64_t hash)
{
    return UINT64_C(1) << (hash >> 58) | UINT64_C(1) << (hash >> 52 & 63);
}

static size_t slot_of(const struct key_class *class, uint64_t hash)
{
    return hash >> 40 & class->slot_mask;
}

static size_t mask_for(size_t count)
{
    size_t size = 512;
    while (size < count)
        size *= 2;
    return size - 1;
}

static uint64_t bits_ignored(size_t key_size, bool caseless)
{
    uint64_t word = UINT64_MAX;
    memset(&word, caseless ? LITERAL_CASE_BIT : 0, key_size);
    return word;
}

static bool class_init(struct key_class *class, bool caseless)
{
    class->is_halved = class->key_size == LITERAL_KEY_BYTES;
    class->ignored_bits = bits_ignored(class->key_size, caseless);
    class->filter_ignored_bits = bits_ignored(class->key_size - class->is_halved, caseless);
    class->filter_mask = mask_for((class->count << class->is_halved) * FILTER_BITS_PER_KEY / 64);
    class->slot_mask = mask_for(2 * class->count);
    class->filter = calloc(class->filter_mask + 1, sizeof *class->filter);
    class->firsts = malloc((class->slot_mask + 1) * sizeof *class->firsts);
    if (class->firsts)
        memset(class->firsts, UINT8_MAX, (class->slot_mask + 1) * sizeof *class->firsts);
    return class->filter && class->firsts;
}

static bool make_classes(struct literal_table *table, const struct literal_list *list)
{
    bool caseless = false;
    for (size_t i = 0; i < list->count; i++) {
        const struct listed_literal *entry = literal_list_entry(list, i);
        struct key_class *class = class_of(table, entry);
        if (class->count++ == 0 || entry->key_size < class->key_size)
            class->key_size = entry->key_size;
        caseless |= entry->caseless;
    }
    for (size_t i = 0; i < LENGTH_OF(table->classes); i++) {
        if (table->classes[i].count > 0 && !class_init(&table->classes[i], caseless))
            return false;
    }
    return true;
}

static void add_entry(struct literal_table *table, const struct literal_list *list, uint32_t place)
{
    struct listed_literal *entry = literal_list_entry(list, place);
    struct key_class *class = class_of(table, entry);
    /* Short literals, such as numbered names, differ more often at their ends. */
    entry->key_start += (uint32_t)(entry->key_size - class->key_size);
    entry->key_size = class->key_size;
    uint8_t key[LITERAL_KEY_BYTES + 1] = {0};
    memcpy(key, literal_list_key(list, entry), entry->key_size);
    for (size_t skipped = 0; skipped <= class->is_halved; skipped++) {
        uint64_t hash = hash_at(class->filter_ignored_bits, key + skipped);
        class->filter[filter_place(class, hash)] |= filter_bits(hash);
    }
    uint64_t hash = hash_at(class->ignored_bits, key);
    uint32_t *first = &class->firsts[slot_of(class, hash)];
    table->links[place] = (struct key_link){*first, (uint32_t)(hash >> 32)};
    *first = place;
}

struct literal_table *literal_table_new(struct literal_list *list)
{
    struct literal_table *table = calloc(1, sizeof *table);
    if (!table || !(table->links = malloc(list->count * sizeof *table->links)) ||
        !make_classes(table, list)) {
        literal_table_free(table);
        return NULL;
    }
    for (uint32_t place = 0; place < list->count; place++)
        add_entry(table, list, place);
    return table;
}

void literal_table_free(struct literal_table *table)
{
    if (!table)
        return;
    for (size_t i = 0; i < LENGTH_OF(table->classes); i++) {
        free(table->classes[i].filter);
        free(table->classes[i].firsts);
    }
    free(table->links);
    free(table);
}

static inline uint64_t filter_every(size_t stride, const struct key_class *class, const uint8_t *data)
{
    uint64_t starts = 0;
#pragma GCC unroll 8
    for (size_t i = 0; i < STEP_BYTES; i += stride) {
        uint64_t hash = hash_at(class->filter_ignored_bits, data + i + stride - 1);
        uint64_t word = class->filter[filter_place(class, hash)];
        if (__builtin_expect((word >> (hash >> 58) & word >> (hash >> 52 & 63) & 1) != 0, 0))
            starts |= ((UINT64_C(1) << stride) - 1) << i;
    }
    return starts;
}

/* Bit i tells whether a key of the class may start at data + i. */
static uint64_t filter_step(const struct key_class *class, const uint8_t *data)
{
    return class->is_halved ? filter_every(2, class, data) : filter_every(1, class, data);
}

/* Whether to go on. */
static bool try_slot(const struct literal_table *table, const struct key_class *class,
                     const struct literal_scan *scan, size_t start)
{
    uint64_t hash = hash_at(class->ignored_bits, scan->text.data + start);
    for (uint32_t place = class->firsts[slot_of(class, hash)]; place != NO_ENTRY;
         place = table->links[place].next) {
        if (table->links[place].check == hash >> 32 &&
            !literal_scan_try(scan, literal_list_entry(scan->list, place), start))
            return false;
    }
    return true;
}

/* The classes take turns at each place, so that the hits stay in the order of the lines. */
static bool scan_step(const struct literal_table *table, const struct literal_scan *scan, size_t from)
{
    uint64_t starts[LENGTH_OF(table->classes)], all = 0;
    for (size_t i = 0; i < LENGTH_OF(starts); i++)
        all |= starts[i] =
            table->classes[i].count > 0 ? filter_step(&table->classes[i], scan->text.data + from) : 0;
    for (; all; all &= all - 1) {
        size_t place = (size_t)__builtin_ctzll(all);
        for (size_t i = 0; i < LENGTH_OF(starts); i++) {
            if (starts[i] >> place & 1 && !try_slot(table, &table->classes[i], scan, from + place))
                return false;
        }
    }
    return true;
}

void literal_table_scan(const struct literal_table *table, const struct literal_scan *scan)
{
    for (size_t from = 0; from < scan->text.size && scan_step(table, scan, from);)
        from += STEP_BYTES;
}
