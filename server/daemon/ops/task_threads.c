/* Threads for slow tasks. serve() runs on them, the rest on the loop's thread. */
#include "server/daemon/ops/task_threads.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* NULL at the end. */
static struct thread_task *await_task(struct task_threads *threads)
{
    pthread_mutex_lock(&threads->lock);
    while (STAILQ_EMPTY(&threads->queue) && !threads->is_closing)
        pthread_cond_wait(&threads->has_news, &threads->lock);
    struct thread_task *task = STAILQ_FIRST(&threads->queue);
    if (task)
        STAILQ_REMOVE_HEAD(&threads->queue, link);
    pthread_mutex_unlock(&threads->lock);
    return task;
}

static void *serve(void *context)
{
    struct task_threads *threads = context;
    void *volatile first_allocation = malloc(1);
    free(first_allocation);
    sem_post(&threads->started);
    for (struct thread_task *task; (task = await_task(threads));) {
        task->run(task->message.context);
        mailbox_post(threads->mailbox, &task->message);
    }
    return NULL;
}

bool task_threads_init(struct task_threads *threads, size_t count, struct mailbox *mailbox,
                       const char *purpose, struct error *error)
{
    *threads = (struct task_threads){.mailbox = mailbox,
                                     .ids = calloc(count, sizeof(pthread_t)),
                                     .lock = PTHREAD_MUTEX_INITIALIZER,
                                     .has_news = PTHREAD_COND_INITIALIZER};
    if (!threads->ids)
        return error_no_memory(error);
    STAILQ_INIT(&threads->queue);
    sem_init(&threads->started, 0, 0);
    for (; threads->count < count; threads->count++) {
        int failure = pthread_create(&threads->ids[threads->count], NULL, serve, threads);
        if (failure) {
            task_threads_fini(threads);
            return error_set(error, "cannot start the threads %s: %s", purpose, strerror(failure));
        }
        while (sem_wait(&threads->started) != 0 && errno == EINTR)
            continue;
    }
    return true;
}

void task_threads_fini(struct task_threads *threads)
{
    pthread_mutex_lock(&threads->lock);
    threads->is_closing = true;
    pthread_cond_broadcast(&threads->has_news);
    pthread_mutex_unlock(&threads->lock);
    for (size_t i = 0; i < threads->count; i++)
        pthread_join(threads->ids[i], NULL);
    sem_destroy(&threads->started);
    free(threads->ids);
}

void task_threads_submit(struct task_threads *threads, struct thread_task *task)
{
    pthread_mutex_lock(&threads->lock);
    STAILQ_INSERT_TAIL(&threads->queue, task, link);
    pthread_mutex_unlock(&threads->lock);
    pthread_cond_signal(&threads->has_news);
}
