/* Hands finished work from any thread to the loop's. Posting allocates nothing, so it cannot fail. */
#ifndef HAYRAKE_OPS_MAILBOX_H
#define HAYRAKE_OPS_MAILBOX_H

#include <pthread.h>
#include <sys/queue.h>
#include <uv.h>

#include "proto/base/error.h"

struct message {
    void (*on_delivery)(void *context); /* on the loop's thread, and never inside mailbox_post() */
    void *context;
    STAILQ_ENTRY(message) link;
};

struct mailbox {
    pthread_mutex_t lock;
    STAILQ_HEAD(messages, message) messages;
    int event;
    uv_poll_t watcher;
};

bool mailbox_init(struct mailbox *mailbox, uv_loop_t *loop, struct error *error);
/* After the loop has closed its handles, and every thread that posts has ended. */
void mailbox_fini(struct mailbox *mailbox);

/* The loop does this by itself while it runs. */
void mailbox_deliver(struct mailbox *mailbox);

void mailbox_post(struct mailbox *mailbox, struct message *message);

#endif
