/* What each layout provides, and the list of the general ones. A layout that learns something from the sample
 * is the first member of a struct of its own, which the profile owns. */
#ifndef HAYRAKE_LAYOUTS_LAYOUTS_H
#define HAYRAKE_LAYOUTS_LAYOUTS_H

#include "server/layouts/sample.h"
#include "server/layouts/scanner.h"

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
    bool hides_values;       /* a value need not be a part of its event's text */
    bool is_in_utc;          /* where a time states no zone */
    bool has_own_time;       /* which hides its payload's */
    bool has_marks;          /* an event starts with a mark of the decoder's, which is no part of it */
    const bool *final_bytes; /* NULL, or for each byte whether an event that fits can end in it */
    const struct time_profile *line_times;            /* NULL unless its lines have a time at one place */
    const struct header *header;                      /* NULL unless its columns have names */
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

    /* Notes what the profile's keys want of it. It may be called again. */
    void (*bind)(struct layout *layout, struct profile *profile);
    /* Whether it names the field, beyond `known_fields`. */
    bool (*declares)(const struct layout *layout, const struct layout_field *field);
    bool (*is_total_row)(const struct layout *layout, struct bytes row);
    void (*fini)(struct layout *layout);
};

/* The layout of the sample, or NULL if it is not of this kind or memory ran out. If `is_forced`, any sample
 * is. */
typedef const struct layout *layout_detector(struct profile *profile, const struct sample *sample,
                                             bool is_forced);

layout_detector access_detect, container_detect, csv_detect, journal_detect, json_detect, lines_detect,
    logfmt_detect, syslog_detect, text_detect, w3c_detect;

/* Those that can read a line with no sample. */
extern const struct layout access_layout, json_layout, lines_layout, logfmt_layout, syslog_layout,
    text_layout;

struct general_layout {
    const char *name;
    layout_detector *detect;
    const char *fields; /* for --list-layouts */
};

/* A NULL name ends the list. */
extern const struct general_layout general_layouts[];
/* NULL if there is none. */
const struct general_layout *general_layout_named(struct bytes name);

/* The layout of a content, and that of the payload in a container's log. Never NULL. */
const struct layout *layout_detect(struct profile *profile, const struct sample *sample);
const struct layout *layout_detect_payload(struct profile *profile, const struct sample *sample);

/* `size` zeroed bytes that start with a copy of `model`, and last as long as the profile. NULL when out of
 * memory, which the profile then notes. */
void *layout_new(struct profile *profile, const struct layout *model, size_t size);

/* For an event that did not fit: tries again without its colour codes, if it has any. */
bool layout_retry_without_colours(const struct layout *layout, struct scanner *scanner, struct bytes text,
                                  event_scan *scan);

#endif
