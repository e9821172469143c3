/* The kernel that undoes the escapes of a string within a string. A tier's file includes this once, after
 * vector_key_index.h. If it can compress a vector, it defines HAS_PUT_KEPT and put_kept() before. */
#ifndef HAYRAKE_KERNELS_VECTOR_UNQUOTE_H
#define HAYRAKE_KERNELS_VECTOR_UNQUOTE_H

#include "kernels/vector_key_index.h"

#ifndef HAS_PUT_KEPT
/* Writes the bytes of the step that are not `dropped`, and anything after them. Each move closes one gap. */
INLINED void put_kept(uint8_t *out, const uint8_t *step, uint64_t dropped)
{
    for (size_t from = 0;; dropped &= dropped - 1, out--) {
#pragma GCC unroll 4
        for (size_t i = 0; i < UNQUOTE_STEP_BYTES; i += sizeof(vector))
            memcpy(out + from + i, step + from + i, sizeof(vector));
        if (!dropped)
            return;
        from = (unsigned)__builtin_ctzll(dropped) + 1;
    }
}
#endif

VECTOR_TARGET static size_t vector_unquote(const uint8_t *data, size_t size, uint8_t **out)
{
    const vector none = {0};
    uint8_t *to = *out;
    size_t done = 0;
    for (uint64_t is_escaped = 0; done < size; done += UNQUOTE_STEP_BYTES) {
        const uint8_t *step = data + done;
        uint64_t quotes = MASK_WHERE(step, bytes, none + '"'),
                 backslashes = MASK_WHERE(step, bytes, none + '\\');
        uint64_t controls = MASK_WHERE(step, bytes & 0xe0, none);
        /* GCC 12 would take the steps below to AVX-512's mask registers and back, which doubles their
         * latency. */
        __asm__("" : "+r"(quotes), "+r"(backslashes), "+r"(controls));
        uint64_t before_undone =
            (quotes | backslashes) >> 1 |
            (uint64_t)((step[UNQUOTE_STEP_BYTES] == '"') | (step[UNQUOTE_STEP_BYTES] == '\\')) << 63;
        backslashes &= ~is_escaped;
        uint64_t escapers = escape_parities(backslashes) & backslashes;
        uint64_t ends = (quotes & ~(escapers << 1 | is_escaped)) | (escapers & ~before_undone) | controls;
        is_escaped = escapers >> 63;
        put_kept(to, step, escapers);
        if (ends) {
            *out = to + __builtin_ctzll(ends) - __builtin_popcountll(escapers & (ends - 1) & ~ends);
            return done + (unsigned)__builtin_ctzll(ends);
        }
        to += UNQUOTE_STEP_BYTES - __builtin_popcountll(escapers);
    }
    *out = to;
    return done;
}

static void vector_install_syntax(struct kernels *kernels)
{
    kernels->index_json = vector_index_json;
    kernels->index_logfmt = vector_index_logfmt;
    kernels->unquote = vector_unquote;
}

#endif
