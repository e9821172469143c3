/* Runs a matcher over a block, a part at a time, and hands out the lines in its log. Runs on whichever thread
 * holds the selector. */
#include "server/match/selector.h"

#include <stdlib.h>

#include "server/match/matcher.h"

/* Small enough for the part to be in the first-level cache when the next pass or the next stage reads it. */
#define PART_BYTES (16 * KIB)
#define MAX_KEPT_BYTES MIB

struct selector {
    const struct patterns *patterns;
    struct matcher *matcher;
    struct hit_log log;
    struct pattern_hit *hits; /* of the line that was handed out last */
    bool *is_logged;          /* for each pattern; all false between calls */
    struct buffer copy;       /* of a part that lacks its newline */
    size_t part_bytes;
    uint64_t scanned_bytes;

    struct bytes block;
    size_t part_start, part_end; /* in the block */
    size_t next_start;           /* of the first line that has not been dealt with */
    size_t next_hit;             /* in the log */
};

struct selector *selector_new(const struct patterns *patterns)
{
    struct selector *selector = calloc(1, sizeof *selector);
    if (!selector)
        return NULL;
    selector->patterns = patterns;
    selector->matcher = matcher_new(patterns, &selector->log);
    selector->hits = calloc(patterns->count, sizeof *selector->hits);
    selector->is_logged = calloc(patterns->count, sizeof *selector->is_logged);
    if (hit_log_init(&selector->log, patterns->count) && selector->matcher && selector->hits &&
        selector->is_logged)
        return selector;
    selector_free(selector);
    return NULL;
}

void selector_free(struct selector *selector)
{
    if (!selector)
        return;
    matcher_free(selector->matcher);
    hit_log_fini(&selector->log);
    buffer_fini(&selector->copy);
    free(selector->hits);
    free(selector->is_logged);
    free(selector);
}

size_t selector_size_bytes(const struct selector *selector)
{
    size_t bytes_per_pattern =
        sizeof *selector->hits + sizeof *selector->is_logged + sizeof *selector->log.latest;
    return sizeof *selector + matcher_size_bytes(selector->matcher) + hit_log_size_bytes(&selector->log) +
           selector->copy.capacity + selector->patterns->count * bytes_per_pattern;
}

void selector_begin(struct selector *selector, struct stop *stop)
{
    matcher_begin(selector->matcher, stop);
    selector->part_bytes = PART_BYTES;
    selector->scanned_bytes = 0;
    selector_set_block(selector, (struct bytes){0});
}

void selector_set_block(struct selector *selector, struct bytes block)
{
    selector->block = block;
    selector->part_start = selector->part_end = selector->next_start = selector->next_hit = 0;
    hit_log_clear(&selector->log);
}

/* The whole lines within the first `size` bytes, or else the first line. */
static struct bytes first_lines(struct bytes rest, size_t size)
{
    size = bytes_first(rest, size).size;
    const uint8_t *newline = memrchr(rest.data, '\n', size);
    if (!newline)
        newline = memchr(rest.data + size, '\n', rest.size - size);
    return newline ? bytes_first(rest, (size_t)(newline + 1 - rest.data)) : rest;
}

static void scan_part(struct selector *selector)
{
    struct bytes lines =
        first_lines(bytes_after(selector->block, selector->part_start), selector->part_bytes);
    selector->part_end = selector->part_start + lines.size;
    if (lines.data[lines.size - 1] != '\n') {
        buffer_truncate(&selector->copy, 0);
        buffer_add(&selector->copy, lines);
        buffer_add(&selector->copy, matcher_last_line_ending(selector->patterns));
        lines = selector->copy.failed ? (struct bytes){0} : buffer_bytes(&selector->copy);
    }
    hit_log_clear(&selector->log);
    if (lines.size > 0)
        matcher_scan(selector->matcher, &(struct match_block){.data = lines.data,
                                                              .size = lines.size,
                                                              .offset = selector->scanned_bytes,
                                                              .to = lines.size});
    selector->scanned_bytes += lines.size;
    if (lines.size == 0 || selector->log.failed)
        matcher_run_out_of_memory(selector->matcher);
}

