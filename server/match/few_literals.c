/* The search for a small list of literals. Runs on any thread. */
#include "server/match/few_literals.h"

/* A place in a part of the text, with a bit for each entry whose key may start there. */
struct key_candidate {
    uint16_t start, entries;
};
_Static_assert(FINGERPRINT_MAX_STARTS <= UINT16_MAX && FEW_LITERALS_MAX <= 16, "a candidate holds both");

bool few_literals_suit(const struct literal_list *list, const struct kernels *kernels)
{
    return list->count <= FEW_LITERALS_MAX && kernels->mark_fingerprints;
}

/* Rare bytes make a good key, unless other literals hold them too: then they are common in what is searched.
 */
static uint64_t key_cost(const struct literal_list *list, const struct listed_literal *entry, uint32_t start)
{
    const uint8_t *key = list->texts.data + entry->offset + start;
    uint64_t cost = 1, uses = 0;
    for (size_t i = 0; i < entry->key_size; i++)
        cost *= 1 + literal_byte_frequency(
                        entry->caseless && literal_is_letter(key[i]) ? key[i] | LITERAL_CASE_BIT : key[i]);
    for (size_t i = 0; i < list->count; i++) {
        const struct listed_literal *other = literal_list_entry(list, i);
        uses += memmem(list->texts.data + other->offset, other->size, key, entry->key_size) != NULL;
    }
    return uses << 32 | cost;
}

static void choose_key(const struct literal_list *list, struct listed_literal *entry)
{
    entry->key_size = (uint8_t)(entry->size < FINGERPRINT_BYTES ? entry->size : FINGERPRINT_BYTES);
    uint64_t lowest = UINT64_MAX;
    for (uint32_t start = 0; start + entry->key_size <= entry->size; start++) {
        uint64_t cost = key_cost(list, entry, start);
        if (cost < lowest) {
            lowest = cost;
            entry->key_start = start;
        }
    }
}

static void add_key(struct fingerprints *fingerprints, unsigned bucket, struct bytes key, bool caseless)
{
    for (size_t place = 0; place < key.size; place++) {
        fingerprints_allow(fingerprints, bucket, place, key.data[place]);
        if (caseless && literal_is_letter(key.data[place]))
            fingerprints_allow(fingerprints, bucket, place, key.data[place] ^ LITERAL_CASE_BIT);
    }
    for (size_t place = key.size; place < FINGERPRINT_BYTES; place++) {
        for (unsigned byte = 0; byte <= UINT8_MAX; byte++)
            fingerprints_allow(fingerprints, bucket, place, (uint8_t)byte);
    }
}

static uint32_t word_of(struct bytes key)
{
    uint32_t word = 0;
    _Static_assert(sizeof word == FINGERPRINT_BYTES, "a whole key is a word");
    memcpy(&word, key.data, key.size);
    return word;
}

/* Letters have the same slot in either case. */
static size_t slot_of(uint32_t word)
{
    uint32_t folded = word | LITERAL_CASE_BIT * UINT32_C(0x01010101);
    return folded * UINT32_C(2654435769) >> (32 - FEW_LITERALS_SLOT_BITS);
}

static void index_keys(struct few_literals *few, const struct literal_list *list, size_t shortest_size)
{
    memset(&few->short_key_mask, 0xff, shortest_size);
    for (size_t i = 0; i < list->count; i++) {
        const struct listed_literal *entry = literal_list_entry(list, i);
        uint32_t word = word_of((struct bytes){literal_list_key(list, entry), entry->key_size});
        if (entry->key_size == FINGERPRINT_BYTES)
            few->by_whole_key[slot_of(word)] |= (uint16_t)(1 << i);
        else
            few->by_short_key[slot_of(word & few->short_key_mask)] |= (uint16_t)(1 << i);
    }
}

void few_literals_init(struct few_literals *few, struct literal_list *list, const struct kernels *kernels)
{
    *few = (struct few_literals){.kernels = *kernels};
    size_t shortest_size = FINGERPRINT_BYTES;
    for (unsigned i = 0; i < list->count; i++) {
        struct listed_literal *entry = literal_list_entry(list, i);
        choose_key(list, entry);
        struct bytes key = {literal_list_key(list, entry), entry->key_size};
        add_key(&few->fingerprints, i % FINGERPRINT_BUCKETS, key, entry->caseless);
        shortest_size = key.size < shortest_size ? key.size : shortest_size;
    }
    index_keys(few, list, shortest_size);
}

/* A bit for each entry whose key may be at `data`. */
static unsigned entries_at(const struct few_literals *few, const uint8_t *data)
{
    uint32_t word = word_of((struct bytes){data, FINGERPRINT_BYTES});
    return few->by_whole_key[slot_of(word)] | few->by_short_key[slot_of(word & few->short_key_mask)];
}

/* Returns how many there are. Few masks have more than two starts, and those two take no branch. */
static size_t list_starts(uint64_t marked, const uint64_t *masks, struct key_candidate *candidates)
{
    size_t count = 0;
    for (; marked; marked &= marked - 1) {
        unsigned mask = (unsigned)__builtin_ctzll(marked);
        uint64_t starts = masks[mask];
        candidates[count++].start = (uint16_t)(64 * mask + (unsigned)__builtin_ctzll(starts));
        starts &= starts - 1;
        candidates[count].start =
            (uint16_t)(64 * mask + (unsigned)__builtin_ctzll(starts | UINT64_C(1) << 63));
        count += starts != 0;
        for (starts &= starts - 1; starts; starts &= starts - 1)
            candidates[count++].start = (uint16_t)(64 * mask + (unsigned)__builtin_ctzll(starts));
    }
    return count;
}

/* Gives the candidates their entries, and drops those that have none. Returns how many are left. */
static size_t look_up_entries(const struct few_literals *few, const uint8_t *data,
                              struct key_candidate *candidates, size_t count)
{
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        uint16_t start = candidates[i].start;
        unsigned entries = entries_at(few, data + start);
        candidates[kept] = (struct key_candidate){start, (uint16_t)entries};
        kept += entries != 0;
    }
    return kept;
}

/* Each step is taken for all the candidates of a part before the next, which leaves few branches to predict.
 */
void few_literals_scan(const struct few_literals *few, const struct literal_scan *scan)
{
    uint64_t masks[FINGERPRINT_MASKS];
    struct key_candidate candidates[FINGERPRINT_MAX_STARTS + 1];
    for (size_t from = 0; from < scan->text.size; from += FINGERPRINT_MAX_STARTS) {
        struct bytes part = bytes_first(bytes_after(scan->text, from), FINGERPRINT_MAX_STARTS);
        uint64_t marked = few->kernels.mark_fingerprints(&few->fingerprints, part.data,
                                                         part.size + FINGERPRINT_BYTES - 1, masks);
        size_t count = look_up_entries(few, part.data, candidates, list_starts(marked, masks, candidates));
        for (size_t i = 0; i < count; i++) {
            for (unsigned entries = candidates[i].entries; entries; entries &= entries - 1) {
                const struct listed_literal *entry =
                    literal_list_entry(scan->list, (size_t)__builtin_ctz(entries));
                if (!literal_scan_try(scan, entry, from + candidates[i].start))
                    return;
            }
        }
    }
}
