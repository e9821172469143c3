/* Counts one span of a content. A word, a record or a line belongs to the span in which it starts, so the
 * tallies of neighbouring spans simply add up, in any order, wherever the cuts fell. One thread uses a tally
 * at a time, though not always the same thread.
 *
 *     tally_begin, tally_feed..., [tally_overrun... while tally_in_line], [tally_end], tally_collect
 *
 * If the query reads events, what is said of lines holds for events, and one tally takes span after span:
 *
 *     (tally_begin_span, tally_feed..., [tally_overrun...], [tally_end], tally_close_span)..., tally_collect
 *
 * Data is read during the call alone. It may be a mapping whose bytes turn to zeros meanwhile: the counts are
 * then dropped, but no loop may rely on seeing a byte twice. */
#ifndef HAYRAKE_EXECUTE_TALLY_H
#define HAYRAKE_EXECUTE_TALLY_H

#include "proto/base/quota.h"
#include "server/execute/plan.h"
#include "server/execute/profile.h"
#include "server/result/aggregate.h"
#include "server/result/extents.h"
#include "server/system/stop.h"

#define TALLY_AT_START (-1)

struct tally;
struct time_index;

/* What the tallies of one job share. All that it points to outlives them. */
struct tally_job {
    const struct query *query;
    const struct schema *schema;
    struct quota *group_quota; /* or NULL */
    struct stop *stop;
    struct time_index *times; /* to which they add the times of one content; or NULL */
};

/* Cheap enough for every small file: a plan keeps some tallies that were freed, with their scratch space.
 * `plan` and `stop` outlive the tally. NULL when out of memory. */
struct tally *tally_new(struct plan *plan, uint64_t max_line_bytes, struct stop *stop);
/* The same for any query. tally_new() serves only those that read no events. */
struct tally *tally_new_for_job(struct plan *plan, const struct tally_job *job);
void tally_free(struct tally *tally);

/* Starts a span from zero. `previous` is the byte before it, or TALLY_AT_START. */
void tally_begin(struct tally *tally, int previous);
/* Events need to know what they are read from. After tally_begin() at a stream's start, this says so, and the
 * tally makes a profile of the first bytes itself. The path outlives the row. */
void tally_name_content(struct tally *tally, const struct content *content);
/* The profile that it has made so, or NULL. */
const struct content_profile *tally_profile(const struct tally *tally);
/* Starts a span of a file at `offset`, and keeps the events that were counted before. `profile` outlives the
 * tally, and is NULL if no events are read. */
void tally_begin_span(struct tally *tally, const struct content_profile *profile, uint64_t offset,
                      int previous);

/* The same at a cursor. The span's bytes are then those of cursor_next_piece(), and no call of tally_feed()
 * has bytes of two pieces. */
void tally_resume(struct tally *tally, const struct content_profile *profile, const struct cursor *cursor);
/* The next such piece starts at `offset`. */
void tally_skip_to(struct tally *tally, uint64_t offset);

/* The span's next bytes, in pieces of any size. */
void tally_feed(struct tally *tally, struct bytes data);

/* Whether patterns still wait for the end of a line that began in this span. */
bool tally_in_line(const struct tally *tally);
/* Bytes that follow the span. Only patterns see them, and only up to the first newline. */
void tally_overrun(struct tally *tally, struct bytes data);

/* A stream has no spans to hand out. Its first tally is fed the content in order, less pieces that go to
 * others. This finds such a piece in `next`, the bytes that `first` would be fed next. It may be empty. */
struct bytes tally_detachable(const struct tally *first, struct bytes next);
/* In place of tally_begin(), for a tally that takes pieces of the content that `first` has begun. */
void tally_begin_beside(struct tally *tally, const struct tally *first);
/* What was fed so far ends where a piece starts or ends, and so does `offset`, the place of the next bytes.
 */
void tally_jump(struct tally *tally, uint64_t offset);

/* Whether tally_collect() would report one. */
bool tally_has_problem(const struct tally *tally);

/* The content ends here, so an open line is its last. */
void tally_end(struct tally *tally);
/* For events, in its place: the content may go on, so the events that are open are not counted. */
struct cursor tally_suspend(struct tally *tally);

enum span_ending {
    SPAN_COUNTED,
    SPAN_GAVE_UP,    /* its problem leaves no point in counting further spans */
    SPAN_WAS_MISLED, /* it is counted, but may have begun an event that an earlier span would have continued
                      */
    SPAN_MISLEADS    /* it ends in a state, such as an open quote, that the next span does not expect */
};
/* For events: adds the span's problem, if any, to `outcome`. Its counts stay in the tally. */
enum span_ending tally_close_span(struct tally *tally, struct outcome *outcome);
/* For events: has the sinks give up what they hold back, before the span is closed. */
void tally_finish_sinks(struct tally *tally);
/* For events: its latest span, as far as it has come. */
struct extent tally_span(const struct tally *tally);
/* The events that it has counted and not yet given to tally_collect(), or NULL if it reads none. Their groups
 * may be taken between two pieces. */
struct aggregate *tally_held_counts(const struct tally *tally);

/* Adds the span's counts to `aggregate`, and its problem, if any, to `outcome`: `limit`
 * for a line that was left out or if memory ran out, and `cancelled` if the stop cut matching short.
 */
void tally_collect(const struct tally *tally, struct aggregate *aggregate, struct outcome *outcome);

#endif
