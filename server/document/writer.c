/* Writes the result document, as JSON or as a RESP map, or its main list as JSON lines. Runs on the thread
 * that holds the report. */
#include <endian.h>

#include "proto/resp/resp_write.h"
#include "server/document/parts_writer.h"
#include "server/document/state_text.h"
#include "server/views/table_writing.h"

struct document_report {
    struct report base;
    struct emitter emitter;
    struct row_list rows; /* which wait while examples are streamed */
};

static struct emitter *emitter_of(struct report *report)
{
    return &((struct document_report *)report)->emitter;
}

static void emit_values(struct emitter *emitter, const struct report *report, const char *key,
                        const struct values *values)
{
    emit_map(emitter, key);
    for (size_t i = 0; i < report->labels.count; i++)
        emit_value(emitter, report->labels.items[i], values_get(values, report->schema, i), report->schema);
    emit_end(emitter);
}

static void add_state(struct report *report, struct bytes state)
{
    struct emitter *emitter = emitter_of(report);
    bool shares_events = report_is_shard(report) && report->heading->reads_events;
    unsigned format = shares_events ? STATE_FORMAT_LAYOUTS : STATE_FORMAT_FIRST;
    emit_begin_text(emitter, "state", state_text_size(state));
    for (size_t done = 0; state_text_add_piece(emitter->out, format, state, &done) && report_drain(report);)
        continue;
    emit_end_text(emitter);
}

static bool write_begin(struct report *report)
{
    struct emitter *emitter = emitter_of(report);
    const struct schema *schema = report->schema;
    enum report_form form = report->style.form;
    *emitter = (struct emitter){report->out, .resp_version = form == REPORT_JSON    ? 0
                                                             : form == REPORT_RESP2 ? 2
                                                                                    : 3};
    emit_map(emitter, NULL);
    emit_count(emitter, "version", report->heading->reads_events ? 2 : 1);
    emit_texts(emitter, "measures", schema->labels, schema->measure_count);
    if (report->heading->reads_events)
        emit_texts(emitter, "by", schema->keys, schema->key_count);
    emit_texts(emitter, "query", report->heading->options.items, report->heading->options.count);
    emitter->breaks_line = true;
    emit_list(emitter, schema->examples.is_streamed ? "examples" : "files");
    return true;
}

static void add_row(struct report *report, const struct row *row)
{
    struct emitter *emitter = emitter_of(report);
    emit_named_map(emitter, row_origin(row));
    emit_text(emitter, "format", bytes_of(row->format));
    emit_text(emitter, "status", bytes_of(status_name(row->status)));
    if (row->detail[0])
        emit_text(emitter, "detail", bytes_of(row->detail));
    if (report_is_shard(report)) {
        emit_count(emitter, "order", row->order);
        emit_boolean(emitter, "partial", row->partial);
    }
    emit_values(emitter, report, "counts", &row->values);
    if (report_is_shard(report) && row->state.size)
        add_state(report, row->state);
    emit_end(emitter);
}

static void write_row(struct report *report, const struct row *row)
{
    struct row_list *rows = &((struct document_report *)report)->rows;
    if (!report->schema->examples.is_streamed)
        add_row(report, row);
    else if (!reservation_add(&rows->memory, row_copy_size(row)) || !row_list_add(rows, row))
        report->out->failed = true;
}

static void add_waiting_rows(struct report *report)
{
    const struct row_list *rows = &((struct document_report *)report)->rows;
    emitter_of(report)->breaks_line = true;
    emit_list(emitter_of(report), "files");
    for (size_t i = 0; i < rows->count && report_drain(report); i++)
        add_row(report, rows->items[i]);
    emit_end(emitter_of(report));
}

static void write_example(struct report *report, const struct example *example)
{
    emit_example(emitter_of(report), report->schema, example);
}

