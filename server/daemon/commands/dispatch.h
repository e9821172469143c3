/* RESP, as a connection drives it. For the loop's thread alone. */
#ifndef HAYRAKE_COMMANDS_DISPATCH_H
#define HAYRAKE_COMMANDS_DISPATCH_H

#include "server/daemon/sessions/session.h"

extern const struct protocol resp_protocol;

#endif
