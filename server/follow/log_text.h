/* The text of one log file, plain or decoded, read at any offset. A decoded text goes back by starting again,
 * so read it in order. For a query that reads events, it starts after any hole, and has newlines for CRs that
 * end lines. One thread uses it. Failure is sticky, and shows in `outcome`. */
#ifndef HAYRAKE_FOLLOW_LOG_TEXT_H
#define HAYRAKE_FOLLOW_LOG_TEXT_H

#include "server/decode/content_reader.h"
#include "server/engine/range_job.h"

struct log_text;

/* What the texts of one query share. All that it points to outlives them. */
struct log_reading {
    const struct query *query;
    struct decoder_quota *decoders;
    struct stop *stop;
    bool is_verbatim;                /* a text keeps its hole and its CRs, and a journal's has no marks */
    const struct log_text *measured; /* a text that need not be decoded again; or NULL */
};

/* A zeroed one is closed. */
struct log_text {
    const char *path;
    struct object object;
    uint64_t size;
    bool is_decoded;
    bool is_measured;   /* a decoded text was sound to its end, so that its size and its two ends are known */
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
    struct buffer tail;             /* of a decoded text */
    struct content_reader *content; /* likewise */
    size_t contents;
};

static inline bool log_text_is_sound(const struct log_text *text)
{
    return text->outcome.status == STATUS_OK;
}

/* Takes over `object`, which has just been opened or refreshed, and borrows the rest. A text that is decoded
 * cannot be read until it is measured. `known_hole` is how long the hole at its start was last time, which
 * saves reading that again. log_text_close() must follow either way. */
bool log_text_open(struct log_text *text, struct object object, const char *path,
                   const struct log_reading *reading, uint64_t *known_hole);
void log_text_close(struct log_text *text);

/* Decodes a text once to its end, if it needs decoding, and fails unless all of it is sound. */
bool log_text_measure(struct log_text *text);
/* In its place, for a caller that has the text decoded anyway: takes each step of that. False on failure. */
bool log_text_measure_step(struct log_text *text, enum unpack_event event, const struct unpack_step *step);
/* Whether they read one file under one name, in the same way. */
bool log_text_has_same_file(const struct log_text *text, const struct log_text *other);

/* Some of the bytes from `from` up to `to`, lent until the next call. None only on failure. */
struct bytes log_text_read(struct log_text *text, uint64_t from, uint64_t to);
/* Replaces what `out` holds with all of them. */
bool log_text_copy(struct log_text *text, uint64_t from, uint64_t to, struct buffer *out);

/* The end of the last whole line that ends after `from` and by `to`; else `from`. */
uint64_t log_text_end_of_lines(struct log_text *text, uint64_t from, uint64_t to);

/* What the engine must be told to count all that is whole in `text`, or all of it if it is finished. A line
 * is known to end at `known_end`. It has a new profile, which the caller frees. Failure shows in the text's
 * outcome. */
struct range_request log_text_request(struct log_text *text, struct plan *plan, uint64_t known_end,
                                      bool is_finished);

bool request_takes_pieces(const struct range_request *request);
/* Differs for two requests if a cursor of one may not do for the other. It is never 0. */
uint64_t request_layout_digest(const struct range_request *request);

#endif
