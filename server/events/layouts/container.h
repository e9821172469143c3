/* What splitting needs of the container layout. */
#ifndef HAYRAKE_EVENTS_LAYOUTS_CONTAINER_H
#define HAYRAKE_EVENTS_LAYOUTS_CONTAINER_H

#include "server/events/layouts/arena.h"

/* The one line that a runtime would have written for the partial lines of one stream, with the time of the
 * first. It lies in the arena, and has NULL `data` if memory ran out. */
struct bytes container_join(struct text_arena *arena, struct bytes lines);

#endif
