/* The kernels of key_index.h. A tier's file includes this once, after it has defined `vector` and
 * VECTOR_TARGET as for vector_loops.h, and:
 *
 *     vector_table       a table of 16 bytes, in the form that vector_look_up takes
 *     vector_look_up     the table's entry for the low four bits of each lane; anything below 128 for a lane
 * above 127 vector_gather_bits as for vector_separators.h words_before       the last word of one vector, and
 * then all but the last of the next
 *
 * A tier that has instructions for a function below defines that too, with the macro that stands around it.
 *
 * A first pass makes masks, with a bit for each byte of a kind, and finds the strings. A second applies the
 * grammar to the masks of several steps at once, one in each word of a vector. Adding a run's first bit to
 * the run carries to the bit after it, which is how a rule gets from one token to the next. */
#ifndef HAYRAKE_KERNELS_VECTOR_KEY_INDEX_H
#define HAYRAKE_KERNELS_VECTOR_KEY_INDEX_H

#include "kernels/key_index.h"
#include "kernels/vector_basics.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "a word is stored as the bytes of a mask");

typedef uint64_t words __attribute__((vector_size(sizeof(vector))));

#define STEPS_PER_VECTOR (sizeof(words) / sizeof(uint64_t))
/* Each pass takes this many steps in turn, so that the masks stay in the first-level cache. */
#define ROUND_STEPS 32

#define ODD_BITS UINT64_C(0xaaaaaaaaaaaaaaaa)

/* ---- The first pass ---- */

#ifndef HAS_EQUAL_BITS
INLINED uint64_t equal_bits(const vector a[VECTORS_PER_STEP], const vector b[VECTORS_PER_STEP])
{
    vector lanes[VECTORS_PER_STEP];
#pragma GCC unroll 4
    for (size_t i = 0; i < VECTORS_PER_STEP; i++)
        lanes[i] = (vector)(a[i] == b[i]);
    return vector_gather_bits(lanes);
}
#endif

#ifndef HAS_RUNNING_PARITY
/* Bit i tells whether an odd number of the bits up to i are set. */
INLINED uint64_t running_parity(uint64_t bits)
{
#pragma GCC unroll 6
    for (unsigned width = 1; width < 64; width *= 2)
        bits ^= bits << width;
    return bits;
}
#endif

/* The mask of the step's bytes for which two vectors are equal. They may use `bytes`, and `at` for its place.
 */
#define MASK_WHERE(step, left, right)                                                                        \
    __extension__({                                                                                          \
        vector lefts[VECTORS_PER_STEP], rights[VECTORS_PER_STEP];                                            \
        _Pragma("GCC unroll 4") for (size_t i = 0; i < VECTORS_PER_STEP; i++)                                \
        {                                                                                                    \
            const uint8_t *at = (step) + i * sizeof(vector);                                                 \
            __attribute__((unused)) vector bytes = vector_load(at);                                          \
            lefts[i] = (left);                                                                               \
            rights[i] = (right);                                                                             \
        }                                                                                                    \
        equal_bits(lefts, rights);                                                                           \
    })

/* The bytes of a set differ in their low four bits, so a byte is in it if it equals the entry for those. */
#define MASK_IN(step, set, lanes) MASK_WHERE(step, vector_look_up(set, lanes), lanes)

struct alphabet {
    vector quote, backslash, equals, apostrophe;
    vector letter_case, above_controls, low_bits;
    vector blanks, punctuation, first_kinds, second_kinds, prints[KEY_PRINT_BYTES];
};

INLINED void alphabet_init(struct alphabet *alphabet, const struct key_prints *prints)
{
    static const uint8_t blanks[16] = {' ', ['\t'] = '\t', ['\n'] = '\n', ['\r'] = '\r'},
                         punctuation[16] = {[':' % 16] = ':', '{', ',', '}'},
                         first_kinds[16] = {'0', ['{' % 16] = '{', ',', ['.' % 16] = '.'},
                         second_kinds[16] = "0123456789\0{\0}";
    const vector none = {0};
    *alphabet = (struct alphabet){none + '"',
                                  none + '\\',
                                  none + '=',
                                  none + '\'',
                                  none + 0x20,
                                  none + 0xe0,
                                  none + 15,
                                  vector_table(blanks),
                                  vector_table(punctuation),
                                  vector_table(first_kinds),
                                  vector_table(second_kinds),
                                  {vector_table(prints->buckets[0]), vector_table(prints->buckets[1]),
                                   vector_table(prints->buckets[2])}};
    /* They are more than AVX2 has registers. GCC 12 would make each anew for every step, where a load is
     * free. */
    __asm__("" : "+m"(*alphabet));
}

