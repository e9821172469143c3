/* The stages that choose events. */
#ifndef HAYRAKE_EXECUTE_FILTER_H
#define HAYRAKE_EXECUTE_FILTER_H

#include "server/execute/stage.h"

/* Needs no fields: the profile's literal, and the conditions on lines. */
void filter_by_lines(struct stage *stage);
void filter_by_fields(struct stage *stage);
/* The window. An event with no time is outside every window and period. */
void filter_by_time(struct stage *stage);

#endif
