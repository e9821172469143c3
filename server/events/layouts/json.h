/* What other layouts use of the JSON layout. */
#ifndef HAYRAKE_EVENTS_LAYOUTS_JSON_H
#define HAYRAKE_EVENTS_LAYOUTS_JSON_H

#include "server/events/layouts/scanner.h"

/* The longest key, with the keys around it and their dots, that can be a field. */
#define JSON_MAX_PATH_BYTES 1024

/* Gives the scanner the fields of the object that `text` is, or those before its fault. */
bool json_scan_object(struct scanner *scanner, struct bytes text);

/* Whether the text starts as an array of objects does, or an object that is spread over lines. */
bool json_is_document(struct bytes text);

#endif
