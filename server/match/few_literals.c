/* The search for a small list of literals. Runs on any thread. */
#include "server/match/few_literals.h"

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

static void add_word(struct few_literals *few, size_t place, struct bytes text, bool caseless)
{
    uint64_t ignored = UINT64_MAX, wanted = 0;
    memset(&ignored, caseless ? LITERAL_CASE_BIT : 0, text.size);
    memcpy(&wanted, text.data, text.size);
    few->words[place].ignored = ignored;
    few->words[place].wanted = wanted | ignored;
}

void few_literals_init(struct few_literals *few, struct literal_list *list, const struct kernels *kernels)
{
    *few = (struct few_literals){.kernels = *kernels};
    for (size_t i = list->count; i < FEW_LITERALS_MAX; i++)
        few->words[i].ignored = UINT64_MAX; /* and so never 0 */
    for (unsigned i = 0; i < list->count; i++) {
        struct listed_literal *entry = literal_list_entry(list, i);
        choose_key(list, entry);
        struct bytes from_key = {literal_list_key(list, entry), entry->size - entry->key_start};
        add_key(&few->fingerprints, i % FINGERPRINT_BUCKETS, bytes_first(from_key, entry->key_size),
                entry->caseless);
        add_word(few, i, bytes_first(from_key, sizeof(uint64_t)), entry->caseless);
    }
}

/* A bit for each entry that may be at `data`. Both entries of a bucket are tested, since a branch between
 * them could not be predicted. */
static unsigned entries_at(const struct few_literals *few, const uint8_t *data)
{
    uint64_t word;
    memcpy(&word, data, sizeof word);
    unsigned entries = 0;
    for (unsigned buckets = fingerprints_buckets(&few->fingerprints, data); buckets; buckets &= buckets - 1) {
        unsigned first = (unsigned)__builtin_ctz(buckets), second = first + FINGERPRINT_BUCKETS;
        entries |= (unsigned)((word | few->words[first].ignored) == few->words[first].wanted) << first |
                   (unsigned)((word | few->words[second].ignored) == few->words[second].wanted) << second;
    }
    return entries;
}

/* Whether to go on. */
static bool try_buckets(const struct few_literals *few, const struct literal_scan *scan, size_t start)
{
    unsigned entries = entries_at(few, scan->text.data + start);
    for (; entries; entries &= entries - 1) {
        if (!literal_scan_try(scan, literal_list_entry(scan->list, (size_t)__builtin_ctz(entries)), start))
            return false;
    }
    return true;
}

void few_literals_scan(const struct few_literals *few, const struct literal_scan *scan)
{
    uint64_t masks[FINGERPRINT_MASKS];
    for (size_t from = 0; from < scan->text.size; from += FINGERPRINT_MAX_STARTS) {
        struct bytes part = bytes_first(bytes_after(scan->text, from), FINGERPRINT_MAX_STARTS);
        uint64_t marked = few->kernels.mark_fingerprints(&few->fingerprints, part.data,
                                                         part.size + FINGERPRINT_BYTES - 1, masks);
        for (; marked; marked &= marked - 1) {
            size_t mask = (size_t)__builtin_ctzll(marked);
            for (uint64_t starts = masks[mask]; starts; starts &= starts - 1) {
                if (!try_buckets(few, scan, from + 64 * mask + (size_t)__builtin_ctzll(starts)))
                    return;
            }
        }
    }
}
