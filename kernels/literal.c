/* Preparing a literal, and its scalar search, which is the specification. Runs on any thread. */
#include "kernels/literal.h"

#include <limits.h>
#include <string.h>

#include "kernels/tiers.h"

static uint8_t fold_of(bool caseless, uint8_t byte)
{
    return caseless && literal_is_letter(byte) ? LITERAL_CASE_BIT : 0;
}

unsigned literal_byte_frequency(uint8_t byte)
{
    if (byte == ' ')
        return 90;
    if (byte >= '0' && byte <= '9')
        return byte <= '2' ? 40 : 20;
    if (byte >= 'a' && byte <= 'z')
        return strchr("etaoinsr", byte) ? 35 : strchr("jkqxz", byte) ? 3 : 12;
    if (byte <= ' ' || byte > '~')
        return 0;
    return strchr(".:-/=\",", byte) ? 15 : 2;
}

/* A rare byte makes a good probe, unless it repeats or adjoins an earlier probe and so tells little more. */
static unsigned probe_cost(const struct literal *literal, size_t place, size_t chosen)
{
    unsigned cost = literal_byte_frequency(literal->bytes[place]) + 1;
    for (size_t i = 0; i < chosen; i++) {
        size_t other = literal->probes[i].place;
        if (place == other)
            return UINT_MAX;
        if (literal->bytes[place] == literal->bytes[other])
            cost *= 4;
        if (place + 1 == other || other + 1 == place)
            cost *= 2;
    }
    return cost;
}

static void choose_probes(struct literal *literal)
{
    for (size_t chosen = 0; chosen < LITERAL_PROBES; chosen++) {
        unsigned lowest = UINT_MAX;
        literal->probes[chosen] = literal->probes[0]; /* if it has too few places */
        for (size_t place = 0; place < literal->size; place++) {
            unsigned cost = probe_cost(literal, place, chosen);
            if (cost < lowest) {
                lowest = cost;
                literal->probes[chosen] =
                    (struct probe){place, literal->folds[place], literal->bytes[place], 0};
            }
        }
    }
}

/* How much of the literal is matched after `byte`, if `matched` bytes, fewer than all, were before it. */
static size_t advance(const struct literal *literal, size_t matched, uint8_t byte)
{
    while (matched > 0 && (byte | literal->folds[matched]) != literal->bytes[matched])
        matched = literal->borders[matched - 1];
    return matched + ((byte | literal->folds[matched]) == literal->bytes[matched]);
}

void literal_init(struct literal *literal, const uint8_t *text, size_t size, bool caseless, bool whole_word,
                  void *storage)
{
    *literal = (struct literal){.size = size, .caseless = caseless, .whole_word = whole_word};
    if (size == 0)
        return;
    uint32_t *borders = storage;
    uint8_t *bytes = (uint8_t *)(borders + size);
    uint8_t *folds = bytes + size;
    literal->borders = borders;
    literal->bytes = bytes;
    literal->folds = folds;
    for (size_t i = 0; i < size; i++) {
        folds[i] = fold_of(caseless, text[i]);
        bytes[i] = text[i] | folds[i];
        borders[i] = i == 0 ? 0 : (uint32_t)advance(literal, borders[i - 1], bytes[i]);
    }
    choose_probes(literal);
}

static size_t find_empty(const struct literal *literal, const uint8_t *data, size_t size, size_t from)
{
    for (size_t start = from; start <= size; start++) {
        if (!literal->whole_word || literal_is_whole_word(data, size, start, start))
            return start;
    }
    return LITERAL_NONE;
}

/* Knuth, Morris and Pratt's search, which never steps back in the data. */
size_t scalar_find_literal(const struct literal *literal, const uint8_t *data, size_t size, size_t from)
{
    if (literal->size == 0)
        return find_empty(literal, data, size, from);
    size_t matched = 0;
    for (size_t end = from + 1; end <= size; end++) {
        matched = advance(literal, matched, data[end - 1]);
        if (matched < literal->size)
            continue;
        if (!literal->whole_word || literal_is_whole_word(data, size, end - matched, end))
            return end - matched;
        matched = literal->borders[matched - 1];
    }
    return LITERAL_NONE;
}
