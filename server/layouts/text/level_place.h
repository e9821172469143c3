/* Where the lines of one free text have their levels, as its sample shows. */
#ifndef HAYRAKE_LAYOUTS_TEXT_LEVEL_PLACE_H
#define HAYRAKE_LAYOUTS_TEXT_LEVEL_PLACE_H

#include "server/layouts/scan/sample.h"

struct level_place {
    /* How many words are searched. None are if the lines have a letter or a sign that may be the level, since
     * a word in a message would pass for it. */
    unsigned words;
    /* If most lines have it in one word: which, from 1, and what it looks like. Else 0. */
    unsigned word;
    uint8_t before, after; /* a space for none */
    bool is_in_capitals;
};

/* Words are counted after a line's time, unless `times` is NULL. `usual_words` are searched, unless most
 * lines have their level only further on. */
struct level_place level_place_of(const struct sample *sample, const struct time_profile *times,
                                  unsigned usual_words);

/* For a text in which level_find() has found none: the word that stands where levels do and looks like one,
 * known or not. Else NULL `data`. */
struct bytes level_at_place(const struct level_place *place, struct bytes text);

#endif
