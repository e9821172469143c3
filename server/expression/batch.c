/* Fills columns on demand. Runs on the thread that holds the batch. */
#include "server/expression/batch.h"

#include <errno.h>
#include <stdlib.h>

#include "server/expression/captures.h"

#include "server/expression/numbers.h"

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
        if (node->function->is_cached && !(column->cache = calloc(1, sizeof *column->cache)))
            return false;
        needs_pcre2 |= node_calls(node, "capture") || (node->search && search_regex(node->search));
    }
    if (tree_calls(tree, "capture") && !(batch->groups = malloc(sizeof *batch->groups)))
        return false;
    return (!needs_pcre2 || (batch->scratch = regex_scratch_new())) &&
           (!tree->patterns || hits_init(&batch->hits, tree->patterns));
}

void batch_fini(struct batch *batch)
{
    for (size_t i = 0; batch->columns && i < batch->tree->count; i++) {
        free(batch->columns[i].storage);
        free(batch->columns[i].cache);
    }
    free(batch->columns);
    free(batch->groups);
    if (batch->scratch)
        regex_scratch_free(batch->scratch);
    hits_fini(&batch->hits);
    text_arena_fini(&batch->arena);
}

size_t batch_size_bytes(const struct batch *batch)
{
    size_t size = batch->hits.selector ? selector_size_bytes(batch->hits.selector) : 0;
    size += batch->groups ? sizeof *batch->groups : 0;
    for (const struct node *node = batch->tree->first; node; node = node->next)
        size += sizeof(struct column) + storage_bytes(node) +
                (node->function->is_cached ? sizeof(struct value_cache) : 0);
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

/* Its arguments have theirs by now. */
static uint64_t unit_of(const struct node *node, const struct batch *batch)
{
    const struct node *text = node->arguments[0];
    uint64_t unit_ns = node->unit_ns;
    if (node_reads_numbers(node) && node_calls(text, "field"))
        unit_ns = layout_field_facts(batch->layout, text->layout_place).unit_ns;
    /* The constant of a field, a named group or a --let is its name. */
    if (node_reads_numbers(node) && !unit_ns && text->name.data == text->constant.data)
        unit_ns = layout_unit_of_name(text->name);
    for (size_t i = 0; node->function->unit_rule != UNIT_IGNORED && !unit_ns && i < NODE_MAX_ARGUMENTS; i++)
        unit_ns = node->arguments[i] ? number_unit(batch, node->arguments[i]) : 0;
    return unit_ns;
}

void batch_begin_content(struct batch *batch, const struct layout_profile *layout, struct bytes file_name)
{
    batch->layout = layout;
    batch->file_name = file_name;
    batch->pod_log = pod_log_of(file_name);
    for (const struct node *node = batch->tree->first; node; node = node->next)
        batch->columns[node->place].unit_ns = unit_of(node, batch);
    if (batch->hits.selector)
        selector_begin(batch->hits.selector, batch->stop);
}

static void clear_events(struct event_set *set)
{
    set->has_all = false;
    set->some.count = 0;
}

void batch_load(struct batch *batch, const struct event_batch *events, size_t first, size_t count)
{
    batch->events = events;
    /* A fixed length lets the compiler use vectors. */
    for (uint16_t place = 0; place < LAYOUT_BATCH_EVENTS; place++)
        batch->selection.events[place] = (uint16_t)(first + place);
    batch->selection.count = count;
    clear_events(&batch->extracted);
    for (struct column *column = batch->columns; column < batch->columns + batch->tree->count; column++) {
        clear_events(&column->filled);
        clear_events(&column->noted);
    }
    text_arena_clear(&batch->arena);
    if (batch->groups)
        batch->groups->regex = NULL;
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
    struct selection *some = &set->some;
    size_t size = selection->count * sizeof *selection->events;
    set->has_all = selection->count == batch->selection.count;
    if (some->count == 0) {
        some->count = selection->count;
        if (!set->has_all)
            memcpy(some->events, selection->events, size);
        return selection;
    }
    if (some->count == selection->count && memcmp(some->events, selection->events, size) == 0)
        return NULL;
    bool has[LAYOUT_BATCH_EVENTS] = {false};
    FOR_EACH_EVENT (event, some)
        has[event] = true;
    size_t count = 0;
    FOR_EACH_EVENT (event, selection) {
        room->events[count] = (uint16_t)event;
        count += !has[event];
    }
    room->count = count;
    memcpy(some->events + some->count, room->events, count * sizeof *room->events);
    some->count += count;
    return count > 0 ? room : NULL;
}

static void fill_and_pass_doubt(const struct node *node, struct batch *batch,
                                const struct selection *selection, struct column *column)
{
    if (node_type(node) == TYPE_TEXT) {
        FOR_EACH_EVENT (event, selection)
            column->flags[event] = 0;
    }
    node->function->fill(node, batch, selection, column);
    for (size_t i = 0; i < NODE_MAX_ARGUMENTS; i++) {
        if (!node->arguments[i] || !(node->arguments[i]->dependencies & DEPENDS_ON_READING))
            continue;
        const uint8_t *flags = evaluate(node->arguments[i], batch, selection)->flags;
        FOR_EACH_EVENT (event, selection)
            column->flags[event] |= flags[event] & FLAG_UNSURE;
    }
}

const struct column *evaluate(const struct node *node, struct batch *batch, const struct selection *selection)
{
    struct column *column = &batch->columns[node->place];
    struct selection room;
    const struct selection *missing = add_events(&column->filled, batch, selection, &room);
    if (missing && node->dependencies & DEPENDS_ON_READING && !node->function->weighs_doubt)
        fill_and_pass_doubt(node, batch, missing, column);
    else if (missing)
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
    return selection_keep(&batch->selection, evaluate(condition, batch, &batch->selection)->flags, wanted);
}

/* Such bits are rare, and a loop of a fixed length uses vectors. It also sees events that are not in play. */
static uint8_t any_bits(const uint8_t flags[LAYOUT_BATCH_EVENTS])
{
    uint8_t any = 0;
    for (size_t event = 0; event < LAYOUT_BATCH_EVENTS; event++)
        any |= flags[event];
    return any;
}

/* The events for which the node uses an argument. A choice uses a branch only where it takes it. */
static const struct selection *where_used(const struct node *node, size_t argument, const struct batch *batch,
                                          const struct selection *selection, struct selection *room)
{
    if (argument == 0 || !node->arguments[argument] || !node_calls(node, "if"))
        return selection;
    const uint8_t *truths = batch->columns[node->arguments[0]->place].flags;
    room->count = 0;
    FOR_EACH_EVENT (event, selection) {
        if ((truths[event] & FLAG_HOLDS ? 1 : 2) == argument)
            room->events[room->count++] = (uint16_t)event;
    }
    return room;
}

/* Times are noted for every event in play, whether or not a node reads them. */
void note_doubts(const struct node *node, struct batch *batch, const struct selection *selection)
{
    if (!node || !(node->dependencies & (DEPENDS_ON_NUMBER | DEPENDS_ON_LEVEL)))
        return;
    const uint8_t *flags = evaluate(node, batch, selection)->flags;
    if (!(any_bits(flags) & FLAG_UNSURE))
        return;
    struct selection unsure = {0}, room;
    FOR_EACH_EVENT (event, selection) {
        if (flags[event] & FLAG_UNSURE && batch_is_in_window(batch, event))
            unsure.events[unsure.count++] = (uint16_t)event;
    }
    const struct selection *fresh = add_events(&batch->columns[node->place].noted, batch, &unsure, &room);
    if (fresh && node->function->note)
        node->function->note(node, batch, fresh);
    for (size_t i = 0; fresh && i < NODE_MAX_ARGUMENTS; i++) {
        struct selection taken;
        note_doubts(node->arguments[i], batch, where_used(node, i, batch, fresh, &taken));
    }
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

bool batch_may_have_remark(const struct batch *batch, enum remark remark)
{
    return any_bits(batch->events->remarks) >> remark & 1;
}

void batch_note_remark(struct batch *batch, const struct selection *selection, enum remark remark)
{
    if (!batch_may_have_remark(batch, remark))
        return;
    FOR_EACH_EVENT (event, selection) {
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
