/* Tells what a key in a log, or the name of a column, is wanted for. */
#ifndef HAYRAKE_EVENTS_LAYOUTS_KEYS_H
#define HAYRAKE_EVENTS_LAYOUTS_KEYS_H

#include "server/events/layouts/words.h"

/* What `_time`, `_level` and `_template` are made from. Several keys may offer each. */
enum key_role {
    ROLE_NONE,
    ROLE_TIME,
    ROLE_DATE, /* the time's first half, where a log has the clock under another key */
    ROLE_LEVEL,
    ROLE_MESSAGE,
    ROLE_END
};

/* The keys that tell on which scale an event's level is, where that is a number. */
enum scale_sign {
    SIGN_NONE,
    SIGN_LEVEL,
    SIGN_PYTHON,
    SIGN_PID,
    SIGN_HOSTNAME,
    SIGN_VERSION,
    SIGN_TIME
};

#define NO_FIELD UINT8_MAX

struct key_target {
    bool is_wanted;
    uint8_t field; /* in the plan, or NO_FIELD */
    uint8_t role;
    uint8_t rank; /* of the keys that an event has for a role, the one of the lowest rank counts */
    uint8_t sign;
};

#define NO_TARGET ((struct key_target){.field = NO_FIELD})

#define KEYS_MAX 160
#define KEY_SLOTS 512

/* A zeroed table is empty. The names are borrowed. */
struct keys {
    size_t count;
    struct key {
        struct bytes name;
        struct key_target target;
    } keys[KEYS_MAX];
    uint8_t slots[KEY_SLOTS]; /* an index in `keys`, plus one */
};

/* A name is added as a field at most once. */
void keys_add_field(struct keys *keys, struct bytes name, size_t field);
void keys_add_role(struct keys *keys, struct bytes name, enum key_role role, unsigned rank);
void keys_add_sign(struct keys *keys, struct bytes name, enum scale_sign sign);

/* The key of a role or a sign matches in any letter case, unless it has a capital itself. */
bool keys_role_matches(struct bytes key, struct bytes name);

/* The slot is chosen without regard to case. The table is fixed by the query, so a log cannot crowd it. */
static inline size_t keys_first_slot(struct bytes name)
{
    if (name.size == 0)
        return 0;
    return (name.size * 61 + (name.data[0] | 0x20U) * 23 + (name.data[name.size - 1] | 0x20U)) % KEY_SLOTS;
}

struct key_target keys_search(const struct keys *keys, struct bytes name);

static inline struct key_target keys_find(const struct keys *keys, struct bytes name)
{
    return keys->slots[keys_first_slot(name)] ? keys_search(keys, name) : NO_TARGET;
}

#endif
