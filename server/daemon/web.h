/* hayrake --web, which runs this program under its own name and with its own arguments, so that a count need
 * not load the libraries of a server. For the main thread. */
#ifndef HAYRAKE_DAEMON_WEB_H
#define HAYRAKE_DAEMON_WEB_H

#include "server/cli/command.h"
#include "server/daemon/settings.h"

/* What the settings of such a daemon borrow. */
struct web {
    struct command command;
    struct served_paths served;
    struct server_list servers;
    struct upstream upstream;
};

/* Makes the settings from hayrake's arguments. settings_fini() and web_fini() must follow, even after a
 * failure. */
bool web_parse(struct web *web, struct daemon_settings *settings, int argc, char **argv, struct error *error);
void web_fini(struct web *web);

#endif
