/* Tells when a new file holds a text that was counted in another, as after compression or copytruncate. Equal
 * text alone proves nothing, since two logs may hold the same lines, so the names and the fate of the other
 * file count too. */
#ifndef HAYRAKE_STANDING_COPIES_H
#define HAYRAKE_STANDING_COPIES_H

#include "server/standing/logs.h"

/* Whether the name is one that rotation gives, such as app.log.1, app.log.gz or app.1.log. */
bool copies_has_rotated_name(const char *path);

/* The log of which `log`, with nothing counted yet, is a copy; or NULL. In the first count of all, only a
 * file and its compressed form are taken for one. Failure shows in the text's outcome, here and below. */
struct log *copies_find_source(const struct logs *logs, const struct log *log, struct log_text *text,
                               bool is_first_count);
void copies_join(struct logs *logs, struct log *copy, struct log *source);

/* Moves the log's bookmark past what was counted in other copies of its text. */
void copies_catch_up(struct logs *logs, struct log *log, struct log_text *text);
/* Whether another copy is held open, so that a writer may still finish the last line there. */
bool copies_has_open_one(const struct logs *logs, const struct log *log, const struct log_text *text);

#endif
