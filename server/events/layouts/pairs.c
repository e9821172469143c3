/* Finds each equals sign, and looks to both sides of it. One thread at a time. */
#include "server/events/layouts/pairs.h"

#include "server/events/layouts/escapes.h"

/* A key is looked for no further ahead than this. */
#define LONGEST_KEY_AHEAD 64

static bool starts_pair(const uint8_t *at, const uint8_t *end)
{
    const uint8_t *start = at;
    while (at < end && at - start < LONGEST_KEY_AHEAD && is_key_byte(*at))
        at++;
    return at > start && at < end && *at == '=';
}

/* A value ends at a space, at a closing bracket that it did not open, or at a comma before another pair. */
static const uint8_t *bare_value_end(const uint8_t *at, const uint8_t *end, uint8_t before_key)
{
    size_t depth = 0;
    for (; at < end && !ascii_is_blank(*at); at++) {
        uint8_t byte = *at;
        if (ascii_is_alnum(byte))
            continue;
        if (byte == '(' || byte == '[' || byte == '{') {
            depth++;
        } else if (byte == ')' || byte == ']' || byte == '}') {
            if (depth-- == 0)
                break;
        } else if (depth == 0 && (byte == ',' || byte == ';' || byte == '|')) {
            if (at + 1 == end || ascii_is_blank(at[1]) || starts_pair(at + 1, end))
                break;
        } else if ((byte == '"' && (at + 1 == end || ascii_is_blank(at[1]))) ||
                   (byte == before_key && (byte == '"' || byte == '\'' || byte == '<')) ||
                   (byte == '>' && before_key == '<')) {
            break;
        }
    }
    return at;
}

/* `at` is the opening quote. Gives the closing one, or `end`. */
static const uint8_t *quoted_value_end(const uint8_t *at, const uint8_t *end, bool *has_escapes)
{
    uint8_t quote = *at++;
    for (; at < end && *at != quote; at++) {
        if (*at == '\\' && at + 1 < end) {
            *has_escapes = true;
            at++;
        }
    }
    return at;
}

static const uint8_t *scan_value(struct scanner *scanner, struct bytes key, const uint8_t *end,
                                 uint8_t before_key)
{
    const uint8_t *start = end_of(key) + 1;
    bool has_escapes = false, is_quoted = start < end && (*start == '"' || *start == '\'');
    const uint8_t *stop =
        is_quoted ? quoted_value_end(start, end, &has_escapes) : bare_value_end(start, end, before_key);
    struct key_target target = scanner_target(scanner, key);
    if (target.is_wanted) {
        struct bytes value = bytes_between(start + is_quoted, stop);
        scanner_put(scanner, target, key, has_escapes ? decode_log_escapes(&scanner->arena, value) : value);
    }
    return stop + (is_quoted && stop < end);
}

void pairs_scan(struct scanner *scanner, struct bytes line)
{
    if (line.size == 0)
        return;
    const uint8_t *at = line.data, *end = end_of(line);
    for (const uint8_t *sign; (sign = find_byte(bytes_between(at, end), '='));) {
        const uint8_t *key = sign;
        while (key > at && is_key_byte(key[-1]))
            key--;
        uint8_t before = key > line.data ? key[-1] : ' ';
        while (key < sign && (*key == '-' || *key == '.'))
            key++;
        if (key < sign && byte_is_one_of(before, " \t([{<,;:|\"'])"))
            at = scan_value(scanner, bytes_between(key, sign), end, before);
        else
            at = sign + 1;
    }
}
