/* Starts threads. Runs on any thread. */
#include "server/system/thread.h"

#include <signal.h>

#include "proto/base/bytes.h"

static _Thread_local struct {
    void (*on_wait)(void *context, bool is_waiting);
    void *context;
} watcher;

int thread_start(pthread_t *thread, void *(*run)(void *argument), void *argument)
{
    static const int kept[] = {SIGBUS, SIGSEGV, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGTTIN, SIGTTOU};
    sigset_t blocked, before;
    sigfillset(&blocked);
    for (size_t i = 0; i < LENGTH_OF(kept); i++)
        sigdelset(&blocked, kept[i]);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    int failure = pthread_create(thread, NULL, run, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return failure;
}

void thread_watch_waits(void (*on_wait)(void *context, bool is_waiting), void *context)
{
    watcher.on_wait = on_wait;
    watcher.context = context;
}

void thread_set_waiting(bool is_waiting)
{
    if (watcher.on_wait)
        watcher.on_wait(watcher.context, is_waiting);
}
