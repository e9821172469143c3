/* Lays out the entries of a result for people. Runs on the thread that holds the report. */
#include "server/views/text_report.h"

#include <inttypes.h>
#include <stdlib.h>

#include "server/views/text_insights.h"

enum {
    DEFAULT_COLUMNS = 100,
    BAR_LABEL_WIDTH = sizeof "byte:126 '~'" - 1 + TEXT_GAP
};

bool text_begin(struct report *report)
{
    struct text_report *text = (struct text_report *)report;
    size_t pattern_count = 0;
    for (size_t i = 0; i < report->schema->measure_count; i++)
        pattern_count += report->schema->measures[i].kind == MEASURE_MATCH;
    text->hides_zeros = pattern_count > TEXT_MANY_PATTERNS;
    text->widths = calloc(report->schema->measure_count + 1, sizeof *text->widths);
    return text->widths != NULL;
}

void text_fini(struct report *report)
{
    struct text_report *text = (struct text_report *)report;
    free(text->widths);
    buffer_fini(&text->name);
    buffer_fini(&text->scratch);
    events_view_fini(&text->events);
}

size_t text_screen_width(const struct text_report *text)
{
    return text->base.style.columns ? text->base.style.columns : DEFAULT_COLUMNS;
}

/* Programs may read a count without events from a terminal, so its numbers stay plain. */
static struct bytes spell(struct text_report *text, struct value value)
{
    const struct schema *schema = text->base.schema;
    buffer_truncate(&text->scratch, 0);
    cells_add_value(&text->scratch, value, schema,
                    text->base.style.is_terminal && text->base.heading->reads_events);
    text->base.out->failed |= text->scratch.failed;
    return buffer_bytes(&text->scratch);
}

static size_t larger(size_t a, size_t b)
{
    return a > b ? a : b;
}

void text_fit(struct text_report *text, const struct values *values)
{
    for (size_t i = 0; i < values->count; i++) {
        size_t *width = &text->widths[values->items[i].measure];
        *width = larger(*width, spell(text, values->items[i].value).size);
    }
}

size_t text_choose_layout(struct text_report *text, bool has_header)
{
    const struct string_list *labels = &text->base.labels;
    size_t width = 0;
    for (size_t i = 0; i < labels->count; i++) {
        text->widths[i] = larger(text->widths[i], has_header ? cells_width(labels->items[i]) : 1);
        width += text->widths[i] + TEXT_GAP;
    }
    text->in_blocks =
        text->hides_zeros || (labels->count > 1 && width + TEXT_NAME_ROOM > text_screen_width(text));
    return width;
}

static void add_aligned(struct buffer *out, struct bytes cell, size_t width)
{
    cells_add_padding(out, cells_width(cell), width);
    buffer_add(out, cell);
}

void text_add_labels(const struct text_report *text)
{
    const struct string_list *labels = &text->base.labels;
    for (size_t i = 0; i < labels->count; i++)
        add_aligned(text->base.out, labels->items[i], text->widths[i] + (i ? TEXT_GAP : 0));
}

void text_add_columns(struct text_report *text, const struct values *values)
{
    const struct schema *schema = text->base.schema;
    for (size_t i = 0; i < schema->measure_count; i++) {
        cells_add_padding(text->base.out, 0, i ? TEXT_GAP : 0);
        add_aligned(text->base.out, spell(text, values_get(values, schema, i)), text->widths[i]);
    }
}

static void add_name(struct text_report *text)
{
    buffer_add(text->base.out, buffer_bytes(&text->name));
    buffer_add_byte(text->base.out, '\n');
    text->base.out->failed |= text->name.failed;
    buffer_truncate(&text->name, 0);
}

void text_end_line(struct text_report *text)
{
    cells_add_padding(text->base.out, 0, text->name.size ? TEXT_GAP : 0);
    add_name(text);
    text->entry_count++;
}

static bool has_bar(const struct text_report *text, size_t measure)
{
    const struct report_style *style = &text->base.style;
    return style->histogram && style->is_terminal &&
           text->base.schema->measures[measure].kind == MEASURE_BYTE;
}

struct text_block {
    size_t width;         /* of its values */
    uint64_t longest_bar; /* the largest count that has a bar */
};

/* Follows the label "byte:N" with the character, if it prints, and a bar. */
static void add_byte_bar(const struct text_report *text, const struct text_block *block,
                         struct measure_value item)
{
    struct buffer *out = text->base.out;
    size_t used = text->base.labels.items[item.measure].size;
    uint8_t byte = text->base.schema->measures[item.measure].byte;
    if (byte >= ' ' && byte <= '~') {
        buffer_printf(out, " '%c'", byte);
        used += strlen(" 'c'");
    }
    cells_add_padding(out, used, BAR_LABEL_WIDTH);
    size_t before = block->width + TEXT_GAP + BAR_LABEL_WIDTH, screen = text_screen_width(text);
    (void)cells_add_bar(out, (double)item.value.count / (double)block->longest_bar,
                        screen > before + 1 ? screen - before - 1 : 1, true);
}

