/* A small table with chains, filled once and then only read. */
#include "server/layouts/scan/keys.h"

#include "proto/base/array.h"

/* A name goes on inside a value at no more than so many of its dots and brackets. */
#define MOST_REACHES 32

void keys_fini(struct keys *keys)
{
    free(keys->entries);
}

void keys_clear(struct keys *keys)
{
    keys->count = 0;
    memset(keys->chains, 0, sizeof keys->chains);
    keys->prints = (struct key_prints){0};
    memset(keys->endings, 0, sizeof keys->endings);
}

/* A key may end at any dot of a name, and any byte may follow its closing quote or equals sign. */
static void add_print(struct key_prints *prints, struct bytes key)
{
    uint8_t bucket = (uint8_t)(1U << (key.size > 0 ? key.data[0] % 8 : 0));
    bool may_have_ended = false;
    for (size_t place = 0; place < KEY_PRINT_BYTES; place++) {
        uint8_t *entries = prints->buckets[place];
        for (size_t i = 0; may_have_ended && i < sizeof *prints->buckets; i++)
            entries[i] |= bucket;
        if (place < key.size)
            entries[key.data[place] % 16] |= bucket;
        if (place >= key.size || key.data[place] == '.') {
            entries['"' % 16] |= bucket;
            entries['=' % 16] |= bucket;
            may_have_ended = true;
        }
    }
}

static void add(struct keys *keys, struct key key)
{
    if (!ARRAY_RESERVE(keys->entries, keys->capacity, keys->count + 1)) {
        keys->failed = true;
        return;
    }
    uint16_t *chain = &keys->chains[keys_chain(key.name)];
    key.target.is_wanted = true;
    key.next = *chain;
    keys->entries[keys->count++] = key;
    *chain = (uint16_t)keys->count;
    keys->entries[keys->count - 1].whole = keys_search(keys, key.name);
    if (key.name.size > 0)
        keys->endings[end_of(key.name)[-1] % 32] |=
            key.name.size > 1 ? UINT32_C(1) << end_of(key.name)[-2] % 32 : UINT32_MAX;
    for (size_t start = 0; start <= key.name.size; start++)
        if (start == 0 || key.name.data[start - 1] == '.')
            add_print(&keys->prints, bytes_after(key.name, start));
}

void keys_add(struct keys *keys, struct bytes name, struct key_target target)
{
    if (!keys_find(keys, name).slot && keys_find(keys, name).field == NO_FIELD) {
        for (size_t size = 1, reaches = 0; size < name.size && reaches < MOST_REACHES; size++) {
            if (name.data[size] != '.' && name.data[size] != '[')
                continue;
            struct key_target outer = {.field = NO_FIELD, .reach = (uint16_t)(keys->count + 1)};
            add(keys, (struct key){.name = bytes_first(name, size), .target = outer, .inner = name});
            reaches++;
        }
    }
    add(keys, (struct key){.name = name, .target = target});
}

void keys_add_role(struct keys *keys, struct bytes name, enum key_role role, unsigned rank)
{
    struct key_target target = {.field = NO_FIELD, .role = (uint8_t)role, .rank = (uint8_t)rank};
    add(keys, (struct key){.name = name, .target = target});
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

/* The newest entry is met first. Of several roles, that of the lowest rank counts. */
struct key_target keys_search(const struct keys *keys, struct bytes name)
{
    struct key_target found = NO_TARGET;
    for (size_t at = keys->chains[keys_chain(name)]; at; at = keys->entries[at - 1].next) {
        const struct key *key = &keys->entries[at - 1];
        bool is_role = key->target.role != ROLE_NONE;
        if (is_role ? !keys_role_matches(key->name, name) : !bytes_equal(key->name, name))
            continue;
        found.is_wanted = true;
        found.field &= key->target.field;
        found.slot |= key->target.slot;
        found.reach = found.reach ? found.reach : key->target.reach;
        if (is_role && (found.role == ROLE_NONE || key->target.rank <= found.rank)) {
            found.role = key->target.role;
            found.rank = key->target.rank;
        }
    }
    return found;
}
