/* The many spellings of a level, and where a line of text has one. */
#ifndef HAYRAKE_LAYOUTS_SCAN_LEVEL_H
#define HAYRAKE_LAYOUTS_SCAN_LEVEL_H

#include "proto/base/bytes.h"
#include "proto/base/error.h"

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

/* ---- Scales, for the levels of a library or a log that are numbers or words of its own ---- */

struct level_step {
    int32_t low, high;
    enum level level;
    struct bytes word; /* in place of the numbers, if it is not empty */
};

struct level_scale {
    const char *name;
    const struct level_step *steps;
    size_t count;
    const struct level_scale *next; /* for what this one lacks, or NULL */
};

/* The places in level_scales of those that the code refers to. */
enum {
    SCALE_SYSLOG,
    SCALE_PYTHON,
    SCALE_OTEL
};
extern const struct level_scale level_scales[];

/* NULL, with a list of the names in `error`, if there is none. */
const struct level_scale *level_scale_named(struct bytes name, struct error *error);

/* LEVEL_UNKNOWN if `scale`, which may be NULL, does not have it. */
enum level level_on_scale(const struct level_scale *scale, struct bytes value);

/* A whole number, perhaps with a minus. */
bool level_read_number(struct bytes value, int32_t *number);

#endif