static void add_block_line(struct text_report *text, const struct text_block *block,
                           struct measure_value item)
{
    struct buffer *out = text->base.out;
    if (has_bar(text, item.measure) && item.value.count == 0 && block->longest_bar > 0)
        return;
    add_aligned(out, spell(text, item.value), block->width);
    cells_add_padding(out, 0, TEXT_GAP);
    buffer_add(out, text->base.labels.items[item.measure]);
    if (has_bar(text, item.measure) && item.value.count > 0)
        add_byte_bar(text, block, item);
    buffer_add_byte(out, '\n');
}

void text_add_block(struct text_report *text, const struct values *values)
{
    const struct schema *schema = text->base.schema;
    struct text_block block = {.width = 1};
    for (size_t i = 0; i < values->count; i++) {
        const struct measure_value *item = &values->items[i];
        block.width = larger(block.width, spell(text, item->value).size);
        if (has_bar(text, item->measure) && item->value.count > block.longest_bar)
            block.longest_bar = item->value.count;
    }
    if (text->entry_count++)
        buffer_add_byte(text->base.out, '\n');
    if (text->name.size) {
        block.width += TEXT_GAP;
        add_name(text);
    }
    for (size_t i = 0; i < (text->hides_zeros ? values->count : schema->measure_count); i++)
        add_block_line(text, &block,
                       text->hides_zeros ? values->items[i]
                                         : (struct measure_value){i, values_get(values, schema, i)});
}

void text_add_entry(struct text_report *text, const struct values *values, bool has_header)
{
    if (text->in_blocks) {
        text_add_block(text, values);
        return;
    }
    if (text->entry_count == 0 && has_header) {
        text_add_labels(text);
        buffer_add_byte(text->base.out, '\n');
    }
    text_add_columns(text, values);
    text_end_line(text);
}

void text_name_total(struct text_report *text, const struct summary *summary)
{
    const struct shard *shard = &text->base.heading->shard;
    buffer_add_text(&text->name, "total");
    if (report_is_shard(&text->base))
        buffer_printf(&text->name, " of shard %" PRIu64 "/%" PRIu64, shard->index, shard->count);
    if (!summary_is_complete(summary))
        buffer_add_text(&text->name, " (incomplete)");
}

void text_example(struct report *report, const struct example *example)
{
    events_view_add(&((struct text_report *)report)->events, report, example);
}

void text_end_streamed(struct text_report *text)
{
    events_view_end(&text->events, &text->base);
    if (text->events.count > 0 && text->base.schema->measure_count > 0)
        buffer_add_byte(text->base.out, '\n');
}

/* `follows` tells that something stands before them. */
static void add_parts(struct text_report *text, const struct summary *summary, bool follows)
{
    struct report *report = &text->base;
    size_t width = report->style.is_terminal ? text_screen_width(text) : 0;
    if (heading_has_facets(report->heading)) {
        buffer_add_text(report->out, follows ? "\n" : "");
        text_add_facets(report->out, summary, width);
        follows = true;
    }
    if (heading_has_explanation(report->heading)) {
        buffer_add_text(report->out, follows ? "\n" : "");
        text_add_explanation(report->out, report->heading->query, summary, width);
        follows = true;
    }
    buffer_add_text(report->out, follows && summary->examples.count > 0 ? "\n" : "");
    events_view_fit(&text->events, &summary->examples);
    report_add_examples(report, &summary->examples);
    events_view_end(&text->events, report);
}

void text_add_ending(struct text_report *text, const struct summary *summary)
{
    size_t zeros = text->base.schema->measure_count - summary->total.count;
    if (text->hides_zeros && zeros)
        buffer_printf(text->base.out, "(%zu %s 0 and not shown)\n", zeros,
                      zeros == 1 ? "count is" : "counts are");
    add_parts(text, summary, true);
}

/* For a result with no count but that of its events, which gets no table. */
static void end_without_table(struct report *report, const struct summary *summary)
{
    struct text_report *text = (struct text_report *)report;
    bool has_total = heading_has_facets(report->heading);
    text_end_streamed(text);
    if (has_total) {
        struct value events = values_get(&summary->total, report->schema, 0);
        buffer_add(report->out, spell(text, events));
        buffer_printf(report->out, " event%s%s\n", events.count == 1 ? "" : "s",
                      summary_is_complete(summary) ? "" : " (incomplete)");
    }
    add_parts(text, summary, has_total);
}

const struct report_writer text_events_writer = {
    .size = sizeof(struct text_report),
    .add_label = text_add_escaped,
    .begin = text_begin,
    .end = end_without_table,
    .fini = text_fini,
    .example = text_example,
};
