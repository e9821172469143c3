/* Those who wait for something to change. Runs on any thread. */
#include "proto/base/wait_list.h"

#include "proto/base/invariant.h"

void wait_list_init(struct wait_list *list)
{
    *list = (struct wait_list)WAIT_LIST_INITIALIZER(*list);
}

void wait_list_fini(struct wait_list *list)
{
    INVARIANT(TAILQ_EMPTY(&list->waiters));
    pthread_mutex_destroy(&list->lock);
}

bool wait_list_add(struct wait_list *list, struct waiter *waiter)
{
    pthread_mutex_lock(&list->lock);
    bool is_new = !waiter->is_listed;
    if (is_new)
        TAILQ_INSERT_TAIL(&list->waiters, waiter, link);
    waiter->is_listed = true;
    list->has_waiters = true;
    pthread_mutex_unlock(&list->lock);
    return is_new;
}

static void unlist(struct wait_list *list, struct waiter *waiter)
{
    TAILQ_REMOVE(&list->waiters, waiter, link);
    waiter->is_listed = false;
    list->has_waiters = !TAILQ_EMPTY(&list->waiters);
}

void wait_list_remove(struct wait_list *list, struct waiter *waiter)
{
    pthread_mutex_lock(&list->lock);
    if (waiter->is_listed)
        unlist(list, waiter);
    pthread_mutex_unlock(&list->lock);
}

void wait_list_wake(struct wait_list *list)
{
    if (!list->has_waiters)
        return;
    pthread_mutex_lock(&list->lock);
    for (struct waiter *waiter; (waiter = TAILQ_FIRST(&list->waiters));) {
        unlist(list, waiter);
        waiter->on_wake(waiter);
    }
    pthread_mutex_unlock(&list->lock);
}
