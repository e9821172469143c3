/* Takes the hashes of a text's last lines, and searches for them. Runs on a follower's thread. */
#include "server/standing/last_lines.h"

#include <errno.h>

#include "server/system/hash.h"

/* The lines are taken from this much text, so a longer one is never among them. */
#define WINDOW_BYTES (16 * KIB)

static uint32_t hash_line(struct bytes line)
{
    return (uint32_t)hash_of(line, 0);
}

/* The frames of a stack trace are the same wherever it is logged, so they may take only half of the room. */
static bool is_worth_keeping(const struct last_lines *lines, struct bytes line)
{
    return lines->count < LAST_LINES_MAX / 2 || line.data[0] > ' ';
}

struct last_lines last_lines_before(struct log_text *text, uint64_t offset)
{
    struct last_lines lines = {0};
    struct buffer window = {0};
    uint64_t from = offset > WINDOW_BYTES ? offset - WINDOW_BYTES : 0;
    bool has_text = log_text_copy(text, from, offset, &window) && window.size > 0;
    const uint8_t *end = has_text ? memrchr(window.data, '\n', window.size) : NULL;
    while (end && lines.count < LAST_LINES_MAX) {
        const uint8_t *before = memrchr(window.data, '\n', (size_t)(end - window.data));
        const uint8_t *start = before ? before + 1 : window.data;
        struct bytes line = {start, (size_t)(end + 1 - start)};
        if ((before || from == 0) && is_worth_keeping(&lines, line))
            lines.hashes[lines.count++] = hash_line(line);
        end = before;
    }
    buffer_fini(&window);
    return lines;
}

struct line_search {
    const struct last_lines *lines;
    uint64_t offset;
    struct lines_found runs[LAST_LINES_MAX]; /* the latest that ends with each of the lines */
    struct lines_found best;
};

static uint64_t distance(uint64_t a, uint64_t b)
{
    return a > b ? a - b : b - a;
}

static void extend_run(struct line_search *search, uint32_t index, uint64_t end)
{
    struct lines_found run = {1, end}, *best = &search->best;
    for (uint32_t earlier = index + 1; earlier < search->lines->count; earlier++) {
        if (search->runs[earlier].count >= run.count && end - search->runs[earlier].end <= WINDOW_BYTES)
            run.count = search->runs[earlier].count + 1;
    }
    search->runs[index] = run;
    if (run.count > best->count ||
        (run.count == best->count && distance(end, search->offset) < distance(best->end, search->offset)))
        *best = run;
}

/* `block` starts at `offset`. Returns the size of its whole lines. */
static size_t search_block(struct line_search *search, struct bytes block, uint64_t offset)
{
    size_t at = 0;
    for (const uint8_t *newline; (newline = memchr(block.data + at, '\n', block.size - at));) {
        size_t end = (size_t)(newline + 1 - block.data);
        uint32_t hash = hash_line((struct bytes){block.data + at, end - at});
        for (uint32_t i = 0; i < search->lines->count; i++) {
            if (search->lines->hashes[i] == hash)
                extend_run(search, i, offset + end);
        }
        at = end;
    }
    return at;
}

struct lines_found last_lines_find(const struct last_lines *lines, struct log_text *text, uint64_t offset)
{
    struct line_search search = {.lines = lines, .offset = offset};
    struct buffer block = {0};
    for (uint64_t at = 0; lines->count > 0 && at < text->size;) {
        struct bytes piece = log_text_read(text, at, text->size);
        buffer_add(&block, piece);
        if (piece.size == 0 || block.failed)
            break;
        at += piece.size;
        buffer_consume(&block, search_block(&search, buffer_bytes(&block), at - block.size));
        if (block.size > WINDOW_BYTES)
            buffer_truncate(&block, 0);
    }
    if (block.failed)
        outcome_set_errno(&text->outcome, ENOMEM);
    buffer_fini(&block);
    return search.best;
}
