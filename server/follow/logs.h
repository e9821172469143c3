/* The files that a standing query follows, and those that it did. One thread uses them at a time. */
#ifndef HAYRAKE_FOLLOW_LOGS_H
#define HAYRAKE_FOLLOW_LOGS_H

#include "proto/base/wire.h"
#include "server/follow/bookmark.h"
#include "server/follow/log_index.h"

#define LOGS_MAX_FILES 100000

/* What a log is found by. */
enum log_key {
    KEY_ID,
    KEY_PATH,
    KEY_FORMER_PATH,
    KEY_HEAD,   /* the sample at the start of its text, and whether it is an orphan */
    KEY_SERIES, /* its name without numbers, its first line, and whether it is an orphan */
    KEY_TEXT,
    LOG_KEYS
};

struct log {
    struct object_id id;
    bool has_id;          /* false once its file holds another text */
    int64_t born_ns;      /* tells a reused id; 0 where the file system does not record it */
    char *path;           /* where it was last seen */
    uint64_t former_path; /* the hash of where it was before that, or 0 */

    struct bookmark bookmark;
    uint64_t text_id;      /* shared by the copies of one text, or 0 */
    bool is_packed;        /* compressed */
    bool was_rotated;      /* its former path differed only by a number or a date */
    bool was_copied;       /* another file has taken its text over */
    bool was_truncated;    /* its text was cut off or replaced, perhaps within a line */
    bool was_edited;       /* another file goes on with an edited form of its text */
    bool is_in_doubt;      /* it may have gone with lines that were not counted */
    bool follows_rotation; /* it took the name of a log that was rotated, so it is no copy */
    bool is_presumed_copy; /* only its text says that it is a copy, and none of that was counted in it */
    bool is_wiped;         /* its text was overwritten with what is no text */

    /* On the wall clock: the passes that first listed it, first saw its text, found it renamed, and found it
     * missing. 0 if none has. */
    int64_t listed_ns, filled_ns, renamed_ns, gone_ns;

    /* Its size and time when last seen, and what there was left to do with it then. */
    uint64_t size;
    int64_t modified_ns;
    uint64_t pending_bytes;
    bool is_read;

    /* The rest is not saved. Its times are on the monotonic clock. */
    struct object *held; /* its file while that is held open, or NULL */
    bool is_unlinked, has_problem;
    bool was_moved_in; /* in this pass it got a name that is no rotated form of its former one */
    bool was_touched;  /* its time has moved on and its size has not, and no metric has said so yet */
    bool is_old_draft; /* a metric has said so */
    /* Of a tail. What a log held at the first pass is old, and is shown only if it is among the latest. */
    bool is_old, hides_old, has_more, has_left_out;
    bool is_succeeded;      /* a new text has taken its name */
    unsigned step_halvings; /* how often the events of a step have not fitted in memory */
    uint64_t old_bytes;
    uint64_t seen_pass;
    uint64_t hole_bytes; /* at its start, when it was last read */
    int64_t found_ns, changed_ns;
    int64_t waiting_ns; /* since when it waits to be told from a copy, or 0 */
    int64_t due_ns;     /* when to read it again though it has not changed, or 0 */
    TAILQ_ENTRY(log) link;
    struct index_entry entries[LOG_KEYS];
};

/* Whether it has nothing counted, and is not known as a copy. */
static inline bool log_is_new(const struct log *log)
{
    return log->bookmark.offset == 0 && !log->text_id;
}

/* It has gone, and no file is known to have its text. */
static inline bool log_is_orphan(const struct log *log)
{
    return log->gone_ns && !log->was_copied;
}

struct logs {
    TAILQ_HEAD(, log) all;
    size_t count, open_count;
    size_t counted_count;  /* of those with a bookmark past the start */
    size_t verbatim_count; /* of those with a bookmark in the verbatim text */
    uint64_t last_text_id;
    uint32_t head_sizes[BOOKMARK_SAMPLE_BYTES + 1]; /* how many bookmarks have a sample of each size */

    /* Private. */
    struct log_index index;
    struct reservation memory;
};

/* For one that has gone: whether it may have had lines that were not counted. */
bool log_may_have_had_more(const struct log *log);

void logs_init(struct logs *logs);
void logs_fini(struct logs *logs);

struct log *logs_find(const struct logs *logs, struct object_id id);
/* With `id` NULL, or one that no other has. NULL when out of memory. */
struct log *logs_add(struct logs *logs, const struct object_id *id, const char *path);
void logs_remove(struct logs *logs, struct log *log);
void logs_set_former_path(struct logs *logs, struct log *log, const char *path);
/* For a log that has the text which `source` had: it was where that was before. */
void logs_copy_renaming(struct logs *logs, struct log *log, const struct log *source);
/* Its path so far becomes its former one. False when out of memory. */
bool logs_rename(struct logs *logs, struct log *log, const char *path);

/* It becomes the last of `all`, so that it is among the latest at its path after a restart too. */
void logs_set_gone(struct logs *logs, struct log *log, int64_t gone_ns);
void logs_drop_id(struct logs *logs, struct log *log);
/* For a log that holds none: takes over `object`, or closes it if memory is out. */
bool logs_hold(struct logs *logs, struct log *log, struct object *object);
/* Closes any that it holds. */
void logs_let_go(struct logs *logs, struct log *log);
void logs_set_bookmark(struct logs *logs, struct log *log, struct bookmark bookmark);
/* After a change to its `text_id` or `was_copied`. */
void logs_reindex(struct logs *logs, struct log *log);

/* Searches, for log_index_next(). Each gives the latest first. */
struct index_search logs_at(const struct logs *logs, const char *path);
/* Those with that base name in the directory of `path`. */
struct index_search logs_beside(const struct logs *logs, const char *path, const char *name);
struct index_search logs_formerly_at(const struct logs *logs, const char *path);
struct index_search logs_with_head(const struct logs *logs, uint64_t head, bool are_orphans);
struct index_search logs_in_series(const struct logs *logs, const char *path, uint64_t opening,
                                   bool are_orphans);
/* The copies of the log's text, itself among them. One that was counted furthest comes first. */
struct index_search logs_copies_of(const struct logs *logs, const struct log *log);

void logs_encode(const struct logs *logs, struct buffer *out);
/* Into empty logs, from a saved state of that version. */
void logs_decode(struct logs *logs, struct wire *in, unsigned version);

#endif
