/* What each layout's file provides, and the list of them. */
#ifndef HAYRAKE_EVENTS_LAYOUTS_LAYOUTS_H
#define HAYRAKE_EVENTS_LAYOUTS_LAYOUTS_H

#include "server/events/layouts/sample.h"
#include "server/events/layouts/scanner.h"

enum line_kind {
    LINE_SKIPPED,   /* it is blank, or a header */
    LINE_ALONE,     /* it is a whole event */
    LINE_OPENS,     /* it starts an event that later lines may continue */
    LINE_CONTINUES, /* it continues the open event, and so may the next */
    LINE_CLOSES,    /* it is the open event's last */
    LINE_PART,      /* it is a container's, and is joined with the other parts of its stream */
    LINE_LAST_PART,
    LINE_AFTER_BATCH /* it changes how the events after it are read, so those before it must go first */
};

struct layout {
    const char *name, *misfit;
    uint32_t known_fields; /* a KNOWN_BIT for each */
    bool has_pairs;        /* it has fields besides those, which the log names itself */
    bool keeps_blank_lines;
    bool has_continuations;  /* a line with no time continues an event */
    const bool *final_bytes; /* NULL, or for each byte whether an event that fits can end in it */

    /* Whether the sample is of this layout. It also fills in what the layout needs in the profile, and must
     * leave that usable even when it says no, since a layout can be forced. */
    bool (*detect)(struct profile *profile, const struct sample *sample);

    /* NULL if each line that is not blank is an event. `line` has no line end, and lies at `offset`. */
    enum line_kind (*classify)(struct scanner *scanner, struct bytes line, uint64_t offset);

    /* Gives the scanner the fields of one event, and tells whether the event fits. */
    bool (*scan)(struct scanner *scanner, struct bytes text);
};

extern const struct layout access_layout, container_layout, csv_layout, json_layout, lines_layout,
    log_format_layout, logfmt_layout, syslog_layout, text_layout, w3c_layout;

/* NULL if there is none. */
const struct layout *layout_named(const char *name);

/* The layout of a content, or of the payload in a container's log. */
const struct layout *layout_detect(struct profile *profile, const struct sample *sample);
const struct layout *layout_detect_payload(struct profile *profile, const struct sample *sample);

#endif
