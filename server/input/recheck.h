/* The last step of a count: a second look at the tree, for a log rotation that ran through it. Files are
 * opened one after another, so a rotation between two of them can have lines counted twice or not at all,
 * though each file's own count is right. Appends and unrelated new files are no such change.
 *
 * One thread uses a recheck at a time, once the snapshot is filled in. */
#ifndef HAYRAKE_INPUT_RECHECK_H
#define HAYRAKE_INPUT_RECHECK_H

#include "server/input/walk.h"

/* False if all that was counted stood as it did at the start, so that the total is true of that moment. */
bool recheck_is_needed(const struct tree_snapshot *snapshot);

struct recheck;

/* Takes the settings of the count's own walk. NULL when out of memory. */
struct recheck *recheck_new(const struct walk_settings *settings);
void recheck_free(struct recheck *recheck);

/* One short step. False once it has found a problem, or has nothing more to look at. */
bool recheck_step(struct recheck *recheck);
/* After that: the outcome and the `path` of a row to add, unless that is `ok`. If it found nothing but could
 * not look at every file that it needed to, the outcome is `changed`, or with --lenient there is a warning.
 */
const struct outcome *recheck_conclude(struct recheck *recheck, struct warnings *warnings, const char **path);

#endif
