/* Finds a CSV file's separator and header in its sample. */
#ifndef HAYRAKE_EVENTS_LAYOUTS_CSV_DETECT_H
#define HAYRAKE_EVENTS_LAYOUTS_CSV_DETECT_H

#include "server/events/layouts/profile.h"
#include "server/events/layouts/sample.h"

/* The `detect` of the CSV layout. Unless that is forced, a sample that is none leaves the profile as it is.
 */
bool csv_detect(struct profile *profile, const struct sample *sample);

#endif
