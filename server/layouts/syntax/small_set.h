/* A set of the numbers below 256, such as bytes or the names of a description. */
#ifndef HAYRAKE_LAYOUTS_SYNTAX_SMALL_SET_H
#define HAYRAKE_LAYOUTS_SYNTAX_SMALL_SET_H

#include "proto/base/bytes.h"

struct small_set {
    uint64_t words[4];
};

static inline void small_set_add(struct small_set *set, uint8_t member)
{
    set->words[member / 64] |= UINT64_C(1) << member % 64;
}

static inline bool small_set_has(const struct small_set *set, uint8_t member)
{
    return set->words[member / 64] >> member % 64 & 1;
}

static inline bool small_sets_meet(const struct small_set *a, const struct small_set *b)
{
    return (a->words[0] & b->words[0]) | (a->words[1] & b->words[1]) | (a->words[2] & b->words[2]) |
           (a->words[3] & b->words[3]);
}

static inline bool small_set_covers(const struct small_set *all, const struct small_set *some)
{
    return !((some->words[0] & ~all->words[0]) | (some->words[1] & ~all->words[1]) |
             (some->words[2] & ~all->words[2]) | (some->words[3] & ~all->words[3]));
}

#endif
