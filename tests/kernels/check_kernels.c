/* check_kernels TIER [SEED]: compares the kernels that TIER selects with the scalar ones, and prints the tier
 * really chosen. It needs only the C library, so that it can be cross-compiled and run in an emulator. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "kernels/kernels.h"
#include "proto/base/bytes.h"

#define ARENA_BYTES (256 * KIB)
#define ALIGNMENTS 64
#define SHORT_BYTES 600 /* more than two rounds of the widest loop */
#define EXIT_NO_SUCH_TIER 3

static struct kernels tested, scalar;
static uint8_t *arena; /* between two pages that cannot be read */
static const char *current_check;

static void expect_equal(const char *kernel, const uint8_t *data, size_t size, uint64_t got, uint64_t wanted)
{
    if (got == wanted)
        return;
    printf("%s: %s of %zu bytes at offset %td gives %" PRIu64 ", not %" PRIu64 "\n", current_check, kernel,
           size, data - arena, got, wanted);
    exit(1);
}

static size_t below(size_t limit)
{
    return (size_t)random() % limit;
}

static void fill_from(const char *alphabet, size_t letters)
{
    for (size_t i = 0; i < ARENA_BYTES; i++)
        arena[i] = (uint8_t)alphabet[below(letters)];
}

/* The spaces, their neighbours, and the bytes that share their low bits. */
static void fill_with_text(void)
{
    static const char letters[] = " \t\n\v\f\r\n \b\x0e\x1f!\0a)-\x80\x89\x8a\xa0\xff";
    fill_from(letters, sizeof letters - 1);
}

static void fill_with_any_bytes(void)
{
    for (size_t i = 0; i < ARENA_BYTES; i++)
        arena[i] = (uint8_t)below(256);
}

static void compare_byte(const uint8_t *data, size_t size, uint8_t value)
{
    expect_equal("count_byte", data, size, tested.count_byte(data, size, value),
                 scalar.count_byte(data, size, value));
}

static void compare_words(const uint8_t *data, size_t size, bool in_word)
{
    expect_equal("count_words", data, size, tested.count_words(data, size, in_word),
                 scalar.count_words(data, size, in_word));
}

/* The counts start above 32 bits, since these kernels add to them. */
static void compare_bytes(const uint8_t *data, size_t size, const uint8_t *values, size_t value_count)
{
    uint64_t got[300], wanted[300];
    for (size_t i = 0; i <= value_count; i++)
        got[i] = wanted[i] = UINT32_MAX + i;
    tested.count_bytes(data, size, values, value_count, got);
    scalar.count_bytes(data, size, values, value_count, wanted);
    for (size_t i = 0; i <= value_count; i++)
        expect_equal("count_bytes", data, size, got[i], wanted[i]);
}

static void compare_histogram(const uint8_t *data, size_t size)
{
    uint64_t got[256], wanted[256];
    for (size_t i = 0; i < 256; i++)
        got[i] = wanted[i] = UINT32_MAX + i;
    tested.histogram(data, size, got);
    scalar.histogram(data, size, wanted);
    for (size_t i = 0; i < 256; i++)
        expect_equal("histogram", data, size, got[i], wanted[i]);
}

/* A word after the masks shows a write past them. */
static void compare_marks(const uint8_t *data, size_t size, struct separators set)
{
    static uint64_t got[ARENA_BYTES / 64 + 1], wanted[ARENA_BYTES / 64 + 1];
    size_t words = (size + 63) / 64 + 1;
    memset(got, 0x5a, words * sizeof *got);
    memset(wanted, 0x5a, words * sizeof *wanted);
    tested.mark_separators(data, size, set, (uint8_t *)got);
    scalar.mark_separators(data, size, set, (uint8_t *)wanted);
    for (size_t i = 0; i < words; i++)
        expect_equal("mark_separators", data, size, got[i], wanted[i]);
}

static void compare_places(const uint8_t *data, size_t size, uint8_t value, size_t most)
{
    size_t got[256 + SEPARATOR_STEP_BYTES + 1], wanted[256 + SEPARATOR_STEP_BYTES];
    got[most + SEPARATOR_STEP_BYTES] = SIZE_MAX;
    size_t count = scalar.list_separators(data, size, value, wanted, most);
    expect_equal("list_separators", data, size, tested.list_separators(data, size, value, got, most), count);
    expect_equal("list_separators", data, size, got[most + SEPARATOR_STEP_BYTES], SIZE_MAX);
    for (size_t i = 0; i < count; i++)
        expect_equal("list_separators", data, size, got[i], wanted[i]);
}

