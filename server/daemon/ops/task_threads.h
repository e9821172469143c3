/* Threads for work that is too slow for the loop and cannot take turns on a worker, such as a compile. They
 * are all started at the beginning, since jemalloc 5.3 crashes when memory runs out during a thread's first
 * allocation. For the loop's thread alone. */
#ifndef HAYRAKE_OPS_TASK_THREADS_H
#define HAYRAKE_OPS_TASK_THREADS_H

#include <semaphore.h>

#include "server/daemon/ops/mailbox.h"

struct thread_task {
    void (*run)(void *context); /* on one of the threads, with the message's context */
    struct message message;     /* posted afterwards */
    STAILQ_ENTRY(thread_task) link;
};

struct task_threads {
    struct mailbox *mailbox;
    pthread_t *ids;
    size_t count;
    sem_t started;
    pthread_mutex_t lock;
    pthread_cond_t has_news;
    STAILQ_HEAD(, thread_task) queue;
    bool is_closing;
};

/* `purpose` names the threads in an error. */
bool task_threads_init(struct task_threads *threads, size_t count, struct mailbox *mailbox,
                       const char *purpose, struct error *error);
/* Waits for the tasks that were submitted. */
void task_threads_fini(struct task_threads *threads);

/* Tasks begin in the order in which they were submitted. */
void task_threads_submit(struct task_threads *threads, struct thread_task *task);

#endif