static void move_to_next_part(struct selector *selector)
{
    selector->next_start = selector->part_start = selector->part_end;
    selector->next_hit = 0;
    for (scan_part(selector); selector->log.overflowed; scan_part(selector))
        selector->part_bytes /= 2;
    hit_log_sort(&selector->log);
}

/* The place in the block of a logged line's newline, or the block's size if it has none. */
static size_t logged_newline(const struct selector *selector, size_t place)
{
    size_t newline = selector->part_start + selector->log.hits[place].newline;
    return newline < selector->block.size ? newline : selector->block.size;
}

/* Takes the log's hits for the line that ends at `newline`. */
static struct selected_line take_line(struct selector *selector, size_t start, size_t newline)
{
    bool drops_cr = !selector->patterns->raw && newline > start && newline < selector->block.size &&
                    selector->block.data[newline - 1] == '\r';
    struct selected_line line = {start, newline - drops_cr, .counts_for_any = true, .hits = selector->hits};
    for (;
         selector->next_hit < selector->log.count && logged_newline(selector, selector->next_hit) == newline;
         selector->next_hit++) {
        struct logged_hit hit = selector->log.hits[selector->next_hit];
        selector->hits[line.hit_count++] = (struct pattern_hit){hit.id, hit.count};
    }
    selector->next_start = newline + 1;
    return line;
}

static bool next_matching(struct selector *selector, struct selected_line *line)
{
    if (selector->next_hit == selector->log.count)
        return false;
    const uint8_t *data = selector->block.data;
    size_t newline = logged_newline(selector, selector->next_hit), from = selector->next_start;
    const uint8_t *before = from < newline ? memrchr(data + from, '\n', newline - from) : NULL;
    *line = take_line(selector, before ? (size_t)(before + 1 - data) : from, newline);
    return true;
}

static void invert(struct selector *selector, struct selected_line *line)
{
    for (size_t i = 0; i < line->hit_count; i++)
        selector->is_logged[selector->hits[i].id] = true;
    line->counts_for_any = line->hit_count == 0;
    line->hit_count = 0;
    for (uint32_t id = 0; id < selector->patterns->count; id++) {
        if (!selector->is_logged[id])
            selector->hits[line->hit_count++] = (struct pattern_hit){id, 1};
        selector->is_logged[id] = false;
    }
}

static bool next_inverted(struct selector *selector, struct selected_line *line)
{
    const uint8_t *data = selector->block.data;
    for (size_t start; (start = selector->next_start) < selector->part_end;) {
        const uint8_t *newline = memchr(data + start, '\n', selector->part_end - start);
        *line = take_line(selector, start, newline ? (size_t)(newline - data) : selector->part_end);
        invert(selector, line);
        if (line->hit_count > 0)
            return true;
    }
    return false;
}

bool selector_next(struct selector *selector, struct selected_line *line)
{
    bool inverts = selector->patterns->options.invert_match;
    while (!matcher_has_given_up(selector->matcher)) {
        if (inverts ? next_inverted(selector, line) : next_matching(selector, line))
            return true;
        if (selector->part_end == selector->block.size)
            break;
        move_to_next_part(selector);
    }
    return false;
}

void selector_pause(struct selector *selector)
{
    matcher_pause(selector->matcher);
    if (selector->copy.capacity > MAX_KEPT_BYTES || selector->copy.failed)
        buffer_fini(&selector->copy);
}

bool selector_has_given_up(const struct selector *selector)
{
    return matcher_has_given_up(selector->matcher);
}

const struct outcome *selector_outcome(const struct selector *selector)
{
    return matcher_outcome(selector->matcher);
}
