/* Folds the `unparsed` rows that have one cause, so that hundreds of like files get one message. A row from a
 * daemon or a stored result has only its detail, so causes are told apart by their words, without counts,
 * places and quoted examples. One thread uses a list at a time. */
#ifndef HAYRAKE_VIEWS_CAUSES_H
#define HAYRAKE_VIEWS_CAUSES_H

#include "server/result/result.h"

#define CAUSES_MAX 64

/* A zeroed list is empty. */
struct causes {
    struct cause *items;
    size_t count;
};

void causes_fini(struct causes *causes);

/* Takes the row, to be described later. False if it needs a message of its own: it has another status, it
 * stands for no file's content, or there is no room for its cause. */
bool causes_take(struct causes *causes, const struct row *row);
/* Adds "PATH (and N other files like it): unparsed: DETAIL" of the first row of a cause, escaped. */
void causes_describe(const struct causes *causes, size_t place, struct buffer *out);

#endif
