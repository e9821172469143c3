/* Finds, adds to and combines groups. Runs on the thread that holds the table. */
#include "server/result/groups/groups_parts.h"

#include <errno.h>
#include <stdlib.h>

#include "proto/base/text.h"
#include "server/result/groups/buckets.h"
#include "server/result/groups/text_cells.h"

/* This much of a key is prefetched. */
#define USUAL_KEY_BYTES 32
/* The cells of a pair of groups are prefetched this many pairs before it is joined. */
#define CELL_LEAD 4

static struct group *group_of(const struct groups *groups, const struct key_entry *entry)
{
    return (struct group *)((char *)entry - groups->shape->cell_bytes);
}

void groups_quota_init(struct quota *quota, uint64_t limit_bytes)
{
    quota_init(quota, quota_top(), "--max-group-memory", limit_bytes);
}

struct groups *groups_new(const struct group_shape *shape, struct quota *quota)
{
    key_table_seed();
    struct groups *groups = malloc(sizeof *groups);
    if (groups)
        *groups = (struct groups){.shape = shape, .memory.reserved.quota = quota};
    return groups;
}

void groups_free_cells(struct groups *groups, const struct group *group)
{
    for (size_t i = 0; i < groups->shape->owner_count; i++) {
        const struct shaped_measure *measure = groups->shape->owners[i];
        if (cell_types[measure->cell].fini)
            cell_types[measure->cell].fini(group_cell(group, measure), &groups->memory);
    }
}

void groups_clear(struct groups *groups)
{
    struct groups_cursor cursor = {0};
    for (const struct group *group; groups->shape->has_heap && (group = groups_next(groups, &cursor));)
        groups_free_cells(groups, group);
    if (groups->total)
        groups_free_cells(groups, groups->total);
    group_memory_free(&groups->memory, groups->total, groups->shape->cell_bytes);
    key_table_fini(&groups->table, &groups->memory);
    groups->total = NULL;
    groups->memory.failure = GROUPS_OK;
}

void groups_free(struct groups *groups)
{
    if (groups)
        groups_clear(groups);
    free(groups);
}

enum groups_failure groups_failure(const struct groups *groups)
{
    return groups->memory.failure;
}

bool groups_check(const struct groups *groups, struct outcome *outcome)
{
    return group_memory_check(&groups->memory, "the groups", outcome);
}

size_t groups_count(const struct groups *groups)
{
    return groups->table.count;
}

size_t groups_find_all(struct groups *groups, const struct bytes *keys, size_t count, struct group **found)
{
    struct key_probe probes[GROUPS_BATCH];
    if (count == 0)
        return 0;
    for (size_t i = 0; i < count; i++)
        probes[i] = (struct key_probe){&groups->table, keys[i], 0, NULL};
    key_table_hash_all(probes, count);
    size_t done = key_table_find_all(probes, count, groups->shape->cell_bytes, &groups->memory);
    for (size_t i = 0; i < done; i++)
        found[i] = group_of(groups, probes[i].entry);
    return done;
}

struct group *groups_find(struct groups *groups, struct bytes key)
{
    struct group *group = NULL;
    (void)groups_find_all(groups, &key, 1, &group);
    return group;
}

struct group *groups_find_total(struct groups *groups)
{
    if (!groups->total)
        groups->total = group_memory_allocate(&groups->memory, groups->shape->cell_bytes);
    return groups->total;
}

const struct group *groups_total(const struct groups *groups)
{
    return groups->total;
}

static bool add_to_buckets(struct groups *groups, struct group *const *targets,
                           const struct shaped_measure *measure, const struct number *numbers, size_t count)
{
    struct buckets *cells[GROUPS_BATCH];
    double values[GROUPS_BATCH];
    size_t present = 0;
    for (size_t i = 0; i < count; i++) {
        if (targets[i]) {
            cells[present] = group_cell(targets[i], measure);
            values[present++] = numbers[i].real;
        }
    }
    return present == 0 || buckets_add_all(cells, values, present, &groups->memory);
}

bool groups_add_numbers(struct groups *groups, struct group *const *targets,
                        const struct shaped_measure *measure, const struct number *numbers, size_t count)
{
    if (measure->cell == CELL_BUCKETS)
        return add_to_buckets(groups, targets, measure, numbers, count);
    const struct cell_type *type = &cell_types[measure->cell];
    for (size_t i = 0; i < count; i++) {
        if (targets[i] && !type->add_number(group_cell(targets[i], measure), &numbers[i], &groups->memory))
            return false;
    }
    return true;
}

bool groups_add_count(struct groups *groups, struct group *target, const struct shaped_measure *measure,
                      uint64_t count)
{
    if (measure->cell == CELL_SPARSE_COUNTS)
        return counts_add(group_cell(target, measure), measure->rank, count, &groups->memory);
    group_add_count(target, measure, count);
    return true;
}

