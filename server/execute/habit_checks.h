/* Tries both readings of each habit of a query on the events, as result/habits.h describes. One thread builds
 * the checks, and they are only read after that. */
#ifndef HAYRAKE_EXECUTE_HABIT_CHECKS_H
#define HAYRAKE_EXECUTE_HABIT_CHECKS_H

#include "server/expression/batch.h"
#include "server/result/habits.h"

struct habit_checks {
    size_t count;
    struct habit_check {
        size_t place;
        const struct node *as_it_stands; /* or NULL, if no event can show that it is meant so */
        const struct node *as_suggested;
    } items[HABITS_MAX];
};

/* `checks` is zeroed, and the tree has all else by now. A habit that cannot be lowered is not checked, so
 * this fails only for want of memory. */
bool habit_checks_init(struct habit_checks *checks, struct tree *tree, struct error *error);
/* The batch's selection still has every event, so that no other condition hides the text that is looked for.
 */
void habit_checks_run(const struct habit_checks *checks, struct batch *batch, struct condition_checks *found);

#endif
