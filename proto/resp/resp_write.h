/* Writes RESP values. `version` is 2 or 3. Failure shows in `out->failed`. */
#ifndef HAYRAKE_RESP_RESP_WRITE_H
#define HAYRAKE_RESP_RESP_WRITE_H

#include "proto/base/buffer.h"

void resp_add_simple(struct buffer *out, const char *text);
/* "-CODE message". The message is escaped, so it cannot break the framing. */
void resp_add_error(struct buffer *out, const char *code, const char *message);
void resp_add_integer(struct buffer *out, uint64_t number);
void resp_add_boolean(struct buffer *out, int version, bool value);
/* `spelled` is a decimal number. RESP 2 has no such type, and gets it as a string. */
void resp_add_double(struct buffer *out, int version, struct bytes spelled);
void resp_add_null(struct buffer *out, int version);
void resp_add_bulk(struct buffer *out, struct bytes bytes);
void resp_add_text(struct buffer *out, const char *text);
/* These three write the header; the elements, or the keys and values, follow. */
void resp_add_array(struct buffer *out, uint64_t count);
void resp_add_map(struct buffer *out, int version, uint64_t pair_count);
void resp_add_push(struct buffer *out, uint64_t count); /* RESP 3 alone */

#endif
