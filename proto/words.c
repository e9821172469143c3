/* A list of byte strings. Runs on the thread that owns the list. */
#include "proto/words.h"

#include <stdlib.h>

bool words_add(struct words *words, struct bytes word)
{
    if (words->count == words->capacity) {
        size_t capacity = words->capacity ? words->capacity * 2 : 8;
        struct bytes *items = reallocarray(words->items, capacity, sizeof *items);
        if (!items)
            return false;
        words->items = items;
        words->capacity = capacity;
    }
    uint8_t *copy = malloc(word.size + 1);
    if (!copy)
        return false;
    if (word.size)
        memcpy(copy, word.data, word.size);
    copy[word.size] = 0;
    words->items[words->count++] = (struct bytes){copy, word.size};
    return true;
}

void words_fini(struct words *words)
{
    for (size_t i = 0; i < words->count; i++)
        free((void *)words->items[i].data);
    free(words->items);
    *words = (struct words){0};
}

int words_compare(const void *a, const void *b)
{
    return bytes_compare(*(const struct bytes *)a, *(const struct bytes *)b);
}

struct bytes *words_sorted(const struct words *words)
{
    struct bytes *sorted = calloc(words->count, sizeof *sorted);
    if (!sorted)
        return NULL;
    memcpy(sorted, words->items, words->count * sizeof *sorted);
    qsort(sorted, words->count, sizeof *sorted, words_compare);
    return sorted;
}
