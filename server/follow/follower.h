/* Keeps the counters of one standing query up with its files. Each pass lists the files, and reads what is
 * new in those that have changed. One thread uses a follower at a time. */
#ifndef HAYRAKE_FOLLOW_FOLLOWER_H
#define HAYRAKE_FOLLOW_FOLLOWER_H

#include "server/follow/logs.h"
#include "server/follow/new_lines.h"

#define SECONDS_NS(seconds) ((int64_t)NS_PER_SECOND * (seconds))
/* After this long without a change, a file is taken as written. */
#define LOG_QUIET_NS SECONDS_NS(1)

/* Why lines may have been lost. The order is that of the saved state. */
enum loss_cause {
    LOSS_TRUNCATED,
    LOSS_VANISHED,
    LOSS_LEFT_OUT,
    LOSS_STATE,
    LOSS_CAUSES_OF_VERSION_1,
    LOSS_COPY = LOSS_CAUSES_OF_VERSION_1,
    LOSS_EDITED,
    LOSS_CAUSES
};
extern const char *const loss_cause_names[LOSS_CAUSES];

/* All that it points to outlives the follower. */
struct follower_settings {
    const struct standing_query *standing;
    const struct roots *roots;
    struct engine *engine;
    struct stop *stop;
    uint64_t max_series, max_open_files;
    void (*log)(const char *query_name, const char *text); /* `text` is safe to show */
};

/* As the latest pass found them. */
struct follower_gauges {
    uint64_t files, pending_bytes, problems;
};

struct follower {
    struct counters counters;
    struct logs logs;
    uint64_t losses[LOSS_CAUSES];
    uint64_t repeats; /* how often lines may have been counted twice */
    bool has_started; /* all that the files held at first has been counted */
    bool has_news;    /* something that is saved has changed; the owner clears it */

    struct follower_gauges gauges;
    uint64_t listing_ns; /* the CPU time that the latest pass took to find what had changed */

    /* Private to this folder. */
    struct follower_settings settings;
    struct counting counting;
    uint64_t pass;
    int64_t now_ns, wall_ns; /* at the start of the pass */
    size_t most_files;
    int64_t first_pass_ns;
    bool is_behind;     /* the pass has put off a new file */
    bool is_starting;   /* one of those was there at the first pass */
    bool seeks_orphans; /* a new file is read only if it has the text of one that has gone */
    struct error problem, told_problem;
};

/* False when out of memory; follower_fini() must follow either way. */
bool follower_init(struct follower *follower, const struct follower_settings *settings);
void follower_fini(struct follower *follower);

/* After a stop it returns soon, with the counters still exact for what it has read. */
void follower_pass(struct follower *follower);

/* All four log the detail, which is safe to show. `path` may be NULL. A problem lasts for the pass. */
void follower_log(const struct follower *follower, const char *path, const char *detail);
void follower_add_loss(struct follower *follower, enum loss_cause cause, const char *path,
                       const char *detail);
void follower_add_repeat(struct follower *follower, const char *path, const char *detail);
void follower_add_problem(struct follower *follower, const char *path, const char *detail);

/* The pass has put off that new log. */
void follower_note_behind(struct follower *follower, const struct log *log);

#endif
