/* Hands finished work to the loop. An eventfd wakes it: with uv_async_send() the loop spins until the
 * sender has returned, and on a machine with few cores it has often just taken the sender's core. */
#include "server/daemon/ops/mailbox.h"

#include <errno.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

void mailbox_deliver(struct mailbox *mailbox)
{
    eventfd_t posts;
    eventfd_read(mailbox->event, &posts);

    pthread_mutex_lock(&mailbox->lock);
    struct message *message = STAILQ_FIRST(&mailbox->messages);
    STAILQ_INIT(&mailbox->messages);
    pthread_mutex_unlock(&mailbox->lock);

    while (message) {
        struct message *next = STAILQ_NEXT(message, link);
        message->on_delivery(message->context);
        message = next;
    }
}

static void on_wakeup(uv_poll_t *watcher, int status, int events)
{
    (void)status;
    (void)events;
    mailbox_deliver(watcher->data);
}

bool mailbox_init(struct mailbox *mailbox, uv_loop_t *loop, struct error *error)
{
    *mailbox = (struct mailbox){.lock = PTHREAD_MUTEX_INITIALIZER, .watcher.data = mailbox};
    STAILQ_INIT(&mailbox->messages);
    mailbox->event = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    int failure = mailbox->event < 0 ? errno : -uv_poll_init(loop, &mailbox->watcher, mailbox->event);
    if (failure)
        return error_set(error, "cannot set up the event loop: %s", strerror(failure));
    uv_poll_start(&mailbox->watcher, UV_READABLE, on_wakeup);
    return true;
}

void mailbox_fini(struct mailbox *mailbox)
{
    close(mailbox->event);
    pthread_mutex_destroy(&mailbox->lock);
}

void mailbox_post(struct mailbox *mailbox, struct message *message)
{
    pthread_mutex_lock(&mailbox->lock);
    bool was_empty = STAILQ_EMPTY(&mailbox->messages);
    STAILQ_INSERT_TAIL(&mailbox->messages, message, link);
    pthread_mutex_unlock(&mailbox->lock);
    if (was_empty)
        eventfd_write(mailbox->event, 1);
}
