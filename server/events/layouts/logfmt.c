/* The logfmt layout: lines of `key=value` pairs. */
#include "server/events/layouts/escapes.h"
#include "server/events/layouts/layouts.h"
#include "server/events/layouts/pairs.h"

/* The first byte that is a space or another control byte, or `end`. */
static inline const uint8_t *word_end(struct marks_view marks, const uint8_t *at, const uint8_t *end)
{
    while ((at = marks_next(marks, at)) < end && *at > ' ')
        at++;
    return at < end ? at : end;
}

/* Gives where the value ends, or NULL if its quote is never closed. */
static inline const uint8_t *scan_pair(struct scanner *scanner, struct marks_view marks, struct bytes key,
                                       const uint8_t *end)
{
    const uint8_t *start = end_of(key) + 1;
    bool is_quoted = start < end && *start == '"', has_escapes = false;
    const uint8_t *stop =
        is_quoted ? marks_closing_quote(marks, start + 1, end, &has_escapes) : word_end(marks, start, end);
    struct key_target target = scanner_target(scanner, key);
    if (target.is_wanted) {
        struct bytes value = bytes_between(start + is_quoted, stop);
        scanner_put(scanner, target, key, has_escapes ? decode_log_escapes(&scanner->arena, value) : value);
    }
    return !is_quoted ? stop : stop < end ? stop + 1 : NULL;
}

/* A line fits if it has a pair and closes its quotes. Words with no value are passed over. */
static bool scan_pairs(struct scanner *scanner, struct bytes text)
{
    if (!marks_cover(&scanner->separators, text, scanner->readable_end))
        return false;
    struct marks_view marks = marks_view(&scanner->separators);
    const uint8_t *at = text.data, *end = end_of(text);
    size_t pairs = 0, words = 0;
    while (at < end) {
        const uint8_t *stop = marks_next(marks, at);
        if (stop > at && stop < end && *stop == '=') {
            at = scan_pair(scanner, marks, bytes_between(at, stop), end);
            pairs++;
        } else if (*at == '"') {
            bool has_escapes;
            at = marks_closing_quote(marks, at + 1, end, &has_escapes);
            words++;
        } else {
            stop = word_end(marks, at, end);
            words += stop > at && pairs == 0;
            at = stop;
        }
        if (!at || (at < end && *at == ESCAPE_BYTE))
            return false;
        at += at < end;
    }
    return pairs > 0 && pairs >= words;
}

static bool scan(struct scanner *scanner, struct bytes text)
{
    return scan_pairs(scanner, text) || scanner_retry_without_colours(scanner, text, scan_pairs);
}

static bool is_key(struct bytes key)
{
    for (size_t i = 0; i < key.size; i++)
        if (!is_key_byte(key.data[i]) && !byte_is_one_of(key.data[i], "/#"))
            return false;
    return key.size > 0;
}

/* Takes a word off `rest`, with any spaces that it has in quotes. */
static struct bytes take_quoted_word(struct bytes *rest)
{
    *rest = without_blanks(*rest);
    size_t size = 0;
    for (bool in_quotes = false; size < rest->size && (in_quotes || !ascii_is_blank(rest->data[size]));
         size++) {
        if (rest->data[size] == '"')
            in_quotes = !in_quotes;
        else if (in_quotes && rest->data[size] == '\\' && size + 1 < rest->size)
            size++;
    }
    struct bytes word = bytes_first(*rest, size);
    *rest = bytes_after(*rest, size);
    return word;
}

/* Pairs with commas between them, as in "a=1, b=2" or "a=1,b=2", are left to the layouts for prose. */
static bool is_followed_by_comma(struct bytes value, bool is_only_pair)
{
    if (value.size == 0)
        return false;
    if (is_only_pair)
        return value.data[0] != '"' && find_byte(value, '=') &&
               (find_byte(value, ',') || find_byte(value, ';') || find_byte(value, '|'));
    return byte_is_one_of(value.data[value.size - 1], ",;");
}

static enum vote vote(struct bytes line, void *context)
{
    (void)context;
    size_t pairs = 0, words = 0;
    for (struct bytes rest = after_service_name(line), word; (word = take_quoted_word(&rest)).size > 0;) {
        size_t size = word.size;
        struct bytes key = take_until(&word, '=');
        bool is_pair = key.size < size && is_key(key);
        if (pairs == 0 && (!is_pair || is_followed_by_comma(word, rest.size == 0)))
            return VOTE_NO;
        pairs += is_pair;
        words += !is_pair;
    }
    return pairs > 0 && pairs >= 2 * words ? VOTE_YES : VOTE_NO;
}

static bool detect(struct profile *profile, const struct sample *sample)
{
    (void)profile;
    return sample_vote(sample, vote, NULL);
}

const struct layout logfmt_layout = {
    .name = "logfmt", .misfit = "logfmt", .has_pairs = true, .detect = detect, .scan = scan};
