/* What the command line asks of hayrake. */
#ifndef HAYRAKE_CLI_COMMAND_H
#define HAYRAKE_CLI_COMMAND_H

#include "server/cli/printer.h"
#include "server/client/servers.h"
#include "server/engine/engine.h"

enum action {
    ACTION_COUNT,
    ACTION_ASK_SERVER,
    ACTION_PING,
    ACTION_MERGE,
    ACTION_LIST_LAYOUTS,
    ACTION_CHECK_LAYOUTS,
    ACTION_HELP,
    ACTION_VERSION
};

struct command {
    enum action action;
    uint64_t start_ns;              /* from which --timeout runs */
    struct query query;             /* finished for a count; for a merge its paths are the stored results */
    struct reservation path_memory; /* for the paths that a list has added to it */
    struct engine_settings engine;
    struct client_settings client;
    bool names_servers; /* the result is that of several daemons, even if a list holds only one */
    struct printer_settings printing;
    uint64_t watch_ms; /* or 0 */
    char *path_list;   /* --files0-from, or NULL; already in the query's paths for a server */

    /* Private to command.c. */
    char *output_path;
    struct string_list pattern_files;
    struct layout_catalog *catalog;
    bool ping, merge, lists_layouts, checks_layouts, help, version;
};

/* Reads the pattern files too. The command needs command_fini() whatever the outcome. */
bool command_parse(struct command *command, int argc, char **argv, struct error *error);
void command_fini(struct command *command);

void command_add_help(struct buffer *out);

#endif
