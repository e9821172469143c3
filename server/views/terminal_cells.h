/* Measures and lays out text in the cells of a terminal. */
#ifndef HAYRAKE_VIEWS_TERMINAL_CELLS_H
#define HAYRAKE_VIEWS_TERMINAL_CELLS_H

#include "server/result/value.h"

/* Of text that is safe to show. */
size_t cells_width(struct bytes text);
/* Adds the spaces that `used` cells leave of `width`. */
void cells_add_padding(struct buffer *out, size_t used, size_t width);

/* Adds text that is safe to show, in at most `width` cells. Keys often differ only at one end, so what does
 * not fit is left out of the middle. */
void cells_add_cut(struct buffer *out, struct bytes text, size_t width);

/* A value for people: "-" for null, a text as a key is shown, and with `has_digit_groups` "1,234.5". */
void cells_add_value(struct buffer *out, struct value value, const struct schema *schema,
                     bool has_digit_groups);
void cells_add_count(struct buffer *out, uint64_t count, bool has_digit_groups);
/* "12.5%". Only none is 0%, and only all is 100%. */
void cells_add_share(struct buffer *out, double part, double whole);
/* A group's key for people: escaped, "(none)" for null, and "(empty)". */
void cells_add_key(struct buffer *out, struct bytes key);

/* A bar that is never empty, for a `share` from 0 to 1 of `width`. Returns its width. */
size_t cells_add_bar(struct buffer *out, double share, size_t width, bool is_utf8);

#endif
