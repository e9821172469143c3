/* What the command line asks of hayrake, and the calls that carry it out. */
#ifndef HAYRAKE_CLI_COMMAND_H
#define HAYRAKE_CLI_COMMAND_H

#include "server/cli/printer.h"
#include "server/client/servers.h"
#include "server/engine/engine.h"

#define COMMAND_NAME "hayrake"

enum action {
    ACTION_COUNT,
    ACTION_ASK_SERVER,
    ACTION_PING,
    ACTION_MERGE,
    ACTION_WEB,
    ACTION_LIST_LAYOUTS,
    ACTION_CHECK_LAYOUTS,
    ACTION_HELP,
    ACTION_VERSION
};

struct command {
    enum action action;
    struct traffic fetched;         /* by the first pass of --explain */
    uint64_t start_ns;              /* from which --timeout runs */
    struct query query;             /* finished for a count; for a merge its paths are the stored results */
    struct reservation list_memory; /* for the paths and values that lists have added to it */
    struct engine_settings engine;
    struct client_settings client;
    bool names_servers; /* the result is that of several daemons, even if a list holds only one */
    struct printer_settings printing;
    uint64_t web_port;  /* or 0 for any */
    uint64_t watch_ms;  /* or 0 */
    char *path_list;    /* --files0-from, or NULL; */
    bool has_read_list; /* its paths are in the query, as they always are for a server */

    /* Private to command.c. */
    char *output_path, *sql;
    struct string_list pattern_files, value_files;
    struct layout_catalog *catalog;
    bool ping, merge, web, lists_layouts, checks_layouts, help, version;
};

/* Reads the pattern files too. The command needs command_fini() whatever the outcome. */
bool command_parse(struct command *command, int argc, char **argv, struct error *error);
void command_fini(struct command *command);

/* As options_visit_argv(), with hayrake's options. It reads no file. */
bool command_visit_options(int argc, char **argv, option_visit *visit, void *context, struct error *error);
/* If the arguments ask for --web, hayraked takes over this process, and parses them. False if it could not.
 */
bool command_hand_over_web(int argc, char **argv, struct error *error);

void command_add_help(struct buffer *out);

/* Counts in this process, and only once in it: it takes over SIGINT and SIGTERM, which then end the count as
 * `cancelled`. It may exit with the status instead of returning it. */
enum exit_status local_count(struct command *command);

/* These show what was counted elsewhere, as a local run would show it. For --server, the query has no paths
 * only if their list was empty, which is a complete zero. */
enum exit_status remote_count(struct command *command);
enum exit_status remote_ping(struct command *command);
enum exit_status remote_merge(const struct command *command);

/* For --watch: runs `count` again and again, and moves the query's window on before each round. Returns after
 * an interrupt, with the status of the last round that was shown; or if the first round cannot run, or a
 * result cannot be written. */
typedef enum exit_status command_round(void *context, const struct printer_settings *printing);
enum exit_status watch_run(struct command *command, command_round *count, void *context);

#endif
