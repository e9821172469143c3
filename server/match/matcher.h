/* Counts each pattern in texts that come in order. One thread uses a matcher at a time. */
#ifndef HAYRAKE_MATCH_MATCHER_H
#define HAYRAKE_MATCH_MATCHER_H

#include "server/match/hit_log.h"
#include "server/match/patterns.h"

/* Whole lines, each with its newline; or a window on one line that is too long to hold, in which only
 * literals are counted. */
struct match_block {
    const uint8_t *data;
    size_t size;
    uint64_t offset; /* of `data`, on a scale that never goes back for one matcher */

    /* Matches that start in [from, to) count. Windows overlap, so that each such match and its neighbouring
     * bytes lie within one. For whole lines, this is all of the text. */
    size_t from, to;
    bool is_window;
    uint64_t line_offset; /* of a window's line */
};

struct matcher;

/* `log`, unless it is NULL, gets the hits in each block of whole lines. They are not inverted by -v, under
 * which a line that a regex left out is a hit too. `patterns` and `log` outlive the matcher. NULL when out of
 * memory. */
struct matcher *matcher_new(const struct patterns *patterns, struct hit_log *log);
void matcher_free(struct matcher *matcher);
/* Roughly. */
size_t matcher_size_bytes(const struct matcher *matcher);

/* Starts from zero, and gives up at once if the quota has no room for its scratch space. `stop` lives until
 * the last matcher_pause(). */
void matcher_begin(struct matcher *matcher, struct stop *stop);
void matcher_scan(struct matcher *matcher, const struct match_block *text);
/* What a last line that has no newline needs before it is scanned. A CR at its end belongs to the line, so
 * the CR that is dropped has to be another. */
static inline struct bytes matcher_last_line_ending(const struct patterns *patterns)
{
    return bytes_of(patterns->raw ? "\n" : "\r\n");
}
/* Must follow a run of scans, on the same thread, before that thread does other work. */
void matcher_pause(struct matcher *matcher);

/* Notes a line that regexes are not tried on; its windows are scanned all the same. */
void matcher_leave_out(struct matcher *matcher, uint64_t line_offset, const char *detail);
void matcher_run_out_of_memory(struct matcher *matcher);
void matcher_give_up(struct matcher *matcher, const struct outcome *cause);
/* Whether it was stopped or has failed, and so counts no more. */
bool matcher_has_given_up(const struct matcher *matcher);

uint64_t matcher_count(const struct matcher *matcher, size_t id);
/* The patterns whose counts may be above zero, in no order. Without -v, that is only those that were met, so
 * that a small file costs little however many patterns there are. Valid until the next call on the matcher.
 */
struct pattern_list matcher_counted(struct matcher *matcher);
/* The lines that match any pattern, or with -v none. Only if the query has --any. */
uint64_t matcher_any_count(const struct matcher *matcher);
const struct outcome *matcher_outcome(const struct matcher *matcher);

#endif
