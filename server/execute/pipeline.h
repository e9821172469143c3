/* Takes each batch of events through the stages, cheapest first:
 *
 *     lines -> [patterns] -> fields -> named groups -> conditions -> window -> [patterns] -> examples ->
 * groups
 *
 * One thread uses a pipeline at a time. */
#ifndef HAYRAKE_EXECUTE_PIPELINE_H
#define HAYRAKE_EXECUTE_PIPELINE_H

#include "server/execute/grouping.h"
#include "server/execute/time_index.h"

struct pipeline {
    struct stage stage;
    struct hits hits;
    struct grouping grouping;
    struct bytes (*columns)[LAYOUT_BATCH_EVENTS]; /* of the fields that are not the layout's */
    size_t slice_events;
    struct time_index *times; /* or NULL */

    bool has_events;          /* in this span */
    bool is_seen[FIELDS_MAX]; /* in this content */
    size_t unseen_count;
};

/* `pipeline` is zeroed. False when out of memory; pipeline_fini() follows either way. */
bool pipeline_init(struct pipeline *pipeline, const struct event_plan *plan);
void pipeline_fini(struct pipeline *pipeline);
/* The heap memory that grows with the input. */
size_t pipeline_size_bytes(const struct pipeline *pipeline);

/* Starts on another content. The stage's query, stop and aggregate are set. */
void pipeline_begin(struct pipeline *pipeline, const struct content_profile *profile);
/* `batch` is the latest of the stage's reader, which the caller owns. */
void pipeline_run(struct pipeline *pipeline, const struct event_batch *batch);
/* Must follow a run of batches, on the same thread, before that thread does other work. */
void pipeline_pause(struct pipeline *pipeline);
/* Puts what the span's events gave cause to say into the aggregate and the outcome. */
void pipeline_end_span(struct pipeline *pipeline);

/* An event or a line was above --max-line. */
void pipeline_leave_out(struct pipeline *pipeline);

#endif
