/* The directories and the URLs that a daemon may read, and opening that cannot leave them. Only read once
 * built. */
#ifndef HAYRAKE_INPUT_ROOTS_H
#define HAYRAKE_INPUT_ROOTS_H

#include <errno.h>

#include "proto/base/buffer.h"
#include "proto/base/error.h"
#include "proto/base/status.h"
#include "proto/base/string_list.h"

/* The `error_number` of an outcome for a path that leaves the roots. */
#define ROOTS_OUTSIDE EXDEV

struct roots;

/* `names` holds at least one, and outlives the roots. NULL on failure. */
struct roots *roots_new(const struct string_list *names, struct error *error);
/* Before they are shared: this directory gives only its own entries, by their names, and no link leads into
 * it. */
void roots_narrow(struct roots *roots, size_t index);
void roots_free(struct roots *roots);

/* Of the roots that are directories, which are all that an index counts. */
size_t roots_count(const struct roots *roots);
const char *roots_name(const struct roots *roots, size_t index);
/* An O_PATH descriptor, which stays the roots' own. */
int roots_descriptor(const struct roots *roots, size_t index);

bool roots_are_all_local(const struct roots *roots);
/* In these five, `roots` may be NULL. The first tells whether `path` is a URL, or is relative to one. */
bool roots_lead_to_url(const struct roots *roots, const char *path);
/* Refuses such a path for `feature`, which has to watch its files. */
bool roots_check_local(const struct roots *roots, const char *path, const char *feature, struct error *error);
/* The same for each path of a --tail. */
bool roots_check_tail(const struct roots *roots, const struct string_list *paths, struct error *error);
/* Adds the URL that such a path stands for. False, with `outcome` set, if that is outside the roots. */
bool roots_resolve_url(const struct roots *roots, const char *path, struct buffer *url,
                       struct outcome *outcome);
bool roots_check_url(const struct roots *roots, const char *url, struct outcome *outcome);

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
