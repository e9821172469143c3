/* The commands of Redis that its libraries send on their own. For the loop's thread alone. */
#ifndef HAYRAKE_COMMANDS_REDIS_COMMANDS_H
#define HAYRAKE_COMMANDS_REDIS_COMMANDS_H

#include "server/daemon/commands/call.h"

command_handler redis_client, redis_select, redis_multi, redis_exec, redis_discard;

/* Keeps the request for EXEC, in place of running it. */
command_handler redis_queue;

/* For CLIENT SETNAME and HELLO. */
bool redis_set_name(struct call *call, struct bytes name);

#endif
