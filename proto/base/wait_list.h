/* Those who wait for something to change. Safe on any thread.
 *
 * No change is missed by a waiter that tries, calls wait_list_add() when it fails, and sleeps only if that
 * returns false. True means that it has only now joined the list, so it must try once more. */
#ifndef HAYRAKE_BASE_WAIT_LIST_H
#define HAYRAKE_BASE_WAIT_LIST_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/queue.h>

/* Zeroed, apart from `on_wake`, before first use. */
struct waiter {
    /* Called on the thread that made the change, with the list locked, once the waiter has left it. It only
     * passes the news on. */
    void (*on_wake)(struct waiter *waiter);

    /* The list's own. */
    bool is_listed;
    TAILQ_ENTRY(waiter) link;
};

struct wait_list {
    pthread_mutex_t lock;
    atomic_bool has_waiters;
    TAILQ_HEAD(, waiter) waiters;
};

#define WAIT_LIST_INITIALIZER(list)                                                                          \
    {                                                                                                        \
        .lock = PTHREAD_MUTEX_INITIALIZER, .waiters = TAILQ_HEAD_INITIALIZER((list).waiters)                 \
    }

void wait_list_init(struct wait_list *list);
/* It must be empty. */
void wait_list_fini(struct wait_list *list);

/* False if the waiter is still on the list from an earlier call. */
bool wait_list_add(struct wait_list *list, struct waiter *waiter);
/* Harmless if it is not on the list. Afterwards `on_wake` is not running, and will not be called. */
void wait_list_remove(struct wait_list *list, struct waiter *waiter);
/* Wakes all, oldest first. Call it after the change. With no waiters it costs one load. */
void wait_list_wake(struct wait_list *list);

#endif
