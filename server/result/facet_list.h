/* The result of --facets: each field with its commonest values. One thread uses a list at a time. */
#ifndef HAYRAKE_RESULT_FACET_LIST_H
#define HAYRAKE_RESULT_FACET_LIST_H

#include "server/layouts/syntax/arena.h"
#include "server/result/sinks/facets.h"
#include "server/result/value.h"

#define FACET_DEFAULT_VALUES 5
#define FACET_TOO_MANY UINT64_MAX

enum facet_figure {
    FIGURE_MIN,
    FIGURE_P50,
    FIGURE_P90,
    FIGURE_P99,
    FIGURE_MAX,
    FACET_FIGURES
};
extern const char *const facet_figure_names[FACET_FIGURES];

struct facet_value {
    struct bytes text;
    uint64_t events;
};

struct listed_facet {
    struct bytes field;
    uint64_t events;
    uint64_t distinct;               /* or FACET_TOO_MANY */
    size_t first_value, value_count; /* in its list */

    /* 0 unless most of its values are numbers, all of one kind. */
    uint64_t numbers;
    bool is_in_seconds; /* they are durations */
    struct value figures[FACET_FIGURES];
};

/* A zeroed list is empty. */
struct facet_list {
    struct buffer facets, values;
    struct text_arena texts;
};

/* The fields that most events have come first, and each has its `top` values. False when out of memory. */
bool facet_list_make(struct facet_list *list, struct facets *facets, uint64_t top);
void facet_list_fini(struct facet_list *list);

/* These copy their texts. A facet follows its values. False when out of memory. */
bool facet_list_add_value(struct facet_list *list, struct facet_value value);
bool facet_list_add(struct facet_list *list, struct listed_facet facet);

static inline size_t facet_list_count(const struct facet_list *list)
{
    return list->facets.size / sizeof(struct listed_facet);
}

static inline const struct listed_facet *facet_list_get(const struct facet_list *list, size_t index)
{
    return (const struct listed_facet *)(const void *)list->facets.data + index;
}

static inline const struct facet_value *facet_list_value(const struct facet_list *list,
                                                         const struct listed_facet *facet, size_t index)
{
    return (const struct facet_value *)(const void *)list->values.data + facet->first_value + index;
}

#endif
