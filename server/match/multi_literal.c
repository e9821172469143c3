/* The search for many literals. Runs on any thread. */
#include "server/match/multi_literal.h"

#include <stdlib.h>

#define MIN_SLOT_BITS 11
#define SLOTS_PER_ENTRY 4
/* Of the filter's tables and this one, at most. */
#define TABLE_BYTES_PER_ENTRY 96
/* Candidates are looked up this many at a time. */
#define BATCH_CANDIDATES 128

struct multi_literal {
    struct literal_list list;
    struct key_filter filter;
    uint64_t ignored_bits; /* of a key: those that tell case, if any literal is caseless */
    uint64_t multipliers[LITERAL_KEY_BYTES];
    unsigned shift;
    uint32_t *slots; /* by the hash of a key: one more than the place of the first entry, or 0 */
};

/* A place in the text whose slot is not empty. */
struct key_hit {
    uint16_t start, key_size;
    uint32_t first;
};

static inline size_t slot_of(const struct multi_literal *search, uint64_t word, size_t key_size)
{
    return (word | search->ignored_bits) * search->multipliers[key_size - 1] >> search->shift;
}

static size_t slot_count(const struct multi_literal *search)
{
    return (size_t)1 << (64 - search->shift);
}

static bool compile(struct multi_literal *search, const struct kernels *kernels)
{
    struct literal_list *list = &search->list;
    if (list->texts.failed || list->entries.failed || !key_filter_init(&search->filter, list, kernels))
        return false;
    search->ignored_bits = search->filter.caseless ? LITERAL_CASE_BITS : 0;
    for (size_t i = 0; i < LITERAL_KEY_BYTES; i++)
        search->multipliers[i] = literal_key_multiplier(i + 1);
    for (search->shift = 64 - MIN_SLOT_BITS; slot_count(search) < SLOTS_PER_ENTRY * list->count;)
        search->shift--;
    if (!(search->slots = calloc(slot_count(search), sizeof *search->slots)))
        return false;
    for (uint32_t place = 0; place < list->count; place++) {
        struct listed_literal *entry = literal_list_entry(list, place);
        uint64_t word = literal_word_of(literal_list_key(list, entry));
        uint32_t *slot = &search->slots[slot_of(search, word, entry->key_size)];
        entry->next = *slot;
        *slot = place + 1;
    }
    return true;
}

size_t multi_literal_compile_bytes(const struct literal_list *list)
{
    return 2 * list->texts.size + list->count * TABLE_BYTES_PER_ENTRY;
}

struct multi_literal *multi_literal_new(struct literal_list *list, const struct kernels *kernels,
                                        struct error *error)
{
    struct multi_literal *search = calloc(1, sizeof *search);
    if (search) {
        search->list =
            (struct literal_list){.texts = list->texts, .entries = list->entries, .count = list->count};
        list->texts = list->entries = (struct buffer){0};
    }
    literal_list_fini(list);
    if (search && compile(search, kernels))
        return search;
    multi_literal_free(search);
    (void)error_no_memory(error);
    return NULL;
}

void multi_literal_free(struct multi_literal *search)
{
    if (!search)
        return;
    key_filter_fini(&search->filter);
    literal_list_fini(&search->list);
    free(search->slots);
    free(search);
}

size_t multi_literal_size_bytes(const struct multi_literal *search)
{
    return sizeof *search + literal_list_size_bytes(&search->list) + search->filter.table_bytes +
           slot_count(search) * sizeof *search->slots;
}

/* The bits in which the first four bytes differ, or the last four. */
static inline uint32_t difference_of_ends(const uint8_t *a, const uint8_t *b, size_t size)
{
    uint32_t words[4];
    memcpy(&words[0], a, sizeof *words);
    memcpy(&words[1], b, sizeof *words);
    memcpy(&words[2], a + size - sizeof *words, sizeof *words);
    memcpy(&words[3], b + size - sizeof *words, sizeof *words);
    return (words[0] ^ words[1]) | (words[2] ^ words[3]);
}

