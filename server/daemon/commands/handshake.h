/* AUTH and HELLO. Their errors are logged, so they never repeat an argument. For the loop's thread alone. */
#ifndef HAYRAKE_COMMANDS_HANDSHAKE_H
#define HAYRAKE_COMMANDS_HANDSHAKE_H

#include "server/daemon/commands/commands.h"

command_handler handshake_auth;
command_handler handshake_hello;

#endif
