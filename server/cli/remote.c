/* Prints the answer of daemons, or the merge of stored results. Everything is checked before anything is
 * printed. Runs on the main thread. */
#include "server/cli/command.h"

#include "server/cli/sql_query.h"
#include "server/client/fleet.h"
#include "server/document/document.h"
#include "server/execute/plan.h"
#include "server/result/merge.h"
#include "server/system/interrupt.h"
#include "server/system/whole_file.h"

static enum exit_status print(struct printer *printer, const struct result *result)
{
    for (size_t i = 0; i < result->rows.count && printer_row(printer, result->rows.items[i]); i++)
        continue;
    return printer_end(printer, &result->summary);
}

static bool on_progress(void *printer, uint64_t files, uint64_t bytes)
{
    return printer_progress(printer, files, bytes);
}

static bool on_example(void *printer, const struct example *example)
{
    return printer_example(printer, example);
}

static void on_warning(void *printer, const char *text)
{
    printer_warning(printer, text);
}

/* No daemon is asked about an empty list of paths, but a bad pattern is still an error on that day. */
static bool check_compiles(const struct query *query, struct error *error)
{
    struct kernels kernels;
    (void)kernels_select(&kernels, KERNEL_SCALAR);
    struct plan *plan = plan_new(query, &kernels, error);
    plan_release(plan);
    return plan != NULL;
}

/* Leaves `error` alone unless it has no result to print. */
static enum exit_status count_into(struct printer *printer, struct command *command, struct error *error)
{
    struct query *query = &command->query;
    struct server_list servers;
    struct result *result = NULL;
    if (server_list_init(&servers, &command->client, error) &&
        (query->paths.count > 0 || command->names_servers || check_compiles(query, error)))
        result = fleet_ask(&(struct fleet_request){query, &servers.credentials, servers.items, servers.count,
                                                   command->names_servers, printer_warnings(),
                                                   printer_shows_progress(printer), on_progress, on_example,
                                                   on_warning, .context = printer},
                           error);
    enum exit_status status = EXIT_CANNOT_RUN;
    if (result)
        traffic_add(&result->summary.fetched, command->fetched);
    command->fetched =
        result && query->events.pass == PASS_FIRST ? result->summary.fetched : (struct traffic){0};
    if (result && query->events.pass != PASS_FIRST)
        status = print(printer, result);
    else if (result && summary_add_suspects(&result->summary, query, error))
        status = EXIT_COMPLETE;
    result_free(result);
    server_list_fini(&servers);
    return status;
}

static enum exit_status ask(struct command *command, const struct printer_settings *printing)
{
    struct error error = {0};
    struct heading heading;
    bool has_heading = heading_init(&heading, &command->query, NULL, &error);
    heading.names_servers = command->names_servers;
    struct printer *printer = has_heading ? printer_new(&heading, printing, &error) : NULL;
    enum exit_status status = printer ? count_into(printer, command, &error) : EXIT_CANNOT_RUN;
    /* This clears the progress line, so it comes before the message. */
    printer_free(printer);
    heading_fini(&heading);
    /* --watch abandons a later round that is interrupted, so its failure is no news. */
    bool is_abandoned = printing->frame && printing->frame->follows_another && interrupt_reason();
    return error.text[0] && !is_abandoned ? printer_fail(&error) : status;
}

/* Only the client has the samples of all the daemons, so it finds the suspects of --explain. */
static enum exit_status count(void *context, const struct printer_settings *printing)
{
    struct command *command = context;
    query_forget_suspects(&command->query);
    if (query_seeks_suspects(&command->query)) {
        command->query.events.pass = PASS_FIRST;
        if (ask(command, printing) != EXIT_COMPLETE)
            return EXIT_CANNOT_RUN;
    }
    return ask(command, printing);
}

enum exit_status remote_count(struct command *command)
{
    return command->watch_ms ? watch_run(command, count, command) : count(command, &command->printing);
}

/* A query with no paths goes no further than the greeting. */
static enum exit_status ping(const struct query *query, const struct server_list *servers, size_t place)
{
    struct error error;
    const struct server *server = &servers->items[place];
    struct result *result = fleet_ask(
        &(struct fleet_request){query, &servers->credentials, server, 1, .warnings = printer_warnings()},
        &error);
    if (!result)
        return printer_fail(&error);
    result_free(result);
    struct buffer answer = {0};
    buffer_printf(&answer, servers->count > 1 ? "PONG %s\n" : "PONG\n",
                  excerpt_of(bytes_of(server->name)).text);
    return printer_show_text(&answer);
}

enum exit_status remote_ping(struct command *command)
{
    struct server_list servers;
    struct error error;
    bool is_ready =
        server_list_init(&servers, &command->client, &error) && query_finish(&command->query, &error);
    enum exit_status status = is_ready ? EXIT_COMPLETE : printer_fail(&error);
    for (size_t i = 0; is_ready && i < servers.count; i++) {
        if (ping(&command->query, &servers, i) != EXIT_COMPLETE)
            status = EXIT_CANNOT_RUN;
    }
    server_list_fini(&servers);
    return status;
}

/* `result` is that of the first file. */
static bool merge_files(struct result *result, const struct string_list *files, struct error *error)
{
    if (result->heading.is_mergeable && query_seeks_suspects(result->heading.query))
        return error_set(error, "%s is only the first pass of --explain",
                         whole_file_name(string_list_text(files, 0)).text);
    if (files->count == 1 && !result->summary.is_shard)
        return merge_alone(result, error);
    struct merge merge;
    bool good = merge_init_with_shard(&merge, files->count, string_list_text(files, 0), result, error);
    for (size_t i = 1; good && i < files->count; i++) {
        const char *path = string_list_text(files, i);
        struct result *shard = document_read_file(path, result->heading.total_only, error);
        good = shard && merge_add_shard(&merge, i, path, shard, error);
        result_free(shard);
    }
    good = good && merge_finish(&merge, error);
    merge_fini(&merge);
    return good;
}

static bool has_histogram(const struct schema *schema)
{
    size_t count = 0;
    for (size_t i = 0; i < schema->measure_count; i++)
        count += schema->measures[i].kind == MEASURE_BYTE;
    return count > UINT8_MAX;
}

enum exit_status remote_merge(const struct command *command)
{
    const struct string_list *files = &command->query.paths;
    struct error error;
    struct result *result = document_read_file(string_list_text(files, 0), command->query.total_only, &error);
    if (!result)
        return printer_fail(&error);
    result->heading.total_only |= command->query.total_only;
    struct printer_settings printing = command->printing;
    printing.histogram = has_histogram(&result->heading.schema);
    const char *title = command->query.title;
    /* The first file names the columns, so a mistake in the SQL need not wait for the others. */
    bool good = (!title || (result->stated_query.title = strdup(title)) || error_no_memory(&error)) &&
                (!printing.sql || sql_check(printing.sql, &result->heading.schema, &error)) &&
                merge_files(result, files, &error);
    if (printing.sql)
        interrupt_catch(NULL);
    struct printer *printer = good ? printer_new(&result->heading, &printing, &error) : NULL;
    enum exit_status status = printer ? print(printer, result) : printer_fail(&error);
    printer_free(printer);
    result_free(result);
    return status;
}
