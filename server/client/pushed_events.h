/* Takes the events that daemons push, and passes them on. The old events of a fleet's tails wait for each
 * other, so that only the latest of all are shown. For the thread that asks the fleet. */
#ifndef HAYRAKE_CLIENT_PUSHED_EVENTS_H
#define HAYRAKE_CLIENT_PUSHED_EVENTS_H

#include "server/client/fleet.h"

struct pushed_events {
    bool is_gathering; /* old events wait */
    bool has_any;
    bool is_unwanted; /* the reader has gone */

    /* Private. */
    const struct fleet_request *request;
    struct schema schema; /* only what its examples need */
    struct examples old;
    struct buffer early; /* new events that came meanwhile */
};

/* It must not move afterwards. */
void pushed_events_init(struct pushed_events *events, const struct fleet_request *request);
void pushed_events_fini(struct pushed_events *events);

/* `list` is RESP. `server` has that `place` in the fleet, and is NULL if the result names none. */
bool pushed_events_take(struct pushed_events *events, struct bytes list, const char *server, size_t place,
                        bool are_old, struct error *error);
/* Passes on all that waits. */
bool pushed_events_end_gathering(struct pushed_events *events, struct error *error);

#endif
