/* The many spellings of a level, and where a line of text has one. */
#ifndef HAYRAKE_EVENTS_LAYOUTS_LEVEL_H
#define HAYRAKE_EVENTS_LAYOUTS_LEVEL_H

#include "proto/base/bytes.h"

/* The keys and column names that hold a level, the likeliest first. NULL ends the list. */
extern const char *const level_keys[];
bool level_is_key(struct bytes name);

/* The value of `_level` for a word, a letter or a number, in memory that lasts. NULL `data` if none. */
struct bytes level_name(struct bytes spelling);
/* The same, with a number read on Python's scale. */
struct bytes level_name_for_python(struct bytes spelling);

/* Whether it is a whole number. */
bool level_read_number(struct bytes spelling, uint64_t *number);

/* Whether only Python writes level_keys[rank - 1]. Rank 0 is no key. */
static inline bool level_key_is_pythons(unsigned rank)
{
    return rank == 3 || rank == 4;
}

struct bytes level_of_priority(uint64_t syslog_priority);

/* The level as written among the first `words` words of `text`, or NULL `data`. A level stands out by its
 * capitals or the punctuation around it. If `follows_time`, the first word need not. */
struct bytes level_find(struct bytes text, unsigned words, bool follows_time);

/* The same for a message that may start with a heading of its own, as a program's does in syslog: klog's
 * letter, or a time and then a level. */
struct bytes level_find_in_message(struct bytes line);

#endif
