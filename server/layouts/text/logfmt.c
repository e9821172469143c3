/* The logfmt layout: lines of `key=value` pairs. */
#include "server/layouts/syntax/escapes.h"
#include "server/layouts/text/mixed.h"
#include "server/layouts/text/pairs.h"

/* The first byte that is a space or another control byte, or `end`. */
static inline const uint8_t *word_end(struct marks_view marks, const uint8_t *at, const uint8_t *end)
{
    while ((at = marks_next(marks, at)) < end && *at > ' ')
        at++;
    return at < end ? at : end;
}

/* The closing quote of a value in single quotes, which ends a word; or NULL. */
static const uint8_t *closing_apostrophe(const uint8_t *start, const uint8_t *end)
{
    const uint8_t *quote = start;
    while ((quote = find_byte(bytes_between(quote + 1, end), '\'')) && end - quote > 1 &&
           ascii_is_letter(quote[1]))
        continue;
    return quote && (quote + 1 == end || quote[1] <= ' ') ? quote : NULL;
}

/* For a wanted value that no other pair follows at once. Gives where it ends. */
static __attribute__((noinline)) const uint8_t *bare_value_end(struct scanner *scanner,
                                                               struct key_target target, const uint8_t *start,
                                                               const uint8_t *stop, const uint8_t *end)
{
    stop = pairs_value_end(start, stop, end);
    if (target.field != NO_FIELD && pairs_find_cut(bytes_between(start, stop), end) != VALUE_NOT_CUT)
        scanner->remarks |= 1U << REMARK_CUT_VALUE;
    if (pairs_word_follows_number(bytes_between(start, stop), end))
        scanner->remarks |= 1U << REMARK_WORD_AFTER_NUMBER;
    return stop;
}

/* Gives where the value ends, or NULL if its quote is never closed. */
static inline const uint8_t *scan_pair(struct scanner *scanner, struct marks_view marks, struct bytes key,
                                       const uint8_t *end)
{
    const uint8_t *start = end_of(key) + 1, *stop = NULL;
    bool has_escapes = false;
    if (start < end && *start == '"')
        stop = marks_closing_quote(marks, start + 1, end, &has_escapes);
    else if (start < end && *start == '\'')
        stop = closing_apostrophe(start, end);
    bool is_quoted = stop != NULL;
    stop = is_quoted ? stop : word_end(marks, start, end);
    struct key_target target = scanner_target(scanner, key);
    if (target.is_wanted) {
        const uint8_t *next = !is_quoted && stop < end ? marks_next(marks, stop + 1) : NULL;
        if (next && (next >= end || *next != '='))
            stop = bare_value_end(scanner, target, start, stop, end);
        if (is_quoted && end - stop > 1 && ascii_is_alnum(stop[1]) && target.field != NO_FIELD)
            scanner->remarks |= 1U << REMARK_CUT_VALUE;
        struct bytes value = bytes_between(start + is_quoted, stop);
        scanner_put(scanner, target, key, has_escapes ? decode_log_escapes(&scanner->arena, value) : value);
    }
    return !is_quoted ? stop : stop < end ? stop + 1 : NULL;
}

/* A line that has other words before its first pair may be another layout's. */
static bool is_of_other_layout(const struct layout *layout, struct scanner *scanner, struct bytes text)
{
    const struct layout *other = scanner->profile->plan->forced ? NULL : mixed_layout(scanner, text);
    return other && other != layout;
}

/* A line fits if it has a pair and closes its quotes. Words with no value are passed over. */
static bool scan_pairs(const struct layout *layout, struct scanner *scanner, struct bytes text)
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
    return pairs > 0 && pairs >= words && (words == 0 || !is_of_other_layout(layout, scanner, text));
}

/* Gives the scanner the pair whose key starts at offset `at` of the index, if it is wanted. False if only
 * scan_pairs() can tell where its value ends. */
ALWAYS_INLINE bool read_pair(struct scanner *scanner, const struct stops *stops, size_t at, size_t end)
{
    const uint8_t *text = stops->stretch.data;
    size_t sign = stops_run_end(stops->memory, at);
    if (sign >= end)
        return false;
    struct bytes key = bytes_between(text + at, text + sign);
    struct key_target found;
    const struct key_target *target = keys_find_at(&scanner->profile->keys, key, &found);
    if (!target->is_wanted && !scanner->is_listing)
        return true;
    size_t stop = stops_run_end(stops->memory, sign + 1);
    bool is_quoted = text[sign + 1] == '"';
    if (stop + is_quoted > end || (!is_quoted && stop < end && text[stop + 1] <= ' '))
        return false;
    struct bytes value = bytes_between(text + sign + 1 + is_quoted, text + stop);
    if (!LIKELY(text[stop] != '\\')) {
        const uint8_t *quote = pairs_closing_quote(value.data - 1, text + end, false, &(bool){false});
        value = decode_log_escapes(&scanner->arena, bytes_between(value.data, quote));
    }
    scanner_list(scanner, key, value);
    scanner_store_at(scanner, target, value);
    return true;
}

