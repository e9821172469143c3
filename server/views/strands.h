/* The strands that a chart draws. A strand is one combination of the keys other than the time. */
#ifndef HAYRAKE_VIEWS_STRANDS_H
#define HAYRAKE_VIEWS_STRANDS_H

#include "server/result/table.h"

#define STRANDS_MAX 12
#define STRAND_NONE SIZE_MAX

struct strands {
    const struct table *table; /* cut to these strands, if it has the state for that */
    size_t count;              /* of those that are drawn; their places are below this, from the largest */
    uint64_t found_count;      /* in `table`, whose `other_by_period` may hold the sum of more */

    /* Private. */
    struct table *cut;
    size_t most;
    void *tree;
    struct strand *heaviest[STRANDS_MAX + 1]; /* the last is for one that drops out */
    struct buffer identity;
};

/* Chooses the `most` largest by `measure`. False when out of memory; strands_fini() must follow either way.
 */
bool strands_init(struct strands *strands, struct table *table, size_t measure, size_t most);
void strands_fini(struct strands *strands);

/* Adds the keys of a strand, escaped, or "(other)" from the place `count` on. */
void strands_add_label(const struct strands *strands, size_t place, struct buffer *out);

/* Shows `visit` each row with the place of its strand, or STRAND_NONE. The rows of `other_by_period` have the
 * place `count`. False when out of memory. */
typedef void strand_visit(void *context, size_t place, const struct table_row *row);
bool strands_visit(struct strands *strands, strand_visit *visit, void *context);

#endif
