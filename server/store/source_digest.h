/* What keeps one build from being served the answers of another. */
#ifndef HAYRAKE_STORE_SOURCE_DIGEST_H
#define HAYRAKE_STORE_SOURCE_DIGEST_H

/* It changes with any source file that the two programs share, so nobody has to remember that a parser was
 * corrected. */
extern const char source_digest[];

#endif
