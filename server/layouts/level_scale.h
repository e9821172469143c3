/* What the levels of one library or one log mean, where they are numbers, or words of its own. */
#ifndef HAYRAKE_LAYOUTS_LEVEL_SCALE_H
#define HAYRAKE_LAYOUTS_LEVEL_SCALE_H

#include "proto/base/error.h"
#include "server/layouts/level.h"

struct level_step {
    int32_t low, high;
    enum level level;
    struct bytes word; /* in place of the numbers, if it is not empty */
};

struct level_scale {
    const char *name;
    const struct level_step *steps;
    size_t count;
    const struct level_scale *next; /* for what this one lacks, or NULL */
};

extern const struct level_scale syslog_scale, python_scale, otel_scale;

/* NULL, with a list of the names in `error`, if there is none. */
const struct level_scale *level_scale_named(struct bytes name, struct error *error);

/* LEVEL_UNKNOWN if `scale`, which may be NULL, does not have it. */
enum level level_on_scale(const struct level_scale *scale, struct bytes value);

/* A whole number, perhaps with a minus. */
bool level_read_number(struct bytes value, int32_t *number);

#endif
