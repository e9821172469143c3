/* Stops the daemon. Runs on the loop's thread. */
#include "server/daemon/shutdown.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "server/daemon/ops/log.h"

enum {
    STEP_MS = 5,
    FETCH_MS = 1000,      /* for a client that polls a job to fetch what it counted */
    LAST_WORDS_MS = 3000, /* after the grace time, for cancelled work to end and its replies to leave */
    NEWS_MS = 1000        /* a job that ended so shortly before the signal may have a client that polls it */
};

static bool is_all_told(struct shutdown *shutdown, uint64_t now_ms)
{
    if (shutdown->backend->requests->count) {
        shutdown->last_work_ms = now_ms;
        return false;
    }
    if (shutdown->connections->count && now_ms - shutdown->last_work_ms < FETCH_MS &&
        jobs_have_news(shutdown->backend->jobs,
                       shutdown->began_ms > NEWS_MS ? shutdown->began_ms - NEWS_MS : 0))
        return false;
    return connections_close_answered(shutdown->connections);
}

static void on_step(uv_timer_t *timer)
{
    struct shutdown *shutdown = timer->data;
    uint64_t now_ms = uv_now(timer->loop);
    requests_cancel_tails(shutdown->backend->requests);
    if (now_ms >= shutdown->grace_ends_ms && !shutdown->has_cancelled) {
        shutdown->has_cancelled = true;
        requests_cancel(shutdown->backend->requests, REQUESTS_STOPPING_REASON);
    }
    if (is_all_told(shutdown, now_ms) || now_ms >= shutdown->grace_ends_ms + LAST_WORDS_MS) {
        uv_timer_stop(timer);
        uv_stop(timer->loop);
    }
}

static void begin(struct shutdown *shutdown, int signal_number)
{
    shutdown->backend->requests->is_stopping = true;
    shutdown->began_ms = shutdown->last_work_ms = uv_now(shutdown->backend->loop);
    shutdown->grace_ends_ms = shutdown->began_ms + shutdown->backend->limits->grace_ms;
    shutdown->on_begin(shutdown->context);
    log_printf("stopping on SIG%s, with %" PRIu64 " requests unfinished", sigabbrev_np(signal_number),
               shutdown->backend->requests->count);
    uv_timer_start(&shutdown->timer, on_step, 0, STEP_MS);
}

static void on_signal(uv_poll_t *watcher, int status, int events)
{
    (void)status;
    (void)events;
    struct shutdown *shutdown = watcher->data;
    struct signalfd_siginfo received;
    if (read(shutdown->signals, &received, sizeof received) != sizeof received)
        return;
    if (!shutdown->backend->requests->is_stopping)
        begin(shutdown, (int)received.ssi_signo);
    else if (!shutdown->has_cancelled)
        shutdown->grace_ends_ms = uv_now(shutdown->backend->loop);
}

bool shutdown_init(struct shutdown *shutdown, struct error *error)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    struct sigaction hangup;
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN) /* as it is under nohup */
        sigaddset(&signals, SIGHUP);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);

    shutdown->signals = signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
    int failure = shutdown->signals < 0
                      ? errno
                      : -uv_poll_init(shutdown->backend->loop, &shutdown->watcher, shutdown->signals);
    if (failure)
        return error_set(error, "cannot wait for signals: %s", strerror(failure));
    uv_timer_init(shutdown->backend->loop, &shutdown->timer);
    shutdown->watcher.data = shutdown->timer.data = shutdown;
    uv_poll_start(&shutdown->watcher, UV_READABLE, on_signal);
    return true;
}

void shutdown_fini(struct shutdown *shutdown)
{
    close(shutdown->signals);
}
