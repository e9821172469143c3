/* Finds pairs of any spelling, and lists of attributes. One thread at a time. */

#include "server/layouts/described/rules.h"
#include "server/layouts/json/json_path.h"
#include "server/layouts/syntax/json_syntax.h"
#include "server/layouts/text/pairs.h"

#define LONGEST_KEY_BYTES 128

struct pair_syntax {
    struct bytes sign, separators;
    const uint8_t *end;
};

static struct bytes take_sized(struct bytes *words)
{
    return bytes_after(take_first(words, 1U + words->data[0]), 1);
}

/* The key that starts at `at` and has the sign after it; or nothing. */
static struct bytes key_at(const struct pair_syntax *syntax, const uint8_t *at)
{
    const uint8_t *stop = pairs_key_end(at, syntax->end, LONGEST_KEY_BYTES);
    return bytes_between(at, bytes_start_with(bytes_between(stop, syntax->end), syntax->sign) ? stop : at);
}

/* The key after a separator or a newline that stands at `at`; or nothing. */
static struct bytes key_after(const struct pair_syntax *syntax, const uint8_t *at)
{
    if (*at == '\n')
        return key_at(syntax, at + 1);
    for (struct bytes rest = syntax->separators; rest.size > 0;) {
        struct bytes separator = take_sized(&rest);
        if (*at == separator.data[0] && bytes_start_with(bytes_between(at, syntax->end), separator))
            return key_at(syntax, at + separator.size);
    }
    return (struct bytes){0};
}

/* Gives where the text before the next key ends, and that key, which is empty if there is none. */
static const uint8_t *find_next_key(const struct pair_syntax *syntax, const uint8_t *at, struct bytes *key)
{
    *key = (struct bytes){0};
    while (at < syntax->end && (ascii_is_alnum(*at) || (*key = key_after(syntax, at)).size == 0))
        at++;
    return at;
}

/* The closing quote of a value that starts with one, or NULL. */
static const uint8_t *closing_quote(const uint8_t *start, const uint8_t *end)
{
    bool is_quoted = start < end && byte_is_one_of(*start, "\"'");
    const uint8_t *quote = is_quoted ? pairs_closing_quote(start, end, false, &(bool){false}) : end;
    return quote < end ? quote : NULL;
}

/* A key is a level or a time only if a rule says so. */
static void put(struct scanner *scanner, struct key_target target, struct bytes key, struct bytes value)
{
    if (target.role == ROLE_LEVEL || (target.role == ROLE_TIME && scanner->profile->wants_own_time))
        target.role = ROLE_NONE;
    if (!rules_is_missing(scanner->profile->rules->description, value))
        scanner_put(scanner, target, key, value);
}

void named_pairs_scan(struct scanner *scanner, struct bytes words, struct bytes text)
{
    struct bytes sign = take_sized(&words);
    struct pair_syntax syntax = {sign, words, end_of(text)};
    struct bytes key = key_at(&syntax, text.data), next;
    if (key.size == 0)
        find_next_key(&syntax, text.data, &key);
    for (; key.size > 0; key = next) {
        const uint8_t *start = end_of(key) + sign.size, *quote = closing_quote(start, syntax.end);
        const uint8_t *stop = find_next_key(&syntax, quote ? quote : start, &next);
        struct key_target target = scanner_target(scanner, key);
        if (target.is_wanted)
            put(scanner, target, key,
                rules_decode(scanner, quote ? bytes_between(start + 1, quote)
                                            : without_blanks(first_line(bytes_between(start, stop)))));
    }
}

static void put_attribute(struct scanner *scanner, struct bytes key, struct bytes value)
{
    struct key_target target = scanner_target(scanner, key);
    if (!target.is_wanted)
        return;
    if (value.data[0] == '{') {
        struct json_members typed = json_members_of(value);
        if (!json_next_member(&typed, NULL, &value))
            return;
    }
    put(scanner, target, key, json_text_of(&scanner->arena, value));
}

static void scan_attribute(struct scanner *scanner, struct bytes name, struct bytes object)
{
    struct bytes key = {0}, value = {0};
    struct json_members members = json_members_of(object);
    for (struct bytes part, text; json_next_member(&members, &part, &text);) {
        key = bytes_equal(part, bytes_of("key")) ? json_text_of(&scanner->arena, text) : key;
        value = bytes_equal(part, bytes_of("value")) ? text : value;
    }
    uint8_t whole[JSON_MAX_PATH_BYTES];
    if (key.size == 0 || !value.data || name.size + 1 + key.size > sizeof whole)
        return;
    put_attribute(scanner, key, value);
    memcpy(whole, name.data, name.size);
    whole[name.size] = '.';
    memcpy(whole + name.size + 1, key.data, key.size);
    if (!scanner->is_listing)
        put_attribute(scanner, (struct bytes){whole, name.size + 1 + key.size}, value);
}

void named_attributes_scan(struct scanner *scanner, struct bytes name, struct bytes array)
{
    if (array.data[0] != '[')
        return;
    struct json_members members = json_members_of(array);
    for (struct bytes member; json_next_member(&members, NULL, &member);)
        if (member.data[0] == '{')
            scan_attribute(scanner, name, member);
}
