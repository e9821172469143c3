/* Reads NUL-separated paths as they arrive, so that a list of any length takes little memory. */
#ifndef HAYRAKE_INPUT_PATH_LIST_H
#define HAYRAKE_INPUT_PATH_LIST_H

#include "proto/base/buffer.h"
#include "server/input/file.h"

struct path_list {
    int descriptor;
    struct buffer unread;
    size_t taken; /* of `unread` */
    bool at_end;
};

enum path_list_step {
    PATH_LIST_PATH,
    PATH_LIST_NOT_YET, /* the writer is silent, or no whole path has come */
    PATH_LIST_END
};

/* "-" is standard input. A failure sets `outcome`, and leaves a list that is empty. */
void path_list_init(struct path_list *list, const char *name, struct outcome *outcome);
void path_list_fini(struct path_list *list);

/* `path` is valid until the next call. Waits a moment for the writer if `may_wait`. A problem with the list
 * ends it, and goes to `outcome`. */
enum path_list_step path_list_next(struct path_list *list, bool may_wait, const char **path,
                                   struct outcome *outcome);

#endif
