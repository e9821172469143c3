/* Turns one stored file into its contents: peels off compression, archives and UTF-16, however they stack. */
#ifndef HAYRAKE_DECODE_UNPACK_H
#define HAYRAKE_DECODE_UNPACK_H

#include "proto/base/error.h"
#include "proto/query/query.h"
#include "server/decode/budget.h"
#include "server/input/source.h"
#include "server/system/helpers.h"
#include "server/system/stop.h"

#define UNPACK_HEAD_BYTES (4 * KIB)

/* Whether a file is surely plain, so that it can be counted in spans. `head` is its first UNPACK_HEAD_BYTES
 * or more, or all of it. Cheap. When false, the file goes through unpack_new(), and may still be plain. */
bool unpack_is_plain(struct bytes head, struct bytes name);

/* Equal for two names exactly if detection treats them alike. */
uint8_t unpack_name_class(struct bytes name);

/* Loads now all that decoding would load at first use, for a process that is about to confine itself. */
bool unpack_preload(struct error *error);

/* Everything that it points to outlives the unpack. */
struct unpack_settings {
    struct scan_limits limits; /* none is 0 */
    struct budget *budget;
    struct stop *stop;
    struct helpers *helpers; /* or NULL, to decode on the calling thread alone */
};

enum unpack_event {
    UNPACK_DATA, /* the next bytes of the current row; there may be none, so that one call stays short */
    UNPACK_ROW,  /* the current row has ended; the bytes that follow belong to another */
    UNPACK_WAIT, /* others hold the memory that it needs: call again later */
    UNPACK_DONE
};

/* Valid until the next call, except for data that was written to the output buffer. */
struct unpack_step {
    struct bytes data;      /* UNPACK_DATA: at the start of the output buffer, or lent */
    struct bytes member;    /* UNPACK_ROW: data is NULL outside an archive, and for the archive's own row */
    const char *format;     /* UNPACK_ROW */
    struct outcome outcome; /* UNPACK_ROW */
};

struct unpack;

/* Borrows `file` and `name` until unpack_free(). NULL when out of memory. */
struct unpack *unpack_new(struct source *file, struct bytes name, const struct unpack_settings *settings);

/* One short step; the next may run on another thread, with another output buffer, of 128 KiB or more. Every
 * problem, a stop included, is reported in a row before UNPACK_DONE, so the caller always runs to the end,
 * which comes at once after a stop. */
enum unpack_event unpack_next(struct unpack *unpack, struct output_buffer output, struct unpack_step *step);

void unpack_free(struct unpack *unpack);

#endif
