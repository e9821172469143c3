/* Gathers the selector's lines by event. Runs on the thread that holds the batch. */
#include "server/expression/hits.h"

#include <stdlib.h>

#include "proto/base/array.h"
#include "server/expression/raw_lines.h"

bool hits_init(struct hits *hits, const struct patterns *patterns)
{
    hits->selector = selector_new(patterns);
    hits->places = calloc(patterns->count, sizeof *hits->places);
    return hits->selector && hits->places;
}

void hits_fini(struct hits *hits)
{
    if (hits->selector)
        selector_free(hits->selector);
    free(hits->all);
    free(hits->places);
}

static bool add_line(struct hits *hits, struct event_hits *event, const struct selected_line *line)
{
    if (!ARRAY_RESERVE(hits->all, hits->capacity, hits->count + line->hit_count))
        return false;
    if (event->count == 0)
        event->first = (uint32_t)hits->count;
    event->any_count += line->counts_for_any;
    for (const struct pattern_hit *hit = line->hits; hit < line->hits + line->hit_count; hit++) {
        uint32_t place = hits->places[hit->id];
        if (place < event->first || place >= hits->count || hits->all[place].id != hit->id) {
            hits->places[hit->id] = place = (uint32_t)hits->count++;
            hits->all[place] = (struct hit){hit->id, 0};
            event->count++;
        }
        hits->all[place].count += hit->count;
    }
    return true;
}

static bool match_run(struct batch *batch, const struct selection *selection, struct run *run)
{
    struct hits *hits = &batch->hits;
    const struct event *first = batch_event(batch, selection->events[run->first]);
    if (!event_is_plain(first))
        run->lines = first->text.size > 0 ? first->text : bytes_of("\n");
    selector_set_block(hits->selector, run->lines);
    size_t place = run->first;
    for (struct selected_line line; selector_next(hits->selector, &line);) {
        place = run_place(batch, selection, run, place, line.start);
        if (!add_line(hits, &hits->events[selection->events[place]], &line))
            return false;
    }
    return true;
}

void hits_find(struct batch *batch)
{
    const struct selection *selection = &batch->selection;
    struct hits *hits = &batch->hits;
    hits->count = 0;
    FOR_EACH_EVENT (event, selection)
        hits->events[event] = (struct event_hits){0};
    for (struct run run = {0}; run_next(batch, selection, true, &run);) {
        if (!match_run(batch, selection, &run)) {
            batch_run_out_of_memory(batch);
            return;
        }
    }
    outcome_adopt(&batch->outcome, selector_outcome(hits->selector));
    batch->has_given_up |= selector_has_given_up(hits->selector);
}