/* Whether all of the entry lies in the text, with its key at `key_start`. */
static inline bool is_at(const struct literal_list *list, const struct listed_literal *entry,
                         struct bytes text, size_t key_start)
{
    if (key_start < entry->key_start || key_start - entry->key_start + entry->size > text.size)
        return false;
    const uint8_t *literal = list->texts.data + entry->offset,
                  *data = text.data + key_start - entry->key_start;
    /* Most literals are short, and their ends decide in less time than a call or a loop takes. */
    if (entry->size >= sizeof(uint32_t)) {
        uint32_t difference = difference_of_ends(literal, data, entry->size);
        if (difference & ~(uint32_t)LITERAL_CASE_BITS)
            return false;
        if (difference == 0 && entry->size <= 2 * sizeof(uint32_t))
            return true;
    }
    if (!entry->caseless)
        return memcmp(literal, data, entry->size) == 0;
    for (size_t i = 0; i < entry->size; i++) {
        if (data[i] != literal[i] &&
            !(literal_is_letter(data[i]) && (data[i] ^ LITERAL_CASE_BIT) == literal[i]))
            return false;
    }
    return true;
}

/* Returns how many hits it wrote. It takes no branch on whether a slot is empty. */
static size_t look_up(const struct multi_literal *search, const uint8_t *part,
                      const struct key_candidate *candidates, size_t count, struct key_hit *hits)
{
    size_t hit_count = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t word = literal_word_at(part + candidates[i].start);
        for (unsigned sizes = candidates[i].sizes; sizes; sizes &= sizes - 1) {
            size_t key_size = (size_t)__builtin_ctz(sizes) + 1;
            uint32_t first = search->slots[slot_of(search, word, key_size)];
            hits[hit_count] = (struct key_hit){candidates[i].start, (uint16_t)key_size, first};
            hit_count += first != 0;
        }
    }
    return hit_count;
}

/* One call's arguments. */
struct literal_scan {
    const struct multi_literal *search;
    struct bytes text;
    literal_hit_fn *on_hit;
    void *context;
};

/* `part` starts at `from` in the text. Whether to go on. Each step is taken for many candidates before the
 * next, which leaves few branches to predict. */
static bool scan_part(struct literal_scan scan, struct bytes part, size_t from)
{
    const struct literal_list *list = &scan.search->list;
    struct key_candidate candidates[KEY_FILTER_PART_BYTES + 1];
    struct key_hit hits[BATCH_CANDIDATES * LITERAL_KEY_BYTES];
    size_t count = key_filter_run(&scan.search->filter, part, candidates);
    for (size_t done = 0; done < count; done += BATCH_CANDIDATES) {
        size_t batch = count - done < BATCH_CANDIDATES ? count - done : BATCH_CANDIDATES;
        size_t hit_count = look_up(scan.search, part.data, candidates + done, batch, hits);
        for (const struct key_hit *hit = hits; hit < hits + hit_count; hit++) {
            size_t key_start = from + hit->start;
            for (uint32_t next = hit->first; next;) {
                const struct listed_literal *entry = literal_list_entry(list, next - 1);
                next = entry->next;
                if (entry->key_size == hit->key_size && is_at(list, entry, scan.text, key_start) &&
                    !scan.on_hit(scan.context, entry->id, key_start - entry->key_start + entry->size))
                    return false;
            }
        }
    }
    return true;
}

/* The filter reads past a part, so it gets a padded copy of the end of the text. */
bool multi_literal_scan(const struct multi_literal *search, struct bytes text, literal_hit_fn *on_hit,
                        void *context)
{
    struct literal_scan scan = {search, text, on_hit, context};
    size_t end = text.size > KEY_FILTER_SLACK_BYTES ? text.size - KEY_FILTER_SLACK_BYTES : 0;
    end -= end % KEY_FILTER_STEP_BYTES;
    for (size_t from = 0; from < end; from += KEY_FILTER_PART_BYTES) {
        if (!scan_part(scan, bytes_first((struct bytes){text.data + from, end - from}, KEY_FILTER_PART_BYTES),
                       from))
            return false;
    }
    uint8_t rest[2 * KEY_FILTER_STEP_BYTES + KEY_FILTER_SLACK_BYTES] = {0};
    memcpy(rest, text.data + end, text.size - end);
    return scan_part(scan, (struct bytes){rest, 2 * KEY_FILTER_STEP_BYTES}, end);
}
