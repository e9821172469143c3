/* The value of `_template`: a message with its variable parts as `*`. */
#ifndef HAYRAKE_LAYOUTS_TEMPLATE_H
#define HAYRAKE_LAYOUTS_TEMPLATE_H

#include "server/layouts/syntax/arena.h"

/* A longer template ends in "..." instead. Its start is enough to tell one kind of message from another. */
#define TEMPLATE_MAX_BYTES 512

/* Of the first line of the message, or of the `event` if that has no message. NULL `data` if memory ran out.
 */
struct bytes template_of(struct text_arena *arena, struct bytes message, struct bytes event);

#endif
