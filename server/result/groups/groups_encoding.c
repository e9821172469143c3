/* A table of groups as bytes: the number of groups, each group's key and cells, and then whether the cells of
 * a total follow. Runs on the thread that holds the table. */
#include "server/result/groups/groups_parts.h"

#include <sys/param.h>

/* About how much larger a table is than its encoding. */
#define ENCODING_RATIO 4
/* For the cells of the groups that are read together. */
#define WAITING_BYTES (2 * KIB)

static void encode_cells(const struct group_shape *shape, const struct group *group, struct buffer *out)
{
    for (size_t i = 0; i < shape->measure_count; i++) {
        const struct shaped_measure *measure = &shape->measures[i];
        if (measure->cell == CELL_SPARSE_COUNTS)
            wire_add_number(out, counts_get(group_cell(group, measure), measure->rank));
        else if (measure->owns_cell)
            cell_types[measure->cell].encode(group_cell(group, measure), out);
    }
}

uint64_t groups_encoded_bytes(const struct groups *groups)
{
    uint64_t by_size = groups->memory.used / ENCODING_RATIO,
             by_count = groups_count(groups) * groups->shape->measure_count;
    return by_size > by_count ? by_size : by_count;
}

void groups_encode(const struct groups *groups, struct buffer *out)
{
    struct groups_cursor cursor = {0};
    wire_add_number(out, groups_count(groups));
    for (const struct group *group; !out->failed && (group = groups_next(groups, &cursor));) {
        wire_add_bytes(out, group_key(groups, group));
        encode_cells(groups->shape, group, out);
    }
    wire_add_number(out, groups->total != NULL);
    if (groups->total)
        encode_cells(groups->shape, groups->total, out);
}

/* `group` is NULL if it could not be made. */
static bool decode_cells(struct groups *groups, struct group *group, struct wire *in)
{
    for (size_t i = 0; group && i < groups->shape->measure_count; i++) {
        const struct shaped_measure *measure = &groups->shape->measures[i];
        bool good = measure->cell == CELL_SPARSE_COUNTS
                        ? groups_add_count(groups, group, measure, wire_take_number(in))
                        : !measure->owns_cell || cell_types[measure->cell].decode(group_cell(group, measure),
                                                                                  in, &groups->memory);
        if (!good || in->failed)
            return false;
    }
    return group != NULL;
}

/* A size that is spelled with more bytes than it needs would make a second group of the same parts. */
static bool is_key(struct bytes key, size_t part_count)
{
    for (struct bytes part; part_count > 0; part_count--) {
        uint8_t size[WIRE_MAX_NUMBER_BYTES];
        size_t before = key.size;
        if (!key_take_part(&key, &part) ||
            wire_put_number(size, part.data ? part.size + 1 : 0) != size + (before - key.size - part.size))
            return false;
    }
    return key.size == 0;
}

static struct group *group_in(const struct groups *groups, uint8_t *cells, size_t index)
{
    return (struct group *)(cells + index * groups->shape->cell_bytes);
}

/* Their cells wait in `cells` until the keys are found, which is several times as fast for many at once. */
static bool decode_batch(struct groups *groups, struct wire *in, uint8_t *cells, size_t count)
{
    struct bytes keys[GROUPS_BATCH];
    struct group *targets[GROUPS_BATCH];
    bool good = count > 0;
    memset(cells, 0, count * groups->shape->cell_bytes);
    for (size_t i = 0; good && i < count; i++) {
        keys[i] = wire_take_bytes(in, SIZE_MAX);
        good = !in->failed && is_key(keys[i], groups->shape->key_count) &&
               decode_cells(groups, group_in(groups, cells, i), in);
    }
    good = good && groups_find_all(groups, keys, count, targets) == count;
    for (size_t i = 0; i < count; i++) {
        if (good)
            good = groups_absorb_group(groups, targets[i], group_in(groups, cells, i));
        else
            groups_free_cells(groups, group_in(groups, cells, i));
    }
    return good;
}

static bool decode_groups(struct groups *groups, struct wire *in, uint64_t count)
{
    size_t cell_bytes = MAX(groups->shape->cell_bytes, 1),
           most = MAX(MIN(WAITING_BYTES / cell_bytes, MIN(count, GROUPS_BATCH)), 1);
    uint8_t *cells = group_memory_allocate(&groups->memory, most * cell_bytes);
    bool good = cells != NULL;
    for (uint64_t done = 0; good && done < count; done += most)
        good = decode_batch(groups, in, cells, MIN(most, count - done));
    group_memory_free(&groups->memory, cells, most * cell_bytes);
    return good;
}

static bool decode(struct groups *groups, struct wire *in)
{
    uint64_t count = wire_take_at_most(in, in->rest.size / 2);
    if (!key_table_reserve(&groups->table, count, groups->shape->cell_bytes, &groups->memory) ||
        !decode_groups(groups, in, count))
        return false;
    if (wire_take_at_most(in, groups->shape->overlaps) == 0)
        return !in->failed;
    return decode_cells(groups, groups_find_total(groups), in);
}

bool groups_decode(struct groups *groups, struct wire *in)
{
    bool done = decode(groups, in);
    if (!done)
        group_memory_fail(&groups->memory, GROUPS_MALFORMED);
    in->failed = !done;
    return done;
}
