/* hayrake with several daemons: asks them all at once, and shows one result. */
#ifndef HAYRAKE_CLI_FLEET_H
#define HAYRAKE_CLI_FLEET_H

#include "server/cli/printer.h"
#include "server/client/settings.h"

/* Whether the result is merged here and names its daemons, as it does even if a list holds only one. */
bool fleet_is_needed(const struct client_settings *settings, const struct query *query);

/* As client_count(). A daemon that fails is a row that is not complete. */
enum exit_status fleet_count(const struct client_settings *settings, const struct query *query,
                             const struct printer_settings *printing);

#endif
