/* How this build differs from a release. Each setting is 0 or 1, and a compiler that is given no flags gets
 * the values of a release, so nothing is loosened by omission. */
#ifndef HAYRAKE_BASE_BUILD_H
#define HAYRAKE_BASE_BUILD_H

/* The Makefile sets this with SANITIZE. */
#ifndef BUILD_HAS_SANITIZER
#define BUILD_HAS_SANITIZER 0
#endif

/* A sanitizer brings an allocator of its own. */
#define BUILD_USES_JEMALLOC (!BUILD_HAS_SANITIZER)

/* Whether a program that is about to exit frees everything first, so that leaks can be found. */
#define BUILD_FREES_AT_EXIT BUILD_HAS_SANITIZER

#endif
