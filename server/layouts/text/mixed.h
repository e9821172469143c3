/* Lines of another kind than their file's, as when a program changes to JSON, or a server mixes its access
 * log with its messages. Each is read in its own layout, and must not vanish into the event before it. */
#ifndef HAYRAKE_LAYOUTS_TEXT_MIXED_H
#define HAYRAKE_LAYOUTS_TEXT_MIXED_H

#include "server/layouts/text/text_layouts.h"

/* The layout that the line is in, among those that need no sample; or NULL. */
const struct layout *mixed_layout(struct scanner *scanner, struct bytes line);

/* For an event that does not fit its file's layout. If its first line is in another layout, drops the fields
 * found so far, scans it in that one, and tells whether it fits there. Free text fits only if it has a time.
 */
bool mixed_scan(struct scanner *scanner, struct bytes text);

/* Whether a line is surely an entry, and no part of a message. */
enum entry_kind {
    NO_ENTRY,
    ENTRY_OF_PAIRS,  /* logfmt with a time and a level */
    ENTRY_STRUCTURED /* JSON with either, or an access log's line */
};
enum entry_kind mixed_entry_kind(struct bytes line);
/* Whether it is such a line, or starts with a time. */
bool mixed_starts_entry(struct scanner *scanner, struct bytes line);

/* The `inspect` of a layout in which any line without a time continues an event. */
enum remark mixed_inspect(const struct layout *layout, struct scanner *scanner, struct bytes text);

#endif
