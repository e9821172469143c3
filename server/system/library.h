/* Shared libraries loaded at first use. Linking them all would cost every run several milliseconds, which is
 * longer than most counts take.
 *
 *     #define ZSTD_FUNCTIONS(X) X(ZSTD_createDCtx) X(ZSTD_freeDCtx)
 *     LIBRARY_DEFINE(zstd, "libzstd.so.1", ZSTD_FUNCTIONS);
 *
 *     if (library_load(&zstd_library, &error))
 *         context = zstd.ZSTD_createDCtx();
 */
#ifndef HAYRAKE_SYSTEM_LIBRARY_H
#define HAYRAKE_SYSTEM_LIBRARY_H

#include <stdatomic.h>

#include "proto/base/error.h"

struct library {
    const char *soname;
    const char *const *names; /* NULL ends it */
    void *table;              /* a function pointer for each name */
    atomic_bool loaded;
};

/* The names are expanded first, since some headers define theirs as macros. */
#define LIBRARY_QUOTE(name) #name
#define LIBRARY_NAME(name) LIBRARY_QUOTE(name),
#define LIBRARY_POINTER(name) __typeof__(name) *(name);

#define LIBRARY_DEFINE(table, soname, FUNCTIONS)                                                             \
    static struct {                                                                                          \
        FUNCTIONS(LIBRARY_POINTER)                                                                           \
    }(table);                                                                                                \
    static const char *const table##_names[] = {FUNCTIONS(LIBRARY_NAME) NULL};                               \
    static struct library table##_library = {soname, table##_names, &(table), false}

/* From any thread; one atomic load once it has succeeded. The library stays loaded. */
bool library_load(struct library *library, struct error *error);

#endif
