/* The log on standard error. A thread of its own writes it, so a reader that stalls costs lines, which are
 * counted, and never time or memory. Lines may come from any thread. */
#ifndef HAYRAKE_OPS_LOG_H
#define HAYRAKE_OPS_LOG_H

#include "proto/base/bytes.h"
#include "proto/base/error.h"

/* Longer lines are cut. */
#define LOG_LINE_BYTES 4096

/* Before any other call: the log is to keep nothing. */
void log_silence(void);
bool log_start(struct error *error);
/* Writes what is left. False if standard error would not take it in time, and the thread still runs. */
bool log_stop(void);

/* Adds the time and the newline. Clients' text must be escaped already. */
void log_line(struct bytes text);
__attribute__((format(printf, 1, 2))) void log_printf(const char *format, ...);

uint64_t log_dropped_lines(void);

#endif
