/* The two filters for the keys of many literals. Runs on any thread. */
#include "server/match/key_filter.h"

#include <stdlib.h>

#define TOP_BITS UINT64_C(0x8080808080808080)
#define BUCKETS FINGERPRINT_BUCKETS
_Static_assert(LITERAL_KEY_BYTES <= BUCKETS, "each size of key can have a bucket of its own");
_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "a word's first byte is its lowest");

/* On Zen 5, fingerprints pass 64 MiB of a log in 3 ms and grams in 11 to 17. With 50 addresses or 65 to 90
 * words, so many places fit a fingerprint by chance that both take the same time. */
#define MAX_FINGERPRINTS 56
/* With more than two keys in a bucket, the strict test saves more than it costs. */
#define MAX_LAX_FINGERPRINTS (2 * (size_t)BUCKETS)

/* A slot of a pass's table is a word. Its first GRAM_OFFSETS bytes stand for the offsets in a key, from the
 * last to the first. A bucket's bit in one of them is set if none of its keys has that gram at that offset.
 * The other bytes are zero, so a word that is read from a little before the slot is the slot, shifted. */
#define SLOT_BYTES sizeof(uint64_t)
#define GRAM_OFFSETS 5
#define GROUP_BYTES 4 /* the places whose shifted slots are joined in one word */
#define MIN_SLOT_BITS 12
#define MAX_SLOT_BITS 18
#define SLOTS_PER_KEY 4
/* Pairs of bytes are their own hash, but for the top bit. A text has few, so little of the table is read. */
#define PAIR_SLOT_BITS 15

/* The grams of a pass, by the size of its shortest key. Among more than `max_keys`, nearly every short gram
 * is in some key. So the pass then leaves longer keys to the next, and may take longer grams. */
static const struct {
    size_t gram_size, max_keys, gram_size_past_max;
} pass_shapes[LITERAL_KEY_BYTES + 1] = {
    [1] = {2, 5000, 2}, [2] = {2, 5000, 2}, [3] = {2, 5000, 3},  [4] = {3, 5000, 3},
    [5] = {3, 5000, 3}, [6] = {3, 1000, 4}, [7] = {4, 10000, 5}, [8] = {5, 0, 5},
};

/* The keys of one size. A short key passes fewer tests, which would weaken those of a longer one in the same
 * bucket. */
struct key_class {
    size_t count, added;
    unsigned first_bucket, bucket_count;
    struct gram_pass *pass;
};

/* `classes` is indexed by size. Each gets one bucket, and each further one goes where they are fullest. */
static void share_buckets(struct key_filter *filter, struct key_class *classes)
{
    unsigned left = BUCKETS, next = 0;
    for (size_t size = 1; size <= LITERAL_KEY_BYTES; size++)
        left -= classes[size].bucket_count = classes[size].count > 0;
    for (; left > 0; left--) {
        struct key_class *fullest = NULL;
        for (struct key_class *keys = classes + 1; keys <= classes + LITERAL_KEY_BYTES; keys++) {
            if (keys->count > 0 &&
                (!fullest || keys->count * fullest->bucket_count > fullest->count * keys->bucket_count))
                fullest = keys;
        }
        fullest->bucket_count++;
    }
    for (size_t size = 1; size <= LITERAL_KEY_BYTES; size++) {
        classes[size].first_bucket = next;
        unsigned buckets = ((1U << classes[size].bucket_count) - 1) << next;
        for (unsigned misses = 0; misses <= UINT8_MAX; misses++)
            filter->sizes[misses] |= (uint8_t)(((buckets & ~misses) != 0) << (size - 1));
        next += classes[size].bucket_count;
    }
}

static void add_fingerprint(struct fingerprints *set, unsigned bucket, struct bytes key, bool caseless)
{
    for (size_t place = 0; place < key.size; place++) {
        fingerprints_allow(set, bucket, place, key.data[place]);
        if (caseless && literal_is_letter(key.data[place]))
            fingerprints_allow(set, bucket, place, key.data[place] ^ LITERAL_CASE_BIT);
    }
    for (size_t place = key.size; place < FINGERPRINT_BYTES; place++) {
        for (unsigned byte = 0; byte <= UINT8_MAX; byte++)
            fingerprints_allow(set, bucket, place, (uint8_t)byte);
    }
}

static inline size_t slot_of(bool is_pair, struct gram_pass pass, uint64_t gram)
{
    return is_pair ? gram % (1U << PAIR_SLOT_BITS) : gram * pass.multiplier >> pass.shift;
}

