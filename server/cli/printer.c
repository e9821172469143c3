/* Shows a result as it arrives. Rows come from the workers and progress from the main thread, under one lock.
 */
#include "server/cli/printer.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <langinfo.h>
#include <locale.h>
#include <poll.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "server/cli/output.h"
#include "server/cli/progress.h"
#include "server/cli/sql_report.h"
#include "server/system/clock.h"
#include "server/system/interrupt.h"
#include "server/system/write.h"
#include "server/views/causes.h"
#include "server/views/report.h"

/* A pipe's capacity. What is less waits for more rows, or for the next printer_progress(). */
#define FLUSH_BYTES (64 * KIB)

struct printer {
    pthread_mutex_t lock;
    struct report *report; /* or NULL with --sql */
    struct sql_report sql;
    struct buffer pending; /* of the document */
    struct buffer message; /* for standard error */
    struct causes causes;  /* told at the end, when their files are all known */
    bool has_rows;
    bool is_csv, is_tail;
    bool states_traffic; /* in the document */
    const struct example_rules *rules;
    bool may_explain_list; /* the paths come from a list, and nothing has been said of its form */

    struct printer_frame *frame;
    const char *output_path;
    struct output_file *file; /* or NULL for standard output */
    bool is_redirected;       /* events are streamed to a file, which a walk may come upon */
    bool reads_terminal;      /* progress would be drawn over what the user types */
    struct progress progress;

    bool failed;
    struct error failure; /* empty if there is nothing to say */
};

/* Options are read before there is a printer, so their warnings wait here. */
static struct string_list early_warnings;

static void on_drain(void *context);

static bool locale_is_utf8(void)
{
    locale_t locale = newlocale(LC_CTYPE_MASK, "", NULL);
    bool is_utf8 = locale && strcmp(nl_langinfo_l(CODESET, locale), "UTF-8") == 0;
    if (locale)
        freelocale(locale);
    return is_utf8;
}

bool printer_has_colours(const struct printer_settings *settings)
{
    const char *refusal = getenv("NO_COLOR");
    return settings->format == FORMAT_TEXT && !settings->output_path && !(refusal && refusal[0]) &&
           terminal_can_redraw(STDOUT_FILENO);
}

static struct report_style style_for(const struct heading *heading, const struct printer_settings *settings)
{
    struct report_style style = {
        .form = (enum report_form)settings->format,
        .only_standard_input = settings->only_standard_input,
        .histogram = settings->histogram,
    };
    if (style.form == REPORT_TEXT && !settings->output_path) {
        style.columns = terminal_size(STDOUT_FILENO).ws_col;
        style.is_terminal = isatty(STDOUT_FILENO);
        style.has_colours = printer_has_colours(settings);
        style.is_utf8 = style.is_terminal && heading->schema.key_count && locale_is_utf8();
    }
    return style;
}

static bool open_document(struct printer *printer, const struct heading *heading,
                          const struct printer_settings *settings, struct error *error)
{
    if (settings->output_path) {
        printer->file = output_file_new(settings->output_path, error);
        if (!printer->file)
            return false;
    }
    struct report_style style = style_for(heading, settings);
    style.drain = on_drain;
    style.context = printer;
    printer->sql = (struct sql_report){settings->sql, .deadline_ns = settings->deadline_ns};
    if (settings->sql)
        return sql_report_begin(&printer->sql, heading, &style, &printer->pending, error);
    printer->is_csv = style.form == REPORT_CSV && !heading->schema.examples.columns.count;
    printer->states_traffic = style.form == REPORT_JSON;
    printer->is_tail = heading->query->events.examples.tails;
    printer->rules = &heading->schema.examples;
    printer->report = report_new(heading, &style, &printer->pending);
    return printer->report || error_no_memory(error);
}

