/* The state of --facets: for every field, how often it has each value, and what its numbers come to. Which
 * fields and values are given up depends only on all that was added, so facets merge in any order. One thread
 * uses them at a time. */
#ifndef HAYRAKE_RESULT_SINKS_FACETS_H
#define HAYRAKE_RESULT_SINKS_FACETS_H

#include "proto/base/number.h"
#include "server/result/groups/buckets.h"
#include "server/result/groups/key_table.h"

/* A field with more values, or with more text in them, keeps only its numbers. */
#define FACET_MAX_VALUES 100000
#define FACET_MAX_TEXT_BYTES (32 * MIB)
/* With more, those with the shortest names are kept. Keys that are really data tend to be long. */
#define FACETS_MAX_FIELDS 1000
#define FACET_RECENT_VALUES 64

struct facet_numbers {
    uint64_t count;
    bool has_duration, has_bare_number;
    bool may_mislead; /* a value was not understood, so there will be no figures, and no more are read */
    struct number min, max;
    struct buckets buckets;
};

/* The payload of a value. Its number is read once for all its events. */
struct facet_count {
    uint64_t events;
    uint64_t unread; /* of those: not yet in the facet's numbers */
};

/* The payload of a field's name. */
struct facet {
    struct bytes name;
    uint64_t events;
    bool has_too_many; /* so `values` is empty */
    struct key_table values;
    uint64_t text_bytes;
    struct facet_numbers numbers;

    /* For the sink. */
    struct facet *follower; /* the field that came next last time */
    uint64_t last_event;
    struct key_entry *recent[FACET_RECENT_VALUES]; /* some of its values, by a quick hash */
};

struct facets {
    struct key_table names;
    struct buffer last_name; /* if some were given up: the longest that was kept */
    bool has_more;
    struct facet *first; /* for the sink, as are a facet's last members */
    uint64_t event_number;
    struct group_memory memory;
};

/* Adds it if it is new. NULL if there is no place for it. */
struct facet *facets_find(struct facets *facets, struct bytes name);
/* Gives up the fields that are too many, unless they are fewer than `slack`. The others may move. */
void facets_trim(struct facets *facets, size_t slack);
/* NULL after the last. */
struct facet *facets_next(const struct facets *facets, struct key_cursor *cursor);

/* The table of each probe is the `values` of a facet. With `counts` NULL, each is one event with an unread
 * number. Returns how many were added before memory ran out. */
size_t facets_add_values(struct facets *facets, struct key_probe *probes, const struct facet_count *counts,
                         size_t count);
void facet_add_number(struct facets *facets, struct facet *facet, struct bytes value, bool has_decimal_comma,
                      uint64_t events);
/* Brings its numbers up to date with its values. */
void facet_read_numbers(struct facets *facets, struct facet *facet);

static inline struct facet_count *facet_count_of(const struct key_entry *value)
{
    return (struct facet_count *)(void *)value - 1;
}

struct state_type;
extern const struct state_type facets_state;

#endif
