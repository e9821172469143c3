/* Writes suspects as expressions. Runs on any thread. */
#include "server/result/explain/suspects.h"

#include <stdio.h>
#include <stdlib.h>

#include "proto/base/ascii.h"
#include "server/expression/lowering.h"
#include "server/layouts/scan/event.h"
#include "server/result/explain/beam_search.h"

#define MAX_LONE_TEMPLATES 12
#define MAX_COMBINATIONS 48
/* A query reads up to so many fields that it does not name, for the ready-made ones. */
#define UNNAMED_FIELDS 12

_Static_assert(MAX_LONE_TEMPLATES + MAX_COMBINATIONS <= QUERY_MAX_SUSPECTS, "all have a place");

struct suspect_writer {
    struct query *query;
    struct buffer text;
    struct string_list fields; /* that the query's expressions name */
    bool is_usable;            /* the suspect in hand */
};

/* Suspects share the limit on a query's fields with its other options. */
static bool note_field(struct suspect_writer *writer, struct bytes name)
{
    const struct event_options *events = &writer->query->events;
    size_t others = UNNAMED_FIELDS + events->by.count + events->where.count + events->examples.columns.count +
                    writer->query->field_measure_count;
    return string_list_has(&writer->fields, name) ||
           (writer->fields.count + others < LAYOUT_MAX_FIELDS && string_list_add(&writer->fields, name));
}

static void add_name(struct suspect_writer *writer, struct bytes name)
{
    struct bytes trimmed = name;
    buffer_add_text(&writer->text, writer->text.size > 0 ? " and " : "");
    expression_add_name(&writer->text, name);
    /* A name of --let hides the log's own field. */
    writer->is_usable &= field_name_check(&trimmed, &(struct error){0}) && trimmed.size == name.size &&
                         !query_find_definition(writer->query, ROLE_LET, name);
    writer->is_usable = writer->is_usable && note_field(writer, name);
}

/* As "result=failed" does, where the condition to explain reads `result`. */
static bool spells_out_condition(const struct query *query, struct bytes template)
{
    for (size_t start = 0, at = 0; at < template.size; at++) {
        uint8_t byte = template.data[at];
        if (byte == '=' && !bytes_start_with(bytes_after(template, at + 1), bytes_of("*")) &&
            explained_names(query, (struct bytes){template.data + start, at - start}))
            return true;
        if (byte_is_one_of(byte, "= \t,;([{"))
            start = at + 1;
    }
    return false;
}

/* A filter must pass through JSON and a command line, so only a regex can spell these bytes. */
static void add_raw_bytes(struct buffer *out, struct bytes value)
{
    buffer_add_text(out, " ~ \"^");
    for (size_t i = 0; i < value.size; i++) {
        if (ascii_is_alnum(value.data[i]) || value.data[i] == ' ')
            buffer_add_byte(out, value.data[i]);
        else
            buffer_printf(out, "\\x%02x", value.data[i]);
    }
    buffer_add_text(out, "$\"");
}

static void add_value(struct suspect_writer *writer, struct bytes name, struct bytes value)
{
    add_name(writer, name);
    if (text_is_utf8(value) && !memchr(value.data, 0, value.size)) {
        buffer_add_text(&writer->text, " = ");
        expression_add_text(&writer->text, value);
    } else {
        add_raw_bytes(&writer->text, value);
    }
    writer->is_usable &=
        !(bytes_equal(name, bytes_of("_template")) && spells_out_condition(writer->query, value));
}

/* The number with the fewest digits that is above `beyond`, and at most `most`. */
static double roundest(double beyond, double most)
{
    if (beyond < 0 && most >= 0)
        return 0;
    char text[32];
    double size = fmax(fabs(beyond), fabs(most));
    for (int digits = 0; digits < 15; digits++) {
        double step = pow(10, floor(log10(size)) - digits);
        (void)snprintf(text, sizeof text, "%.15g", floor(most / step + 1e-9) * step);
        if (strtod(text, NULL) > beyond)
            return strtod(text, NULL);
    }
    return most;
}

static void add_bound(struct suspect_writer *writer, const struct sample_field *field, const char *sign,
                      double bound)
{
    struct number number = number_of_real(bound + 0.0);
    add_name(writer, field->name);
    buffer_add_text(&writer->text, sign);
    number_write(&writer->text, &number);
    buffer_add_text(&writer->text, field->has_durations ? "s" : "");
}

static bool is_plain_number(struct bytes text)
{
    struct number number;
    uint8_t room[NUMBER_FIXED_BYTES];
    return number_parse(text, false, &number) && number.real >= 0 &&
           bytes_equal(number_text_of(&number, room), text);
}

/* A quantity is compared as a number, and anything else as a text. The sample places a bound only to within a
 * bin or so. */
