/* A field's value as a number, or as several values. */
#ifndef HAYRAKE_EXECUTE_VALUES_H
#define HAYRAKE_EXECUTE_VALUES_H

#include "server/execute/stage.h"

/* One field of one event. */
struct value_place {
    size_t field, event;
    bool is_sighted; /* what is odd about its numbers is counted; an event may be met again without that */
};

bool value_odd_number(struct stage *stage, struct value_place place, struct bytes value, bool is_parsed,
                      struct number *number);

/* Whether the value, which is the field's or a member of it, is a number. A duration is given in the field's
 * unit, or else in seconds. */
static inline bool value_number(struct stage *stage, struct value_place place, struct bytes value,
                                struct number *number)
{
    if (value.size == 0)
        return false;
    const struct layout_traits *traits = &stage->profile->layout->traits;
    bool is_parsed = number_parse(value, traits->decimal_comma, number);
    if (!is_parsed || value.data[value.size - 1] > '9' || value.data[value.size - 1] == ' ' ||
        traits->doubted_mark)
        return value_odd_number(stage, place, value, is_parsed, number);
    stage->numbers[place.field].bare_count += number->billionths != 0;
    return true;
}

/* Whether it is a JSON array, or numbers with ", " or " : " between them, as nginx lists its attempts. */
bool value_has_members(struct bytes value);

/* For a value that has members: calls `on_member` for each until one call returns true, and tells whether one
 * did. */
typedef bool member_callback(void *context, struct bytes member);
bool value_any_member(struct stage *stage, struct bytes value, member_callback *on_member, void *context);

#endif
