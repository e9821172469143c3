/* hayrake: counts lines, bytes and matches in files, directories and archives. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <unistd.h>

#include "proto/base/version.h"
#include "server/cli/command.h"
#include "server/cli/local.h"
#include "server/cli/merge.h"
#include "server/cli/watch.h"
#include "server/layouts/described/examples.h"
#include "server/system/allocator.h"
#include "server/system/write.h"

/* A file that took the number of a closed standard stream would be read or written in its place. /dev/null,
 * opened the wrong way round, holds the number and still fails as a closed stream does. */
static void reserve_standard_streams(void)
{
    struct pollfd streams[] = {{.fd = STDIN_FILENO}, {.fd = STDOUT_FILENO}, {.fd = STDERR_FILENO}};
    if (poll(streams, LENGTH_OF(streams), 0) <= 0)
        return;
    for (size_t i = 0; i < LENGTH_OF(streams); i++) {
        if (streams[i].revents & POLLNVAL)
            (void)open("/dev/null", streams[i].fd == STDIN_FILENO ? O_WRONLY : O_RDONLY);
    }
}

/* Writes and frees `text`. */
static enum exit_status show(struct buffer *text)
{
    int failure = text->failed ? ENOMEM : write_all(STDOUT_FILENO, buffer_bytes(text));
    buffer_fini(text);
    if (!failure || failure == EPIPE)
        return failure ? EXIT_CANNOT_RUN : EXIT_COMPLETE;
    struct error error;
    error_write(&error, "cannot write to standard output: %s", strerror(failure));
    return printer_fail(&error);
}

static enum exit_status show_help(void)
{
    struct buffer text = {0};
    command_add_help(&text);
    return show(&text);
}

static enum exit_status show_layouts(const struct layout_catalog *catalog)
{
    struct buffer text = {0};
    catalog_list(catalog, &text);
    return show(&text);
}

static enum exit_status check_layouts(const struct layout_catalog *catalog)
{
    struct buffer report = {0};
    bool all_hold = examples_check(catalog, &report);
    enum exit_status status = show(&report);
    return status == EXIT_COMPLETE && !all_hold ? EXIT_INCOMPLETE : status;
}

static enum exit_status show_version(const struct engine_settings *settings)
{
    struct error error;
    struct engine *engine = engine_new(settings, &error);
    if (!engine)
        return printer_fail(&error);
    struct buffer text = {0};
    buffer_printf(&text, "hayrake " HAYRAKE_VERSION "\nSIMD tier: %s\nreader: %s",
                  engine_kernels(engine)->name, engine_reader_name(engine));
    if (engine_uring_refusal(engine))
        buffer_printf(&text, " (io_uring was refused: %s)", strerror(engine_uring_refusal(engine)));
    buffer_add_byte(&text, '\n');
    engine_free(engine);
    return show(&text);
}

static enum exit_status ask_servers(void *context, const struct printer_settings *printing)
{
    const struct command *command = context;
    return client_count(&command->client, &command->query, printing);
}

static enum exit_status carry_out(struct command *command)
{
    switch (command->action) {
    case ACTION_COUNT:
        return local_count(command);
    case ACTION_ASK_SERVER:
        return command->watch_ms
                   ? watch_run(&(struct watch_settings){command->watch_ms, &command->query,
                                                        &command->printing, ask_servers, command})
                   : ask_servers(command, &command->printing);
    case ACTION_PING:
        return client_ping(&command->client);
    case ACTION_MERGE:
        return merge_run(&command->query.paths, command->query.total_only, &command->printing);
    case ACTION_LIST_LAYOUTS:
        return show_layouts(command->engine.catalog);
    case ACTION_CHECK_LAYOUTS:
        return check_layouts(command->engine.catalog);
    case ACTION_VERSION:
        return show_version(&command->engine);
    default:
        return show_help();
    }
}

int main(int argc, char **argv)
{
    reserve_standard_streams();
    allocator_join_quota();
    /* A failed write must end in an exit status, not in a signal. */
    (void)signal(SIGPIPE, SIG_IGN);
    (void)signal(SIGXFSZ, SIG_IGN);

    struct command command;
    struct error error;
    enum exit_status status =
        command_parse(&command, argc, argv, &error) ? carry_out(&command) : printer_fail(&error);
    command_fini(&command);
    quota_fini(quota_top());
    return (int)status;
}
