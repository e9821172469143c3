/* Vectorscan, which is given the keys of a list of literals. Runs on any thread. */
#include "server/match/vectorscan.h"

#include <hs.h>
#include <stdlib.h>

#include "server/system/library.h"

// clang-format off
#define VECTORSCAN_FUNCTIONS(X) \
    X(hs_compile_lit_multi) X(hs_free_compile_error) X(hs_database_size) X(hs_free_database) \
    X(hs_alloc_scratch) X(hs_scratch_size) X(hs_free_scratch) X(hs_scan)
// clang-format on
LIBRARY_DEFINE(hs, "libhs.so.5", VECTORSCAN_FUNCTIONS);

struct vectorscan {
    hs_database_t *database; /* a key's id is its place among the different keys */
    uint32_t firsts[];       /* for each key, the first entry that has it; and then the number of entries */
};

/* The different keys, as the parallel arrays that Vectorscan takes. */
struct key_columns {
    const char **texts;
    size_t *sizes;
    unsigned *flags, *ids;
    unsigned count;
};

struct key_scan {
    const struct vectorscan *search;
    const struct literal_scan *scan;
    uint64_t latest_end;
    bool out_of_order;
};

/* hs_valid_platform() comes too late: without SSE4.2, loading the library is already an illegal instruction.
 */
bool vectorscan_is_supported(void)
{
#if defined(__x86_64__)
    return __builtin_cpu_supports("sse4.2") && __builtin_cpu_supports("popcnt");
#else
    return true;
#endif
}

bool vectorscan_load(struct error *error)
{
    return library_load(&hs_library, error);
}

static int compare_keys(const void *first, const void *second, void *list)
{
    const struct listed_literal *a = first, *b = second;
    int order = bytes_compare((struct bytes){literal_list_key(list, a), a->key_size},
                              (struct bytes){literal_list_key(list, b), b->key_size});
    return order != 0 ? order : a->caseless - b->caseless;
}

/* Vectorscan's compile time and memory climb steeply with copies of one literal, so each key is given once.
 */
static bool columns_init(struct key_columns *columns, struct literal_list *list, uint32_t *firsts)
{
    columns->count = 0;
    columns->texts = calloc(list->count, sizeof *columns->texts);
    columns->sizes = calloc(list->count, sizeof *columns->sizes);
    columns->flags = calloc(list->count, sizeof *columns->flags);
    columns->ids = calloc(list->count, sizeof *columns->ids);
    if (!columns->texts || !columns->sizes || !columns->flags || !columns->ids)
        return false;
    qsort_r(list->entries.data, list->count, sizeof(struct listed_literal), compare_keys, list);
    for (uint32_t i = 0; i < list->count; i++) {
        const struct listed_literal *entry = literal_list_entry(list, i);
        if (i > 0 && compare_keys(entry - 1, entry, list) == 0)
            continue;
        unsigned key = columns->count++;
        columns->texts[key] = (const char *)literal_list_key(list, entry);
        columns->sizes[key] = entry->key_size;
        columns->flags[key] = entry->caseless ? HS_FLAG_CASELESS : 0;
        columns->ids[key] = key;
        firsts[key] = i;
    }
    firsts[columns->count] = (uint32_t)list->count;
    return true;
}

static void columns_fini(struct key_columns *columns)
{
    free(columns->texts);
    free(columns->sizes);
    free(columns->flags);
    free(columns->ids);
}

struct vectorscan *vectorscan_new(struct literal_list *list)
{
    struct vectorscan *search = calloc(1, sizeof *search + (list->count + 1) * sizeof search->firsts[0]);
    if (!search)
        return NULL;
    /* Any CPU's tables: with AVX2's own, ten common literals took 15% longer on Zen 3. */
    hs_platform_info_t platform = {.tune = HS_TUNE_FAMILY_GENERIC};
    hs_compile_error_t *refusal = NULL;
    struct key_columns columns;
    if (columns_init(&columns, list, search->firsts))
        hs.hs_compile_lit_multi(columns.texts, columns.flags, columns.ids, columns.sizes, columns.count,
                                HS_MODE_BLOCK, &platform, &search->database, &refusal);
    hs.hs_free_compile_error(refusal);
    columns_fini(&columns);
    if (search->database)
        return search;
    free(search);
    return NULL;
}

void vectorscan_free(struct vectorscan *search)
{
    if (search)
        hs.hs_free_database(search->database);
    free(search);
}

size_t vectorscan_size_bytes(const struct vectorscan *search)
{
    size_t size = 0;
    hs.hs_database_size(search->database, &size);
    return size;
}

struct vectorscan_scratch *vectorscan_scratch_new(const struct vectorscan *search)
{
    hs_scratch_t *scratch = NULL;
    hs.hs_alloc_scratch(search->database, &scratch);
    return (struct vectorscan_scratch *)scratch;
}

void vectorscan_scratch_free(struct vectorscan_scratch *scratch)
{
    if (scratch)
        hs.hs_free_scratch((hs_scratch_t *)scratch);
}

size_t vectorscan_scratch_size_bytes(const struct vectorscan_scratch *scratch)
{
    size_t size = 0;
    if (scratch)
        hs.hs_scratch_size((const hs_scratch_t *)scratch, &size);
    return size;
}

/* Non-zero ends the scan. */
static int on_key(unsigned key, unsigned long long start, unsigned long long key_end, unsigned flags,
                  void *context)
{
    (void)start;
    (void)flags;
    struct key_scan *pass = context;
    /* Only assertions are known to disturb the order, but a count would come out short if anything did. */
    if (key_end < pass->latest_end)
        return pass->out_of_order = true;
    pass->latest_end = key_end;

    for (size_t place = pass->search->firsts[key]; place < pass->search->firsts[key + 1]; place++) {
        const struct listed_literal *entry = literal_list_entry(pass->scan->list, place);
        if (!literal_scan_try(pass->scan, entry, (size_t)key_end - entry->key_size))
            return 1;
    }
    return 0;
}

bool vectorscan_scan(const struct vectorscan *search, struct vectorscan_scratch *scratch,
                     const struct literal_scan *scan)
{
    struct key_scan pass = {.search = search, .scan = scan};
    hs_error_t result = hs.hs_scan(search->database, (const char *)scan->text.data,
                                   (unsigned)scan->text.size + VECTORSCAN_SLACK_BYTES / 2, 0,
                                   (hs_scratch_t *)scratch, on_key, &pass);
    return !pass.out_of_order && (result == HS_SUCCESS || result == HS_SCAN_TERMINATED);
}
