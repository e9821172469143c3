/* The sink of --explain, in both its passes. Runs on the thread that holds the batch. */
#include <stdlib.h>

#include "server/expression/lowering.h"
#include "server/expression/numbers.h"
#include "server/result/sinks/contrast.h"
#include "server/result/sinks/sink.h"

#define BATCH_WORDS (LAYOUT_BATCH_EVENTS / 64)
/* A longer value would make no finding that a person can read. */
#define MAX_VALUE_BYTES 256

struct contrast_plan {
    const struct node *condition;
    size_t suspect_count;
    const struct node *suspects[QUERY_MAX_SUSPECTS];

    /* For the first pass. */
    const struct node *template; /* NULL if the condition is about the text */
    size_t read_count;
    const struct node *read[]; /* the fields that the condition reads, which are no explanation */
};

static bool is_wanted(const struct query *query)
{
    return query_has_role(query, ROLE_EXPLAIN);
}

static const struct node *lower(struct tree *tree, const struct expression *expression, struct error *error)
{
    return lower_term(&(struct lowering){tree, expression, .error = error}, expression->root, TYPE_TRUTH);
}

static struct bytes field_name_of(const struct node *node)
{
    return node_calls(node, "field") ? node->constant : bytes_of(node->function->name);
}

static bool reads_field(const struct contrast_plan *plan, struct bytes name)
{
    for (size_t i = 0; i < plan->read_count; i++) {
        if (bytes_equal(field_name_of(plan->read[i]), name))
            return true;
    }
    return false;
}

static void find_read_fields(struct contrast_plan *plan, const struct node *node, bool *is_seen)
{
    if (!node || is_seen[node->place])
        return;
    is_seen[node->place] = true;
    if (node_calls(node, "field") || node->function->name[0] == '_')
        plan->read[plan->read_count++] = node;
    for (size_t i = 0; i < NODE_MAX_ARGUMENTS; i++)
        find_read_fields(plan, node->arguments[i], is_seen);
}

static bool plan_sampling(struct contrast_plan *plan, const struct sink_setup *setup, struct error *error)
{
    struct tree *tree = setup->tree;
    bool *is_seen = calloc(tree->count, sizeof *is_seen);
    if (!is_seen)
        return error_no_memory(error);
    find_read_fields(plan, plan->condition, is_seen);
    free(is_seen);
    /* `_file` is sampled, so what is remembered of a file depends on its name. */
    return tree_field(tree, bytes_of("_file"), error) &&
           (explained_names(setup->query, bytes_of("_text")) || reads_field(plan, bytes_of("_template")) ||
            (plan->template = tree_field(tree, bytes_of("_template"), error)));
}

static bool plan(struct sink_run *run, const struct sink_setup *setup, struct error *error)
{
    struct tree *tree = setup->tree;
    const struct node *condition = NULL;
    FOR_EACH_EXPRESSION (expression, setup->query) {
        if (expression->role == ROLE_EXPLAIN &&
            !(condition = tree_keep(tree, lower(tree, expression, error), TYPE_TRUTH, error)))
            return false;
    }
    struct contrast_plan *planned = run->plan =
        calloc(1, sizeof *planned + tree->count * sizeof(struct node *));
    if (!planned)
        return error_no_memory(error);
    planned->condition = condition;
    uint64_t named_fields = tree_named_fields(tree);
    bool are_found = setup->query->events.pass == PASS_SECOND;
    FOR_EACH_EXPRESSION (expression, setup->query) {
        if (expression->role != ROLE_SUSPECT)
            continue;
        const struct node *suspect = lower(tree, expression, error);
        if (!(planned->suspects[planned->suspect_count++] =
                  are_found ? suspect : tree_keep(tree, suspect, TYPE_TRUTH, error)))
            return false;
    }
    if (planned->suspect_count == 0 && !plan_sampling(planned, setup, error))
        return false;
    if (are_found || planned->suspect_count == 0)
        tree_keep_optional(tree, named_fields);
    return true;
}

/* ---- The first pass ---- */

static bool overlap(struct bytes a, struct bytes b)
{
    return a.data && b.data && (uintptr_t)a.data < (uintptr_t)b.data + b.size &&
           (uintptr_t)b.data < (uintptr_t)a.data + a.size;
}

static struct bytes value_of(const struct batch *batch, const struct node *field, size_t event)
{
    return node_calls(field, "field") ? batch->events->values[field->layout_place][event] : (struct bytes){0};
}

