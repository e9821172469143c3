/* What is said of the events that a stage could not take as they were. */
#ifndef HAYRAKE_MEASURE_EVENT_WARNINGS_H
#define HAYRAKE_MEASURE_EVENT_WARNINGS_H

#include "server/measure/stage.h"

/* After a span that had events: turns its sightings into warnings, and clears them. If times are needed and
 * cannot be read, the outcome becomes `unparsed`. */
void event_warnings_raise(struct stage *stage);
/* At the end of a row of that format: warns if the query asks for what the format's text leaves out. */
void event_warnings_raise_for_format(const struct query *query, const char *format,
                                     struct warnings *warnings);

#endif
