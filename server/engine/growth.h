/* --append-only, for a plain file. Its count goes on from a checkpoint, which is an offset at the start of an
 * event and the aggregate of all before it. The whole events are counted first, and become the next
 * checkpoint. What may be half written is counted after that, for this answer alone. For the worker that
 * holds the scan. */
#ifndef HAYRAKE_ENGINE_GROWTH_H
#define HAYRAKE_ENGINE_GROWTH_H

#include "server/engine/remembered.h"
#include "server/input/reader.h"

struct growth {
    bool is_followed;
    uint64_t resumed_at;      /* the scan's aggregate began with the counts of all before this */
    struct file_prefix whole; /* it ends where the last event that may be unfinished starts */
};

/* Whether the query and the file allow it. */
bool growth_may_follow(const struct scan *scan);
/* Sets the scan's `growth`, and puts the counts of any checkpoint in its aggregate, which is empty. */
void growth_begin(struct scan *scan, struct reader *reader);
/* Once the scan's aggregate holds the sound counts of `whole`, and nothing that follows can change them. */
void growth_save(struct scan *scan);

#endif
