/* What the measures come to, for a row, a group or the total. */
#ifndef HAYRAKE_RESULT_VALUE_H
#define HAYRAKE_RESULT_VALUE_H

#include "server/result/groups/groups.h"
#include "server/result/sinks/schema.h"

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
        int128 billionths; /* of a decimal */
        double real;       /* finite */
        int64_t time_ns;   /* since 1970, in UTC */
    };
};

static inline struct value value_of_count(uint64_t count)
{
    return (struct value){VALUE_COUNT, .count = count};
}

struct value value_of_number(const struct number *number);
/* `group` belongs to `groups`, which have the schema's shape. */
struct value value_of_group(const struct schema *schema, const struct groups *groups,
                            const struct group *group, size_t measure);

/* Null is 0, and a time is in seconds. */
double value_to_double(struct value value);
/* Null is less than any other. */
int value_compare(struct value a, struct value b);

/* Adds a number as JSON spells it, a time as RFC 3339 in the schema's zone, and nothing for null. */
void value_add_text(struct buffer *out, struct value value, const struct schema *schema);

struct measure_value {
    size_t measure;
    struct value value;
};

/* A value for each measure. Those that say nothing, a count of 0 or a null, take no room. A zeroed list has
 * only such values. */
struct values {
    struct measure_value *items; /* in the order of the measures */
    size_t count, capacity;
};

void values_fini(struct values *values);
/* Each measure is added at most once. If they come out of order, values_sort() must follow. False when out of
 * memory. */
bool values_add(struct values *values, const struct schema *schema, size_t measure, struct value value);
void values_sort(struct values *values);
/* Replaces them with those of a group. False when out of memory. */
bool values_set_to_group(struct values *values, const struct schema *schema, const struct groups *groups,
                         const struct group *group);
struct value values_get(const struct values *values, const struct schema *schema, size_t measure);

#endif
