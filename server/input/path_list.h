/* Reads NUL-separated paths as they arrive, so that a list of any length takes little memory. */
#ifndef HAYRAKE_INPUT_PATH_LIST_H
#define HAYRAKE_INPUT_PATH_LIST_H

#include "proto/base/buffer.h"
#include "proto/base/status.h"

struct path_list {
    int descriptor;
    struct buffer unread;
    size_t taken; /* of `unread` */
    bool at_end;  /* of the input */
};

/* "-" is standard input. A failure sets `outcome`, and leaves a list that is empty. */
void path_list_init(struct path_list *list, const char *name, struct outcome *outcome);
void path_list_fini(struct path_list *list);

/* The next path, valid until the next call; or NULL if no whole one has come yet, or none is left, which
 * `at_end` then tells. Waits a moment for the writer if `may_wait`. A problem with the list ends it, and goes
 * to `outcome`. */
const char *path_list_next(struct path_list *list, bool may_wait, struct outcome *outcome);

#endif
