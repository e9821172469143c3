/* Keeps sightings in blocks that never move. Runs on the worker that holds the walk or the file. */
#include "server/input/sightings.h"

#include <stdalign.h>
#include <stdlib.h>

#include "server/input/rotated_name.h"
#include "server/system/clock.h"
#include "server/system/hash.h"

#define FIRST_BLOCK_BYTES (1 * KIB)
#define LARGEST_BLOCK_BYTES (1 * MIB)
/* Room for some 100,000 files, and then for as many directories. */
#define FILES_BYTES (12 * MIB)
#define MAX_BYTES (24 * MIB)
/* logrotate syncs a copy to the disk before it empties the log, and the copy does not change meanwhile. */
#define NEW_COPY_NS (60 * (int64_t)NS_PER_SECOND)

struct sighting_block {
    struct sighting_block *next;
    alignas(struct sighting) uint8_t bytes[];
};

void sightings_init(struct sightings *sightings)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME_COARSE, &now);
    *sightings = (struct sightings){.start_ns = timestamp_ns(now),
                                    .exact_start_ns = (int64_t)clock_read_ns(CLOCK_REALTIME)};
}

void sightings_fini(struct sightings *sightings)
{
    for (struct sighting_block *block; (block = sightings->blocks);) {
        sightings->blocks = block->next;
        free(block);
    }
    reservation_release(&sightings->memory);
}

static bool add_block(struct sightings *sightings, size_t least_bytes, uint64_t most_held)
{
    uint64_t held = sightings->memory.bytes;
    size_t size = least_bytes + (held == 0                    ? FIRST_BLOCK_BYTES
                                 : held < LARGEST_BLOCK_BYTES ? held
                                                              : LARGEST_BLOCK_BYTES);
    if (held + size > most_held || !reservation_resize(&sightings->memory, held + size))
        return false;
    struct sighting_block *block = malloc(sizeof *block + size);
    if (!block)
        return false;
    block->next = sightings->blocks;
    sightings->blocks = block;
    sightings->free_bytes = size - size % alignof(struct sighting);
    return true;
}

static bool make_room(struct sightings *sightings, size_t size, bool is_directory)
{
    if (is_directory ? sightings->lacks_directories : sightings->lacks_files)
        return false;
    return size <= sightings->free_bytes ||
           add_block(sightings, size, is_directory ? MAX_BYTES : FILES_BYTES);
}

struct sighting *sightings_add(struct sightings *sightings, const char *path, bool is_named,
                               bool is_directory)
{
    size_t path_size = strlen(path) + 1, size = sizeof(struct sighting) + path_size;
    size += -size % alignof(struct sighting);
    sightings->named_count += is_named;
    if (!make_room(sightings, size, is_directory)) {
        sightings->lacks_files = true;
        sightings->lacks_directories |= is_directory;
        return NULL;
    }
    sightings->free_bytes -= size;
    struct sighting *sighting = (void *)(sightings->blocks->bytes + sightings->free_bytes);
    *sighting = (struct sighting){.is_named = is_named};
    memcpy(sighting->path, path, path_size);
    *(sightings->last ? &sightings->last->next : &sightings->first) = sighting;
    sightings->last = sighting;
    sightings->count++;
    return sighting;
}

/* Whether it may have come after the start. */
static bool note_change(struct sightings *sightings, struct timespec changed)
{
    if (timestamp_ns(changed) < sightings->start_ns)
        return false;
    sightings->saw_change = true;
    if (timestamp_ns(changed) > sightings->exact_start_ns)
        sightings->saw_sure_change = true;
    return true;
}

void sightings_note_directory(struct sightings *sightings, struct sighting *sighting, struct timespec before,
                              struct timespec after)
{
    sightings->saw_moving_names |= note_change(sightings, after);
    if (sighting) {
        sighting->is_directory = true;
        sighting->changed_ns = timestamp_ns(before);
    }
}

uint32_t sighting_digest(struct bytes sample)
{
    return (uint32_t)hash_of(sample, 0);
}

static bool is_new_copy(const struct sightings *sightings, const char *path, int64_t changed_ns)
{
    return changed_ns >= sightings->start_ns - NEW_COPY_NS && rotated_name_may_be_copy(path);
}

bool sighting_is_new_copy(const struct sightings *sightings, const struct sighting *sighting)
{
    return sighting->is_opened && is_new_copy(sightings, sighting->path, sighting->changed_ns);
}

void sightings_note_file(struct sightings *sightings, struct sighting *sighting, const char *path,
                         const struct file *file)
{
    if (!file->is_sized)
        return;
    (void)note_change(sightings, file->opened.st_ctim);
    if (!sightings->saw_new_rotated && is_new_copy(sightings, path, timestamp_ns(file->opened.st_ctim))) {
        sightings->saw_new_copy = true;
        if (rotated_name_has_suffix(path))
            sightings->saw_new_rotated = true;
    }
    if (!sighting)
        return;
    sighting->is_opened = true;
    sighting->device = file->opened.st_dev;
    sighting->inode = file->opened.st_ino;
    sighting->size = (uint64_t)file->opened.st_size;
    sighting->changed_ns = timestamp_ns(file->opened.st_ctim);
    sighting->sample_offset = file->sample_offset;
    sighting->sample_size = (uint16_t)file->sample_size;
    sighting->sample_digest = sighting_digest((struct bytes){file->sample, file->sample_size});
}
