/* Tells from an event's other keys whether a level such as 40 is pino's (warn) or Python's (error). */
#ifndef HAYRAKE_EVENTS_LAYOUTS_LEVEL_SCALE_H
#define HAYRAKE_EVENTS_LAYOUTS_LEVEL_SCALE_H

#include "server/events/layouts/keys.h"

/* What one event has shown. */
struct scale_signs {
    unsigned seen;            /* a bit for each enum scale_sign */
    unsigned number_rank;     /* of the key that `number` is under */
    struct bytes number;      /* its level, if that is a number and its key tells no scale; or NULL `data` */
    const uint8_t *level_end; /* of the value of the key `level`, once that is seen */
    struct bytes time;        /* the value of the key `time`, likewise */
};

enum level_scale {
    SCALE_USUAL, /* syslog's, pino's or Monolog's, which have no number in common */
    SCALE_PYTHON,
    SCALE_DOUBTFUL
};

void scale_signs_add_keys(struct keys *keys);

/* An export of mixed logs gives every row every key, with one of these where the event had none. */
static inline bool stands_for_no_value(struct bytes value)
{
    return value.size == 0 || bytes_equal(value, bytes_of("-")) || bytes_equal(value, bytes_of("\\N")) ||
           bytes_equal(value, bytes_of("null")) || bytes_equal(value, bytes_of("NULL"));
}

static inline void scale_signs_note(struct scale_signs *signs, enum scale_sign sign, struct bytes value)
{
    if (stands_for_no_value(value))
        return;
    signs->seen |= 1U << sign;
    if (sign == SIGN_LEVEL)
        signs->level_end = end_of(value);
    if (sign == SIGN_TIME)
        signs->time = value;
}

/* Of `signs->number`. */
enum level_scale level_scale_of(const struct scale_signs *signs);

#endif
