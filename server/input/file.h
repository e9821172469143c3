/* A file that is open for counting. Several workers may read a sized file at once. */
#ifndef HAYRAKE_INPUT_FILE_H
#define HAYRAKE_INPUT_FILE_H

#include <fcntl.h>
#include <sys/stat.h>

#include "server/input/source.h"

/* Opening never waits, whatever the path turns out to be. */
#define FILE_OPEN_FLAGS (O_RDONLY | O_NONBLOCK | O_NOCTTY)
#define FILE_DIRECT_ALIGNMENT (4 * KIB)
#define FILE_SAMPLE_BYTES 256

struct file {
    struct stat opened;
    int descriptor;

    /* A sized file is read at offsets, from `start` up to its size when opened. Anything else (a pipe, a
     * device, a file of /proc) is read in order until it ends. */
    bool is_sized;
    bool is_direct; /* reads must be aligned */
    bool is_mapped; /* readers map it */
    uint64_t start, end;

    /* Some of its bytes, which show whether it was emptied and has grown back. */
    uint8_t sample[FILE_SAMPLE_BYTES];
    size_t sample_size;
    uint64_t sample_offset;
};

/* A descriptor of its own for standard input, or -1 with `outcome` set. */
int file_open_standard_input(struct outcome *outcome);

/* Takes over `descriptor`, also on failure; file_fini() is always safe. Standard input is counted from its
 * offset, and left at its end. */
bool file_init(struct file *file, int descriptor, bool is_standard_input, struct outcome *outcome);
void file_fini(struct file *file);

/* When a file was made, in one system call. Where that is not recorded, `or_modified` accepts the time of its
 * last write. False if there is no such time. `descriptor` may be an O_PATH one. */
bool file_birth_time(int descriptor, bool or_modified, struct timespec *born);

/* Whether the page cache seems to hold nearly all of a sized file. */
bool file_is_cached(const struct file *file);
/* False for a sparse file in tmpfs, whose holes a mapping would fill for good. */
bool file_may_be_mapped(const struct file *file);
/* Reads go past the page cache from now on, if the file system allows it. */
void file_bypass_cache(struct file *file, bool is_standard_input);

/* Fills `room` from `offset`, given that the first `have` bytes are there already, until `need` bytes are.
 * Returns how many are there; fewer than `need` sets `outcome`. */
size_t file_read_at(const struct file *file, struct output_buffer room, uint64_t offset, size_t have,
                    size_t need, struct outcome *outcome);

/* One read of a file that is not sized. `size` is 0 if nothing has come yet, after waiting a moment if
 * `may_wait`. False at the end, or on failure with `outcome` set. */
bool file_read_stream(int descriptor, struct output_buffer room, bool may_wait, size_t *size,
                      struct outcome *outcome);

bool file_is_untouched(const struct file *file, const struct stat *now);
/* `head` is the first bytes that were read of it. */
void file_keep_sample(struct file *file, struct bytes head, struct outcome *outcome);
/* After the last read of a sized file: sets `changed` if it has shrunk or was rewritten. Returns whether it
 * is wholly untouched, so that its result would hold next time. */
bool file_verify(const struct file *file, struct outcome *outcome);
void file_set_shrunk(struct outcome *outcome);

#endif
