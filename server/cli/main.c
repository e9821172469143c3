/* hayrake: counts lines, bytes and matches in files, directories and archives. */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <unistd.h>

#include "proto/base/version.h"
#include "server/cli/command.h"
#include "server/layouts/example_check.h"
#include "server/system/allocator.h"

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

static enum exit_status check_layouts(const struct layout_catalog *catalog)
{
    struct buffer report = {0};
    bool all_hold = examples_check(catalog, &report);
    enum exit_status status = printer_show_text(&report);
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
    return printer_show_text(&text);
}

static enum exit_status carry_out(struct command *command)
{
    struct buffer text = {0};
    switch (command->action) {
    case ACTION_COUNT:
        return local_count(command);
    case ACTION_ASK_SERVER:
        return remote_count(command);
    case ACTION_PING:
        return remote_ping(command);
    case ACTION_MERGE:
        return remote_merge(command);
    case ACTION_LIST_LAYOUTS:
        catalog_list(command->engine.catalog, &text);
        return printer_show_text(&text);
    case ACTION_CHECK_LAYOUTS:
        return check_layouts(command->engine.catalog);
    case ACTION_VERSION:
        return show_version(&command->engine);
    default:
        command_add_help(&text);
        return printer_show_text(&text);
    }
}

int main(int argc, char **argv)
{
    reserve_standard_streams();
    allocator_join_quota();
    /* A failed write must end in an exit status, not in a signal. */
    (void)signal(SIGPIPE, SIG_IGN);
    (void)signal(SIGXFSZ, SIG_IGN);

    struct error error;
    if (!command_hand_over_web(argc, argv, &error))
        return (int)printer_fail(&error);
    struct command command;
    enum exit_status status =
        command_parse(&command, argc, argv, &error) ? carry_out(&command) : printer_fail(&error);
    command_fini(&command);
    quota_fini(quota_top());
    return (int)status;
}
