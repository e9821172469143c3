/* Reads numbers with their units, and notes those that may be misread. Runs on the thread that holds the
 * tally. */
#include "server/execute/values.h"

#include "server/layouts/syntax/json_syntax.h"

/* A sign, a currency or a bracket. */
#define MOST_BYTES_BEFORE_DIGITS 4

static bool is_array(struct bytes value)
{
    return value.size >= 2 && value.data[0] == '[' && end_of(value)[-1] == ']' &&
           json_skip_value(value.data, end_of(value), 0) == end_of(value);
}

/* Takes a number or a dash off `rest`, with the separator after it. It is empty if there is none. */
static struct bytes take_listed(struct bytes *rest)
{
    size_t size = 0;
    while (size < rest->size && (ascii_is_digit(rest->data[size]) || byte_is_one_of(rest->data[size], ".-")))
        size++;
    struct bytes member = bytes_first(*rest, size);
    *rest = bytes_after(*rest, size);
    bool ends = rest->size == 0 || bytes_take_prefix(rest, ", ") || bytes_take_prefix(rest, " : ");
    return bytes_first(member, ends ? size : 0);
}

bool value_has_members(struct bytes value)
{
    if (value.size < 2 || value.data[0] == '[')
        return is_array(value);
    size_t count = 0;
    for (; value.size > 0; count++)
        if (take_listed(&value).size == 0)
            return false;
    return count > 1;
}

bool value_any_member(struct stage *stage, struct bytes value, member_callback *on_member, void *context)
{
    struct bytes member;
    if (value.data[0] != '[') {
        while ((member = take_listed(&value)).size > 0)
            if (!is_dash(member) && on_member(context, member))
                return true;
        return false;
    }
    for (struct json_members members = json_members_of(value); json_next_member(&members, NULL, &member);) {
        struct bytes text = json_text_of(&stage->members, member);
        if (member.data[0] == '[' ? value_any_member(stage, member, on_member, context)
                                  : text.data && on_member(context, text))
            return true;
    }
    return false;
}

/* Such as "1,500", "12 KB", "$5", "EUR 5" and "PT5S", but not "n/a". */
static bool is_meant_as_number(struct bytes value)
{
    value = without_blanks(value);
    (void)bytes_take_prefix(&value, "PT");
    for (size_t i = 0; i <= MOST_BYTES_BEFORE_DIGITS && i < value.size; i++)
        if (ascii_is_digit(value.data[i]) ||
            (ascii_is_letter(value.data[i]) && !ascii_is_upper(value.data[i])))
            return ascii_is_digit(value.data[i]) && (i == 0 || !ascii_is_letter(value.data[i - 1]));
    return false;
}

static bool is_named_as_duration(struct bytes name)
{
    static const char *const words[] = {"time",  "took",  "dur", "elapsed",  "latency", "wait",    "delay",
                                        "after", "every", "ttl", "interval", "period",  "backoff", "retry"};
    for (size_t i = 0; i < LENGTH_OF(words); i++)
        for (size_t at = 0, size = strlen(words[i]); at + size <= name.size; at++)
            if (equal_in_any_case((struct bytes){name.data + at, size}, bytes_of(words[i])))
                return true;
    return equal_in_any_case(name, bytes_of("age"));
}

/* "500m" may as well be thousandths, metres or megabytes. */
static bool has_lone_m(struct bytes value)
{
    value = without_blanks(value);
    for (size_t i = 0; i + 1 < value.size; i++)
        if (ascii_is_letter(value.data[i]))
            return false;
    return end_of(value)[-1] == 'm';
}

static void sight(struct stage *stage, struct value_place place, enum number_sighting kind)
{
    if (place.is_sighted && stage_is_in_window(stage, place.event))
        stage_sight(stage, &stage->numbers[place.field].sightings[kind], place.event);
}

bool value_odd_number(struct stage *stage, struct value_place place, struct bytes value, bool is_parsed,
                      struct number *number)
{
    struct field_numbers *numbers = &stage->numbers[place.field];
    if (!is_parsed) {
        if (!value_has_members(value))
            sight(stage, place, is_meant_as_number(value) ? NUMBER_LEFT_OUT : NUMBER_IS_NONE);
        return false;
    }
    uint8_t mark = stage->profile->layout->traits.doubted_mark;
    if (mark && layout_may_group_digits(value, mark))
        sight(stage, place, NUMBER_MAY_GROUP_DIGITS);
    if (!number_is_duration(value)) {
        numbers->bare_count += number->billionths != 0;
        return true;
    }
    numbers->duration_count++;
    if (numbers->unit_ns)
        *number = number_in_unit(number, numbers->unit_ns);
    else if (has_lone_m(value) && !is_named_as_duration(stage->plan->fields.all[place.field].name))
        sight(stage, place, NUMBER_HAS_LONE_M);
    return true;
}
