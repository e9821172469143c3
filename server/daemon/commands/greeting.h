/* AUTH and HELLO. Their errors are logged, so they never repeat an argument. For the loop's thread alone. */
#ifndef HAYRAKE_COMMANDS_GREETING_H
#define HAYRAKE_COMMANDS_GREETING_H

#include "server/daemon/commands/call.h"

command_handler greeting_auth;
command_handler greeting_hello;

#endif
