/* A small table with linear probing, filled once and then only read. */
#include "server/events/layouts/keys.h"

#include "server/system/invariant.h"

static void add(struct keys *keys, struct bytes name, struct key_target target)
{
    INVARIANT(keys->count < KEYS_MAX);
    size_t slot = keys_first_slot(name);
    while (keys->slots[slot])
        slot = (slot + 1) % KEY_SLOTS;
    keys->keys[keys->count++] = (struct key){name, target};
    keys->slots[slot] = (uint8_t)keys->count;
}

void keys_add_field(struct keys *keys, struct bytes name, size_t field)
{
    add(keys, name, (struct key_target){.is_wanted = true, .field = (uint8_t)field});
}

void keys_add_role(struct keys *keys, struct bytes name, enum key_role role, unsigned rank)
{
    add(keys, name, (struct key_target){true, NO_FIELD, (uint8_t)role, (uint8_t)rank, SIGN_NONE});
}

void keys_add_sign(struct keys *keys, struct bytes name, enum scale_sign sign)
{
    add(keys, name, (struct key_target){.is_wanted = true, .field = NO_FIELD, .sign = (uint8_t)sign});
}

bool keys_role_matches(struct bytes key, struct bytes name)
{
    if (key.size != name.size)
        return false;
    for (size_t i = 0; i < key.size; i++)
        if (key.data[i] != name.data[i] && key.data[i] != ascii_lower(name.data[i]))
            return false;
    return true;
}

/* Entries of one name are met in the order in which they were added, and the first role counts. */
struct key_target keys_search(const struct keys *keys, struct bytes name)
{
    struct key_target found = NO_TARGET;
    for (size_t slot = keys_first_slot(name); keys->slots[slot]; slot = (slot + 1) % KEY_SLOTS) {
        const struct key *key = &keys->keys[keys->slots[slot] - 1];
        bool is_field = key->target.field != NO_FIELD;
        if (is_field ? !bytes_equal(key->name, name) : !keys_role_matches(key->name, name))
            continue;
        found.is_wanted = true;
        if (is_field) {
            found.field = key->target.field;
        } else if (key->target.sign != SIGN_NONE) {
            found.sign = key->target.sign;
        } else if (found.role == ROLE_NONE) {
            found.role = key->target.role;
            found.rank = key->target.rank;
        }
    }
    return found;
}
