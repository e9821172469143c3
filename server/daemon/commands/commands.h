/* The protocol's commands. For the loop's thread alone. */
#ifndef HAYRAKE_COMMANDS_COMMANDS_H
#define HAYRAKE_COMMANDS_COMMANDS_H

#include "server/daemon/commands/resp_session.h"

/* Runs the request that the session has just parsed. False if it has to wait, and be run again. */
bool commands_run(struct resp_session *session);

#endif
