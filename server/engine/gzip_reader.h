/* Reads the content of a scan's gzip file at any offset, from the nearest of the scan's resume points. One
 * thread uses a reader at a time, though not always the same thread. */
#ifndef HAYRAKE_ENGINE_GZIP_READER_H
#define HAYRAKE_ENGINE_GZIP_READER_H

#include "server/engine/scan.h"

struct gzip_reader;

/* The scan's points are usable. NULL when out of memory. */
struct gzip_reader *gzip_reader_new(const struct scan *scan);
void gzip_reader_free(struct gzip_reader *gzip);

/* One short step towards the content from `from` up to `to`, which lie within it. Gives the start of that,
 * lent until the next call; or nothing, either for now or with `outcome` set. Reading on from inside the last
 * piece, or from its end, decodes nothing twice. */
struct bytes gzip_reader_step(struct gzip_reader *gzip, struct reader *reader, uint64_t from, uint64_t to,
                              struct outcome *outcome);

/* Where a span that starts at `from` should end, to be about `bytes` long and to let the next start cheaply.
 */
uint64_t gzip_span_end(const struct resume_points *points, uint64_t from, uint64_t bytes);

/* Extends `sample`, a start of the content, to `size` bytes or to all of it. */
void gzip_read_sample(const struct scan *scan, struct reader *reader, size_t size, struct buffer *sample,
                      struct outcome *outcome);

#endif
