/* The threads that compile patterns. A compile cannot be cancelled or take turns, so it must not occupy a
 * worker. They are all started at the beginning, since jemalloc 5.3 crashes when memory runs out during a
 * thread's first allocation. For the loop's thread alone. */
#ifndef HAYRAKE_REQUESTS_COMPILERS_H
#define HAYRAKE_REQUESTS_COMPILERS_H

#include <semaphore.h>

#include "server/daemon/requests/mailbox.h"

struct compile {
    void (*run)(void *context); /* on a compiler, with the message's context */
    struct message message;     /* posted afterwards */
    STAILQ_ENTRY(compile) link;
};

struct compilers {
    struct mailbox *mailbox;
    pthread_t *threads;
    size_t count;
    sem_t started;
    pthread_mutex_t lock;
    pthread_cond_t has_news;
    STAILQ_HEAD(, compile) queue;
    bool is_closing;
};

bool compilers_init(struct compilers *compilers, size_t count, struct mailbox *mailbox, struct error *error);
/* Waits for the compiles that were submitted. */
void compilers_fini(struct compilers *compilers);

void compilers_submit(struct compilers *compilers, struct compile *compile);

#endif
