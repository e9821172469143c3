/* Cuts a table into slices, for a fan-out. Only on_slice() runs on the helpers. */
#include "server/views/table_writing.h"

#include <sys/param.h>

#include "server/schedule/fan_out.h"

/* So many rows take about a fifth of a millisecond, which is several times as long as waking a helper. */
#define SLICE_ROWS 2048
#define FEWEST_SLICES 4
/* Appending a slice takes half as long as writing it, so more helpers than a few would only wait. */
#define MOST_WAITING 8
/* A helper stops here, and leaves the rest of a slice of long rows to the report's own thread. */
#define SLICE_BYTES (448 * KIB)

struct slice {
    struct fan_out_item item;
    struct table table;
    struct table_cursor cursor;
    size_t first;
    struct buffer text;
};

struct table_writing {
    struct report *report;
    rows_writer *write;
    struct fan_out fan_out;
    struct slice slices[MOST_WAITING];
};

static bool on_slice(void *context, struct fan_out_item *item, uint64_t until_ns)
{
    (void)until_ns;
    const struct table_writing *writing = context;
    struct slice *slice = (struct slice *)item;
    struct report part = *writing->report;
    part.out = &slice->text;
    part.style.drain = NULL;
    part.pause_bytes = SLICE_BYTES;
    writing->write(writing->report, &part, &slice->cursor, slice->first);
    return true;
}

static void begin_slice(struct table_writing *writing, const struct table *table, size_t first)
{
    struct slice *slice = &writing->slices[first / SLICE_ROWS % MOST_WAITING];
    slice->first = first;
    table_slice_init(&slice->table, table, first, MIN(SLICE_ROWS, table->row_count - first));
    table_cursor_init(&slice->cursor, &slice->table, false);
    buffer_truncate(&slice->text, 0);
    fan_out_push(&writing->fan_out, &slice->item);
}

static void end_slice(struct table_writing *writing, struct slice *slice)
{
    struct report *report = writing->report;
    fan_out_pop(&writing->fan_out);
    buffer_add(report->out, buffer_bytes(&slice->text));
    writing->write(report, report, &slice->cursor, slice->first + slice->cursor.index);
    report->out->failed |= slice->text.failed || slice->table.has_lost_values;
    table_slice_fini(&slice->table);
}

static void add_in_slices(struct table_writing *writing, const struct table *table)
{
    struct fan_out *fan_out = &writing->fan_out;
    fan_out_init(fan_out, writing->report->helpers, on_slice, writing);
    for (size_t first = 0;
         (first < table->row_count || fan_out->count > 0) && !writing->report->out->failed;) {
        for (; first < table->row_count && fan_out->count < MOST_WAITING; first += SLICE_ROWS)
            begin_slice(writing, table, first);
        struct slice *oldest = (struct slice *)fan_out_peek(fan_out);
        if (oldest)
            end_slice(writing, oldest);
        else
            fan_out_advance(fan_out);
    }
    fan_out_fini(fan_out);
    for (size_t i = 0; i < MOST_WAITING; i++) {
        table_slice_fini(&writing->slices[i].table);
        buffer_fini(&writing->slices[i].text);
    }
}

static bool is_worth_sharing(const struct report *report, const struct table_cursor *cursor)
{
    return report->helpers && cursor->table->row_count >= FEWEST_SLICES * SLICE_ROWS &&
           table_can_be_sliced(cursor) && report->helpers->has_idle(report->helpers) &&
           quota_can_spare(4 * SLICE_BYTES * MOST_WAITING);
}

void report_add_table(struct report *report, const struct table *table, bool fills, rows_writer *write)
{
    struct table_cursor cursor;
    table_cursor_init(&cursor, table, fills);
    if (is_worth_sharing(report, &cursor))
        add_in_slices(&(struct table_writing){.report = report, .write = write}, table);
    else
        write(report, report, &cursor, 0);
}
