/* The progress line. Runs on the thread that holds the printer. */
#include "server/cli/progress.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "proto/base/text.h"
#include "server/system/clock.h"
#include "server/system/write.h"

/* Shorter work would only make the line flicker. */
#define QUIET_NS (500 * NS_PER_MS)
#define ERASE_LINE "\r\033[K"

bool terminal_can_redraw(int fd)
{
    const char *kind = getenv("TERM");
    return !(kind && strcmp(kind, "dumb") == 0) && isatty(fd);
}

struct winsize terminal_size(int fd)
{
    struct winsize size;
    return ioctl(fd, TIOCGWINSZ, &size) == 0 ? size : (struct winsize){0};
}

static bool is_in_background(void)
{
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    return foreground > 0 && foreground != getpgrp();
}

void progress_draw(struct progress *progress, uint64_t files, uint64_t bytes)
{
    uint64_t elapsed_ns = clock_now_ns() - progress->start_ns;
    if (elapsed_ns < QUIET_NS || is_in_background())
        return;
    uint64_t rate = (uint64_t)((double)bytes * ((double)NS_PER_SECOND / (double)elapsed_ns));
    struct buffer line = {0};
    buffer_printf(&line, ERASE_LINE "%s, %s/s, %" PRIu64 " file%s done, %" PRIu64 " s",
                  excerpt_of_size(bytes).text, excerpt_of_size(rate).text, files, files == 1 ? "" : "s",
                  elapsed_ns / NS_PER_SECOND);
    /* A line that wraps could not be erased. */
    size_t columns = terminal_size(STDERR_FILENO).ws_col;
    size_t room = columns ? strlen(ERASE_LINE) + columns - 1 : line.size;
    (void)write_all(STDERR_FILENO, bytes_first(buffer_bytes(&line), room));
    buffer_fini(&line);
    progress->drawn = true;
}

void progress_erase(struct progress *progress)
{
    if (progress->drawn)
        (void)write_all(STDERR_FILENO, bytes_of(ERASE_LINE));
    progress->drawn = false;
}