bool groups_add_values(struct groups *groups, struct group *const *targets,
                       const struct shaped_measure *measure, const struct bytes *values, size_t count)
{
    struct key_probe probes[GROUPS_BATCH];
    size_t present = 0;
    for (size_t i = 0; i < count; i++) {
        if (values[i].data)
            probes[present++] = (struct key_probe){group_cell(targets[i], measure), values[i], 0, NULL};
    }
    if (present == 0)
        return true;
    key_table_hash_all(probes, present);
    return key_table_find_all(probes, present, 0, &groups->memory) == present;
}

bool groups_add_texts(struct groups *groups, struct group *const *targets,
                      const struct shaped_measure *measure, const struct bytes *texts,
                      const int64_t *times_ns, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        void *cell = group_cell(targets[i], measure);
        if (texts[i].data && !(measure->cell == CELL_LEAST_TEXTS
                                   ? least_texts_add(cell, texts[i], &groups->memory)
                                   : timed_text_add(cell, (struct timed_text){texts[i], times_ns[i]},
                                                    measure->cell == CELL_FIRST ? -1 : 1, &groups->memory)))
            return false;
    }
    return true;
}

bool groups_combine(struct groups *groups, struct group *target, const struct group *source)
{
    for (size_t i = 0; i < groups->shape->owner_count; i++) {
        const struct shaped_measure *measure = groups->shape->owners[i];
        if (!cell_types[measure->cell].combine(group_cell(target, measure), group_cell(source, measure),
                                               &groups->memory))
            return false;
    }
    return true;
}

/* `size` is a multiple of 8. */
static void swap_words(void *a, void *b, size_t size)
{
    uint64_t word;
    for (size_t at = 0; at < size; at += sizeof word) {
        memcpy(&word, (char *)a + at, sizeof word);
        memcpy((char *)a + at, (char *)b + at, sizeof word);
        memcpy((char *)b + at, &word, sizeof word);
    }
}

bool groups_merge(struct groups *groups, const struct groups *other)
{
    size_t cell_bytes = groups->shape->cell_bytes;
    struct key_cursor cursor = {0};
    struct key_entry *entries[GROUPS_BATCH] = {0};
    struct key_probe probes[GROUPS_BATCH];
    for (size_t count = GROUPS_BATCH; count == GROUPS_BATCH;) {
        for (count = 0;
             count < GROUPS_BATCH && (entries[count] = key_table_next(&other->table, cell_bytes, &cursor));
             count++)
            probes[count] =
                (struct key_probe){&groups->table, key_entry_key(entries[count]), entries[count]->hash, NULL};
        size_t found = count > 0 ? key_table_find_all(probes, count, cell_bytes, &groups->memory) : 0;
        for (size_t i = 0; i < found; i++) {
            if (!groups_combine(groups, group_of(groups, probes[i].entry), group_of(other, entries[i])))
                return false;
        }
        if (found < count)
            return false;
    }
    return !other->total ||
           (groups_find_total(groups) && groups_combine(groups, groups->total, other->total));
}

bool groups_absorb_group(struct groups *groups, struct group *target, struct group *source)
{
    bool good = true;
    for (size_t i = 0; i < groups->shape->owner_count; i++) {
        const struct shaped_measure *measure = groups->shape->owners[i];
        const struct cell_type *type = &cell_types[measure->cell];
        void *ours = group_cell(target, measure), *theirs = group_cell(source, measure);
        if (type->weight && type->weight(ours) < type->weight(theirs))
            swap_words(ours, theirs, type->size);
        good = good && (measure->cell == CELL_SET
                            ? key_table_absorb(ours, theirs, &(struct key_merger){0}, &groups->memory)
                            : type->combine(ours, theirs, &groups->memory));
        if (type->fini)
            type->fini(theirs, &groups->memory);
    }
    return good;
}

struct absorption {
    struct groups *groups;
    bool has_failed;
};

static void on_shared_keys(void *context, struct key_entry *const *targets, struct key_entry *const *sources,
                           size_t count)
{
    struct absorption *absorption = context;
    struct groups *groups = absorption->groups;
    for (size_t i = 0; i < count + CELL_LEAD; i++) {
        if (i < count && groups->shape->has_heap) {
            group_prefetch_cells(groups->shape, group_of(groups, targets[i]));
            group_prefetch_cells(groups->shape, group_of(groups, sources[i]));
        }
        if (i >= CELL_LEAD)
            absorption->has_failed |= !groups_absorb_group(groups, group_of(groups, targets[i - CELL_LEAD]),
                                                           group_of(groups, sources[i - CELL_LEAD]));
    }
}

