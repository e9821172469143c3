/* Cuts pieces into whole lines and windows. Runs on whichever thread holds the tally. */
#include "server/match/lines.h"

#include "proto/base/text.h"
#include <errno.h>

#define BOM_BYTES (sizeof UTF8_MARK - 1)
#define CRLF_BYTES 2

/* What a window holds beyond the overlap. */
#define WINDOW_BYTES (64 * KIB)
/* A match is judged by this much around it: one character before it, and one or a CR and newline after. */
#define CONTEXT_BYTES 4
/* What follows the open line when it is scanned: its ending, the slack and the buffer's NUL. */
#define TAIL_BYTES (CRLF_BYTES + MULTI_LITERAL_SLACK_BYTES + 1)
#define MAX_KEPT_BYTES MIB

bool lines_init(struct lines *lines, const struct patterns *patterns)
{
    *lines = (struct lines){.patterns = patterns, .matcher = matcher_new(patterns, NULL)};
    return lines->matcher != NULL;
}

void lines_fini(struct lines *lines)
{
    matcher_free(lines->matcher);
    buffer_fini(&lines->open);
}

void lines_shrink(struct lines *lines)
{
    if (lines->open.capacity > MAX_KEPT_BYTES || lines->open.failed)
        buffer_fini(&lines->open);
}

size_t lines_size_bytes(const struct lines *lines)
{
    return lines->open.capacity + matcher_size_bytes(lines->matcher);
}

void lines_begin(struct lines *lines, int previous, uint64_t max_line_bytes, struct stop *stop)
{
    lines_shrink(lines);
    buffer_truncate(&lines->open, 0);
    matcher_begin(lines->matcher, stop);
    lines->max_line_bytes = max_line_bytes;
    lines->skipping = previous >= 0 && previous != '\n';
    lines->may_start_bom = previous < 0 && !lines->patterns->raw;
    lines->offset = 0;
    lines->in_windows = false;
}

bool lines_is_open(const struct lines *lines)
{
    return lines->open.size > 0 && !matcher_has_given_up(lines->matcher);
}

static void drop_bom(struct lines *lines)
{
    if (lines->may_start_bom && bytes_start_with(buffer_bytes(&lines->open), bytes_of(UTF8_MARK)))
        buffer_consume(&lines->open, BOM_BYTES);
    lines->may_start_bom = false;
}

static void start_windows(struct lines *lines, const char *cause)
{
    lines->in_windows = true;
    lines->line_offset = lines->offset;
    if (lines->patterns->regex_count == 0)
        return;
    struct error detail;
    error_write(&detail, "%s, so regular expressions left it out", cause);
    matcher_leave_out(lines->matcher, lines->offset, detail.text);
}

static void start_windows_past_limit(struct lines *lines)
{
    struct error cause;
    error_write(&cause, "a line is longer than %s (--max-line)", excerpt_of_size(lines->max_line_bytes).text);
    start_windows(lines, cause.text);
}

/* Scans the open line for matches that start before `to`. */
static void scan_open(struct lines *lines, size_t to)
{
    uint8_t *slack = buffer_reserve(&lines->open, MULTI_LITERAL_SLACK_BYTES);
    if (!slack) {
        matcher_run_out_of_memory(lines->matcher);
        return;
    }
    memset(slack, 0, MULTI_LITERAL_SLACK_BYTES);
    bool is_later_window = lines->in_windows && lines->offset > lines->line_offset;
    matcher_scan(lines->matcher, &(struct match_block){.data = lines->open.data,
                                                       .size = lines->open.size,
                                                       .offset = lines->offset,
                                                       .from = is_later_window ? CONTEXT_BYTES : 0,
                                                       .to = to,
                                                       .is_window = lines->in_windows,
                                                       .line_offset = lines->line_offset});
}

static size_t overlap_bytes(const struct lines *lines)
{
    return lines->patterns->longest_literal_match_bytes + CONTEXT_BYTES;
}

static uint64_t window_bytes(const struct lines *lines)
{
    return WINDOW_BYTES + 2 * overlap_bytes(lines);
}

/* An open line that reaches this size moves its window on. Regexes need all of a line within the limit. */
static uint64_t full_size(const struct lines *lines)
{
    uint64_t window = window_bytes(lines);
    uint64_t over_limit = lines->max_line_bytes + BOM_BYTES + CRLF_BYTES;
    return lines->patterns->regex_count > 0 && !lines->in_windows && over_limit > window ? over_limit
                                                                                         : window;
}

/* Lets go of the memory that a long line took, if less can be had. */
static void shrink_open(struct lines *lines, size_t size)
{
    struct buffer moved = {0};
    if (!buffer_reserve(&moved, size + TAIL_BYTES))
        return;
    buffer_add(&moved, buffer_bytes(&lines->open));
    buffer_fini(&lines->open);
    lines->open = moved;
}

