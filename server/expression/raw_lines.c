/* Joins events into runs, and searches those. Runs on the thread that holds the batch. */
#include "server/expression/raw_lines.h"

bool run_next(const struct batch *batch, const struct selection *selection, bool as_text, struct run *run)
{
    if (run->end == selection->count)
        return false;
    const struct event *event = batch_event(batch, selection->events[run->end]);
    *run = (struct run){run->end, run->end + 1, event->lines};
    if (as_text && !event_is_plain(event))
        return true;
    for (; run->end < selection->count; run->end++) {
        event = batch_event(batch, selection->events[run->end]);
        if (event->lines.data != run->lines.data + run->lines.size || (as_text && !event_is_plain(event)))
            break;
        run->lines.size += event->lines.size;
    }
    return true;
}

static size_t find(const struct batch *batch, const struct needle *needle, struct bytes lines, size_t from)
{
    if (needle->literal)
        return batch->tree->kernels->find_literal(needle->literal, lines.data, lines.size, from);
    if (needle->search)
        return search_skip(needle->search, lines, from);
    const uint8_t *found = memchr(lines.data + from, needle->byte, lines.size - from);
    return found ? (size_t)(found - lines.data) : LITERAL_NONE;
}

void mark_holders(const struct batch *batch, const struct selection *selection, const struct needle *needle,
                  uint8_t *marks)
{
    for (struct run run = {0}; run_next(batch, selection, needle->search != NULL, &run);) {
        if (needle->search && !event_is_plain(batch_event(batch, selection->events[run.first]))) {
            marks[selection->events[run.first]] = 1;
            continue;
        }
        for (size_t place = run.first; place < run.end; place++) {
            const uint8_t *start = batch_event(batch, selection->events[place])->lines.data;
            size_t found = find(batch, needle, run.lines, (size_t)(start - run.lines.data));
            if (found == LITERAL_NONE)
                break;
            place = run_place(batch, selection, &run, place, found);
            marks[selection->events[place]] = 1;
        }
    }
}

bool text_take_line(struct bytes *text, struct bytes *line)
{
    if (!text->data)
        return false;
    const uint8_t *newline = memchr(text->data, '\n', text->size);
    *line = newline ? bytes_first(*text, (size_t)(newline - text->data)) : *text;
    *text = newline ? bytes_after(*text, line->size + 1) : (struct bytes){0};
    if (newline && line->size > 0 && line->data[line->size - 1] == '\r')
        line->size--;
    return true;
}
