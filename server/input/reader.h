/* A worker's own way to read sized files, with its own buffers.
 *
 *     reader_begin, reader_next..., reader_end
 */
#ifndef HAYRAKE_INPUT_READER_H
#define HAYRAKE_INPUT_READER_H

#include "server/input/file.h"
#include "server/input/place.h"

/* In the order of IO_MODE_CHOICES. */
enum io_mode {
    IO_AUTO,
    IO_URING,
    IO_PREAD,
    IO_MMAP
};
#define IO_MODE_CHOICES "auto|uring|pread|mmap"

#define READER_BUFFER_BYTES MIB
#define READER_BUFFERS 8

struct reader_settings {
    bool uses_ring;
    bool avoids_costly_mapping; /* by reading instead */
    uint64_t fixed_buffers;     /* how many it may lock in memory */
    bool is_seldom_used;        /* so it takes only the pages that it touches */
};

struct reader;

/* NULL on failure, with errno set. */
struct reader *reader_new(const struct reader_settings *settings);
void reader_free(struct reader *reader);

/* Starts on the bytes from `from` up to `to`. */
void reader_begin(struct reader *reader, const struct file *file, uint64_t from, uint64_t to);
/* Lends the next piece until the next call, or the next reader_begin() if the file is not mapped. False at
 * the end, and after a problem, which goes to `outcome` along with the last bytes before it. */
bool reader_next(struct reader *reader, struct bytes *piece, struct outcome *outcome);
/* Ends the range early, with the reads that are in flight, so that none is wasted. */
void reader_wind_down(struct reader *reader);
/* False, with `outcome` set, if the pieces may have held bytes that were not the file's. */
bool reader_end(struct reader *reader, struct outcome *outcome);

/* Outside a range: reads from `from`, as far towards `to` as fits, into the caller's own memory. For a direct
 * file `room` is aligned in address and size. Fewer bytes come only with `outcome` set. */
struct bytes reader_read(struct reader *reader, const struct file *file, struct output_buffer room,
                         uint64_t from, uint64_t to, struct outcome *outcome);
/* The same into a buffer of the reader's, lent until its next call. */
struct bytes reader_peek(struct reader *reader, const struct file *file, uint64_t from, uint64_t to,
                         struct outcome *outcome);

#define READER_MAX_HEADS 16

struct head {
    const struct file *file;
    size_t size; /* to read from the file's start; more than none */
    struct outcome *outcome;
    struct bytes bytes; /* the result */
};

/* Peeks at several files with one system call, and with all their reads in flight together. Their sizes add
 * up to three quarters of a buffer at most. */
void reader_peek_heads(struct reader *reader, struct head *heads, size_t count);
/* Opens up to READER_MAX_HEADS entries of directories, none of them a link, with one system call. A negative
 * descriptor leaves its place to place_open(). */
void reader_open_entries(struct reader *reader, const struct place *const *places, int *descriptors,
                         size_t count);
/* file_fini() for up to READER_MAX_HEADS open files, with one system call. */
void reader_close_files(struct reader *reader, struct file *const *files, size_t count);

#endif
