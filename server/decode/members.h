/* An archive layer: the regular members of a tar or a zip, and of any more that follow it, each as a source.
 * It reads its input to the end, since an outer checksum comes last. */
#ifndef HAYRAKE_DECODE_MEMBERS_H
#define HAYRAKE_DECODE_MEMBERS_H

#include "server/decode/budget.h"
#include "server/decode/detect.h"
#include "server/decode/feed.h"
#include "server/system/stop.h"

enum members_step {
    MEMBERS_FOUND,
    MEMBERS_AGAIN, /* nothing yet, so that one call stays short */
    MEMBERS_WAIT,  /* for memory */
    MEMBERS_END
};

struct members;

/* Borrows everything. `kind` is KIND_TAR or KIND_ZIP. NULL when out of memory. */
struct members *members_new(struct feed *feed, enum format_kind kind, struct account *account,
                            struct stop *stop);
void members_free(struct members *members);

/* Moves towards the next member, past whatever is unread of the last. `name` is valid until the next call. */
enum members_step members_next(struct members *members, struct bytes *name);

/* The content of the member that was found last. It lends. */
struct source *members_content(struct members *members);

/* After MEMBERS_END: how the archive itself ended. */
const struct outcome *members_outcome(const struct members *members);

#endif
