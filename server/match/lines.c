/* Scans whole lines, and windows on long ones. Runs on whichever thread holds the tally. */
#include "server/match/lines.h"

#include "proto/base/text.h"
#include <errno.h>

#define BOM_BYTES (sizeof UTF8_MARK - 1)
#define CRLF_BYTES 2

/* What a window holds beyond the overlap. */
#define WINDOW_BYTES (64 * KIB)
/* A match is judged by this much around it: one character before it, and one or a CR and newline after. */
#define CONTEXT_BYTES 4
#define MAX_KEPT_BYTES MIB

bool lines_init(struct lines *lines, const struct patterns *patterns)
{
    *lines = (struct lines){.patterns = patterns, .matcher = matcher_new(patterns, NULL)};
    return lines->matcher != NULL;
}

void lines_fini(struct lines *lines)
{
    matcher_free(lines->matcher);
    line_cutter_fini(&lines->cutter);
}

void lines_shrink(struct lines *lines)
{
    line_cutter_shrink(&lines->cutter);
}

size_t lines_size_bytes(const struct lines *lines)
{
    return lines->cutter.open.capacity + matcher_size_bytes(lines->matcher);
}

static size_t overlap_bytes(const struct lines *lines)
{
    return lines->patterns->longest_literal_match_bytes + CONTEXT_BYTES;
}

static uint64_t window_bytes(const struct lines *lines)
{
    return WINDOW_BYTES + 2 * overlap_bytes(lines);
}

/* Regexes need all of a line that is within the limit, and literals only a window. */
static void await_line(struct lines *lines)
{
    uint64_t past_limit =
        lines->patterns->regex_count > 0 ? lines->cutter.max_line_bytes + BOM_BYTES + CRLF_BYTES : 0;
    lines->cutter.max_open_bytes = past_limit > window_bytes(lines) ? past_limit : window_bytes(lines);
    lines->in_windows = false;
}

void lines_begin(struct lines *lines, int previous, uint64_t max_line_bytes, struct stop *stop)
{
    line_cutter_begin(&lines->cutter, 0, previous < 0 || previous == '\n',
                      lines->patterns->regex_count > 0 ? max_line_bytes : UINT64_MAX);
    matcher_begin(lines->matcher, stop);
    lines->may_start_bom = previous < 0 && !lines->patterns->raw;
    await_line(lines);
}

bool lines_is_open(const struct lines *lines)
{
    return line_cutter_is_open(&lines->cutter) && !matcher_has_given_up(lines->matcher);
}

/* In this and the next functions, `text` is the last bytes that the cutter has taken. */
static struct bytes without_bom(struct lines *lines, struct bytes text)
{
    if (lines->may_start_bom)
        (void)bytes_take_prefix(&text, UTF8_MARK);
    lines->may_start_bom = false;
    return text;
}

/* `shortage` says why the line cannot be held, or is NULL if it is above the limit. */
static void start_windows(struct lines *lines, struct bytes text, const char *shortage)
{
    lines->in_windows = true;
    lines->line_offset = lines->cutter.offset - text.size;
    lines->cutter.max_open_bytes = window_bytes(lines);
    if (lines->patterns->regex_count == 0)
        return;
    struct error too_long, detail;
    error_write(&too_long, "a line is longer than %s (--max-line)",
                excerpt_of_size(lines->cutter.max_line_bytes).text);
    error_write(&detail, "%s, so regular expressions left it out", shortage ? shortage : too_long.text);
    matcher_leave_out(lines->matcher, lines->line_offset, detail.text);
}

/* For the matches that start before `to`. */
static void scan(struct lines *lines, struct bytes text, size_t to)
{
    uint64_t offset = lines->cutter.offset - text.size;
    bool is_later_window = lines->in_windows && offset > lines->line_offset;
    matcher_scan(lines->matcher, &(struct match_block){.data = text.data,
                                                       .size = text.size,
                                                       .offset = offset,
                                                       .from = is_later_window ? CONTEXT_BYTES : 0,
                                                       .to = to,
                                                       .is_window = lines->in_windows,
                                                       .line_offset = lines->line_offset});
}

/* Lets go of the memory that a long line took, if less can be had. */
static void shrink(struct buffer *open, size_t size)
{
    struct buffer moved = {0};
    if (!buffer_reserve(&moved, size))
        return;
    buffer_add(&moved, buffer_bytes(open));
    buffer_fini(open);
    *open = moved;
}

static void move_window(struct lines *lines, const char *shortage)
{
    struct buffer *open = &lines->cutter.open;
    struct bytes text = without_bom(lines, buffer_bytes(open));
    if (!lines->in_windows)
        start_windows(lines, text, shortage);
    scan(lines, text, text.size - overlap_bytes(lines));
    buffer_consume(open, open->size - overlap_bytes(lines) - CONTEXT_BYTES);
    if (open->capacity > MAX_KEPT_BYTES)
        shrink(open, window_bytes(lines));
}

/* The open line could not grow to `size`. A long one goes on in windows, and a short one ends the count. */
static void take_shortage(struct lines *lines, size_t size)
{
    struct buffer *open = &lines->cutter.open;
    struct outcome shortage = {0};
    if (open->memory.refuser)
        (void)reservation_fail(&open->memory, "a long line", size, &shortage);
    outcome_set_errno(&shortage, ENOMEM);
    open->failed = false;
    if (open->size < window_bytes(lines))
        matcher_give_up(lines->matcher, &shortage);
    else
        move_window(lines, shortage.detail);
}

/* Only a block of one line can be larger than the limit. */
static void take_lines(struct lines *lines, struct bytes text)
{
    bool has_cr =
        !lines->patterns->raw && text.size >= CRLF_BYTES && text.data[text.size - CRLF_BYTES] == '\r';
    if (!lines->in_windows && text.size - (has_cr ? CRLF_BYTES : 1) > lines->cutter.max_line_bytes)
        start_windows(lines, text, NULL);
    scan(lines, text, text.size);
    await_line(lines);
}

/* Whether to go on. */
static bool take_cut(struct lines *lines, struct bytes *data)
{
    struct line_cut cut;
    if (matcher_has_given_up(lines->matcher) || !line_cutter_next(&lines->cutter, data, &cut))
        return false;
    if (cut.kind == CUT_LINES)
        take_lines(lines, without_bom(lines, cut.lines));
    else if (cut.kind == CUT_LINE_PART && lines->cutter.open.failed)
        take_shortage(lines, lines->cutter.open.size + cut.lines.size);
    else if (cut.kind == CUT_LINE_PART)
        move_window(lines, NULL);
    return true;
}

void lines_feed(struct lines *lines, struct bytes data)
{
    while (take_cut(lines, &data))
        continue;
}

void lines_overrun(struct lines *lines, struct bytes data)
{
    while (lines_is_open(lines) && take_cut(lines, &data))
        continue;
}

void lines_end(struct lines *lines)
{
    if (!lines->may_start_bom || !bytes_equal(buffer_bytes(&lines->cutter.open), bytes_of(UTF8_MARK)))
        lines_overrun(lines, matcher_last_line_ending(lines->patterns));
}
