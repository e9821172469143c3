/* --sorted: leaves unread what the order of times puts outside the window. Each row that was cut short gets
 * a warning that says so, and so does one whose order a probe disproves, which is read whole. */
#ifndef HAYRAKE_ENGINE_SORTED_H
#define HAYRAKE_ENGINE_SORTED_H

#include "server/engine/scan.h"
#include "server/execute/profile.h"

/* For a job that has its summary, and has not started. */
void sorted_warn_of_job(struct job *job);

/* Whether a file or member was last written before the window. `modified_s` may be 0,
 * for a time that is not known. */
bool sorted_is_too_old(const struct scan *scan, int64_t modified_s);
void sorted_warn_too_old(struct scan *scan);

/* Narrows the ranges of a plain file, which has its profile, to those around the window, by bisection. They
 * never become empty. */
void sorted_narrow(struct scan *scan, struct reader *reader);

/* Probes a content that comes in order, at fixed offsets, to see where the window has ended. A zeroed watch
 * stands at a content's start. */
struct sorted_watch {
    bool has_ended; /* the rest of the content is of no use */

    /* Private. */
    struct order_check *check;
    struct buffer piece;
    uint64_t offset;
    unsigned probes_after;
};

/* Takes the content's next bytes, and gives those that are to be counted. `profile` is NULL while it is not
 * known. */
struct bytes sorted_watch_pass(struct sorted_watch *watch, struct scan *scan,
                               const struct content_profile *profile, struct bytes data);
/* Makes it a zeroed one again. The profile may then be freed. */
void sorted_watch_reset(struct sorted_watch *watch);

#endif
