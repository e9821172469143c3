/* Chooses among the searches for many literals. Runs on any thread. */
#include "server/match/multi_literal.h"

#include <stdlib.h>

#include "server/match/few_literals.h"
#include "server/match/literal_table.h"

_Static_assert(MULTI_LITERAL_SLACK_BYTES >= LITERAL_TABLE_SLACK_BYTES &&
                   MULTI_LITERAL_SLACK_BYTES >= LITERAL_KEY_BYTES,
               "every search has the slack that it needs");

/* If it has neither of the last two, it is `few`. */
struct multi_literal {
    struct literal_list list;
    struct few_literals few;
    struct vectorscan *vectorscan;
    struct literal_table *table;
};

bool multi_literal_preload(struct error *error)
{
    return !vectorscan_is_supported() || vectorscan_load(error);
}

static bool suits_vectorscan(const struct literal_list *list)
{
    return list->count < LITERAL_TABLE_MIN_LITERALS && vectorscan_is_supported();
}

size_t multi_literal_compile_bytes(const struct literal_list *list)
{
    return 2 * list->texts.size + list->count * (suits_vectorscan(list) ? VECTORSCAN_COMPILE_BYTES_PER_LITERAL
                                                                        : LITERAL_TABLE_BYTES_PER_LITERAL);
}

static bool compile(struct multi_literal *search, const struct kernels *kernels, struct error *error)
{
    struct literal_list *list = &search->list;
    if (list->texts.failed || list->entries.failed)
        return error_no_memory(error);
    if (few_literals_suit(list, kernels)) {
        few_literals_init(&search->few, list, kernels);
        return true;
    }
    if (!literal_list_choose_keys(list))
        return error_no_memory(error);
    if (suits_vectorscan(list)) {
        if (!vectorscan_load(error))
            return false;
        search->vectorscan = vectorscan_new(list);
    }
    return search->vectorscan || (search->table = literal_table_new(list)) || error_no_memory(error);
}

struct multi_literal *multi_literal_new(struct literal_list *list, const struct kernels *kernels,
                                        struct error *error)
{
    struct multi_literal *search = calloc(1, sizeof *search);
    if (!search) {
        literal_list_fini(list);
        (void)error_no_memory(error);
        return NULL;
    }
    search->list =
        (struct literal_list){.texts = list->texts, .entries = list->entries, .count = list->count};
    free(list->copies);
    *list = (struct literal_list){0};
    if (compile(search, kernels, error))
        return search;
    multi_literal_free(search);
    return NULL;
}

void multi_literal_free(struct multi_literal *search)
{
    if (!search)
        return;
    vectorscan_free(search->vectorscan);
    literal_table_free(search->table);
    literal_list_fini(&search->list);
    free(search);
}

size_t multi_literal_size_bytes(const struct multi_literal *search)
{
    return sizeof *search + literal_list_size_bytes(&search->list) +
           search->list.count * LITERAL_TABLE_BYTES_PER_LITERAL +
           (search->vectorscan ? vectorscan_size_bytes(search->vectorscan) : 0);
}

bool multi_literal_scratch_init(struct multi_literal_scratch *scratch, const struct multi_literal *search)
{
    scratch->vectorscan = search->vectorscan ? vectorscan_scratch_new(search->vectorscan) : NULL;
    return !search->vectorscan || scratch->vectorscan;
}

void multi_literal_scratch_fini(struct multi_literal_scratch *scratch)
{
    vectorscan_scratch_free(scratch->vectorscan);
}

size_t multi_literal_scratch_size_bytes(const struct multi_literal_scratch *scratch)
{
    return vectorscan_scratch_size_bytes(scratch->vectorscan);
}

bool multi_literal_scan(const struct multi_literal *search, struct multi_literal_scratch *scratch,
                        struct bytes text, literal_hit_fn *on_hit, void *context)
{
    const struct literal_scan scan = {&search->list, text, on_hit, context};
    if (search->vectorscan)
        return vectorscan_scan(search->vectorscan, scratch->vectorscan, &scan);
    if (search->table)
        literal_table_scan(search->table, &scan);
    else
        few_literals_scan(&search->few, &scan);
    return true;
}
