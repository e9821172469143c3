/* Shows what was counted elsewhere, as a local run would show it. */
#ifndef HAYRAKE_CLI_REMOTE_H
#define HAYRAKE_CLI_REMOTE_H

#include "server/cli/command.h"

/* --server. The query has no paths only if their list was empty, which is a complete zero. */
enum exit_status remote_count(struct command *command);
enum exit_status remote_ping(struct command *command);
/* --merge. Everything is checked before anything is printed. */
enum exit_status remote_merge(const struct command *command);

#endif
