/* hayrake --server: asks a daemon, and shows its answer as a local run would. */
#ifndef HAYRAKE_CLI_CLIENT_H
#define HAYRAKE_CLI_CLIENT_H

#include "server/cli/printer.h"
#include "server/client/settings.h"

/* `query` is finished, with -f and --files0-from expanded. It has no paths only if
 * the list was empty, which is a complete zero. */
enum exit_status client_count(const struct client_settings *settings, const struct query *query,
                              const struct printer_settings *printing);
enum exit_status client_ping(const struct client_settings *settings);

#endif
