/* An encoded aggregate as a document holds it: in base64, after the number of its format and before a
 * checksum. */
#ifndef HAYRAKE_DOCUMENT_STATE_TEXT_H
#define HAYRAKE_DOCUMENT_STATE_TEXT_H

#include "proto/base/buffer.h"
#include "proto/base/error.h"

/* Both are encoded alike. The second marks a shard that found its events by the rules of layouts, so that it
 * is not merged with a shard of release 0.1.0, which found them otherwise. */
enum {
    STATE_FORMAT_FIRST = 1,
    STATE_FORMAT_LAYOUTS
};

size_t state_text_size(struct bytes state);
/* Adds the text a piece at a time, since it can be large. `done` starts at 0. False after the last piece. */
bool state_text_add_piece(struct buffer *out, unsigned format, struct bytes state, size_t *done);
/* Replaces the content of `state`. */
bool state_text_parse(struct bytes text, uint64_t *format, struct buffer *state, struct error *error);

#endif