static void move_window(struct lines *lines)
{
    drop_bom(lines);
    if (!lines->in_windows)
        start_windows_past_limit(lines);
    size_t to = lines->open.size - overlap_bytes(lines);
    scan_open(lines, to);
    buffer_consume(&lines->open, to - CONTEXT_BYTES);
    lines->offset += to - CONTEXT_BYTES;
    if (lines->open.capacity > MAX_KEPT_BYTES)
        shrink_open(lines, window_bytes(lines));
}

/* Whether the open line can now hold `size` bytes. If the quota has no room for that, a long line goes on in
 * windows, and a short one ends the count. */
static bool make_room(struct lines *lines, size_t size)
{
    struct buffer *open = &lines->open;
    if (buffer_reserve(open, size + TAIL_BYTES - open->size))
        return true;
    struct outcome shortage = {0};
    if (open->memory.refuser)
        (void)reservation_fail(&open->memory, "a long line", size, &shortage);
    outcome_set_errno(&shortage, ENOMEM);
    open->failed = false;
    if (lines->open.size < window_bytes(lines)) {
        matcher_give_up(lines->matcher, &shortage);
    } else {
        start_windows(lines, shortage.detail);
        move_window(lines);
    }
    return false;
}

/* Adds bytes that hold no newline to the open line. */
static void extend_line(struct lines *lines, struct bytes data)
{
    while (data.size > 0 && !matcher_has_given_up(lines->matcher)) {
        struct bytes part = bytes_first(data, full_size(lines) - lines->open.size);
        if (!make_room(lines, lines->open.size + part.size))
            continue;
        buffer_add(&lines->open, part);
        data = bytes_after(data, part.size);
        if (lines->open.failed)
            matcher_run_out_of_memory(lines->matcher);
        else if (lines->open.size == full_size(lines))
            move_window(lines);
    }
}

static void close_line(struct lines *lines, const char *ending)
{
    drop_bom(lines);
    buffer_add_text(&lines->open, ending);
    if (lines->open.failed) {
        matcher_run_out_of_memory(lines->matcher);
        return;
    }
    size_t size = lines->open.size;
    bool has_cr = !lines->patterns->raw && size >= CRLF_BYTES && lines->open.data[size - CRLF_BYTES] == '\r';
    if (!lines->in_windows && size - (has_cr ? CRLF_BYTES : 1) > lines->max_line_bytes)
        start_windows_past_limit(lines);
    scan_open(lines, size);
    lines->offset += size;
    lines->in_windows = false;
    buffer_truncate(&lines->open, 0);
}

/* Takes bytes up to the first newline through the open line, and returns the rest. */
static struct bytes copy_line(struct lines *lines, struct bytes data)
{
    const uint8_t *newline = memchr(data.data, '\n', data.size);
    size_t size = newline ? (size_t)(newline - data.data) : data.size;
    if (!lines->skipping)
        extend_line(lines, bytes_first(data, size));
    if (!newline)
        return (struct bytes){0};
    if (!lines->skipping && !matcher_has_given_up(lines->matcher))
        close_line(lines, "\n");
    lines->skipping = false;
    return bytes_after(data, size + 1);
}

/* How much of `data`, which starts a line, can be matched where it lies. */
static size_t size_in_place(const struct lines *lines, struct bytes data, size_t readable_after)
{
    size_t slack = patterns_slack_bytes(lines->patterns);
    size_t lacking = readable_after < slack ? slack - readable_after : 0;
    size_t size = data.size > lacking ? data.size - lacking : 0;
    /* No line in a text of this size can be over the limit. */
    if (lines->patterns->regex_count > 0 && size > lines->max_line_bytes)
        size = (size_t)lines->max_line_bytes;
    const uint8_t *newline = memrchr(data.data, '\n', size);
    return newline ? (size_t)(newline + 1 - data.data) : 0;
}

void lines_feed(struct lines *lines, struct bytes data, size_t readable_after)
{
    /* Only a first line that may start with the mark need be copied. */
    if (lines->open.size == 0 && data.size > 0 && data.data[0] != (uint8_t)UTF8_MARK[0])
        lines->may_start_bom = false;
    while (data.size > 0 && !matcher_has_given_up(lines->matcher)) {
        bool is_fresh = !lines->skipping && !lines->may_start_bom && lines->open.size == 0;
        size_t size = is_fresh ? size_in_place(lines, data, readable_after) : 0;
        if (size == 0) {
            data = copy_line(lines, data);
            continue;
        }
        matcher_scan(
            lines->matcher,
            &(struct match_block){.data = data.data, .size = size, .offset = lines->offset, .to = size});
        lines->offset += size;
        data = bytes_after(data, size);
    }
}

void lines_overrun(struct lines *lines, struct bytes data)
{
    if (data.size > 0 && lines_is_open(lines))
        copy_line(lines, data);
}

void lines_end(struct lines *lines)
{
    drop_bom(lines);
    /* A CR with no newline after it belongs to the line, so the one that is dropped has to be another. */
    if (lines_is_open(lines))
        close_line(lines, lines->patterns->raw ? "\n" : "\r\n");
}