struct printer *printer_new(const struct heading *heading, const struct printer_settings *settings,
                            struct error *error)
{
    struct printer *printer = calloc(1, sizeof *printer);
    if (!printer) {
        (void)error_no_memory(error);
        return NULL;
    }
    pthread_mutex_init(&printer->lock, NULL);
    printer->frame = settings->frame;
    printer->output_path = settings->output_path;
    struct stat output;
    printer->is_redirected = heading->schema.examples.is_streamed && !settings->output_path &&
                             fstat(STDOUT_FILENO, &output) == 0 && S_ISREG(output.st_mode);
    /* A larger pipe wakes its reader less often. */
    if (heading->query->events.examples.show == QUERY_SHOW_ALL || heading->query->events.by.count > 0)
        (void)fcntl(STDOUT_FILENO, F_SETPIPE_SZ, (int)MIB);
    printer->may_explain_list = settings->has_path_list;
    printer->reads_terminal = settings->only_standard_input && isatty(STDIN_FILENO);
    printer->progress.start_ns = clock_now_ns();
    if (open_document(printer, heading, settings, error))
        return printer;
    printer_free(printer);
    return NULL;
}

/* A reader that has had enough, such as `head`, is no news to the user, so that has no words. */
static struct error explain_write(int failure, const char *path)
{
    struct error error = {0};
    if (failure != EPIPE)
        error_write(&error, "cannot write the result to %s: %s",
                    path ? excerpt_of(bytes_of(path)).text : "standard output", error_text_of(failure));
    return error;
}

static void check_write(struct printer *printer, int failure)
{
    if (!failure)
        return;
    printer->failed = true;
    printer->failure = explain_write(failure, printer->output_path);
}

static void flush(struct printer *printer, size_t size)
{
    if (printer->pending.failed && !printer->failed)
        printer->failed =
            !error_set(&printer->failure, "the result needs more memory than is left; raise --max-memory");
    if (printer->failed || size == 0)
        return;
    progress_erase(&printer->progress);
    int fd = printer->file ? output_file_fd(printer->file) : STDOUT_FILENO;
    struct bytes ready = bytes_first(buffer_bytes(&printer->pending), size);
    if (printer->frame && !printer->file)
        buffer_add(&printer->frame->document, ready);
    else
        check_write(printer, write_all(fd, ready));
    buffer_consume(&printer->pending, size);
}

/* Whole lines only, since standard error may share the screen or the file. */
static void flush_lines(struct printer *printer)
{
    const char *text = buffer_text(&printer->pending);
    const char *last = memrchr(text, '\n', printer->pending.size);
    flush(printer, last ? (size_t)(last - text) + 1 : 0);
}

/* Once a write has failed, the rest is not worth making. */
static void on_drain(void *context)
{
    struct printer *printer = context;
    flush(printer, printer->pending.size);
    printer->pending.failed |= printer->failed;
}

static void tell(struct printer *printer, const char *kind, const char *text)
{
    struct buffer line = {0}, *out = printer->frame ? &printer->frame->messages : &line;
    buffer_printf(out, "hayrake: %s%s\n", kind, text);
    progress_erase(&printer->progress);
    (void)write_all(STDERR_FILENO, buffer_bytes(&line));
    buffer_fini(&line);
}

/* Tells what was written to `message`, and empties that. */
static void tell_message(struct printer *printer)
{
    tell(printer, "", buffer_text(&printer->message));
    buffer_truncate(&printer->message, 0);
}

/* A list with a path to a line, as find writes without -print0, reads as one path that does not exist. */
static void explain_list(struct printer *printer, const struct row *row)
{
    if (!printer->may_explain_list || row->status != STATUS_UNREADABLE || row->path.size == 0 ||
        !memchr(row->path.data, '\n', row->path.size))
        return;
    printer->may_explain_list = false;
    tell(printer, "warning: ",
         "--files0-from takes a newline as part of a path; end each with a NUL, as find -print0 does");
}

static void show_row(struct printer *printer, const struct row *row)
{
    /* A list of paths or a followed link can lead to the output, unknown before the run. */
    if (printer->file && !row->server.data &&
        !output_file_check_apart(printer->file, row->path, &printer->failure)) {
        printer->failed = true;
        return;
    }
    printer->has_rows = true;
    if (printer->report)
        report_row(printer->report, row);
    else
        sql_report_row(&printer->sql, row);
    bool has_problem = !status_is_complete(row->status) && !causes_take(&printer->causes, row);
    if (has_problem || printer->pending.size >= FLUSH_BYTES || printer->pending.failed)
        flush_lines(printer);
    if (has_problem) {
        report_add_problem(&printer->message, row);
        tell_message(printer);
        explain_list(printer, row);
    }
}

