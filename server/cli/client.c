/* hayrake --server: the conversation with a daemon. The greeting and the COUNT leave in one write, so a short
 * count is one round trip, and the count belongs to the connection, so it ends when this process does. Runs
 * on the main thread. */
#include "server/cli/client.h"

#include <errno.h>
#include <stdio.h>

#include "proto/resp/resp_reply.h"
#include "proto/resp/resp_write.h"
#include "proto/resp/token.h"
#include "proto/result/resp_reply_result.h"
#include "server/cli/client_link.h"
#include "server/measure/plan.h"
#include "server/system/clock.h"

/* To connect, and again to be greeted, neither of which takes a daemon any work. */
#define GREETING_MS 4000
/* A daemon that is counting reports every second at least, so one that is silent for this long is gone. */
#define SILENCE_MS 30000
#define MAX_GREETING_BYTES (64 * KIB)
/* Above any daemon's sensible limit on a result. */
#define MAX_RESULT_BYTES (4 * GIB)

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

/* Connects, and queues the greeting. client_link_close() must follow, whatever this returns. */
static bool client_open(struct client_link *link, const struct client_settings *settings, struct error *error)
{
    *link = CLIENT_LINK_CLOSED;
    struct token token = {0};
    if (settings->token_path && !token_read(settings->token_path, &token, error))
        return false;
    if (!client_link_open(link, settings->address, GREETING_MS, error))
        return false;
    struct buffer *out = &link->output;
    add_command(out, token.size ? 5 : 2, "HELLO");
    resp_add_text(out, "3");
    if (token.size) {
        resp_add_text(out, "AUTH");
        resp_add_text(out, "default");
        resp_add_bulk(out, token_bytes(&token));
    }
    return !out->failed || error_no_memory(error);
}

static bool has_code(struct bytes text, const char *code)
{
    return bytes_start_with(text, bytes_of(code));
}

static bool refuse(const struct client_link *link, struct bytes text, struct error *error)
{
    const char *name = link->name.text;
    if (has_code(text, "NOAUTH"))
        return error_set(error, "%s needs a token: name its file with --token-file", name);
    if (has_code(text, "WRONGPASS"))
        return error_set(error, "%s refused the token", name);

    /* A wrong request reads as it would in a local run. */
    struct buffer message = {0};
    if (has_code(text, "ERR "))
        text = bytes_after(text, strlen("ERR "));
    else
        buffer_printf(&message, "%s refused: ", name);
    text_add_escaped(&message, text);
    error_write(error, "%s", message.failed ? "out of memory" : buffer_text(&message));
    buffer_fini(&message);
    return false;
}

static bool names_hayrake(struct bytes fields)
{
    struct bytes key, value;
    struct resp_item name;
    while (resp_reply_take_field(&fields, &key, &value))
        if (bytes_equal(key, bytes_of("server")))
            return resp_reply_take_typed(&value, RESP_STRING, &name) &&
                   bytes_equal(name.text, bytes_of("hayrake"));
    return false;
}

static bool read_greeting(struct client_link *link, struct error *error)
{
    struct client_patience patience = {.deadline_ns = clock_now_ns() + GREETING_MS * NS_PER_MS,
                                       .max_bytes = MAX_GREETING_BYTES};
    struct bytes reply;
    struct resp_item item;
    if (!client_link_read(link, patience, &reply, error))
        return false;
    (void)resp_reply_take(&reply, &item);
    /* Another server's error is not shown, since it may quote the request and so the token. */
    if (item.type == RESP_ERROR &&
        (has_code(item.text, "NOAUTH") || has_code(item.text, "WRONGPASS") || has_code(item.text, "BUSY")))
        return refuse(link, item.text, error);
    return (item.type == RESP_MAP && names_hayrake(reply)) ||
           error_set(error, "%s is not a Hayrake server", link->name.text);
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
    struct client_patience patience = {.silence_ms = SILENCE_MS, .max_bytes = MAX_RESULT_BYTES};
    while (client_link_read(link, patience, reply, error)) {
        struct bytes rest = *reply;
        struct resp_item item;
        (void)resp_reply_take(&rest, &item);
        if (item.type != RESP_PUSH)
            return item.type != RESP_ERROR || refuse(link, item.text, error);
        show_progress(printer, rest);
    }
    return false;
}

static bool ask(struct client_link *link, const struct query *query, struct printer *printer,
                struct resp_result *result, struct error *error)
{
    if (!queue_count(&link->output, query, printer_shows_progress(printer), error))
        return false;
    client_link_catch_interrupts(link);
    struct bytes acknowledgement, reply;
    return read_greeting(link, error) && read_answer(link, printer, &acknowledgement, error) &&
           read_answer(link, printer, &reply, error) && resp_result_init(result, reply, query, error);
}

/* COUNT needs a path. A bad pattern or an absent daemon is still an error on the day when the list is empty.
 */
static bool ask_nothing(struct client_link *link, const struct query *query, struct resp_result *result,
                        struct error *error)
{
    struct kernels kernels;
    (void)kernels_select(&kernels, KERNEL_SCALAR);
    struct plan *plan = plan_new(query, &kernels, error);
    if (!plan)
        return false;
    plan_release(plan);
    return read_greeting(link, error) && resp_result_init_empty(result, query, error);
}

static enum exit_status print_result(struct printer *printer, struct resp_result *result)
{
    /* The daemon knows only that the connection was closed, and not why. */
    const char *interruption = client_link_interruption();
    for (struct row row; resp_result_next_row(result, &row);) {
        if (interruption && row.status == STATUS_CANCELLED)
            row.detail = interruption;
        if (!printer_row(printer, &row))
            break;
    }
    return printer_end(printer, &result->summary);
}

/* Leaves `error` empty unless there is something to report. */
static enum exit_status count_into(struct printer *printer, const struct client_settings *settings,
                                   const struct query *query, struct error *error)
{
    struct client_link link;
    struct resp_result result = {0};
    bool answered = client_open(&link, settings, error) &&
                    (query->paths.count ? ask(&link, query, printer, &result, error)
                                        : ask_nothing(&link, query, &result, error));
    /* Printing can wait on a pager for as long as it likes. */
    client_link_hang_up(&link);
    enum exit_status status = answered ? print_result(printer, &result) : EXIT_CANNOT_RUN;
    resp_result_fini(&result);
    client_link_close(&link);
    return status;
}

enum exit_status client_count(const struct client_settings *settings, const struct query *query,
                              const struct printer_settings *printing)
{
    struct error error = {0};
    struct string_list options = {0};
    struct heading heading = {&query->keys, &options, query->shard, query->total_only};
    struct printer *printer = NULL;
    if (query_describe(query, &options) || error_no_memory(&error))
        printer = printer_new(&heading, printing, &error);
    enum exit_status status = EXIT_CANNOT_RUN;
    if (printer) {
        status = count_into(printer, settings, query, &error);
        /* This clears the progress line, so it comes before the message. */
        printer_free(printer);
    }
    string_list_fini(&options);
    return error.text[0] ? printer_fail(&error) : status;
}

enum exit_status client_ping(const struct client_settings *settings)
{
    struct client_link link;
    struct error error;
    bool alive = client_open(&link, settings, &error) && read_greeting(&link, &error);
    client_link_close(&link);
    if (alive && (puts("PONG") < 0 || fflush(stdout) != 0))
        alive = error_set(&error, "cannot write the answer: %s", strerror(errno));
    return alive ? EXIT_COMPLETE : printer_fail(&error);
}
