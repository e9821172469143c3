/* Parses a session's input, and runs its commands in order. For the loop's thread alone. */
#ifndef HAYRAKE_COMMANDS_DISPATCH_H
#define HAYRAKE_COMMANDS_DISPATCH_H

#include "server/daemon/commands/session.h"

/* Takes what it can from the front of `input`, or one turn's worth of it. */
void dispatch_run(struct session *session, struct bytes *input);
/* Whether it has something to parse even without new bytes: a transaction, or the end of the input. */
bool dispatch_has_own_input(const struct session *session);
/* Whether dispatch_run() would take input now. */
bool dispatch_wants_input(const struct session *session);

#endif
