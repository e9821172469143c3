/* Tells from an event's other keys whether a level such as 40 is pino's (warn) or Python's (error). */
#ifndef HAYRAKE_EVENTS_LAYOUTS_LEVEL_SCALE_H
#define HAYRAKE_EVENTS_LAYOUTS_LEVEL_SCALE_H

#include "server/events/layouts/keys.h"

/* What one event has shown. */
struct scale_signs {
    unsigned seen;            /* a bit for each enum scale_sign */
    struct bytes number;      /* its level, if that is a number and its key tells no scale; or NULL `data` */
    const uint8_t *level_end; /* of the value of the key `level`, once that is seen */
};

enum level_scale {
    SCALE_USUAL, /* syslog's, pino's or Monolog's, which have no number in common */
    SCALE_PYTHON,
    SCALE_DOUBTFUL
};

void scale_signs_add_keys(struct keys *keys);

/* `value` is that of the key `time`. */
bool scale_signs_is_pino_time(const struct scale_signs *signs, struct bytes value);

static inline void scale_signs_note(struct scale_signs *signs, enum scale_sign sign, struct bytes value)
{
    if (sign == SIGN_LEVEL)
        signs->level_end = value.data ? end_of(value) : NULL;
    if (sign != SIGN_TIME || scale_signs_is_pino_time(signs, value))
        signs->seen |= 1U << sign;
}

/* Of `signs->number`. */
enum level_scale level_scale_of(const struct scale_signs *signs);

#endif
