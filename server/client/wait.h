/* Drives one link for a client that has nothing else to do. */
#ifndef HAYRAKE_CLIENT_WAIT_H
#define HAYRAKE_CLIENT_WAIT_H

#include "server/client/link.h"

/* Waits for `event`, and passes over the earlier ones. `reply` is set for LINK_REPLY. */
bool client_wait_for(struct client_link *link, enum link_event event, struct bytes *reply,
                     struct error *error);

/* From now on an interrupt closes the sending side of a connected link, which makes a daemon cancel its work
 * and answer with what it has. Call it with NULL before the link is hung up. */
void client_wait_catch_interrupts(const struct client_link *link);

#endif
