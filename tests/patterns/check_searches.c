/* check_searches [SEED]: compares the literal and class sequence kernels of every tier that this CPU has with
 * the obvious search, and prints the tiers. It needs only the C library, so that it can run in an emulator.
 */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "kernels/class_sequence.h"
#include "kernels/fingerprints.h"

#define ARENA_BYTES 65536 /* a whole number of pages of any size */
#define MAX_NEEDLE_BYTES 80
#define ROUNDS 1500

struct search {
    const uint8_t *data;
    size_t size;

    size_t width;
    uint8_t text[MAX_NEEDLE_BYTES];
    bool members[MAX_NEEDLE_BYTES][256];
    bool caseless, whole_word;
};

static uint8_t *arena; /* between pages that cannot be read */

static size_t below(size_t limit)
{
    return (size_t)random() % limit;
}

/* Few letters make needles that overlap themselves, and data that sends a vector search to the scalar one. */
static uint8_t random_byte(size_t letters)
{
    return (uint8_t) "aA b@`_\0\xe1\xc1\xff"[below(letters)];
}

static void make_search(struct search *search, size_t max_width)
{
    size_t letters = 1 + below(11);
    *search = (struct search){.size = below(500), .width = 1 + below(below(2) ? 4 : max_width)};
    uint8_t *data = below(2) ? arena : arena + ARENA_BYTES - search->size;
    search->data = data;
    for (size_t i = 0; i < search->size; i++)
        data[i] = random_byte(letters);
    bool is_present = search->size >= search->width && below(4);
    size_t start = is_present ? below(search->size - search->width + 1) : 0;
    for (size_t i = 0; i < search->width; i++) {
        search->text[i] = is_present ? data[start + i] : random_byte(letters);
        search->members[i][search->text[i]] = true;
    }
}

static bool is_word_at(const struct search *search, size_t place)
{
    return place < search->size && (isalnum(search->data[place]) || search->data[place] == '_');
}

static bool is_at(const struct search *search, size_t start)
{
    bool fits = start + search->width <= search->size;
    for (size_t i = 0; fits && i < search->width; i++)
        fits = search->members[i][search->data[start + i]];
    return fits && !(search->whole_word &&
                     (is_word_at(search, start - 1) || is_word_at(search, start + search->width)));
}

static void expect(const char *kernel, const struct search *search, size_t from, size_t found)
{
    size_t start = from;
    while (start <= search->size && !is_at(search, start))
        start++;
    if (found == (start <= search->size ? start : LITERAL_NONE))
        return;
    printf("%s of %zu bytes, from %zu in %zu: %zd, not %zu\n", kernel, search->width, from, search->size,
           found, start);
    exit(1);
}

static void check_literal(const struct kernels *kernels)
{
    static struct search search;
    make_search(&search, MAX_NEEDLE_BYTES);
    search.width -= below(8) == 0;
    search.caseless = below(2);
    search.whole_word = below(3) == 0;
    for (size_t i = 0; search.caseless && i < search.width; i++)
        search.members[i][toupper(search.text[i])] = search.members[i][tolower(search.text[i])] = true;

    uint32_t storage[2 * MAX_NEEDLE_BYTES];
    struct literal literal;
    literal_init(&literal, search.text, search.width, search.caseless, search.whole_word, storage);
    for (size_t from = 0; from <= search.size; from += 1 + below(40))
        expect("literal", &search, from, kernels->find_literal(&literal, search.data, search.size, from));
}

static void check_class_sequence(const struct kernels *kernels)
{
    static struct search search;
    make_search(&search, CLASS_SEQUENCE_MAX_BYTES);
    struct class_sequence sequence = {0};
    for (size_t i = 0; i < search.width; i++) {
        for (size_t more = below(4); more > 0; more--)
            search.members[i][below(2) ? random_byte(11) : below(256)] = true;
        class_sequence_add_place(&sequence, search.members[i]);
    }
    class_sequence_finish(&sequence);
    for (size_t from = 0; from <= search.size; from += 1 + below(40))
        expect("sequence", &search, from,
               kernels->find_class_sequence(&sequence, search.data, search.size, from));
}

/* A bit for each bucket that the FINGERPRINT_BYTES bytes at `data` fit. */
static unsigned fingerprints_buckets(const struct fingerprints *set, const uint8_t *data)
{
    unsigned buckets = UINT8_MAX;
    for (size_t place = 0; place < FINGERPRINT_BYTES; place++) {
        buckets &= set->low[place][data[place] & 15];
        if (set->is_strict || place % 2 == 0)
            buckets &= set->high[place][data[place] >> 4];
    }
    return buckets;
}

static void check_fingerprints(const struct kernels *kernels)
{
    static struct search search;
    make_search(&search, FINGERPRINT_BYTES);
    struct fingerprints set = {.is_strict = below(2)};
    for (size_t added = below(200); added > 0; added--)
        fingerprints_allow(&set, (unsigned)below(FINGERPRINT_BUCKETS), below(FINGERPRINT_BYTES),
                           random_byte(11));
    if (search.size < FINGERPRINT_BYTES)
        return;
    /* The data ends where the search's does, which may be at a guard page. */
    size_t all_starts = search.size - (FINGERPRINT_BYTES - 1), starts = all_starts - all_starts % 64;
    const uint8_t *data = search.data + all_starts % 64;
    uint64_t masks[FINGERPRINT_MASKS], marked = kernels->mark_fingerprints(&set, data, starts, masks);
    for (size_t start = 0; start < FINGERPRINT_MAX_STARTS; start++) {
        bool fits = start < starts && fingerprints_buckets(&set, data + start);
        if (fits == (marked >> start / 64 & 1 && masks[start / 64] >> start % 64 & 1))
            continue;
        printf("fingerprints in %zu bytes: the mark at %zu is wrong\n", search.size, start);
        exit(1);
    }
}

int main(int argc, char **argv)
{
    uint8_t *all = mmap(NULL, 3 * ARENA_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (all == MAP_FAILED || mprotect(arena = all + ARENA_BYTES, ARENA_BYTES, PROT_READ | PROT_WRITE) != 0)
        return 2;
    srandom(argc > 1 ? (unsigned)strtoul(argv[1], NULL, 10) : 1);
    for (enum kernel_tier tier = KERNEL_SCALAR; tier < KERNEL_TIER_END; tier++) {
        struct kernels kernels;
        if (!kernels_select(&kernels, tier) || kernels.tier != tier)
            continue;
        printf("%s\n", kernels.name);
        for (size_t round = 0; round < ROUNDS; round++) {
            check_literal(&kernels);
            check_class_sequence(&kernels);
            if (kernels.mark_fingerprints)
                check_fingerprints(&kernels);
        }
    }
    return 0;
}
