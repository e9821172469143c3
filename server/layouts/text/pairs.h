/* `key=value` pairs among other text. */
#ifndef HAYRAKE_LAYOUTS_TEXT_PAIRS_H
#define HAYRAKE_LAYOUTS_TEXT_PAIRS_H

#include "server/layouts/scan/scanner.h"

static inline bool is_key_byte(uint8_t byte)
{
    return ascii_is_alnum(byte) || byte == '_' || byte == '.' || byte == '-' || byte == '@' || byte >= 0x80;
}

/* Where a key that starts at `at` ends. It has at most `longest` bytes. */
static inline const uint8_t *pairs_key_end(const uint8_t *at, const uint8_t *end, ptrdiff_t longest)
{
    for (const uint8_t *start = at; at < end && at - start < longest && is_key_byte(*at);)
        at++;
    return at;
}

/* `at` is the opening quote. Gives the closing one, or `end`. If `in_prose`, an apostrophe before a letter,
 * as in "O'Brien", closes nothing. */
static inline const uint8_t *pairs_closing_quote(const uint8_t *at, const uint8_t *end, bool in_prose,
                                                 bool *has_escapes)
{
    uint8_t quote = *at++;
    for (;
         at < end && (*at != quote || (in_prose && quote == '\'' && end - at > 1 && ascii_is_letter(at[1])));
         at++) {
        if (*at == '\\' && at + 1 < end) {
            *has_escapes = true;
            at++;
        }
    }
    return at;
}

/* Gives the scanner the pairs anywhere in one line. Punctuation that ends a value, as in "(a=1, b=2)", is no
 * part of it, and the parameters of a URL are no pairs. */
void pairs_scan(struct scanner *scanner, struct bytes line);

/* Where a value with no quotes ends, whose first word ends at `stop`. A date goes on with its clock, and so
 * does a list of numbers such as "0.1, 0.2 : 0.3" if another pair or the end of the line follows it. */
const uint8_t *pairs_value_end(const uint8_t *start, const uint8_t *stop, const uint8_t *end);

/* Whether a value with no quotes is a number that a word follows, as in "5 ms". */
static inline bool pairs_word_follows_number(struct bytes value, const uint8_t *end)
{
    const uint8_t *at = end_of(value);
    if (value.size == 0 || value.data[0] > '9' || at == end || *at != ' ')
        return false;
    while (++at < end && *at >= 'A')
        continue;
    return at > end_of(value) + 1 && (at == end || *at != '=');
}

/* A few words may follow a value and be its own. The later kinds make that likelier. */
enum value_cut {
    VALUE_NOT_CUT,
    CUT_AT_END,
    CUT_BEFORE_PAIR,
    CUT_BEFORE_COMMA
};
enum value_cut pairs_find_cut(struct bytes value, const uint8_t *end);

#endif
