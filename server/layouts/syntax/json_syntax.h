/* Passing over the values of RFC 8259, and checking them on the way. Each function takes the value's first
 * byte and the end of the text, and gives what follows the value, or NULL if it is not well formed. Bytes
 * that are not UTF-8 are accepted in a string. */
#ifndef HAYRAKE_LAYOUTS_SYNTAX_JSON_SYNTAX_H
#define HAYRAKE_LAYOUTS_SYNTAX_JSON_SYNTAX_H

#include "server/layouts/syntax/arena.h"
#include "server/layouts/syntax/words.h"

/* Of objects and arrays together, the line's own object included. */
#define JSON_MAX_DEPTH 256

static inline const uint8_t *json_skip_spaces(const uint8_t *at, const uint8_t *end)
{
    while (at < end && *at <= ' ' && (*at == ' ' || *at == '\t' || *at == '\r' || *at == '\n'))
        at++;
    return at;
}

/* `at` is a backslash in a string. */
const uint8_t *json_skip_escape(const uint8_t *at, const uint8_t *end);

/* `at` follows the opening quote, and the answer is the closing one. Sets `*has_escapes` if there are any. */
const uint8_t *json_string_end(const uint8_t *at, const uint8_t *end, bool *has_escapes);

/* A number, true, false or null. NaN and Infinity, which Python writes, are accepted too. */
const uint8_t *json_skip_scalar(const uint8_t *at, const uint8_t *end);

/* Any value, inside `depth` objects and arrays. */
const uint8_t *json_skip_value(const uint8_t *at, const uint8_t *end, unsigned depth);

/* `at` is the opening quote of a member's key. Gives where its value starts, which is before `end`. */
const uint8_t *json_take_key(const uint8_t *at, const uint8_t *end, struct bytes *key, bool *has_escapes);

/* The members of an array or an object, one after another, up to its end or its first fault. */
struct json_members {
    const uint8_t *at; /* the bracket or comma before the next, or the closing bracket; NULL after a fault */
    const uint8_t *end;
    bool has_keys;
};

/* `text` starts with the opening bracket. */
static inline struct json_members json_members_of(struct bytes text)
{
    return (struct json_members){text.data, end_of(text), text.data[0] == '{'};
}

/* Both are as JSON writes them, but the key has no quotes. `key` may be NULL. */
bool json_next_member(struct json_members *members, struct bytes *key, struct bytes *value);

/* A whole value as a field has it: a string is decoded, in the arena if it has escapes, and null is missing.
 */
struct bytes json_text_of(struct text_arena *arena, struct bytes value);

#endif
