/* The progress line on a terminal's standard error. One thread uses it at a time. */
#ifndef HAYRAKE_CLI_PROGRESS_H
#define HAYRAKE_CLI_PROGRESS_H

#include "proto/base/bytes.h"

struct progress {
    uint64_t start_ns;
    bool drawn;
};

/* Whether standard error is a terminal that can redraw a line. */
bool progress_is_possible(void);

void progress_init(struct progress *progress);
/* Draws nothing while the work is still short, or from a background job. */
void progress_draw(struct progress *progress, uint64_t files, uint64_t bytes);
/* To be called before anything else is written. */
void progress_erase(struct progress *progress);

bool terminal_can_redraw(int fd);
/* The width of the terminal on `fd`, or 0. */
size_t terminal_columns(int fd);

#endif
