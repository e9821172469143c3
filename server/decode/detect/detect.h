/* Tells a format from its first bytes, and from what its name claims. Safe on any thread. */
#ifndef HAYRAKE_DECODE_DETECT_DETECT_H
#define HAYRAKE_DECODE_DETECT_DETECT_H

#include "server/decode/detect/formats.h"

/* Detection looks at no more than this. */
#define DETECT_HEAD_BYTES (4 * KIB)

/* The format that the suffix of `name` claims, or NULL. */
const struct format *detect_claim(struct bytes name);

/* Whether `name` says that it holds members, perhaps under compression. */
bool detect_is_archive_name(struct bytes name);

/* `head` is DETECT_HEAD_BYTES or more, or all that there is. `claim` may be NULL. It settles only the formats
 * that have no magic number, so the result may still be plain. */
const struct format *detect_format(struct bytes head, const struct format *claim);

/* The codec of a stream that follows another, even one that ends inside its magic number; else NULL. */
const struct codec *detect_next_stream(struct bytes head);

#endif
