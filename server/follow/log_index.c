/* Keeps logs in chains by their keys. Runs on a follower's thread. */
#include "server/follow/log_index.h"

#include <stdlib.h>

#define FIRST_BUCKETS 64

static struct index_bucket *bucket_of(const struct log_index *index, uint64_t key)
{
    return &index->buckets[key & (index->bucket_count - 1)];
}

/* Each is turned over twice, so the entries keep their order. */
static void move_entries(struct index_bucket *from, struct log_index *to)
{
    struct index_bucket reversed = LIST_HEAD_INITIALIZER(reversed);
    for (struct index_entry *entry; (entry = LIST_FIRST(from));) {
        LIST_REMOVE(entry, link);
        LIST_INSERT_HEAD(&reversed, entry, link);
    }
    for (struct index_entry *entry = LIST_FIRST(&reversed), *next; entry; entry = next) {
        next = LIST_NEXT(entry, link);
        LIST_INSERT_HEAD(bucket_of(to, entry->key), entry, link);
    }
}

bool log_index_grow(struct log_index *index, size_t entry_count)
{
    if (entry_count <= index->bucket_count)
        return true;
    struct log_index grown = {.bucket_count = FIRST_BUCKETS};
    while (grown.bucket_count < entry_count)
        grown.bucket_count *= 2;
    if (!(grown.buckets = calloc(grown.bucket_count, sizeof *grown.buckets)))
        return false;
    for (size_t i = 0; i < index->bucket_count; i++)
        move_entries(&index->buckets[i], &grown);
    log_index_fini(index);
    *index = grown;
    return true;
}

void log_index_fini(struct log_index *index)
{
    free(index->buckets);
}

void log_index_add(struct log_index *index, struct index_entry *entry, struct log *log, uint64_t key,
                   struct index_entry *after)
{
    entry->log = log;
    entry->key = key;
    if (after)
        LIST_INSERT_AFTER(after, entry, link);
    else
        LIST_INSERT_HEAD(bucket_of(index, key), entry, link);
}

void log_index_remove(struct index_entry *entry)
{
    if (entry->log)
        LIST_REMOVE(entry, link);
    entry->log = NULL;
}

struct index_search log_index_search(const struct log_index *index, uint64_t key)
{
    return (struct index_search){index->buckets ? LIST_FIRST(bucket_of(index, key)) : NULL, key, 0};
}

struct log *log_index_next(struct index_search *search)
{
    const struct index_entry *entry = search->next;
    while (entry && entry->key != search->key)
        entry = LIST_NEXT(entry, link);
    if (!entry || search->visits++ >= LOG_INDEX_MAX_VISITS)
        return NULL;
    search->next = LIST_NEXT(entry, link);
    return entry->log;
}
