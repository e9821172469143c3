/* CLIENT, SELECT, MULTI, EXEC and DISCARD. Runs on the loop's thread. */
#include "server/daemon/commands/redis_commands.h"

#include "proto/resp/resp_write.h"

#define MAX_NAME_BYTES KIB

static bool reply_ok(struct call *call)
{
    resp_add_simple(call->out, "OK");
    return true;
}

bool redis_set_name(struct call *call, struct bytes name)
{
    if (name.size > MAX_NAME_BYTES)
        return refuse(call->refusal, "ERR", "a client's name may have %s",
                      excerpt_of_size(MAX_NAME_BYTES).text);
    struct buffer *kept = &call->session->name;
    buffer_fini(kept);
    buffer_add(kept, name);
    return !kept->failed || refuse_no_memory(call->refusal);
}

static bool is_subcommand(const struct call *call, const char *name, size_t argument_count)
{
    return call->argument_count == 1 + argument_count && command_word_is(call->arguments[0], name);
}

bool redis_client(struct call *call)
{
    const struct session *session = call->session;
    if (is_subcommand(call, "SETNAME", 1))
        return redis_set_name(call, call->arguments[1]) && reply_ok(call);
    if (is_subcommand(call, "ID", 0))
        resp_add_integer(call->out, session->id);
    else if (!is_subcommand(call, "GETNAME", 0))
        return refuse(call->refusal, "ERR",
                      "unknown command 'CLIENT' in this form; there are CLIENT SETNAME NAME, GETNAME and ID");
    else if (session->name.size)
        resp_add_bulk(call->out, buffer_bytes(&session->name));
    else
        buffer_add_text(call->out, session->version == 3 ? "_\r\n" : "$-1\r\n");
    return true;
}

/* The refusal starts with the words of Redis, by which libraries know it. */
bool redis_select(struct call *call)
{
    if (!bytes_equal(call->arguments[0], bytes_of("0")))
        return refuse(call->refusal, "ERR", "DB index is out of range: there is only database 0");
    return reply_ok(call);
}

bool redis_multi(struct call *call)
{
    struct transaction *transaction = &call->session->transaction;
    if (transaction->is_open)
        return refuse(call->refusal, "ERR", "MULTI calls can not be nested");
    transaction->is_open = true;
    return reply_ok(call);
}

bool redis_queue(struct call *call)
{
    struct transaction *transaction = &call->session->transaction;
    const struct resp_request *parser = &call->session->parser;
    uint64_t limit_bytes = call->setup->limits->request_bytes;
    if (transaction_add(transaction, parser->words, parser->word_count, limit_bytes)) {
        resp_add_simple(call->out, "QUEUED");
        return true;
    }
    if (!transaction->queue.over_limit)
        return refuse_no_memory(call->refusal);
    return refuse_at_limit(call->refusal, "ERR", LIMIT_REQUEST_SIZE,
                           "the requests after MULTI take more than %s", excerpt_of_size(limit_bytes).text);
}

bool redis_exec(struct call *call)
{
    struct transaction *transaction = &call->session->transaction;
    if (!transaction->is_open)
        return refuse(call->refusal, "ERR", "EXEC without MULTI");
    if (transaction->is_aborted) {
        transaction_fini(transaction);
        return refuse(call->refusal, "EXECABORT", "Transaction discarded because of previous errors.");
    }
    resp_add_array(call->out, transaction->count);
    transaction_execute(transaction, call->session->parser.is_inline);
    return true;
}

bool redis_discard(struct call *call)
{
    if (!call->session->transaction.is_open)
        return refuse(call->refusal, "ERR", "DISCARD without MULTI");
    transaction_fini(&call->session->transaction);
    return reply_ok(call);
}
