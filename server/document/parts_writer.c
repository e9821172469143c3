/* Runs on the thread that holds the emitter. */
#include "server/document/parts_writer.h"

#include "proto/time/time_text.h"
#include "server/layouts/scan/level.h"

void emit_named_map(struct emitter *emitter, struct origin origin)
{
    emitter->breaks_line = true;
    emit_map(emitter, NULL);
    if (origin.server.data)
        emit_exact_text(emitter, "server", "server_hex", origin.server);
    emit_exact_text(emitter, "path", "path_hex", origin.path);
    if (origin.member.data)
        emit_exact_text(emitter, "member", "member_hex", origin.member);
}

static void add_position(struct emitter *emitter, struct position position)
{
    emit_count(emitter, "offset", position.offset);
    if (position.line)
        emit_count(emitter, "line", position.line);
}

static void add_neighbours(struct emitter *emitter, const char *key, struct bytes list,
                           struct position example)
{
    emit_list(emitter, key);
    for (struct neighbour neighbour; neighbour_take(&list, example, &neighbour);) {
        emit_map(emitter, NULL);
        add_position(emitter, neighbour.position);
        emit_exact_text(emitter, "text", "text_hex", neighbour.text);
        emit_end(emitter);
    }
    emit_end(emitter);
}

/* With `is_hex`, only those that are not UTF-8, if there are any. */
static void add_fields(struct emitter *emitter, const struct string_list *columns, struct bytes fields,
                       bool is_hex)
{
    size_t depth = emitter->depth;
    for (size_t i = 0; i < columns->count; i++) {
        struct bytes value = example_take_field(&fields);
        if (is_hex && text_is_utf8(value))
            continue;
        if (emitter->depth == depth)
            emit_map(emitter, is_hex ? "fields_hex" : "fields");
        (is_hex ? emit_hex : emit_text)(emitter, string_list_text(columns, i), value);
    }
    if (emitter->depth > depth)
        emit_end(emitter);
}

void emit_example(struct emitter *emitter, const struct schema *schema, const struct example *example)
{
    const struct example_rules *rules = &schema->examples;
    emit_named_map(emitter, example->origin);
    add_position(emitter, example->position);
    if (rules->has_times)
        emit_text(emitter, "time",
                  example->time_ns == TIME_NONE
                      ? (struct bytes){0}
                      : bytes_of(time_text_of(example->time_ns, schema->zone).text));
    if (rules->has_levels)
        emit_text(emitter, "level", level_name(example->level));
    add_fields(emitter, &rules->columns, example->fields, false);
    add_fields(emitter, &rules->columns, example->fields, true);
    if (rules->columns.count == 0)
        emit_exact_text(emitter, "text", "text_hex", example->text);
    if (example->is_cut)
        emit_boolean(emitter, "truncated", true);
    if (example->is_rest)
        emit_boolean(emitter, "continued", true);
    if (rules->context > 0) {
        add_neighbours(emitter, "before", example->before, example->position);
        add_neighbours(emitter, "after", example->after, example->position);
    }
    emit_end(emitter);
}

static void add_facet_values(struct emitter *emitter, const struct facet_list *list,
                             const struct listed_facet *facet)
{
    if (facet->distinct == FACET_TOO_MANY) {
        emit_text(emitter, "distinct", (struct bytes){0});
        emit_text(emitter, "values", (struct bytes){0});
        return;
    }
    emit_count(emitter, "distinct", facet->distinct);
    emit_list(emitter, "values");
    for (size_t i = 0; i < facet->value_count; i++) {
        const struct facet_value *value = facet_list_value(list, facet, i);
        emit_map(emitter, NULL);
        emit_exact_text(emitter, "value", "value_hex", value->text);
        emit_count(emitter, "events", value->events);
        emit_end(emitter);
    }
    emit_end(emitter);
}

void emit_facet(struct emitter *emitter, const struct facet_list *list, size_t index)
{
    const struct listed_facet *facet = facet_list_get(list, index);
    emitter->breaks_line = true;
    emit_map(emitter, NULL);
    emit_exact_text(emitter, "field", "field_hex", facet->field);
    emit_count(emitter, "events", facet->events);
    add_facet_values(emitter, list, facet);
    if (facet->numbers > 0 && facet->numbers < facet->events)
        emit_count(emitter, "numbers", facet->numbers);
    for (size_t i = 0; facet->numbers > 0 && i < FACET_FIGURES; i++)
        emit_number(emitter, facet_figure_names[i], facet->figures[i]);
    if (facet->is_in_seconds)
        emit_text(emitter, "unit", bytes_of("s"));
    emit_end(emitter);
}

void emit_finding(struct emitter *emitter, const struct finding *finding)
{
    struct finding_part parts[FINDING_MAX_PARTS];
    struct buffer range = {0};
    emitter->breaks_line = true;
    emit_map(emitter, NULL);
    emit_map(emitter, "fields");
    for (size_t i = 0, count = finding_parts(finding, parts); i < count; i++) {
        bool is_range = parts[i].least.data || parts[i].most.data;
        buffer_truncate(&range, 0);
        finding_add_range(&range, &parts[i]);
        emit_key(emitter, parts[i].field);
        emit_text(emitter, NULL, is_range ? buffer_text_bytes(&range) : parts[i].value);
    }
    emit_end(emitter);
    emit_text(emitter, "filter", finding->filter.source);
    emit_count(emitter, "selected", finding->events[SIDE_SELECTED]);
    emit_count(emitter, "rest", finding->events[SIDE_REST]);
    if (finding_mark(finding))
        emit_boolean(emitter, finding_mark(finding), true);
    emit_end(emitter);
    emitter->out->failed |= range.failed;
    buffer_fini(&range);
}
