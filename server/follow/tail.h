/* --tail, run as a job is: the latest events of some files, and then each new one, until it is stopped. One
 * thread follows the files, and another gives their events to the caller. While the caller is slow, the first
 * reads nothing more, but holds on to every file that it has yet to read. Safe on any thread. */
#ifndef HAYRAKE_FOLLOW_TAIL_H
#define HAYRAKE_FOLLOW_TAIL_H

#include "server/engine/job.h"

struct tail_request {
    /* Its callbacks may block. A deadline is an ordinary end. A row comes only if events may be missing. */
    struct job_request job;
    uint64_t max_open_files;
    void (*on_warning)(void *context, const char *text); /* which is safe to show */
    void (*on_live)(void *context);                      /* once, after the old events; or NULL */
};

struct tail;

/* Either fails at once with NULL, or calls on_done. */
struct tail *tail_start(struct engine *engine, const struct tail_request *request, struct error *error);
/* As job_cancel(). If the caller `is_content`, it still gets what the logs hold by now. Otherwise a row says
 * that the tail was cut short. */
void tail_stop(struct tail *tail, const char *reason, bool is_content);
/* As job_hold(). */
void tail_hold(struct tail *tail, bool is_held);
/* After on_done. */
void tail_free(struct tail *tail);

#endif
