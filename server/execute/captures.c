/* A named group's value is its text in the event's first match: in the first line that gives it one, and
 * there in the match that starts first. Runs on the thread that holds the tally. */
#include "server/execute/captures.h"

#include <stdlib.h>

struct best {
    const struct capture *capture; /* NULL so far */
    size_t start;
    struct bytes text;
};

static void try_capture(struct stage *stage, const struct capture *capture, struct bytes subject,
                        struct best *best)
{
    struct match_range match;
    struct bytes text;
    if (stage->has_given_up ||
        !stage_found(stage, regex_find(capture->regex, stage->scratch, stage->stop, subject, 0, &match),
                     capture->regex) ||
        !regex_capture(capture->regex, stage->scratch, subject, capture->place, &text))
        return;
    if (!best->capture || match.start < best->start ||
        (match.start == best->start && capture < best->capture))
        *best = (struct best){capture, match.start, text};
}

static int compare_pattern(const void *id, const void *capture)
{
    uint32_t a = *(const uint32_t *)id, b = ((const struct capture *)capture)->pattern;
    return (a > b) - (a < b);
}

/* The first of the field's captures that is not a pattern's. */
static const struct capture *end_of_patterns(const struct field *field)
{
    const struct capture *end = field->captures + field->capture_count;
    while (end > field->captures && end[-1].pattern == PATTERN_NONE)
        end--;
    return end;
}

/* Only the patterns that hit the event can match, unless -v has turned the hits around. */
static void try_patterns(struct stage *stage, const struct field *field, const struct hits *hits,
                         size_t event, struct bytes line, struct best *best)
{
    if (end_of_patterns(field) == field->captures)
        return;
    if (stage->plan->patterns->options.invert_match) {
        for (const struct capture *capture = field->captures; capture < end_of_patterns(field); capture++)
            try_capture(stage, capture, line, best);
        return;
    }
    const struct event_hits *found = &hits->events[event];
    for (size_t i = found->first; i < found->first + found->count; i++) {
        const struct capture *capture = bsearch(&hits->all[i].id, field->captures, field->capture_count,
                                                sizeof *field->captures, compare_pattern);
        if (capture)
            try_capture(stage, capture, line, best);
    }
}

static struct bytes value_of(struct stage *stage, const struct field *field, const struct hits *hits,
                             size_t event)
{
    const struct capture *conditions = end_of_patterns(field), *end = field->captures + field->capture_count;
    struct best best = {0};
    struct bytes text = event_text(&stage->batch->events[event]);
    for (struct bytes line;
         !best.capture && field->captures->subject == FIELD_NONE && text_take_line(&text, &line);) {
        try_patterns(stage, field, hits, event, line, &best);
        for (const struct capture *capture = conditions; capture < end && capture->subject == FIELD_NONE;
             capture++)
            try_capture(stage, capture, line, &best);
    }
    for (const struct capture *capture = conditions; !best.capture && capture < end; capture++) {
        if (capture->subject != FIELD_NONE && stage->columns[capture->subject][event].data)
            try_capture(stage, capture, stage->columns[capture->subject][event], &best);
    }
    return best.text;
}

void captures_find(struct stage *stage, const struct hits *hits)
{
    const struct fields *fields = &stage->plan->fields;
    for (size_t i = 0; i < fields->count; i++) {
        for (size_t place = 0; fields->all[i].source == FIELD_OF_CAPTURE && place < stage->selection.count;
             place++) {
            size_t event = stage->selection.events[place];
            stage->columns[i][event] = value_of(stage, &fields->all[i], hits, event);
        }
    }
}
