/* Cuts pieces at their last newline. Runs on the thread that holds the tally. */
#include "server/match/line_cutter.h"

#include "proto/base/nul_run.h"

/* The stop is looked at between blocks. */
#define MAX_BLOCK_BYTES (256 * KIB)
#define KEPT_BYTES (64 * KIB)

void line_cutter_fini(struct line_cutter *cutter)
{
    buffer_fini(&cutter->open);
    cutter->open = (struct buffer){0};
}

void line_cutter_shrink(struct line_cutter *cutter)
{
    if (cutter->open.capacity > KEPT_BYTES || cutter->open.failed)
        line_cutter_fini(cutter);
}

void line_cutter_begin(struct line_cutter *cutter, uint64_t offset, bool is_at_line_start,
                       uint64_t max_line_bytes)
{
    line_cutter_shrink(cutter);
    cutter->max_line_bytes = max_line_bytes;
    cutter->offset = offset;
    cutter->state = is_at_line_start ? CUTTER_BETWEEN_LINES : CUTTER_IN_FOREIGN_LINE;
}

static struct bytes take(struct line_cutter *cutter, struct bytes *data, size_t size)
{
    struct bytes taken = bytes_first(*data, size);
    *data = bytes_after(*data, size);
    cutter->offset += size;
    return taken;
}

/* A block is no larger than a line may be, so none of its lines is too long. */
static bool cut_in_place(struct line_cutter *cutter, struct bytes *data, struct line_cut *cut)
{
    struct bytes window = bytes_first(bytes_first(*data, MAX_BLOCK_BYTES), cutter->max_line_bytes);
    const uint8_t *newline = memrchr(window.data, '\n', window.size);
    if (!newline)
        return false;
    *cut = (struct line_cut){.kind = CUT_LINES, .offset = cutter->offset};
    cut->lines = take(cutter, data, (size_t)(newline + 1 - window.data));
    return true;
}

static struct line_cut close_line(struct line_cutter *cutter)
{
    struct line_cut cut = {.kind = CUT_LINES, .offset = cutter->open_offset};
    if (cutter->state == CUTTER_HOLDING)
        cut.lines = buffer_bytes(&cutter->open);
    else
        cut.kind = cutter->state == CUTTER_IN_LONG_LINE ? CUT_LONG_LINE : CUT_FOREIGN_LINE;
    cutter->state = CUTTER_BETWEEN_LINES;
    return cut;
}

/* Adds to the open line, or leaves the line out if it would not fit. */
static void hold(struct line_cutter *cutter, struct bytes part, bool has_newline)
{
    if (cutter->open.size == 0)
        part = bytes_after(part, nul_run_size(part));
    bool fits = cutter->open.size + part.size - has_newline <= cutter->max_line_bytes;
    if (fits)
        buffer_add(&cutter->open, part);
    if (!fits || cutter->open.failed)
        cutter->state = CUTTER_IN_LONG_LINE;
}

bool line_cutter_next(struct line_cutter *cutter, struct bytes *data, struct line_cut *cut)
{
    if (data->size == 0)
        return false;
    if (cutter->state == CUTTER_BETWEEN_LINES) {
        if (cut_in_place(cutter, data, cut))
            return true;
        cutter->state = CUTTER_HOLDING;
        cutter->open_offset = cutter->offset;
        buffer_truncate(&cutter->open, 0);
    }
    bool keeps_all = cutter->state == CUTTER_HOLDING && cutter->max_open_bytes > 0;
    struct bytes part = keeps_all ? bytes_first(*data, cutter->max_open_bytes - cutter->open.size) : *data;
    const uint8_t *newline = memchr(part.data, '\n', part.size);
    part.size = newline ? (size_t)(newline + 1 - part.data) : part.size;
    if (keeps_all)
        buffer_add(&cutter->open, part);
    else if (cutter->state == CUTTER_HOLDING)
        hold(cutter, part, newline != NULL);
    bool has_failed = keeps_all && cutter->open.failed;
    take(cutter, data, has_failed ? 0 : part.size);
    if (has_failed || (keeps_all && !newline && cutter->open.size == cutter->max_open_bytes)) {
        *cut = (struct line_cut){CUT_LINE_PART, part, cutter->open_offset};
        return true;
    }
    if (newline)
        *cut = close_line(cutter);
    return newline != NULL;
}

struct line_cut line_cutter_end(struct line_cutter *cutter)
{
    if (cutter->state == CUTTER_BETWEEN_LINES)
        return (struct line_cut){.kind = CUT_LINES, .offset = cutter->offset};
    return close_line(cutter);
}