bool printer_row(struct printer *printer, const struct row *row)
{
    pthread_mutex_lock(&printer->lock);
    if (!printer->failed)
        show_row(printer, row);
    bool good = !printer->failed;
    pthread_mutex_unlock(&printer->lock);
    return good;
}

bool printer_examples(struct printer *printer, struct example_run run)
{
    pthread_mutex_lock(&printer->lock);
    printer->has_rows = true;
    if (printer->is_redirected && !printer->failed && run.origin.path.size > 0)
        printer->failed = !output_check_no_feedback(run.origin.path, &printer->failure);
    for (struct example example;
         !printer->failed && !printer->pending.failed && example_run_take(&run, printer->rules, &example);)
        report_example(printer->report, &example);
    if (printer->is_tail || printer->pending.failed)
        flush_lines(printer);
    bool good = !printer->failed;
    pthread_mutex_unlock(&printer->lock);
    return good;
}

bool printer_example(struct printer *printer, const struct example *example)
{
    pthread_mutex_lock(&printer->lock);
    printer->has_rows = true;
    report_example(printer->report, example);
    bool good = !printer->failed;
    pthread_mutex_unlock(&printer->lock);
    return good;
}

void printer_warning(struct printer *printer, const char *text)
{
    pthread_mutex_lock(&printer->lock);
    flush_lines(printer);
    tell(printer, "warning: ", text);
    pthread_mutex_unlock(&printer->lock);
}

/* A tail may have nothing to write for days after its reader has gone. */
static void check_reader(struct printer *printer)
{
    struct pollfd output = {.fd = STDOUT_FILENO};
    if (poll(&output, 1, 0) > 0 && !printer->failed)
        check_write(printer, EPIPE);
}

bool printer_shows_progress(const struct printer *printer)
{
    return !printer->is_tail && !printer->reads_terminal && terminal_can_redraw(STDERR_FILENO);
}

bool printer_progress(struct printer *printer, uint64_t files, uint64_t bytes)
{
    /* A worker may hold the lock for as long as the output is blocked. */
    if (pthread_mutex_trylock(&printer->lock) != 0)
        return true;
    if (printer->has_rows)
        flush_lines(printer);
    if (printer->is_tail)
        check_reader(printer);
    if (printer_shows_progress(printer))
        progress_draw(&printer->progress, files, bytes);
    bool good = !printer->failed;
    pthread_mutex_unlock(&printer->lock);
    return good;
}

static void tell_of_causes(struct printer *printer)
{
    for (size_t i = 0; i < printer->causes.count; i++) {
        causes_describe(&printer->causes, i, &printer->message);
        tell_message(printer);
    }
}

static void tell_of_skipped(struct printer *printer, const struct summary *summary)
{
    uint64_t count = summary->statuses[STATUS_SKIPPED];
    if (count) {
        buffer_printf(&printer->message, "skipped %" PRIu64 " %s", count,
                      count == 1 ? "entry (a link, FIFO, socket or device)"
                                 : "entries (links, FIFOs, sockets or devices)");
        tell_message(printer);
    }
    if (summary_only_skipped(summary))
        tell(printer, "", summary_problem(summary));
}

static void tell_of_traffic(struct printer *printer, struct traffic fetched)
{
    if (fetched.requests == 0 || printer->states_traffic)
        return;
    buffer_printf(&printer->message, "fetched %s in %" PRIu64 " request%s",
                  excerpt_of_size(fetched.bytes).text, fetched.requests, fetched.requests == 1 ? "" : "s");
    tell_message(printer);
}

static bool was_told_early(struct bytes warning)
{
    for (size_t i = 0; i < early_warnings.count; i++) {
        if (bytes_equal(early_warnings.items[i], warning))
            return true;
    }
    return false;
}

/* The last of them, about fields that no event has, are errors. */
static void tell_of_warnings(struct printer *printer, const struct summary *summary)
{
    const struct string_list *warnings = &summary->warnings;
    for (size_t i = 0; i < warnings->count; i++) {
        bool is_error = i + summary->unknown_fields.count >= warnings->count;
        if (is_error || printer->frame || !was_told_early(warnings->items[i]))
            tell(printer, is_error ? "" : "warning: ", string_list_text(warnings, i));
    }
}

