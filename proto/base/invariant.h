/* Checks of the program's own state, which stay in release builds. Never for outside input. */
#ifndef HAYRAKE_BASE_INVARIANT_H
#define HAYRAKE_BASE_INVARIANT_H

#include <stdio.h>
#include <stdlib.h>

__attribute__((cold, noreturn)) static inline void invariant_fail(const char *file, int line,
                                                                  const char *condition)
{
    (void)fprintf(stderr, "hayrake: internal error at %s:%d: %s does not hold\n", file, line, condition);
    abort();
}

/* Aborts if `condition` is false, since going on could give a wrong count. */
#define INVARIANT(condition) ((condition) ? (void)0 : invariant_fail(__FILE__, __LINE__, #condition))

#endif
