/* Breaks off a call that cannot look at the stop itself. Runs on the thread that it watches. */
#include "server/match/watchdog.h"

#include <pthread.h>
#include <unistd.h>

/* Ignored by default, and otherwise sent only to a process that asks for it. */
#define TICK_SIGNAL SIGURG
#define TICK_NS (20 * NS_PER_MS)

static _Thread_local struct watchdog *volatile current;

static void on_tick(int number)
{
    (void)number;
    struct watchdog *dog = current;
    if (!dog || !stop_check(dog->stop, NULL))
        return;
    dog->fired = true;
    if (dog->may_escape) {
        dog->may_escape = false;
        siglongjmp(dog->escape, 1);
    }
}

static void install_handler(void)
{
    struct sigaction action = {.sa_handler = on_tick, .sa_flags = SA_RESTART};
    sigaction(TICK_SIGNAL, &action, NULL);
}

void watchdog_start(struct watchdog *dog)
{
    static pthread_once_t installed = PTHREAD_ONCE_INIT;
    if (dog->started)
        return;
    dog->started = true;
    pthread_once(&installed, install_handler);

    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = TICK_SIGNAL};
    event._sigev_un._tid = gettid(); /* glibc 2.36 has no public name for this field */
    dog->has_timer = timer_create(CLOCK_MONOTONIC, &event, &dog->timer) == 0;
    if (!dog->has_timer)
        return;
    current = dog;
    sigset_t tick;
    sigemptyset(&tick);
    sigaddset(&tick, TICK_SIGNAL);
    pthread_sigmask(SIG_UNBLOCK, &tick, &dog->old_mask);
    timer_settime(dog->timer, 0, &(struct itimerspec){clock_timespec(TICK_NS), clock_timespec(TICK_NS)},
                  NULL);
}

void watchdog_end(struct watchdog *dog)
{
    if (dog->has_timer) {
        timer_delete(dog->timer);
        current = NULL;
        pthread_sigmask(SIG_SETMASK, &dog->old_mask, NULL);
    }
    dog->started = dog->has_timer = false;
    dog->fired = false;
}
