/* The tally of a query that reads events. tally.h has the contract of each call; tally.c alone uses this. It
 * keeps its groups from span to span, since building a table again for each would cost more than the
 * counting. */
#ifndef HAYRAKE_EXECUTE_EVENT_TALLY_H
#define HAYRAKE_EXECUTE_EVENT_TALLY_H

#include "server/execute/event_plan.h"
#include "server/execute/tally.h"

struct event_tally;

/* `plan` outlives it. NULL when out of memory. */
struct event_tally *event_tally_new(const struct event_plan *plan);
void event_tally_free(struct event_tally *tally);
size_t event_tally_size_bytes(const struct event_tally *tally);

/* A tally serves one job at a time. False when out of memory; event_tally_end_job() follows either way. */
bool event_tally_begin_job(struct event_tally *tally, const struct tally_job *job);
void event_tally_end_job(struct event_tally *tally);

void event_tally_begin(struct event_tally *tally);
void event_tally_name_content(struct event_tally *tally, const struct content *content);
const struct content_profile *event_tally_profile(const struct event_tally *tally);
void event_tally_begin_span(struct event_tally *tally, const struct content_profile *profile, uint64_t offset,
                            bool is_at_line_start);
void event_tally_resume(struct event_tally *tally, const struct cursor *cursor);
void event_tally_skip_to(struct event_tally *tally, uint64_t offset);
struct cursor event_tally_suspend(struct event_tally *tally);
void event_tally_feed(struct event_tally *tally, struct bytes data);
bool event_tally_in_event(const struct event_tally *tally);
void event_tally_overrun(struct event_tally *tally, struct bytes data);
void event_tally_end(struct event_tally *tally);

struct bytes event_tally_detachable(const struct event_tally *first, struct bytes next);
void event_tally_begin_beside(struct event_tally *tally, const struct event_tally *first);
void event_tally_jump(struct event_tally *tally, uint64_t offset);

bool event_tally_has_problem(const struct event_tally *tally);
enum span_ending event_tally_close_span(struct event_tally *tally, struct outcome *outcome);
void event_tally_finish_sinks(struct event_tally *tally);
struct extent event_tally_span(const struct event_tally *tally);
struct aggregate *event_tally_held_counts(const struct event_tally *tally);
void event_tally_collect(struct event_tally *tally, struct aggregate *aggregate, struct outcome *outcome);

#endif
