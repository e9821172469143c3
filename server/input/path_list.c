/* Reads NUL-separated paths. Runs on the worker that holds the walk. */
#include "server/input/path_list.h"

#include <errno.h>
#include <unistd.h>

#include "server/input/local_file.h"
#include "server/input/place.h"

#define READ_BYTES (64 * KIB)
#define MAX_PATH_BYTES (64 * KIB)

void path_list_init(struct path_list *list, const char *name, struct outcome *outcome)
{
    *list = (struct path_list){0};
    struct place place = {name, .is_standard_input = strcmp(name, "-") == 0};
    list->descriptor = place_open(&place, NULL, FILE_OPEN_FLAGS, outcome);
    list->at_end = list->descriptor < 0;
}

void path_list_fini(struct path_list *list)
{
    if (list->descriptor >= 0)
        close(list->descriptor);
    buffer_fini(&list->unread);
}

/* False if nothing has come yet. */
static bool read_more(struct path_list *list, bool may_wait, struct outcome *outcome)
{
    buffer_consume(&list->unread, list->taken);
    list->taken = 0;
    struct output_buffer room = {buffer_reserve(&list->unread, READ_BYTES), READ_BYTES};
    size_t size = 0;
    if (!room.data)
        outcome_set_errno(outcome, ENOMEM);
    else if (list->unread.size > MAX_PATH_BYTES)
        outcome_set(outcome, STATUS_LIMIT,
                    "a path in the list is over 64 KiB; --files0-from needs a NUL after each");
    else
        list->at_end = !file_read_stream(list->descriptor, room, may_wait, &size, outcome);

    if (outcome->status != STATUS_OK) {
        list->at_end = true;
        buffer_truncate(&list->unread, 0);
    }
    buffer_commit(&list->unread, size);
    return size > 0 || list->at_end;
}

const char *path_list_next(struct path_list *list, bool may_wait, struct outcome *outcome)
{
    /* One read at most, or a list of nothing but NULs would never let the caller look at its stop. */
    for (bool has_read = false;;) {
        const char *next = buffer_text(&list->unread) + list->taken;
        size_t left = list->unread.size - list->taken, length = strnlen(next, left);
        if (length < left || (list->at_end && left > 0)) {
            list->taken += length + (length < left);
            if (length > 0)
                return next;
        } else if (list->at_end || has_read || !read_more(list, may_wait, outcome)) {
            return NULL;
        } else {
            has_read = true;
        }
    }
}
