/* What a streaming request sends ahead of its reply, as RESP. Its job or tail writes, one call at a time, and
 * the loop's thread takes. */
#ifndef HAYRAKE_REQUESTS_PUSHES_H
#define HAYRAKE_REQUESTS_PUSHES_H

#include "server/daemon/ops/mailbox.h"
#include "server/daemon/requests/reply.h"

struct pushes {
    void (*on_waiting)(void *context);         /* on the loop's thread, after they have begun to wait */
    void (*hold)(void *context, bool is_held); /* with the lock held: the writer should pause, or go on */
    void *context;

    /* Private. */
    int version;          /* of the protocol */
    struct schema schema; /* only what its examples need */
    struct mailbox *mailbox;
    struct message news;
    atomic_bool is_news_posted;
    pthread_mutex_t lock;
    struct buffer waiting;
};

/* After the first three fields are set. `query` must live until the last is added. */
void pushes_init(struct pushes *pushes, const struct query *query, int version,
                 const struct backend *backend);
void pushes_fini(struct pushes *pushes);

/* False if it was lost for want of memory, as all later ones are. */
bool pushes_add_examples(struct pushes *pushes, struct example_run run);
/* `text` may be NULL. */
bool pushes_add_word(struct pushes *pushes, const char *kind, const char *text);

bool pushes_are_waiting(struct pushes *pushes);
/* Moves all that wait to an empty buffer. */
void pushes_take(struct pushes *pushes, struct buffer *taken);

#endif
