/* Keeps files by their ids. Runs on the worker that holds the walk. */
#include "server/input/overlap.h"

#include <search.h>
#include <stdlib.h>

#include "proto/base/hash.h"

/* For a node of the tree, and what malloc adds to it and to the file. */
#define OVERHEAD_BYTES 48

struct met_file {
    struct object_id id; /* first, since the tree is searched by it */
    uint64_t argument;
    char path[];
};

static int compare_ids(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(struct object_id));
}

void overlap_fini(struct overlap *overlap)
{
    tdestroy(overlap->files, free);
    reservation_release(&overlap->memory);
}

void overlap_begin_argument(struct overlap *overlap, const char *path)
{
    overlap->argument = hash_of(bytes_of(path), 0);
}

/* If a rotation has taken the file from its earlier path, it may not have been opened under that name. */
static bool is_still_there(const struct met_file *met, const struct roots *roots)
{
    struct object_status now;
    return place_status(&(struct place){.path = met->path}, roots, &now, &(struct outcome){0}) &&
           object_id_equal(now.id, met->id);
}

/* It takes the place of any earlier path of the file. */
static bool keep(struct overlap *overlap, const char *path, struct object_id id)
{
    size_t path_bytes = strlen(path) + 1, size = sizeof(struct met_file) + path_bytes;
    struct met_file *file = reservation_add(&overlap->memory, size + OVERHEAD_BYTES) ? malloc(size) : NULL;
    if (!file)
        return false;
    *file = (struct met_file){.id = id, .argument = overlap->argument};
    memcpy(file->path, path, path_bytes);
    struct met_file **kept = tsearch(file, &overlap->files, compare_ids);
    if (!kept) {
        free(file);
        return false;
    }
    if (*kept != file)
        free(*kept);
    *kept = file;
    return true;
}

/* The result is incomplete from here on, so the memory is better left to the counting. */
static void give_up(struct overlap *overlap, struct outcome *outcome)
{
    overlap_fini(overlap);
    *overlap = (struct overlap){.has_given_up = true};
    outcome_set(outcome, STATUS_LIMIT,
                "the paths have too many files to check that none is counted twice; name one directory that "
                "holds them all, or raise --max-memory");
}

bool overlap_has(struct overlap *overlap, const char *path, struct object_id id, bool keeps,
                 const struct roots *roots, struct outcome *outcome)
{
    if (overlap->has_given_up)
        return false;
    struct met_file **met = tfind(&id, &overlap->files, compare_ids);
    if (met && (*met)->argument == overlap->argument)
        return false;
    if (met && is_still_there(*met, roots))
        return true;
    if (keeps && !keep(overlap, path, id))
        give_up(overlap, outcome);
    return false;
}
