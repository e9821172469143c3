/* The many spellings of a level, and where a line of text has one. */
#ifndef HAYRAKE_EVENTS_LAYOUTS_LEVEL_H
#define HAYRAKE_EVENTS_LAYOUTS_LEVEL_H

#include "proto/base/bytes.h"

/* The value of `_level` for a word, a letter or a number, in memory that lasts. NULL `data` if none. */
struct bytes level_name(struct bytes spelling);
struct bytes level_of_priority(uint64_t syslog_priority);

/* The level as written among the first `words` words of `text`, or NULL `data`. A level stands out by its
 * capitals or the punctuation around it. If `follows_time`, the first word need not. */
struct bytes level_find(struct bytes text, unsigned words, bool follows_time);

#endif
