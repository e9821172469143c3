/* Finds a query's words in Latin-1, where it would have matched them in UTF-8. Accents can be so rare that
 * the start of a file does not show its encoding. A query in ASCII has no such words, and costs nothing. One
 * thread makes a list, and it is only read after that. */
#ifndef HAYRAKE_EXECUTE_LEGACY_WORDS_H
#define HAYRAKE_EXECUTE_LEGACY_WORDS_H

#include "proto/query/query.h"

/* Each costs a pass of memchr(). */
#define LEGACY_WORDS_MAX 4
#define LEGACY_WORD_REACH 3
#define LEGACY_WORD_BYTES (2 * LEGACY_WORD_REACH + 1)

struct legacy_words {
    size_t count;
    /* One letter outside ASCII, at `place`, with the ASCII letters next to it. */
    struct legacy_word {
        uint8_t text[LEGACY_WORD_BYTES];
        size_t size, place;
    } items[LEGACY_WORDS_MAX];
};

/* `words` is zeroed. */
void legacy_words_init(struct legacy_words *words, const struct query *query);

/* The last bytes that were searched, in which a word may have started. It is zeroed where a search starts. */
struct legacy_search {
    uint8_t last[LEGACY_WORD_BYTES];
};

/* Searches the next bytes. A word is found once a byte follows it, so the end takes a newline. */
bool legacy_words_occur(const struct legacy_words *words, struct legacy_search *search, struct bytes data);

#endif
