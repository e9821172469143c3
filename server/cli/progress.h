/* The progress line on a terminal's standard error. One thread uses it at a time. */
#ifndef HAYRAKE_CLI_PROGRESS_H
#define HAYRAKE_CLI_PROGRESS_H

#include <sys/ioctl.h>

#include "proto/base/bytes.h"

/* Set the first field, and zero the rest. */
struct progress {
    uint64_t start_ns;
    bool drawn;
};

/* Draws nothing while the work is still short, or from a background job. */
void progress_draw(struct progress *progress, uint64_t files, uint64_t bytes);
/* To be called before anything else is written. */
void progress_erase(struct progress *progress);

bool terminal_can_redraw(int fd);
/* Zeroed if it is not known. */
struct winsize terminal_size(int fd);

#endif
