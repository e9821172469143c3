/* A text as a number, or as a list of values. */
#ifndef HAYRAKE_EXPRESSION_NUMBERS_H
#define HAYRAKE_EXPRESSION_NUMBERS_H

#include "server/expression/batch.h"

/* The flags of a number. */
enum {
    NUMBER_IS_READ = 1 << 0,
    NUMBER_IS_LIST = 1 << 1,   /* the numbers are its members */
    NUMBER_FIRST_NOTE = 1 << 2 /* this and the higher bits stand for the notes from NOTE_NOT_A_NUMBER on */
};

/* Whether it is a JSON array, or numbers with ", " or " : " between them, as nginx lists its attempts. */
bool value_has_members(struct bytes value);
/* For a value that has members: calls `on_member` for each until one call returns true, and tells whether one
 * did. */
typedef bool member_callback(void *context, struct bytes member);
bool value_any_member(struct batch *batch, struct bytes value, member_callback *on_member, void *context);

/* For an event whose flags in the node's column have NUMBER_IS_LIST: calls `on_number` for each member. The
 * number holds only if its `flags` have NUMBER_IS_READ. */
typedef void number_callback(void *context, const struct number *number, unsigned flags);
void number_each_member(const struct node *node, struct batch *batch, size_t event,
                        number_callback *on_number, void *context);

/* If the node reads numbers of no stated unit: notes whether the events in play have bare ones, and
 * durations. */
note_function note_units;

#endif
