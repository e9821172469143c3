/* The hits of one block. Runs on whichever thread holds the selector. */
#include "server/match/hit_log.h"

#include <stdlib.h>

#define FIRST_CAPACITY 256
#define MIN_MAX_COUNT 32768
#define DIGIT_BITS 8
#define DIGIT_VALUES (1u << DIGIT_BITS)

bool hit_log_init(struct hit_log *log, size_t pattern_count)
{
    *log = (struct hit_log){.max_count = pattern_count > MIN_MAX_COUNT ? pattern_count : MIN_MAX_COUNT,
                            .latest = calloc(pattern_count, sizeof *log->latest)};
    return log->latest != NULL;
}

void hit_log_fini(struct hit_log *log)
{
    free(log->hits);
    free(log->spare);
    free(log->latest);
}

size_t hit_log_size_bytes(const struct hit_log *log)
{
    return 2 * log->capacity * sizeof *log->hits;
}

void hit_log_clear(struct hit_log *log)
{
    log->count = 0;
    log->overflowed = log->failed = false;
}

static bool grow(struct hit_log *log)
{
    size_t capacity = log->capacity ? 2 * log->capacity : FIRST_CAPACITY;
    struct logged_hit *hits = realloc(log->hits, capacity * sizeof *hits);
    if (!hits)
        return false;
    log->hits = hits;
    struct logged_hit *spare = realloc(log->spare, capacity * sizeof *spare);
    if (!spare)
        return false;
    log->spare = spare;
    log->capacity = capacity;
    return true;
}

void hit_log_add(struct hit_log *log, struct logged_hit hit)
{
    size_t latest = log->latest[hit.id];
    if (latest < log->count && log->hits[latest].id == hit.id && log->hits[latest].newline == hit.newline) {
        log->hits[latest].count += hit.count;
    } else if (log->count == log->max_count) {
        log->overflowed = true;
    } else if (log->count == log->capacity && !grow(log)) {
        log->failed = true;
    } else {
        log->latest[hit.id] = (uint32_t)log->count;
        log->hits[log->count++] = hit;
    }
}

/* One stable pass of a radix sort. */
static void sort_by_digit(struct hit_log *log, unsigned shift)
{
    uint32_t starts[DIGIT_VALUES + 1] = {0};
    for (size_t i = 0; i < log->count; i++)
        starts[(log->hits[i].newline >> shift) % DIGIT_VALUES + 1]++;
    for (size_t digit = 1; digit < DIGIT_VALUES; digit++)
        starts[digit] += starts[digit - 1];
    struct logged_hit *sorted = log->spare;
    for (size_t i = 0; i < log->count; i++)
        sorted[starts[(log->hits[i].newline >> shift) % DIGIT_VALUES]++] = log->hits[i];
    log->spare = log->hits;
    log->hits = sorted;
}

void hit_log_sort(struct hit_log *log)
{
    bool is_sorted = true;
    uint64_t used_bits = 0;
    for (size_t i = 0; i < log->count; i++) {
        is_sorted &= i == 0 || log->hits[i - 1].newline <= log->hits[i].newline;
        used_bits |= log->hits[i].newline;
    }
    for (unsigned shift = 0; !is_sorted && used_bits >> shift; shift += DIGIT_BITS)
        sort_by_digit(log, shift);
}
