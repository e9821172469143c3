/* hayrake --server: the conversation with a daemon. The greeting and the COUNT leave in one write, so a short
 * count is one round trip, and the count belongs to the connection, so it ends when this process does. Runs
 * on the main thread. */
#include "server/cli/client.h"

#include <errno.h>
#include <stdio.h>

#include "proto/resp/resp_reply.h"
#include "proto/resp/resp_write.h"
#include "proto/result/document/document.h"
#include "server/cli/client_wait.h"
#include "server/measure/plan.h"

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

struct client {
    struct link_credentials credentials;
    struct client_link link;
};

/* Connects, and queues the greeting. client_close() must follow, whatever this returns. */
static bool client_open(struct client *client, const struct client_settings *settings, struct error *error)
{
    *client = (struct client){.link = CLIENT_LINK_CLOSED};
    struct address address;
    return address_parse(bytes_of(settings->address), &address, error) &&
           link_credentials_init(&client->credentials, settings, address.is_tls, error) &&
           client_link_open(&client->link, settings->address, &address, &client->credentials, error) &&
           client_wait_for(&client->link, LINK_CONNECTED, NULL, error);
}

static void client_close(struct client *client)
{
    client_link_close(&client->link);
    link_credentials_fini(&client->credentials);
}

static bool read_greeting(struct client_link *link, struct error *error)
{
    return client_wait_for(link, LINK_GREETED, NULL, error);
}

static bool queue_count(struct buffer *out, const struct query *query, bool shows_progress,
                        struct error *error)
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
    return (described && !out->failed) || error_no_memory(error);
}

static void show_progress(struct printer *printer, struct bytes push)
{
    struct resp_item kind, files, bytes;
    if (resp_reply_take_typed(&push, RESP_STRING, &kind) && bytes_equal(kind.text, bytes_of("progress")) &&
        resp_reply_take_typed(&push, RESP_INTEGER, &files) &&
        resp_reply_take_typed(&push, RESP_INTEGER, &bytes))
        printer_progress(printer, files.number, bytes.number);
}

/* The next reply that is not a push; an error reply is a failure. */
static bool read_answer(struct client_link *link, struct printer *printer, struct bytes *reply,
                        struct error *error)
{
    while (client_wait_for(link, LINK_REPLY, reply, error)) {
        struct bytes rest = *reply;
        struct resp_item item;
        (void)resp_reply_take(&rest, &item);
        if (item.type != RESP_PUSH)
            return item.type != RESP_ERROR || client_link_explain(link, item.text, error);
        show_progress(printer, rest);
    }
    return false;
}

/* Only state can give the rest of the groups that a view for people leaves out. It may be far larger than the
 * groups that are shown, so it is not asked for otherwise. */
static bool needs_state(const struct query *query)
{
    bool is_for_people =
        query->format == FORMAT_UNSET || query->format == FORMAT_TEXT || query->format == FORMAT_HTML;
    return is_for_people && query->events.by.count && (!query->events.top || query->events.every) &&
           !query->shard.count && !query->is_mergeable;
}

static struct document *read_result(struct bytes reply, const struct query *sent, struct error *error)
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

static struct document *ask(struct client_link *link, const struct query *sent, struct printer *printer,
                            struct error *error)
{
    if (!queue_count(&link->output, sent, printer_shows_progress(printer), error))
        return NULL;
    client_wait_catch_interrupts(link);
    struct bytes acknowledgement, reply;
    bool is_answered = read_greeting(link, error) && read_answer(link, printer, &acknowledgement, error) &&
                       read_answer(link, printer, &reply, error);
    return is_answered ? read_result(reply, sent, error) : NULL;
}

/* COUNT needs a path. A bad pattern or an absent daemon is still an error on the day when the list is empty.
 */
static struct document *ask_nothing(struct client_link *link, const struct query *query, struct error *error)
{
    struct kernels kernels;
    (void)kernels_select(&kernels, KERNEL_SCALAR);
    struct plan *plan = plan_new(query, &kernels, error);
    if (!plan)
        return NULL;
    plan_release(plan);
    return read_greeting(link, error) ? document_new_empty(query, error) : NULL;
}

static enum exit_status print_result(struct printer *printer, struct document *result)
{
    /* The daemon knows only that the connection was closed, and not why. */
    const char *interruption = client_wait_interruption();
    for (size_t i = 0; i < result->row_count; i++) {
        struct row *row = result->rows[i];
        if (interruption && row->status == STATUS_CANCELLED)
            row->detail = interruption;
        if (!printer_row(printer, row))
            break;
    }
    summary_put_warnings_first(&result->summary, printer_warnings());
    return printer_end(printer, &result->summary);
}

/* Leaves `error` empty unless there is something to report. */
static enum exit_status count_into(struct printer *printer, const struct client_settings *settings,
                                   const struct query *query, struct error *error)
{
    struct client client;
    struct query sent = *query;
    sent.is_mergeable |= needs_state(query);
    struct document *result = NULL;
    if (client_open(&client, settings, error))
        result = query->paths.count ? ask(&client.link, &sent, printer, error)
                                    : ask_nothing(&client.link, &sent, error);
    bool answered = result && (query->is_mergeable || document_resolve(result, error));
    /* Printing can wait on a pager for as long as it likes. */
    client_wait_catch_interrupts(NULL);
    client_link_hang_up(&client.link);
    enum exit_status status = answered ? print_result(printer, result) : EXIT_CANNOT_RUN;
    document_free(result);
    client_close(&client);
    return status;
}

enum exit_status client_count(const struct client_settings *settings, const struct query *query,
                              const struct printer_settings *printing)
{
    struct error error = {0};
    struct heading heading;
    struct printer *printer = NULL;
    if (heading_init(&heading, query) || error_no_memory(&error))
        printer = printer_new(&heading, printing, &error);
    enum exit_status status = EXIT_CANNOT_RUN;
    if (printer) {
        status = count_into(printer, settings, query, &error);
        /* This clears the progress line, so it comes before the message. */
        printer_free(printer);
    }
    heading_fini(&heading);
    return error.text[0] ? printer_fail(&error) : status;
}

enum exit_status client_ping(const struct client_settings *settings)
{
    struct client client;
    struct error error;
    bool alive = client_open(&client, settings, &error) && read_greeting(&client.link, &error);
    client_close(&client);
    if (alive && (puts("PONG") < 0 || fflush(stdout) != 0))
        alive = error_set(&error, "cannot write the answer: %s", strerror(errno));
    return alive ? EXIT_COMPLETE : printer_fail(&error);
}