static void add_key_hex(struct emitter *emitter, const struct bytes *keys, size_t count)
{
    bool is_needed = false;
    for (size_t i = 0; i < count; i++)
        is_needed |= !text_is_utf8(keys[i]);
    if (!is_needed)
        return;
    emit_list(emitter, "key_hex");
    for (size_t i = 0; i < count; i++)
        (keys[i].data ? emit_hex : emit_text)(emitter, NULL, keys[i]);
    emit_end(emitter);
}

/* It is flattened, since calls would take most of the time of a short row. */
__attribute__((flatten)) static void add_group_rows(const struct report *whole, struct report *part,
                                                    struct table_cursor *cursor, size_t place)
{
    struct emitter emitter =
        emitter_fork(&((const struct document_report *)whole)->emitter, part->out, place);
    for (const struct table_row *row; report_drain(part) && (row = table_next(cursor));) {
        emitter.breaks_line = true;
        emit_map(&emitter, NULL);
        emit_list(&emitter, "key");
        emit_each_text(&emitter, row->keys, part->schema->key_count);
        emit_end(&emitter);
        add_key_hex(&emitter, row->keys, part->schema->key_count);
        emit_values(&emitter, part, "counts", row->values);
        if (row->is_partial)
            emit_boolean(&emitter, "partial", true);
        emit_end(&emitter);
    }
    buffer_fini(&emitter.scratch);
}

static void add_each_group(struct report *report, const struct table *table)
{
    report_add_table(report, table, false, add_group_rows);
    emitter_skip_items(emitter_of(report), table->row_count);
}

static void add_groups(struct report *report, const struct table *table)
{
    struct emitter *emitter = emitter_of(report);
    emitter->breaks_line = true;
    emit_list(emitter, "groups");
    add_each_group(report, table);
    emit_end(emitter);
    emitter->breaks_line = true;
    if (table->has_other)
        emit_values(emitter, report, "other", &table->other);
    if (table->other_by_period) {
        emit_list(emitter, "other_by_period");
        add_each_group(report, table->other_by_period);
        emit_end(emitter);
    }
    if (report->schema->period.is_auto && !table->has_guessed_period)
        emit_text(emitter, "period", bytes_of(period_text_of(table->period).text));
    emit_count(emitter, "group_count", table->group_count);
}

static void add_each_facet(struct report *report, const struct facet_list *facets)
{
    for (size_t i = 0; i < facet_list_count(facets) && report_drain(report); i++)
        emit_facet(emitter_of(report), facets, i);
}

static void add_each_finding(struct report *report, const struct explanation *explanation)
{
    for (size_t i = 0; i < explanation->count; i++)
        emit_finding(emitter_of(report), &explanation->findings[i]);
}

static void add_parts(struct report *report, const struct summary *summary)
{
    struct emitter *emitter = emitter_of(report);
    if (heading_has_facets(report->heading)) {
        emitter->breaks_line = true;
        emit_list(emitter, "facets");
        add_each_facet(report, &summary->facets);
        emit_end(emitter);
    }
    if (heading_has_explanation(report->heading)) {
        emitter->breaks_line = true;
        emit_map(emitter, "explain");
        emit_count(emitter, "selected", summary->explanation.events[SIDE_SELECTED]);
        emit_count(emitter, "rest", summary->explanation.events[SIDE_REST]);
        emit_list(emitter, "findings");
        add_each_finding(report, &summary->explanation);
        emit_end(emitter);
        emit_end(emitter);
    }
    if (report->schema->examples.limit && !report->schema->examples.is_streamed) {
        emitter->breaks_line = true;
        emit_list(emitter, "examples");
        report_add_examples(report, &summary->examples);
        emit_end(emitter);
    }
}

/* It comes after the rows, since the listing is known only then. */
static void add_shard(struct report *report, const struct summary *summary)
{
    struct emitter *emitter = emitter_of(report);
    const struct heading *heading = report->heading;
    uint64_t listing = htobe64(summary->listing);
    emitter->breaks_line = true;
    emit_map(emitter, "shard");
    emit_count(emitter, "index", heading->shard.index);
    emit_count(emitter, "count", heading->shard.count);
    emit_count(emitter, "range_bytes", heading->shard.range_bytes);
    emit_boolean(emitter, "total_only", heading->total_only);
    emit_hex(emitter, "listing", (struct bytes){(const uint8_t *)&listing, sizeof listing});
    emit_end(emitter);
}