static void allow_gram(const struct gram_pass *pass, unsigned bucket, size_t offset, uint64_t gram)
{
    pass->table[SLOT_BYTES * slot_of(pass->gram_size == 2, *pass, gram) + GRAM_OFFSETS - 1 - offset] &=
        (uint8_t) ~(1U << bucket);
}

static size_t gram_count(const struct gram_pass *pass, size_t key_size)
{
    size_t count = key_size > pass->gram_size ? key_size - pass->gram_size + 1 : 1;
    return count < GRAM_OFFSETS ? count : GRAM_OFFSETS;
}

static void add_grams(const struct gram_pass *pass, unsigned bucket, struct bytes key, bool caseless)
{
    uint64_t word = literal_word_of(key) | (caseless ? LITERAL_CASE_BITS : 0);
    for (size_t offset = 0; offset < gram_count(pass, key.size); offset++)
        allow_gram(pass, bucket, offset, word >> 8 * offset);
    for (uint64_t next = 0; key.size == 1 && next <= UINT8_MAX; next++)
        allow_gram(pass, bucket, 0, (word & UINT8_MAX) | next << 8);
}

/* A slot before any key is added. A bucket fits any gram at the offsets that its keys do not reach, and at
 * every offset if it is another pass's. */
static uint64_t empty_slot(const struct gram_pass *pass, const struct key_class *classes)
{
    uint64_t slot = 0;
    for (size_t size = 1; size <= LITERAL_KEY_BYTES; size++) {
        uint64_t buckets = ((1U << classes[size].bucket_count) - 1) << classes[size].first_bucket;
        for (size_t offset = 0; classes[size].pass == pass && offset < gram_count(pass, size); offset++)
            slot |= buckets << 8 * (GRAM_OFFSETS - 1 - offset);
    }
    return slot;
}

/* Adds the pass whose shortest keys have this size. */
static bool add_pass(struct key_filter *filter, struct key_class *classes, size_t shortest)
{
    struct gram_pass *pass = &filter->passes[filter->pass_count++];
    size_t count = 0, max_keys = pass_shapes[shortest].max_keys;
    for (size_t size = shortest; size <= LITERAL_KEY_BYTES; size++) {
        if (size > shortest && count + classes[size].count > max_keys)
            break;
        count += classes[size].count;
        classes[size].pass = pass;
    }
    pass->gram_size =
        count > max_keys ? pass_shapes[shortest].gram_size_past_max : pass_shapes[shortest].gram_size;
    /* At every second place, if that still leaves two tests for each key. */
    pass->stride = gram_count(pass, shortest) >= 4 ? 2 : 1;
    unsigned bits = pass->gram_size == 2 ? PAIR_SLOT_BITS : MIN_SLOT_BITS;
    while (pass->gram_size > 2 && bits < MAX_SLOT_BITS && (size_t)1 << bits < count * SLOTS_PER_KEY)
        bits++;
    pass->shift = 64 - bits;
    pass->multiplier = literal_key_multiplier(pass->gram_size);

    size_t slot_count = (size_t)1 << bits;
    uint64_t *words = malloc((1 + slot_count) * SLOT_BYTES), empty = empty_slot(pass, classes);
    if (!words)
        return false;
    for (size_t i = 0; i <= slot_count; i++)
        words[i] = empty;
    pass->table = (uint8_t *)(words + 1);
    filter->table_bytes += slot_count * SLOT_BYTES;
    return true;
}

bool key_filter_init(struct key_filter *filter, struct literal_list *list, const struct kernels *kernels)
{
    *filter = (struct key_filter){.kernels = *kernels,
                                  .skips_ascii = true,
                                  .fingerprints.is_strict = list->count > MAX_LAX_FINGERPRINTS};
    bool is_short = list->count <= MAX_FINGERPRINTS && kernels->mark_fingerprints;
    if (!literal_list_choose_keys(list, is_short ? FINGERPRINT_BYTES : LITERAL_KEY_BYTES))
        return false;
    struct key_class classes[LITERAL_KEY_BYTES + 1] = {0};
    for (size_t i = 0; i < list->count; i++) {
        classes[literal_list_entry(list, i)->key_size].count++;
        filter->caseless |= literal_list_entry(list, i)->caseless;
    }
    share_buckets(filter, classes);
    for (size_t size = 1; !is_short && size <= LITERAL_KEY_BYTES; size++) {
        if (classes[size].count > 0 && !classes[size].pass && !add_pass(filter, classes, size))
            return false;
    }
    for (size_t i = 0; i < list->count; i++) {
        const struct listed_literal *entry = literal_list_entry(list, i);
        filter->skips_ascii &= (literal_word_of(literal_list_key(list, entry)) & TOP_BITS) != 0;
        struct key_class *keys = &classes[entry->key_size];
        unsigned bucket = keys->first_bucket + (unsigned)(keys->added++ % keys->bucket_count);
        if (is_short)
            add_fingerprint(&filter->fingerprints, bucket, literal_list_key(list, entry), entry->caseless);
        else
            add_grams(keys->pass, bucket, literal_list_key(list, entry), filter->caseless);
    }
    return true;
}