/* Not 0 in each lane where a key that fits the prints may start. */
INLINED vector buckets_at(const struct alphabet *alphabet, const uint8_t *at)
{
    vector buckets = ~(vector){0};
#pragma GCC unroll 4
    for (size_t place = 0; place < KEY_PRINT_BYTES; place++)
        buckets &= vector_look_up(alphabet->prints[place], vector_load(at + place) & alphabet->low_bits);
    return buckets;
}

enum mask {
    QUOTES,
    INSIDE, /* from each opening quote to just before the closing one */
    BACKSLASHES,
    ESCAPED, /* the bytes that follow an odd number of backslashes */
    CONTROLS,
    BLANKS,
    UNWANTED, /* where no key that fits the prints starts */
    /* Making a mask costs more than any rule, so these three tell six kinds of bytes apart. A control byte
     * may be in any. */
    PUNCTUATION,  /* brackets and braces, commas and colons */
    FIRST_KINDS,  /* opening brackets and braces, and commas; zeros and points */
    SECOND_KINDS, /* brackets and braces; digits */
    EQUALS_SIGNS,
    APOSTROPHES,
    MASK_END
};

struct mask_round {
    _Alignas(vector) uint64_t masks[MASK_END][ROUND_STEPS];
    uint64_t escapes_next, is_inside; /* of the byte after the latest step; 1 and all ones for true */
};

/* In a run of backslashes, the first escapes and then every second one. Taking the run from the odd places
 * borrows so that the answer has the bits of those, and that of the byte after a run of odd length. */
INLINED uint64_t escape_parities(uint64_t backslashes)
{
    return ((2 * backslashes | ODD_BITS) - backslashes) ^ ODD_BITS;
}

INLINED void mask_strings(struct mask_round *round, size_t place, const struct alphabet *alphabet,
                          const uint8_t *step)
{
    uint64_t backslashes = MASK_WHERE(step, bytes, alphabet->backslash);
    uint64_t changed = escape_parities(backslashes & ~round->escapes_next);
    uint64_t escaped = changed ^ (backslashes | round->escapes_next);
    uint64_t quotes = MASK_WHERE(step, bytes, alphabet->quote);
    uint64_t inside = running_parity(quotes & ~escaped) ^ round->is_inside;
    round->escapes_next = (changed & backslashes) >> 63;
    round->is_inside = -(inside >> 63);
    round->masks[QUOTES][place] = quotes;
    round->masks[INSIDE][place] = inside;
    round->masks[BACKSLASHES][place] = backslashes;
    round->masks[ESCAPED][place] = escaped;
    round->masks[CONTROLS][place] = MASK_WHERE(step, bytes & alphabet->above_controls, (vector){0});
    round->masks[BLANKS][place] = MASK_IN(step, alphabet->blanks, bytes);
}

INLINED void mask_json(struct mask_round *round, size_t place, const struct alphabet *alphabet,
                       const uint8_t *step)
{
    mask_strings(round, place, alphabet, step);
    round->masks[PUNCTUATION][place] = MASK_IN(step, alphabet->punctuation, bytes | alphabet->letter_case);
    round->masks[FIRST_KINDS][place] = MASK_IN(step, alphabet->first_kinds, bytes | alphabet->letter_case);
    round->masks[SECOND_KINDS][place] = MASK_IN(step, alphabet->second_kinds, bytes | alphabet->letter_case);
    round->masks[UNWANTED][place] = MASK_WHERE(step, buckets_at(alphabet, at + 1), (vector){0});
}

INLINED void mask_logfmt(struct mask_round *round, size_t place, const struct alphabet *alphabet,
                         const uint8_t *step)
{
    mask_strings(round, place, alphabet, step);
    round->masks[EQUALS_SIGNS][place] = MASK_WHERE(step, bytes, alphabet->equals);
    round->masks[APOSTROPHES][place] = MASK_WHERE(step, bytes, alphabet->apostrophe);
    round->masks[UNWANTED][place] = MASK_WHERE(step, buckets_at(alphabet, at), (vector){0});
}

