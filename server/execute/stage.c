/* The steps that several stages take. Runs on the thread that holds the tally. */
#include "server/execute/stage.h"

#include <errno.h>

void stage_sight_remark(struct stage *stage, enum remark remark)
{
    for (size_t place = 0; place < stage->selection.count; place++) {
        size_t event = stage->selection.events[place];
        if (stage->batch->remarks[event] >> remark & 1 && stage_is_in_window(stage, event))
            stage_sight(stage, &stage->remarks[remark], event);
    }
}

bool stage_found(struct stage *stage, enum regex_result result, const struct regex *regex)
{
    if (result == REGEX_FOUND || result == REGEX_NOT_FOUND)
        return result == REGEX_FOUND;
    regex_explain(result, regex, stage->stop, &stage->outcome);
    stage->has_given_up |= result == REGEX_STOPPED || result == REGEX_NO_MEMORY;
    return false;
}

void stage_run_out_of_memory(struct stage *stage)
{
    outcome_set_errno(&stage->outcome, ENOMEM);
    stage->has_given_up = true;
    stage->selection.count = 0;
}

static const struct event *selected(const struct stage *stage, size_t place)
{
    return &stage->batch->events[stage->selection.events[place]];
}

bool stage_next_run(const struct stage *stage, bool as_text, struct run *run)
{
    if (run->end == stage->selection.count)
        return false;
    const struct event *event = selected(stage, run->end);
    *run = (struct run){run->end, run->end + 1, event->lines};
    if (as_text && !event_is_plain(event))
        return true;
    for (; run->end < stage->selection.count; run->end++) {
        event = selected(stage, run->end);
        if (event->lines.data != run->lines.data + run->lines.size || (as_text && !event_is_plain(event)))
            break;
        run->lines.size += event->lines.size;
    }
    return true;
}

size_t stage_place_in_run(const struct stage *stage, const struct run *run, size_t from, size_t offset)
{
    while (from + 1 < run->end && selected(stage, from + 1)->lines.data <= run->lines.data + offset)
        from++;
    return from;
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
