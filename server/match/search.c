/* One pattern by itself: a kernel for text, or PCRE2 behind a class sequence. Runs on any thread. */
#include "server/match/search.h"

#include <stdlib.h>

#include "server/match/prefilter.h"

struct search {
    struct kernels kernels;
    size_t size_bytes;

    struct literal *literal; /* the pattern, or a regex's prefilter if that is one text; or NULL */
    struct regex *regex;     /* or NULL */

    /* The fragments of any other prefilter. */
    struct class_sequence *sequences;
    size_t sequence_count;
};

/* search_skip() looks at this much with each sequence in turn, and then at twice as much, so that a rare
 * sequence is not sought to the end of the block for each line that holds a common one. */
#define FIRST_STRIDE_BYTES 512

static bool set_literal(struct search *search, struct bytes text, bool caseless, struct error *error)
{
    size_t size = sizeof *search->literal + literal_storage_bytes(text.size);
    if (!(search->literal = malloc(size)))
        return error_no_memory(error);
    literal_init(search->literal, text.data, text.size, caseless, false, search->literal + 1);
    search->size_bytes += size;
    return true;
}

/* Whether each place has one byte. A text is found in half the time of a sequence. */
static bool is_one_text(const struct class_sequence *sequence, uint8_t text[CLASS_SEQUENCE_MAX_BYTES])
{
    for (size_t place = 0; place < sequence->size; place++) {
        size_t count = 0;
        for (size_t byte = 0; byte < LENGTH_OF(sequence->places); byte++) {
            if (sequence->places[byte] >> place & 1) {
                text[place] = (uint8_t)byte;
                count++;
            }
        }
        if (count != 1)
            return false;
    }
    return true;
}

static bool set_regex(struct search *search, struct bytes pattern, struct syntax *syntax, struct error *error)
{
    if (!(search->regex = regex_new(pattern, (struct regex_options){.utf8 = syntax->utf8}, error)))
        return false;
    regex_make_machine_code(search->regex);
    search->size_bytes += regex_size_bytes(search->regex);
    struct prefilter prefilter = prefilter_find_sequences(syntax, PREFILTER_MAX_SEQUENCES);
    if (prefilter.count == 0 || prefilter.chance > PREFILTER_MAX_SEQUENCE_CHANCE)
        return true;
    if (!(search->sequences = prefilter_new_sequences(syntax, PREFILTER_MAX_SEQUENCES, prefilter.count)))
        return error_no_memory(error);
    search->sequence_count = prefilter.count;
    search->size_bytes += prefilter.count * sizeof *search->sequences;
    uint8_t text[CLASS_SEQUENCE_MAX_BYTES];
    return prefilter.count > 1 || !is_one_text(search->sequences, text) ||
           set_literal(search, (struct bytes){text, search->sequences->size}, false, error);
}

static bool set_pattern(struct search *search, struct bytes pattern, struct error *error)
{
    struct syntax syntax;
    struct buffer text = {0};
    bool set = syntax_init(&syntax, pattern, false, false);
    bool is_literal = set && syntax_is_literal(&syntax);
    bool caseless = is_literal && syntax_add_literal(&syntax, &text);
    if (!set || text.failed)
        set = error_no_memory(error);
    else if (is_literal && !(caseless && syntax.utf8))
        set = set_literal(search, buffer_bytes(&text), caseless, error);
    else
        set = set_regex(search, pattern, &syntax, error);
    buffer_fini(&text);
    syntax_fini(&syntax);
    return set;
}

struct search *search_new(struct bytes pattern, bool fixed, const struct kernels *kernels,
                          struct error *error)
{
    struct search *search = malloc(sizeof *search);
    if (!search) {
        (void)error_no_memory(error);
        return NULL;
    }
    *search = (struct search){.kernels = *kernels, .size_bytes = sizeof *search};
    if (fixed ? set_literal(search, pattern, false, error) : set_pattern(search, pattern, error))
        return search;
    search_free(search);
    return NULL;
}

void search_free(struct search *search)
{
    if (!search)
        return;
    free(search->literal);
    regex_free(search->regex);
    free(search->sequences);
    free(search);
}

size_t search_size_bytes(const struct search *search)
{
    return search->size_bytes;
}

const struct regex *search_regex(const struct search *search)
{
    return search->regex;
}

enum regex_result search_test(const struct search *search, struct regex_scratch *scratch, struct stop *stop,
                              struct bytes subject)
{
    struct match_range match;
    if (search->regex)
        return regex_find(search->regex, scratch, stop, subject, 0, &match);
    size_t start = search->kernels.find_literal(search->literal, subject.data, subject.size, 0);
    return start == LITERAL_NONE ? REGEX_NOT_FOUND : REGEX_FOUND;
}

enum regex_result search_find_next(const struct search *search, struct regex_scratch *scratch,
                                   struct stop *stop, struct bytes subject, bool is_first,
                                   struct match_range *match)
{
    if (search->regex)
        return regex_find_next(search->regex, scratch, stop, subject, is_first, match);
    size_t from = is_first ? 0 : match->end + (search->literal->size == 0);
    size_t start = from > subject.size
                       ? LITERAL_NONE
                       : search->kernels.find_literal(search->literal, subject.data, subject.size, from);
    if (start == LITERAL_NONE)
        return REGEX_NOT_FOUND;
    *match = (struct match_range){start, start + search->literal->size};
    return REGEX_FOUND;
}

bool search_has_prefilter(const struct search *search)
{
    return search->literal ? search->literal->size > 0 : search->sequence_count > 0;
}

/* The first start in [from, to) at which one of the sequences fits, or `to`. */
static size_t first_fit(const struct search *search, struct bytes block, size_t from, size_t to)
{
    for (size_t i = 0; i < search->sequence_count && from < to; i++) {
        const struct class_sequence *sequence = &search->sequences[i];
        size_t size = bytes_first(block, to + sequence->size - 1).size;
        size_t start = search->kernels.find_class_sequence(sequence, block.data, size, from);
        to = start < to ? start : to;
    }
    return to;
}

size_t search_skip(const struct search *search, struct bytes block, size_t from)
{
    if (from >= block.size)
        return SEARCH_NONE;
    if (search->literal)
        return search->kernels.find_literal(search->literal, block.data, block.size, from);
    if (search->sequence_count == 0)
        return from;
    for (size_t stride = search->sequence_count > 1 ? FIRST_STRIDE_BYTES : block.size; from < block.size;
         stride *= 2) {
        size_t to = bytes_first(block, from + stride).size, start = first_fit(search, block, from, to);
        if (start < to)
            return start;
        from = to;
    }
    return SEARCH_NONE;
}