/* One reservation pays for both tables from here on, so that cells can pass between them. */
static bool absorb_in_place(struct groups *groups, struct groups *other)
{
    groups->memory.used += other->memory.used;
    groups->memory.reserved.bytes += other->memory.reserved.bytes;
    other->memory.used = other->memory.reserved.bytes = 0;
    if (groups->table.count < other->table.count)
        swap_words(&groups->table, &other->table, sizeof groups->table);
    struct absorption absorption = {groups, false};
    const struct key_merger merger = {groups->shape->cell_bytes, on_shared_keys, &absorption};
    bool done = key_table_absorb(&groups->table, &other->table, &merger, &groups->memory) &&
                (!other->total ||
                 (groups_find_total(groups) && groups_absorb_group(groups, groups->total, other->total)));

    struct groups rest = {groups->shape, other->table, other->total, .memory = groups->memory};
    groups_clear(&rest);
    rest.memory.failure = groups->memory.failure;
    groups->memory = rest.memory;
    other->table = (struct key_table){0};
    other->total = NULL;
    return done && !absorption.has_failed;
}

bool groups_absorb(struct groups *groups, struct groups *other)
{
    bool shares_quota = groups->memory.reserved.quota == other->memory.reserved.quota;
    bool done = shares_quota ? absorb_in_place(groups, other) : groups_merge(groups, other);
    groups_clear(other);
    return done;
}

static bool copy_with_key_part(struct groups *into, const struct groups *from, size_t index,
                               struct bytes text)
{
    struct buffer key = {0};
    struct groups_cursor cursor = {0};
    bool good = true;
    for (const struct group *group; good && (group = groups_next(from, &cursor));) {
        struct bytes rest = group_key(from, group), part;
        buffer_truncate(&key, 0);
        for (size_t i = 0; key_take_part(&rest, &part); i++)
            key_add_part(&key, i == index ? text : part);
        struct group *target = key.failed ? NULL : groups_find(into, buffer_bytes(&key));
        good = target && groups_combine(into, target, group);
    }
    buffer_fini(&key);
    return good;
}

void groups_set_key_part(struct groups *groups, size_t index, struct bytes text)
{
    struct groups *made = groups_new(groups->shape, groups->memory.reserved.quota);
    bool good =
        made && copy_with_key_part(made, groups, index, text) &&
        (!groups->total || (groups_find_total(made) && groups_combine(made, made->total, groups->total)));
    groups_clear(groups);
    if (made)
        (void)groups_absorb(groups, made);
    if (!good)
        group_memory_fail(&groups->memory, GROUPS_NO_MEMORY);
    groups_free(made);
}

void groups_shed_slots(struct groups *groups)
{
    key_table_shed_slots(&groups->table, &groups->memory);
    for (size_t i = 0; i < groups->shape->owner_count; i++) {
        const struct shaped_measure *measure = groups->shape->owners[i];
        struct groups_cursor cursor = {0};
        for (const struct group *group; measure->cell == CELL_SET && (group = groups_next(groups, &cursor));)
            key_table_shed_slots(group_cell(group, measure), &groups->memory);
    }
}

const struct group *groups_next(const struct groups *groups, struct groups_cursor *cursor)
{
    struct key_cursor place = {cursor->chunk, cursor->offset};
    const struct key_entry *entry = key_table_next(&groups->table, groups->shape->cell_bytes, &place);
    *cursor = (struct groups_cursor){place.chunk, place.offset};
    return entry ? group_of(groups, entry) : NULL;
}

struct bytes group_key(const struct groups *groups, const struct group *group)
{
    return key_entry_key((const struct key_entry *)((const char *)group + groups->shape->cell_bytes));
}

void group_prefetch(const struct groups *groups, const struct group *group)
{
    const char *key = (const char *)group + groups->shape->cell_bytes + sizeof(struct key_entry);
    __builtin_prefetch(group);
    __builtin_prefetch(key - 1);
    prefetch_after(key, USUAL_KEY_BYTES);
}

void group_prefetch_cells(const struct group_shape *shape, const struct group *group)
{
    for (size_t i = 0; shape->has_heap && i < shape->owner_count; i++) {
        const struct shaped_measure *measure = shape->owners[i];
        if (cell_types[measure->cell].prefetch)
            cell_types[measure->cell].prefetch(group_cell(group, measure));
    }
}

bool group_number(const struct group *group, const struct shaped_measure *measure, struct number *value)
{
    return cell_types[measure->cell].value(group_cell(group, measure), measure, value);
}

size_t group_texts(const struct group *group, const struct shaped_measure *measure,
                   const struct bytes **texts)
{
    if (measure->cell == CELL_LEAST_TEXTS) {
        const struct least_texts *least = group_cell(group, measure);
        *texts = least->items;
        return least->count;
    }
    *texts = &((const struct timed_text *)group_cell(group, measure))->text;
    return (*texts)->data != NULL;
}

bool group_has_count(const struct group *group, const struct shaped_measure *owner)
{
    const void *cell = group_cell(group, owner);
    return owner->cell == CELL_COUNT ? *(const uint64_t *)cell > 0 : ((const struct counts *)cell)->used > 0;
}
