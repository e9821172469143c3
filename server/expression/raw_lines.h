/* Searches the raw lines of many events at once, without parsing them. */
#ifndef HAYRAKE_EXPRESSION_RAW_LINES_H
#define HAYRAKE_EXPRESSION_RAW_LINES_H

#include "server/expression/batch.h"

/* Selected events whose lines follow each other in memory. */
struct run {
    size_t first, end; /* places in the selection */
    struct bytes lines;
};
/* Moves a run, which starts zeroed, to the next. With `as_text`, an event that is not plain is a run by
 * itself. False after the last. */
bool run_next(const struct batch *batch, const struct selection *selection, bool as_text, struct run *run);
/* The place in the selection of the event that holds byte `offset` of the run. It is not before `from`. */
static inline size_t run_place(const struct batch *batch, const struct selection *selection,
                               const struct run *run, size_t from, size_t offset)
{
    while (from + 1 < run->end &&
           batch_event(batch, selection->events[from + 1])->lines.data <= run->lines.data + offset)
        from++;
    return from;
}

/* Something that an event must hold, to be worth a closer look. One member is set. */
struct needle {
    const struct literal *literal;
    const struct search *search;
    uint8_t byte;
};
/* Sets `marks[event]` to 1 for each selected event that may hold the needle. */
void mark_holders(const struct batch *batch, const struct selection *selection, const struct needle *needle,
                  uint8_t *marks);

/* Whether its text is simply its lines, less a final line end, so that searching either is the same. */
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
