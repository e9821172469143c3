/* The structure of a pattern, as far as it uses everyday PCRE2 syntax. It serves only to find faster ways of
 * matching: a pattern that uses anything else is not read, and is left to PCRE2. */
#ifndef HAYRAKE_MATCH_SYNTAX_H
#define HAYRAKE_MATCH_SYNTAX_H

#include "proto/base/buffer.h"

#define SYNTAX_UNBOUNDED UINT32_MAX

enum node_kind {
    NODE_CHARACTER, /* `character` holds it, and it is not a newline */
    NODE_CLASS,     /* one character out of several */
    NODE_REFERENCE, /* to what a group matched */
    NODE_LINE_END,
    NODE_ASSERTION, /* any other item that matches no character */
    NODE_GROUP,     /* its children are branches */
    NODE_BRANCH     /* its children are the items, in order */
};

struct pattern_node {
    enum node_kind kind;
    uint32_t min, max; /* repeats */
    bool caseless;
    uint8_t character_size, character[4];
    struct bytes source; /* of a class or a character, in the pattern */
    struct pattern_node *child, *next;

    /* Room for what prefilter.c learns about a class. */
    bool knows_members;
    unsigned frequency;
    uint8_t members[256 / 8];
};

struct syntax {
    struct pattern_node *root; /* a group; NULL if the pattern was not read */
    bool utf8;                 /* it has a character that is not ASCII, or a Unicode property */
    bool commits; /* it has an atomic group or a possessive repeat, which the nodes do not show */
    struct pattern_node *nodes;
    size_t node_count;
};

/* `pattern` is valid UTF-8 but need not be a valid regex, and outlives the syntax. With `fixed`, every
 * character stands for itself. False when out of memory. */
bool syntax_init(struct syntax *syntax, struct bytes pattern, bool fixed, bool caseless);
void syntax_fini(struct syntax *syntax);

/* Whether the pattern is valid and only a row of characters. */
bool syntax_is_literal(const struct syntax *syntax);
/* Adds those characters to `text`, and tells whether they are caseless. */
bool syntax_add_literal(const struct syntax *syntax, struct buffer *text);

/* Whether a pattern that was read is only a row of characters, classes and simple assertions, which may
 * repeat and may be captured. */
bool syntax_is_row(const struct syntax *syntax);

/* Whether each match of a pattern that was read starts with .* or .+, and would still be one if it started
 * earlier. */
bool syntax_leads_with_anything(const struct syntax *syntax);

/* An ASCII character that every match of a pattern that was read holds, as late in it as possible; or NULL.
 */
const struct pattern_node *syntax_last_required(const struct syntax *syntax);

/* Whether a character can match other bytes than its own, ASCII's two cases aside. */
bool syntax_folds_widely(const struct syntax *syntax, const struct pattern_node *character);

#endif
