/* A follower's counters and bookmarks in the directory of --state. They are written together, to a new file
 * that then takes the place of the old, so a kill leaves a pair that agrees. The store is no place for them,
 * since it may forget anything. One thread uses a saved state at a time. */
#ifndef HAYRAKE_FOLLOW_SAVED_STATE_H
#define HAYRAKE_FOLLOW_SAVED_STATE_H

#include "server/follow/follower.h"

struct saved_state {
    int directory, lock;
    uint64_t query_digest;
};

/* Fills the follower, which is new, with what `directory` has under its query's name. A
 * state that is damaged, or of other words, is logged and left out. Fails unless it gets the lock for that
 * name, which another daemon may hold. saved_state_close() must follow either way. */
bool saved_state_open(struct saved_state *state, int directory, struct follower *follower,
                      struct error *error);
void saved_state_close(struct saved_state *state);

/* Returns 0 once it is on the disk, or an errno value. */
int saved_state_write(const struct saved_state *state, const struct follower *follower);

#endif
