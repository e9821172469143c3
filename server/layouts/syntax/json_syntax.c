/* JSON's grammar. Any thread. */
#include "server/layouts/syntax/json_syntax.h"

#include "proto/base/digits.h"
#include "server/layouts/syntax/escapes.h"

const uint8_t *json_skip_escape(const uint8_t *at, const uint8_t *end)
{
    if (end - at < 2)
        return NULL;
    if (at[1] != 'u')
        return json_short_escapes[at[1]] ? at + 2 : NULL;
    if (end - at < 6)
        return NULL;
    unsigned digits = digit_value(at[2]) | digit_value(at[3]) | digit_value(at[4]) | digit_value(at[5]);
    return digits & NOT_A_DIGIT ? NULL : at + 6;
}

/* The first quote, backslash or control byte, or `end`. A borrow can only mark a byte after a true one. */
static inline const uint8_t *skip_plain_text(const uint8_t *at, const uint8_t *end)
{
    for (; end - at >= 8; at += 8) {
        uint64_t bytes = load_eight(at);
        uint64_t special = ((bytes ^ EVERY_BYTE('"')) - EVERY_BYTE(1)) |
                           ((bytes ^ EVERY_BYTE('\\')) - EVERY_BYTE(1)) | (bytes - EVERY_BYTE(' '));
        special &= ~bytes & EVERY_BYTE(0x80);
        if (special)
            return at + __builtin_ctzll(special) / 8;
    }
    while (at < end && *at != '"' && *at != '\\' && *at >= ' ')
        at++;
    return at;
}

__attribute__((flatten)) const uint8_t *json_string_end(const uint8_t *at, const uint8_t *end,
                                                        bool *has_escapes)
{
    while (at && (at = skip_plain_text(at, end)) < end) {
        if (*at != '\\')
            return *at == '"' ? at : NULL;
        *has_escapes = true;
        at = json_skip_escape(at, end);
    }
    return NULL;
}

static const uint8_t *skip_some_digits(const uint8_t *at, const uint8_t *end)
{
    const uint8_t *after = skip_digits(at, end);
    return after > at ? after : NULL;
}

static const uint8_t *skip_number(const uint8_t *at, const uint8_t *end)
{
    at = *at == '0' ? at + 1 : skip_digits(at, end);
    if (at < end && *at == '.')
        at = skip_some_digits(at + 1, end);
    if (!at || at == end || (*at | 0x20) != 'e')
        return at;
    at++;
    return skip_some_digits(at + (at < end && (*at == '+' || *at == '-')), end);
}

static inline const uint8_t *skip_word(const uint8_t *at, const uint8_t *end, const char *word)
{
    return bytes_start_with(bytes_between(at, end), bytes_of(word)) ? at + strlen(word) : NULL;
}

const uint8_t *json_skip_scalar(const uint8_t *at, const uint8_t *end)
{
    bool is_negative = at < end && *at == '-';
    at += is_negative;
    if (at >= end)
        return NULL;
    if (ascii_is_digit(*at))
        return skip_number(at, end);
    if (is_negative || *at == 'I')
        return skip_word(at, end, "Infinity");
    if (*at == 't')
        return skip_word(at, end, "true");
    if (*at == 'f')
        return skip_word(at, end, "false");
    return *at == 'n' ? skip_word(at, end, "null") : skip_word(at, end, "NaN");
}

const uint8_t *json_take_key(const uint8_t *at, const uint8_t *end, struct bytes *key, bool *has_escapes)
{
    const uint8_t *quote = at < end && *at == '"' ? json_string_end(at + 1, end, has_escapes) : NULL;
    if (!quote)
        return NULL;
    *key = bytes_between(at + 1, quote);
    at = json_skip_spaces(quote + 1, end);
    if (at == end || *at != ':')
        return NULL;
    at = json_skip_spaces(at + 1, end);
    return at < end ? at : NULL;
}

/* `at` follows the opening bracket, and `closer` is the bracket that ends the array or object. */
__attribute__((flatten)) static const uint8_t *skip_elements(const uint8_t *at, const uint8_t *end,
                                                             uint8_t closer, unsigned depth)
{
    at = json_skip_spaces(at, end);
    if (at < end && *at == closer)
        return at + 1;
    for (;;) {
        struct bytes key;
        bool has_escapes;
        if (closer == '}')
            at = json_take_key(at, end, &key, &has_escapes);
        at = at ? json_skip_value(at, end, depth) : NULL;
        if (!at || (at = json_skip_spaces(at, end)) == end)
            return NULL;
        if (*at != ',')
            return *at == closer ? at + 1 : NULL;
        at = json_skip_spaces(at + 1, end);
    }
}

const uint8_t *json_skip_value(const uint8_t *at, const uint8_t *end, unsigned depth)
{
    if (at >= end)
        return NULL;
    if (*at == '{' || *at == '[')
        return depth < JSON_MAX_DEPTH ? skip_elements(at + 1, end, *at == '{' ? '}' : ']', depth + 1) : NULL;
    if (*at != '"')
        return json_skip_scalar(at, end);
    bool has_escapes;
    at = json_string_end(at + 1, end, &has_escapes);
    return at ? at + 1 : NULL;
}

bool json_next_member(struct json_members *members, struct bytes *key, struct bytes *value)
{
    const uint8_t *at = members->at, *end = members->end;
    if (!at || at == end || *at == '}' || *at == ']')
        return false;
    at = json_skip_spaces(at + 1, end);
    if (at < end && (*at == '}' || *at == ']')) {
        members->at = at;
        return false;
    }
    struct bytes name = {0};
    bool has_escapes;
    const uint8_t *start = members->has_keys ? json_take_key(at, end, &name, &has_escapes) : at;
    const uint8_t *stop = start ? json_skip_value(start, end, 1) : NULL;
    members->at = NULL;
    if (!stop)
        return false;
    at = json_skip_spaces(stop, end);
    members->at = at < end && byte_is_one_of(*at, ",]}") ? at : NULL;
    if (key)
        *key = name;
    *value = bytes_between(start, stop);
    return members->at != NULL;
}

struct bytes json_text_of(struct text_arena *arena, struct bytes value)
{
    if (value.data[0] != '"' || value.size < 2)
        return value.data[0] == 'n' ? (struct bytes){0} : value;
    struct bytes inside = {value.data + 1, value.size - 2};
    return find_byte(inside, '\\') ? decode_json_escapes(arena, inside) : inside;
}
