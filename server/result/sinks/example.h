/* One listed event. All that it has beside its place is packed into a body, which reads the same on every
 * machine, so it is kept, stored and passed on without being taken apart. */
#ifndef HAYRAKE_RESULT_SINKS_EXAMPLE_H
#define HAYRAKE_RESULT_SINKS_EXAMPLE_H

#include "proto/query/query.h"
#include "server/result/sinks/position.h"

/* --show N cuts a longer event, and its example says so. */
#define EXAMPLE_MAX_TEXT_BYTES (16 * KIB)

enum example_order {
    ORDER_OF_FILES,
    ORDER_EARLIEST,
    ORDER_LATEST
};

/* Which examples a query keeps, and what each has. */
struct example_rules {
    size_t limit; /* 0 if it lists no events */
    enum example_order order;
    bool is_streamed, cuts_text, has_times, has_levels;
    size_t context;
    struct string_list columns; /* borrowed */
};

/* It borrows from the query. */
struct example_rules example_rules_of(const struct query *query);

/* It borrows all that it points to. */
struct example {
    struct origin origin;
    struct position position;
    struct bytes text; /* without its last line end; empty if it has columns */
    bool is_cut;
    bool is_rest;               /* of an event whose start a tail has shown */
    int64_t time_ns;            /* or TIME_NONE */
    int level;                  /* as layout_level_rank() gives it */
    struct bytes fields;        /* a value for each column */
    struct bytes before, after; /* neighbours, in the order of their file */
};

/* A body is a core, and then, if the rules have a context, the neighbours. */
void example_add_core(struct buffer *out, const struct example_rules *rules, const struct example *example);
void example_add_neighbours(struct buffer *out, struct bytes before, struct bytes after);
void example_add_body(struct buffer *out, const struct example_rules *rules, const struct example *example);
/* Fills all but the origin and the position. */
void example_take_body(struct wire *wire, const struct example_rules *rules, struct example *example);
/* These two have the origin and the position before the body. */
void example_encode(struct buffer *out, const struct example_rules *rules, const struct example *example);
struct example example_decode(struct wire *wire, const struct example_rules *rules);

/* A missing value has NULL `data`, as has one past the last. */
void example_add_field(struct buffer *fields, struct bytes value);
struct bytes example_take_field(struct bytes *fields);

/* An event near an example. It is packed by its distance from that, so it moves with it. */
struct neighbour {
    struct position position;
    struct bytes text;
};

void neighbour_add(struct buffer *list, struct position example, struct neighbour neighbour);
/* False after the last. */
bool neighbour_take(struct bytes *list, struct position example, struct neighbour *neighbour);
size_t neighbour_count(struct bytes list);

/* Streamed examples that follow each other in one content. */
struct example_run {
    struct origin origin;
    uint64_t hole_bytes;   /* to add to each offset */
    bool has_lines;        /* their numbers are known */
    uint64_t lines_before; /* to add to each */
    struct bytes records;
};

/* Starts a record, which a body completes. */
void example_run_add_position(struct buffer *records, struct position position);
/* A whole record, under rules that ask for nothing but the text. */
void example_run_add_text(struct buffer *records, struct position position, struct bytes text);
/* False after the last. */
bool example_run_take(struct example_run *run, const struct example_rules *rules, struct example *example);

#endif
