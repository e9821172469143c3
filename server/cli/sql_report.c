/* Writes the answer of --sql. Runs on the thread that holds the printer's lock. */
#include "server/cli/sql_report.h"

#include <stdlib.h>

#include "server/document/emitter.h"
#include "server/views/terminal_cells.h"

#define DRAIN_BYTES (64 * KIB)
#define MAX_WIDTH 40 /* a longer text only pushes its own line to the right */

bool sql_report_begin(struct sql_report *report, const struct heading *heading,
                      const struct report_style *style, struct buffer *out, struct error *error)
{
    const struct schema *schema = report->schema = &heading->schema;
    report->style = *style;
    report->out = out;
    if (heading->is_mergeable || heading->shard.count)
        return error_set(error, "--sql needs the whole result, so it cannot go with %s; give it to --merge",
                         heading->shard.count ? "--shard" : "--mergeable");
    const char *other = schema->lists_fields                           ? "--fields"
                        : schema->examples.limit                       ? "--show, --first, --last or --tail"
                        : heading->query->events.has_facets            ? "--facets"
                        : query_has_role(heading->query, ROLE_EXPLAIN) ? "--explain"
                                                                       : NULL;
    if (other)
        return error_set(error, "--sql reads groups, so it cannot go with %s", other);
    if (style->form != REPORT_TEXT && style->form != REPORT_CSV && style->form != REPORT_JSON)
        return error_set(error, "--sql gives text, CSV or JSON, and no other --format");
    return sql_check(report->select, schema, error);
}

void sql_report_row(struct sql_report *report, const struct row *row)
{
    struct row_list *rows = &report->problems;
    if (report->style.form == REPORT_JSON && !status_is_complete(row->status))
        report->out->failed |=
            !reservation_add(&rows->memory, row_copy_size(row)) || !row_list_add(rows, row);
}

struct row sql_report_outcome(const struct sql_report *report)
{
    const struct outcome *outcome = &report->answer.outcome;
    return (struct row){bytes_of("--sql"), .format = RESULT_NO_FORMAT, outcome->status, outcome->detail};
}

/* To be called before each row. False once there is no point in writing more. */
static bool drain(const struct sql_report *report)
{
    if (report->out->size >= DRAIN_BYTES)
        report->style.drain(report->style.context);
    return !report->out->failed;
}

struct sql_text_column {
    size_t width;
    bool has_numbers; /* they stand to the right */
};

static struct bytes spell(struct buffer *scratch, struct sql_field field,
                          const struct sql_text_column *column)
{
    buffer_truncate(scratch, 0);
    cells_add_key(scratch, !field.text.data && column->has_numbers ? bytes_of("-") : field.text);
    return buffer_bytes(scratch);
}

/* The next field of the header, if `rest` is NULL, or else of the rows. */
static struct sql_field take(const struct sql_answer *answer, struct bytes *rest, size_t column)
{
    return rest ? sql_take_field(rest) : (struct sql_field){.text = answer->columns.items[column]};
}

static void fit_line(const struct sql_answer *answer, struct bytes *rest, struct sql_text_column *columns,
                     struct buffer *scratch)
{
    for (size_t i = 0; i < answer->columns.count; i++) {
        size_t width = cells_width(spell(scratch, take(answer, rest, i), &columns[i]));
        if (width > columns[i].width)
            columns[i].width = width < MAX_WIDTH ? width : MAX_WIDTH;
    }
}

static void add_text_line(const struct sql_report *report, struct bytes *rest,
                          const struct sql_text_column *columns, struct buffer *scratch)
{
    for (size_t i = 0, count = report->answer.columns.count; i < count; i++) {
        struct bytes cell = spell(scratch, take(&report->answer, rest, i), &columns[i]);
        if (columns[i].has_numbers)
            cells_add_padding(report->out, cells_width(cell), columns[i].width);
        buffer_add(report->out, cell);
        if (!columns[i].has_numbers && i + 1 < count)
            cells_add_padding(report->out, cells_width(cell), columns[i].width);
        buffer_add_text(report->out, i + 1 < count ? "  " : "\n");
    }
}

static void write_text(const struct sql_report *report)
{
    const struct sql_answer *answer = &report->answer;
    struct sql_text_column *columns = calloc(answer->columns.count + 1, sizeof *columns);
    report->out->failed |= !columns;
    if (!columns)
        return;
    struct buffer scratch = {0};
    struct bytes rest = buffer_bytes(&answer->fields);
    for (size_t i = 0; rest.size; i = (i + 1) % answer->columns.count)
        columns[i].has_numbers |= sql_take_field(&rest).is_number;
    fit_line(answer, NULL, columns, &scratch);
    for (rest = buffer_bytes(&answer->fields); rest.size;)
        fit_line(answer, &rest, columns, &scratch);
    add_text_line(report, NULL, columns, &scratch);
    for (rest = buffer_bytes(&answer->fields); rest.size && drain(report);)
        add_text_line(report, &rest, columns, &scratch);
    report->out->failed |= scratch.failed;
    buffer_fini(&scratch);
    free(columns);
}

