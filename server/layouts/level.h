/* The many spellings of a level, and where a line of text has one. */
#ifndef HAYRAKE_LAYOUTS_LEVEL_H
#define HAYRAKE_LAYOUTS_LEVEL_H

#include "proto/base/bytes.h"

enum level {
    LEVEL_UNKNOWN = -2, /* it is not understood */
    LEVEL_NONE,         /* it says that the event has no level */
    LEVEL_TRACE,
    LEVEL_DEBUG,
    LEVEL_INFO,
    LEVEL_WARN,
    LEVEL_ERROR,
    LEVEL_FATAL
};

/* The keys and column names that hold a level, the likeliest first. A NULL name ends the list. */
extern const struct level_key {
    const char *name;
    const struct level_scale *scale; /* if the name itself tells how to read a number; or NULL */
} level_keys[];
bool level_is_key(struct bytes name);

/* The value of `_level`, in memory that lasts. NULL `data` below LEVEL_TRACE. */
struct bytes level_name(enum level level);
/* Of a word or a letter. A number is LEVEL_UNKNOWN, since only a scale can tell. */
enum level level_of_word(struct bytes word);

static inline bool is_level_word(struct bytes word)
{
    return level_of_word(word) >= LEVEL_TRACE;
}

/* The level as written among the first `words` words of `text`, or NULL `data`. A level stands out by its
 * capitals or the punctuation around it. If `follows_time`, the first word need not. */
struct bytes level_find(struct bytes text, unsigned words, bool follows_time);

/* The same for a message that may start with a heading of its own, as a program's does in syslog: klog's
 * letter, or a time and then a level. */
struct bytes level_find_in_message(struct bytes line);

/* As in "INFO:     started", "ERROR:root:failed", "[warn] slow" and "info: saved". */
bool level_starts_line(struct bytes line);

#endif
