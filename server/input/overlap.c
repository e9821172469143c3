/* Keeps files by their inodes. Runs on the worker that holds the walk. */
#include "server/input/overlap.h"

#include <errno.h>
#include <search.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "proto/base/hash.h"

/* For a node of the tree, and what malloc adds to it and to the file. */
#define OVERHEAD_BYTES 48

/* A listing tells no device, so files of several may have one inode. */
struct met_file {
    uint64_t inode, argument;
    struct met_file *next; /* with the same inode */
    char path[];
};

static int compare_inodes(const void *left, const void *right)
{
    uint64_t a = ((const struct met_file *)left)->inode, b = ((const struct met_file *)right)->inode;
    return (a > b) - (a < b);
}

static void free_files(void *first)
{
    for (struct met_file *file = first, *next; file; file = next) {
        next = file->next;
        free(file);
    }
}

void overlap_fini(struct overlap *overlap)
{
    tdestroy(overlap->files, free_files);
    reservation_release(&overlap->memory);
}

void overlap_begin_argument(struct overlap *overlap, const char *path)
{
    overlap->argument = hash_of(bytes_of(path), 0);
}

/* The earlier path is looked up anew. If a rotation has taken the file from there, it may not have been
 * opened under that name. */
static bool is_same_file(const struct met_file *met, const struct place *place, const struct roots *roots)
{
    struct stat earlier, later;
    struct outcome unused = {0};
    return place_stat(&(struct place){.path = met->path}, roots, &earlier, &unused) &&
           place_stat(place, roots, &later, &unused) && earlier.st_dev == later.st_dev &&
           earlier.st_ino == later.st_ino;
}

static bool keep(struct overlap *overlap, const char *path, uint64_t inode)
{
    size_t path_bytes = strlen(path) + 1, size = sizeof(struct met_file) + path_bytes;
    struct met_file *file = reservation_add(&overlap->memory, size + OVERHEAD_BYTES) ? malloc(size) : NULL;
    if (!file)
        return false;
    *file = (struct met_file){.inode = inode, .argument = overlap->argument};
    memcpy(file->path, path, path_bytes);
    struct met_file **first = tsearch(file, &overlap->files, compare_inodes);
    if (!first) {
        free(file);
        return false;
    }
    file->next = *first == file ? NULL : *first;
    *first = file;
    return true;
}

bool overlap_has(struct overlap *overlap, const struct place *place, uint64_t inode, bool keeps,
                 const struct roots *roots, struct outcome *outcome)
{
    struct met_file **first = tfind(&(struct met_file){.inode = inode}, &overlap->files, compare_inodes);
    for (const struct met_file *met = first ? *first : NULL; met; met = met->next) {
        if (met->argument != overlap->argument && is_same_file(met, place, roots))
            return true;
        keeps = keeps && strcmp(met->path, place->path) != 0;
    }
    if (keeps && !keep(overlap, place->path, inode))
        outcome_set_errno(outcome, ENOMEM);
    return false;
}
