/* One entry of a job's walk, from opening it to its last row. A small plain file is counted on the spot; a
 * larger one goes on as spans, and anything else as a stream. */
#ifndef HAYRAKE_ENGINE_SCAN_H
#define HAYRAKE_ENGINE_SCAN_H

#include "server/decode/content_reader.h"
#include "server/engine/range_job.h"
#include "server/engine/ranges.h"
#include "server/engine/state.h"

/* Up to this, one read both shows the format and fetches the whole file. */
#define SCAN_SMALL_BYTES (256 * KIB)

struct time_window {
    int64_t since_ns, until_ns; /* since <= time < until */
};

/* See rounds.h. */
struct rounds {
    struct ranges rest; /* after the round in hand */
    uint64_t bytes;     /* of the next */
    bool are_several;
    int64_t bound_ns; /* of the row's own examples, or TIME_NONE */
};

struct scan {
    struct job *job;
    struct reorder_slot *slot;
    struct place place;
    bool is_spent;
    bool is_sharded; /* other shards may count parts of it */
    struct object object;
    /* The part of its text that is counted: all of it, unless the job is a range job. */
    const struct range_request *range;
    enum range_ending ending; /* the worst so far; only a range job's caller can act on it */
    struct ranges ranges;     /* of a plain file that is counted in spans */

    /* Of a gzip file. If they are usable before it is counted, it is counted in spans, and its ranges are
     * offsets in its content. Otherwise its stream collects them, if that is wanted. */
    struct resume_points points;
    bool wants_points;

    struct content_profile *profile; /* of a plain file, if the query reads events */

    struct remembered_file remembered;
    struct growth growth;
    struct indexed_times *times; /* or NULL */
    struct rounds rounds;

    /* The row being counted. */
    struct aggregate *aggregate; /* NULL before scan_count() */
    struct bytes member;         /* only while its examples are streamed */
    struct outcome outcome;
    struct content_doubts doubts;
    /* Where the text lies in the content, if a hole comes before it. It is counted as if it were all, with
     * offsets from its own start. */
    struct byte_range text;
    bool has_unseen_tail; /* of a plain file, whose head alone has been judged */

    /* Packed: those that are kept for the cache, and then those not yet in the reorder buffer. */
    struct buffer rows;
    size_t sent_size;
    bool has_sent_examples; /* all of them, so a pass that is repeated sends none */
    bool is_cacheable;
    bool has_incomplete_row;
};

/* NULL when out of memory. */
struct scan *scan_new(struct job *job, const struct walk_entry *entry, uint64_t order, bool is_sharded);

/* Opens the file. False if that has already made all its rows, so that only scan_finish() is left. */
bool scan_open(struct scan *scan);
/* How much of an open file scan_count() needs to see: all of a small one, and none of one with no size. */
size_t scan_head_size(const struct scan *scan);
/* True if the scan went on to other tasks, which will finish it. */
bool scan_count(struct scan *scan, struct worker *worker, struct bytes head);

/* For a remote object that is open: adds the task that calls scan_count() once its head has come. */
void arrival_start(struct scan *scan, struct worker *worker);

/* These add the tasks that go on with the scan and finish it. The first counts its ranges on as many workers
 * as come. The second counts what must be read in order: a compressed file, an archive, or one with no size.
 * False, with the scan's outcome set, when out of memory. */
bool spans_start(struct scan *scan, struct worker *worker);
bool stream_start(struct scan *scan, struct worker *worker);

/* All that the ranges of a file that is counted in spans can cover. */
struct byte_range scan_whole_range(const struct scan *scan);

/* Whether one tally must read all of a file that is counted in spans, for the sake of its examples. */
bool scan_needs_one_tally(const struct scan *scan);

/* Makes its aggregate. False, with its outcome set, when out of memory. */
bool scan_begin_row(struct scan *scan);
/* NULL when out of memory, which goes to `outcome`. */
struct tally *scan_new_tally(const struct scan *scan, struct outcome *outcome);
/* For each tally that has read to the end of the range, and may have a line or an event open there. */
void scan_reach_end(const struct scan *scan, struct tally *tally);
/* For decoding its object. `helpers` may be NULL. */
struct unpack_settings scan_unpack_settings(const struct scan *scan, struct helpers *helpers);
/* For a gzip file that has its points. NULL when out of memory, which goes to `outcome`. */
struct content_reader *scan_new_content_reader(const struct scan *scan, struct outcome *outcome);

/* Before the row of a plain file that was counted in spans: adds to `doubts` what its end shows. */
void scan_check_tail(struct scan *scan, struct reader *reader);
/* Makes a row of `aggregate`, `outcome` and `doubts`, and clears them for the next. */
void scan_end_row(struct scan *scan, struct bytes member, const char *format);
/* Passes the rows so far on, without waiting for the file's end. */
void scan_send_rows(struct scan *scan);
/* After the last row: gives the store what it may keep. The file may then be closed. */
void scan_remember(struct scan *scan);
/* Does both if need be, passes the rest of the rows on, and frees the scan. */
void scan_finish(struct scan *scan);

#endif
