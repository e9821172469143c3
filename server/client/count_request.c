/* Writes a COUNT, and reads its replies. Runs on the main thread. */
#include "server/client/count_request.h"

#include "proto/resp/resp_reply.h"
#include "proto/resp/resp_write.h"

static void add_command(struct buffer *out, size_t word_count, const char *name)
{
    resp_add_array(out, word_count);
    resp_add_text(out, name);
}

static void add_words(struct buffer *out, const struct string_list *words)
{
    for (size_t i = 0; i < words->count; i++)
        resp_add_bulk(out, words->items[i]);
}

bool count_request_add(struct buffer *out, const struct query *query, bool shows_progress)
{
    add_command(out, 2, "PROGRESS");
    resp_add_text(out, shows_progress ? "100" : "1000");

    struct string_list options = {0};
    bool described = query_to_words(query, &options);
    add_command(out, 1 + options.count + 1 + query->paths.count, "COUNT");
    add_words(out, &options);
    resp_add_text(out, "--");
    add_words(out, &query->paths);
    string_list_fini(&options);
    return described && !out->failed;
}

bool count_request_take_push(struct bytes reply, uint64_t *files, uint64_t *bytes)
{
    struct resp_item push, kind, files_item, bytes_item;
    if (!resp_reply_take_typed(&reply, RESP_PUSH, &push))
        return false;
    if (resp_reply_take_typed(&reply, RESP_STRING, &kind) && bytes_equal(kind.text, bytes_of("progress")) &&
        resp_reply_take_typed(&reply, RESP_INTEGER, &files_item) &&
        resp_reply_take_typed(&reply, RESP_INTEGER, &bytes_item)) {
        *files = files_item.number;
        *bytes = bytes_item.number;
    }
    return true;
}

bool count_request_is_refused(struct bytes reply, struct bytes *text)
{
    struct resp_item item;
    bool is_error = resp_reply_take_typed(&reply, RESP_ERROR, &item);
    *text = item.text;
    return is_error;
}

struct document *count_request_read(struct bytes reply, const struct query *sent, struct error *error)
{
    struct resp_tokens tokens;
    struct error cause;
    resp_tokens_init(&tokens, reply);
    struct document *document =
        document_read(&tokens.source, &(struct document_settings){.query = sent}, &cause);
    if (!document)
        error_write(error, "the server's reply: %s", cause.text);
    return document;
}
