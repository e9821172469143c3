/* The first half of a follower's pass: finds its files, and notes which have changed. It reads none. */
#ifndef HAYRAKE_FOLLOW_LISTING_H
#define HAYRAKE_FOLLOW_LISTING_H

#include "server/follow/follower.h"

/* Every file that is there gets a log with this pass as its `seen_pass`. */
void listing_refresh(struct follower *follower);
/* Notes the size and the time of a log's file. If they have changed, it is no longer `is_read`. */
void listing_note_status(struct follower *follower, struct log *log, const struct stat *status);

#endif
