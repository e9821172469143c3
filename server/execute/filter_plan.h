/* The conditions of --where, compiled. Built by one thread, then only read. */
#ifndef HAYRAKE_EXECUTE_FILTER_PLAN_H
#define HAYRAKE_EXECUTE_FILTER_PLAN_H

#include "proto/base/ip_range.h"
#include "proto/base/number.h"
#include "proto/query/query.h"
#include "server/execute/fields.h"
#include "server/match/search.h"

struct test {
    enum test_kind {
        TEST_LINES, /* `search`, on the event's lines */
        TEST_TEXT,
        TEST_ADDRESS, /* `text`, or an address in `range` */
        TEST_SEARCH,
        TEST_NUMBER,
        TEST_LEVEL
    } kind;
    size_t field;     /* FIELD_NONE for TEST_LINES */
    bool is_negated;  /* != and !~ */
    bool is_doubted;  /* it is negated and looks like a mistake, so the result says if it left nothing out */
    bool is_on_level; /* its field is `_level`, or may be a part of it */
    /* Whether a number or a level passes when it is below, equal to and above the condition's. */
    bool passes[3];

    struct bytes text;  /* as it was written */
    bool requires_text; /* a value that passes holds `text` */
    struct search *search;
    struct number number;
    bool is_duration; /* `number` was written with a unit, and is in seconds */
    struct ip_range range;
    bool is_range; /* and no single address */
    int level;
};

/* A zeroed plan is empty. */
struct filter_plan {
    struct test *tests;
    size_t count;
    struct string_list texts;
};

/* Adds the conditions' fields and named groups to `fields`, which already has those of the patterns.
 * filter_plan_fini() follows either way. */
bool filter_plan_init(struct filter_plan *plan, const struct query *query, struct fields *fields,
                      const struct kernels *kernels, struct error *error);
void filter_plan_fini(struct filter_plan *plan);
size_t filter_plan_size_bytes(const struct filter_plan *plan);

#endif
