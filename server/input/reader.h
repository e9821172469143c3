/* A worker's own way to read sized objects, with its own buffers.
 *
 *     reader_begin, reader_next..., reader_end
 */
#ifndef HAYRAKE_INPUT_READER_H
#define HAYRAKE_INPUT_READER_H

#include "server/input/place.h"
#include "server/input/prefetch.h"
#include "server/system/stop.h"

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
/* The errno value with which io_uring is refused, or 0. */
int reader_ring_refusal(void);

/* Starts on the bytes from `from` up to `to`. */
void reader_begin(struct reader *reader, const struct object *object, uint64_t from, uint64_t to);
/* Lends the next piece until the next call, or the next reader_begin() if the object is a file that is not
 * mapped. False at the end, and after a problem, which goes to `outcome` along with the last bytes before it.
 */
bool reader_next(struct reader *reader, struct bytes *piece, struct outcome *outcome);
/* Ends the range early, with the reads that are in flight, so that none is wasted. */
void reader_wind_down(struct reader *reader);
/* False, with `outcome` set, if the pieces may have held bytes that were not the object's. */
bool reader_end(struct reader *reader, struct outcome *outcome);

/* Outside a range: reads from `from`, as far towards `to` as fits, into a buffer that is lent until the next
 * call. Fewer bytes come only with `outcome` set. */
struct bytes reader_peek(struct reader *reader, const struct object *object, uint64_t from, uint64_t to,
                         struct outcome *outcome);

#define READER_MAX_HEADS 16

struct head {
    const struct object *object;
    size_t size; /* to read from the object's start; more than none */
    struct outcome *outcome;
    struct bytes bytes; /* the result */
};

/* Peeks at several local objects with one system call, and with all their reads in flight together. Their
 * sizes add up to three quarters of a buffer at most. */
void reader_peek_heads(struct reader *reader, struct head *heads, size_t count);
/* Begins to open the objects at up to READER_MAX_HEADS places, as far as one system call can do that.
 * place_open_object() does the rest. */
void reader_open_objects(struct reader *reader, const struct place *const *places,
                         struct object *const *objects, size_t count);
/* object_close() for up to READER_MAX_HEADS open objects, with one system call. */
void reader_close_objects(struct reader *reader, struct object *const *objects, size_t count);

/* An object as a source, read from start to end into memory of its own, so that it can move between workers.
 */
struct object_source {
    struct source source;
    struct reader *reader; /* of the worker that pulls, to be set before each turn; or NULL */

    const struct object *object;
    struct stop *stop;
    struct output_buffer buffer;
    uint64_t position;
    uint64_t last_seek;
    uint64_t likely_end; /* if it is not 0, the puller expects to read up to there and no further */
    struct prefetch prefetch;
};

/* How much memory it takes. */
size_t object_source_bytes(const struct object *object);
/* Borrows `object` and `stop`. False when out of memory; object_source_fini() is safe either way. */
bool object_source_init(struct object_source *input, const struct object *object, struct stop *stop);
void object_source_fini(struct object_source *input);
/* Whether the next pull would not have to wait for the network. If not, `waiter` has to. */
bool object_source_is_ready(struct object_source *input, struct waiter *waiter);

#endif
