/* A named group's value is its text in the event's first match: in the first line that gives it one, and
 * there in the match that starts first. Runs on the thread that holds the batch. */
#include "server/expression/captures.h"

#include <stdlib.h>

#include "server/expression/functions.h"
#include "server/expression/raw_lines.h"

static bool prepare_capture(struct node *node, struct tree *tree, struct error *error)
{
    size_t count = tree_find_groups(tree, node->name, NULL);
    if (!(node->state = node->captures.items = calloc(count, sizeof *node->captures.items)))
        return error_no_memory(error);
    node->captures.count = tree_find_groups(tree, node->name, node->captures.items);
    tree->size_bytes += count * sizeof *node->captures.items;
    for (const struct capture *capture = node->captures.items; capture < node->captures.items + count;
         capture++)
        node->dependencies |= capture->subject ? capture->subject->dependencies : 0;
    return true;
}

void captures_keep(struct batch *batch, const struct regex *regex, size_t event, struct bytes line)
{
    struct kept_groups *kept = batch->groups;
    size_t names = regex_name_count(regex), count = names < KEPT_GROUPS ? names : KEPT_GROUPS;
    if (!kept->regex && count > 0) {
        kept->regex = regex;
        memset(kept->texts, 0, count * sizeof *kept->texts);
    }
    for (size_t place = 0; kept->regex == regex && place < count; place++)
        (void)regex_capture(regex, batch->scratch, line, place, &kept->texts[place][event]);
}

/* The kept texts of a field that only one condition on lines can give, or NULL. */
static const struct bytes *kept_texts(const struct batch *batch, const struct node *node)
{
    const struct capture *capture = node->captures.items;
    bool is_kept = node->captures.count == 1 && capture->regex == batch->groups->regex && !capture->subject &&
                   capture->pattern == PATTERN_NONE && capture->place < KEPT_GROUPS;
    return is_kept ? batch->groups->texts[capture->place] : NULL;
}

struct best {
    const struct capture *capture; /* NULL so far */
    size_t start;
    struct bytes text;
};

static void try_capture(struct batch *batch, const struct capture *capture, struct bytes subject,
                        struct best *best)
{
    struct match_range match;
    struct bytes text;
    if (batch->has_given_up ||
        !batch_found(batch, regex_find(capture->regex, batch->scratch, batch->stop, subject, 0, &match),
                     capture->regex) ||
        !regex_capture(capture->regex, batch->scratch, subject, capture->place, &text))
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
static const struct capture *end_of_patterns(const struct node *node)
{
    const struct capture *end = node->captures.items + node->captures.count;
    while (end > node->captures.items && end[-1].pattern == PATTERN_NONE)
        end--;
    return end;
}

/* Only the patterns that hit the event can match, unless -v has turned the hits around. */
static void try_patterns(struct batch *batch, const struct node *node, size_t event, struct bytes line,
                         struct best *best)
{
    if (end_of_patterns(node) == node->captures.items)
        return;
    if (batch->tree->patterns->options.invert_match) {
        for (const struct capture *capture = node->captures.items; capture < end_of_patterns(node); capture++)
            try_capture(batch, capture, line, best);
        return;
    }
    const struct event_hits *found = &batch->hits.events[event];
    for (size_t i = found->first; i < found->first + found->count; i++) {
        const struct capture *capture =
            bsearch(&batch->hits.all[i].id, node->captures.items, node->captures.count,
                    sizeof *node->captures.items, compare_pattern);
        if (capture)
            try_capture(batch, capture, line, best);
    }
}

static struct bytes value_of(struct batch *batch, const struct node *node, size_t event)
{
    const struct capture *conditions = end_of_patterns(node),
                         *end = node->captures.items + node->captures.count;
    struct best best = {0};
    struct bytes text = event_text(batch_event(batch, event));
    for (struct bytes line;
         !best.capture && !node->captures.items->subject && text_take_line(&text, &line);) {
        try_patterns(batch, node, event, line, &best);
        for (const struct capture *capture = conditions; capture < end && !capture->subject; capture++)
            try_capture(batch, capture, line, &best);
    }
    for (const struct capture *capture = conditions; !best.capture && capture < end; capture++) {
        if (capture->subject && batch->columns[capture->subject->place].texts[event].data)
            try_capture(batch, capture, batch->columns[capture->subject->place].texts[event], &best);
    }
    return best.text;
}

/* The batch has the hits of the selected events. A group is unsure where a text that it may come from is. */
static void fill_capture(const struct node *node, struct batch *batch, const struct selection *selection,
                         struct column *column)
{
    for (const struct capture *capture = end_of_patterns(node);
         capture < node->captures.items + node->captures.count; capture++) {
        const uint8_t *flags = capture->subject ? evaluate(capture->subject, batch, selection)->flags : NULL;
        if (!flags || !(capture->subject->dependencies & DEPENDS_ON_READING))
            continue;
        FOR_EACH_EVENT (event, selection)
            column->flags[event] |= flags[event];
    }
    const struct bytes *kept = kept_texts(batch, node);
    FOR_EACH_EVENT (event, selection)
        column->texts[event] = kept && kept[event].data ? kept[event] : value_of(batch, node, event);
}

static void note_subjects(const struct node *node, struct batch *batch, const struct selection *selection)
{
    for (size_t i = 0; i < node->captures.count; i++)
        note_doubts(node->captures.items[i].subject, batch, selection);
}

const struct function capture_functions[] = {
    {"capture", TYPE_TEXT, .fill = fill_capture, .prepare = prepare_capture, free, note_subjects,
     .dependencies = DEPENDS_ON_CAPTURE},
    {0},
};
