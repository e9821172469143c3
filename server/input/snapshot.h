/* What a walk met, and how each file looked when it was opened, kept so that the end of a count can tell
 * whether a log rotation ran through it. The walk's thread adds the entries. Each is then filled in by the
 * worker that has its file. */
#ifndef HAYRAKE_INPUT_SNAPSHOT_H
#define HAYRAKE_INPUT_SNAPSHOT_H

#include <stdatomic.h>

#include "proto/base/quota.h"
#include "server/input/object.h"

struct snapshot_entry {
    struct snapshot_entry *next;
    struct object_id id;
    uint64_t size;
    int64_t changed_ns; /* the ctime */
    uint64_t sample_offset;
    uint32_t sample_digest;
    uint16_t sample_size; /* 0 if there is no sample, as of a file whose result was remembered */
    bool is_opened;       /* the fields above are filled in */
    bool is_directory, is_named;
    char path[];
};

struct tree_snapshot {
    struct snapshot_entry *first, *last; /* in the order of the walk */
    size_t count, named_count;
    bool lacks_files; /* memory ran out, and of the later entries only the directories were kept */
    bool lacks_directories;

    /* The wall clock at the start, as file systems read it: what changed later has no earlier timestamp. */
    int64_t start_ns;
    atomic_bool saw_change;      /* a file or directory had changed since the start when it was looked at */
    atomic_bool saw_sure_change; /* since the exact start, and not just in the same tick of that clock */
    bool saw_moving_names;       /* a directory had changed since the start when its listing ended */
    atomic_bool saw_new_copy;    /* a file was named as a copy may be, and had changed lately */
    atomic_bool saw_new_rotated; /* and its name ended as a rotated log's does */

    /* Private. */
    int64_t exact_start_ns;
    struct snapshot_block *blocks;
    size_t free_bytes;
    struct reservation memory;
};

void snapshot_init(struct tree_snapshot *snapshot);
void snapshot_fini(struct tree_snapshot *snapshot);

/* It stays in place until snapshot_fini(). NULL past the limit, which the two calls below accept. */
struct snapshot_entry *snapshot_add(struct tree_snapshot *snapshot, const char *path, bool is_named,
                                    bool is_directory);
/* Takes the directory's ctime before its listing and after it. */
void snapshot_note_directory(struct tree_snapshot *snapshot, struct snapshot_entry *entry,
                             struct timespec before, struct timespec after);
/* After the file's last read. It may be closed by then. */
void snapshot_note_file(struct tree_snapshot *snapshot, struct snapshot_entry *entry, const char *path,
                        const struct object *object);

/* Whether it is named as a copy may be, and changed so lately that it may still be in the making. */
bool snapshot_is_new_copy(const struct tree_snapshot *snapshot, const struct snapshot_entry *entry);
uint32_t snapshot_digest(struct bytes sample);

#endif
