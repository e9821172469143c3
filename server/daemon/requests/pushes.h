/* What a streaming request sends ahead of its reply. Its work writes, one call at a time, and
 * the loop's thread takes. */
#ifndef HAYRAKE_REQUESTS_PUSHES_H
#define HAYRAKE_REQUESTS_PUSHES_H

#include "server/daemon/ops/mailbox.h"
#include "server/daemon/requests/reply.h"
#include "server/document/emitter.h"

/* How a protocol spells pushes. The emitter is that of the reply's form. */
struct push_writer {
    void (*begin_events)(struct emitter *push); /* or NULL, as end_events() may be */
    void (*add_event)(struct emitter *push, const struct schema *schema, const struct example *example);
    void (*end_events)(struct emitter *push);
    void (*add_word)(struct emitter *push, const char *kind, const char *text); /* `text` may be NULL */
};

struct pushes {
    const struct push_writer *writer;
    void (*on_waiting)(void *context);         /* on the loop's thread, after they have begun to wait */
    void (*hold)(void *context, bool is_held); /* with the lock held: the writer should pause, or go on */
    void *context;

    /* Private. */
    int resp_version;     /* or 0 for JSON */
    struct schema schema; /* only what its examples need */
    struct mailbox *mailbox;
    struct message news;
    atomic_bool is_news_posted;
    pthread_mutex_t lock;
    struct buffer waiting;
};

/* After the first four fields are set. `query` must live until the last is added. */
void pushes_init(struct pushes *pushes, const struct query *query, enum report_form form,
                 const struct backend *backend);
void pushes_fini(struct pushes *pushes);

/* False if it was lost for want of memory, as all later ones are. */
bool pushes_add_examples(struct pushes *pushes, struct example_run run);
bool pushes_add_example(struct pushes *pushes, const struct example *example);
/* `text` may be NULL. */
bool pushes_add_word(struct pushes *pushes, const char *kind, const char *text);

bool pushes_are_waiting(struct pushes *pushes);
/* Moves all that wait to an empty buffer. */
void pushes_take(struct pushes *pushes, struct buffer *taken);

#endif
