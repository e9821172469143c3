/* Reads numbers with their units, and notes those that may be misread. Runs on the thread that holds the
 * batch. */
#include "server/expression/numbers.h"

#include "server/expression/functions.h"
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

bool value_any_member(struct batch *batch, struct bytes value, member_callback *on_member, void *context)
{
    struct bytes member;
    if (value.data[0] != '[') {
        while ((member = take_listed(&value)).size > 0)
            if (!is_dash(member) && on_member(context, member))
                return true;
        return false;
    }
    for (struct json_members members = json_members_of(value); json_next_member(&members, NULL, &member);) {
        struct bytes text = json_text_of(&batch->arena, member);
        if (member.data[0] == '[' ? value_any_member(batch, member, on_member, context)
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

static unsigned flag_of(enum note note)
{
    return (unsigned)NUMBER_FIRST_NOTE << (note - NOTE_NOT_A_NUMBER);
}

static unsigned check_number(const struct node *node, const struct batch *batch, struct bytes value,
                             struct number *number)
{
    uint64_t unit_ns = batch->columns[node->place].unit_ns;
    uint8_t mark = batch->layout->traits.doubted_mark;
    unsigned flags = NUMBER_IS_READ;
    if (mark && layout_may_group_digits(value, mark))
        flags |= flag_of(NOTE_MAY_GROUP_DIGITS);
    if (!number_is_duration(value))
        return flags |
               (node->meets_duration && !unit_ns && number->billionths != 0 ? flag_of(NOTE_NO_UNIT) : 0);
    if (unit_ns)
        *number = number_in_unit(number, unit_ns);
    return flags |
           (!unit_ns && has_lone_m(value) && !is_named_as_duration(node->name) ? flag_of(NOTE_LONE_M) : 0);
}

/* Returns the flags. A duration is given in the field's unit, or else in seconds. */
ALWAYS_INLINE unsigned read_number(const struct node *node, const struct batch *batch, struct bytes value,
                                   struct number *number)
{
    const struct layout_traits *traits = &batch->layout->traits;
    if (value.size == 0)
        return 0;
    if (!number_parse(value, traits->decimal_comma, number))
        return value_has_members(value)
                   ? NUMBER_IS_LIST
                   : flag_of(is_meant_as_number(value) ? NOTE_UNREAD_NUMBER : NOTE_NOT_A_NUMBER);
    bool is_usual = ascii_is_digit(end_of(value)[-1]) && !traits->doubted_mark && !node->meets_duration;
    return is_usual ? NUMBER_IS_READ : check_number(node, batch, value, number);
}

void fill_number(const struct node *node, struct batch *batch, const struct selection *selection,
                 struct column *column)
{
    const struct bytes *texts = evaluate(node->arguments[0], batch, selection)->texts;
    struct number *numbers = column->numbers;
    FOR_EACH_EVENT (event, selection)
        column->flags[event] = (uint8_t)read_number(node, batch, texts[event], &numbers[event]);
}

struct member_reader {
    const struct node *node;
    const struct batch *batch;
    number_callback *on_number;
    void *context;
};

static bool read_member(void *context, struct bytes member)
{
    const struct member_reader *reader = context;
    struct number number;
    reader->on_number(reader->context, &number, read_number(reader->node, reader->batch, member, &number));
    return false;
}

void number_each_member(const struct node *node, struct batch *batch, size_t event,
                        number_callback *on_number, void *context)
{
    (void)value_any_member(batch, batch->columns[node->arguments[0]->place].texts[event], read_member,
                           &(struct member_reader){node, batch, on_number, context});
}

struct noted_event {
    struct column *column;
    const struct event *event;
};

static void count_notes(void *context, const struct number *number, unsigned flags)
{
    const struct noted_event *noted = context;
    (void)number;
    for (enum note note = NOTE_NOT_A_NUMBER; note < NOTE_END; note++) {
        if (flags & flag_of(note))
            note_count(&noted->column->notes[note - NOTE_NOT_A_NUMBER], noted->event);
    }
}

struct unit_finder {
    struct column *column;
    bool decimal_comma;
};

static bool find_unit(void *context, struct bytes value)
{
    const struct unit_finder *finder = context;
    bool is_duration = number_is_duration(value);
    bool *is_found = is_duration ? &finder->column->has_duration : &finder->column->has_bare_number;
    struct number number;
    *is_found = *is_found || (number_parse(value, finder->decimal_comma, &number) &&
                              (is_duration || number.billionths != 0));
    return false;
}

/* It looks at the texts, so that the numbers of events that another comparison rules out need not be parsed.
 */
void note_units(const struct node *node, struct batch *batch)
{
    const struct selection *selection = &batch->selection;
    if (node->function->fill != fill_number || batch->columns[node->place].unit_ns)
        return;
    const struct bytes *texts = evaluate(node->arguments[0], batch, selection)->texts;
    struct unit_finder finder = {&batch->columns[node->place], batch->layout->traits.decimal_comma};
    FOR_EACH_EVENT (event, selection) {
        struct bytes value = texts[event];
        if (value.size == 0 || (ascii_is_digit(end_of(value)[-1]) && finder.column->has_bare_number) ||
            !batch_is_in_window(batch, event))
            continue;
        if (value_has_members(value))
            (void)value_any_member(batch, value, find_unit, &finder);
        else
            (void)find_unit(&finder, value);
    }
}

void note_numbers(const struct node *node, struct batch *batch)
{
    struct column *column = &batch->columns[node->place];
    const uint8_t *flags = evaluate(node, batch, &batch->selection)->flags;
    FOR_EACH_EVENT (event, &batch->selection) {
        if (flags[event] <= NUMBER_IS_READ || !batch_is_in_window(batch, event))
            continue;
        struct noted_event noted = {column, batch_event(batch, event)};
        if (flags[event] & NUMBER_IS_LIST)
            number_each_member(node, batch, event, count_notes, &noted);
        else
            count_notes(&noted, NULL, flags[event]);
    }
}
