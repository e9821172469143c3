/* Lists of literals, and their keys. Runs on the thread that makes the plan. */
#include "server/match/literal_list.h"

#include <stdlib.h>

#include "server/system/hash.h"

#define COPY_SLOTS MIB /* several for each entry of the largest list */

void literal_list_add(struct literal_list *list, uint32_t id, struct bytes text, bool caseless)
{
    struct listed_literal entry = {(uint32_t)list->texts.size, (uint32_t)text.size, id, .caseless = caseless};
    buffer_add(&list->texts, text);
    buffer_add(&list->entries, (struct bytes){(const uint8_t *)&entry, sizeof entry});
    list->count++;
}

void literal_list_fini(struct literal_list *list)
{
    buffer_fini(&list->texts);
    buffer_fini(&list->entries);
    free(list->copies);
    *list = (struct literal_list){0};
}

size_t literal_list_size_bytes(const struct literal_list *list)
{
    return list->texts.capacity + list->entries.capacity + (list->copies ? COPY_SLOTS : 0);
}

unsigned literal_list_copies(const struct literal_list *list, struct bytes text)
{
    return list->copies ? list->copies[hash_of(text, 0) % COPY_SLOTS] : 0;
}

void literal_list_count_copies(struct literal_list *list)
{
    if (!list->copies && !(list->copies = calloc(COPY_SLOTS, 1)))
        list->entries.failed = true;
    for (; list->counted < list->count && !list->texts.failed && !list->entries.failed; list->counted++) {
        const struct listed_literal *entry = literal_list_entry(list, list->counted);
        struct bytes text = {list->texts.data + entry->offset, entry->size};
        uint8_t *slot = &list->copies[hash_of(text, 0) % COPY_SLOTS];
        *slot = (uint8_t)(*slot + (*slot < LITERAL_LIST_MAX_COPIES));
    }
}

/* Where the uses of a possible key are counted, whatever its case. A clash only makes a key seem worse. */
static size_t slot_of(const uint8_t *key, size_t slot_count)
{
    return ((literal_word_at(key) | LITERAL_CASE_BITS) * UINT64_C(0x9e3779b97f4a7c15) >> 32) % slot_count;
}

bool literal_list_choose_keys(struct literal_list *list)
{
    size_t slot_count = 2 * list->texts.size + 4093;
    uint8_t *uses = calloc(slot_count, 1);
    if (!uses)
        return false;
    for (size_t start = 0; start + LITERAL_KEY_BYTES <= list->texts.size; start++) {
        uint8_t *slot = &uses[slot_of(list->texts.data + start, slot_count)];
        *slot = (uint8_t)(*slot + (*slot < UINT8_MAX));
    }
    for (size_t i = 0; i < list->count; i++) {
        struct listed_literal *entry = literal_list_entry(list, i);
        unsigned fewest = UINT8_MAX;
        for (uint32_t start = 0; start + LITERAL_KEY_BYTES <= entry->size; start++) {
            const uint8_t *key = list->texts.data + entry->offset + start;
            if (key[0] != 0 && uses[slot_of(key, slot_count)] <= fewest) {
                fewest = uses[slot_of(key, slot_count)];
                entry->key_start = start;
            }
        }
        entry->key_size = (uint8_t)(entry->size < LITERAL_KEY_BYTES ? entry->size : LITERAL_KEY_BYTES);
    }
    free(uses);
    return true;
}

/* Rare bytes make a good key, unless other literals hold them too: then they are common in what is searched.
 */
static uint64_t key_cost(const struct literal_list *list, const struct listed_literal *entry, uint32_t start)
{
    const uint8_t *key = list->texts.data + entry->offset + start;
    uint64_t cost = 1, uses = 0;
    for (size_t i = 0; i < entry->key_size; i++)
        cost *= 1 + literal_byte_frequency(
                        entry->caseless && literal_is_letter(key[i]) ? key[i] | LITERAL_CASE_BIT : key[i]);
    for (size_t i = 0; i < list->count; i++) {
        const struct listed_literal *other = literal_list_entry(list, i);
        uses += memmem(list->texts.data + other->offset, other->size, key, entry->key_size) != NULL;
    }
    return uses << 32 | cost;
}

void literal_list_choose_rare_keys(struct literal_list *list, size_t key_size)
{
    for (size_t i = 0; i < list->count; i++) {
        struct listed_literal *entry = literal_list_entry(list, i);
        entry->key_size = (uint8_t)(entry->size < key_size ? entry->size : key_size);
        uint64_t lowest = UINT64_MAX;
        for (uint32_t start = 0; start + entry->key_size <= entry->size; start++) {
            uint64_t cost = key_cost(list, entry, start);
            if (cost < lowest) {
                lowest = cost;
                entry->key_start = start;
            }
        }
    }
}
