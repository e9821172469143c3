/* What a streaming request sends ahead of its reply, as RESP. Its job or tail writes, one call at a time, and
 * the loop's thread takes. */
#ifndef HAYRAKE_REQUESTS_PUSHES_H
#define HAYRAKE_REQUESTS_PUSHES_H

#include "server/daemon/requests/reply.h"

struct pushes {
    /* Called with the lock held: when they have begun to wait, and when the writer should pause or go on. */
    void (*on_first)(void *context);
    void (*hold)(void *context, bool is_held);
    void *context;

    /* Private. */
    int version;          /* of the protocol */
    struct schema schema; /* only what its examples need */
    pthread_mutex_t lock;
    struct buffer waiting;
};

/* After the first three fields are set. `query` must live until the last is added. */
void pushes_init(struct pushes *pushes, const struct query *query, int version, struct quota *quota);
void pushes_fini(struct pushes *pushes);

/* False if it was lost for want of memory, as all later ones are. */
bool pushes_add_examples(struct pushes *pushes, struct example_run run);
/* `text` may be NULL. */
bool pushes_add_word(struct pushes *pushes, const char *kind, const char *text);

bool pushes_are_waiting(struct pushes *pushes);
/* Moves all that wait to an empty buffer. */
void pushes_take(struct pushes *pushes, struct buffer *taken);

#endif
