/* The hole of NULs at the start of a log, which `copytruncate` leaves if the writer keeps its offset. Safe on
 * any thread. */
#ifndef HAYRAKE_DECODE_HOLE_H
#define HAYRAKE_DECODE_HOLE_H

#include "server/input/file.h"

/* Each takes an offset in a sized file, and gives one up to which all the bytes from there are NULs. */

/* As far as the file system knows that, without a read. */
uint64_t hole_skip_sparse(const struct file *file, uint64_t from);
/* To the last NUL, unless that takes more reading than fits a short step, or a read fails. */
uint64_t hole_skip(const struct file *file, uint64_t from, struct outcome *outcome);

#endif
