/* The inside of a reader. */
#ifndef HAYRAKE_LAYOUTS_EVENT_READER_H
#define HAYRAKE_LAYOUTS_EVENT_READER_H

#include "server/layouts/json/records.h"
#include "server/layouts/layout.h"
#include "server/layouts/scan/scanner.h"

/* An event whose last line has not been seen. */
struct open_event {
    bool is_open, is_too_long, has_later_lines;
    bool is_known;  /* the span has shown whether the stream has an open event */
    bool has_parts; /* some of its lines are partial ones */
    bool is_held;   /* its lines are in `held`, and no longer in the block */
    struct event event;
    struct line_time time; /* of its first line */
    uint64_t end;          /* the offset after its latest line */
    struct buffer held;
};

struct layout_reader {
    const struct layout_plan *plan;
    uint64_t max_event_bytes;
    struct scanner scanner;
    struct bytes block; /* what was left of the block before the latest batch was split off */
    struct open_event open[STREAM_END];
    bool owns_next_lines; /* those that would continue an event, even where none is open */
    bool was_misled;
    struct cursor resumed;         /* at which the span started; else zeros */
    struct byte_range header_line; /* the latest that changed the scanner's header */
    struct remark_count remarks[REMARK_END];
    struct record_splitter records;
    bool is_in_record_line; /* a line with several objects, of which so much is left: */
    size_t record_line_bytes;
    size_t round_lines;
    uint8_t marks[LAYOUT_BATCH_EVENTS]; /* of the batch's events */
    struct line_time line_times[LAYOUT_BATCH_EVENTS];
    bool has_derived_fields; /* some field is neither a key nor hidden */
    uint64_t hidden_fields;  /* a bit for each */
    size_t line_ends[LAYOUT_BATCH_EVENTS + SEPARATOR_STEP_BYTES];
    struct event_batch batch;
    struct bytes values[][LAYOUT_BATCH_EVENTS];
};

/* The text of the time of one event of the latest batch, or NULL `data`. It lasts as long as the batch. */
struct bytes layout_time_text(struct layout_reader *reader, size_t event);

/* Fills in what the query wants, from the plan, the layout and the time's keys. */
void profile_bind(struct bound_profile *profile);

#endif
