/* A list of byte strings. Runs on the thread that owns the list. */
#include "proto/base/string_list.h"

#include <stdlib.h>

#include "proto/base/array.h"

struct bytes string_copy(struct bytes string)
{
    uint8_t *copy = malloc(string.size + 1);
    if (!copy)
        return (struct bytes){0};
    if (string.size)
        memcpy(copy, string.data, string.size);
    copy[string.size] = 0;
    return (struct bytes){copy, string.size};
}

bool string_list_add(struct string_list *list, struct bytes string)
{
    if (!ARRAY_RESERVE(list->items, list->capacity, list->count + 1))
        return false;
    struct bytes copy = string_copy(string);
    if (!copy.data)
        return false;
    list->items[list->count++] = copy;
    return true;
}

void string_list_fini(struct string_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        free((void *)list->items[i].data);
    free(list->items);
    *list = (struct string_list){0};
}

int string_list_compare(const void *a, const void *b)
{
    return bytes_compare(*(const struct bytes *)a, *(const struct bytes *)b);
}

struct bytes *string_list_sorted(const struct string_list *list)
{
    struct bytes *sorted = calloc(list->count, sizeof *sorted);
    if (!sorted)
        return NULL;
    memcpy(sorted, list->items, list->count * sizeof *sorted);
    qsort(sorted, list->count, sizeof *sorted, string_list_compare);
    return sorted;
}

bool string_list_has(const struct string_list *list, struct bytes item)
{
    for (size_t i = 0; i < list->count; i++) {
        if (bytes_equal(list->items[i], item))
            return true;
    }
    return false;
}
