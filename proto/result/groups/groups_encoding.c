/* A table of groups as bytes: the number of groups, each group's key and cells, and then whether the cells of
 * a total follow. Runs on the thread that holds the table. */
#include "proto/result/groups/groups_parts.h"

static void encode_cells(const struct group_shape *shape, const struct group *group, struct buffer *out)
{
    for (size_t i = 0; i < shape->measure_count; i++) {
        const struct shaped_measure *measure = &shape->measures[i];
        if (measure->owns_cell)
            cell_types[measure->cell].encode(group_cell(group, measure), out);
    }
}

void groups_encode(const struct groups *groups, struct buffer *out)
{
    struct groups_cursor cursor = {0};
    wire_add_varint(out, groups_count(groups));
    for (const struct group *group; !out->failed && (group = groups_next(groups, &cursor));) {
        wire_add_text(out, group_key(groups, group));
        encode_cells(groups->shape, group, out);
    }
    wire_add_varint(out, groups->total != NULL);
    if (groups->total)
        encode_cells(groups->shape, groups->total, out);
}

/* `group` is NULL if it could not be made. */
static bool decode_cells(struct groups *groups, struct group *group, struct bytes *in)
{
    for (size_t i = 0; group && i < groups->shape->measure_count; i++) {
        const struct shaped_measure *measure = &groups->shape->measures[i];
        if (measure->owns_cell &&
            !cell_types[measure->cell].decode(group_cell(group, measure), in, &groups->memory))
            return false;
    }
    return group != NULL;
}

static bool is_key(struct bytes key, size_t part_count)
{
    for (struct bytes part; part_count > 0; part_count--) {
        if (!key_take_part(&key, &part) || part.size > KEY_MAX_PART_BYTES)
            return false;
    }
    return key.size == 0;
}

static bool decode(struct groups *groups, struct bytes *in)
{
    uint64_t left, totals;
    if (!wire_take_varint(in, &left))
        return false;
    for (struct bytes key; left > 0; left--) {
        if (!wire_take_text(in, &key) || !is_key(key, groups->shape->key_count) ||
            !decode_cells(groups, groups_find(groups, key), in))
            return false;
    }
    return wire_take_varint(in, &totals) && totals <= groups->shape->overlaps &&
           (totals == 0 || decode_cells(groups, groups_find_total(groups), in));
}

bool groups_decode(struct groups *groups, struct bytes *in)
{
    bool done = decode(groups, in);
    if (!done)
        group_memory_fail(&groups->memory, GROUPS_MALFORMED);
    return done;
}
