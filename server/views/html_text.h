/* Users' bytes as text in a page, and the bits of markup that several of its parts use. */
#ifndef HAYRAKE_VIEWS_HTML_TEXT_H
#define HAYRAKE_VIEWS_HTML_TEXT_H

#include "proto/base/buffer.h"

/* Adds `text` as text_add_escaped() shows it, with entities for all that HTML or SVG could take for markup.
 */
void html_add_text(struct buffer *out, struct bytes text);
/* The same, but line ends and tabs stay, for a <pre>. */
void html_add_lines(struct buffer *out, struct bytes text);
/* Adds `text` and empties it. */
void html_move_text(struct buffer *out, struct buffer *text);
/* The same, with markup before and after. */
void html_move_between(struct buffer *out, const char *before, struct buffer *text, const char *after);

/* Adds a bar that fills `share`, from 0 to 1, of its cell. */
void html_add_bar(struct buffer *out, const char *class, double share);
/* Says so if fewer than `count` things are shown. */
void html_add_omission(struct buffer *out, uint64_t count, uint64_t shown, const char *things);

#endif
