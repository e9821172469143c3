/* The lister: turns a query's paths into the places of the objects to count, in the order of the result. One
 * thread uses a walk at a time, though not always the same thread. */
#ifndef HAYRAKE_INPUT_WALK_H
#define HAYRAKE_INPUT_WALK_H

#include "proto/query/query.h"
#include "server/input/place.h"
#include "server/input/snapshot.h"
#include "server/result/warnings.h"
#include "server/system/stop.h"

#define WALK_MAX_DEPTH 256 /* each level holds a descriptor */

/* Valid until the next step; directory_retain() keeps the place's directory for longer. */
struct walk_entry {
    struct place place;
    struct outcome outcome; /* `ok` for a file to count; anything else is the entry's whole row */
    uint64_t size;          /* of a regular file, when the query is a shard's */
    bool hides_files;       /* its problem may stand for the files of any shard */
    bool is_spent;          /* standard input or a FIFO, named once more: there is nothing left in it */
};

enum walk_step {
    WALK_ENTRY,
    WALK_AGAIN,   /* some work was done that found nothing */
    WALK_NOT_YET, /* the list's writer is silent */
    WALK_WAITING, /* for the network; the waiter will be woken */
    WALK_END
};

/* All that it points to outlives the walk. */
struct walk_settings {
    const struct query *query;
    const char *path_list;          /* a file of paths to take in place of the query's, or NULL */
    const struct roots *roots;      /* or NULL, to open any path */
    bool refuses_pipes;             /* and devices; "-" is then a name like any other */
    struct tree_snapshot *snapshot; /* which gets each entry and directory, or NULL */
    struct stop *stop;
    struct fetching *fetching; /* or NULL, to refuse what is remote */
    struct waiter *waiter;     /* which that needs */
};

struct walk;

/* NULL when out of memory. */
struct walk *walk_new(const struct walk_settings *settings);
void walk_free(struct walk *walk);

/* One short step. After a stop it yields a `cancelled` entry for each open directory, each remaining argument
 * and an unfinished list. Waits a moment for a list's writer if `may_wait`. */
enum walk_step walk_next(struct walk *walk, bool may_wait, struct walk_entry *entry);

/* After the last step: warns of what was hardly meant, such as filters that left no file. */
void walk_add_warnings(const struct walk *walk, struct warnings *warnings);

#endif
