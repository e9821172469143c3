/* What is said of the events that a stage could not take as they were. */
#ifndef HAYRAKE_EXECUTE_EVENT_WARNINGS_H
#define HAYRAKE_EXECUTE_EVENT_WARNINGS_H

#include "server/execute/stage.h"

/* After a span: turns its sightings and its reader's remarks into warnings and doubts, and clears the
 * sightings. Tells whether it is in doubt where the events are. */
bool event_warnings_raise(struct stage *stage, bool has_events);

#endif
