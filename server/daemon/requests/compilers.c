/* The threads that compile patterns. serve() runs on them, the rest on the loop's thread. */
#include "server/daemon/requests/compilers.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* NULL at the end. */
static struct compile *await_compile(struct compilers *compilers)
{
    pthread_mutex_lock(&compilers->lock);
    while (STAILQ_EMPTY(&compilers->queue) && !compilers->is_closing)
        pthread_cond_wait(&compilers->has_news, &compilers->lock);
    struct compile *compile = STAILQ_FIRST(&compilers->queue);
    if (compile)
        STAILQ_REMOVE_HEAD(&compilers->queue, link);
    pthread_mutex_unlock(&compilers->lock);
    return compile;
}

static void *serve(void *context)
{
    struct compilers *compilers = context;
    void *volatile first_allocation = malloc(1);
    free(first_allocation);
    sem_post(&compilers->started);
    for (struct compile *compile; (compile = await_compile(compilers));) {
        compile->run(compile->message.context);
        mailbox_post(compilers->mailbox, &compile->message);
    }
    return NULL;
}

bool compilers_init(struct compilers *compilers, size_t count, struct mailbox *mailbox, struct error *error)
{
    *compilers = (struct compilers){.mailbox = mailbox,
                                    .threads = calloc(count, sizeof(pthread_t)),
                                    .lock = PTHREAD_MUTEX_INITIALIZER,
                                    .has_news = PTHREAD_COND_INITIALIZER};
    if (!compilers->threads)
        return error_no_memory(error);
    STAILQ_INIT(&compilers->queue);
    sem_init(&compilers->started, 0, 0);
    for (; compilers->count < count; compilers->count++) {
        int failure = pthread_create(&compilers->threads[compilers->count], NULL, serve, compilers);
        if (failure) {
            compilers_fini(compilers);
            return error_set(error, "cannot start the threads of --max-compiles: %s", strerror(failure));
        }
        while (sem_wait(&compilers->started) != 0 && errno == EINTR)
            continue;
    }
    return true;
}

void compilers_fini(struct compilers *compilers)
{
    pthread_mutex_lock(&compilers->lock);
    compilers->is_closing = true;
    pthread_cond_broadcast(&compilers->has_news);
    pthread_mutex_unlock(&compilers->lock);
    for (size_t i = 0; i < compilers->count; i++)
        pthread_join(compilers->threads[i], NULL);
    sem_destroy(&compilers->started);
    free(compilers->threads);
}

void compilers_submit(struct compilers *compilers, struct compile *compile)
{
    pthread_mutex_lock(&compilers->lock);
    STAILQ_INSERT_TAIL(&compilers->queue, compile, link);
    pthread_mutex_unlock(&compilers->lock);
    pthread_cond_signal(&compilers->has_news);
}
