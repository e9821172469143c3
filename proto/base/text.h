/* Users' bytes as text that is safe to show. */
#ifndef HAYRAKE_BASE_TEXT_H
#define HAYRAKE_BASE_TEXT_H

#include "proto/base/buffer.h"

#define UTF8_MARK "\xef\xbb\xbf"

bool text_is_utf8(struct bytes bytes);

/* Adds `bytes` with U+FFFD in place of each byte that is not UTF-8. */
void text_add_repaired(struct buffer *out, struct bytes bytes);

/* Adds `bytes` for a terminal, a log or a one-line reply: control characters, characters that reorder a
 * line and bytes that are not UTF-8 become \n, \r, \t or \xNN. */
void text_add_escaped(struct buffer *out, struct bytes bytes);

/* The same, but tabs and newlines stay, and a CR before a newline is left out. */
void text_add_escaped_lines(struct buffer *out, struct bytes bytes);

/* Adds a JSON string, repaired, in which all that text_add_escaped() would escape is \uNNNN or the like. */
void text_add_json(struct buffer *out, struct bytes bytes);

/* Adds a CSV field, repaired, and quoted if need be. Tabs and line ends stay, and other control characters
 * are escaped. An apostrophe goes before what a spreadsheet could take for a formula, but not before a
 * number. */
void text_add_csv(struct buffer *out, struct bytes bytes);

void text_add_hex(struct buffer *out, struct bytes bytes);
/* Whether text_add_hex() could have written it: pairs of lower-case digits. */
bool text_is_hex(struct bytes text);

/* The escaped start of `bytes`, with "..." if cut, for a message: printf("%s", excerpt_of(word).text). */
struct excerpt {
    char text[200];
};
struct excerpt excerpt_of(struct bytes bytes);

/* A size as people write it: "512 B", "64 MiB", "1.5 GiB". */
struct excerpt excerpt_of_size(uint64_t size);

#endif
