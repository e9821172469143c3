/* Writes the result document, as JSON or as a RESP map. Runs on the thread that holds the report. */
#include <endian.h>

#include "server/result/document/emitter.h"
#include "server/result/document/state_text.h"
#include "server/result/report_form.h"

struct document_report {
    struct report base;
    struct emitter emitter;
};

static struct emitter *emitter_of(struct report *report)
{
    return &((struct document_report *)report)->emitter;
}

static void add_count(struct emitter *emitter, const char *key, uint64_t count)
{
    emit_key(emitter, key);
    emit_count(emitter, count);
}

static void add_boolean(struct emitter *emitter, const char *key, bool value)
{
    emit_key(emitter, key);
    emit_boolean(emitter, value);
}

static void add_text(struct emitter *emitter, const char *key, struct bytes text)
{
    emit_key(emitter, key);
    emit_text(emitter, text.data ? text : bytes_of(""));
}

/* Text that is not UTF-8 has its bytes under a second key. */
static void add_exact_text(struct emitter *emitter, const char *key, const char *hex_key, struct bytes text)
{
    add_text(emitter, key, text);
    if (text_is_utf8(text))
        return;
    emit_key(emitter, hex_key);
    emit_hex(emitter, text);
}

static void add_names(struct emitter *emitter, struct bytes server, struct bytes path, struct bytes member)
{
    if (server.data)
        add_exact_text(emitter, "server", "server_hex", server);
    add_exact_text(emitter, "path", "path_hex", path);
    if (member.data)
        add_exact_text(emitter, "member", "member_hex", member);
}

static void add_texts(struct emitter *emitter, const char *key, const struct bytes *texts, size_t count)
{
    emit_key(emitter, key);
    emit_list(emitter);
    for (size_t i = 0; i < count; i++)
        emit_text(emitter, texts[i]);
    emit_end(emitter);
}

static void add_values(struct report *report, const char *key, const struct values *values)
{
    struct emitter *emitter = emitter_of(report);
    emit_key(emitter, key);
    emit_map(emitter);
    for (size_t i = 0; i < report->labels.count; i++) {
        emit_spelled_key(emitter, report->labels.items[i]);
        emit_value(emitter, values_get(values, report->schema, i), report->schema);
    }
    emit_end(emitter);
}

static void add_state(struct report *report, struct bytes state)
{
    struct emitter *emitter = emitter_of(report);
    bool shares_events = report_is_shard(report) && report->schema->version > 1;
    unsigned format = shares_events ? STATE_FORMAT_LAYOUTS : STATE_FORMAT_FIRST;
    emit_key(emitter, "state");
    emit_begin_text(emitter, state_text_size(state));
    for (size_t done = 0; state_text_add_piece(emitter->out, format, state, &done) && report_drain(report);)
        continue;
    emit_end_text(emitter);
}

static bool write_begin(struct report *report)
{
    struct emitter *emitter = emitter_of(report);
    const struct schema *schema = report->schema;
    enum report_form form = report->style.form;
    *emitter = (struct emitter){form == REPORT_JSON ? &json_syntax : &resp_syntax, report->out,
                                .resp_version = form == REPORT_RESP2 ? 2 : 3};
    emit_map(emitter);
    add_count(emitter, "version", schema->version);
    add_texts(emitter, "measures", schema->labels, schema->measure_count);
    if (schema->version > 1)
        add_texts(emitter, "by", schema->keys, schema->key_count);
    add_texts(emitter, "query", report->heading->options.items, report->heading->options.count);
    emit_line_break(emitter);
    emit_key(emitter, "files");
    emit_list(emitter);
    return true;
}

static void write_row(struct report *report, const struct row *row)
{
    struct emitter *emitter = emitter_of(report);
    emit_line_break(emitter);
    emit_map(emitter);
    add_names(emitter, row->server, row->path, row->member);
    add_text(emitter, "format", bytes_of(row->format));
    add_text(emitter, "status", bytes_of(status_name(row->status)));
    if (row->detail[0])
        add_text(emitter, "detail", bytes_of(row->detail));
    if (report_is_shard(report)) {
        add_count(emitter, "order", row->order);
        add_boolean(emitter, "partial", row->partial);
    }
    add_values(report, "counts", &row->values);
    if (report_is_shard(report) && row->state.size)
        add_state(report, row->state);
    emit_end(emitter);
}

static void add_key_hex(struct emitter *emitter, const struct bytes *keys, size_t count)
{
    bool is_needed = false;
    for (size_t i = 0; i < count; i++)
        is_needed |= !text_is_utf8(keys[i]);
    if (!is_needed)
        return;
    emit_key(emitter, "key_hex");
    emit_list(emitter);
    for (size_t i = 0; i < count; i++)
        (keys[i].data ? emit_hex : emit_text)(emitter, keys[i]);
    emit_end(emitter);
}