static void add_statuses(struct emitter *emitter, const struct summary *summary)
{
    emit_map(emitter, "statuses");
    for (enum status status = STATUS_OK; status < STATUS_COUNT; status++) {
        if (summary->statuses[status])
            emit_count(emitter, status_name(status), summary->statuses[status]);
    }
    emit_end(emitter);
}

static void add_fetched(struct emitter *emitter, struct traffic fetched)
{
    if (fetched.requests == 0)
        return;
    emit_map(emitter, "fetched");
    emit_count(emitter, "requests", fetched.requests);
    emit_count(emitter, "bytes", fetched.bytes);
    emit_end(emitter);
}

static void add_warnings(struct report *report, const struct summary *summary)
{
    struct emitter *emitter = emitter_of(report);
    if (summary->warnings.count == 0 && !report->heading->reads_events)
        return;
    emitter->breaks_line = true;
    emit_texts(emitter, "warnings", summary->warnings.items, summary->warnings.count);
    if (summary->unknown_fields.count)
        emit_texts(emitter, "unknown_fields", summary->unknown_fields.items, summary->unknown_fields.count);
}

static void write_end(struct report *report, const struct summary *summary)
{
    struct emitter *emitter = emitter_of(report);
    emit_end(emitter);
    if (report->schema->examples.is_streamed)
        add_waiting_rows(report);
    /* A merge that has seen the state need not keep the groups. */
    if (summary->has_state) {
        emitter->breaks_line = true;
        add_state(report, buffer_bytes(&summary->state));
    }
    if (summary->table)
        add_groups(report, summary->table);
    add_parts(report, summary);
    if (report_is_shard(report))
        add_shard(report, summary);
    emitter->breaks_line = true;
    emit_values(emitter, report, "total", &summary->total);
    if (heading_has_verdict(report->heading))
        emit_verdict(emitter, &summary->failures);
    add_warnings(report, summary);
    add_fetched(emitter, summary->fetched);
    add_statuses(emitter, summary);
    emit_boolean(emitter, "complete", summary_is_complete(summary));
    emit_end(emitter);
}

static void fini(struct report *report)
{
    buffer_fini(&emitter_of(report)->scratch);
    row_list_fini(&((struct document_report *)report)->rows);
}

#define DOCUMENT_WRITER(add_label)                                                                           \
    {                                                                                                        \
        sizeof(struct document_report), (add_label), write_begin, write_row, write_end, fini, write_example, \
            .can_be_merged = true                                                                            \
    }

const struct report_writer json_writer = DOCUMENT_WRITER(emitter_spell_json_key);
const struct report_writer resp_writer = DOCUMENT_WRITER(resp_add_bulk);

/* ---- JSON lines ---- */

static bool begin_lines(struct report *report)
{
    *emitter_of(report) = (struct emitter){report->out, .is_one_line = true};
    return true;
}

static void end_lines(struct report *report, const struct summary *summary)
{
    if (report->schema->examples.limit) {
        report_add_examples(report, &summary->examples);
    } else if (summary->table) {
        add_each_group(report, summary->table);
    } else if (heading_has_explanation(report->heading)) {
        add_each_finding(report, &summary->explanation);
    } else if (heading_has_facets(report->heading)) {
        add_each_facet(report, &summary->facets);
    } else {
        emit_map(emitter_of(report), NULL);
        emit_texts(emitter_of(report), "key", NULL, 0);
        emit_values(emitter_of(report), report, "counts", &summary->total);
        emit_end(emitter_of(report));
    }
}

const struct report_writer jsonl_writer = {
    sizeof(struct document_report), emitter_spell_json_key, begin_lines, .end = end_lines, .fini = fini,
    .example = write_example};