/* ---- The second pass ---- */

/* The steps that one vector has. Each rule that looks back has a carry of its own, in the order of its use.
 */
struct grammar {
    words stops, faults, runs;
    words carries[7], *carry;
    const struct mask_round *round;
    size_t place;
};

INLINED words masks_of(const struct grammar *grammar, enum mask mask)
{
    return (words)vector_load((const uint8_t *)&grammar->round->masks[mask][grammar->place]);
}

/* For each step, the top bit that the step before has in `bits`. */
INLINED words carry_in(struct grammar *grammar, words bits)
{
    words earlier = *grammar->carry;
    *grammar->carry++ = bits;
    return (words)words_before((vector)earlier, (vector)bits) >> 63;
}

/* The bits after those of `bits`. */
INLINED words after(struct grammar *grammar, words bits)
{
    return bits + bits + carry_in(grammar, bits);
}

/* The sum lacks the runs that have one of `starts`, and has the bit after each. A start outside a run stays.
 * `ends_in_start` has a top bit if the next step begins with one. A carry goes into one further step only, so
 * a run that fills that one is a fault. */
INLINED words add_to_runs(struct grammar *grammar, words runs, words starts, words ends_in_start)
{
    words sum = runs + starts;
    words whole = sum + carry_in(grammar, (runs & ~sum) | ends_in_start);
    grammar->faults |= sum & ~whole & UINT64_C(1) << 63;
    return whole;
}

INLINED words pass_runs(struct grammar *grammar, words runs, words starts)
{
    return add_to_runs(grammar, runs, starts, (words){0});
}

/* The same from the bit after each of `marks`, which are in no run. */
INLINED words pass_runs_after(struct grammar *grammar, words runs, words marks)
{
    return add_to_runs(grammar, runs, marks + marks, marks);
}

INLINED void check_json(struct grammar *grammar)
{
    words inside = masks_of(grammar, INSIDE), backslashes = masks_of(grammar, BACKSLASHES);
    words quotes = masks_of(grammar, QUOTES) & ~masks_of(grammar, ESCAPED), outside = ~(inside | quotes);
    words blanks = masks_of(grammar, BLANKS) & outside;
    grammar->faults = masks_of(grammar, CONTROLS) & ~blanks;
    grammar->stops = masks_of(grammar, ESCAPED) & ~(masks_of(grammar, QUOTES) | backslashes);

    /* A key follows an opening brace or a comma, and it alone is followed by a colon. */
    words punctuation = masks_of(grammar, PUNCTUATION) & outside;
    words leads = punctuation & masks_of(grammar, FIRST_KINDS),
          brackets = punctuation & masks_of(grammar, SECOND_KINDS);
    words openers = leads & brackets, colons = punctuation & ~(leads | brackets);
    words past_keys = pass_runs_after(grammar, ~punctuation, leads), keys = ~(past_keys | punctuation);
    grammar->faults |= (past_keys & punctuation) ^ colons;

    /* A key or a value starts after each of those and each colon, and nowhere else. */
    words scalars = outside & ~(punctuation | blanks);
    words scalar_starts = scalars & ~after(grammar, scalars), opening_quotes = quotes & inside;
    words expected = pass_runs_after(grammar, blanks, leads | colons) & ~blanks;
    grammar->faults |=
        (expected ^ (opening_quotes | scalar_starts | openers)) | (keys & (scalars | backslashes));
    grammar->stops |= brackets | (keys & opening_quotes & ~masks_of(grammar, UNWANTED));

    /* A digit follows a number's point, and none follows a zero or a point that starts it. */
    words digits = masks_of(grammar, SECOND_KINDS) & scalars,
          zeros_and_points = masks_of(grammar, FIRST_KINDS) & scalars;
    words after_whole = pass_runs(grammar, digits, scalar_starts) & ~digits;
    words points = after_whole & zeros_and_points;
    words past_fraction = pass_runs_after(grammar, digits, points);
    grammar->faults |= after(grammar, scalar_starts & zeros_and_points) & digits;
    grammar->faults |= after(grammar, points) & ~digits;
    grammar->stops |= ((after_whole ^ points) | (past_fraction & ~digits)) & scalars;
    grammar->runs = (inside & ~backslashes) | scalars;
}

