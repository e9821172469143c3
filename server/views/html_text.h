/* Users' bytes as text in a page. */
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

#endif
