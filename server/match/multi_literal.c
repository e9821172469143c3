/* Vectorscan. Runs on any thread.
 *
 * It tells literals apart by their last eight bytes, and tries those that share them one by one, which makes
 * a list of one domain's addresses a thousand times slower than others. So it is given a key to each literal,
 * the eight bytes that the others share least, and the rest is compared here. */
#include "server/match/multi_literal.h"

#include <hs.h>
#include <stdlib.h>

#include "kernels/literal.h"
#include "server/system/hash.h"
#include "server/system/library.h"

// clang-format off
#define VECTORSCAN_FUNCTIONS(X) \
    X(hs_compile_lit_multi) X(hs_free_compile_error) X(hs_database_size) X(hs_free_database) \
    X(hs_alloc_scratch) X(hs_scratch_size) X(hs_free_scratch) X(hs_scan)
// clang-format on
LIBRARY_DEFINE(vectorscan, "libhs.so.5", VECTORSCAN_FUNCTIONS);

#define KEY_BYTES sizeof(uint64_t)
#define COMPILE_BYTES_PER_LITERAL 2800 /* Vectorscan 5.4.9 takes 250 MB for 100,000 */
#define COPY_SLOTS MIB                 /* several for each entry of the largest list */

struct literal_key {
    uint8_t bytes[KEY_BYTES], size;
    bool caseless;
};

struct listed_literal {
    uint32_t offset, size; /* in the texts */
    uint32_t key_end;      /* in the literal */
    uint32_t id;
    struct literal_key key;
    bool shares_next_key;
};

struct multi_literal {
    hs_database_t *database; /* a key's id is the place in the list of the first entry that has it */
    struct literal_list list;
};

/* The keys, as the parallel arrays that Vectorscan takes. */
struct key_columns {
    const char **texts;
    size_t *sizes;
    unsigned *flags, *ids;
    unsigned count;
};

struct key_scan {
    const struct literal_list *list;
    struct bytes text;
    multi_literal_hit_fn *on_hit;
    void *context;
    uint64_t latest_end;
    bool out_of_order;
};

/* hs_valid_platform() comes too late: without SSE4.2, loading the library is already an illegal instruction.
 */
bool multi_literal_is_supported(void)
{
#if defined(__x86_64__)
    return __builtin_cpu_supports("sse4.2") && __builtin_cpu_supports("popcnt");
#else
    return true;
#endif
}

bool multi_literal_load(struct error *error)
{
    return library_load(&vectorscan_library, error);
}

void literal_list_add(struct literal_list *list, uint32_t id, struct bytes text, bool caseless)
{
    struct listed_literal entry = {(uint32_t)list->texts.size, (uint32_t)text.size, (uint32_t)text.size, id,
                                   .key.caseless = caseless};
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

size_t literal_list_compile_bytes(const struct literal_list *list)
{
    return 2 * list->texts.size + list->count * COMPILE_BYTES_PER_LITERAL;
}

static struct listed_literal *entry_at(const struct literal_list *list, size_t place)
{
    return (struct listed_literal *)list->entries.data + place;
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
        const struct listed_literal *entry = entry_at(list, list->counted);
        struct bytes text = {list->texts.data + entry->offset, entry->size};
        uint8_t *slot = &list->copies[hash_of(text, 0) % COPY_SLOTS];
        *slot = (uint8_t)(*slot + (*slot < LITERAL_LIST_MAX_COPIES));
    }
}

/* Where the uses of a possible key are counted, whatever its case. A clash only makes a key seem worse. */
static size_t slot_of(const uint8_t *key, size_t slot_count)
{
    uint64_t word;
    memcpy(&word, key, sizeof word);
    return ((word | UINT64_C(0x2020202020202020)) * UINT64_C(0x9e3779b97f4a7c15) >> 32) % slot_count;
}

