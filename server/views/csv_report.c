/* A result as CSV. Without groups it has a header, the rows, and a last row with an empty path for the total;
 * otherwise a header and the groups, the examples, the facets or the findings. Runs on the thread that holds
 * the report. */
#include "server/views/table_writing.h"

#include <inttypes.h>

#include "proto/time/time_text.h"

static void add_labels(struct report *report)
{
    for (size_t i = 0; i < report->labels.count; i++) {
        buffer_add_byte(report->out, ',');
        buffer_add(report->out, report->labels.items[i]);
    }
    buffer_add_byte(report->out, '\n');
}

/* Quotes tell an empty text from null, as they do for databases. */
static void add_text(struct buffer *out, struct bytes text)
{
    if (text.data && text.size == 0)
        buffer_add_text(out, "\"\"");
    else
        text_add_csv(out, text);
}

static void add_values(struct report *report, const struct values *values)
{
    for (size_t i = 0; i < report->labels.count; i++) {
        buffer_add_byte(report->out, ',');
        struct value value = values_get(values, report->schema, i);
        if (value_has_text(value))
            add_text(report->out, value.text);
        else
            value_add_text(report->out, value, report->schema);
    }
    buffer_add_byte(report->out, '\n');
}

static bool begin_rows(struct report *report)
{
    buffer_add_text(report->out, report->heading->names_servers ? "server," : "");
    buffer_add_text(report->out, "path,member,format,status,detail");
    add_labels(report);
    return true;
}

static void add_line(struct report *report, const struct row *row, const char *status)
{
    const struct bytes fields[] = {row->path, row->member, bytes_of(row->format), bytes_of(status),
                                   bytes_of(row->detail)};
    if (report->heading->names_servers) {
        text_add_csv(report->out, row->server);
        buffer_add_byte(report->out, ',');
    }
    for (size_t i = 0; i < LENGTH_OF(fields); i++) {
        if (i)
            buffer_add_byte(report->out, ',');
        text_add_csv(report->out, fields[i]);
    }
    add_values(report, &row->values);
}

static void write_row(struct report *report, const struct row *row)
{
    add_line(report, row, status_name(row->status));
}

static void end_rows(struct report *report, const struct summary *summary)
{
    const char *problem = summary_problem(summary);
    const struct row total = {.format = "", .detail = problem ? problem : "", .values = summary->total};
    add_line(report, &total, summary_is_complete(summary) ? "ok" : "incomplete");
}

const struct report_writer csv_rows_writer = {
    .size = sizeof(struct report),
    .add_label = text_add_csv,
    .begin = begin_rows,
    .row = write_row,
    .end = end_rows,
};

static void add_keys(struct report *report, const struct bytes *keys)
{
    for (size_t i = 0; i < report->schema->key_count; i++) {
        if (i)
            buffer_add_byte(report->out, ',');
        add_text(report->out, keys[i]);
    }
}

static void add_groups(const struct report *whole, struct report *part, struct table_cursor *cursor,
                       size_t place)
{
    (void)whole, (void)place;
    for (const struct table_row *row; report_drain(part) && (row = table_next(cursor));) {
        add_keys(part, row->keys);
        add_values(part, row->values);
    }
}

static void write_groups(struct report *report, const struct summary *summary)
{
    add_keys(report, report->schema->keys);
    add_labels(report);
    report_add_table(report, summary->table, true, add_groups);
}

const struct report_writer csv_groups_writer = {
    .size = sizeof(struct report),
    .add_label = text_add_csv,
    .end = write_groups,
};

static bool begin_examples(struct report *report)
{
    const struct example_rules *rules = &report->schema->examples;
    for (size_t i = 0; i < rules->columns.count; i++) {
        buffer_add_text(report->out, i > 0 ? "," : "");
        text_add_csv(report->out, rules->columns.items[i]);
    }
    if (rules->columns.count == 0)
        buffer_printf(report->out, "%s%spath,member,offset,line,text", rules->has_times ? "time," : "",
                      report->heading->names_servers ? "server," : "");
    buffer_add_byte(report->out, '\n');
    return true;
}

static void add_cell(struct buffer *out, struct bytes text)
{
    text_add_csv(out, text);
    buffer_add_byte(out, ',');
}

static void add_place(struct report *report, const struct example *example)
{
    struct buffer *out = report->out;
    if (report->schema->examples.has_times)
        add_cell(out, bytes_of(example->time_ns == TIME_NONE
                                   ? ""
                                   : time_text_of(example->time_ns, report->schema->zone).text));
    if (report->heading->names_servers)
        add_cell(out, example->origin.server);
    add_cell(out, example->origin.path);
    add_cell(out, example->origin.member);
    buffer_add_number(out, example->position.offset);
    buffer_add_byte(out, ',');
    if (example->position.line)
        buffer_add_number(out, example->position.line);
    buffer_add_byte(out, ',');
}

static void write_example(struct report *report, const struct example *example)
{
    size_t count = report->schema->examples.columns.count;
    struct bytes fields = example->fields;
    for (size_t i = 0; i < count; i++) {
        buffer_add_text(report->out, i > 0 ? "," : "");
        add_text(report->out, example_take_field(&fields));
    }
    if (count == 0) {
        add_place(report, example);
        add_text(report->out, example->text);
    }
    buffer_add_byte(report->out, '\n');
}

static void end_examples(struct report *report, const struct summary *summary)
{
    report_add_examples(report, &summary->examples);
}

const struct report_writer csv_examples_writer = {
    .size = sizeof(struct report),
    .add_label = text_add_csv,
    .begin = begin_examples,
    .end = end_examples,
    .example = write_example,
};

/* A field with too many values has one line, with no value, and with all its events. */
static void write_facets(struct report *report, const struct summary *summary)
{
    buffer_add_text(report->out, "field,value,events\n");
    for (size_t i = 0; i < facet_list_count(&summary->facets); i++) {
        const struct listed_facet *facet = facet_list_get(&summary->facets, i);
        const struct facet_value none = {.events = facet->events};
        for (size_t j = 0; (j == 0 || j < facet->value_count) && report_drain(report); j++) {
            const struct facet_value *value =
                facet->value_count > 0 ? facet_list_value(&summary->facets, facet, j) : &none;
            add_cell(report->out, facet->field);
            add_text(report->out, value->text);
            buffer_printf(report->out, ",%" PRIu64 "\n", value->events);
        }
    }
}

const struct report_writer csv_facets_writer = {
    .size = sizeof(struct report),
    .add_label = text_add_csv,
    .end = write_facets,
};

static void write_findings(struct report *report, const struct summary *summary)
{
    const struct explanation *explanation = &summary->explanation;
    buffer_add_text(report->out, "filter,mark,selected,rest,all_selected,all_rest\n");
    for (size_t i = 0; i < explanation->count; i++) {
        const struct finding *finding = &explanation->findings[i];
        add_cell(report->out, finding->filter.source);
        buffer_printf(report->out, "%s,%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%" PRIu64 "\n",
                      finding_mark(finding) ? finding_mark(finding) : "", finding->events[SIDE_SELECTED],
                      finding->events[SIDE_REST], explanation->events[SIDE_SELECTED],
                      explanation->events[SIDE_REST]);
    }
}

const struct report_writer csv_findings_writer = {
    .size = sizeof(struct report),
    .add_label = text_add_csv,
    .end = write_findings,
};
