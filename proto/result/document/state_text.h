/* An encoded aggregate as a document holds it: in base64, after the number of its format and before a
 * checksum. */
#ifndef HAYRAKE_DOCUMENT_STATE_TEXT_H
#define HAYRAKE_DOCUMENT_STATE_TEXT_H

#include "proto/base/buffer.h"
#include "proto/base/error.h"

void state_text_add(struct buffer *out, struct bytes state);
/* Replaces the content of `state`. */
bool state_text_parse(struct bytes text, struct buffer *state, struct error *error);

#endif
