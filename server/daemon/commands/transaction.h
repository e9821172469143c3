/* The requests between MULTI and EXEC. Libraries wrap a pipeline in those by default. Nothing here changes a
 * file, so there is nothing to isolate: the requests are kept as RESP, and EXEC makes them the session's next
 * input. */
#ifndef HAYRAKE_COMMANDS_TRANSACTION_H
#define HAYRAKE_COMMANDS_TRANSACTION_H

#include "proto/base/buffer.h"

/* A zeroed transaction is closed. */
struct transaction {
    bool is_open;    /* MULTI has come, and neither EXEC nor DISCARD */
    bool is_aborted; /* a request was refused, so EXEC runs none */
    bool is_inline;  /* how EXEC came */
    uint64_t count;
    struct buffer queue;
    struct bytes rest; /* after EXEC: the part of `queue` that has not been parsed */
};

/* False if the queue would pass `limit_bytes`, when `queue.over_limit` is set, or if memory runs out. */
bool transaction_add(struct transaction *transaction, const struct bytes *words, size_t count,
                     uint64_t limit_bytes);
/* Drops the queue, and leaves it open. */
void transaction_abort(struct transaction *transaction);
void transaction_execute(struct transaction *transaction, bool is_inline);
/* Leaves it zeroed. */
void transaction_fini(struct transaction *transaction);

#endif
