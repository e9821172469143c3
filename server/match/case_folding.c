/* Case folding by table. Runs on any thread. */
#include "server/match/case_folding.h"

#include <stdlib.h>

#include "proto/base/utf8.h"
#include "server/match/regex.h"

/* Unicode's first two planes hold every letter that has cases. */
#define CODE_POINT_END 0x20000
/* Letters, and the mark, numerals and circled letters that have cases too. */
#define CASED_RUN "[\\p{L&}\\x{345}\\p{Nl}\\x{24b6}-\\x{24e9}]+"
/* A change for a pair of bytes that cannot say it all. No real change touches a top bit. */
#define NEEDS_DECODING 0x8080
#define ASCII_RUN_BYTES 16

struct case_folding {
    struct buffer cased;            /* every character that may have cases, in order */
    uint32_t folds[CODE_POINT_END]; /* each learnt character's lowest case; else 0 */
    bool is_cased[CODE_POINT_END];
    /* For two neighbouring bytes, the first in the low half: the bits that folding flips in them. */
    uint16_t changes[1 << 16];
};

/* For finding all the matches of a regex in a text. */
struct match_walk {
    struct regex *regex;
    struct regex_scratch *scratch;
    struct stop stop;
    struct match_range match;
    enum regex_result result;
};

static bool walk_init(struct match_walk *walk, struct bytes pattern, struct regex_options options,
                      struct error *error)
{
    *walk = (struct match_walk){.regex = regex_new(pattern, options, error)};
    if (!walk->regex)
        return false;
    regex_make_machine_code(walk->regex);
    if ((walk->scratch = regex_scratch_new()))
        return true;
    regex_free(walk->regex);
    return error_no_memory(error);
}

static bool walk_next(struct match_walk *walk, struct bytes text, struct bytes *found)
{
    walk->result = regex_find(walk->regex, walk->scratch, &walk->stop, text, walk->match.end, &walk->match);
    *found = bytes_after(bytes_first(text, walk->match.end), walk->match.start);
    return walk->result == REGEX_FOUND;
}

/* Whether it found them all. */
static bool walk_fini(struct match_walk *walk, struct error *error)
{
    regex_scratch_pause(walk->scratch);
    regex_scratch_free(walk->scratch);
    regex_free(walk->regex);
    return walk->result == REGEX_NOT_FOUND || error_no_memory(error);
}

static void add_all_characters(struct buffer *out)
{
    uint8_t *room = buffer_reserve(out, (size_t)CODE_POINT_END * UTF8_MAX_BYTES);
    size_t size = 0;
    for (uint32_t code_point = 0; room && code_point < CODE_POINT_END; code_point++) {
        if (!utf8_is_surrogate(code_point))
            size += utf8_encode(code_point, room + size);
    }
    buffer_commit(out, size);
}

static bool list_cased(struct case_folding *folding, struct error *error)
{
    struct match_walk walk;
    if (!walk_init(&walk, bytes_of(CASED_RUN), (struct regex_options){.utf8 = true}, error))
        return false;
    struct buffer all = {0};
    add_all_characters(&all);
    for (struct bytes run; walk_next(&walk, buffer_bytes(&all), &run);)
        buffer_add(&folding->cased, run);
    bool failed = all.failed || folding->cased.failed;
    buffer_fini(&all);
    for (struct bytes rest = buffer_bytes(&folding->cased); rest.size > 0;)
        folding->is_cased[utf8_take(&rest)] = true;
    return walk_fini(&walk, error) && (!failed || error_no_memory(error));
}

struct case_folding *case_folding_new(struct error *error)
{
    struct case_folding *folding = calloc(1, sizeof *folding);
    if (folding ? list_cased(folding, error) : error_no_memory(error))
        return folding;
    case_folding_free(folding);
    return NULL;
}

void case_folding_free(struct case_folding *folding)
{
    if (folding)
        buffer_fini(&folding->cased);
    free(folding);
}

static inline uint16_t pair_at(const uint8_t *data)
{
    return (uint16_t)(data[0] | data[1] << 8);
}