/* Whether the index has the line as one of its own: at its start, or after a blank outside any string. */
ALWAYS_INLINE bool is_indexed_alone(const struct stops *stops, struct bytes text)
{
    size_t start = (size_t)(text.data - stops->stretch.data);
    return start == 0 || (text.data[-1] <= ' ' && !mask_has(stops->memory->runs, start - 1));
}

/* The quick way through a line of nothing but pairs, from one stop of its key index to the next. Returns
 * false, and leaves the event with no values, for any other line. */
ALWAYS_INLINE bool walk_pairs(struct scanner *scanner, struct bytes text)
{
    struct stops *stops = &scanner->stops;
    key_index_kernel *kernel = scanner->profile->plan->kernels.index_logfmt;
    const struct key_prints *prints = scanner_prints(scanner);
    if (!LIKELY(stops_cover(stops, kernel, prints, text) && is_indexed_alone(stops, text)) &&
        !stops_renew(stops, kernel, prints, text, scanner->readable_end))
        return false;
    size_t start = (size_t)(text.data - stops->stretch.data), end = start + text.size;
    stops->used_bytes += text.size;
    if (*end_of(text) > ' ' || mask_has(stops->memory->runs, end))
        return false;
    for (const uint16_t *stop = stops_from(stops, start); *(stops->next = stop) <= end; stop++) {
        if (!LIKELY(!mask_has(stops->memory->faults, *stop) && read_pair(scanner, stops, *stop, end))) {
            scanner_retract(scanner);
            return false;
        }
    }
    return true;
}

static __attribute__((noinline)) bool scan_any_pairs(const struct layout *layout, struct scanner *scanner,
                                                     struct bytes text)
{
    return scan_pairs(layout, scanner, text) ||
           scanner_retry_without_colours(layout, scanner, text, scan_pairs);
}

static bool scan(const struct layout *layout, struct scanner *scanner, struct bytes text)
{
    return LIKELY(text.size > 0 && text.data[0] > ' ' && scanner_is_blank(scanner) &&
                  walk_pairs(scanner, text)) ||
           scan_any_pairs(layout, scanner, text);
}

/* Takes a word off `rest`, with any spaces that it has in quotes, and the blanks after it. */
static struct bytes take_quoted_word(struct bytes *rest)
{
    const uint8_t *at = rest->data, *end = end_of(*rest);
    for (; at < end && !ascii_is_blank(*at); at += at < end)
        at = *at == '"' ? pairs_closing_quote(at, end, false, &(bool){false}) : at;
    struct bytes word = bytes_between(rest->data, at);
    *rest = without_blanks(bytes_between(at, end));
    return word;
}

bool logfmt_take_pair(struct bytes *rest, struct bytes *key, struct bytes *value)
{
    size_t size = 0;
    while (size < rest->size && (is_key_byte(rest->data[size]) || byte_is_one_of(rest->data[size], "/#")))
        size++;
    if (size == 0 || size == rest->size || rest->data[size] != '=')
        return false;
    *key = bytes_first(take_first(rest, size + 1), size);
    *value = take_quoted_word(rest);
    return true;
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

bool logfmt_is_entry(struct bytes line)
{
    struct bytes rest = after_blanks(after_service_name(line)), key, value;
    if (!logfmt_take_pair(&rest, &key, &value) || is_followed_by_comma(value, rest.size == 0))
        return false;
    size_t pairs = 1, words = 0;
    while (rest.size > 0) {
        if (logfmt_take_pair(&rest, &key, &value))
            pairs++;
        else
            words += take_quoted_word(&rest).size > 0;
    }
    return pairs >= 2 * words;
}

static enum vote vote(struct bytes line, void *context)
{
    (void)context;
    return logfmt_is_entry(line) ? VOTE_YES : VOTE_NO;
}

const struct layout *logfmt_detect(struct bound_profile *profile, const struct sample *sample, bool is_forced)
{
    (void)profile;
    return is_forced || sample_vote(sample, vote, NULL) ? logfmt_layout : NULL;
}

static const struct layout model = {.traits = {.name = "logfmt", .misfit = "logfmt"},
                                    .names_own_fields = true,
                                    .may_mix = true,
                                    .scan = scan};
const struct layout *const logfmt_layout = &model;