/* Quotes tell an empty text from null, as in the CSV of groups. */
static void add_csv_line(const struct sql_report *report, struct bytes *rest)
{
    for (size_t i = 0, count = report->answer.columns.count; i < count; i++) {
        struct bytes text = take(&report->answer, rest, i).text;
        text_add_csv(report->out, text);
        buffer_add_text(report->out, text.data && text.size == 0 ? "\"\"" : "");
        buffer_add_byte(report->out, i + 1 < count ? ',' : '\n');
    }
}

static void write_csv(const struct sql_report *report)
{
    add_csv_line(report, NULL);
    for (struct bytes rest = buffer_bytes(&report->answer.fields); rest.size && drain(report);)
        add_csv_line(report, &rest);
}

static void emit_fields(const struct sql_report *report, struct emitter *emitter, const char *key,
                        struct bytes *rest)
{
    emit_list(emitter, key);
    for (size_t i = 0; i < report->answer.columns.count; i++) {
        struct sql_field field = take(&report->answer, rest, i);
        buffer_add_text(report->out, i ? ", " : "");
        if (field.is_number || !field.text.data)
            buffer_add(report->out, field.is_number ? field.text : bytes_of("null"));
        else
            text_add_json(report->out, field.text);
    }
    emit_end(emitter);
}

static void emit_problem(struct emitter *emitter, const struct row *row)
{
    emitter->breaks_line = true;
    emit_map(emitter, NULL);
    if (row->server.data)
        emit_text(emitter, "server", row->server);
    emit_text(emitter, "path", row->path.data ? row->path : bytes_of(""));
    if (row->member.data)
        emit_text(emitter, "member", row->member);
    emit_text(emitter, "status", bytes_of(status_name(row->status)));
    emit_text(emitter, "detail", bytes_of(row->detail));
    emit_end(emitter);
}

static void write_json(const struct sql_report *report, const struct summary *summary, bool is_complete)
{
    struct emitter emitter = {.out = report->out};
    emit_map(&emitter, NULL);
    emit_fields(report, &emitter, "columns", NULL);
    emitter.breaks_line = true;
    emit_list(&emitter, "rows");
    for (struct bytes rest = buffer_bytes(&report->answer.fields); rest.size && drain(report);) {
        emitter.breaks_line = true;
        emit_fields(report, &emitter, NULL, &rest);
    }
    emit_end(&emitter);
    emitter.breaks_line = true;
    emit_list(&emitter, "files");
    for (size_t i = 0; i < report->problems.count && drain(report); i++)
        emit_problem(&emitter, report->problems.items[i]);
    emit_end(&emitter);
    emit_list(&emitter, "warnings");
    emit_each_text(&emitter, report->answer.warnings.items, report->answer.warnings.count);
    emit_each_text(&emitter, summary->warnings.items, summary->warnings.count);
    if (summary_only_skipped(summary))
        emit_text(&emitter, NULL, bytes_of(summary_problem(summary)));
    emit_end(&emitter);
    if (query_has_role(report->schema->query, ROLE_FAIL_IF))
        emit_verdict(&emitter, &summary->failures);
    emit_boolean(&emitter, "complete", is_complete);
    emit_end(&emitter);
    buffer_fini(&emitter.scratch);
}

bool sql_report_end(struct sql_report *report, const struct summary *summary, struct error *error)
{
    report->out->failed |= summary->failed;
    if (report->out->failed)
        return true;
    if (!sql_run(report->select, report->schema, summary, report->deadline_ns, &report->answer, error))
        return false;
    const struct row outcome = sql_report_outcome(report);
    sql_report_row(report, &outcome);
    bool is_complete = summary_is_complete(summary) && outcome.status == STATUS_OK;
    if (report->style.form == REPORT_JSON)
        write_json(report, summary, is_complete);
    else
        (report->style.form == REPORT_CSV ? write_csv : write_text)(report);
    if (report->style.form == REPORT_TEXT && !is_complete)
        buffer_add_text(report->out, "(incomplete)\n");
    return true;
}

void sql_report_fini(struct sql_report *report)
{
    sql_answer_fini(&report->answer);
    row_list_fini(&report->problems);
}
