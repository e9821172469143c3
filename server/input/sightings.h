/* What a walk met, and how each file looked when it was opened, kept so that the end of a count can tell
 * whether a log rotation ran through it. The walk's thread adds sightings. Each is then filled in by the
 * worker that has its file. */
#ifndef HAYRAKE_INPUT_SIGHTINGS_H
#define HAYRAKE_INPUT_SIGHTINGS_H

#include <stdatomic.h>

#include "proto/base/quota.h"
#include "server/input/file.h"

struct sighting {
    struct sighting *next;
    uint64_t device, inode;
    uint64_t size;
    int64_t changed_ns; /* the ctime */
    uint64_t sample_offset;
    uint32_t sample_digest;
    uint16_t sample_size; /* 0 if there is no sample, as of a file whose result was remembered */
    bool is_opened;       /* the fields above are filled in */
    bool is_directory, is_named;
    char path[];
};

struct sightings {
    struct sighting *first, *last; /* in the order of the walk */
    size_t count, named_count;
    bool lacks_files; /* memory ran out, and of the later entries only the directories were kept */
    bool lacks_directories;

    /* The wall clock at the start, as file systems read it: what changed later has no earlier timestamp. */
    int64_t start_ns;
    atomic_bool saw_change;      /* a file or directory had changed since the start when it was looked at */
    atomic_bool saw_sure_change; /* since the exact start, and not just in the same tick of that clock */
    bool saw_moving_names;       /* the first was so of a directory, by the end of its listing */
    atomic_bool saw_new_copy;    /* a file was named as a copy may be, and had changed lately */
    atomic_bool saw_new_rotated; /* and its name ended as a rotated log's does */

    /* Private. */
    int64_t exact_start_ns;
    struct sighting_block *blocks;
    size_t free_bytes;
    struct reservation memory;
};

void sightings_init(struct sightings *sightings);
void sightings_fini(struct sightings *sightings);

/* It stays in place until sightings_fini(). NULL past the limit, which the two calls below accept. */
struct sighting *sightings_add(struct sightings *sightings, const char *path, bool is_named,
                               bool is_directory);
/* Takes the directory's ctime before its listing and after it. */
void sightings_note_directory(struct sightings *sightings, struct sighting *sighting, struct timespec before,
                              struct timespec after);
/* After the file's last read. It may be closed by then. */
void sightings_note_file(struct sightings *sightings, struct sighting *sighting, const char *path,
                         const struct file *file);

/* Whether it is named as a copy may be, and changed so lately that it may still be in the making. */
bool sighting_is_new_copy(const struct sightings *sightings, const struct sighting *sighting);
uint32_t sighting_digest(struct bytes sample);

#endif
