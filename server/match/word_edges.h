/* What -w means for a literal that is not ASCII: no letter, mark or digit of any script may touch it. */
#ifndef HAYRAKE_MATCH_WORD_EDGES_H
#define HAYRAKE_MATCH_WORD_EDGES_H

#include "server/match/regex.h"

/* Matches a subject that is one such character. NULL on failure. */
struct regex *word_character_new(struct error *error);

/* Whether such a character, ASCII aside, touches `match`. The rules of regex_find() apply. */
enum regex_result word_character_touches(const struct regex *word_character, struct regex_scratch *scratch,
                                         struct stop *stop, struct bytes text, struct match_range match);

#endif
