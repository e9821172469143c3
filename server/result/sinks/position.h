/* Where a warning or an example comes from: its row, and its position in that row's content. */
#ifndef HAYRAKE_RESULT_SINKS_POSITION_H
#define HAYRAKE_RESULT_SINKS_POSITION_H

#include "proto/base/wire.h"

/* In the decoded content. A zeroed position is nowhere in particular. */
struct position {
    bool is_known;
    uint64_t offset;
    /* From 1, or 0 if lines were not counted. Whoever counts one span of a content numbers the lines from
     * that span's start, and aggregate_add_extent() later makes the number that of the whole content. */
    uint64_t line;
};

static inline struct position position_at(uint64_t offset, uint64_t line)
{
    return (struct position){true, offset, line};
}

/* An unknown position comes last. */
int position_compare(struct position a, struct position b);
void position_encode(struct position position, struct buffer *out);
struct position position_decode(struct wire *wire);

/* A row's name, and its place among the rows. A zeroed origin stands for the row in hand. */
struct origin {
    uint64_t order;      /* of the file in the walk */
    uint64_t sequence;   /* orders the members of an archive */
    struct bytes path;   /* data is NULL for the row in hand */
    struct bytes member; /* data is NULL unless the row is an archive member */
    struct bytes server; /* data is NULL unless the result is of several daemons */
};

int origin_compare(const struct origin *a, const struct origin *b);
/* Makes `copy`, which is zeroed or an earlier copy, own the same names. False when out of memory. */
bool origin_copy(struct origin *copy, const struct origin *origin);
/* For a copy: names the daemon, which has that `place` in a fleet. False when out of memory. */
bool origin_set_server(struct origin *copy, struct bytes server, size_t place);
/* For a copy. */
void origin_fini(struct origin *copy);
void origin_encode(const struct origin *origin, struct buffer *out);
/* The names lie in the input. */
struct origin origin_decode(struct wire *wire);
/* Adds "[SERVER:]PATH[:MEMBER]", escaped. A row that stands for a daemon has only the first. */
void origin_add_name(struct buffer *out, const struct origin *origin);

#endif
