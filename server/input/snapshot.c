/* Keeps the entries of a snapshot in blocks that never move. Runs on the worker that holds the walk or the
 * file. */
#include "server/input/snapshot.h"

#include <stdalign.h>
#include <stdlib.h>

#include "proto/base/hash.h"
#include "server/input/rotated_name.h"
#include "server/system/clock.h"

#define FIRST_BLOCK_BYTES (1 * KIB)
#define LARGEST_BLOCK_BYTES (1 * MIB)
/* Room for some 100,000 files, and then for as many directories. */
#define FILES_BYTES (12 * MIB)
#define MAX_BYTES (24 * MIB)
/* logrotate syncs a copy to the disk before it empties the log, and the copy does not change meanwhile. */
#define NEW_COPY_NS (60 * (int64_t)NS_PER_SECOND)

struct snapshot_block {
    struct snapshot_block *next;
    alignas(struct snapshot_entry) uint8_t bytes[];
};

void snapshot_init(struct tree_snapshot *snapshot)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME_COARSE, &now);
    *snapshot = (struct tree_snapshot){.start_ns = timestamp_ns(now),
                                       .exact_start_ns = (int64_t)clock_read_ns(CLOCK_REALTIME)};
}

void snapshot_fini(struct tree_snapshot *snapshot)
{
    for (struct snapshot_block *block; (block = snapshot->blocks);) {
        snapshot->blocks = block->next;
        free(block);
    }
    reservation_release(&snapshot->memory);
}

static bool add_block(struct tree_snapshot *snapshot, size_t least_bytes, uint64_t most_held)
{
    uint64_t held = snapshot->memory.bytes;
    size_t size = least_bytes + (held == 0                    ? FIRST_BLOCK_BYTES
                                 : held < LARGEST_BLOCK_BYTES ? held
                                                              : LARGEST_BLOCK_BYTES);
    if (held + size > most_held || !reservation_resize(&snapshot->memory, held + size))
        return false;
    struct snapshot_block *block = malloc(sizeof *block + size);
    if (!block)
        return false;
    block->next = snapshot->blocks;
    snapshot->blocks = block;
    snapshot->free_bytes = size - size % alignof(struct snapshot_entry);
    return true;
}

static bool make_room(struct tree_snapshot *snapshot, size_t size, bool is_directory)
{
    if (is_directory ? snapshot->lacks_directories : snapshot->lacks_files)
        return false;
    return size <= snapshot->free_bytes || add_block(snapshot, size, is_directory ? MAX_BYTES : FILES_BYTES);
}

struct snapshot_entry *snapshot_add(struct tree_snapshot *snapshot, const char *path, bool is_named,
                                    bool is_directory)
{
    size_t path_size = strlen(path) + 1, size = sizeof(struct snapshot_entry) + path_size;
    size += -size % alignof(struct snapshot_entry);
    snapshot->named_count += is_named;
    if (!make_room(snapshot, size, is_directory)) {
        snapshot->lacks_files = true;
        snapshot->lacks_directories |= is_directory;
        return NULL;
    }
    snapshot->free_bytes -= size;
    struct snapshot_entry *entry = (void *)(snapshot->blocks->bytes + snapshot->free_bytes);
    *entry = (struct snapshot_entry){.is_named = is_named};
    memcpy(entry->path, path, path_size);
    *(snapshot->last ? &snapshot->last->next : &snapshot->first) = entry;
    snapshot->last = entry;
    snapshot->count++;
    return entry;
}

/* Whether it may have come after the start. */
static bool note_change(struct tree_snapshot *snapshot, struct timespec changed)
{
    if (timestamp_ns(changed) < snapshot->start_ns)
        return false;
    snapshot->saw_change = true;
    if (timestamp_ns(changed) > snapshot->exact_start_ns)
        snapshot->saw_sure_change = true;
    return true;
}

void snapshot_note_directory(struct tree_snapshot *snapshot, struct snapshot_entry *entry,
                             struct timespec before, struct timespec after)
{
    snapshot->saw_moving_names |= note_change(snapshot, after);
    if (entry) {
        entry->is_directory = true;
        entry->changed_ns = timestamp_ns(before);
    }
}

uint32_t snapshot_digest(struct bytes sample)
{
    return (uint32_t)hash_of(sample, 0);
}

static bool is_new_copy(const struct tree_snapshot *snapshot, const char *path, int64_t changed_ns)
{
    return changed_ns >= snapshot->start_ns - NEW_COPY_NS && rotated_name_may_be_copy(path);
}

bool snapshot_is_new_copy(const struct tree_snapshot *snapshot, const struct snapshot_entry *entry)
{
    return entry->is_opened && is_new_copy(snapshot, entry->path, entry->changed_ns);
}

void snapshot_note_file(struct tree_snapshot *snapshot, struct snapshot_entry *entry, const char *path,
                        const struct object *object)
{
    if (!object->is_sized || object->is_remote)
        return;
    (void)note_change(snapshot, object->status.changed);
    if (!snapshot->saw_new_rotated && is_new_copy(snapshot, path, timestamp_ns(object->status.changed))) {
        snapshot->saw_new_copy = true;
        if (rotated_name_has_suffix(path))
            snapshot->saw_new_rotated = true;
    }
    if (!entry)
        return;
    entry->is_opened = true;
    entry->id = object->status.id;
    entry->size = object->status.size;
    entry->changed_ns = timestamp_ns(object->status.changed);
    entry->sample_offset = object->sample_offset;
    entry->sample_size = (uint16_t)object->sample_size;
    entry->sample_digest = snapshot_digest((struct bytes){object->sample, object->sample_size});
}
