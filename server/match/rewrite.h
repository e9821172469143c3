/* Rewrites a valid regex so that it has the modifiers in it, and means the same to every release of PCRE2. */
#ifndef HAYRAKE_MATCH_REWRITE_H
#define HAYRAKE_MATCH_REWRITE_H

#include "proto/base/buffer.h"

/* What may not touch a match of a UTF-8 pattern under -w. */
#define REWRITE_UTF8_WORD_CLASS "[\\p{L}\\p{M}\\p{N}_]"

struct regex_options {
    bool literal, utf8, caseless, whole_word, whole_line;
    bool for_lines; /* no subject will hold a newline */
    bool anchored;  /* a match starts only where the search does, or after a byte that is not UTF-8; set by
                       regex_new() */
};

/* Whether it starts with a setting, such as (*UCP). */
bool rewrite_has_settings(struct bytes pattern);

/* Adds the pattern, between the assertions that its options call for. */
void rewrite_add_wrapped(struct buffer *out, struct bytes pattern, struct regex_options options);

/* A quick test: if false, rewrite_add_portable() would change nothing. */
bool rewrite_may_be_unportable(struct bytes pattern, struct regex_options options);
/* Adds the pattern, with another spelling for each item that some release of PCRE2 gets wrong. `starts_item`
 * tells for each byte whether an item starts there, so that the same letters in a class, a quotation or a
 * comment are left alone. */
void rewrite_add_portable(struct buffer *out, struct bytes pattern, const bool *starts_item,
                          struct regex_options options);

#endif
