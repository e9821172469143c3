/* The inside of a plan. */
#ifndef HAYRAKE_EVENTS_LAYOUTS_PLAN_H
#define HAYRAKE_EVENTS_LAYOUTS_PLAN_H

#include "server/events/layouts/arena.h"
#include "server/events/layouts/layout.h"

enum layout_field_kind {
    LAYOUT_FIELD_KEY,
    LAYOUT_FIELD_COLUMN,
    LAYOUT_FIELD_LEVEL,
    LAYOUT_FIELD_TEMPLATE,
    LAYOUT_FIELD_REPEAT /* it has the name of an earlier field */
};

struct layout_field {
    struct bytes name;
    enum layout_field_kind kind;
    uint64_t index; /* of the column, from 0, or of the earlier field */
};

struct layout_plan {
    struct kernels kernels;
    const struct layout *forced;   /* or NULL */
    struct log_format *log_format; /* or NULL */
    bool reads_times, wants_level, wants_template;
    struct layout_field time_field; /* a key or a column; its name has NULL `data` if none was given */
    size_t field_count;
    struct layout_field fields[LAYOUT_MAX_FIELDS];
    struct text_arena names;
};

#endif
