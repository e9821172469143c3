/* A result for people: columns with the name last or, where those would not fit, a block for each row with a
 * measure to a line. Runs on the thread that holds the report. */
#include "proto/result/report_form.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    DEFAULT_COLUMNS = 100,
    NAME_ROOM = 20, /* the least that columns must leave for a name */
    GAP = 2,
    /* Rows are written before the total is known, so its digits are a guess: up to ten thousand million
     * lines, or ten terabytes. A larger count only pushes its own line to the right. */
    STREAMED_DIGITS = 10,
    STREAMED_BYTE_DIGITS = 13,
    BAR_LABEL_WIDTH = sizeof "byte:126 '~'" - 1 + GAP,
    EIGHTHS = 8
};

struct text_report {
    struct report base;
    bool in_blocks;
    uint8_t *digits; /* the room for each measure's counts */
    uint64_t written_count;

    /* The first row waits for the second, so that a result of one row needs no guess. */
    struct buffer name;
    uint64_t *first_counts;
};

static size_t digits_of(uint64_t number)
{
    size_t digits = 1;
    for (; number >= 10; number /= 10)
        digits++;
    return digits;
}

static size_t characters_in(struct bytes text)
{
    size_t count = 0;
    for (size_t i = 0; i < text.size; i++)
        count += (text.data[i] & 0xc0) != 0x80;
    return count;
}

/* Adds the spaces that `used` characters leave of `width`. */
static void add_padding(struct buffer *out, size_t used, size_t width)
{
    uint8_t *room = used < width ? buffer_reserve(out, width - used) : NULL;
    if (!room)
        return;
    memset(room, ' ', width - used);
    buffer_commit(out, width - used);
}

static void add_aligned(struct buffer *out, uint64_t number, size_t width)
{
    add_padding(out, digits_of(number), width);
    buffer_add_number(out, number);
}

static size_t screen_width(const struct text_report *text)
{
    return text->base.style.columns ? text->base.style.columns : DEFAULT_COLUMNS;
}

static bool has_header(const struct text_report *text)
{
    return text->base.labels.count > 1;
}

static size_t column_width(const struct text_report *text, size_t index)
{
    size_t label = has_header(text) ? characters_in(text->base.labels.items[index]) : 0;
    return label > text->digits[index] ? label : text->digits[index];
}

/* `largest` holds the largest counts that will be shown, or is NULL if those are not known yet. */
static void choose_layout(struct text_report *text, const uint64_t *largest)
{
    const struct string_list *keys = text->base.heading.keys;
    size_t width = NAME_ROOM;
    for (size_t i = 0; i < keys->count; i++) {
        bool of_bytes = bytes_equal(keys->items[i], bytes_of("bytes"));
        size_t guess = of_bytes ? STREAMED_BYTE_DIGITS : STREAMED_DIGITS;
        text->digits[i] = (uint8_t)(largest ? digits_of(largest[i]) : guess);
        width += column_width(text, i) + GAP;
    }
    text->in_blocks = has_header(text) && width > screen_width(text);
}

static void add_header(const struct text_report *text)
{
    const struct string_list *labels = &text->base.labels;
    for (size_t i = 0; i < labels->count; i++) {
        add_padding(text->base.out, characters_in(labels->items[i]), column_width(text, i) + (i ? GAP : 0));
        buffer_add(text->base.out, labels->items[i]);
    }
    buffer_add_byte(text->base.out, '\n');
}

static void add_columns(const struct text_report *text, const uint64_t *counts, struct bytes name)
{
    struct buffer *out = text->base.out;
    if (text->written_count == 0 && has_header(text))
        add_header(text);
    for (size_t i = 0; i < text->base.labels.count; i++) {
        add_padding(out, 0, i ? GAP : 0);
        add_aligned(out, counts[i], column_width(text, i));
    }
    add_padding(out, 0, name.size ? GAP : 0);
    buffer_add(out, name);
    buffer_add_byte(out, '\n');
}

static bool has_bar(const struct text_report *text, size_t index)
{
    return text->base.style.bars && bytes_start_with(text->base.labels.items[index], bytes_of("byte:"));
}

/* Follows the label "byte:N" with the character, if it prints, and a bar that is never empty. */
static void add_bar(struct buffer *out, const char *label, double share, size_t width)
{
    static const char *const ends[EIGHTHS] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
    size_t used = strlen(label);
    long byte = strtol(label + strlen("byte:"), NULL, 10);
    if (byte >= ' ' && byte <= '~') {
        buffer_printf(out, " '%c'", (int)byte);
        used += strlen(" 'c'");
    }
    add_padding(out, used, BAR_LABEL_WIDTH);
    size_t eighths = 1 + (size_t)(share * (double)(width * EIGHTHS - 1));
    for (size_t i = 0; i < eighths / EIGHTHS; i++)
        buffer_add_text(out, "█");
    buffer_add_text(out, ends[eighths % EIGHTHS]);
}

