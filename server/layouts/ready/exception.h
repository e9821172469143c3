/* The value of `_exception`. */
#ifndef HAYRAKE_LAYOUTS_READY_EXCEPTION_H
#define HAYRAKE_LAYOUTS_READY_EXCEPTION_H

#include "server/layouts/syntax/arena.h"

/* The type of the outermost exception that a message or a stack trace reports, or NULL `data`. */
struct bytes exception_in(struct bytes text);

/* From an event's hidden fields, any of which may be missing, and its whole text. The key for the type comes
 * first, then the key for the stack trace, and then the message, or the whole text if that is prose. */
struct bytes exception_of(struct text_arena *arena, struct bytes type, struct bytes trace,
                          struct bytes message, struct bytes event);

#endif
