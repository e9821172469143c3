/* What each kind of layout provides, and the inside of a profile. A layout that learns something from the
 * sample is the first member of a struct of its own, which only its files see and the profile owns. */
#ifndef HAYRAKE_LAYOUTS_SCAN_LAYOUT_KIND_H
#define HAYRAKE_LAYOUTS_SCAN_LAYOUT_KIND_H

#include "kernels/literal.h"
#include "server/layouts/scan/header.h"
#include "server/layouts/scan/sample.h"
#include "server/layouts/time/time_keys.h"

/* The fields that layouts name themselves. */
#define KNOWN_FIELDS(X)                                                                                      \
    X(KNOWN_CLIENT, "client")                                                                                \
    X(KNOWN_USER, "user")                                                                                    \
    X(KNOWN_METHOD, "method")                                                                                \
    X(KNOWN_URL, "url")                                                                                      \
    X(KNOWN_PATH, "path")                                                                                    \
    X(KNOWN_PROTOCOL, "protocol")                                                                            \
    X(KNOWN_STATUS, "status")                                                                                \
    X(KNOWN_BYTES, "bytes")                                                                                  \
    X(KNOWN_REFERER, "referer")                                                                              \
    X(KNOWN_AGENT, "agent")                                                                                  \
    X(KNOWN_HOST, "host")                                                                                    \
    X(KNOWN_PROGRAM, "program")                                                                              \
    X(KNOWN_PID, "pid")                                                                                      \
    X(KNOWN_LEVEL, "level")                                                                                  \
    X(KNOWN_MESSAGE, "message")                                                                              \
    X(KNOWN_REPEATS, "repeats")                                                                              \
    X(KNOWN_STREAM, "stream")
#define KNOWN_CONSTANT(constant, name) constant,
#define KNOWN_BIT(constant) (UINT32_C(1) << (constant))

enum known_field {
    KNOWN_FIELDS(KNOWN_CONSTANT) KNOWN_END
};

extern const struct bytes known_field_names[KNOWN_END];

struct scanner;

enum line_kind {
    LINE_SKIPPED,    /* it is blank, or a header */
    LINE_ALONE,      /* it is a whole event */
    LINE_OPENS,      /* it starts an event that later lines may continue */
    LINE_CONTINUES,  /* it continues the open event of its stream, and so may the next */
    LINE_CLOSES,     /* it is that event's last */
    LINE_AFTER_BATCH /* it changes how the events after it are read, so those before it must go first */
};

/* Gives the scanner the fields of one event, and tells whether the event fits. */
typedef bool event_scan(const struct layout *layout, struct scanner *scanner, struct bytes text);

struct layout {
    struct layout_traits traits;
    uint32_t known_fields;  /* a KNOWN_BIT for each */
    uint32_t sparse_fields; /* those of them that a pair may stand in for */
    bool names_own_fields;  /* as keys or columns */
    bool is_table;          /* its cells are the numbered columns */
    bool may_mix;           /* a line that does not fit is tried in the other layouts */
    bool keeps_blank_lines;
    bool opens_at_times;     /* a line with a time at `line_times` is LINE_OPENS */
    bool hides_values;       /* a value need not be a part of its event's text */
    bool is_in_utc;          /* where a time states no zone */
    bool has_own_time;       /* which hides its payload's */
    bool has_marks;          /* an event starts with a mark of the decoder's, which is no part of it */
    const bool *final_bytes; /* NULL, or for each byte whether an event that fits can end in it */
    const struct time_profile *line_times; /* NULL unless its lines have a time at one place */
    struct header *header;                 /* NULL unless it has columns. The profile binds and frees it. */
    struct separators table_quotes, table_separators; /* what the scanner marks in a table */
    const struct record_rules *records;               /* NULL unless it is JSON */
    const struct layout *payload;                     /* NULL unless it is a frame around another */
    /* Lines that hold this text get `watched_remark`, or with `records` are split. It has 2 to 32 bytes. */
    const char *watched;
    enum remark watched_remark;

    event_scan *scan;

    /* Each call from here on may be NULL. */

    /* Without it, each line that is not blank is an event. `line` has no line end, and lies at `offset`. */
    enum line_kind (*classify)(const struct layout *layout, struct scanner *scanner, struct bytes line,
                               uint64_t offset);
    /* Looks at an event of several lines. */
    enum remark (*inspect)(const struct layout *layout, struct scanner *scanner, struct bytes text);
    /* The text of an event with partial lines, in the arena; NULL `data` if memory ran out. */
    struct bytes (*join)(struct text_arena *arena, struct bytes lines);

    bool (*is_total_row)(const struct layout *layout, struct bytes row);
};

/* The layout of the sample, or NULL if it is not of this kind or memory ran out. If `is_forced`, any sample
 * is. */
typedef const struct layout *layout_detector(struct bound_profile *profile, const struct sample *sample,
                                             bool is_forced);

/* A frame, a known layout and its syntax, and those that were made for them and then passed over. */
#define PROFILE_MAX_LAYOUTS 8
#define WATCHED_STORAGE_BYTES 256

/* A content's profile, bound to one plan. */
struct bound_profile {
    struct layout_profile public; /* first, so that a pointer to either is one to both */
    const struct layout_plan *plan;
    const struct layout *layout;
    struct bound_rules *rules; /* of its known layout, or NULL */
    size_t owned_count;
    struct layout *owned[PROFILE_MAX_LAYOUTS];

    struct time_profile any_times; /* for a time of any form at the start of some text */
    struct time_keys time_keys;
    uint64_t keyed_columns; /* a bit for each field that is a number, and that the sample has as a key */
    struct literal watched;
    _Alignas(uint32_t) uint8_t watched_storage[WATCHED_STORAGE_BYTES];

    /* What the query wants of that. */
    struct keys keys;
    struct key_target known[KNOWN_END];
    uint32_t wanted_known;
    uint64_t paired_fields; /* a bit for each that a pair may give */
    uint64_t plain_keys; /* a bit for each field, if all are keys and no other key is wanted but for a time;
                            or 0 */
    bool has_rules_for_keys; /* `rules` are to be applied once the layout has scanned an event */
    bool wants_fields;       /* more of an event than its own time */
    bool wants_pairs;        /* some key is wanted that the layout does not name itself */
    bool wants_context;      /* or some key that a document shares among its records */
    bool wants_own_time;     /* the time at the layout's usual place, and not that of --time-field */
    bool failed;             /* memory ran out */
};

static inline const struct bound_profile *profile_of(const struct layout_profile *public)
{
    return (const struct bound_profile *)public;
}

/* A copy of the `size` bytes that start with `model`, which lasts as long as the profile. NULL when out of
 * memory, which the profile then notes. */
void *layout_new(struct bound_profile *profile, const struct layout *model, size_t size);

#endif
