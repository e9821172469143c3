/* What a measure comes to, for a row, a group or the total. */
#ifndef HAYRAKE_RESULT_VALUE_H
#define HAYRAKE_RESULT_VALUE_H

#include "proto/base/buffer.h"

/* A decimal counts in billionths. */
#define DECIMAL_SCALE 1000000000

enum value_type {
    VALUE_NULL, /* there was nothing to measure */
    VALUE_COUNT,
    VALUE_DECIMAL,
    VALUE_REAL,
    VALUE_TIME
};

struct value {
    enum value_type type;
    union {
        uint64_t count;
        __int128 decimal;
        double real;     /* finite */
        int64_t time_ns; /* since 1970, in UTC */
    };
};

static inline struct value value_of_count(uint64_t count)
{
    return (struct value){VALUE_COUNT, .count = count};
}

/* Null is 0, and a time is in seconds. */
double value_to_double(struct value value);
bool value_is_zero_or_null(struct value value);
/* Null is less than any other. */
int value_compare(struct value a, struct value b);

/* Adds a count, a decimal or a real as JSON spells it, with no more digits than it needs. */
void value_add_number(struct buffer *out, struct value value);
/* The reverse, for a whole `text`. A number with at most nine decimals and no exponent stays exact. */
bool value_parse_number(struct bytes text, struct value *value);

#endif
