/* Takes each batch of events through these operators, the cheapest first. Each narrows the batch's selection.
 *
 *     prefilter -> conditions on lines -> [patterns] -> parse -> other conditions -> window
 *               -> [patterns] -> sinks
 *
 * One thread uses a pipeline at a time. */
#ifndef HAYRAKE_EXECUTE_PIPELINE_H
#define HAYRAKE_EXECUTE_PIPELINE_H

#include "server/execute/notes.h"
#include "server/execute/profile.h"
#include "server/execute/time_index.h"

struct pipeline {
    const struct event_plan *plan;
    struct batch batch;
    struct sink_run sinks[SINK_COUNT];
    size_t slice_events; /* the most that go through together */

    /* Of the job. */
    struct aggregate *aggregate;
    struct time_index *times; /* or NULL */

    /* Of the content. */
    const struct content_profile *profile;
    uint64_t unseen_fields; /* a bit for each field of the layout that no event has had so far */

    struct span_notes span;
    bool has_dropped_most;                   /* of the events of the last batch */
    uint8_t split_fits[LAYOUT_BATCH_EVENTS]; /* the events' `fits`, before any was parsed */
};

/* `pipeline` is zeroed. False when out of memory; pipeline_fini() follows either way. */
bool pipeline_init(struct pipeline *pipeline, const struct event_plan *plan);
void pipeline_fini(struct pipeline *pipeline);
/* What pipeline_init() has allocated. */
size_t pipeline_size_bytes(const struct pipeline *pipeline);

/* Gives the sinks their states, which are in `aggregate`. The caller owns that, and the batch's reader. */
void pipeline_begin_job(struct pipeline *pipeline, const struct schema *schema, struct aggregate *aggregate);
void pipeline_begin_content(struct pipeline *pipeline, const struct content_profile *profile);
/* `events` are the reader's latest. */
void pipeline_run(struct pipeline *pipeline, const struct event_batch *events);
void pipeline_finish_sinks(struct pipeline *pipeline);
/* Finishes the sinks, and raises the span's notes. */
void pipeline_end_span(struct pipeline *pipeline);

/* An event or a line was above --max-line. */
void pipeline_leave_out(struct pipeline *pipeline);
/* For --fields, in place of a span: gives the sinks every event of the sample, unfiltered and with no notes.
 */
void pipeline_run_sample(struct pipeline *pipeline, struct bytes sample);

#endif