/* An event has no template here if it has no message, or if the condition reads that. */
static void count_templates(const struct contrast_plan *plan, struct contrast *contrast, struct batch *batch,
                            const uint8_t *sides, bool *has_template)
{
    const struct bytes *messages = evaluate(plan->template->arguments[0], batch, &batch->selection)->texts;
    struct selection with_message;
    with_message.count = 0;
    FOR_EACH_EVENT (event, &batch->selection)
        has_template[event] = messages[event].data || batch->layout->traits.free_text;
    for (size_t i = 0; i < plan->read_count; i++) {
        const struct bytes *values =
            node_calls(plan->read[i], "field") ? batch->events->values[plan->read[i]->layout_place] : NULL;
        FOR_EACH_EVENT (event, &batch->selection)
            has_template[event] &= !values || !values[event].data ||
                                   values[event].data != messages[event].data ||
                                   values[event].size != messages[event].size;
    }
    FOR_EACH_EVENT (event, &batch->selection) {
        with_message.events[with_message.count] = (uint16_t)event;
        with_message.count += has_template[event];
    }
    const struct bytes *templates = evaluate(plan->template, batch, &with_message)->texts;
    struct key_probe probes[LAYOUT_BATCH_EVENTS];
    uint64_t events[LAYOUT_BATCH_EVENTS][SIDES];
    size_t count = 0;
    FOR_EACH_EVENT (event, &with_message) {
        probes[count].key = templates[event];
        events[count][SIDE_SELECTED] = sides[event] & FLAG_HOLDS;
        events[count][SIDE_REST] = !(sides[event] & FLAG_HOLDS);
        count += templates[event].data != NULL;
    }
    contrast_add_templates(contrast, probes, (const uint64_t(*)[SIDES])events, count);
}

/* An event's record, while it is written. */
struct record_draft {
    struct buffer bytes;
    struct bytes name; /* of the field in hand */
};

static bool add_value(void *context, struct bytes value)
{
    struct record_draft *record = context;
    if (value.data && record->bytes.size + record->name.size + value.size < CONTRAST_MAX_RECORD_BYTES) {
        wire_add_bytes(&record->bytes, record->name);
        wire_add_bytes(&record->bytes, value);
    }
    return false;
}

static void add_field(struct record_draft *record, struct bytes name, struct bytes value)
{
    record->name = name;
    (void)add_value(record, value);
}

/* One text may be a field under several names, and a ready-made field may stand for it too. */
static bool is_read(const struct contrast_plan *plan, const struct batch *batch, size_t event,
                    const struct listed_field *field)
{
    struct bytes source = layout_source_of(batch->reader, field->name);
    struct bytes text = source.data ? source : field->value;
    for (size_t i = 0; i < plan->read_count; i++) {
        const struct node *read = plan->read[i];
        if (overlap(text, value_of(batch, read, event)) ||
            overlap(text, layout_source_of(batch->reader, field_name_of(read))))
            return true;
    }
    return reads_field(plan, field->name);
}

/* Times are no explanation, and its template stands for the message. A condition holds for a list if it does
 * for a member. */
static void add_listed(const struct contrast_plan *plan, struct batch *batch, size_t event,
                       struct record_draft *record)
{
    struct listed_fields listed = layout_list_fields(batch->reader, event, LIST_SLOW_FIELDS);
    struct bytes time = layout_source_of(batch->reader, bytes_of(SCHEMA_TIME_FIELD)),
                 date = layout_source_of(batch->reader, bytes_of(LAYOUT_DATE_SOURCE)),
                 message = layout_source_of(batch->reader, bytes_of("_template"));
    for (const struct listed_field *field = listed.items; field < listed.items + listed.count; field++) {
        struct bytes value = field->value;
        if (!value.data || value.size > MAX_VALUE_BYTES ||
            bytes_equal(field->name, bytes_of(SCHEMA_TIME_FIELD)) || overlap(value, time) ||
            overlap(value, date) || (value.data == message.data && value.size == message.size) ||
            is_read(plan, batch, event, field))
            continue;
        record->name = field->name;
        if (bytes_start_with(value, bytes_of("[")) && value_has_members(value))
            (void)value_any_member(batch, value, add_value, record);
        else
            (void)add_value(record, value);
    }
}

