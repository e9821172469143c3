/* Turns one stored file into its contents: peels off compression, archives and encodings, however they stack.
 * For a query that reads events, it leaves out a hole at the start, and turns lines that end in CR into usual
 * ones.
 */
#ifndef HAYRAKE_DECODE_UNPACK_H
#define HAYRAKE_DECODE_UNPACK_H

#include "proto/base/error.h"
#include "proto/query/query.h"
#include "server/decode/codecs/decoder_quota.h"
#include "server/decode/content.h"
#include "server/decode/resume_points.h"
#include "server/input/reader.h"
#include "server/schedule/fan_out.h"
#include "server/system/stop.h"

/* Loads now all that decoding would load at first use, for a process that is about to confine itself. */
bool unpack_preload(struct error *error);

/* Everything that it points to outlives the unpack. */
struct unpack_settings {
    struct scan_limits limits; /* none is 0 */
    struct decoder_quota *decoders;
    struct stop *stop;
    struct helpers *helpers; /* or NULL, to decode on the calling thread alone */
    struct content_options options;
    const struct object *object; /* that is unpacked; NULL if the caller has a source of its own */

    /* At most one of these two. The first is an empty list, in which to collect the points of a gzip file.
     * The second is a point of a usable list for the same bytes, in a source that can seek. The one row then
     * has the content from there to the end, where its checksum is still checked, unless it `is_known_sound`.
     */
    struct resume_points *points;
    const struct resume_point *resume_from;
    bool is_known_sound;
};

enum unpack_event {
    UNPACK_DATA, /* the next bytes of the current row; there may be none, so that one call stays short */
    UNPACK_ROW,  /* the current row has ended; the bytes that follow belong to another */
    UNPACK_WAIT, /* others hold the memory that it needs: call again later */
    UNPACK_DONE
};

/* Valid until the next call, except for data that was written to the output buffer. */
struct unpack_step {
    struct bytes data; /* UNPACK_DATA: at the start of the output buffer, or lent */
    /* UNPACK_DATA, without data, once before a row's first bytes. A row that has no content may lack it. */
    bool starts_row;

    /* At a row's start, and with UNPACK_ROW. */
    struct bytes member; /* data is NULL outside an archive, and for the archive's own row */
    const char *format;
    int64_t mtime; /* of the innermost member that states one, or the file's; in seconds since 1970, or 0 */

    uint64_t hole_bytes; /* the NULs before the row's first bytes that were left out */

    /* UNPACK_ROW. */
    struct outcome outcome;
    struct content_doubts doubts; /* for content_warn() */
    bool is_live; /* it can change while the file's size and times stay, so do not remember it */
};

struct unpack;

/* `stored` gives the stored bytes, and is NULL if the settings have an object. Borrows it until
 * unpack_free(). NULL when out of memory. */
struct unpack *unpack_new(struct source *stored, struct bytes name, const struct unpack_settings *settings);
/* The object is read with this until the next call. It may be NULL, and is so at first. */
void unpack_set_reader(struct unpack *unpack, struct reader *reader);
/* Whether the next step would most likely not wait for the network. If it would, `waiter` has to.
 * `likely_end` is the offset in the object up to which the caller expects to read, or 0 if it cannot tell. */
bool unpack_is_ready(struct unpack *unpack, uint64_t likely_end, struct waiter *waiter);

/* One short step; the next may run on another thread, with another output buffer, of 128 KiB or more. Every
 * problem, a stop included, is reported in a row before UNPACK_DONE, so the caller always runs to the end,
 * which comes at once after a stop. */
enum unpack_event unpack_next(struct unpack *unpack, struct output_buffer output, struct unpack_step *step);

/* Those of the row in hand so far, for a caller that does not read it to its end. */
struct content_doubts unpack_doubts(const struct unpack *unpack);

void unpack_free(struct unpack *unpack);

#endif