/* CSV has no row for the rest, since no key could tell it from a group. */
static void tell_of_cut(struct printer *printer, const struct summary *summary)
{
    const struct table *table = summary->table;
    if (!printer->is_csv || !table || table->row_count == table->group_count)
        return;
    buffer_printf(&printer->message,
                  "warning: the CSV has %zu of %" PRIu64 " groups, and no row for the rest; "
                  "text and JSON have one, or leave out --top",
                  table->row_count, table->group_count);
    tell_message(printer);
}

/* False if the query did not end. */
static bool tell_of_sql(struct printer *printer)
{
    const struct string_list *warnings = &printer->sql.answer.warnings;
    for (size_t i = 0; i < warnings->count; i++)
        tell(printer, "warning: ", string_list_text(warnings, i));
    const struct row row = sql_report_outcome(&printer->sql);
    if (row.status == STATUS_OK)
        return true;
    report_add_problem(&printer->message, &row);
    tell_message(printer);
    return false;
}

static enum exit_status finish(struct printer *printer, const struct summary *summary)
{
    for (size_t i = 0; i < summary->late_doubts.count && !printer->failed; i++) {
        struct row row = summary_late_row(summary, i);
        show_row(printer, &row);
    }
    progress_erase(&printer->progress);
    if (printer->report)
        report_end(printer->report, summary);
    else if (!printer->failed)
        printer->failed = !sql_report_end(&printer->sql, summary, &printer->failure);
    flush(printer, printer->pending.size);
    bool is_dropped = printer->frame && printer->frame->follows_another && interrupt_reason();
    if (printer->file && !printer->failed && !is_dropped)
        check_write(printer, output_file_commit(printer->file));
    if (printer->failed)
        return printer_fail(&printer->failure);
    tell_of_causes(printer);
    tell_of_cut(printer, summary);
    bool has_ended = tell_of_sql(printer);
    tell_of_warnings(printer, summary);
    tell_of_skipped(printer, summary);
    tell_of_traffic(printer, summary->fetched);
    for (size_t i = 0; i < summary->failures.count; i++)
        tell(printer, "", string_list_text(&summary->failures, i));
    if (summary->failures.count > 0)
        return EXIT_FAILED;
    return has_ended && summary_is_complete(summary) ? EXIT_COMPLETE : EXIT_INCOMPLETE;
}

enum exit_status printer_end(struct printer *printer, const struct summary *summary)
{
    pthread_mutex_lock(&printer->lock);
    enum exit_status status = finish(printer, summary);
    pthread_mutex_unlock(&printer->lock);
    return status;
}

void printer_free(struct printer *printer)
{
    if (!printer)
        return;
    progress_erase(&printer->progress);
    report_free(printer->report);
    sql_report_fini(&printer->sql);
    output_file_free(printer->file);
    buffer_fini(&printer->pending);
    buffer_fini(&printer->message);
    causes_fini(&printer->causes);
    pthread_mutex_destroy(&printer->lock);
    free(printer);
}

enum exit_status printer_fail(const struct error *error)
{
    if (error->text[0])
        (void)fprintf(stderr, "hayrake: %s\n%s", error->text, error->mark);
    return EXIT_CANNOT_RUN;
}

enum exit_status printer_show_text(struct buffer *text)
{
    int failure = text->failed ? ENOMEM : write_all(STDOUT_FILENO, buffer_bytes(text));
    buffer_fini(text);
    struct error error = explain_write(failure, NULL);
    return failure ? printer_fail(&error) : EXIT_COMPLETE;
}

void printer_warn(const char *format, ...)
{
    struct error warning;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(warning.text, sizeof warning.text, format, arguments);
    va_end(arguments);
    (void)fprintf(stderr, "hayrake: warning: %s\n", warning.text);
    if (early_warnings.count < WARNINGS_MAX)
        (void)string_list_add(&early_warnings, bytes_of(warning.text));
}

const struct string_list *printer_warnings(void)
{
    return &early_warnings;
}