static void add_groups(struct report *report, const struct table *table)
{
    struct emitter *emitter = emitter_of(report);
    emit_line_break(emitter);
    emit_key(emitter, "groups");
    emit_list(emitter);
    struct table_cursor cursor;
    table_cursor_init(&cursor, table, false);
    for (const struct table_row *row; report_drain(report) && (row = table_next(&cursor));) {
        emit_line_break(emitter);
        emit_map(emitter);
        add_texts(emitter, "key", row->keys, report->schema->key_count);
        add_key_hex(emitter, row->keys, report->schema->key_count);
        add_values(report, "counts", row->values);
        emit_end(emitter);
    }
    emit_end(emitter);
    emit_line_break(emitter);
    if (table_other(table))
        add_values(report, "other", table_other(table));
    add_count(emitter, "group_count", table_group_count(table));
}

static void add_example(struct emitter *emitter, const struct example *example)
{
    emit_line_break(emitter);
    emit_map(emitter);
    add_names(emitter, example->origin.server, example->origin.path, example->origin.member);
    add_count(emitter, "offset", example->position.offset);
    if (example->position.line)
        add_count(emitter, "line", example->position.line);
    add_exact_text(emitter, "text", "text_hex", example->text);
    if (example->is_cut)
        add_boolean(emitter, "truncated", true);
    emit_end(emitter);
}

static void add_examples(struct report *report, const struct examples *examples)
{
    struct emitter *emitter = emitter_of(report);
    emit_line_break(emitter);
    emit_key(emitter, "examples");
    emit_list(emitter);
    for (size_t i = 0; i < examples->count && report_drain(report); i++)
        add_example(emitter, &examples->items[i]);
    emit_end(emitter);
}

/* It comes after the rows, since the listing is known only then. */
static void add_shard(struct report *report, const struct summary *summary)
{
    struct emitter *emitter = emitter_of(report);
    const struct heading *heading = report->heading;
    uint64_t listing = htobe64(summary->listing);
    emit_line_break(emitter);
    emit_key(emitter, "shard");
    emit_map(emitter);
    add_count(emitter, "index", heading->shard.index);
    add_count(emitter, "count", heading->shard.count);
    add_count(emitter, "range_bytes", heading->shard.range_bytes);
    add_boolean(emitter, "total_only", heading->total_only);
    emit_key(emitter, "listing");
    emit_hex(emitter, (struct bytes){(const uint8_t *)&listing, sizeof listing});
    emit_end(emitter);
}

static void add_statuses(struct emitter *emitter, const struct summary *summary)
{
    emit_key(emitter, "statuses");
    emit_map(emitter);
    for (enum status status = STATUS_OK; status < STATUS_COUNT; status++) {
        if (summary->statuses[status])
            add_count(emitter, status_name(status), summary->statuses[status]);
    }
    emit_end(emitter);
}

static void add_warnings(struct report *report, const struct summary *summary)
{
    struct emitter *emitter = emitter_of(report);
    if (summary->warnings.count == 0 && report->schema->version == 1)
        return;
    emit_line_break(emitter);
    add_texts(emitter, "warnings", summary->warnings.items, summary->warnings.count);
    if (summary->unknown_fields.count)
        add_texts(emitter, "unknown_fields", summary->unknown_fields.items, summary->unknown_fields.count);
}

static void write_end(struct report *report, const struct summary *summary)
{
    struct emitter *emitter = emitter_of(report);
    emit_end(emitter);
    /* A merge that has seen the state need not keep the groups. */
    if (summary->has_state) {
        emit_line_break(emitter);
        add_state(report, buffer_bytes(&summary->state));
    }
    if (summary->table)
        add_groups(report, summary->table);
    if (report->schema->example_limit)
        add_examples(report, &summary->examples);
    if (report_is_shard(report))
        add_shard(report, summary);
    emit_line_break(emitter);
    add_values(report, "total", &summary->total);
    add_warnings(report, summary);
    add_statuses(emitter, summary);
    add_boolean(emitter, "complete", summary_is_complete(summary));
    emit_end(emitter);
}

static void fini(struct report *report)
{
    emitter_fini(emitter_of(report));
}

static void add_json_label(struct buffer *out, struct bytes label)
{
    json_syntax.add_key(out, label);
}

static void add_resp_label(struct buffer *out, struct bytes label)
{
    resp_syntax.add_key(out, label);
}

#define DOCUMENT_WRITER(add_label)                                                                           \
    {                                                                                                        \
        sizeof(struct document_report), (add_label), write_begin, write_row, write_end, fini,                \
            .can_be_merged = true                                                                            \
    }

const struct report_writer json_writer = DOCUMENT_WRITER(add_json_label);
const struct report_writer resp_writer = DOCUMENT_WRITER(add_resp_label);
