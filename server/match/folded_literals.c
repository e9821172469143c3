/* Searches folded text, and finds the matches' places in the original. Runs on any thread. */
#include "server/match/folded_literals.h"

#include <stdlib.h>

#define PART_BYTES (32 * KIB)
/* A part reaches this far into the next. A letter's other case is at most three times as long. */
#define OVERLAP_BYTES (3 * (size_t)FOLDED_LITERAL_MAX_BYTES)

struct folded_scratch {
    uint8_t folded[PART_BYTES + OVERLAP_BYTES];
    struct fold_lag lags[(PART_BYTES + OVERLAP_BYTES) / 2];
    size_t lag_count;

    /* During a scan. */
    const uint8_t *sizes;
    size_t part_start;
    folded_hit_fn *on_hit;
    void *context;
};

void folded_literals_fini(struct folded_literals *literals)
{
    case_folding_free(literals->folding);
    literal_list_fini(&literals->list);
    buffer_fini(&literals->sizes);
    multi_literal_free(literals->search);
}

size_t folded_literals_size_bytes(const struct folded_literals *literals)
{
    return (literals->folding ? CASE_FOLDING_BYTES : 0) + literal_list_size_bytes(&literals->list) +
           literals->sizes.capacity + (literals->search ? multi_literal_size_bytes(literals->search) : 0);
}

bool folded_literals_add(struct folded_literals *literals, uint32_t id, struct bytes text,
                         struct error *error)
{
    if ((!literals->folding && !(literals->folding = case_folding_new(error))) ||
        !case_folding_learn(literals->folding, text, error))
        return false;
    uint8_t folded[FOLDED_LITERAL_MAX_BYTES];
    struct fold_lag lags[FOLDED_LITERAL_MAX_BYTES / 2];
    size_t lag_count, size = case_folding_apply(literals->folding, text, folded, lags, &lag_count);
    literal_list_add(&literals->list, id, (struct bytes){folded, size}, true);
    while (literals->sizes.size <= id && !literals->sizes.failed)
        buffer_add_byte(&literals->sizes, (uint8_t)size);
    return !literals->sizes.failed || error_no_memory(error);
}

bool folded_literals_compile(struct folded_literals *literals, const struct kernels *kernels,
                             struct error *error)
{
    return literals->list.count == 0 ||
           (literals->search = multi_literal_new(&literals->list, kernels, error));
}

struct folded_scratch *folded_scratch_new(void)
{
    return calloc(1, sizeof(struct folded_scratch));
}

size_t folded_scratch_size_bytes(const struct folded_scratch *scratch)
{
    return scratch ? sizeof *scratch : 0;
}

/* In the part, from a place between two characters of its folded form. */
static size_t original_place(const struct folded_scratch *scratch, size_t place)
{
    size_t low = 0, high = scratch->lag_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (scratch->lags[middle].folded_end <= place)
            low = middle + 1;
        else
            high = middle;
    }
    return place + (low > 0 ? scratch->lags[low - 1].bytes : 0);
}

static bool on_folded_hit(void *context, uint32_t id, size_t end)
{
    struct folded_scratch *scratch = context;
    size_t start = original_place(scratch, end - scratch->sizes[id]);
    if (start >= PART_BYTES)
        return true;
    struct match_range match = {scratch->part_start + start,
                                scratch->part_start + original_place(scratch, end)};
    return scratch->on_hit(scratch->context, id, match);
}

void folded_literals_scan(const struct folded_literals *literals, struct folded_scratch *scratch,
                          struct bytes text, folded_hit_fn *on_hit, void *context)
{
    scratch->sizes = literals->sizes.data;
    scratch->on_hit = on_hit;
    scratch->context = context;
    for (size_t start = 0; start < text.size; start += PART_BYTES) {
        struct bytes part = bytes_first(bytes_after(text, start), PART_BYTES + OVERLAP_BYTES);
        size_t size =
            case_folding_apply(literals->folding, part, scratch->folded, scratch->lags, &scratch->lag_count);
        scratch->part_start = start;
        if (!multi_literal_scan(literals->search, (struct bytes){scratch->folded, size}, on_folded_hit,
                                scratch))
            return;
    }
}
