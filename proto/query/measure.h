/* One value that a result holds for each row or group, and the key under which it stands there. */
#ifndef HAYRAKE_QUERY_MEASURE_H
#define HAYRAKE_QUERY_MEASURE_H

#include "proto/base/buffer.h"

enum measure_kind {
    MEASURE_LINES,
    MEASURE_RECORDS,
    MEASURE_BYTES,
    MEASURE_WORDS,
    MEASURE_BYTE,
    MEASURE_MATCH,
    MEASURE_ANY,
    /* These read events. */
    MEASURE_EVENTS,
    /* These read a field of each event. */
    MEASURE_DISTINCT,
    MEASURE_SUM,
    MEASURE_MEAN,
    MEASURE_MIN,
    MEASURE_MAX,
    MEASURE_PERCENTILE
};

#define MEASURE_PPM 1000000 /* the 100th percentile */

/* It borrows its texts. */
struct measure {
    enum measure_kind kind;
    uint8_t byte;            /* for MEASURE_BYTE */
    uint32_t percentile_ppm; /* for MEASURE_PERCENTILE: 1 to MEASURE_PPM, so 99.9 is 999000 */
    struct bytes pattern;    /* for MEASURE_MATCH: valid UTF-8 with no newline; it may hold NUL */
    struct bytes field;      /* if measure_has_field() */
};

static inline bool measure_reads_events(enum measure_kind kind)
{
    return kind >= MEASURE_EVENTS;
}

static inline bool measure_has_field(enum measure_kind kind)
{
    return kind >= MEASURE_DISTINCT;
}

/* Adds its key in a result: "lines", "byte:127", "p99.9:took_ms". */
void measure_add_key(struct buffer *out, const struct measure *measure);
/* The reverse. The measure points into `key`. False if no measure has that key. */
bool measure_parse_key(struct bytes key, struct measure *measure);

/* Adds the word that asks for it: "--lines", "--byte=127", "--percentile=99.9:took_ms". */
void measure_add_option(struct buffer *out, const struct measure *measure);

/* Takes a number such as 99.9 off `text`. False unless it is above 0, at most 100, and has at most four
 * decimals. */
bool measure_take_percentile(struct bytes *text, uint32_t *ppm);

#endif
