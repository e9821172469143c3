/* Migrates the bookmarks of a saved state of version 1. They lie in a log's verbatim text, while a query that
 * reads events now counts a text that may differ from that. A bookmark has only hashes, so each is carried
 * over when a file with its text is next read. */
#ifndef HAYRAKE_FOLLOW_VERBATIM_H
#define HAYRAKE_FOLLOW_VERBATIM_H

#include "server/follow/logs.h"

/* Whether the log's place in `text` may be known only in the verbatim text. */
bool verbatim_is_needed(const struct logs *logs, const struct log *log, const struct log_text *text);
/* Moves a bookmark that fits the verbatim text to the same place in `text`. Failure shows in its outcome. */
bool verbatim_carry_over(struct logs *logs, struct log *log, struct log_text *text);

#endif
