/* Keeps the counters of one standing query, or the events of a tail, up with their files. Each pass lists the
 * files, and reads what is new in those that have changed. One thread uses a follower at a time. */
#ifndef HAYRAKE_FOLLOW_FOLLOWER_H
#define HAYRAKE_FOLLOW_FOLLOWER_H

#include "server/follow/counters.h"
#include "server/follow/logs.h"
#include "server/follow/queries_file.h"
#include "server/follow/read_ahead.h"
#include "server/follow/shown_events.h"

#define SECONDS_NS(seconds) ((int64_t)NS_PER_SECOND * (seconds))
/* After this long without a change, a file is taken as written. */
#define LOG_QUIET_NS SECONDS_NS(1)
/* After this long, it is taken to have no writer. */
#define LOG_IDLE_NS SECONDS_NS(300)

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
    void (*log)(void *context, const char *text); /* `text` is safe to show */
    void *context;
    struct shown_events *shown; /* for a tail, which has no counters; else NULL */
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
    bool is_paused;   /* the latest pass found a tail's reader behind, and read no further */

    struct follower_gauges gauges;
    uint64_t listing_ns; /* the CPU time that the latest pass took to find what had changed */

    /* Private to this folder. */
    struct follower_settings settings;
    struct counting {
        struct log_reading reading;
        struct read_ahead ahead;
        struct field_checks fields; /* of all that was counted */
        uint64_t bytes;             /* likewise; the owner may read it */
    } counting;
    uint64_t pass;
    int64_t now_ns, wall_ns; /* at the start of the pass */
    int64_t archives_end_ns; /* the latest time of an archive that a tail has left unread, or 0 */
    size_t most_files;
    int64_t first_pass_ns;
    bool is_behind;                             /* the pass has put off a new file */
    bool is_starting;                           /* one of those was there at the first pass */
    bool is_ending;                             /* nothing may wait for a later pass */
    struct error problem, told_problem;         /* the first of a pass, and of the one before */
    struct string_list problems, told_problems; /* likewise, but all of them, for a tail */
};

/* False when out of memory; follower_fini() must follow either way. */
bool follower_init(struct follower *follower, const struct follower_settings *settings);
void follower_fini(struct follower *follower);

/* After a stop it returns soon, with the counters still exact for what it has read. */
void follower_pass(struct follower *follower);
/* For a tail that was stopped: later passes have another stop, and show the events that would else wait for
 * their logs to be quiet. */
void follower_wind_up(struct follower *follower, struct stop *stop);

/* All four log the detail, which is safe to show. `path` may be NULL. A problem lasts for the pass. */
void follower_log(const struct follower *follower, const char *path, const char *detail);
void follower_add_loss(struct follower *follower, enum loss_cause cause, const char *path,
                       const char *detail);
void follower_add_repeat(struct follower *follower, const char *path, const char *detail);
void follower_add_problem(struct follower *follower, const char *path, const char *detail);
/* Whether the pass is to read no further. Once it is, it stays so. */
bool follower_pauses(struct follower *follower);
/* The pass has put off that new log, so those that may be its copies must wait for it. */
void follower_note_behind(struct follower *follower, const struct log *log);

/* ---- The first half of a pass, in listing.c, finds the files and notes which have changed. ---- */

/* Every file that is there gets a log with this pass as its `seen_pass`. None is read. */
void listing_refresh(struct follower *follower);
/* Notes the size and the time of a log's file. If they have changed, it is no longer `is_read`. */
void listing_note_status(struct follower *follower, struct log *log, const struct object_status *status);
/* Opens a log's file by its path. False, with no problem, if that name has just gone or is another file's:
 * the next pass will find it. */
bool listing_open(const struct follower *follower, const struct log *log, struct object *object,
                  struct outcome *outcome);
/* For a look at another log than the one that is being counted. False unless its file is there, is not
 * compressed, and still has the text that was counted in it. log_text_close() must follow either way. */
bool listing_open_text(const struct follower *follower, struct log *log, const struct log_reading *reading,
                       struct log_text *text);

/* ---- The second half, in catch_up.c, tells what has become of each, and counts what is new. ---- */

enum visit {
    VISIT_AS_USUAL,
    VISIT_LAST,       /* the log will not be read again */
    VISIT_FOR_ORPHANS /* a new log is counted only if it has the text of one that has gone */
};

/* The log is one that this pass has seen, or that is held open. This may add a log, and removes none. */
void catch_up(struct follower *follower, struct log *log, enum visit visit);
/* For a log that a paused pass leaves unread: opens it, so that it cannot go meanwhile. */
void catch_up_later(struct follower *follower, struct log *log);

/* ---- new_text.c finds where the counting starts in a file that is new or was written anew: at its start, or
 * after what was counted in another. A file shows what it is only when it is whole and has its final name, so
 * it may have to wait. ---- */

/* Whether it is named after a log, and hidden beside it. That is some program's draft of the log, and is not
 * counted under this name. */
bool new_text_is_draft(const struct logs *logs, const struct log *log);

/* New files are placed in the order of their births. Whether it must wait for an earlier one, which may be
 * its source. */
bool new_text_waits_its_turn(const struct follower *follower, struct log *log);
/* False if it must wait. Failure shows in the text's outcome. */
bool new_text_place(struct follower *follower, struct log *log, struct log_text *text);

/* ---- new_lines.c counts what a log holds after its bookmark. ---- */

/* How long a log has been still. Each has more of its end counted. */
enum log_ending {
    LOG_IS_BUSY,    /* a further line may continue its last event, so that waits */
    LOG_IS_QUIET,   /* only an event of which more is due waits, as after a partial line or an open quote */
    LOG_IS_STALLED, /* only a line without its newline waits, or an open record */
    LOG_IS_FINISHED /* nothing more will come */
};

/* The log's bookmark fits `text`. The counters and the bookmark move only together. A failure shows in the
 * text's outcome. Returns how many bytes still wait to be counted. A tail may stop short, which shows in
 * `has_more`. */
uint64_t new_lines_count(struct follower *follower, struct log *log, struct log_text *text,
                         enum log_ending ending);

#endif
