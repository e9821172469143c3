/* The inside of a plan. */
#ifndef HAYRAKE_LAYOUTS_PLAN_H
#define HAYRAKE_LAYOUTS_PLAN_H

#include "server/layouts/layout.h"
#include "server/layouts/syntax/arena.h"

enum layout_field_kind {
    LAYOUT_FIELD_KEY,
    LAYOUT_FIELD_COLUMN,
    LAYOUT_FIELD_LEVEL,
    LAYOUT_FIELD_MESSAGE,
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
    const struct layout_catalog *catalog;         /* or NULL */
    const struct general_layout *forced;          /* or NULL */
    const struct description *forced_description; /* or NULL */
    struct description *log_format;               /* or NULL; it is then the forced one */
    const struct level_scale *level_scale;        /* or NULL */
    struct bytes events_in;                       /* or NULL `data` */
    struct table_form table;
    bool reads_times, lists_fields, wants_level, wants_message, wants_columns;
    struct layout_field time_field; /* a key or a column; its name has NULL `data` if none was given */
    size_t field_count;
    struct layout_field fields[LAYOUT_MAX_FIELDS];
    struct text_arena names;
};

#endif