static void add_block_lines(const struct text_report *text, const uint64_t *counts, size_t indent)
{
    const struct string_list *labels = &text->base.labels;
    uint64_t largest = 0, longest_bar = 0;
    for (size_t i = 0; i < labels->count; i++) {
        largest = counts[i] > largest ? counts[i] : largest;
        longest_bar = has_bar(text, i) && counts[i] > longest_bar ? counts[i] : longest_bar;
    }
    size_t width = indent + digits_of(largest);
    size_t before_bar = width + GAP + BAR_LABEL_WIDTH;
    size_t bar_width = screen_width(text) > before_bar + 1 ? screen_width(text) - before_bar - 1 : 1;
    for (size_t i = 0; i < labels->count; i++) {
        if (has_bar(text, i) && counts[i] == 0 && longest_bar > 0)
            continue;
        add_aligned(text->base.out, counts[i], width);
        add_padding(text->base.out, 0, GAP);
        buffer_add(text->base.out, labels->items[i]);
        if (has_bar(text, i) && counts[i] > 0)
            add_bar(text->base.out, string_list_text(labels, i), (double)counts[i] / (double)longest_bar,
                    bar_width);
        buffer_add_byte(text->base.out, '\n');
    }
}

static void add_block(const struct text_report *text, const uint64_t *counts, struct bytes name)
{
    if (text->written_count)
        buffer_add_byte(text->base.out, '\n');
    if (name.size) {
        buffer_add(text->base.out, name);
        buffer_add_byte(text->base.out, '\n');
    }
    add_block_lines(text, counts, name.size ? GAP : 0);
}

/* Writes `counts` under the name in hand, and lets the name go. */
static void add_entry(struct text_report *text, const uint64_t *counts)
{
    (text->in_blocks ? add_block : add_columns)(text, counts, buffer_bytes(&text->name));
    text->written_count++;
    text->base.out->failed |= text->name.failed;
    buffer_truncate(&text->name, 0);
}

static bool shows_only_totals(const struct text_report *text)
{
    return text->base.style.only_standard_input || (text->base.heading.total_only && !has_header(text));
}

static bool write_begin(struct report *report)
{
    struct text_report *text = (struct text_report *)report;
    text->digits = calloc(report->labels.count, sizeof *text->digits);
    text->first_counts = calloc(report->labels.count, sizeof *text->first_counts);
    return text->digits && text->first_counts;
}

static void write_row(struct report *report, const struct row *row)
{
    struct text_report *text = (struct text_report *)report;
    if (shows_only_totals(text))
        return;
    if (report->row_count == 1) {
        choose_layout(text, NULL);
        add_entry(text, text->first_counts);
    }
    report_add_name(&text->name, row);
    if (row->status != STATUS_OK)
        buffer_printf(&text->name, " (%s)", status_name(row->status));
    else if (row->partial && report_is_shard(report))
        buffer_add_text(&text->name, " (part)");
    if (report->row_count == 0)
        memcpy(text->first_counts, row->counts, report->labels.count * sizeof *row->counts);
    else
        add_entry(text, row->counts);
}

static void name_total(struct text_report *text, const struct summary *summary)
{
    const struct shard *shard = &text->base.heading.shard;
    buffer_add_text(&text->name, "total");
    if (report_is_shard(&text->base))
        buffer_printf(&text->name, " of shard %" PRIu64 "/%" PRIu64, shard->index, shard->count);
    if (!summary_is_complete(summary))
        buffer_add_text(&text->name, " (incomplete)");
}

static void write_end(struct report *report, const struct summary *summary)
{
    struct text_report *text = (struct text_report *)report;
    if (text->written_count == 0)
        choose_layout(text, summary->total);
    if (shows_only_totals(text)) {
        /* Only the number of a single measure must stay bare. */
        if (has_header(text) && !summary_is_complete(summary))
            name_total(text, summary);
        add_entry(text, summary->total);
        return;
    }
    if (report->row_count == 1)
        add_entry(text, text->first_counts);
    if (report->row_count != 1 || report->heading.total_only) {
        name_total(text, summary);
        add_entry(text, summary->total);
    }
}

static void fini(struct report *report)
{
    struct text_report *text = (struct text_report *)report;
    free(text->digits);
    free(text->first_counts);
    buffer_fini(&text->name);
}

const struct report_writer report_text_writer = {
    .size = sizeof(struct text_report),
    .add_label = text_add_escaped,
    .begin = write_begin,
    .row = write_row,
    .end = write_end,
    .fini = fini,
};
