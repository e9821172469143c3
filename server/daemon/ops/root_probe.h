/* Finds the roots that Landlock accepts a rule for and then denies all the same, as on file systems whose
 * inodes change from one look-up to the next. For the main thread, at the start. */
#ifndef HAYRAKE_OPS_ROOT_PROBE_H
#define HAYRAKE_OPS_ROOT_PROBE_H

#include <limits.h>
#include <stdbool.h>

/* What could be opened in a root before the process confined itself. */
struct root_probe {
    bool could_list;
    char file[NAME_MAX + 1]; /* or "" */
};

/* `root` is a descriptor, which stays the caller's. */
void root_probe_init(struct root_probe *probe, int root);
/* Whether something that could be opened then is denied now. */
bool root_probe_is_denied(const struct root_probe *probe, int root);

#endif
