/* The signal that tells long work to give up: a cancel from any thread, or a deadline. */
#ifndef HAYRAKE_SYSTEM_STOP_H
#define HAYRAKE_SYSTEM_STOP_H

#include <stdatomic.h>

#include "proto/base/status.h"
#include "server/system/clock.h"

/* A zeroed stop never fires. */
struct stop {
    _Atomic(const char *) reason; /* static text, set once */
    uint64_t deadline_ns;         /* or 0 */
    const char *deadline_reason;
};

static inline void stop_request(struct stop *stop, const char *reason)
{
    const char *none = NULL;
    atomic_compare_exchange_strong(&stop->reason, &none, reason);
}

/* Whether to give up; if so, and `outcome` is not NULL, sets it to `cancelled`. It may read the clock, which
 * takes some 30 ns. */
static inline bool stop_check(struct stop *stop, struct outcome *outcome)
{
    if (stop->deadline_ns && clock_now_ns() >= stop->deadline_ns)
        stop_request(stop, stop->deadline_reason);
    const char *reason = atomic_load(&stop->reason);
    if (reason && outcome)
        outcome_set(outcome, STATUS_CANCELLED, "%s", reason);
    return reason != NULL;
}

#endif
