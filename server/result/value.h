/* What the measures come to, for a row, a group or the total. */
#ifndef HAYRAKE_RESULT_VALUE_H
#define HAYRAKE_RESULT_VALUE_H

#include "server/result/formulas/group_batch.h"
#include "server/result/sinks/schema.h"

struct value {
    enum value_type type;
    union {
        uint64_t count;    /* of a truth, 1 or 0 */
        int128 billionths; /* of a decimal */
        double real;       /* finite */
        int64_t time_ns;   /* since 1970, in UTC */
        struct bytes text; /* any bytes; of a list, a JSON array of strings */
    };
};

static inline struct value value_of_count(uint64_t count)
{
    return (struct value){VALUE_COUNT, .count = count};
}

static inline bool value_has_text(struct value value)
{
    return value.type >= VALUE_TEXT;
}

struct value value_of_number(const struct number *number);

/* Most measures are counts that group_count() can read, which spares them the arithmetic of a number. */
static inline bool value_is_plain_count(const struct schema *schema, size_t measure)
{
    return schema->shape->measures[measure].cell == CELL_COUNT && schema_is_count(schema, measure);
}

/* `group` has the schema's shape. The measure is no formula. */
struct value value_of_group(const struct schema *schema, const struct group *group, size_t measure);
/* Of one group of a batch that is loaded. A text lasts until the next load. */
struct value value_of_node(const struct node *node, struct group_batch *batch, size_t place);

/* For any but a null, a real or a text. */
static inline int128 value_billionths(struct value value)
{
    if (value.type == VALUE_COUNT || value.type == VALUE_TRUTH)
        return (int128)value.count * BILLION;
    return value.type == VALUE_DECIMAL ? value.billionths : value.time_ns;
}

/* Null and a text are 0, and a time is in seconds. */
static inline double value_to_double(struct value value)
{
    if (value.type == VALUE_NULL || value_has_text(value))
        return 0;
    if (value.type == VALUE_COUNT)
        return (double)value.count;
    return value.type == VALUE_REAL ? value.real : (double)value_billionths(value) / BILLION;
}

/* Null is less than any other, and a text than a number. */
int value_compare(struct value a, struct value b);

/* Adds a number as JSON spells it, a time as RFC 3339 in the schema's zone, a text as it is, and nothing for
 * null. */
void value_add_text(struct buffer *out, struct value value, const struct schema *schema);

struct measure_value {
    size_t measure;
    struct value value;
};

/* A value for each measure. Those that say nothing, a count of 0 or a null, take no room. A zeroed list has
 * only such values. It owns their texts. */
struct values {
    struct measure_value *items; /* in the order of the measures */
    size_t count, capacity;
    bool met_limit; /* a regex or a text of a formula did, so some may be wrong */
};

#define VALUES_LIMIT_DETAIL                                                                                  \
    "a --measure could not be worked out, since a regex met its limit or a text was longer than --max-line"

void values_fini(struct values *values);
void values_clear(struct values *values);
/* Whether a copy of `items` holds all that they say. */
bool values_are_plain(const struct values *values);
/* A copy that lies in `room`, which has that size and is aligned, and that is never changed or finished. */
size_t values_copy_size(const struct values *values);
struct values values_copy(const struct values *values, void *room);
/* Each measure is added at most once. If they come out of order, values_sort() must follow. False when out of
 * memory. */
bool values_add(struct values *values, size_t measure, struct value value);
void values_sort(struct values *values);
/* Replaces them with those of a group. A schema with formulas needs a loaded `batch`, which has the group at
 * that `place`. False when out of memory. */
bool values_set_to_group(struct values *values, const struct schema *schema, const struct group *group,
                         struct group_batch *batch, size_t place);
/* The same for a total or the like, whose keys are missing. */
bool values_set_to_total(struct values *values, const struct schema *schema, const struct group *total);
struct value values_get(const struct values *values, const struct schema *schema, size_t measure);

#endif
