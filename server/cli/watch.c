/* Repeats a count, and shows each result once it is whole. On a terminal it takes the place of the last, and
 * otherwise it follows it. Runs on the main thread. */
#include "server/cli/command.h"

#include <unistd.h>

#include "server/cli/progress.h"
#include "server/system/clock.h"
#include "server/system/interrupt.h"
#include "server/system/write.h"

/* A line that wrapped would push the first off the screen, so wrapping is off while a frame is drawn. */
#define BEGIN_FRAME "\033[?7l\033[H"
#define END_FRAME "\033[J\033[?7h"
#define CLEAR_SCREEN "\033[H\033[2J"
#define CLEAR_LINE "\033[K"

enum {
    DEFAULT_ROWS = 24,
    OWN_ROWS = 3 /* the title, the blank line under it, and the cursor's */
};

struct watch {
    struct command *command;
    command_round *count;
    void *context;
    struct printer_frame frame;
    bool is_text, redraws;
    struct buffer screen;
};

static void add_title(struct watch *watch)
{
    time_t now = time(NULL);
    struct tm local;
    char clock[sizeof "00:00:00"] = "";
    if (localtime_r(&now, &local))
        (void)strftime(clock, sizeof clock, "%H:%M:%S", &local);
    buffer_printf(&watch->screen, CLEAR_LINE "Every %g s, last at %s\n" CLEAR_LINE "\n",
                  (double)watch->command->watch_ms / 1000, clock);
}

/* What does not fit is left out of the middle, since the total and the messages come last. */
static void add_lines(struct buffer *screen, struct bytes rest, size_t room)
{
    size_t count = 0;
    for (size_t i = 0; i < rest.size; i++)
        count += rest.data[i] == '\n';
    size_t hidden = count > room ? count - room + 1 : 0, first_hidden = (count - hidden) * 2 / 3;
    for (size_t i = 0; i < count; i++) {
        size_t size = (size_t)((const uint8_t *)memchr(rest.data, '\n', rest.size) - rest.data) + 1;
        if (hidden && i == first_hidden)
            buffer_printf(screen, CLEAR_LINE "(%zu lines do not fit)\n", hidden);
        if (i < first_hidden || i >= first_hidden + hidden) {
            buffer_add_text(screen, CLEAR_LINE);
            buffer_add(screen, bytes_first(rest, size));
        }
        rest = bytes_after(rest, size);
    }
}

static void draw(struct watch *watch)
{
    struct printer_frame *frame = &watch->frame;
    size_t rows = terminal_size(STDOUT_FILENO).ws_row;
    rows = rows ? rows : DEFAULT_ROWS;
    if (isatty(STDERR_FILENO)) {
        buffer_add(&frame->document, buffer_bytes(&frame->messages));
        buffer_truncate(&frame->messages, 0);
    }
    buffer_add_text(&watch->screen, frame->follows_another ? BEGIN_FRAME : CLEAR_SCREEN BEGIN_FRAME);
    add_title(watch);
    add_lines(&watch->screen, buffer_bytes(&frame->document), rows > OWN_ROWS + 2 ? rows - OWN_ROWS : 2);
    buffer_add_text(&watch->screen, END_FRAME);
}

/* False if it could not be written. */
static bool show(struct watch *watch)
{
    struct printer_frame *frame = &watch->frame;
    if (watch->redraws)
        draw(watch);
    else if (watch->is_text && frame->follows_another)
        buffer_insert(&frame->document, 0, bytes_of("\n"));
    watch->screen.failed |= frame->document.failed;
    enum exit_status status = printer_show_text(watch->redraws ? &watch->screen : &frame->document);
    (void)write_all(STDERR_FILENO, buffer_bytes(&frame->messages));
    frame->follows_another = true;
    return status == EXIT_COMPLETE;
}

static enum exit_status count_once(struct watch *watch)
{
    struct query *query = &watch->command->query;
    struct printer_settings printing = watch->command->printing;
    printing.frame = &watch->frame;
    printing.deadline_ns = query->timeout_ms ? clock_now_ns() + query->timeout_ms * NS_PER_MS : 0;
    buffer_truncate(&watch->frame.document, 0);
    buffer_truncate(&watch->frame.messages, 0);
    struct error error;
    if (query_reads_events(query) && !query_settle_times(query, time_now_ns(), &error))
        return printer_fail(&error);
    return watch->count(watch->context, &printing);
}

/* A signal just before a sleep is noticed after it, so no sleep is long. */
static void sleep_until(uint64_t end_ns)
{
    for (uint64_t now_ns; !interrupt_reason() && (now_ns = clock_now_ns()) < end_ns;) {
        struct timespec until =
            clock_timespec(end_ns - now_ns < NS_PER_SECOND ? end_ns : now_ns + NS_PER_SECOND);
        (void)clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
    }
}

/* A later round that cannot run, as when a daemon is restarting, has said why, and is tried again. */
static enum exit_status repeat(struct watch *watch)
{
    enum exit_status last = EXIT_INCOMPLETE;
    do {
        uint64_t next_ns = clock_now_ns() + watch->command->watch_ms * NS_PER_MS;
        enum exit_status status = count_once(watch);
        if (watch->frame.follows_another && interrupt_reason())
            break;
        if (status == EXIT_CANNOT_RUN && !watch->frame.follows_another)
            return status;
        if (status != EXIT_CANNOT_RUN && !show(watch))
            return EXIT_CANNOT_RUN;
        last = status;
        sleep_until(next_ns);
    } while (!interrupt_reason());
    return last;
}

enum exit_status watch_run(struct command *command, command_round *count, void *context)
{
    const struct printer_settings *printing = &command->printing;
    struct watch watch = {command, count, .context = context};
    watch.is_text = !printing->output_path && printing->format == FORMAT_TEXT;
    watch.redraws = watch.is_text && terminal_can_redraw(STDOUT_FILENO);
    interrupt_catch(NULL);
    enum exit_status status = repeat(&watch);
    buffer_fini(&watch.frame.document);
    buffer_fini(&watch.frame.messages);
    buffer_fini(&watch.screen);
    return status;
}
