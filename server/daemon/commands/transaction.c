/* The queue of a transaction. Runs on the loop's thread. */
#include "server/daemon/commands/transaction.h"

#include "proto/resp/resp_write.h"

bool transaction_add(struct transaction *transaction, const struct bytes *words, size_t count,
                     uint64_t limit_bytes)
{
    if (transaction->is_aborted)
        return true;
    struct buffer *queue = &transaction->queue;
    queue->limit = limit_bytes;
    resp_add_array(queue, count);
    for (size_t i = 0; i < count; i++)
        resp_add_bulk(queue, words[i]);
    transaction->count++;
    return !queue->failed;
}

void transaction_abort(struct transaction *transaction)
{
    transaction_fini(transaction);
    transaction->is_open = transaction->is_aborted = true;
}

void transaction_execute(struct transaction *transaction, bool is_inline)
{
    transaction->is_open = false;
    transaction->is_inline = is_inline;
    transaction->rest = buffer_bytes(&transaction->queue);
}

void transaction_fini(struct transaction *transaction)
{
    buffer_fini(&transaction->queue);
    *transaction = (struct transaction){.queue.memory.quota = transaction->queue.memory.quota};
}
