/* Breaks off a call that cannot look at the stop itself. PCRE2 limits the steps from each starting point, but
 * not their sum, so one call on one long line can run for hours.
 *
 *     watchdog_start(dog);
 *     if (sigsetjmp(dog->escape, 0))
 *         return STOPPED;
 *     dog->may_escape = true;
 *     ...code that takes no lock and allocates nothing...
 *     dog->may_escape = false;
 *
 * A timer sends SIGURG to the calling thread, whose handler looks at the stop. */
#ifndef HAYRAKE_MATCH_WATCHDOG_H
#define HAYRAKE_MATCH_WATCHDOG_H

#include <setjmp.h>
#include <signal.h>

#include "server/system/stop.h"

/* Zero it and set `stop`. */
struct watchdog {
    struct stop *stop;
    sigjmp_buf escape;
    volatile sig_atomic_t may_escape;
    volatile sig_atomic_t fired; /* it has seen the stop since it started */

    bool started, has_timer;
    timer_t timer;
    sigset_t old_mask;
};

/* Costs a few system calls, unless it has started already. If the system refuses a timer it never fires. */
void watchdog_start(struct watchdog *dog);
/* On the thread that started it, before that thread does other work. Harmless if it has not started. */
void watchdog_end(struct watchdog *dog);

#endif
