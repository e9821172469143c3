/* All that has been counted of a span, a row, a shard or a whole run. Aggregates of one schema merge in any
 * order, and their encoding reads the same on every machine, so the engine, the cache, shards and daemons
 * only move and merge them. Its cost follows what was counted, and not the number of measures. One thread
 * uses an aggregate at a time.
 *
 * Failure is sticky, and aggregate_check() reports it. */
#ifndef HAYRAKE_RESULT_AGGREGATE_H
#define HAYRAKE_RESULT_AGGREGATE_H

#include "proto/base/status.h"
#include "server/result/condition_checks.h"
#include "server/result/field_checks.h"
#include "server/result/sinks/examples.h"
#include "server/result/value.h"
#include "server/result/warnings.h"

struct aggregate;
struct state_type;

/* How the events of one row were read, which is what judging its doubts needs. Zeroed in a total. */
struct row_reading {
    bool has_events;
    bool has_no_levels; /* its layout is known to have none */
    char free_text[32]; /* the name of its layout if that names no fields of its own; else empty */
    uint64_t events, chosen_events; /* the second are those that passed --where, if times are read */
};

/* `schema` and `quota`, which bounds its groups and may be NULL, outlive it. NULL when out of memory. */
struct aggregate *aggregate_new(const struct schema *schema, struct quota *quota);
void aggregate_free(struct aggregate *aggregate);
void aggregate_clear(struct aggregate *aggregate);

/* Whether nothing was lost. If something was, the cause goes to `outcome`. */
bool aggregate_check(const struct aggregate *aggregate, struct outcome *outcome);

/* The measures of a query that reads no events. */
void aggregate_add_count(struct aggregate *aggregate, size_t measure, uint64_t count);
uint64_t aggregate_count(const struct aggregate *aggregate, size_t measure);

/* All the measures of a query that reads events, whether or not it has keys. NULL for any other query, and
 * with --no-count. */
struct groups *aggregate_groups(const struct aggregate *aggregate);
/* NULL unless the query lists events. */
struct examples *aggregate_examples(const struct aggregate *aggregate);
/* The state of any sink, or NULL if the query wants none with that type. */
void *aggregate_state(const struct aggregate *aggregate, const struct state_type *type);

/* Its other parts, to add to or to read. */
struct warnings *aggregate_warnings(struct aggregate *aggregate);
struct field_checks *aggregate_field_checks(struct aggregate *aggregate);
struct condition_checks *aggregate_condition_checks(struct aggregate *aggregate);
struct row_reading *aggregate_reading(struct aggregate *aggregate);

/* Says that the bytes of the content from `start` to `end` hold that many newlines. It follows the warnings
 * and examples of those bytes, whose lines are numbered from `start`. A line keeps a number only if the
 * extents before it reach back to 0. */
void aggregate_add_extent(struct aggregate *aggregate, uint64_t start, uint64_t end, uint64_t newlines);

/* For a finished row: drops the numbers of the lines that the extents do not reach. */
void aggregate_settle_lines(struct aggregate *row);
/* For a finished row whose offsets count from the start of `text`: makes them those of the content. */
void aggregate_put_after_hole(struct aggregate *row, struct byte_range text);

/* Joins two parts of one row, or two totals. `other` is left empty. These three return false if they lost
 * some of it. */
bool aggregate_absorb(struct aggregate *aggregate, struct aggregate *other);
/* Adds a finished row, which is left empty, to a total. */
bool aggregate_absorb_row(struct aggregate *total, struct aggregate *row, const struct origin *origin);
/* Moves only the groups, which need no origin. It takes time in proportion to the smaller of the two. */
bool aggregate_absorb_groups(struct aggregate *aggregate, struct aggregate *other);

/* Marks a total as that of one daemon, which has that `place` among them: in the origins of its warnings and
 * examples, and in the key `_server` of its groups. */
void aggregate_set_server(struct aggregate *total, struct bytes server, size_t place);

/* Replaces `values` with what the measures come to over all groups. False when out of memory. */
bool aggregate_values(const struct aggregate *aggregate, struct values *values);

/* Failure, the aggregate's own included, shows in `out->failed`. */
void aggregate_encode(const struct aggregate *aggregate, struct buffer *out);
/* The same without counts, groups and checks of conditions. It adds nothing if there is nothing else. */
void aggregate_encode_notes(const struct aggregate *aggregate, struct buffer *out);
/* An encoding of an empty aggregate that is not itself empty. */
void aggregate_encode_nothing(struct buffer *out);
/* Into an empty aggregate. `encoded` may hold anything; no bytes are an empty aggregate. False if it is not
 * an encoding for this schema. */
bool aggregate_decode(struct aggregate *aggregate, struct bytes encoded);

#endif
