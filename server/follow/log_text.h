/* The text of one log file, plain or decoded, read at any offset. A decoded text goes back by starting again,
 * so read it in order. For a query that reads events, it starts after any hole, and has newlines for CRs that
 * end lines. One thread uses it. Failure is sticky, and shows in `outcome`. */
#ifndef HAYRAKE_FOLLOW_LOG_TEXT_H
#define HAYRAKE_FOLLOW_LOG_TEXT_H

#include "server/decode/unpack.h"
#include "server/input/file_source.h"

struct log_text;

/* What the texts of one query share. All that it points to outlives them. */
struct log_reading {
    const struct query *query;
    struct decoder_quota *decoders;
    struct stop *stop;
    bool is_verbatim;                /* a text keeps its hole and its CRs, and a journal's has no marks */
    const struct log_text *surveyed; /* a text that need not be decoded again; or NULL */
};

struct log_text {
    const char *path;
    struct file file;
    uint64_t size;
    bool is_decoded;
    bool is_surveyed;   /* a decoded text was sound to its end, so that its size and its two ends are known */
    bool is_packed;     /* compressed or in an archive, so that its last line is finished */
    struct buffer head; /* as much as a profile needs, or as a mark does if the query reads no events */
    struct outcome outcome;

    /* How it differs from the verbatim text. */
    uint64_t hole_bytes;
    bool has_cr_lines, has_marks;

    /* Private. */
    const struct log_reading *reading;
    struct reservation memory;
    uint8_t *block;
    struct buffer tail; /* of a decoded text */
    struct reader *reader;
    struct file_source input;
    struct unpack_settings settings;
    struct unpack *unpack;
    struct bytes piece; /* the latest that was decoded */
    uint64_t piece_offset;
    size_t contents;
};

/* Borrows all its arguments. It decodes a file once to its end, and fails unless all of it is sound.
 * log_text_close() must follow either way. */
bool log_text_open(struct log_text *text, int descriptor, const char *path,
                   const struct log_reading *reading);
void log_text_close(struct log_text *text);

/* The same, for a caller that decodes the file itself and shows each step to log_text_survey_step(), which
 * is false on failure. A text that is decoded cannot be read then. */
bool log_text_open_unsurveyed(struct log_text *text, int descriptor, const char *path,
                              const struct log_reading *reading);
bool log_text_survey_step(struct log_text *text, enum unpack_event event, const struct unpack_step *step);
/* Whether they read one file under one name, in the same way. */
bool log_text_has_same_file(const struct log_text *text, const struct log_text *other);

/* Some of the bytes from `from` up to `to`, lent until the next call. None only on failure. */
struct bytes log_text_read(struct log_text *text, uint64_t from, uint64_t to);
/* Replaces what `out` holds with all of them. */
bool log_text_copy(struct log_text *text, uint64_t from, uint64_t to, struct buffer *out);

/* The end of the last whole line that ends after `from` and by `to`; else `from`. */
uint64_t log_text_end_of_lines(struct log_text *text, uint64_t from, uint64_t to);

#endif
