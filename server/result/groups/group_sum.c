/* Sums up groups. Runs on the thread that holds the sum. */
#include "server/result/groups/group_sum.h"

#include "server/result/groups/groups_parts.h"

/* While one value is placed, the slots of so many later ones are on their way. */
#define LEAD 16

/* The values of several sets. It points to their entries, so it takes a quarter of the room of a copy. */
struct set_union {
    uint64_t *slots; /* at most two thirds are used */
    uint64_t capacity, count;
    const struct key_entry *waiting[LEAD];
    size_t next; /* of those */
};

static uint64_t home_of(const struct set_union *all, const struct key_entry *entry)
{
    return entry->hash * all->capacity >> 32;
}

static bool holds(uint64_t slot, const struct key_entry *entry)
{
    return slot >> KEY_ADDRESS_BITS == (uint16_t)entry->hash &&
           bytes_equal(key_entry_key(key_entry_in(slot)), key_entry_key(entry));
}

static void place(struct set_union *all, const struct key_entry *entry)
{
    uint64_t at = home_of(all, entry);
    while (all->slots[at] && !holds(all->slots[at], entry))
        at = at + 1 < all->capacity ? at + 1 : 0;
    if (all->slots[at])
        return;
    all->slots[at] = (uint64_t)entry->hash << KEY_ADDRESS_BITS | (uintptr_t)entry;
    all->count++;
}

/* NULL only moves the queue on. */
static void enqueue(struct set_union *all, const struct key_entry *entry)
{
    const struct key_entry **oldest = &all->waiting[all->next++ % LEAD];
    if (entry)
        __builtin_prefetch(&all->slots[home_of(all, entry)], 1);
    if (*oldest)
        place(all, *oldest);
    *oldest = entry;
}

static bool count_distinct(struct group_sum *sum, const struct shaped_measure *measure)
{
    const struct group *const *members = (const struct group *const *)sum->members.data;
    size_t member_count = sum->members.size / sizeof(void *);
    uint64_t most = 0;
    for (size_t i = 0; i < member_count; i++)
        most += ((const struct key_table *)group_cell(members[i], measure))->count;
    uint64_t size = (most + most / 2 + 1) * sizeof(uint64_t);
    size += size > GROUP_MEMORY_HUGE_BYTES ? -size % GROUP_MEMORY_HUGE_BYTES : 0;
    struct set_union all = {.capacity = size / sizeof(uint64_t)};
    if (all.capacity > UINT32_MAX || !(all.slots = group_memory_allocate_slots(&sum->groups->memory, size)))
        return false;
    for (size_t i = 0; i < member_count; i++) {
        struct key_cursor cursor = {0};
        if (i + GROUP_SUM_LEAD < member_count)
            key_table_prefetch(group_cell(members[i + GROUP_SUM_LEAD], measure));
        for (const struct key_entry *entry;
             (entry = key_table_next(group_cell(members[i], measure), 0, &cursor));)
            enqueue(&all, entry);
    }
    for (size_t i = 0; i < LEAD; i++)
        enqueue(&all, NULL);
    group_memory_free(&sum->groups->memory, all.slots, size);
    *(struct key_table *)group_cell(sum->total, measure) = (struct key_table){.count = (uint32_t)all.count};
    return true;
}

void group_sum_init(struct group_sum *sum, const struct group_shape *shape)
{
    *sum = (struct group_sum){.groups = groups_new(shape, NULL)};
    sum->total = sum->groups ? groups_find_total(sum->groups) : NULL;
}

void group_sum_fini(struct group_sum *sum)
{
    groups_free(sum->groups);
    buffer_fini(&sum->members);
}

static inline void combine(struct group_sum *sum, const struct group *group)
{
    bool has_sets = false;
    for (size_t i = 0; i < sum->groups->shape->owner_count; i++) {
        const struct shaped_measure *measure = sum->groups->shape->owners[i];
        if (measure->cell == CELL_SET)
            has_sets = true;
        else if (measure->cell == CELL_COUNT)
            (void)count_combine(group_cell(sum->total, measure), group_cell(group, measure),
                                &sum->groups->memory);
        else
            (void)cell_types[measure->cell].combine(group_cell(sum->total, measure),
                                                    group_cell(group, measure), &sum->groups->memory);
    }
    if (has_sets)
        buffer_add(&sum->members, (struct bytes){(const uint8_t *)&group, sizeof(void *)});
}

void group_sum_add(struct group_sum *sum, const struct group *group)
{
    if (!sum->total)
        return;
    if (sum->groups->shape->has_heap) {
        const struct group **place = &sum->waiting[sum->next++ % GROUP_SUM_LEAD], *oldest = *place;
        if (group)
            group_prefetch_cells(sum->groups->shape, group);
        *place = group;
        group = oldest;
    }
    if (group)
        combine(sum, group);
}

bool group_sum_finish(struct group_sum *sum)
{
    for (size_t i = 0; i < GROUP_SUM_LEAD; i++)
        group_sum_add(sum, NULL);
    bool good = sum->total && !sum->members.failed && groups_failure(sum->groups) == GROUPS_OK;
    for (size_t i = 0; good && i < sum->groups->shape->owner_count; i++) {
        const struct shaped_measure *measure = sum->groups->shape->owners[i];
        good = measure->cell != CELL_SET || count_distinct(sum, measure);
    }
    return good;
}
