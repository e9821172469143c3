/* Entries of another kind in a log of text or syslog, as when a program changes to JSON or a server mixes its
 * access log with its messages. They have no time at the usual place, and must not vanish into the event
 * before them as a stack trace does. */
#ifndef HAYRAKE_EVENTS_LAYOUTS_FOREIGN_ENTRY_H
#define HAYRAKE_EVENTS_LAYOUTS_FOREIGN_ENTRY_H

#include "server/events/layouts/scanner.h"

/* Whether the line is surely an entry: an access log's, or JSON or logfmt with both a time and a level. */
bool foreign_entry_starts(struct bytes line);

/* If the event starts with such a line, gives the scanner that line's fields and time. */
bool foreign_entry_scan(struct scanner *scanner, struct bytes text);

/* Whether the later lines of an event look like entries that have no time, and not like a stack trace. */
bool foreign_entries_suspected(struct bytes text);

#endif
