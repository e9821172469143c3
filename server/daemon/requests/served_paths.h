/* The files and directories that hayrake --web was given. Built at the start, then only read. */
#ifndef HAYRAKE_REQUESTS_SERVED_PATHS_H
#define HAYRAKE_REQUESTS_SERVED_PATHS_H

#include "server/input/roots.h"

/* Zeroed, it is empty. */
struct served_paths {
    struct string_list names;
    /* The directories among them, and those of the files. Empty if other daemons have the files. */
    struct string_list roots;
    bool has_files; /* so the roots hold more than is served */
};

/* Adds a URL, or a local file or directory under its absolute name. */
bool served_paths_add(struct served_paths *served, const char *path, struct error *error);
/* NULL on failure. The directory of a file is a narrow root, unless it is served too. */
struct roots *served_paths_open_roots(const struct served_paths *served, struct error *error);
void served_paths_fini(struct served_paths *served);

/* Fills an empty list of `paths` with all that is served, and refuses a path that only a file's root holds.
 */
bool served_paths_admit(const struct served_paths *served, struct string_list *paths, struct error *error);

#endif
