/* Catches SIGINT and SIGTERM. The handler runs on the main thread, since workers block these signals. */
#include "server/system/interrupt.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>

#include "server/system/clock.h"

/* timeout(1) and schedulers signal a process and then its group. Only a later signal is a second wish. */
#define SAME_SIGNAL_NS (500 * NS_PER_MS)

static void (*_Atomic first_action)(const char *reason);
static _Atomic(const char *) first_reason;
static _Atomic uint64_t first_signal_ns;

static void on_signal(int number)
{
    int saved_errno = errno;
    uint64_t first_ns = 0, now_ns = clock_now_ns();
    if (atomic_compare_exchange_strong(&first_signal_ns, &first_ns, now_ns)) {
        void (*action)(const char *reason) = first_action;
        first_reason = number == SIGINT ? "interrupted" : "terminated";
        if (action)
            action(first_reason);
    } else if (now_ns - first_ns > SAME_SIGNAL_NS) {
        (void)signal(number, SIG_DFL);
        (void)raise(number);
    }
    errno = saved_errno;
}

const char *interrupt_reason(void)
{
    return first_reason;
}

void interrupt_catch(void (*on_first)(const char *reason))
{
    first_action = on_first;
    struct sigaction action = {.sa_handler = on_signal};
    sigfillset(&action.sa_mask);
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
}
