/* Turns the terms of a query's expressions into nodes, and finds the mistakes that their syntax does not
 * show. The calls that give a node give NULL on failure. */
#ifndef HAYRAKE_EXPRESSION_LOWERING_H
#define HAYRAKE_EXPRESSION_LOWERING_H

#include "server/expression/tree.h"

struct lowering {
    struct tree *tree;
    const struct expression *expression;
    struct error *error; /* its mark is under the innermost term that is wrong */

    /* Only where the expression is about groups: gives the node of a name, or of a call of a function of a
     * group. */
    const struct node *(*of_group)(struct lowering *lowering, const struct term *term);
    void *context;
    bool meets_duration; /* the term in hand is compared with, or added to, a duration such as 2s */

    bool is_blamed; /* the error has its option and its mark */
};

/* It converts the node, unless `type` is TYPE_NONE. */
const struct node *lower_term(struct lowering *lowering, const struct term *term, enum column_type type);
/* What a name means in any option: a field of --let, or else one of tree_field(). */
const struct node *lower_field(struct tree *tree, struct bytes name, struct error *error);
/* Has each --let lowered anew when it is next named, so that it sees the named groups that were offered
 * since. */
void lowering_forget_lets(struct tree *tree);
/* Finds the mistakes in every expression about an event, even one that nothing names. It reads no list or
 * database.
 */
bool lowering_check(const struct query *query, struct error *error);
bool lowering_check_one(const struct query *query, const struct expression *only, struct error *error);

/* The rest is in compare.c. */

/* `sign` is "=", "<", "<=", ">", ">=", "~" or "like". A `constant` that `is_number` makes a text compare as
 * one. */
const struct node *compare_with_constant(struct tree *tree, const struct node *node, const char *sign,
                                         struct bytes constant, bool is_number, struct error *error);
/* For a call of one of those, of "in" or of "between". */
const struct node *lower_comparison(struct lowering *lowering, const struct term *call);
/* Says that the numbers of the node are compared with a duration, or fails if they can have no unit. */
bool node_meet_duration(const struct node *node, struct error *error);

/* For those two files. The first marks the term for an error that is written, and gives NULL. */
const struct node *lowering_fail(struct lowering *lowering, const struct term *term);
/* Calls a function of two arguments on all the nodes, as a balanced tree. */
const struct node *lowering_join(struct lowering *lowering, const char *name, const struct node *const *nodes,
                                 size_t count);
/* The name of a @file whose text the query has. `data` is NULL on failure. */
struct bytes lowering_list(struct lowering *lowering, const struct term *file);

static inline bool term_is_duration(const struct term *term)
{
    return term && term->kind == TERM_NUMBER && number_is_duration(term->text);
}

#endif
