/* Fills columns on demand. Runs on the thread that holds the batch. */
#include "server/expression/batch.h"

#include <errno.h>
#include <stdlib.h>

static size_t storage_bytes(const struct node *node)
{
    enum column_type type = node->function->result;
    return LAYOUT_BATCH_EVENTS * (type == TYPE_TRUTH    ? 0
                                  : type == TYPE_NUMBER ? sizeof(struct number)
                                                        : sizeof(struct bytes));
}

bool batch_init(struct batch *batch, const struct tree *tree)
{
    batch->tree = tree;
    if (!(batch->columns = calloc(tree->count + 1, sizeof *batch->columns)))
        return false;
    bool needs_pcre2 = false;
    for (const struct node *node = tree->first; node; node = node->next) {
        struct column *column = &batch->columns[node->place];
        if (storage_bytes(node) > 0 && !(column->texts = column->storage = malloc(storage_bytes(node))))
            return false;
        needs_pcre2 |= node_calls(node, "capture") || (node_calls(node, "~") && search_regex(node->search));
    }
    return (!needs_pcre2 || (batch->scratch = regex_scratch_new())) &&
           (!tree->patterns || hits_init(&batch->hits, tree->patterns));
}

void batch_fini(struct batch *batch)
{
    for (size_t i = 0; batch->columns && i < batch->tree->count; i++)
        free(batch->columns[i].storage);
    free(batch->columns);
    if (batch->scratch)
        regex_scratch_free(batch->scratch);
    hits_fini(&batch->hits);
    text_arena_fini(&batch->arena);
}

size_t batch_size_bytes(const struct batch *batch)
{
    size_t size = batch->hits.selector ? selector_size_bytes(batch->hits.selector) : 0;
    for (const struct node *node = batch->tree->first; node; node = node->next)
        size += sizeof(struct column) + storage_bytes(node);
    return size;
}

void batch_begin_job(struct batch *batch, const struct query *query, struct stop *stop)
{
    batch->query = query;
    batch->stop = stop;
    batch->needs_time = query->times.has_window || query->events.every;
    if (query->events.every)
        period_cursor_init(&batch->periods, query->times.period, query->times.zone);
}

void batch_begin_content(struct batch *batch, const struct layout_profile *layout, struct bytes file_name)
{
    batch->layout = layout;
    batch->file_name = file_name;
    for (const struct node *node = batch->tree->first; node; node = node->next) {
        if (node->function->result != TYPE_NUMBER)
            continue;
        const struct node *text = node->arguments[0];
        uint64_t unit_ns =
            node_calls(text, "field") ? layout_field_facts(layout, text->layout_place).unit_ns : 0;
        batch->columns[node->place].unit_ns = unit_ns ? unit_ns : layout_unit_of_name(node->name);
    }
    if (batch->hits.selector)
        selector_begin(batch->hits.selector, batch->stop);
}

void batch_load(struct batch *batch, const struct event_batch *events, size_t first, size_t count)
{
    batch->events = events;
    /* A fixed length lets the compiler use vectors. */
    for (uint16_t place = 0; place < LAYOUT_BATCH_EVENTS; place++)
        batch->selection.events[place] = (uint16_t)(first + place);
    batch->selection.count = count;
    batch->extracted.has_all = batch->extracted.has_some = false;
    for (size_t i = 0; i < batch->tree->count; i++)
        batch->columns[i].filled.has_all = batch->columns[i].filled.has_some = false;
    text_arena_clear(&batch->arena);
}

void batch_pause(struct batch *batch)
{
    if (batch->scratch)
        regex_scratch_pause(batch->scratch);
    if (batch->hits.selector)
        selector_pause(batch->hits.selector);
}

/* Adds the selected events to the set, and returns those that are new to it, or NULL if none is. `room` may
 * be used for them. */
static const struct selection *add_events(struct event_set *set, const struct batch *batch,
                                          const struct selection *selection, struct selection *room)
{
    if (set->has_all || selection->count == 0)
        return NULL;
    set->has_all = selection->count == batch->selection.count;
    if (set->has_all && !set->has_some)
        return selection;
    if (!set->has_some)
        memset(set->has, 0, sizeof set->has);
    set->has_some = true;
    size_t count = 0;
    FOR_EACH_EVENT (event, selection) {
        room->events[count] = (uint16_t)event;
        count += !set->has[event];
        set->has[event] = true;
    }
    room->count = count;
    return count > 0 ? room : NULL;
}

const struct column *evaluate(const struct node *node, struct batch *batch, const struct selection *selection)
{
    struct column *column = &batch->columns[node->place];
    struct selection room;
    const struct selection *missing = add_events(&column->filled, batch, selection, &room);
    if (missing)
        node->function->fill(node, batch, missing, column);
    return column;
}

unsigned selection_keep(struct selection *selection, const uint8_t *flags, unsigned wanted)
{
    size_t kept = 0;
    unsigned all = 0;
    FOR_EACH_EVENT (event, selection) {
        unsigned found = flags[event];
        selection->events[kept] = (uint16_t)event;
        kept += (found & wanted) != 0;
        all |= found;
    }
    selection->count = kept;
    return all;
}

unsigned narrow(const struct node *condition, struct batch *batch, unsigned wanted)
{
    unsigned found = 0;
    for (; condition && node_calls(condition, "and"); condition = condition->arguments[1])
        found |= narrow(condition->arguments[0], batch, wanted);
    if (condition)
        found |=
            selection_keep(&batch->selection, evaluate(condition, batch, &batch->selection)->flags, wanted);
    return found;
}

void batch_extract(struct batch *batch, const struct selection *selection)
{
    struct selection room;
    const struct selection *missing = add_events(&batch->extracted, batch, selection, &room);
    if (missing)
        layout_extract(batch->reader, missing->count == batch->events->count ? NULL : missing->events,
                       missing->count);
}

bool batch_is_in_window(const struct batch *batch, size_t event)
{
    const struct event_batch *events = batch->events;
    return !batch->needs_time ||
           (batch_has_time(batch, event) && events->times_ns[event] >= batch->query->times.since_ns &&
            events->times_ns[event] < batch->query->times.until_ns);
}

void note_count(struct note_tally *note, const struct event *event)
{
    if (note->count++ == 0 || event->offset < note->offset) {
        note->offset = event->offset;
        note->line = event->line;
    }
}

void batch_note_remark(struct batch *batch, enum remark remark)
{
    /* Remarks are rare, and a loop of a fixed length uses vectors. */
    uint8_t any = 0;
    for (size_t event = 0; event < LAYOUT_BATCH_EVENTS; event++)
        any |= batch->events->remarks[event];
    if (!(any >> remark & 1))
        return;
    FOR_EACH_EVENT (event, &batch->selection) {
        if (batch->events->remarks[event] >> remark & 1 && batch_is_in_window(batch, event))
            note_count(&batch->notes[remark], batch_event(batch, event));
    }
}

bool batch_found(struct batch *batch, enum regex_result result, const struct regex *regex)
{
    if (result == REGEX_FOUND || result == REGEX_NOT_FOUND)
        return result == REGEX_FOUND;
    regex_explain(result, regex, batch->stop, &batch->outcome);
    batch->has_given_up |= result == REGEX_STOPPED || result == REGEX_NO_MEMORY;
    return false;
}

void batch_run_out_of_memory(struct batch *batch)
{
    outcome_set_errno(&batch->outcome, ENOMEM);
    batch->has_given_up = true;
}
