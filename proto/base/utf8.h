/* The shape of UTF-8's characters. */
#ifndef HAYRAKE_BASE_UTF8_H
#define HAYRAKE_BASE_UTF8_H

#include "proto/base/bytes.h"

#define UTF8_MAX_BYTES 4
#define UTF8_INVALID UINT32_MAX

static inline bool utf8_is_continuation(uint8_t byte)
{
    return (byte & 0xc0) == 0x80;
}

/* 1 for a continuation byte too. */
static inline size_t utf8_size_from_lead(uint8_t lead)
{
    return lead < 0xc0 ? 1 : lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
}

static inline bool utf8_is_surrogate(uint32_t code_point)
{
    return code_point >= 0xd800 && code_point <= 0xdfff;
}

static inline size_t utf8_size_of(uint32_t code_point)
{
    return code_point < 0x80 ? 1 : code_point < 0x800 ? 2 : code_point < 0x10000 ? 3 : 4;
}

/* Returns the size that it wrote. */
static inline size_t utf8_encode(uint32_t code_point, uint8_t *out)
{
    static const uint8_t leads[] = {0, 0, 0xc0, 0xe0, 0xf0};
    size_t size = utf8_size_of(code_point);
    for (size_t i = size - 1; i > 0; i--, code_point >>= 6)
        out[i] = 0x80 | (code_point & 0x3f);
    out[0] = (uint8_t)(leads[size] | code_point);
    return size;
}

/* Takes a character off `text`, which is not empty; or one byte, for UTF8_INVALID. Surrogates pass. */
static inline uint32_t utf8_take(struct bytes *text)
{
    uint8_t lead = text->data[0];
    size_t size = utf8_size_from_lead(lead), taken = 1;
    uint32_t code_point = size == 1 ? lead : lead & (0xffu >> size);
    for (; taken < size && taken < text->size && utf8_is_continuation(text->data[taken]); taken++)
        code_point = code_point << 6 | (text->data[taken] & 0x3f);
    bool is_valid = taken == size && utf8_size_of(code_point) == size && code_point <= 0x10ffff;
    *text = bytes_after(*text, is_valid ? size : 1);
    return is_valid ? code_point : UTF8_INVALID;
}

#endif
