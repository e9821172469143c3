/* The signs that the start of a content is text, but in another encoding than UTF-8. Safe on any thread. */
#ifndef HAYRAKE_DECODE_DETECT_ENCODING_SIGNS_H
#define HAYRAKE_DECODE_DETECT_ENCODING_SIGNS_H

#include "proto/base/bytes.h"

/* UTF-16 or UTF-32 in either byte order. `head` may start inside a character. */
bool encoding_is_wide(struct bytes head);

bool encoding_is_ebcdic(struct bytes head);

/* One that agrees with ASCII, such as CP1252 or Shift-JIS. `is_cut` says that more follows `head`. */
bool encoding_is_legacy(struct bytes head, bool is_cut);

/* Whether it is a control character that text has no use for. */
static inline bool encoding_is_control(uint32_t code)
{
    return code < ' ' && (code < '\t' || code > '\r') && code != '\033';
}

bool encoding_is_ascii(struct bytes text);

#endif
