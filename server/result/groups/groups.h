/* A table of groups, each with a key and the exact state of every measure. Tables merge in any order, and no
 * value depends on that order. A query without keys has one group, whose key is empty. One thread uses a
 * table at a time, though several may read one.
 *
 * Failure is sticky: a call that fails has added only a part of what it was given, and groups_failure() says
 * why. The table stays sound, so it can still be read, merged and freed. */
#ifndef HAYRAKE_RESULT_GROUPS_GROUPS_H
#define HAYRAKE_RESULT_GROUPS_GROUPS_H

#include "proto/base/number.h"
#include "proto/base/status.h"
#include "server/result/groups/group_memory.h"
#include "server/result/groups/key.h"
#include "server/result/groups/shape.h"

/* The most that the calls on several groups take at once. */
#define GROUPS_BATCH 256

struct groups;
struct group; /* stays where it is until its table is absorbed, absorbs another or is freed */

/* Makes the quota that the tables of one query share: --max-group-memory, under the top quota. */
void groups_quota_init(struct quota *quota, uint64_t limit_bytes);

/* `shape` and `quota`, which may be NULL, outlive the table. NULL when out of memory. */
struct groups *groups_new(const struct group_shape *shape, struct quota *quota);
void groups_free(struct groups *groups);
/* Drops every group, and the failure. */
void groups_clear(struct groups *groups);

enum groups_failure groups_failure(const struct groups *groups);
/* Whether it has none. Otherwise the cause goes to `outcome`. */
bool groups_check(const struct groups *groups, struct outcome *outcome);
size_t groups_count(const struct groups *groups);

/* Adding. */

/* The group of a key (see key.h), which is made if it is new. NULL on failure. */
struct group *groups_find(struct groups *groups, struct bytes key);
/* The same for several keys, whose cache misses then overlap. Returns how many were found before a failure.
 */
size_t groups_find_all(struct groups *groups, const struct bytes *keys, size_t count, struct group **found);
/* Where a shape overlaps, each event is also added once to this group, which no walk shows. NULL on failure.
 */
struct group *groups_find_total(struct groups *groups);

/* For any count, even a sparse one. */
bool groups_add_count(struct groups *groups, struct group *target, const struct shaped_measure *measure,
                      uint64_t count);
/* These take a measure that owns its cell. The first is for a count that is not sparse. */
static inline void group_add_count(struct group *group, const struct shaped_measure *measure, uint64_t count)
{
    *(uint64_t *)((char *)group + measure->offset) += count;
}
/* Adds numbers[i] to targets[i], unless that is NULL. For a sum or a mean, none is huge. */
bool groups_add_numbers(struct groups *groups, struct group *const *targets,
                        const struct shaped_measure *measure, const struct number *numbers, size_t count);
/* Adds values[i] to the distinct values of targets[i], unless its `data` is NULL. */
bool groups_add_values(struct groups *groups, struct group *const *targets,
                       const struct shaped_measure *measure, const struct bytes *values, size_t count);
/* The same for the cells that keep texts. Only the first and the last read `times_ns`. */
bool groups_add_texts(struct groups *groups, struct group *const *targets,
                      const struct shaped_measure *measure, const struct bytes *texts,
                      const int64_t *times_ns, size_t count);

/* Combining. The tables have equal shapes, except that groups_combine() allows another number of keys. */

/* Adds all of `other`, which is left empty. Takes time in proportion to the smaller of the two, if they have
 * the same quota. */
bool groups_absorb(struct groups *groups, struct groups *other);
/* Adds all of `other`, which stays as it is. */
bool groups_merge(struct groups *groups, const struct groups *other);
/* Adds `source`, a group of any table, to `target`, another group, which belongs to `groups`. */
bool groups_combine(struct groups *groups, struct group *target, const struct group *source);
/* Makes `text` part number `index` of every key, which joins the groups that then have the same key. */
void groups_set_key_part(struct groups *groups, size_t index, struct bytes text);
/* Frees what only adding needs, which is about a third of a table. It is made again if more is added. */
void groups_shed_slots(struct groups *groups);

/* Reading. */

/* Zeroed, it is before the first group. */
struct groups_cursor {
    const void *chunk;
    size_t offset;
};
/* The groups in no particular order, and then NULL. */
const struct group *groups_next(const struct groups *groups, struct groups_cursor *cursor);
/* The group of groups_find_total(), or NULL. */
const struct group *groups_total(const struct groups *groups);
struct bytes group_key(const struct groups *groups, const struct group *group);
/* For a group that is soon to be read. The second reads it, and fetches what its cells point to. */
void group_prefetch(const struct groups *groups, const struct group *group);
void group_prefetch_cells(const struct group_shape *shape, const struct group *group);
/* For a CELL_COUNT. */
static inline uint64_t group_count(const struct group *group, const struct shaped_measure *measure)
{
    return *(const uint64_t *)((const char *)group + measure->offset);
}
/* For a cell that keeps no texts. False if the value is null. */
bool group_number(const struct group *group, const struct shaped_measure *measure, struct number *value);
/* For a cell that keeps texts: points to them, and returns their number. */
size_t group_texts(const struct group *group, const struct shaped_measure *measure,
                   const struct bytes **texts);
/* For a count that owns its cell: whether it, or any that shares the cell, is above 0. */
bool group_has_count(const struct group *group, const struct shaped_measure *owner);

/* Storing. The bytes are the same on every machine, apart from the order of groups and of their values. */

/* An estimate. */
uint64_t groups_encoded_bytes(const struct groups *groups);
void groups_encode(const struct groups *groups, struct buffer *out);
/* Takes one encoded table off `in`, which may hold anything, and adds it. Any failure also fails `in`. */
bool groups_decode(struct groups *groups, struct wire *in);

#endif
