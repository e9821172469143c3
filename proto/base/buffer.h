/* A growing run of bytes. A zeroed buffer is empty and has no limit. Failure is sticky: once memory or the
 * limit runs out, later writes do nothing, so a writer checks `failed` once, at the end.
 *
 * A buffer reserves its memory before it grows. A small one does so only if it is given a quota. */
#ifndef HAYRAKE_BASE_BUFFER_H
#define HAYRAKE_BASE_BUFFER_H

#include "proto/base/bytes.h"
#include "proto/base/quota.h"

struct buffer {
    uint8_t *data; /* a NUL follows the content once anything was written */
    size_t size;
    size_t capacity;
    size_t limit; /* the largest size allowed, or 0 */
    bool failed;
    bool over_limit;           /* why it failed, if not for want of memory */
    struct reservation memory; /* its quota may be set while the buffer is empty */
};

/* Leaves it empty, with its limit and its quota. */
void buffer_fini(struct buffer *buffer);

/* Room for `size` more bytes, or NULL. buffer_commit() then says how many were written. */
uint8_t *buffer_reserve(struct buffer *buffer, size_t size);
void buffer_commit(struct buffer *buffer, size_t size);

void buffer_add_number(struct buffer *buffer, uint64_t number);
__attribute__((format(printf, 2, 3))) void buffer_printf(struct buffer *buffer, const char *format, ...);
void buffer_insert(struct buffer *buffer, size_t offset, struct bytes bytes);

#ifdef __clang_analyzer__
/* The analyser cannot know that what has a size has data, and would find a null pointer at many a call. */
void buffer_add(struct buffer *buffer, struct bytes bytes);
void buffer_add_text(struct buffer *buffer, const char *text);
void buffer_add_byte(struct buffer *buffer, uint8_t byte);
#else
/* Rows are made of many short pieces, nearly all of which fit. */
static inline bool buffer_has_room(const struct buffer *buffer, size_t size)
{
    return !buffer->failed && size < buffer->capacity - buffer->size &&
           (!buffer->limit || buffer->size + size <= buffer->limit);
}

static inline void buffer_add(struct buffer *buffer, struct bytes bytes)
{
    if (bytes.size == 0 || !buffer_has_room(buffer, bytes.size)) {
        buffer_insert(buffer, buffer->size, bytes);
        return;
    }
    uint8_t *end = buffer->data + buffer->size;
    buffer->size += bytes.size;
    end[bytes.size] = 0;
    memcpy(end, bytes.data, bytes.size);
}

static inline void buffer_add_text(struct buffer *buffer, const char *text)
{
    buffer_add(buffer, bytes_of(text));
}

static inline void buffer_add_byte(struct buffer *buffer, uint8_t byte)
{
    if (!buffer_has_room(buffer, 1)) {
        buffer_insert(buffer, buffer->size, (struct bytes){&byte, 1});
        return;
    }
    uint8_t *end = buffer->data + buffer->size++;
    end[0] = byte;
    end[1] = 0;
}
#endif

/* Keeps the first `size` bytes, and the memory. */
void buffer_truncate(struct buffer *buffer, size_t size);
/* Drops the first `size` bytes. */
void buffer_consume(struct buffer *buffer, size_t size);

/* For a holder of many small buffers, which reserves for them together. */
static inline size_t buffer_unreserved_bytes(const struct buffer *buffer)
{
    return buffer->capacity - buffer->memory.bytes;
}

static inline struct bytes buffer_bytes(const struct buffer *buffer)
{
    return (struct bytes){buffer->data, buffer->size};
}

static inline const char *buffer_text(const struct buffer *buffer)
{
    return buffer->data ? (const char *)buffer->data : "";
}

/* As buffer_bytes(), but `data` is never NULL, so that an empty text is not taken for a missing one. */
static inline struct bytes buffer_text_bytes(const struct buffer *buffer)
{
    return (struct bytes){(const uint8_t *)buffer_text(buffer), buffer->size};
}

#endif
