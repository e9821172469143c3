/* Hands finished work to the loop. An eventfd rings the bell: with uv_async_send() the loop spins until the
 * sender has returned, and on a machine with few cores it has often just taken the sender's core. */
#include "server/daemon/requests/mailbox.h"

#include <errno.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

static void on_bell(uv_poll_t *watcher, int status, int events)
{
    (void)status;
    (void)events;
    struct mailbox *mailbox = watcher->data;
    eventfd_t rings;
    eventfd_read(mailbox->bell, &rings);

    pthread_mutex_lock(&mailbox->lock);
    struct letter *letter = STAILQ_FIRST(&mailbox->letters);
    STAILQ_INIT(&mailbox->letters);
    pthread_mutex_unlock(&mailbox->lock);

    while (letter) {
        struct letter *next = STAILQ_NEXT(letter, link);
        letter->on_delivery(letter->context);
        letter = next;
    }
}

bool mailbox_init(struct mailbox *mailbox, uv_loop_t *loop, struct error *error)
{
    *mailbox = (struct mailbox){.lock = PTHREAD_MUTEX_INITIALIZER, .watcher.data = mailbox};
    STAILQ_INIT(&mailbox->letters);
    mailbox->bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    int failure = mailbox->bell < 0 ? errno : -uv_poll_init(loop, &mailbox->watcher, mailbox->bell);
    if (failure)
        return error_set(error, "cannot set up the event loop: %s", strerror(failure));
    uv_poll_start(&mailbox->watcher, UV_READABLE, on_bell);
    return true;
}

void mailbox_fini(struct mailbox *mailbox)
{
    close(mailbox->bell);
    pthread_mutex_destroy(&mailbox->lock);
}

void mailbox_post(struct mailbox *mailbox, struct letter *letter)
{
    pthread_mutex_lock(&mailbox->lock);
    bool was_empty = STAILQ_EMPTY(&mailbox->letters);
    STAILQ_INSERT_TAIL(&mailbox->letters, letter, link);
    pthread_mutex_unlock(&mailbox->lock);
    if (was_empty)
        eventfd_write(mailbox->bell, 1);
}