static void add_clause(struct suspect_writer *writer, const struct sample_table *table, struct clause clause)
{
    const struct sample_condition *first = &table->conditions[clause.first],
                                  *last = &table->conditions[clause.last];
    const struct sample_field *field = first->field;
    if (first->kind == CONDITION_VALUE && field->is_quantity && is_plain_number(first->value)) {
        add_name(writer, field->name);
        buffer_add_text(&writer->text, " = ");
        buffer_add(&writer->text, first->value);
    } else if (first->kind == CONDITION_VALUE) {
        add_value(writer, field->name, first->value);
    } else if (first->kind == CONDITION_MISSING) {
        add_name(writer, field->name);
        buffer_add_text(&writer->text, " is null");
    } else {
        if (clause.first > field->first_bin)
            add_bound(writer, field, " >= ", roundest(first[-1].least, first->greatest));
        if (clause.last + 1 < field->first_bin + field->bin_count)
            add_bound(writer, field, " <= ", -roundest(-last[1].greatest, -last->least));
    }
}

static bool is_known(const struct query *query, struct bytes source)
{
    FOR_EACH_EXPRESSION (expression, query) {
        if (expression->role == ROLE_SUSPECT && bytes_equal(expression->source, source))
            return true;
    }
    return false;
}

/* A log may have a key that no expression can test in this way, such as `_text`. */
static void end_suspect(struct suspect_writer *writer)
{
    struct event_options *events = &writer->query->events;
    size_t count = events->expression_count;
    struct error unused;
    if (writer->is_usable && !writer->text.failed && !is_known(writer->query, buffer_bytes(&writer->text)) &&
        !(query_add_expression(writer->query, ROLE_SUSPECT, buffer_bytes(&writer->text), &unused) &&
          lowering_check_one(writer->query, &events->expressions[count], &unused)) &&
        events->expression_count > count)
        expression_fini(&events->expressions[--events->expression_count]);
    buffer_truncate(&writer->text, 0);
    writer->is_usable = true;
}

struct lone_template {
    struct bytes text;
    double evidence;
};

/* A kind of message that only one side has may be too rare for a sample. */
static void add_lone_templates(struct suspect_writer *writer, const struct contrast *contrast,
                               struct sides all)
{
    struct lone_template best[MAX_LONE_TEMPLATES + 1];
    size_t count = 0;
    struct key_cursor cursor = {0};
    struct lone_template next;
    for (const uint64_t *events; (events = contrast_next_template(contrast, &cursor, &next.text));) {
        next.evidence = fabs(evidence_of(sides_of(events), all));
        if ((events[SIDE_SELECTED] > 0 && events[SIDE_REST] > 0) ||
            next.evidence < evidence_needed(contrast->templates.count))
            continue;
        size_t place = count;
        for (; place > 0 && (next.evidence != best[place - 1].evidence
                                 ? next.evidence > best[place - 1].evidence
                                 : bytes_compare(next.text, best[place - 1].text) < 0);
             place--)
            best[place] = best[place - 1];
        best[place] = next;
        count += count < MAX_LONE_TEMPLATES;
    }
    for (size_t i = 0; i < count; i++) {
        add_value(writer, bytes_of("_template"), best[i].text);
        end_suspect(writer);
    }
}

static bool add_combinations(struct suspect_writer *writer, const struct contrast *contrast, struct sides all)
{
    struct sample_table table;
    struct combination found[MAX_COMBINATIONS];
    size_t count = LENGTH_OF(found);
    bool good = sample_table_init(&table, contrast) && beam_search(&table, all, found, &count);
    for (size_t i = 0; good && i < count; i++) {
        for (size_t j = 0; j < found[i].count; j++)
            add_clause(writer, &table, found[i].clauses[j]);
        end_suspect(writer);
    }
    sample_table_fini(&table);
    return good;
}

bool suspects_add(struct query *query, struct contrast *contrast, const char *problem, struct error *error)
{
    struct sides all = sides_of(contrast->events);
    struct suspect_writer writer = {query, .is_usable = true};
    FOR_EACH_EXPRESSION (expression, query) {
        FOR_EACH_TERM (term, expression) {
            if (term->kind == TERM_NAME && !string_list_has(&writer.fields, term->text))
                writer.text.failed |= !string_list_add(&writer.fields, term->text);
        }
    }
    query->events.pass = PASS_SECOND;
    contrast_trim_samples(contrast);
    add_lone_templates(&writer, contrast, all);
    bool good = add_combinations(&writer, contrast, all) && !writer.text.failed &&
                (!problem || (query->events.search_problem = strdup(problem)));
    buffer_fini(&writer.text);
    string_list_fini(&writer.fields);
    /* The second pass makes the rest of the result, so it runs even with nothing to suspect. */
    return good ? query_has_role(query, ROLE_SUSPECT) ||
                      query_add_expression(query, ROLE_SUSPECT, bytes_of("false"), error)
                : error_no_memory(error);
}
