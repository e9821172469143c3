/* What all of a program's remote objects share: the client, and a budget of memory for what is fetched ahead.
 * Safe on any thread. */
#ifndef HAYRAKE_INPUT_FETCHER_H
#define HAYRAKE_INPUT_FETCHER_H

#include "proto/base/quota.h"
#include "server/result/traffic.h"
#include "server/system/stop.h"

#define FETCHER_LEAST_WINDOW_BYTES MIB

struct fetcher_settings {
    bool is_anonymous;
    uint64_t stall_ms; /* or 0 for the default */
    uint64_t threads, memory_bytes;
};

struct fetcher {
    size_t most_open; /* the objects that one job keeps on their way */

    /* Private to this folder. */
    struct fetcher_settings settings;
    size_t connections;
    uint64_t window_bytes; /* how far one reader fetches ahead */
    struct quota budget;
    struct wait_list room; /* in the budget */
    pthread_mutex_t lock;
    _Atomic(struct s3_client *) client; /* NULL until it is needed */
};

/* One job's use of a fetcher. */
struct fetching {
    struct fetcher *fetcher;
    struct stop *stop;
    struct shared_traffic traffic;
};

/* Whether the path names something that must be fetched. */
bool path_is_remote(const char *path);

/* It loads and starts nothing. NULL when out of memory. */
struct fetcher *fetcher_new(const struct fetcher_settings *settings);
/* Every object and walk that uses it must have been closed. It accepts NULL. */
void fetcher_free(struct fetcher *fetcher);

/* Its first use does this too, so only a process that is about to confine itself need call it. */
bool fetcher_start(struct fetcher *fetcher, struct error *error);
bool fetcher_has_started(const struct fetcher *fetcher);

#endif
