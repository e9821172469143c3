/* The kinds of cell. Runs on the thread that holds the group. */
#include "server/result/groups/cells.h"

#include <math.h>

#include "server/result/groups/buckets.h"
#include "server/result/groups/counts.h"
#include "server/result/groups/key.h"
#include "server/result/groups/key_table.h"
#include "server/result/groups/text_cells.h"

#define SET_BATCH 128

/* Small values of either sign take few bytes. */
static void add_wide(struct buffer *out, int128 value)
{
    int128 size = value < 0 ? ~value : value;
    wire_add_number(out, (uint64_t)size);
    wire_add_number(out, (uint64_t)(size >> 64) << 1 | (value < 0));
}

static int128 take_wide(struct wire *in)
{
    uint64_t low = wire_take_number(in), high = wire_take_number(in);
    int128 size = (int128)(high >> 1) << 64 | low;
    return high & 1 ? ~size : size;
}

/* With its bytes reversed, a round double is a small integer. */
static void add_real(struct buffer *out, double real)
{
    uint64_t bits;
    memcpy(&bits, &real, sizeof bits);
    wire_add_number(out, __builtin_bswap64(bits));
}

static double take_real(struct wire *in)
{
    uint64_t bits = __builtin_bswap64(wire_take_number(in));
    double real;
    memcpy(&real, &bits, sizeof bits);
    in->failed = in->failed || !isfinite(real) || (real == 0 && bits != 0);
    return real;
}

static uint32_t take_rest(struct wire *in)
{
    return (uint32_t)wire_take_at_most(in, BILLION - 1);
}

/* Counts. */

static bool count_value(const void *cell, const struct shaped_measure *measure, struct number *value)
{
    (void)measure;
    *value = number_of_count(*(const uint64_t *)cell);
    return true;
}

static void count_encode(const void *cell, struct buffer *out)
{
    wire_add_number(out, *(const uint64_t *)cell);
}

static bool count_decode(void *cell, struct wire *in, struct group_memory *memory)
{
    uint64_t count = wire_take_number(in);
    return !in->failed && count_combine(cell, &count, memory);
}

/* Sparse counts. Each is encoded in its measure's place, as any other count is. */

static bool sparse_combine(void *cell, const void *other, struct group_memory *memory)
{
    return counts_merge(cell, other, memory);
}

static bool sparse_value(const void *cell, const struct shaped_measure *measure, struct number *value)
{
    *value = number_of_count(counts_get(cell, measure->rank));
    return true;
}

static void sparse_fini(void *cell, struct group_memory *memory)
{
    counts_fini(cell, memory);
}

static size_t sparse_weight(const void *cell)
{
    return ((const struct counts *)cell)->used;
}

/* Distinct values. */

static bool set_combine(void *cell, const void *other, struct group_memory *memory)
{
    struct key_cursor cursor = {0};
    struct key_probe probes[SET_BATCH];
    for (size_t count = SET_BATCH; count == SET_BATCH;) {
        count = 0;
        for (struct key_entry *entry; count < SET_BATCH && (entry = key_table_next(other, 0, &cursor));)
            probes[count++] = (struct key_probe){cell, key_entry_key(entry), entry->hash, NULL};
        if (key_table_find_all(probes, count, 0, memory) < count)
            return false;
    }
    return true;
}

static size_t set_weight(const void *cell)
{
    return ((const struct key_table *)cell)->count;
}

static bool set_value(const void *cell, const struct shaped_measure *measure, struct number *value)
{
    (void)measure;
    *value = number_of_count(set_weight(cell));
    return true;
}

static void set_encode(const void *cell, struct buffer *out)
{
    struct key_cursor cursor = {0};
    wire_add_number(out, set_weight(cell));
    for (const struct key_entry *entry; (entry = key_table_next(cell, 0, &cursor));)
        wire_add_bytes(out, key_entry_key(entry));
}

static bool set_decode(void *cell, struct wire *in, struct group_memory *memory)
{
    struct key_probe probes[SET_BATCH];
    uint64_t left = wire_take_at_most(in, in->rest.size);
    if (!key_table_reserve(cell, left, 0, memory))
        return false;
    for (size_t count; left > 0; left -= count) {
        for (count = 0; count < SET_BATCH && count < left; count++) {
            struct bytes value = wire_take_bytes(in, KEY_MAX_PART_BYTES);
            probes[count] = (struct key_probe){cell, value, 0, NULL};
        }
        key_table_hash_all(probes, count);
        if (in->failed || key_table_find_all(probes, count, 0, memory) < count)
            return false;
    }
    return !in->failed;
}

