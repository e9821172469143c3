/* A table of groups as bytes: the number of groups, each group's key and cells, and then whether the cells of
 * a total follow. Runs on the thread that holds the table. */
#include "server/result/groups/groups_parts.h"

/* About how much larger a table is than its encoding. */
#define ENCODING_RATIO 4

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

static bool decode(struct groups *groups, struct wire *in)
{
    uint64_t left = wire_take_at_most(in, in->rest.size / 2);
    if (!key_table_reserve(&groups->table, left, groups->shape->cell_bytes, &groups->memory))
        return false;
    for (; left > 0; left--) {
        struct bytes key = wire_take_bytes(in, SIZE_MAX);
        if (in->failed || !is_key(key, groups->shape->key_count) ||
            !decode_cells(groups, groups_find(groups, key), in))
            return false;
    }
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
