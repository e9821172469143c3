/* A list of byte strings that it owns. A zeroed list is empty. */
#ifndef HAYRAKE_BASE_STRING_LIST_H
#define HAYRAKE_BASE_STRING_LIST_H

#include "proto/base/bytes.h"

struct string_list {
    struct bytes *items; /* a NUL follows each, and its bytes stay in place while the list grows */
    size_t count;
    size_t capacity;
};

/* A copy from malloc, which a NUL follows. Its `data` is NULL when out of memory. */
struct bytes string_copy(struct bytes string);

/* Adds a copy; false when out of memory. */
bool string_list_add(struct string_list *list, struct bytes string);
bool string_list_has(const struct string_list *list, struct bytes item);
void string_list_fini(struct string_list *list);

/* Orders two `struct bytes`, for qsort() and tsearch(). */
int string_list_compare(const void *a, const void *b);
/* The items of a list that is not empty, in order, in an array from malloc; NULL when out of memory. */
struct bytes *string_list_sorted(const struct string_list *list);

static inline const char *string_list_text(const struct string_list *list, size_t index)
{
    return (const char *)list->items[index].data;
}

#endif