static void add_case(struct case_folding *folding, struct bytes variant, struct bytes lowest)
{
    struct bytes variant_rest = variant, lowest_rest = lowest;
    folding->folds[utf8_take(&variant_rest)] = utf8_take(&lowest_rest);
    if (variant.size == 1 || bytes_equal(variant, lowest))
        return;
    folding->changes[pair_at(variant.data)] =
        variant.size == 2 && lowest.size == 2 ? pair_at(variant.data) ^ pair_at(lowest.data) : NEEDS_DECODING;
}

static bool learn_character(struct case_folding *folding, struct bytes character, struct error *error)
{
    struct match_walk walk;
    if (!walk_init(&walk, character, (struct regex_options){.literal = true, .utf8 = true, .caseless = true},
                   error))
        return false;
    for (struct bytes variant, lowest = {0}; walk_next(&walk, buffer_bytes(&folding->cased), &variant);) {
        lowest = lowest.size > 0 ? lowest : variant;
        add_case(folding, variant, lowest);
    }
    return walk_fini(&walk, error);
}

bool case_folding_learn(struct case_folding *folding, struct bytes literal, struct error *error)
{
    for (struct bytes rest = literal; rest.size > 0;) {
        struct bytes character = bytes_first(rest, utf8_size_from_lead(rest.data[0]));
        uint32_t code_point = utf8_take(&rest);
        if (code_point < CODE_POINT_END && folding->is_cased[code_point] && !folding->folds[code_point] &&
            !learn_character(folding, character, error))
            return false;
    }
    return true;
}

static bool is_ascii_run(const uint8_t *data)
{
    uint64_t words[ASCII_RUN_BYTES / sizeof(uint64_t)];
    memcpy(words, data, sizeof words);
    return !((words[0] | words[1]) & UINT64_C(0x8080808080808080));
}

/* Folds up to the first character that needs decoding, with no branch on whether a byte is a letter's.
 * Returns how many bytes that is. */
static size_t fold_pairs(const struct case_folding *folding, struct bytes text, uint8_t *folded)
{
    size_t at = 0;
    unsigned change = 0;
    while (at + 1 < text.size) {
        size_t end = at + ASCII_RUN_BYTES < text.size ? at + ASCII_RUN_BYTES : text.size - 1;
        if (end == at + ASCII_RUN_BYTES && is_ascii_run(text.data + at)) {
            memcpy(folded + at, text.data + at, ASCII_RUN_BYTES);
            at = end;
            change = 0;
        }
        for (; at < end; at++) {
            unsigned pair = pair_at(text.data + at), own = folding->changes[pair];
            if (own == NEEDS_DECODING)
                return at;
            folded[at] = (uint8_t)(pair ^ own ^ change >> 8);
            change = own;
        }
    }
    if (at < text.size)
        folded[at] = (uint8_t)(text.data[at] ^ change >> 8);
    return text.size;
}

/* Folds one character, or copies one byte, and returns the size that it wrote. */
static size_t fold_decoded(const struct case_folding *folding, struct bytes *text, uint8_t *folded)
{
    struct bytes rest = *text;
    uint32_t code_point = utf8_take(&rest);
    if (code_point < CODE_POINT_END && folding->folds[code_point]) {
        *text = rest;
        return utf8_encode(folding->folds[code_point], folded);
    }
    *folded = text->data[0];
    *text = bytes_after(*text, 1);
    return 1;
}

size_t case_folding_apply(const struct case_folding *folding, struct bytes text, uint8_t *folded,
                          struct fold_lag *lags, size_t *lag_count)
{
    size_t size = 0, lag_bytes = 0;
    *lag_count = 0;
    for (struct bytes rest = text; rest.size > 0;) {
        size_t simple_size = fold_pairs(folding, rest, folded + size);
        size += simple_size;
        rest = bytes_after(rest, simple_size);
        if (rest.size > 0)
            size += fold_decoded(folding, &rest, folded + size);
        if (text.size - rest.size - size > lag_bytes) {
            lag_bytes = text.size - rest.size - size;
            lags[(*lag_count)++] = (struct fold_lag){(uint32_t)size, (uint32_t)lag_bytes};
        }
    }
    return size;
}
