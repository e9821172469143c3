/* Allocations that fail. A release build replaces the functions for the whole process, so the libraries'
 * allocations fail too. A sanitizer has replaced them already, so there only the project's calls are wrapped.
 */
#include <dlfcn.h>
#include <errno.h>
#include <stdbool.h>
#include <stddef.h>

#include "proto/base/build.h"
#include "tests/faults/switches.h"

/* The ends of the program's own code, from the linker. */
extern const char __executable_start[], etext[]; /* NOLINT(bugprone-reserved-identifier) */

static bool must_fail(const char *caller)
{
    if (switch_get(spare_libraries) && (caller < __executable_start || caller >= etext))
        return false;
    uint64_t number = switch_count(allocations);
    if (number < switch_get(fail_first) || number > switch_get(fail_last))
        return false;
    (void)switch_count(faults);
    errno = ENOMEM;
    return true;
}

/* NOLINTBEGIN(bugprone-macro-parentheses, bugprone-reserved-identifier): lists, and the linker's names */
#if !BUILD_HAS_SANITIZER
#define FAULTY(name, parameters, arguments)                                                                  \
    void *name parameters;                                                                                   \
    void *name parameters                                                                                    \
    {                                                                                                        \
        static __typeof__(name) *_Atomic real;                                                               \
        if (!real)                                                                                           \
            real = dlsym(RTLD_NEXT, #name);                                                                  \
        return must_fail(__builtin_return_address(0)) ? NULL : real arguments;                               \
    }
#else
#define FAULTY(name, parameters, arguments)                                                                  \
    void *__real_##name parameters, *__wrap_##name parameters;                                               \
    void *__wrap_##name parameters                                                                           \
    {                                                                                                        \
        return must_fail(__builtin_return_address(0)) ? NULL : __real_##name arguments;                      \
    }
/* In a release build the C library passes this one on to realloc(). */
FAULTY(reallocarray, (void *old, size_t count, size_t size), (old, count, size))
#endif

FAULTY(malloc, (size_t size), (size))
FAULTY(calloc, (size_t count, size_t size), (count, size))
FAULTY(realloc, (void *old, size_t size), (old, size))
FAULTY(aligned_alloc, (size_t alignment, size_t size), (alignment, size))
/* NOLINTEND(bugprone-macro-parentheses, bugprone-reserved-identifier) */