void key_filter_fini(struct key_filter *filter)
{
    for (size_t i = 0; i < filter->pass_count; i++)
        free(filter->passes[i].table ? filter->passes[i].table - SLOT_BYTES : NULL);
}

/* Byte i of the result has the buckets that the grams at `data` and after rule out for the start
 * data + i - GROUP_BYTES. */
static inline uint64_t look_up_group(bool is_pair, size_t stride, struct gram_pass pass, const uint8_t *data)
{
    uint64_t misses = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < GROUP_BYTES; i += stride)
        misses |=
            literal_word_at(pass.table + SLOT_BYTES * slot_of(is_pair, pass, literal_word_at(data + i)) - i);
    return misses;
}

/* Adds to misses[i] the buckets that the start part.data + i does not fit. */
static inline void run_pass(bool is_pair, size_t stride, struct gram_pass pass, struct bytes part,
                            uint32_t *misses)
{
    uint64_t group = look_up_group(is_pair, stride, pass, part.data);
#pragma GCC unroll 4
    for (size_t i = 0; i < part.size / GROUP_BYTES; i++) {
        group = group >> 8 * GROUP_BYTES |
                look_up_group(is_pair, stride, pass, part.data + GROUP_BYTES * (i + 1));
        misses[i] |= (uint32_t)group;
    }
}

static struct bytes fold_case(struct bytes part, uint8_t *folded)
{
    typedef uint64_t words __attribute__((vector_size(16), aligned(1), may_alias));
#pragma GCC unroll 4
    for (size_t at = 0; at < part.size + KEY_FILTER_SLACK_BYTES; at += sizeof(words))
        *(words *)(folded + at) = *(const words *)(part.data + at) | LITERAL_CASE_BITS;
    return (struct bytes){folded, part.size};
}

/* As the kernel mark_fingerprints. */
static uint64_t mark_grams(const struct key_filter *filter, struct bytes part, uint32_t *misses,
                           uint64_t *masks)
{
    uint8_t folded[KEY_FILTER_PART_BYTES + KEY_FILTER_SLACK_BYTES];
    if (filter->caseless)
        part = fold_case(part, folded);
    memset(misses, 0, part.size);
    for (const struct gram_pass *pass = filter->passes; pass < filter->passes + filter->pass_count; pass++) {
        /* Each call becomes a loop of its own, in which what is constant costs nothing. */
        if (pass->gram_size == 2)
            run_pass(true, 1, *pass, part, misses);
        else if (pass->stride == 1)
            run_pass(false, 1, *pass, part, misses);
        else
            run_pass(false, 2, *pass, part, misses);
    }
    filter->kernels.mark_separators((const uint8_t *)misses, part.size,
                                    (struct separators){.below = UINT8_MAX}, (uint8_t *)masks);
    uint64_t marked = 0;
    for (size_t i = 0; i < part.size / KEY_FILTER_STEP_BYTES; i++)
        marked |= (uint64_t)(masks[i] != 0) << i;
    return marked;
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

/* With the bytes after it, into which a key may reach. */
static bool is_ascii(struct bytes part)
{
    uint64_t bits = literal_word_at(part.data + part.size);
    for (size_t at = 0; at < part.size && !(bits & TOP_BITS); at += KEY_FILTER_STEP_BYTES) {
#pragma GCC unroll 8
        for (size_t i = 0; i < KEY_FILTER_STEP_BYTES; i += sizeof bits)
            bits |= literal_word_at(part.data + at + i);
    }
    return !(bits & TOP_BITS);
}

size_t key_filter_run(const struct key_filter *filter, struct bytes part, struct key_candidate *candidates)
{
    if (filter->skips_ascii && is_ascii(part))
        return 0;
    uint64_t masks[FINGERPRINT_MASKS];
    uint32_t misses[KEY_FILTER_PART_BYTES / GROUP_BYTES];
    uint64_t marked = filter->pass_count > 0 ? mark_grams(filter, part, misses, masks)
                                             : filter->kernels.mark_fingerprints(&filter->fingerprints,
                                                                                 part.data, part.size, masks);
    size_t count = list_starts(marked, masks, candidates);
    for (size_t i = 0; i < count; i++)
        candidates[i].sizes =
            filter->sizes[filter->pass_count > 0 ? ((uint8_t *)misses)[candidates[i].start] : 0];
    return count;
}
