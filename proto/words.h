/* A list of byte strings that it owns. A zeroed list is empty. */
#ifndef HAYRAKE_PROTO_WORDS_H
#define HAYRAKE_PROTO_WORDS_H

#include "proto/bytes.h"

struct words {
    struct bytes *items; /* a NUL follows each, and its bytes stay in place while the list grows */
    size_t count;
    size_t capacity;
};

/* Adds a copy; false when out of memory. */
bool words_add(struct words *words, struct bytes word);
void words_fini(struct words *words);

/* Orders two `struct bytes`, for qsort() and tsearch(). */
int words_compare(const void *a, const void *b);
/* The items of a list that is not empty, in order, in an array from malloc; NULL when out of memory. */
struct bytes *words_sorted(const struct words *words);

static inline const char *words_text(const struct words *words, size_t index)
{
    return (const char *)words->items[index].data;
}

#endif
