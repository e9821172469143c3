/* Tells what a key in a log, or the name of a column, is wanted for. */
#ifndef HAYRAKE_LAYOUTS_SCAN_KEYS_H
#define HAYRAKE_LAYOUTS_SCAN_KEYS_H

#include "kernels/key_index.h"
#include "server/layouts/syntax/words.h"

/* What `_time`, `_level` and the hidden fields are made from. Several keys may offer each. */
enum key_role {
    ROLE_NONE,
    ROLE_TIME,
    ROLE_DATE, /* the time's first half, where a log has the clock under another key */
    ROLE_LEVEL,
    ROLE_MESSAGE,
    ROLE_PATH,
    ROLE_AGENT,
    ROLE_EXCEPTION_TYPE,
    ROLE_STACK_TRACE,
    ROLE_END
};

#define NO_FIELD UINT8_MAX
/* Slots are numbered from 1 to below this. */
#define KEY_SLOTS 64

struct key_target {
    bool is_wanted;
    uint8_t field; /* in the plan, or NO_FIELD */
    uint8_t role;
    uint8_t rank;   /* of the keys that an event has for a role, the one of the lowest rank counts */
    uint16_t slot;  /* in which a description's rules find its value, or 0 */
    uint16_t reach; /* if some wanted name goes on inside its value: the first such entry, from 1; or 0 */
};

#define NO_TARGET ((struct key_target){.field = NO_FIELD})

#define KEY_CHAINS 256

/* A zeroed table is empty. The names are borrowed. */
struct keys {
    size_t count, capacity;
    struct key {
        struct bytes name;
        struct key_target target;
        struct key_target whole; /* what keys_search() gives for `name`, while this is first in its chain */
        struct bytes inner;      /* with `target.reach`: the wanted name, of which `name` is the start */
        uint16_t next;           /* in its chain, from 1; or 0 */
    } * entries;
    uint16_t chains[KEY_CHAINS];
    struct key_prints prints; /* of every key that a name may have among its parts */
    uint32_t endings[32];     /* see keys_may_end_at() */
    bool failed;              /* memory ran out */
};

void keys_fini(struct keys *keys);
void keys_clear(struct keys *keys);

/* A name is added as a field, or with a slot, at most once. Both reach into arrays and JSON text. */
void keys_add(struct keys *keys, struct bytes name, struct key_target target);
void keys_add_role(struct keys *keys, struct bytes name, enum key_role role, unsigned rank);

/* The key of a role matches in any letter case, unless it has a capital itself. */
bool keys_role_matches(struct bytes key, struct bytes name);

/* The chain is chosen without regard to case. The table is fixed by the query, so a log cannot crowd it. */
static inline size_t keys_chain(struct bytes name)
{
    if (name.size == 0)
        return 0;
    return (name.size * 61 + (name.data[0] | 0x20U) * 23 + (name.data[name.size - 1] | 0x20U)) % KEY_CHAINS;
}

struct key_target keys_search(const struct keys *keys, struct bytes name);

/* The target may be in `room`. Passing it by its address spares a loop the shifts that take it apart. */
ALWAYS_INLINE const struct key_target *keys_find_at(const struct keys *keys, struct bytes name,
                                                    struct key_target *room)
{
    static const struct key_target none = {.field = NO_FIELD};
    size_t first = keys->chains[keys_chain(name)];
    if (!first)
        return &none;
    const struct key *key = &keys->entries[first - 1];
    if (LIKELY(short_bytes_equal(key->name, name)))
        return &key->whole;
    *room = keys_search(keys, name);
    return room;
}

static inline struct key_target keys_find(const struct keys *keys, struct bytes name)
{
    return *keys_find_at(keys, name, &(struct key_target){0});
}

/* False if no name ends with the two bytes before `end`, by their low five bits. A name of one byte may
 * follow any. */
static inline bool keys_may_end_at(const struct keys *keys, const uint8_t *end)
{
    return keys->endings[end[-1] % 32] >> end[-2] % 32 & 1;
}

/* Whether `name` is the key, or goes on inside its value. */
static inline bool keys_lead_to(struct bytes key, struct bytes name)
{
    return bytes_start_with(name, key) &&
           (name.size == key.size || byte_is_one_of(name.data[key.size], ".["));
}

#endif
