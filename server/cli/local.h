/* A count in this process, with no daemon. */
#ifndef HAYRAKE_CLI_LOCAL_H
#define HAYRAKE_CLI_LOCAL_H

#include "server/cli/command.h"

/* Once in a process: it takes over SIGINT and SIGTERM, which then end the count as `cancelled`. It may
 * exit with the status instead of returning it. */
enum exit_status local_count(struct command *command);

#endif
