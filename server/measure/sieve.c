/* Vectorscan. Runs on any thread. */
#include "server/measure/sieve.h"

#include <hs.h>
#include <stdlib.h>

#include "server/system/library.h"

// clang-format off
#define VECTORSCAN_FUNCTIONS(X) \
    X(hs_compile_lit_multi) X(hs_free_compile_error) \
    X(hs_database_size) X(hs_free_database) X(hs_alloc_scratch) X(hs_free_scratch) X(hs_scratch_size) \
    X(hs_scan)
// clang-format on
LIBRARY_DEFINE(vectorscan, "libhs.so.5", VECTORSCAN_FUNCTIONS);

struct entry {
    size_t offset, size; /* in the list's texts */
    uint32_t id;
    bool caseless;
};

/* A list as the parallel arrays that Vectorscan takes. */
struct columns {
    const char **texts;
    size_t *sizes;
    unsigned *flags, *ids;
};

struct listener {
    sieve_hit_fn *on_hit;
    void *context;
    size_t text_size;
};

bool sieve_load(struct error *error)
{
    return library_load(&vectorscan_library, error);
}

/* hs_valid_platform() comes too late: without SSE4.2, loading the library is already an illegal instruction.
 */
bool sieve_is_supported(void)
{
#if defined(__x86_64__)
    return __builtin_cpu_supports("sse4.2") && __builtin_cpu_supports("popcnt");
#else
    return true;
#endif
}

void sieve_list_add(struct sieve_list *list, uint32_t id, struct bytes text, bool caseless)
{
    struct entry entry = {list->texts.size, text.size, id, caseless};
    buffer_add(&list->texts, text);
    buffer_add(&list->entries, (struct bytes){(const uint8_t *)&entry, sizeof entry});
    list->count++;
}

void sieve_list_fini(struct sieve_list *list)
{
    buffer_fini(&list->texts);
    buffer_fini(&list->entries);
}

static bool columns_init(struct columns *columns, const struct sieve_list *list)
{
    columns->texts = calloc(list->count, sizeof *columns->texts);
    columns->sizes = calloc(list->count, sizeof *columns->sizes);
    columns->flags = calloc(list->count, sizeof *columns->flags);
    columns->ids = calloc(list->count, sizeof *columns->ids);
    if (!columns->texts || !columns->sizes || !columns->flags || !columns->ids)
        return false;
    const struct entry *entries = (const struct entry *)list->entries.data;
    for (size_t i = 0; i < list->count; i++) {
        columns->texts[i] = (const char *)list->texts.data + entries[i].offset;
        columns->sizes[i] = entries[i].size;
        columns->flags[i] = entries[i].caseless ? HS_FLAG_CASELESS : 0;
        columns->ids[i] = entries[i].id;
    }
    return true;
}

static void columns_fini(struct columns *columns)
{
    free(columns->texts);
    free(columns->sizes);
    free(columns->flags);
    free(columns->ids);
}

struct sieve *sieve_new(const struct sieve_list *list)
{
    if (list->count == 0 || list->texts.failed || list->entries.failed)
        return NULL;
    struct columns columns;
    hs_database_t *database = NULL;
    if (columns_init(&columns, list)) {
        hs_compile_error_t *refusal = NULL;
        vectorscan.hs_compile_lit_multi(columns.texts, columns.flags, columns.ids, columns.sizes,
                                        (unsigned)list->count, HS_MODE_BLOCK, NULL, &database, &refusal);
        vectorscan.hs_free_compile_error(refusal);
    }
    columns_fini(&columns);
    return (struct sieve *)database;
}

void sieve_free(struct sieve *sieve)
{
    if (sieve)
        vectorscan.hs_free_database((hs_database_t *)sieve);
}

size_t sieve_size_bytes(const struct sieve *sieve)
{
    size_t size = 0;
    if (sieve)
        vectorscan.hs_database_size((const hs_database_t *)sieve, &size);
    return size;
}

struct sieve_scratch *sieve_scratch_new(const struct sieve *sieve)
{
    hs_scratch_t *scratch = NULL;
    vectorscan.hs_alloc_scratch((const hs_database_t *)sieve, &scratch);
    return (struct sieve_scratch *)scratch;
}

void sieve_scratch_free(struct sieve_scratch *scratch)
{
    if (scratch)
        vectorscan.hs_free_scratch((hs_scratch_t *)scratch);
}

size_t sieve_scratch_size_bytes(const struct sieve_scratch *scratch)
{
    size_t size = 0;
    if (scratch)
        vectorscan.hs_scratch_size((const hs_scratch_t *)scratch, &size);
    return size;
}

static int on_match(unsigned id, unsigned long long start, unsigned long long end, unsigned flags,
                    void *context)
{
    (void)start;
    (void)flags;
    const struct listener *listener = context;
    return end <= listener->text_size && !listener->on_hit(listener->context, id, (size_t)end);
}

bool sieve_scan(const struct sieve *sieve, struct sieve_scratch *scratch, struct bytes text,
                sieve_hit_fn *on_hit, void *context)
{
    struct listener listener = {on_hit, context, text.size};
    hs_error_t result = vectorscan.hs_scan((const hs_database_t *)sieve, (const char *)text.data,
                                           (unsigned)text.size + SIEVE_SLACK_BYTES / 2, 0,
                                           (hs_scratch_t *)scratch, on_match, &listener);
    return result == HS_SUCCESS || result == HS_SCAN_TERMINATED;
}
