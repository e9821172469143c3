/* The part of a walk that goes through URLs, for this folder alone. It takes several before it lists the
 * first, so that their first requests are in flight together. */
#ifndef HAYRAKE_INPUT_REMOTE_WALK_H
#define HAYRAKE_INPUT_REMOTE_WALK_H

#include "server/input/s3/s3_listing.h"
#include "server/input/walk.h"

/* A zeroed one has no URL. */
struct remote_walk {
    struct queued_url *first, *last;
    size_t count;
};

/* Whether it should take a step before it gets another URL. */
bool remote_walk_is_full(const struct remote_walk *walk, const struct walk_settings *settings);
/* For a path that is remote, or that the roots make so. False when out of memory. */
bool remote_walk_add(struct remote_walk *walk, const struct walk_settings *settings, const char *path);
/* As walk_next(), for a walk that has a URL. With an object, `name` is what lies below that URL. */
enum walk_step remote_walk_next(struct remote_walk *walk, const struct walk_settings *settings,
                                struct walk_entry *entry, struct bytes *name);
void remote_walk_fini(struct remote_walk *walk);

#endif
