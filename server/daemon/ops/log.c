/* The log. The loop's thread fills one page while the writer's thread writes the other. */
#include "server/daemon/ops/log.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "server/system/clock.h"
#include "server/system/write.h"

enum {
    PAGE_BYTES = 1 << 20, /* a third of a second at 20,000 requests a second */
    GATHER_MS = 5,        /* between writes, so that a busy daemon does not wake the writer for every line */
    LAST_WRITE_SECONDS = 1
};

struct log_page {
    size_t size;
    char text[PAGE_BYTES];
};

/* There is one standard error, so there is one log. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t has_news = PTHREAD_COND_INITIALIZER;
static pthread_t writer;
static struct log_page pages[2], *filling = pages;
static bool is_silent, is_stopping;
static uint64_t dropped_lines, unreported_lines;

/* Called with the lock held. */
static bool append(struct bytes text)
{
    static time_t stamped_second;
    static char stamp[] = "1970-01-01T00:00:00.000Z ";
    enum {
        STAMP_BYTES = sizeof stamp - 1,
        FRACTION_AT = sizeof "1970-01-01T00:00:00." - 1
    };
    if (STAMP_BYTES + text.size + 1 > PAGE_BYTES - filling->size)
        return false;

    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    struct tm parts;
    if (now.tv_sec != stamped_second && gmtime_r(&now.tv_sec, &parts))
        (void)strftime(stamp, sizeof stamp, "%FT%T.000Z ", &parts);
    stamped_second = now.tv_sec;
    for (long digit = 2, ms = now.tv_nsec / (long)NS_PER_MS; digit >= 0; digit--, ms /= 10)
        stamp[FRACTION_AT + digit] = (char)('0' + ms % 10);

    char *end = mempcpy(mempcpy(filling->text + filling->size, stamp, STAMP_BYTES), text.data, text.size);
    *end = '\n';
    filling->size += STAMP_BYTES + text.size + 1;
    return true;
}

/* Waits for lines, and returns their page; NULL at the end. */
static struct log_page *turn_page(void)
{
    pthread_mutex_lock(&lock);
    while (filling->size == 0 && !is_stopping)
        pthread_cond_wait(&has_news, &lock);
    struct log_page *full = filling->size ? filling : NULL;
    filling = filling == pages ? pages + 1 : pages;
    filling->size = 0;
    if (unreported_lines) {
        char text[100];
        (void)snprintf(text, sizeof text,
                       "dropped %" PRIu64 " log lines: standard error was not read in time",
                       unreported_lines);
        append(bytes_of(text));
        unreported_lines = 0;
    }
    pthread_mutex_unlock(&lock);
    return full;
}

static void *write_pages(void *unused)
{
    struct timespec pause = clock_timespec(GATHER_MS * NS_PER_MS);
    for (struct log_page *page; (page = turn_page());) {
        (void)write_all(STDERR_FILENO, (struct bytes){(const uint8_t *)page->text, page->size});
        if (page->size < PAGE_BYTES / 8)
            nanosleep(&pause, NULL);
    }
    return unused;
}

void log_silence(void)
{
    is_silent = true;
}

bool log_start(struct error *error)
{
    int failure = pthread_create(&writer, NULL, write_pages, NULL);
    return !failure || error_set(error, "cannot start a thread: %s", strerror(failure));
}

bool log_stop(void)
{
    pthread_mutex_lock(&lock);
    is_stopping = true;
    pthread_mutex_unlock(&lock);
    pthread_cond_signal(&has_news);
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += LAST_WRITE_SECONDS;
    return pthread_timedjoin_np(writer, NULL, &deadline) == 0;
}

void log_line(struct bytes text)
{
    if (is_silent)
        return;
    pthread_mutex_lock(&lock);
    bool was_empty = filling->size == 0;
    if (!append(bytes_first(text, LOG_LINE_BYTES))) {
        dropped_lines++;
        unreported_lines++;
    }
    pthread_mutex_unlock(&lock);
    if (was_empty)
        pthread_cond_signal(&has_news);
}

void log_printf(const char *format, ...)
{
    char text[LOG_LINE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    log_line(bytes_of(text));
}

uint64_t log_dropped_lines(void)
{
    return dropped_lines;
}
