/* Counts what a log holds after its bookmark. What may be half written is left for later. */
#ifndef HAYRAKE_STANDING_NEW_LINES_H
#define HAYRAKE_STANDING_NEW_LINES_H

#include "server/standing/bookmark.h"
#include "server/standing/counters.h"
#include "server/standing/queries_file.h"

enum log_ending {
    LOG_IS_BUSY,    /* a further line may continue its last event */
    LOG_IS_QUIET,   /* only a line without its newline, an open quote or an open record is unfinished */
    LOG_IS_FINISHED /* nothing more will come */
};

/* One query's. All that it points to outlives it. */
struct counting {
    const struct standing_query *standing;
    struct log_reading reading;
    struct counters *counters;
    struct field_checks fields; /* of all that was counted */
    uint64_t bytes;             /* likewise */
};

/* `bookmark` fits `text`. Either the counters and the bookmark both move, or neither does, as after a
 * failure, which shows in the text's outcome. If they moved past events that could not be counted, `left_out`
 * says so. Returns how many bytes still wait to be counted. */
uint64_t new_lines_count(struct counting *counting, struct log_text *text, enum log_ending ending,
                         struct bookmark *bookmark, struct outcome *left_out);

#endif
