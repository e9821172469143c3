/* Compiles that pause. Runs on the daemon's compilers. */
#include "server/execute/plan.h"
#include "tests/faults/switches.h"

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's names */
__typeof__(plan_new_within) __real_plan_new_within, __wrap_plan_new_within;

struct plan *__wrap_plan_new_within(const struct query *query, const struct kernels *kernels,
                                    const struct layout_catalog *catalog, struct compile_limits *limits,
                                    struct error *error)
{
    if (query->patterns.count && switch_get(pause_compiles))
        switch_pause_while_set(&switches->pause_compiles);
    return __real_plan_new_within(query, kernels, catalog, limits, error);
}
/* NOLINTEND(bugprone-reserved-identifier) */
