/* Reads the decoded content of an object at any offset. To go back it starts again, from the nearest resume
 * point if it has any. One thread uses a reader at a time, though not always the same thread. */
#ifndef HAYRAKE_DECODE_CONTENT_READER_H
#define HAYRAKE_DECODE_CONTENT_READER_H

#include "server/decode/unpack.h"

struct content_reader {
    /* The latest step of the decoding. */
    enum unpack_event event;
    struct unpack_step step;

    /* Private. */
    struct unpack_settings settings;
    struct bytes name;
    const struct resume_points *points;
    struct reservation memory;
    struct decoder_quota decoders;
    struct unpack *unpack; /* or NULL */
    uint64_t offset;       /* of the step's data */
    uint8_t output[];
};

/* Borrows what its arguments point to. `points` is NULL, or the usable list of a gzip file. Without those it
 * may sleep until memory is free, so it is then not for a worker. NULL when out of memory. */
struct content_reader *content_reader_new(const struct unpack_settings *settings, struct bytes name,
                                          const struct resume_points *points);
void content_reader_free(struct content_reader *content);

/* For the first reading, in order: takes the next step. */
void content_reader_advance(struct content_reader *content);
/* Once the content is known to be sound: one short step towards its bytes from `from` up to `to`. Gives the
 * start of those, lent until the next call; or nothing, either for now or with `outcome` set. Reading on from
 * inside the last piece, or from its end, decodes nothing twice. `reader` may be NULL. */
struct bytes content_reader_step(struct content_reader *content, struct reader *reader, uint64_t from,
                                 uint64_t to, struct outcome *outcome);
/* As unpack_is_ready(), for such a step in a gzip file that has its points. */
bool content_reader_is_ready(struct content_reader *content, uint64_t from, uint64_t to,
                             struct waiter *waiter);
/* Fills `room` with the first bytes, in as many steps as that takes. Fewer come only with `outcome` set. */
struct bytes content_reader_read_start(struct content_reader *content, struct output_buffer room,
                                       struct outcome *outcome);

#endif
