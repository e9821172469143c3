/* The supply of file descriptors. Runs on the main thread. */
#include "server/daemon/net/descriptors.h"

#include <fcntl.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

void descriptors_fill_standard(void)
{
    int file;
    do
        file = open("/dev/null", O_RDWR);
    while (file >= 0 && file <= STDERR_FILENO);
    if (file >= 0)
        close(file);
}

uint64_t descriptors_raise_limit(void)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    struct rlimit raised = {limit.rlim_max, limit.rlim_max};
    return setrlimit(RLIMIT_NOFILE, &raised) == 0 ? raised.rlim_cur : limit.rlim_cur;
}

static void on_nothing(uv_poll_t *watcher, int status, int events)
{
    (void)watcher;
    (void)status;
    (void)events;
}

void descriptors_reserve_watchers(uv_loop_t *loop, uint64_t count)
{
    int low = eventfd(0, EFD_CLOEXEC);
    if (low < 0)
        return;
    int high = fcntl(low, F_DUPFD_CLOEXEC, (int)count - 1);
    close(low);
    if (high < 0)
        return;
    uv_poll_t watcher;
    if (uv_poll_init(loop, &watcher, high) == 0) {
        uv_poll_start(&watcher, UV_READABLE, on_nothing);
        uv_close((uv_handle_t *)&watcher, NULL);
        uv_run(loop, UV_RUN_NOWAIT);
    }
    close(high);
}
