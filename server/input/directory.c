/* Holds and lists a directory. It is listed on the worker that holds the walk, and released on any. */
#include "server/input/directory.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdalign.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define BATCH_BYTES (32 * KIB)

struct directory *directory_new(int descriptor)
{
    struct directory *directory = malloc(sizeof *directory);
    if (!directory) {
        close(descriptor);
        return NULL;
    }
    struct stat status;
    directory->descriptor = descriptor;
    directory->changed = fstat(descriptor, &status) == 0 ? status.st_ctim : (struct timespec){0};
    atomic_init(&directory->references, 1);
    return directory;
}

struct directory *directory_retain(struct directory *directory)
{
    if (directory)
        atomic_fetch_add(&directory->references, 1);
    return directory;
}

void directory_release(struct directory *directory)
{
    if (directory && atomic_fetch_sub(&directory->references, 1) == 1) {
        close(directory->descriptor);
        free(directory);
    }
}

static void add_batch(struct listing *listing, const uint8_t *batch, size_t size)
{
    for (size_t at = 0; at < size;) {
        const struct dirent64 *entry = (const void *)(batch + at);
        at += entry->d_reclen;
        if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0)
            continue;
        buffer_add(&listing->records, (struct bytes){(const uint8_t *)&entry->d_ino, sizeof(uint64_t)});
        buffer_add_byte(&listing->records, entry->d_type);
        buffer_add(&listing->records,
                   (struct bytes){(const uint8_t *)entry->d_name, strlen(entry->d_name) + 1});
        listing->count += !listing->records.failed;
    }
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static void sort(struct listing *listing, struct outcome *outcome)
{
    if (listing->count == 0)
        return;
    /* Sorting takes as much again. */
    if (reservation_resize(&listing->memory, 2 * listing->count * sizeof *listing->names))
        listing->names = calloc(listing->count, sizeof *listing->names);
    if (!listing->names) {
        listing->count = 0;
        outcome_set_errno(outcome, ENOMEM);
        return;
    }
    const char *record = (const char *)listing->records.data;
    for (size_t i = 0; i < listing->count; i++) {
        listing->names[i] = record + sizeof(uint64_t) + 1;
        record = strchr(listing->names[i], 0) + 1;
    }
    qsort(listing->names, listing->count, sizeof *listing->names, compare_names);
}

bool listing_read(struct listing *listing, int descriptor, struct outcome *outcome)
{
    alignas(struct dirent64) uint8_t batch[BATCH_BYTES + sizeof(struct dirent64)];
    listing->records.limit = LISTING_MAX_BYTES;
    ssize_t size = getdents64(descriptor, batch, BATCH_BYTES);
    if (size < 0)
        outcome_set_errno(outcome, errno);
    else
        add_batch(listing, batch, (size_t)size);

    if (listing->records.over_limit)
        outcome_set(outcome, STATUS_LIMIT,
                    "the directory holds over 1 GiB of names; pass them with --files0-from");
    else if (listing->records.failed)
        outcome_set_errno(outcome, ENOMEM);
    else if (size > 0)
        return true;
    sort(listing, outcome);
    return false;
}

void listing_fini(struct listing *listing)
{
    buffer_fini(&listing->records);
    free(listing->names);
    reservation_release(&listing->memory);
}

bool listing_has_entry(int descriptor, const char *name, uint64_t inode)
{
    int own = openat(descriptor, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *directory = own < 0 ? NULL : fdopendir(own);
    if (!directory) {
        if (own >= 0)
            close(own);
        return false;
    }
    const struct dirent *entry;
    while ((entry = readdir(directory)) && strcmp(entry->d_name, name) != 0)
        continue;
    bool is_listed = entry && entry->d_ino == inode;
    closedir(directory);
    return is_listed;
}
