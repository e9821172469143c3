/* What other layouts use of the JSON layout. */
#ifndef HAYRAKE_LAYOUTS_JSON_JSON_H
#define HAYRAKE_LAYOUTS_JSON_JSON_H

#include "server/layouts/json/records.h"
#include "server/layouts/scan/scanner.h"

layout_detector json_detect;
/* As it reads a line with no sample. */
extern const struct layout *const json_layout;

/* Gives the scanner the fields of the object that `text` is, or those before its fault. */
bool json_scan_object(struct scanner *scanner, struct bytes text);

/* The layout of documents whose records lie where `rules` say, which outlive it. NULL when out of memory. */
const struct layout *json_open_document(struct bound_profile *profile, const struct record_rules *rules);

/* Fills in the profile's `inner_events`. */
void json_find_inner_events(struct bound_profile *profile, const struct sample *sample);

/* Whether the object, which may be cut short, has a time or a level of its own. */
bool json_is_event(struct bytes object);

#endif
