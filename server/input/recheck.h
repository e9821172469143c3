/* The last step of a count: a second look at the tree, for a log rotation that ran through it. Files are
 * opened one after another, so a rotation between two of them can have lines counted twice or not at all,
 * though each file's own count is right. Appends and unrelated new files are no such change.
 *
 * One thread uses a recheck at a time, once every file's sighting is filled in. */
#ifndef HAYRAKE_INPUT_RECHECK_H
#define HAYRAKE_INPUT_RECHECK_H

#include "server/input/walk.h"

enum recheck_step {
    RECHECK_AGAIN,
    RECHECK_PROBLEM, /* the total cannot be trusted; nothing more need be looked at */
    RECHECK_DONE
};

/* False if all that was counted stood as it did at the start, so that the total is true of that moment. */
bool recheck_is_needed(const struct sightings *sightings);

struct recheck;

/* Takes the settings of the count's own walk. NULL when out of memory. */
struct recheck *recheck_new(const struct walk_settings *settings);
void recheck_free(struct recheck *recheck);

/* One short step. With a problem come its row's `path`, valid until recheck_free(), and `outcome`. */
enum recheck_step recheck_next(struct recheck *recheck, const char **path, struct outcome *outcome);
/* Once it is done: false if it needed sightings for which there was no memory. */
bool recheck_was_thorough(const struct recheck *recheck);

#endif
