/* hayrake --server: the conversation with a daemon. The greeting and the COUNT leave in one write, so a short
 * count is one round trip, and the count belongs to the connection, so it ends when this process does. Runs
 * on the main thread. */
#include "server/cli/client.h"

#include <errno.h>
#include <stdio.h>

#include "server/cli/fleet.h"
#include "server/client/count_request.h"
#include "server/client/servers.h"
#include "server/client/wait.h"
#include "server/execute/plan.h"
#include "server/system/interrupt.h"

struct client {
    struct link_credentials credentials;
    struct address given;
    struct client_link link;
};

/* Connects, and queues the greeting. client_close() must follow, whatever this returns. */
static bool client_open(struct client *client, const struct client_settings *settings,
                        const struct server *server, struct error *error)
{
    *client = (struct client){.link = CLIENT_LINK_CLOSED};
    return link_credentials_init(&client->credentials, settings, error) &&
           server_open_link(server, &client->credentials, &client->given, &client->link, error) &&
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

/* The next reply that is not a push; an error reply is a failure. */
static bool read_answer(struct client_link *link, struct printer *printer, struct bytes *reply,
                        struct error *error)
{
    while (client_wait_for(link, LINK_REPLY, reply, error)) {
        uint64_t files = 0, bytes = 0;
        struct bytes text;
        if (!count_request_take_push(*reply, &files, &bytes))
            return !count_request_is_refused(*reply, &text) || client_link_explain(link, text, error);
        printer_progress(printer, files, bytes);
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

static struct document *ask(struct client_link *link, const struct query *sent, struct printer *printer,
                            struct error *error)
{
    if (!count_request_add(&link->output, sent, printer_shows_progress(printer))) {
        (void)error_no_memory(error);
        return NULL;
    }
    client_wait_catch_interrupts(link);
    struct bytes acknowledgement, reply;
    bool is_answered = read_greeting(link, error) && read_answer(link, printer, &acknowledgement, error) &&
                       read_answer(link, printer, &reply, error);
    return is_answered ? count_request_read(reply, sent, error) : NULL;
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
    const char *interruption = interrupt_reason();
    for (size_t i = 0; i < result->rows.count; i++) {
        struct row *row = result->rows.items[i];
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
    const char *given = string_list_text(&settings->addresses, 0);
    struct query sent = *query;
    sent.is_mergeable |= needs_state(query);
    struct document *result = NULL;
    if (client_open(&client, settings, &(struct server){(char *)given, given, NULL}, error))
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
    if (fleet_is_needed(settings, query))
        return fleet_count(settings, query, printing);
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

static bool ping(const struct client_settings *settings, const struct server *server, bool is_named,
                 struct error *error)
{
    struct client client;
    bool alive = client_open(&client, settings, server, error) && read_greeting(&client.link, error);
    client_close(&client);
    if (alive && (printf("PONG%s%s\n", is_named ? " " : "",
                         is_named ? excerpt_of(bytes_of(server->name)).text : "") < 0 ||
                  fflush(stdout) != 0))
        return error_set(error, "cannot write the answer: %s", strerror(errno));
    return alive;
}

enum exit_status client_ping(const struct client_settings *settings)
{
    struct server_list servers;
    struct error error;
    bool is_listed = server_list_init(&servers, settings, &error);
    enum exit_status status = is_listed ? EXIT_COMPLETE : printer_fail(&error);
    for (size_t i = 0; is_listed && i < servers.count; i++) {
        if (!ping(settings, &servers.items[i], servers.count > 1, &error))
            status = printer_fail(&error);
    }
    server_list_fini(&servers);
    return status;
}
