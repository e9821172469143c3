/* A bit for each separator in a stretch of a block, so that a scanner can step from one to the next. */
#ifndef HAYRAKE_LAYOUTS_SYNTAX_MARKS_H
#define HAYRAKE_LAYOUTS_SYNTAX_MARKS_H

#include "kernels/kernels.h"
#include "proto/base/quota.h"
#include "server/layouts/syntax/words.h"

struct marks {
    const struct kernels *kernels;
    struct separators set;
    struct bytes stretch; /* what is marked */
    uint8_t *masks;
    struct reservation memory; /* their size */
    bool failed;               /* sticky, until its owner clears it */
};

/* Gives the memory back. The marks can still be used. */
void marks_release(struct marks *marks);

/* Due whenever the marked bytes may have been replaced. */
static inline void marks_forget(struct marks *marks)
{
    marks->stretch = (struct bytes){0};
}

bool marks_renew(struct marks *marks, struct bytes text, const uint8_t *readable_end);

/* Has `text` marked, and some of what follows it up to `readable_end`. False when out of memory. */
static inline bool marks_cover(struct marks *marks, struct bytes text, const uint8_t *readable_end)
{
    uintptr_t offset = (uintptr_t)text.data - (uintptr_t)marks->stretch.data;
    if (offset < marks->stretch.size && text.size <= marks->stretch.size - offset)
        return true;
    return marks_renew(marks, text, readable_end);
}

/* A copy of what marks_next() needs, which the compiler can keep in registers. */
struct marks_view {
    const uint8_t *start, *masks;
};

static inline struct marks_view marks_view(const struct marks *marks)
{
    return (struct marks_view){marks->stretch.data, marks->masks};
}

/* A bit for each of at least 57 bytes from `offset` in the stretch, which may be 64 bytes past its end. */
ALWAYS_INLINE uint64_t marks_from(struct marks_view view, size_t offset)
{
    return load_eight(view.masks + offset / 8) >> offset % 8;
}

/* The first separator at or after `at`, which lies in the covered text or at its end. The end of the stretch
 * counts as one, so the answer may lie past the text, where it must not be read. */
ALWAYS_INLINE const uint8_t *marks_next(struct marks_view view, const uint8_t *at)
{
    for (;;) {
        size_t offset = (size_t)(at - view.start);
        uint64_t bits = marks_from(view, offset);
        if (LIKELY(bits != 0))
            return at + (unsigned)__builtin_ctzll(bits);
        at += 64 - offset % 8;
    }
}

/* The first `quote` at or after `at` that no backslash escapes, or `end`. Both bytes must be in the set.
 * Sets `*has_escapes` if it passes a backslash. */
static inline const uint8_t *marks_closing_quote(struct marks_view view, const uint8_t *at,
                                                 const uint8_t *end, bool *has_escapes)
{
    for (; (at = marks_next(view, at)) < end; at++) {
        if (LIKELY(*at == '"'))
            return at;
        if (*at == '\\') {
            *has_escapes = true;
            at += end - at > 1;
        }
    }
    return end;
}

#endif
