/* Counts what a log holds after its bookmark, so that the counters are those of a count of all that is whole.
 * What is open at the end holds back only itself. If it is counted and then goes on, it is taken back and
 * counted anew. */
#ifndef HAYRAKE_FOLLOW_NEW_LINES_H
#define HAYRAKE_FOLLOW_NEW_LINES_H

#include "server/follow/bookmark.h"
#include "server/follow/counters.h"
#include "server/follow/queries_file.h"
#include "server/follow/read_ahead.h"

/* How long a log has been still. Each has more of its end counted. */
enum log_ending {
    LOG_IS_BUSY,    /* a further line may continue its last event, so that waits */
    LOG_IS_QUIET,   /* only an event of which more is due waits, as after a partial line or an open quote */
    LOG_IS_STALLED, /* only a line without its newline waits, or an open record */
    LOG_IS_FINISHED /* nothing more will come */
};

/* One query's. All that it points to outlives it. */
struct counting {
    const struct standing_query *standing;
    struct engine *engine;
    struct log_reading reading;
    struct read_ahead ahead;
    struct counters *counters;
    struct field_checks fields; /* of all that was counted */
    uint64_t bytes;             /* likewise */
};

/* `bookmark` fits `text`. The counters and the bookmark move only together. A failure shows in the text's
 * outcome. If they moved past events that could not be counted, `left_out` says so. Returns how many bytes
 * still wait to be counted. */
uint64_t new_lines_count(struct counting *counting, struct log_text *text, enum log_ending ending,
                         struct bookmark *bookmark, struct outcome *left_out);

#endif
