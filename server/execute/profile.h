/* What is known of one file or member before its events are read: its name, its layout, and what a line must
 * hold to pass the conditions. It depends on the content's first PROFILE_SAMPLE_BYTES alone, so every thread
 * and every shard makes the same. Shared, and read-only but for one note. */
#ifndef HAYRAKE_EXECUTE_PROFILE_H
#define HAYRAKE_EXECUTE_PROFILE_H

#include "server/execute/event_plan.h"

/* One byte more than a layout looks at, which tells whether that was all. */
#define PROFILE_SAMPLE_BYTES (LAYOUT_SAMPLE_BYTES + 1)

/* What is known of a file or member apart from its bytes. It borrows its names. */
struct content {
    struct bytes path;
    struct bytes member; /* data is NULL unless it is an archive member */
    int64_t modified_s;  /* 0 if it has no mtime, as a pipe has none */
    uint64_t hole_bytes; /* the NULs before its text, from whose start the offsets of events count */
    bool is_growing;     /* more may follow its sample, however short that is */
};

struct content_profile {
    struct layout_profile *layout;
    struct buffer name; /* the value of `_file` */
    uint64_t hole_bytes;

    /* An event that passes the conditions holds one of the literals or one of the escapes, if there is any
     * literal. */
    size_t literal_count;
    struct literal literals[REQUIRED_TEXTS_MAX];
    void *literal_storage[REQUIRED_TEXTS_MAX];
    const char *escapes;

    /* The earliest time read so far that states no year, and so took it from the mtime; or INT64_MAX. */
    _Atomic int64_t least_guessed_s;
};

/* `sample` is the content's first PROFILE_SAMPLE_BYTES or more, or else all of it. `plan` and `query` outlive
 * the profile. NULL when out of memory. */
struct content_profile *profile_new(const struct event_plan *plan, const struct query *query,
                                    const struct content *content, struct bytes sample);
void profile_free(struct content_profile *profile);

/* Whether the query drops some events by their text, before their fields and times are read. With no
 * `profile`, whether it may. */
bool profile_skips_events(const struct content_profile *profile, const struct event_plan *plan);

/* What a layout is told of a name: its ending, under that of any compression or rotation. */
struct bytes profile_name_hint(struct bytes name);
/* Equal for two paths only if the same bytes give the same groups under both. */
uint64_t profile_name_digest(const struct event_plan *plan, struct bytes path, uint64_t seed);

#endif
