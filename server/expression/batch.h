/* A batch of events, with a column for each node of a tree. A column is filled when it is asked for, and only
 * for the events that are selected. One thread uses a batch at a time. */
#ifndef HAYRAKE_EXPRESSION_BATCH_H
#define HAYRAKE_EXPRESSION_BATCH_H

#include "proto/query/query.h"
#include "server/expression/hits.h"
#include "server/expression/tree.h"
#include "server/expression/value_cache.h"
#include "server/layouts/ready/pod_log.h"
#include "server/layouts/syntax/arena.h"

/* Places in a batch, in rising order. */
struct selection {
    size_t count;
    uint16_t events[LAYOUT_BATCH_EVENTS];
};

/* NOLINTBEGIN(bugprone-macro-parentheses): `event` is declared here */
#define FOR_EACH_EVENT(event, selection)                                                                     \
    for (size_t place_ = 0, end_ = (selection)->count, event;                                                \
         place_ < end_ && (event = (selection)->events[place_], true); place_++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Keeps the events whose flags have one of the `wanted` bits. Returns the bits that any event had. */
unsigned selection_keep(struct selection *selection, const uint8_t *flags, unsigned wanted);

/* What a count should mention. The layouts' remarks come first. */
enum note {
    NOTE_MISFIT = REMARK_END,
    NOTE_NO_TIME,
    NOTE_IN_NO_WINDOW, /* for want of a time */
    NOTE_REPEATED_TIME,
    NOTE_TOTAL_ROW,
    NOTE_UNLISTED_FIELDS,
    /* The rest are about one column. */
    NOTE_NOT_A_NUMBER,
    NOTE_UNREAD_NUMBER, /* though it is meant as one */
    NOTE_MAY_GROUP_DIGITS,
    NOTE_LONE_M,
    NOTE_NO_UNIT, /* and it is compared with a duration */
    NOTE_LIST_LEFT_OUT,
    NOTE_NOT_A_TRUTH,
    NOTE_ORDERED_AS_TEXT, /* against a number in quotes */
    NOTE_PADDED_ADDRESS,
    NOTE_STRAY_ADDRESSES,
    NOTE_CUT_LIST, /* of values(), so only a group has it */
    NOTE_END
};

/* How often a note was due in a span. */
struct note_tally {
    uint64_t count;
    uint64_t whole_count;  /* of those events that look like whole entries, and not like torn lines */
    uint64_t offset, line; /* of the first */
};

/* The flags of a value. A truth with none surely fails. */
enum {
    FLAG_HOLDS = 1 << 0,   /* a truth holds */
    FLAG_PRESENT = 1 << 0, /* a number or a time is not missing */
    FLAG_UNSURE = 1 << 1,  /* it rests on a value that was not understood */
    FLAG_LIST = 1 << 2,    /* the members of a list stand in place of a number */
    FLAG_SECONDS = 1 << 3  /* a number is a duration in seconds, though its column has no unit */
};

/* The events for which some work has been done. */
struct event_set {
    bool has_all;          /* of the batch's selection */
    struct selection some; /* in no order; kept up only while it has not all */
};

/* Values and flags are by the event's place in the batch. A function may point the values at others. */
struct column {
    union {
        struct bytes *texts; /* a missing one has NULL `data` */
        struct number *numbers;
        int64_t *times_ns;
    };
    uint8_t flags[LAYOUT_BATCH_EVENTS]; /* those of a text are 0 or FLAG_UNSURE */
    struct event_set filled, noted;
    void *storage;
    struct value_cache *cache; /* if its function is cached; it lasts as long as the batch */

    uint64_t unit_ns; /* of its numbers, or the one that its arguments are converted to; or 0 */
    /* What the span has shown of its numbers. A bare zero is the same in any unit, and does not count. */
    bool has_bare_number, has_duration;
    struct note_tally notes[NOTE_END - NOTE_NOT_A_NUMBER];
};

struct batch {
    const struct tree *tree;
    struct column *columns;

    /* Of the job. */
    const struct query *query;
    struct stop *stop;
    struct layout_reader *reader;
    struct period_cursor periods;
    bool needs_time; /* the query has a window or periods */

    /* Of the content. */
    const struct layout_profile *layout;
    struct bytes file_name;
    struct pod_log pod_log; /* what that tells */
    uint64_t hole_bytes;    /* before its text */

    const struct event_batch *events; /* the reader's latest */
    /* The events that are still in play. It only narrows, and every other selection is a part of it. */
    struct selection selection;
    struct event_set extracted;
    struct hits hits;
    struct text_arena arena;       /* for texts that are worked out */
    struct kept_groups *groups;    /* NULL if no node is a named group */
    struct regex_scratch *scratch; /* NULL if no node needs PCRE2 */

    /* Of the span. */
    struct outcome outcome;
    bool has_given_up; /* nothing more can be counted */
    struct note_tally notes[NOTE_NOT_A_NUMBER];
};

/* `batch` is zeroed, and `tree` outlives it. False when out of memory; batch_fini() follows either way. */
bool batch_init(struct batch *batch, const struct tree *tree);
void batch_fini(struct batch *batch);
size_t batch_size_bytes(const struct batch *batch);

void batch_begin_job(struct batch *batch, const struct query *query, struct stop *stop);
/* Both arguments outlive the content's last batch. */
void batch_begin_content(struct batch *batch, const struct layout_profile *layout, struct bytes file_name);
/* Empties the columns, and selects `count` of the reader's latest events. */
void batch_load(struct batch *batch, const struct event_batch *events, size_t first, size_t count);
/* Must follow a run of batches, on the same thread, before that thread does other work. */
void batch_pause(struct batch *batch);

/* The node's column, which has at least the selected events. */
const struct column *evaluate(const struct node *node, struct batch *batch,
                              const struct selection *selection);
/* As selection_keep(), for the batch's selection and the truths of a condition. */
unsigned narrow(const struct node *condition, struct batch *batch, unsigned wanted);
/* Counts the values that leave the node unsure about events in the window. None is counted twice. */
void note_doubts(const struct node *node, struct batch *batch, const struct selection *selection);
/* Has the layout find the fields and the times of the selected events, unless it has already. */
void batch_extract(struct batch *batch, const struct selection *selection);

static inline const struct event *batch_event(const struct batch *batch, size_t event)
{
    return &batch->events->events[event];
}

/* These two are for an event that is extracted. */
static inline bool batch_has_time(const struct batch *batch, size_t event)
{
    return batch->events->time_readings[event] >= TIME_READ;
}
bool batch_is_in_window(const struct batch *batch, size_t event);
/* Counts an event for a note. */
void note_count(struct note_tally *note, const struct event *event);
/* The same for a note about the node's column. */
static inline void note_value(const struct node *node, struct batch *batch, size_t event, enum note note)
{
    note_count(&batch->columns[node->place].notes[note - NOTE_NOT_A_NUMBER], batch_event(batch, event));
}
/* False if no event has it. */
bool batch_may_have_remark(const struct batch *batch, enum remark remark);
/* Counts the selected events that have the remark. Those outside the window give no cause to say anything,
 * since another run may not read them. */
void batch_note_remark(struct batch *batch, const struct selection *selection, enum remark remark);

/* Whether a regex matched. Any result but a match or none goes to the outcome. */
bool batch_found(struct batch *batch, enum regex_result result, const struct regex *regex);
void batch_run_out_of_memory(struct batch *batch);

/* Gives every selected event the same text. */
static inline void column_fill(struct column *column, const struct selection *selection, struct bytes text)
{
    FOR_EACH_EVENT (event, selection)
        column->texts[event] = text;
}

#endif
