/* A text as a number, or as a list of values. */
#ifndef HAYRAKE_EXPRESSION_NUMBERS_H
#define HAYRAKE_EXPRESSION_NUMBERS_H

#include "server/expression/batch.h"

/* Of a value that is no number: "1,500", "12 KB", "$5", "EUR 5" and "PT5S" are, but not "n/a". */
bool value_is_meant_as_number(struct bytes value);
/* "500m" may as well be thousandths, metres or megabytes, unless the field's name tells. */
bool duration_is_unclear(struct bytes value, struct bytes field);
/* Whether it is a JSON array, or numbers with ", " or " : " between them, as nginx lists its attempts. */
bool value_has_members(struct bytes value);
/* For a value that has members: calls `on_member` for each until one call returns true, and tells whether one
 * did. */
typedef bool member_callback(void *context, struct bytes member);
bool value_any_member(struct batch *batch, struct bytes value, member_callback *on_member, void *context);

/* For an event whose flags in the node's column have FLAG_LIST: calls `on_number` for each member. The
 * number holds only if its `flags` have FLAG_PRESENT. */
typedef void number_callback(void *context, const struct number *number, unsigned flags);
void number_each_member(const struct node *node, struct batch *batch, size_t event,
                        number_callback *on_number, void *context);

/* For a function that needs single numbers: notes the lists among its arguments. */
note_function note_lists;

/* Whether the node turns texts into numbers. */
bool node_reads_numbers(const struct node *node);
/* For such a node, if its numbers have no stated unit: notes whether there are bare ones, and durations. */
void note_units(const struct node *node, struct batch *batch, const struct selection *selection);

/* The unit of the node's numbers in this content, or 0. */
static inline uint64_t number_unit(const struct batch *batch, const struct node *node)
{
    return node->function->unit_rule == UNIT_SHARED ? 0 : batch->columns[node->place].unit_ns;
}

/* The numbers of a node, with the unit that its durations are wanted in. */
struct operand {
    const struct column *column;
    uint64_t from_ns, to_ns; /* the second is 0 if nothing is converted */
};
/* Evaluates the node. `unit_ns` may be 0. */
struct operand operand_of(const struct node *node, struct batch *batch, const struct selection *selection,
                          uint64_t unit_ns);
const struct number *operand_convert(const struct operand *operand, size_t event, struct number *room);

/* For an event that has FLAG_PRESENT. */
static inline const struct number *operand_at(const struct operand *operand, size_t event,
                                              struct number *room)
{
    return operand->to_ns ? operand_convert(operand, event, room) : &operand->column->numbers[event];
}

#endif
