/* Shows a result as it arrives: the document on standard output, problems and progress on standard error. A
 * local run, a daemon's answer and a merge all end here. Safe on any thread. */
#ifndef HAYRAKE_CLI_PRINTER_H
#define HAYRAKE_CLI_PRINTER_H

#include "server/result/result.h"

enum exit_status {
    EXIT_COMPLETE,
    EXIT_INCOMPLETE,
    EXIT_CANNOT_RUN,
    EXIT_FAILED /* a --fail-if holds */
};

/* Holds all that a printer would write to standard output and standard error, apart from its progress. */
struct printer_frame {
    struct buffer document, messages;
    bool follows_another; /* so an interrupted result does not replace the one in --output */
};

struct printer_settings {
    enum result_format format;
    bool only_standard_input;
    bool histogram;
    bool has_path_list;          /* --files0-from */
    const char *output_path;     /* --output: replaced in one step when the result is whole; or NULL */
    struct printer_frame *frame; /* or NULL */
    const char *sql;             /* --sql, whose answer is shown in place of the result; or NULL */
    uint64_t deadline_ns;        /* for that, or 0 */
};

struct printer;

/* `heading` must outlive the printer. Writes nothing before the first row or the end. NULL on
 * failure. */
struct printer *printer_new(const struct heading *heading, const struct printer_settings *settings,
                            struct error *error);
/* False once a write has failed, when there is no point in going on. */
bool printer_row(struct printer *printer, const struct row *row);
/* For a query that streams its examples. These two return as printer_row() does. */
bool printer_examples(struct printer *printer, struct example_run run);
bool printer_example(struct printer *printer, const struct example *example);
/* For what a tail has to say while it runs. `text` is safe to show. */
void printer_warning(struct printer *printer, const char *text);
/* To be called about ten times a second. It writes the rows that wait, and draws the progress line, though
 * only on a terminal and when the work has been long. False once a write has failed. */
bool printer_progress(struct printer *printer, uint64_t files, uint64_t bytes);
/* Whether text with these settings gets colours. */
bool printer_has_colours(const struct printer_settings *settings);
/* Whether printer_progress() would ever draw. */
bool printer_shows_progress(const struct printer *printer);
enum exit_status printer_end(struct printer *printer, const struct summary *summary);
void printer_free(struct printer *printer);

/* Writes `text` to standard output, and leaves it empty. */
enum exit_status printer_show_text(struct buffer *text);
/* Prints "hayrake: ERROR", unless that is empty, and returns EXIT_CANNOT_RUN. */
enum exit_status printer_fail(const struct error *error);
/* Prints "hayrake: warning: ...". Users' text enters it through excerpt_of(). For the main thread, before the
 * count starts. */
__attribute__((format(printf, 1, 2))) void printer_warn(const char *format, ...);
/* What printer_warn() has said, which the result should hold too. It is not printed again. */
const struct string_list *printer_warnings(void);

#endif