/* The values come from the data, so that they occur in it. */
static void compare_separators(const uint8_t *data, size_t size)
{
    uint8_t value = size > 0 ? data[below(size)] : 0;
    uint8_t limit = below(2) ? 0 : (uint8_t)below(256);
    compare_marks(data, size, (struct separators){{value, '\n', (uint8_t)below(256)}, limit});
    compare_places(data, size, value, below(257));
}

static void compare_all(const uint8_t *data, size_t size)
{
    compare_byte(data, size, '\n');
    compare_words(data, size, false);
    compare_words(data, size, true);
    compare_bytes(data, size, (const uint8_t[]){0xff, '\n'}, 2);
    compare_histogram(data, size);
    compare_separators(data, size);
}

static void known_separators(void)
{
    static const char text[] = "a,\"b\\\",\t\xff,";
    size_t size = sizeof text - 1, places[2 + SEPARATOR_STEP_BYTES];
    uint8_t masks[SEPARATOR_STEP_BYTES / 8];
    memcpy(arena, text, size);
    tested.mark_separators(arena, size, (struct separators){{'"', '\\', 0xff}, ' '}, masks);
    expect_equal("mark_separators", arena, size, masks[0], 0xb4);
    expect_equal("mark_separators", arena, size, masks[1], 0x01);
    expect_equal("list_separators", arena, size, tested.list_separators(arena, size, ',', places, 2), 2);
    expect_equal("list_separators", arena, size, places[0], 1);
    expect_equal("list_separators", arena, size, places[1], 6);
}

static void known_answers(void)
{
    static const char text[] = "one two\tthree\n\nfour\r\n\v\f five\x85six\xa0seven\0eight \x1c\n";
    size_t size = sizeof text - 1;
    memcpy(arena, text, size);
    uint64_t counts[256] = {0};
    tested.histogram(arena, size, counts);
    expect_equal("histogram", arena, size, counts['e'], 7);
    expect_equal("count_byte", arena, size, tested.count_byte(arena, size, '\n'), 4);
    expect_equal("count_words", arena, size, tested.count_words(arena, size, false), 6);
    expect_equal("count_words", arena, size, tested.count_words(arena, size, true), 5);
}

static void no_data_counts_nothing(void)
{
    uint64_t counts[256] = {0};
    tested.histogram(NULL, 0, counts);
    tested.count_bytes(NULL, 0, (const uint8_t[]){0, 1}, 2, counts);
    expect_equal("any kernel", arena, 0,
                 counts[0] + tested.count_byte(NULL, 0, 0) + tested.count_words(NULL, 0, false), 0);
}

static void all_short_lengths_and_alignments(void)
{
    fill_with_text();
    for (size_t size = 0; size <= SHORT_BYTES; size++) {
        for (size_t offset = 0; offset < ALIGNMENTS; offset++) {
            compare_byte(arena + offset, size, '\n');
            compare_words(arena + offset, size, below(2));
        }
    }
}

static void compare_at_both_guards(size_t size)
{
    compare_all(arena, size);
    compare_all(arena + ARENA_BYTES - size, size);
}

static void nothing_is_read_past_either_end(void)
{
    fill_with_text();
    for (size_t size = 0; size <= SHORT_BYTES; size++)
        compare_at_both_guards(size);
    /* Around these sizes the loops change their shape. */
    for (size_t size = KIB - 17; size <= KIB + 33; size++)
        compare_at_both_guards(size);
    for (size_t size = 16 * KIB - 2; size <= 16 * KIB + 290; size += 1 + below(8))
        compare_at_both_guards(size);
    compare_at_both_guards(ARENA_BYTES);
}

static void compare_up_to_overflow(void)
{
    /* A lane could first overflow at 256 vectors in each of the streams. */
    for (size_t size = 4 * KIB; size < ARENA_BYTES; size *= 2) {
        compare_all(arena, size - 1);
        compare_all(arena, size);
        compare_all(arena, size + 255);
    }
}

