/* The second half of a follower's pass, for one file: tells what has become of it, and counts what is new. */
#ifndef HAYRAKE_FOLLOW_CATCH_UP_H
#define HAYRAKE_FOLLOW_CATCH_UP_H

#include "server/follow/follower.h"

/* A file that has not changed for this long is taken to have no writer. */
#define LOG_IDLE_NS SECONDS_NS(300)

/* The log is one that this pass has seen, or that is held open. `is_last` says that it will not be read
 * again. This may add a log, and removes none. */
void catch_up(struct follower *follower, struct log *log, bool is_last);

#endif