static bool choose_keys(struct literal_list *list)
{
    size_t slot_count = 2 * list->texts.size + 4093;
    uint8_t *uses = calloc(slot_count, 1);
    if (!uses)
        return false;
    for (size_t start = 0; start + KEY_BYTES <= list->texts.size; start++) {
        uint8_t *slot = &uses[slot_of(list->texts.data + start, slot_count)];
        *slot = (uint8_t)(*slot + (*slot < UINT8_MAX));
    }
    for (size_t i = 0; i < list->count; i++) {
        struct listed_literal *entry = entry_at(list, i);
        unsigned fewest = UINT8_MAX;
        for (uint32_t end = KEY_BYTES; end <= entry->size; end++) {
            const uint8_t *key = list->texts.data + entry->offset + end - KEY_BYTES;
            if (key[0] != 0 && uses[slot_of(key, slot_count)] <= fewest) {
                fewest = uses[slot_of(key, slot_count)];
                entry->key_end = end;
            }
        }
        entry->key.size = (uint8_t)(entry->size < KEY_BYTES ? entry->size : KEY_BYTES);
        memcpy(entry->key.bytes, list->texts.data + entry->offset + entry->key_end - entry->key.size,
               entry->key.size);
    }
    free(uses);
    return true;
}

static int compare_keys(const void *first, const void *second)
{
    return memcmp(&((const struct listed_literal *)first)->key, &((const struct listed_literal *)second)->key,
                  sizeof(struct literal_key));
}

/* Vectorscan's compile time and memory climb steeply with copies of one literal. */
static void group_by_key(struct literal_list *list)
{
    qsort(list->entries.data, list->count, sizeof(struct listed_literal), compare_keys);
    for (size_t i = 1; i < list->count; i++)
        entry_at(list, i - 1)->shares_next_key = compare_keys(entry_at(list, i - 1), entry_at(list, i)) == 0;
}

static bool columns_init(struct key_columns *columns, const struct literal_list *list)
{
    columns->count = 0;
    columns->texts = calloc(list->count, sizeof *columns->texts);
    columns->sizes = calloc(list->count, sizeof *columns->sizes);
    columns->flags = calloc(list->count, sizeof *columns->flags);
    columns->ids = calloc(list->count, sizeof *columns->ids);
    if (!columns->texts || !columns->sizes || !columns->flags || !columns->ids)
        return false;
    for (unsigned i = 0; i < list->count; i++) {
        if (i > 0 && entry_at(list, i - 1)->shares_next_key)
            continue;
        const struct literal_key *key = &entry_at(list, i)->key;
        columns->texts[columns->count] = (const char *)key->bytes;
        columns->sizes[columns->count] = key->size;
        columns->flags[columns->count] = key->caseless ? HS_FLAG_CASELESS : 0;
        columns->ids[columns->count++] = i;
    }
    return true;
}

static void columns_fini(struct key_columns *columns)
{
    free(columns->texts);
    free(columns->sizes);
    free(columns->flags);
    free(columns->ids);
}

static hs_database_t *compile(const struct literal_list *list)
{
    /* Any CPU's tables: with AVX2's own, ten common literals took 15% longer on Zen 3. */
    hs_platform_info_t platform = {.tune = HS_TUNE_FAMILY_GENERIC};
    hs_database_t *database = NULL;
    hs_compile_error_t *refusal = NULL;
    struct key_columns columns;
    if (columns_init(&columns, list))
        vectorscan.hs_compile_lit_multi(columns.texts, columns.flags, columns.ids, columns.sizes,
                                        columns.count, HS_MODE_BLOCK, &platform, &database, &refusal);
    vectorscan.hs_free_compile_error(refusal);
    columns_fini(&columns);
    return database;
}

