/* Ranks the values of facets, and works out their figures. Runs on the thread that holds the list. */
#include "server/result/facet_list.h"

#include <stdlib.h>

#include "proto/base/digits.h"

const char *const facet_figure_names[FACET_FIGURES] = {"min", "p50", "p90", "p99", "max"};

void facet_list_fini(struct facet_list *list)
{
    buffer_fini(&list->facets);
    buffer_fini(&list->values);
    text_arena_fini(&list->texts);
}

bool facet_list_add_value(struct facet_list *list, struct facet_value value)
{
    value.text = text_arena_copy(&list->texts, value.text);
    buffer_add(&list->values, (struct bytes){(const uint8_t *)&value, sizeof value});
    return value.text.data && !list->values.failed;
}

bool facet_list_add(struct facet_list *list, struct listed_facet facet)
{
    size_t count = facet_list_count(list);
    const struct listed_facet *last = count > 0 ? facet_list_get(list, count - 1) : NULL;
    facet.first_value = last ? last->first_value + last->value_count : 0;
    facet.value_count = list->values.size / sizeof(struct facet_value) - facet.first_value;
    facet.field = text_arena_copy(&list->texts, facet.field);
    buffer_add(&list->facets, (struct bytes){(const uint8_t *)&facet, sizeof facet});
    return facet.field.data && !list->facets.failed;
}

/* The commonest first, and then by their bytes. */
static int compare_values(const void *left, const void *right)
{
    const struct facet_value *a = left, *b = right;
    return a->events != b->events ? compare_numbers(b->events, a->events) : bytes_compare(a->text, b->text);
}

/* Returns how many of them stay. */
static size_t keep_top(struct buffer *values, uint64_t top)
{
    size_t count = values->size / sizeof(struct facet_value);
    if (count > 1)
        qsort(values->data, count, sizeof(struct facet_value), compare_values);
    count = count < top ? count : top;
    buffer_truncate(values, count * sizeof(struct facet_value));
    return count;
}

/* The candidates are cut back whenever they have doubled, and the last that stayed then rules out most
 * others. */
static bool add_values(struct facet_list *list, const struct facet *facet, uint64_t top)
{
    struct buffer best = {0};
    struct facet_value least = {0};
    struct key_cursor cursor = {0};
    for (const struct key_entry *entry;
         (entry = key_table_next(&facet->values, sizeof(struct facet_count), &cursor));) {
        struct facet_value value = {key_entry_key(entry), facet_count_of(entry)->events};
        if (compare_values(&value, &least) < 0)
            buffer_add(&best, (struct bytes){(const uint8_t *)&value, sizeof value});
        if (best.size / sizeof value / 2 > top)
            least = ((const struct facet_value *)(const void *)best.data)[keep_top(&best, top) - 1];
    }
    bool good = !best.failed;
    for (size_t i = 0, count = keep_top(&best, top); good && i < count; i++)
        good = facet_list_add_value(list, ((const struct facet_value *)(const void *)best.data)[i]);
    buffer_fini(&best);
    return good;
}

/* A range of numbers that may be in different units, or may have been misread, would mislead. */
static void set_figures(struct listed_facet *listed, const struct facet *facet)
{
    static const uint32_t percents[FACET_FIGURES] = {[FIGURE_P50] = 50, [FIGURE_P90] = 90, [FIGURE_P99] = 99};
    const struct facet_numbers *numbers = &facet->numbers;
    if (numbers->count <= facet->events / 2 || (numbers->has_duration && numbers->has_bare_number) ||
        numbers->may_mislead)
        return;
    listed->numbers = numbers->count;
    listed->is_in_seconds = numbers->has_duration;
    listed->figures[FIGURE_MIN] = value_of_number(&numbers->min);
    listed->figures[FIGURE_MAX] = value_of_number(&numbers->max);
    for (enum facet_figure figure = FIGURE_P50; figure < FIGURE_MAX; figure++) {
        double real = 0;
        (void)buckets_percentile(&numbers->buckets, percents[figure] * (STATISTIC_FULL_RANK / 100), &real);
        struct number number = number_of_real(real);
        listed->figures[figure] = value_of_number(&number);
    }
}

static int compare_facets(const void *left, const void *right)
{
    const struct listed_facet *a = left, *b = right;
    if (a->events != b->events)
        return compare_numbers(b->events, a->events);
    int order = bytes_start_with(a->field, bytes_of("_")) - bytes_start_with(b->field, bytes_of("_"));
    return order ? order : bytes_compare(a->field, b->field);
}

bool facet_list_make(struct facet_list *list, struct facets *facets, uint64_t top)
{
    facets_trim(facets, 0);
    struct key_cursor cursor = {0};
    for (struct facet *facet; (facet = facets_next(facets, &cursor));) {
        struct listed_facet listed = {facet->name, facet->events,
                                      .distinct = facet->has_too_many ? FACET_TOO_MANY : facet->values.count};
        facet_read_numbers(facets, facet);
        set_figures(&listed, facet);
        if (facet->events > 0 && (!add_values(list, facet, top) || !facet_list_add(list, listed)))
            return false;
    }
    if (facet_list_count(list) > 1)
        qsort(list->facets.data, facet_list_count(list), sizeof(struct listed_facet), compare_facets);
    return true;
}
