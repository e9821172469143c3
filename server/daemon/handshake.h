/* AUTH and HELLO. Their errors are logged, so they never repeat an argument. For the loop's thread alone. */
#ifndef HAYRAKE_DAEMON_HANDSHAKE_H
#define HAYRAKE_DAEMON_HANDSHAKE_H

#include "server/daemon/commands.h"

command_handler handshake_auth;
command_handler handshake_hello;

#endif
