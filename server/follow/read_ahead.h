/* In a first count, keeps the workers busy with the logs that come next. A follower places one log at a time,
 * and one small or compressed file has work for only a few of them. What is counted ahead is counted from the
 * start, and is dropped unless the log turns out to need just that. One thread uses it. */
#ifndef HAYRAKE_FOLLOW_READ_AHEAD_H
#define HAYRAKE_FOLLOW_READ_AHEAD_H

#include "server/follow/bookmark.h"

struct follower;
struct log;
struct log_ahead;

/* Zeroed, it holds nothing. */
struct read_ahead {
    struct log_ahead *first, *last; /* in the order of the logs */
    size_t count;
};

struct counted_ahead {
    struct range_result result;
    /* Unless the text is packed, and so was counted to its end. */
    struct bookmark last; /* at the end of what was whole */
    uint64_t layout_digest;
};

/* Before the first of these new logs is caught up: begins the next few, and waits for its own count. A later
 * call has the rest of the same list. */
void read_ahead_reach(struct follower *follower, struct log *const *logs, size_t count);
/* Drops it all. It must come before any log is renamed or removed. */
void read_ahead_stop(struct follower *follower);

/* That of the log that was reached, if it is sound and `text` still holds what was counted; else NULL. */
const struct counted_ahead *read_ahead_result(const struct read_ahead *ahead, struct log_text *text);

#endif
