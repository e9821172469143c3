/* Lays out the cells of a group. Runs on any thread. */
#include "proto/result/groups/shape.h"

#include <stdlib.h>

#include "proto/result/groups/cells.h"

static const enum cell_kind cell_of_statistic[] = {
    [STATISTIC_COUNT] = CELL_COUNT,        [STATISTIC_DISTINCT] = CELL_SET, [STATISTIC_SUM] = CELL_SUM,
    [STATISTIC_MEAN] = CELL_SUM,           [STATISTIC_MIN] = CELL_MIN,      [STATISTIC_MAX] = CELL_MAX,
    [STATISTIC_PERCENTILE] = CELL_BUCKETS,
};

/* The first measure whose cell would hold the same as that of measure `index`. */
static size_t owner_of(const struct statistic *statistics, size_t index)
{
    enum cell_kind cell = cell_of_statistic[statistics[index].kind];
    for (size_t i = 0; cell != CELL_COUNT && i < index; i++) {
        if (cell_of_statistic[statistics[i].kind] == cell &&
            bytes_equal(statistics[i].field, statistics[index].field))
            return i;
    }
    return index;
}

struct group_shape *group_shape_new(const struct statistic *statistics, size_t count, size_t key_count,
                                    bool overlaps)
{
    struct group_shape *shape = calloc(1, sizeof *shape + count * sizeof shape->measures[0]);
    if (!shape)
        return NULL;
    shape->key_count = key_count;
    shape->overlaps = overlaps;
    shape->measure_count = count;
    for (size_t i = 0; i < count; i++) {
        size_t owner = owner_of(statistics, i);
        enum cell_kind cell = cell_of_statistic[statistics[i].kind];
        shape->measures[i] = (struct shaped_measure){
            .statistic = statistics[i].kind,
            .cell = cell,
            .rank = statistics[i].rank,
            .offset = owner == i ? (uint32_t)shape->cell_bytes : shape->measures[owner].offset,
            .owns_cell = owner == i,
        };
        shape->cell_bytes += owner == i ? cell_types[cell].size : 0;
        shape->has_heap |= cell_types[cell].fini != NULL;
    }
    return shape;
}