static void every_byte_matches(void)
{
    memset(arena, '\n', ARENA_BYTES);
    compare_up_to_overflow();
    memset(arena, 0xff, ARENA_BYTES);
    compare_up_to_overflow();
}

static void every_other_byte_starts_a_word(void)
{
    for (size_t i = 0; i < ARENA_BYTES; i++)
        arena[i] = i % 2 ? 'a' : '\n';
    compare_up_to_overflow();
}

static void every_value_is_told_apart(void)
{
    fill_with_any_bytes();
    for (unsigned value = 0; value < 256; value++)
        compare_byte(arena, 4 * KIB, (uint8_t)value);
    for (unsigned value = 0; value < 256; value++) {
        for (size_t i = 0; i < SHORT_BYTES; i++)
            arena[i] = i % 3 ? (uint8_t)value : 'a';
        compare_words(arena, SHORT_BYTES, false);
    }
}

static void any_number_of_values_with_repeats(void)
{
    static const size_t value_counts[] = {0, 1, 2, 3, 7, 23, 24, 47, 48, 299};
    fill_with_any_bytes();
    for (size_t i = 0; i < LENGTH_OF(value_counts); i++)
        compare_bytes(arena + below(ALIGNMENTS), 17 * KIB + below(KIB), arena + below(KIB), value_counts[i]);
}

static void runs_of_every_length(void)
{
    for (size_t at = 0, length; at < ARENA_BYTES; at += length) {
        length = 1 + below(40);
        memset(arena + at, (int)below(4), length < ARENA_BYTES - at ? length : ARENA_BYTES - at);
    }
    for (size_t offset = 0; offset < 16; offset++)
        compare_histogram(arena + offset, 64 * KIB);
}

static void every_split_point_adds_up(void)
{
    fill_with_text();
    size_t size = 1500;
    uint64_t lines = scalar.count_byte(arena, size, '\n');
    uint64_t words = scalar.count_words(arena, size, false);
    for (size_t cut = 1; cut <= size; cut++) {
        const uint8_t *rest = arena + cut;
        expect_equal("count_byte", rest, size - cut,
                     tested.count_byte(arena, cut, '\n') + tested.count_byte(rest, size - cut, '\n'), lines);
        expect_equal("count_words", rest, size - cut,
                     tested.count_words(arena, cut, false) +
                         tested.count_words(rest, size - cut, kernel_is_word_byte(rest[-1])),
                     words);
    }
}

static void random_ranges(void)
{
    fill_with_text();
    for (int round = 0; round < 60; round++) {
        size_t size = below(ARENA_BYTES >> below(6));
        compare_all(arena + below(ARENA_BYTES - size), size);
    }
}

static bool map_arena(void)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    uint8_t *all = mmap(NULL, ARENA_BYTES + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (all == MAP_FAILED)
        return false;
    arena = all + page;
    return mprotect(arena, ARENA_BYTES, PROT_READ | PROT_WRITE) == 0;
}

static bool select_tier(const char *name)
{
    for (enum kernel_tier tier = KERNEL_AUTO; tier < KERNEL_TIER_END; tier++)
        if (strcmp(name, kernel_tier_name(tier)) == 0)
            return kernels_select(&tested, tier);
    return false;
}

#define RUN(check) (current_check = #check, check())

int main(int argc, char **argv)
{
    if (argc < 2 || !map_arena() || !kernels_select(&scalar, KERNEL_SCALAR)) {
        fputs("usage: check_kernels " KERNEL_TIER_CHOICES " [SEED]\n", stderr);
        return 2;
    }
    if (!select_tier(argv[1]))
        return EXIT_NO_SUCH_TIER;
    unsigned seed = (unsigned)(argc > 2 ? strtol(argv[2], NULL, 10) : time(NULL));
    printf("tier %s, seed %u\n", tested.name, seed);
    fflush(stdout); /* a guard page may end the process */
    srandom(seed);

    RUN(known_answers);
    RUN(known_separators);
    RUN(no_data_counts_nothing);
    RUN(all_short_lengths_and_alignments);
    RUN(nothing_is_read_past_either_end);
    RUN(every_byte_matches);
    RUN(every_other_byte_starts_a_word);
    RUN(every_value_is_told_apart);
    RUN(any_number_of_values_with_repeats);
    RUN(runs_of_every_length);
    RUN(every_split_point_adds_up);
    RUN(random_ranges);
    return 0;
}