/* Which file an event is in mostly tells when it was written, so that explains no time. */
static void add_file_fields(const struct contrast_plan *plan, const struct batch *batch,
                            struct record_draft *record)
{
    if (plan->condition->dependencies & DEPENDS_ON_PATH)
        return;
    for (size_t i = 0; i < POD_LOG_END; i++)
        add_field(record, bytes_of(pod_log_fields[i]), batch->pod_log.parts[i]);
    if (!(plan->condition->dependencies & DEPENDS_ON_TIME))
        add_field(record, bytes_of("_file"), batch->file_name);
}

static void sample(const struct contrast_plan *plan, struct contrast *contrast, struct batch *batch,
                   const uint8_t *sides)
{
    bool has_template[LAYOUT_BATCH_EVENTS] = {false};
    if (plan->template)
        count_templates(plan, contrast, batch, sides, has_template);
    struct record_draft record = {0};
    FOR_EACH_EVENT (place, &batch->selection) {
        const struct event *event = batch_event(batch, place);
        enum side side = sides[place] & FLAG_HOLDS ? SIDE_SELECTED : SIDE_REST;
        uint64_t key = hash_of(event->text, event->offset);
        if (key > contrast->samples[side].most_key)
            continue;
        buffer_truncate(&record.bytes, 0);
        wire_add_number(&record.bytes, (uint32_t)hash_of(batch->file_name, 0));
        wire_add_number(&record.bytes, event->offset);
        wire_add_number(&record.bytes, batch->layout->traits.decimal_comma);
        if (plan->template && has_template[place])
            add_field(&record, bytes_of("_template"), batch->columns[plan->template->place].texts[place]);
        add_file_fields(plan, batch, &record);
        add_listed(plan, batch, place, &record);
        if (record.bytes.failed)
            group_memory_fail(&contrast->memory, GROUPS_NO_MEMORY);
        else
            contrast_add_sampled(contrast, side, (struct sampled_event){key, buffer_bytes(&record.bytes)});
    }
    buffer_fini(&record.bytes);
}

/* ---- The second pass ---- */

/* A bit for each event of a batch. */
struct event_bits {
    uint64_t words[BATCH_WORDS];
};

static struct event_bits bits_of(const uint8_t *truths, const struct selection *selection)
{
    struct event_bits bits = {0};
    FOR_EACH_EVENT (event, selection)
        bits.words[event / 64] |= (uint64_t)(truths[event] & FLAG_HOLDS) << event % 64;
    return bits;
}

static void count_suspects(const struct contrast_plan *plan, struct contrast *contrast, struct batch *batch,
                           const uint8_t *sides)
{
    if (!contrast_begin_counting(contrast))
        return;
    struct event_bits selected = bits_of(sides, &batch->selection), suspects[QUERY_MAX_SUSPECTS];
    for (size_t i = 0; i < plan->suspect_count; i++) {
        suspects[i] =
            bits_of(evaluate(plan->suspects[i], batch, &batch->selection)->flags, &batch->selection);
        uint64_t(*overlaps)[SIDES] = &contrast->overlaps[contrast_pair(i, 0)];
        for (size_t word = 0; word < BATCH_WORDS; word++) {
            for (size_t j = 0; suspects[i].words[word] && j <= i; j++) {
                uint64_t both = suspects[i].words[word] & suspects[j].words[word];
                overlaps[j][SIDE_SELECTED] += (unsigned)__builtin_popcountll(both & selected.words[word]);
                overlaps[j][SIDE_REST] += (unsigned)__builtin_popcountll(both & ~selected.words[word]);
            }
        }
    }
}

static void add(const struct sink_run *run, struct batch *batch)
{
    const struct contrast_plan *planned = run->plan;
    struct contrast *contrast = run->state;
    const uint8_t *sides = evaluate(planned->condition, batch, &batch->selection)->flags;
    uint64_t selected = 0;
    FOR_EACH_EVENT (event, &batch->selection)
        selected += sides[event] & FLAG_HOLDS;
    contrast->events[SIDE_SELECTED] += selected;
    contrast->events[SIDE_REST] += batch->selection.count - selected;
    (planned->suspect_count > 0 ? count_suspects : sample)(planned, contrast, batch, sides);
    batch->has_given_up |= contrast->memory.failure != GROUPS_OK;
}

const struct sink contrast_sink = {is_wanted, &contrast_state, plan, .add = add};
