/* Marks a stretch at a time. One thread at a time. */
#include "server/layouts/syntax/marks.h"

#include <stdlib.h>

/* Small enough that the text is still in the first-level cache when it is scanned. */
#define STRETCH_BYTES ((size_t)(8 * KIB))

void marks_release(struct marks *marks)
{
    free(marks->masks);
    marks->masks = NULL;
    reservation_release(&marks->memory);
    marks_forget(marks);
}

static bool make_room(struct marks *marks, size_t size)
{
    if (size <= marks->memory.bytes)
        return true;
    marks_release(marks);
    size += STRETCH_BYTES / 8;
    marks->masks = reservation_resize(&marks->memory, size) ? malloc(size) : NULL;
    if (!marks->masks)
        marks_release(marks);
    marks->failed |= !marks->masks;
    return marks->masks != NULL;
}

bool marks_renew(struct marks *marks, struct bytes text, const uint8_t *readable_end)
{
    size_t wanted = text.size > STRETCH_BYTES ? text.size : STRETCH_BYTES;
    struct bytes stretch = bytes_first(bytes_between(text.data, readable_end), wanted);
    /* The end has a bit too, and marks_next() loads eight bytes from there. */
    size_t end_byte = stretch.size / 8, spare = 2 * sizeof(uint64_t);
    if (!make_room(marks, end_byte + spare))
        return false;
    memset(marks->masks + end_byte, 0, spare);
    marks->kernels->mark_separators(stretch.data, stretch.size, marks->set, marks->masks);
    marks->masks[end_byte] |= (uint8_t)(1U << stretch.size % 8);
    marks->stretch = stretch;
    return true;
}
