/* What the stages of an event tally share. Each stage takes the selected events of a batch, and narrows the
 * selection or adds to what is known of them. One thread uses it at a time. */
#ifndef HAYRAKE_EXECUTE_STAGE_H
#define HAYRAKE_EXECUTE_STAGE_H

#include "server/execute/profile.h"
#include "server/layouts/syntax/arena.h"
#include "server/result/aggregate.h"

/* Places in a batch, in rising order. */
struct selection {
    size_t count;
    uint16_t events[LAYOUT_BATCH_EVENTS];
};

/* How often something was met in the span, for a warning. */
struct field_sighting {
    uint64_t count;
    struct position first;
};

enum number_sighting {
    NUMBER_IS_NONE,
    NUMBER_LEFT_OUT, /* though it is meant as one */
    NUMBER_MAY_GROUP_DIGITS,
    NUMBER_HAS_LONE_M,
    NUMBER_HAS_NO_UNIT, /* and is compared with a duration */
    NUMBER_SIGHTING_END
};

/* The numbers of one field in the span. */
struct field_numbers {
    uint64_t unit_ns;                    /* that its layout or its name states, or 0 */
    uint64_t bare_count, duration_count; /* a bare zero is the same in any unit, and is not counted */
    struct field_sighting sightings[NUMBER_SIGHTING_END];
};

struct stage {
    const struct event_plan *plan;
    const struct query *query;
    const struct content_profile *profile;
    struct stop *stop;
    struct regex_scratch *scratch; /* NULL if no condition or field needs PCRE2 */

    const struct event_batch *batch;
    uint8_t split_fits[LAYOUT_BATCH_EVENTS]; /* the batch's `fits`, before anything was extracted */
    struct bytes readable;                   /* the caller's piece, in which most events lie */
    struct selection selection;
    /* columns[field][event], for the selected events. `_pattern` has none. */
    struct bytes *columns[FIELDS_MAX];

    struct aggregate *aggregate;
    struct outcome outcome;
    bool has_given_up;            /* nothing more can be counted */
    struct layout_reader *reader; /* that made the batch */
    struct text_arena members;    /* the decoded members of the batch's arrays */
    bool has_unclear_time;
    uint64_t events, chosen_events; /* as in a row_reading */
    uint64_t whole_misfits, whole_timeless;
    struct field_sighting misfits, timeless, repeated_times, total_rows, remarks[REMARK_END];
    struct field_numbers *numbers; /* of each field */
};

static inline void stage_sight(struct stage *stage, struct field_sighting *sighting, size_t event)
{
    const struct event *found = &stage->batch->events[event];
    if (sighting->count++ == 0 || found->offset < sighting->first.offset)
        sighting->first = position_at(found->offset, found->line);
}

static inline bool stage_has_time(const struct stage *stage, size_t event)
{
    return stage->batch->time_readings[event] >= TIME_READ;
}

/* Whether an event without a time is left out. */
static inline bool stage_needs_time(const struct stage *stage)
{
    return stage->query->times.has_window || stage->plan->has_periods;
}

/* Events outside the window give no cause to say anything, since another run may not read them. */
static inline bool stage_is_in_window(const struct stage *stage, size_t event)
{
    return !stage_needs_time(stage) ||
           (stage_has_time(stage, event) && stage->batch->times_ns[event] >= stage->query->times.since_ns &&
            stage->batch->times_ns[event] < stage->query->times.until_ns);
}

/* Sights one enum remark on the selected events. */
void stage_sight_remark(struct stage *stage, enum remark remark);
/* Whether a regex matched. Any result but a match or none goes to the outcome. */
bool stage_found(struct stage *stage, enum regex_result result, const struct regex *regex);
void stage_run_out_of_memory(struct stage *stage);

/* Selected events whose lines follow each other in memory, so that they can be searched at once. */
struct run {
    size_t first, end; /* places in the selection */
    struct bytes lines;
};
/* Moves a run, which starts zeroed, to the next. With `as_text`, an event whose text is not simply its lines,
 * or whose last line has no newline, is a run by itself. False after the last. */
bool stage_next_run(const struct stage *stage, bool as_text, struct run *run);
/* The place in the selection of the event that holds byte `offset` of the run. It is not before `from`. */
size_t stage_place_in_run(const struct stage *stage, const struct run *run, size_t from, size_t offset);

/* Whether searching its lines is the same as searching its text. */
static inline bool event_is_plain(const struct event *event)
{
    return event->text.data == event->lines.data && event->text.size < event->lines.size &&
           event->lines.size - event->text.size <= 2;
}

/* Its `data` is never NULL. */
static inline struct bytes event_text(const struct event *event)
{
    return event->text.data ? event->text : bytes_of("");
}

/* Takes the first line off `text`, and gives it without its ending. After the last, `text` has no `data`. */
bool text_take_line(struct bytes *text, struct bytes *line);

#endif