static void set_fini(void *cell, struct group_memory *memory)
{
    key_table_fini(cell, memory);
}

static void set_prefetch(const void *cell)
{
    key_table_prefetch(cell);
}

/* Sums. They wrap around and count the laps, so that an overflow on the way changes no result. */

struct sum {
    int128 billionths;
    uint64_t count;
    uint32_t rest; /* as in a number */
    int32_t laps;
};

static void sum_add_billionths(struct sum *sum, int128 billionths)
{
    if (__builtin_add_overflow(sum->billionths, billionths, &sum->billionths))
        (void)__builtin_add_overflow(sum->laps, billionths < 0 ? -1 : 1, &sum->laps);
}

static void sum_add(struct sum *sum, int128 billionths, uint32_t rest)
{
    sum_add_billionths(sum, billionths);
    sum->rest += rest;
    if (sum->rest >= BILLION) {
        sum->rest -= BILLION;
        sum_add_billionths(sum, 1);
    }
}

static bool sum_add_number(void *cell, const struct number *number, struct group_memory *memory)
{
    (void)memory;
    struct sum *sum = cell;
    sum_add(sum, number->billionths, number->rest);
    sum->count++;
    return true;
}

static bool sum_combine(void *cell, const void *other, struct group_memory *memory)
{
    struct sum *sum = cell;
    const struct sum *more = other;
    sum_add(sum, more->billionths, more->rest);
    (void)__builtin_add_overflow(sum->laps, more->laps, &sum->laps);
    return count_combine(&sum->count, &more->count, memory);
}

static bool sum_value(const void *cell, const struct shaped_measure *measure, struct number *value)
{
    struct sum sum = *(const struct sum *)cell;
    if (sum.count == 0)
        return false;
    uint64_t divisor = measure->statistic == STATISTIC_MEAN ? sum.count : 1;
    long double billionths = sum.laps * 0x1p128L + (long double)sum.billionths + sum.rest / 1e9L;
    /* Below a thousandth, nine decimals would keep fewer than seven digits. */
    bool may_round = measure->statistic == STATISTIC_SUM && (billionths >= 1e6L || billionths <= -1e6L);
    bool is_fixed = may_round || (sum.rest == 0 && sum.billionths % divisor == 0);
    sum_add(&sum, 0, BILLION / 2);
    *value = number_of_billionths(sum.billionths / divisor);
    if (!is_fixed || sum.laps != 0 || number_is_huge(value))
        *value = number_of_real((double)(billionths / BILLION / divisor));
    return true;
}

static void sum_encode(const void *cell, struct buffer *out)
{
    const struct sum *sum = cell;
    wire_add_number(out, sum->count);
    if (sum->count == 0)
        return;
    add_wide(out, sum->billionths);
    wire_add_number(out, sum->rest);
    wire_add_signed(out, sum->laps);
}

static bool sum_decode(void *cell, struct wire *in, struct group_memory *memory)
{
    struct sum sum = {.count = wire_take_number(in)};
    if (sum.count == 0)
        return !in->failed;
    sum.billionths = take_wide(in);
    sum.rest = take_rest(in);
    int64_t laps = wire_take_signed(in);
    sum.laps = (int32_t)laps;
    return !in->failed && sum.laps == laps && sum_combine(cell, &sum, memory);
}

/* The least and the greatest. */

struct extreme {
    struct number number;
    bool is_set;
};

/* `side` is -1 for the least, and 1 for the greatest. */
static bool extreme_add(struct extreme *extreme, const struct number *number, int side)
{
    if (!extreme->is_set || number_compare(number, &extreme->number) == side)
        *extreme = (struct extreme){*number, true};
    return true;
}

static bool min_add_number(void *cell, const struct number *number, struct group_memory *memory)
{
    (void)memory;
    return extreme_add(cell, number, -1);
}

static bool max_add_number(void *cell, const struct number *number, struct group_memory *memory)
{
    (void)memory;
    return extreme_add(cell, number, 1);
}

static bool min_combine(void *cell, const void *other, struct group_memory *memory)
{
    const struct extreme *extreme = other;
    return !extreme->is_set || min_add_number(cell, &extreme->number, memory);
}

static bool max_combine(void *cell, const void *other, struct group_memory *memory)
{
    const struct extreme *extreme = other;
    return !extreme->is_set || max_add_number(cell, &extreme->number, memory);
}