INLINED void check_logfmt(struct grammar *grammar)
{
    words inside = masks_of(grammar, INSIDE), backslashes = masks_of(grammar, BACKSLASHES);
    words quotes = masks_of(grammar, QUOTES) & ~masks_of(grammar, ESCAPED);
    words blanks = masks_of(grammar, BLANKS) & ~inside, signs = masks_of(grammar, EQUALS_SIGNS);
    grammar->faults = masks_of(grammar, CONTROLS) & ~blanks;

    /* A word starts with a key and an equals sign. */
    words word_starts = ~(blanks | after(grammar, ~blanks));
    words key_bytes = ~(blanks | signs | masks_of(grammar, QUOTES) | backslashes);
    words key_ends = pass_runs(grammar, key_bytes, word_starts) & ~key_bytes;
    grammar->faults |= (key_ends & ~signs) | (word_starts & signs);

    /* Quotes hold all of a value. One in single quotes is left to the parser. */
    words value_starts = after(grammar, key_ends), closing_quotes = quotes & ~inside;
    grammar->faults |= (quotes & inside & ~value_starts) | (after(grammar, closing_quotes) & ~blanks) |
                       (value_starts & masks_of(grammar, APOSTROPHES));
    grammar->stops = word_starts & ~masks_of(grammar, UNWANTED);
    grammar->runs = ~(blanks | key_ends | closing_quotes | (inside & backslashes));
}

/* ---- Both passes, and the list ---- */

#ifndef HAS_LIST_BITS
/* A few places are written whether or not they exist, since a branch on their number would be mispredicted.
 */
INLINED void list_bits(uint16_t *places, size_t base, uint64_t bits)
{
    do {
#pragma GCC unroll 4
        for (size_t i = 0; i < 4; i++, bits &= bits - 1) {
            *places++ = (uint16_t)(base + (unsigned)__builtin_ctzll(bits | UINT64_C(1) << 63));
            /* GCC 12 would shift the four into one word, which takes twice the instructions. */
            __asm__("" : "+r"(places));
        }
    } while (__builtin_expect(bits != 0, 0));
}
#endif

INLINED size_t index_keys(const uint8_t *data, size_t steps, const struct key_prints *prints,
                          const struct key_index *index, bool is_json)
{
    struct alphabet alphabet;
    alphabet_init(&alphabet, prints);
    struct mask_round round;
    round.escapes_next = round.is_inside = 0;
    struct grammar grammar = {.round = &round};
    const struct key_index out = *index;
    uint16_t *stops = out.stops;
    for (size_t first = 0; first < steps; first += ROUND_STEPS) {
        size_t count = steps - first < ROUND_STEPS ? steps - first : ROUND_STEPS;
        for (size_t i = 0; i < count; i++)
            (is_json ? mask_json : mask_logfmt)(&round, i, &alphabet,
                                                data + (first + i) * KEY_INDEX_STEP_BYTES);
        uint64_t stop_masks[ROUND_STEPS];
        for (grammar.place = 0; grammar.place < count; grammar.place += STEPS_PER_VECTOR) {
            grammar.carry = grammar.carries;
            (is_json ? check_json : check_logfmt)(&grammar);
            grammar.stops |= grammar.faults;
            memcpy(stop_masks + grammar.place, &grammar.stops, sizeof(words));
            memcpy(out.faults + (first + grammar.place) * sizeof(uint64_t), &grammar.faults, sizeof(words));
            memcpy(out.runs + (first + grammar.place) * sizeof(uint64_t), &grammar.runs, sizeof(words));
        }
        for (size_t i = 0; i < count; i++) {
            list_bits(stops, (first + i) * KEY_INDEX_STEP_BYTES, stop_masks[i]);
            stops += __builtin_popcountll(stop_masks[i]);
        }
    }
    return (size_t)(stops - out.stops);
}

VECTOR_TARGET static size_t vector_index_json(const uint8_t *data, size_t steps,
                                              const struct key_prints *prints, const struct key_index *index)
{
    return index_keys(data, steps, prints, index, true);
}

VECTOR_TARGET static size_t vector_index_logfmt(const uint8_t *data, size_t steps,
                                                const struct key_prints *prints,
                                                const struct key_index *index)
{
    return index_keys(data, steps, prints, index, false);
}

#endif
