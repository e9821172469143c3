/* What answers a request: a job of the engine, a tail, or a relay to other daemons. The loop's thread starts
 * and frees it. The other calls are safe on any thread, and do nothing before it has started. */
#ifndef HAYRAKE_REQUESTS_WORK_H
#define HAYRAKE_REQUESTS_WORK_H

#include "server/daemon/requests/backend.h"

/* At most one is set. */
struct work {
    _Atomic(struct job *) job;
    _Atomic(struct tail *) tail;
    _Atomic(struct relay *) relay;
};

/* Each kind takes the part of `request` that it knows. False when out of memory. */
bool work_start(struct work *work, const struct backend *backend, struct relay_request request);
/* As tail_stop(). */
void work_cancel(struct work *work, const char *reason, bool is_content);
void work_hold(struct work *work, bool is_held);
/* Leaves `progress` alone unless something is being counted. */
void work_read_progress(const struct work *work, struct job_progress *progress);
/* After its last callback. It can then be started again. */
void work_free(struct work *work);

#endif
