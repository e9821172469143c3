/* Colours an event's lines for a terminal: its level, and what the query looked for. One thread uses a
 * highlighter at a time. */
#ifndef HAYRAKE_VIEWS_HIGHLIGHT_H
#define HAYRAKE_VIEWS_HIGHLIGHT_H

#include "proto/query/query.h"
#include "server/match/regex.h"

#define HIGHLIGHT_MAX_REGEXES 64
#define HIGHLIGHT_END "\033[m"

/* A zeroed one marks no matches. */
struct highlighter {
    size_t count;
    struct regex *regexes[HIGHLIGHT_MAX_REGEXES];
    struct regex_scratch *scratch;
};

/* What cannot be compiled is simply not marked. */
void highlighter_init(struct highlighter *highlighter, const struct query *query);
void highlighter_fini(struct highlighter *highlighter);

/* What starts the colour of a level, which may be negative for none. */
const char *highlight_of_level(int level);
/* The first word of the line that names the level. It is empty if there is none. */
struct bytes highlight_find_level(struct bytes line, int level);
/* Adds a line, escaped. `level_word` is a part of it, or is empty. */
void highlight_add_line(struct buffer *out, struct highlighter *highlighter, struct bytes line,
                        struct bytes level_word, int level);

#endif
