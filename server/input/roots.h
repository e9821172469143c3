/* The directories that a daemon may read, and opening that cannot leave them. Only read once built. */
#ifndef HAYRAKE_INPUT_ROOTS_H
#define HAYRAKE_INPUT_ROOTS_H

#include <errno.h>

#include "proto/base/error.h"
#include "proto/base/status.h"
#include "proto/base/string_list.h"

/* The `error_number` of an outcome for a path that leaves the roots. */
#define ROOTS_OUTSIDE EXDEV

struct roots;

/* `directories` holds at least one. NULL on failure. */
struct roots *roots_new(const struct string_list *directories, struct error *error);
/* Before they are shared: this root gives only its own entries, by their names, and no link leads into it. */
void roots_narrow(struct roots *roots, size_t index);
void roots_free(struct roots *roots);

size_t roots_count(const struct roots *roots);
/* An O_PATH descriptor, which stays the roots' own. */
int roots_descriptor(const struct roots *roots, size_t index);

/* Opens `path`, which is absolute or relative to the first root, following the links that stay inside the
 * roots. With NULL for `roots`, opens any path. On failure returns -1 and sets `outcome`; every path that
 * leaves the roots fails alike, whatever is there. */
int roots_open(const struct roots *roots, const char *path, int flags, struct outcome *outcome);
/* The same for a path that roots_open() has just opened. It is as confined, but saves the system call that
 * asks whether the root has been replaced. */
int roots_reopen(const struct roots *roots, const char *path, int flags, struct outcome *outcome);
/* Sets `outcome` from the errno value of an open that failed. */
void roots_explain_failure(int number, struct outcome *outcome);

#endif