struct multi_literal *multi_literal_new(struct literal_list *list)
{
    if (list->count == 0 || list->texts.failed || list->entries.failed || !choose_keys(list))
        return NULL;
    group_by_key(list);
    struct multi_literal *multi_literal = malloc(sizeof *multi_literal);
    if (!multi_literal || !(multi_literal->database = compile(list))) {
        free(multi_literal);
        return NULL;
    }
    multi_literal->list =
        (struct literal_list){.texts = list->texts, .entries = list->entries, .count = list->count};
    free(list->copies);
    *list = (struct literal_list){0};
    return multi_literal;
}

void multi_literal_free(struct multi_literal *multi_literal)
{
    if (!multi_literal)
        return;
    vectorscan.hs_free_database(multi_literal->database);
    literal_list_fini(&multi_literal->list);
    free(multi_literal);
}

size_t multi_literal_size_bytes(const struct multi_literal *multi_literal)
{
    size_t size = 0;
    vectorscan.hs_database_size(multi_literal->database, &size);
    return size + multi_literal->list.texts.capacity + multi_literal->list.entries.capacity;
}

struct multi_literal_scratch *multi_literal_scratch_new(const struct multi_literal *multi_literal)
{
    hs_scratch_t *scratch = NULL;
    vectorscan.hs_alloc_scratch(multi_literal->database, &scratch);
    return (struct multi_literal_scratch *)scratch;
}

void multi_literal_scratch_free(struct multi_literal_scratch *scratch)
{
    if (scratch)
        vectorscan.hs_free_scratch((hs_scratch_t *)scratch);
}

size_t multi_literal_scratch_size_bytes(const struct multi_literal_scratch *scratch)
{
    size_t size = 0;
    if (scratch)
        vectorscan.hs_scratch_size((const hs_scratch_t *)scratch, &size);
    return size;
}

static bool is_at(const struct literal_list *list, const struct listed_literal *entry, const uint8_t *data)
{
    const uint8_t *literal = list->texts.data + entry->offset;
    if (!entry->key.caseless)
        return memcmp(literal, data, entry->size) == 0;
    for (size_t i = 0; i < entry->size; i++) {
        if (data[i] != literal[i] &&
            !(literal_is_letter(data[i]) && (data[i] ^ LITERAL_CASE_BIT) == literal[i]))
            return false;
    }
    return true;
}

/* Whether to go on. */
static bool try_entry(const struct key_scan *scan, const struct listed_literal *entry, size_t key_end)
{
    size_t end = key_end + (entry->size - entry->key_end);
    if (key_end < entry->key_end || end > scan->text.size ||
        (entry->size > KEY_BYTES && !is_at(scan->list, entry, scan->text.data + end - entry->size)))
        return true;
    return scan->on_hit(scan->context, entry->id, end);
}

/* Non-zero ends the scan. */
static int on_key(unsigned place, unsigned long long start, unsigned long long key_end, unsigned flags,
                  void *context)
{
    (void)start;
    (void)flags;
    struct key_scan *scan = context;
    /* Only assertions are known to disturb the order, but a count would come out short if anything did. */
    if (key_end < scan->latest_end)
        return scan->out_of_order = true;
    scan->latest_end = key_end;

    for (const struct listed_literal *entry = entry_at(scan->list, place);; entry++) {
        if (!try_entry(scan, entry, (size_t)key_end))
            return 1;
        if (!entry->shares_next_key)
            return 0;
    }
}

bool multi_literal_scan(const struct multi_literal *multi_literal, struct multi_literal_scratch *scratch,
                        struct bytes text, multi_literal_hit_fn *on_hit, void *context)
{
    struct key_scan scan = {.list = &multi_literal->list, .text = text, .on_hit = on_hit, .context = context};
    hs_error_t result = vectorscan.hs_scan(multi_literal->database, (const char *)text.data,
                                           (unsigned)text.size + MULTI_LITERAL_SLACK_BYTES / 2, 0,
                                           (hs_scratch_t *)scratch, on_key, &scan);
    return !scan.out_of_order && (result == HS_SUCCESS || result == HS_SCAN_TERMINATED);
}
