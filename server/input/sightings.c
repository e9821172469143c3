/* Keeps sightings in blocks that never move. Runs on the worker that holds the walk or the file. */
#include "server/input/sightings.h"

#include <stdalign.h>
#include <stdlib.h>

#include "server/input/rotated_name.h"
#include "server/system/clock.h"
#include "server/system/hash.h"

#define FIRST_BLOCK_BYTES (1 * KIB)
#define LARGEST_BLOCK_BYTES (1 * MIB)
/* logrotate syncs a copy to the disk before it empties the log, and the copy does not change meanwhile. */
#define NEW_COPY_NS (60 * (int64_t)NS_PER_SECOND)

struct sighting_block {
    struct sighting_block *next;
    alignas(struct sighting) uint8_t bytes[];
};

void sightings_init(struct sightings *sightings, struct quota *quota)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME_COARSE, &now);
    *sightings = (struct sightings){.start_ns = timestamp_ns(now), .memory.quota = quota};
}

void sightings_fini(struct sightings *sightings)
{
    for (struct sighting_block *block; (block = sightings->blocks);) {
        sightings->blocks = block->next;
        free(block);
    }
    reservation_release(&sightings->memory);
}

static bool add_block(struct sightings *sightings, size_t least_bytes)
{
    uint64_t held = sightings->memory.bytes;
    size_t size = least_bytes + (held == 0                    ? FIRST_BLOCK_BYTES
                                 : held < LARGEST_BLOCK_BYTES ? held
                                                              : LARGEST_BLOCK_BYTES);
    if (held + size > SIGHTINGS_MAX_BYTES || !reservation_resize(&sightings->memory, held + size))
        return false;
    struct sighting_block *block = malloc(sizeof *block + size);
    if (!block)
        return false;
    block->next = sightings->blocks;
    sightings->blocks = block;
    sightings->free_bytes = size - size % alignof(struct sighting);
    return true;
}

struct sighting *sightings_add(struct sightings *sightings, const char *path, bool is_named)
{
    size_t path_size = strlen(path) + 1, size = sizeof(struct sighting) + path_size;
    size += -size % alignof(struct sighting);
    if (sightings->is_partial || (size > sightings->free_bytes && !add_block(sightings, size))) {
        sightings->is_partial = true;
        return NULL;
    }
    sightings->free_bytes -= size;
    struct sighting *sighting = (void *)(sightings->blocks->bytes + sightings->free_bytes);
    *sighting = (struct sighting){.is_named = is_named};
    memcpy(sighting->path, path, path_size);
    *(sightings->last ? &sightings->last->next : &sightings->first) = sighting;
    sightings->last = sighting;
    sightings->count++;
    sightings->named_count += is_named;
    return sighting;
}

void sightings_note_directory(struct sightings *sightings, struct sighting *sighting, struct timespec before,
                              struct timespec after)
{
    if (timestamp_ns(after) >= sightings->start_ns)
        sightings->saw_change = sightings->saw_moving_names = true;
    if (sighting) {
        sighting->is_directory = true;
        sighting->changed_ns = timestamp_ns(before);
    }
}

uint32_t sighting_digest(struct bytes sample)
{
    return (uint32_t)hash_of(sample, 0);
}

bool sighting_is_new_copy(const struct sightings *sightings, const struct sighting *sighting)
{
    return sighting->is_opened && sighting->changed_ns >= sightings->start_ns - NEW_COPY_NS &&
           rotated_name_has_suffix(sighting->path);
}

void sightings_note_file(struct sightings *sightings, struct sighting *sighting, const struct file *file)
{
    if (!file->is_sized)
        return;
    if (timestamp_ns(file->opened.st_ctim) >= sightings->start_ns)
        sightings->saw_change = true;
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
    if (!sightings->saw_new_copy && sighting_is_new_copy(sightings, sighting))
        sightings->saw_new_copy = true;
}
