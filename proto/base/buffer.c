/* A growing run of bytes. Runs on the thread that owns the buffer. */
#include "proto/base/buffer.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "proto/base/build.h"
#include "proto/base/digits.h"

#define FIRST_CAPACITY 256
/* From this capacity on a buffer has a mapping of its own, which grows without a copy, and so can grow in
 * small steps. A sanitizer could not follow that. */
#define MAPPED_BYTES (BUILD_HAS_SANITIZER ? SIZE_MAX : 4 * MIB)
#define MAPPED_GROWTH_PART 8

void buffer_fini(struct buffer *buffer)
{
    if (buffer->capacity >= MAPPED_BYTES)
        (void)munmap(buffer->data, buffer->capacity);
    else
        free(buffer->data);
    reservation_release(&buffer->memory);
    *buffer = (struct buffer){.limit = buffer->limit, .memory.quota = buffer->memory.quota};
}

static uint8_t *reallocate(const struct buffer *buffer, size_t capacity)
{
    if (capacity < MAPPED_BYTES)
        return realloc(buffer->data, capacity);
    bool was_mapped = buffer->capacity >= MAPPED_BYTES;
    void *data = was_mapped
                     ? mremap(buffer->data, buffer->capacity, capacity, MREMAP_MAYMOVE)
                     : mmap(NULL, capacity, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (data == MAP_FAILED)
        return NULL;
    if (!was_mapped && buffer->data) {
        memcpy(data, buffer->data, buffer->capacity);
        free(buffer->data);
    }
    return data;
}

/* Content that is copied is in memory twice for a moment, which only the top quota need know. */
static uint8_t *reserve_and_reallocate(struct buffer *buffer, size_t capacity)
{
    if (capacity <= QUOTA_SMALL_BYTES && !buffer->memory.quota)
        return reallocate(buffer, capacity);
    uint64_t before = buffer->memory.bytes;
    struct reservation copy = {0};
    bool is_copied = before > QUOTA_SMALL_BYTES && before < MAPPED_BYTES;
    bool fits =
        reservation_resize(&buffer->memory, capacity) && reservation_resize(&copy, is_copied ? before : 0);
    uint8_t *data = fits ? reallocate(buffer, capacity) : NULL;
    reservation_release(&copy);
    if (copy.refuser)
        buffer->memory.refuser = copy.refuser;
    if (!data) {
        (void)reservation_resize(&buffer->memory, before);
        errno = ENOMEM;
    }
    return data;
}

static bool grow(struct buffer *buffer, size_t needed)
{
    size_t capacity = buffer->capacity >= MAPPED_BYTES
                          ? buffer->capacity + buffer->capacity / MAPPED_GROWTH_PART
                      : buffer->capacity ? buffer->capacity * 2
                                         : FIRST_CAPACITY;
    if (buffer->limit && capacity > buffer->limit + 1)
        capacity = buffer->limit + 1;
    if (capacity < needed)
        capacity = needed;
    uint8_t *data = reserve_and_reallocate(buffer, capacity);
    if (!data)
        return false;
    data[buffer->size] = 0;
    buffer->data = data;
    buffer->capacity = capacity;
    return true;
}

uint8_t *buffer_reserve(struct buffer *buffer, size_t size)
{
    if (buffer->failed)
        return NULL;
    size_t limit = buffer->limit ? buffer->limit : SIZE_MAX / 4;
    buffer->over_limit = buffer->size > limit || size > limit - buffer->size;
    size_t needed = buffer->size + size + 1;
    buffer->failed = buffer->over_limit || (needed > buffer->capacity && !grow(buffer, needed));
    return buffer->failed ? NULL : buffer->data + buffer->size;
}

void buffer_commit(struct buffer *buffer, size_t size)
{
    buffer_truncate(buffer, buffer->size + size);
}

void buffer_add_number(struct buffer *buffer, uint64_t number)
{
    uint8_t digits[20], *end = digits + sizeof digits, *start = digits_put_before(end, number);
    buffer_add(buffer, (struct bytes){start, (size_t)(end - start)});
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int size = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    uint8_t *room = buffer_reserve(buffer, (size_t)size);
    if (!room)
        return;
    va_start(arguments, format);
    (void)vsnprintf((char *)room, (size_t)size + 1, format, arguments);
    va_end(arguments);
    buffer_commit(buffer, (size_t)size);
}

void buffer_insert(struct buffer *buffer, size_t offset, struct bytes bytes)
{
    if (bytes.size == 0 || !buffer_reserve(buffer, bytes.size))
        return;
    if (offset < buffer->size)
        memmove(buffer->data + offset + bytes.size, buffer->data + offset, buffer->size - offset);
    memcpy(buffer->data + offset, bytes.data, bytes.size);
    buffer_commit(buffer, bytes.size);
}

void buffer_truncate(struct buffer *buffer, size_t size)
{
    if (!buffer->data)
        return;
    buffer->size = size;
    buffer->data[size] = 0;
}

void buffer_consume(struct buffer *buffer, size_t size)
{
    if (size == 0)
        return;
    memmove(buffer->data, buffer->data + size, buffer->size - size);
    buffer_truncate(buffer, buffer->size - size);
}