static bool extreme_value(const void *cell, const struct shaped_measure *measure, struct number *value)
{
    (void)measure;
    const struct extreme *extreme = cell;
    *value = extreme->number;
    return extreme->is_set;
}

static void extreme_encode(const void *cell, struct buffer *out)
{
    const struct extreme *extreme = cell;
    wire_add_number(out, extreme->is_set);
    if (!extreme->is_set)
        return;
    add_wide(out, extreme->number.billionths);
    wire_add_number(out, extreme->number.rest);
    add_real(out, extreme->number.real);
}

static bool extreme_decode(struct extreme *extreme, struct wire *in, int side)
{
    if (wire_take_at_most(in, 1) == 0)
        return !in->failed;
    struct number number = {.billionths = take_wide(in)};
    number.rest = take_rest(in);
    number.real = take_real(in);
    return !in->failed && extreme_add(extreme, &number, side);
}

static bool min_decode(void *cell, struct wire *in, struct group_memory *memory)
{
    (void)memory;
    return extreme_decode(cell, in, -1);
}

static bool max_decode(void *cell, struct wire *in, struct group_memory *memory)
{
    (void)memory;
    return extreme_decode(cell, in, 1);
}

/* Percentiles. */

static bool percentile_combine(void *cell, const void *other, struct group_memory *memory)
{
    return buckets_merge(cell, other, memory);
}

static bool percentile_value(const void *cell, const struct shaped_measure *measure, struct number *value)
{
    double real;
    bool found = buckets_percentile(cell, measure->rank, &real);
    if (found)
        *value = number_of_real(real);
    return found;
}

static void percentile_encode(const void *cell, struct buffer *out)
{
    struct bucket room[BUCKETS_ROOM];
    const struct buckets table = buckets_as_table(cell, room);
    wire_add_number(out, table.used);
    for (uint32_t i = 0; i < table.capacity; i++) {
        if (table.slots[i].count > 0) {
            add_real(out, table.slots[i].greatest);
            wire_add_number(out, table.slots[i].count);
        }
    }
}

static bool percentile_decode(void *cell, struct wire *in, struct group_memory *memory)
{
    for (uint64_t left = wire_take_number(in); left > 0; left--) {
        double greatest = take_real(in);
        uint64_t count = wire_take_number(in);
        if (in->failed || count == 0 || !buckets_add(cell, greatest, count, memory))
            return false;
    }
    return !in->failed;
}

static void percentile_fini(void *cell, struct group_memory *memory)
{
    buckets_fini(cell, memory);
}

static size_t percentile_weight(const void *cell)
{
    return ((const struct buckets *)cell)->used;
}

static void percentile_prefetch(const void *cell)
{
    buckets_prefetch(cell);
}

const struct cell_type cell_types[] = {
    [CELL_COUNT] = {sizeof(uint64_t), NULL, count_combine, count_value, count_encode, count_decode, NULL,
                    NULL, NULL},
    [CELL_SPARSE_COUNTS] = {sizeof(struct counts), NULL, sparse_combine, sparse_value, NULL, NULL,
                            sparse_fini, sparse_weight, NULL},
    [CELL_SET] = {sizeof(struct key_table), NULL, set_combine, set_value, set_encode, set_decode, set_fini,
                  set_weight, set_prefetch},
    [CELL_SUM] = {sizeof(struct sum), sum_add_number, sum_combine, sum_value, sum_encode, sum_decode, NULL,
                  NULL, NULL},
    [CELL_MIN] = {sizeof(struct extreme), min_add_number, min_combine, extreme_value, extreme_encode,
                  min_decode, NULL, NULL, NULL},
    [CELL_MAX] = {sizeof(struct extreme), max_add_number, max_combine, extreme_value, extreme_encode,
                  max_decode, NULL, NULL, NULL},
    [CELL_BUCKETS] = {sizeof(struct buckets), NULL, percentile_combine, percentile_value, percentile_encode,
                      percentile_decode, percentile_fini, percentile_weight, percentile_prefetch},
    [CELL_FIRST] = {sizeof(struct timed_text), NULL, first_text_combine, NULL, timed_text_encode,
                    first_text_decode, timed_text_fini, NULL, NULL},
    [CELL_LAST] = {sizeof(struct timed_text), NULL, last_text_combine, NULL, timed_text_encode,
                   last_text_decode, timed_text_fini, NULL, NULL},
    [CELL_LEAST_TEXTS] = {sizeof(struct least_texts), NULL, least_texts_combine, NULL, least_texts_encode,
                          least_texts_decode, least_texts_fini, NULL, NULL},
};
