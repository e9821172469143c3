/* The shape of UTF-8's characters. */
#ifndef HAYRAKE_MATCH_UTF8_H
#define HAYRAKE_MATCH_UTF8_H

#include "proto/base/bytes.h"

#define UTF8_MAX_BYTES 4

static inline bool utf8_is_continuation(uint8_t byte)
{
    return (byte & 0xc0) == 0x80;
}

/* 1 for a continuation byte too. */
static inline size_t utf8_size_from_lead(uint8_t lead)
{
    return lead < 0xc0 ? 1 : lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
}

#endif
