/* Passes the examples of --show all on as they are found, in the order of the rows and then of their offsets.
 * Whoever counts a part of a file takes a slot for it, in the order of the parts, and sends its examples
 * there. They wait in the reorder buffer. All calls do nothing unless the job streams its examples. */
#ifndef HAYRAKE_ENGINE_EVENT_STREAM_H
#define HAYRAKE_ENGINE_EVENT_STREAM_H

#include "server/engine/scan.h"

static inline bool job_streams_examples(const struct job *job)
{
    return job->heading.schema.examples.is_streamed;
}

static inline bool job_streams_context(const struct job *job)
{
    return job_streams_examples(job) && job->heading.schema.examples.context > 0;
}

/* A place after all that the scan has taken or sent so far. Without memory it is NULL, and the job stops. */
struct reorder_slot *event_stream_take_slot(struct scan *scan);
void event_stream_close_slot(struct scan *scan, struct reorder_slot *slot);

/* Whether the tally holds so many that they should be sent before it counts on. */
bool event_stream_is_due(const struct tally *tally);
/* Sends what the tally holds to `slot`, or with NULL after all the slots so far. */
void event_stream_send(struct scan *scan, struct reorder_slot *slot, struct tally *tally);
/* The same after a span's last bytes. Every span needs it, since it also tells how many lines that had. */
void event_stream_end_span(struct scan *scan, struct reorder_slot *slot, struct tally *tally);

/* Whether the work for `slot`, or with NULL for the scan, must wait for the reader or for earlier work. */
bool event_stream_must_pause(struct scan *scan, const struct reorder_slot *slot);

/* For the reorder buffer, with the job as `context`: gives its caller the examples that were sent. */
void event_stream_emit(void *context, const struct reorder_slot *slot, struct bytes sent);

#endif
