/* A hash table that finds logs by a key, which many may share. Its entries lie in the logs. One thread uses
 * it at a time. */
#ifndef HAYRAKE_FOLLOW_LOG_INDEX_H
#define HAYRAKE_FOLLOW_LOG_INDEX_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/queue.h>

/* A search looks at no more logs with one key than this, so that many equal files take linear time. */
#define LOG_INDEX_MAX_VISITS 16

/* Zeroed before its first use. */
struct index_entry {
    struct log *log; /* NULL while it is not in the index */
    uint64_t key;
    LIST_ENTRY(index_entry) link;
};

/* Zeroed before its first use. */
struct log_index {
    LIST_HEAD(index_bucket, index_entry) * buckets;
    size_t bucket_count;
};

/* Makes room for that many entries. It must succeed once before any other call. False when out of memory. */
bool log_index_grow(struct log_index *index, size_t entry_count);
void log_index_fini(struct log_index *index);

/* The entry comes first among those with its key; or, with `after`, which has that key, next to that. */
void log_index_add(struct log_index *index, struct index_entry *entry, struct log *log, uint64_t key,
                   struct index_entry *after);
/* It need not be in an index. */
void log_index_remove(struct index_entry *entry);

struct index_search {
    const struct index_entry *next;
    uint64_t key;
    unsigned visits;
};

/* The index must not change during a search. */
struct index_search log_index_search(const struct log_index *index, uint64_t key);
/* NULL at the end. */
struct log *log_index_next(struct index_search *search);

#endif
