/* Reads numbers with their units, and notes those that may be misread. Runs on the thread that holds the
 * batch. */
#include "server/expression/numbers.h"

#include "proto/base/arithmetic.h"
#include "proto/base/short_number.h"
#include "proto/time/time_text.h"
#include "server/expression/functions.h"
#include "server/layouts/syntax/json_syntax.h"

/* A sign, a currency or a bracket. */
#define MOST_BYTES_BEFORE_DIGITS 4
/* Above the flags that a column keeps, a number has a bit for each note from NOTE_NOT_A_NUMBER on. */
#define FIRST_NOTE_FLAG 0x100U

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

bool value_is_meant_as_number(struct bytes value)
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

bool duration_is_unclear(struct bytes value, struct bytes field)
{
    value = without_blanks(value);
    for (size_t i = 0; i + 1 < value.size; i++)
        if (ascii_is_letter(value.data[i]))
            return false;
    return end_of(value)[-1] == 'm' && !is_named_as_duration(field);
}

static unsigned flag_of(enum note note)
{
    return FIRST_NOTE_FLAG << (note - NOTE_NOT_A_NUMBER) | FLAG_UNSURE;
}

static unsigned check_number(const struct node *node, const struct batch *batch, struct bytes value,
                             struct number *number)
{
    uint64_t unit_ns = batch->columns[node->place].unit_ns;
    uint8_t mark = batch->layout->traits.doubted_mark;
    unsigned flags = FLAG_PRESENT;
    if (mark && layout_may_group_digits(value, mark))
        flags |= flag_of(NOTE_MAY_GROUP_DIGITS);
    if (!number_is_duration(value))
        return flags |
               (node->meets_duration && !unit_ns && number->billionths != 0 ? flag_of(NOTE_NO_UNIT) : 0);
    if (unit_ns)
        *number = number_in_unit(number, unit_ns);
    return flags | (unit_ns ? 0 : FLAG_SECONDS) |
           (!unit_ns && duration_is_unclear(value, node->name) ? flag_of(NOTE_LONE_M) : 0);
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
                   ? FLAG_LIST
                   : flag_of(value_is_meant_as_number(value) ? NOTE_UNREAD_NUMBER : NOTE_NOT_A_NUMBER);
    bool is_usual = ascii_is_digit(end_of(value)[-1]) && !traits->doubted_mark && !node->meets_duration;
    return is_usual ? FLAG_PRESENT : check_number(node, batch, value, number);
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

struct member_converter {
    uint64_t from_ns, to_ns;
    number_callback *on_number;
    void *context;
};

static struct number convert(struct number number, uint64_t from_ns, uint64_t to_ns)
{
    const struct number from = number_of_count(from_ns), to = number_of_count(to_ns);
    struct number converted;
    return number_multiply(&number, &from, &converted) && number_divide(&converted, &to, &converted)
               ? converted
               : number;
}

/* The unit that a number has to be converted from, or 0. */
static uint64_t unit_to_leave(uint64_t column_ns, unsigned flags, uint64_t wanted_ns)
{
    uint64_t own_ns = flags & FLAG_SECONDS ? SECOND_NS : column_ns;
    return flags & FLAG_PRESENT && wanted_ns && own_ns != wanted_ns ? own_ns : 0;
}

static void convert_member(void *context, const struct number *number, unsigned flags)
{
    const struct member_converter *converter = context;
    uint64_t from_ns = unit_to_leave(converter->from_ns, flags, converter->to_ns);
    struct number converted = from_ns ? convert(*number, from_ns, converter->to_ns) : *number;
    converter->on_number(converter->context, &converted, from_ns ? flags & ~(unsigned)FLAG_SECONDS : flags);
}

/* Only a choice passes a list on. */
void number_each_member(const struct node *node, struct batch *batch, size_t event,
                        number_callback *on_number, void *context)
{
    const struct column *first = &batch->columns[node->arguments[0]->place];
    if (node_reads_numbers(node)) {
        (void)value_any_member(batch, first->texts[event], read_member,
                               &(struct member_reader){node, batch, on_number, context});
        return;
    }
    const struct node *branch = node->arguments[first->flags[event] & FLAG_HOLDS ? 1 : 2];
    number_each_member(
        branch, batch, event, convert_member,
        &(struct member_converter){number_unit(batch, branch), number_unit(batch, node), on_number, context});
}

struct operand operand_of(const struct node *node, struct batch *batch, const struct selection *selection,
                          uint64_t unit_ns)
{
    uint64_t own_ns = number_unit(batch, node);
    return (struct operand){evaluate(node, batch, selection), own_ns, own_ns == unit_ns ? 0 : unit_ns};
}

const struct number *operand_convert(const struct operand *operand, size_t event, struct number *room)
{
    uint64_t from_ns = unit_to_leave(operand->from_ns, operand->column->flags[event], operand->to_ns);
    if (!from_ns)
        return &operand->column->numbers[event];
    *room = convert(operand->column->numbers[event], from_ns, operand->to_ns);
    return room;
}

static void gather_doubt(void *flags, const struct number *number, unsigned member_flags)
{
    (void)number;
    *(uint8_t *)flags |= member_flags & FLAG_UNSURE;
}

static void fill_number(const struct node *node, struct batch *batch, const struct selection *selection,
                        struct column *column)
{
    const struct bytes *texts = evaluate(node->arguments[0], batch, selection)->texts;
    struct number *numbers = column->numbers;
    bool are_usual = !batch->layout->traits.doubted_mark && !node->meets_duration;
    unsigned any = 0;
    FOR_EACH_EVENT (event, selection) {
        if (LIKELY(are_usual && number_parse_short(texts[event], &numbers[event]))) {
            column->flags[event] = FLAG_PRESENT;
            continue;
        }
        unsigned flags = read_number(node, batch, texts[event], &numbers[event]);
        column->flags[event] = (uint8_t)flags;
        any |= flags;
        if (flags == FLAG_LIST)
            number_each_member(node, batch, event, gather_doubt, &column->flags[event]);
    }
    if (!node->has_early_units && (!column->has_bare_number || any & (FLAG_SECONDS | FLAG_LIST)))
        note_units(node, batch, selection);
}

bool node_reads_numbers(const struct node *node)
{
    return node->function->fill == fill_number;
}

struct noted_event {
    const struct node *node;
    struct batch *batch;
    size_t event;
};

static void count_notes(void *context, const struct number *number, unsigned flags)
{
    const struct noted_event *noted = context;
    (void)number;
    for (enum note note = NOTE_NOT_A_NUMBER; note < NOTE_END; note++) {
        if ((flags & flag_of(note)) == flag_of(note))
            note_value(noted->node, noted->batch, noted->event, note);
    }
}

static void note_numbers(const struct node *node, struct batch *batch, const struct selection *selection)
{
    const struct bytes *texts = evaluate(node->arguments[0], batch, selection)->texts;
    FOR_EACH_EVENT (event, selection) {
        struct noted_event noted = {node, batch, event};
        struct number number;
        unsigned flags = read_number(node, batch, texts[event], &number);
        if (flags == FLAG_LIST)
            number_each_member(node, batch, event, count_notes, &noted);
        else
            count_notes(&noted, NULL, flags);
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
void note_units(const struct node *node, struct batch *batch, const struct selection *selection)
{
    if (batch->columns[node->place].unit_ns)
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

/* Two fields are ordered as numbers if one is a number, and the other is meant as one or is a list. They are
 * equal as numbers only if both are, and have few enough digits to be exact. The constant is the operator. */
static void test_both_numbers(const struct node *node, struct batch *batch, const struct selection *selection,
                              struct column *column)
{
    const struct bytes *left = evaluate(node->arguments[0], batch, selection)->texts,
                       *right = evaluate(node->arguments[1], batch, selection)->texts;
    bool orders = node->constant.data[0] != '=', decimal_comma = batch->layout->traits.decimal_comma;
    FOR_EACH_EVENT (event, selection) {
        struct number a, b;
        bool has_a = left[event].size > 0 && number_parse(left[event], decimal_comma, &a),
             has_b = right[event].size > 0 && number_parse(right[event], decimal_comma, &b);
        struct bytes other = has_a ? right[event] : left[event];
        column->flags[event] = has_a && has_b
                                   ? orders || !number_is_huge(&a)
                                   : orders && (has_a || has_b) && other.size > 0 &&
                                         (value_is_meant_as_number(other) || value_has_members(other));
    }
}

/* ---- Numbers from and to other types ---- */

static void fill_from_truth(const struct node *node, struct batch *batch, const struct selection *selection,
                            struct column *column)
{
    const uint8_t *truths = evaluate(node->arguments[0], batch, selection)->flags;
    FOR_EACH_EVENT (event, selection) {
        column->numbers[event] = number_of_count(truths[event] & FLAG_HOLDS);
        column->flags[event] = FLAG_PRESENT;
    }
}

static bool prepare_seconds(struct node *node, struct tree *tree, struct error *error)
{
    (void)tree, (void)error;
    node->unit_ns = SECOND_NS;
    return true;
}

/* Times are compared by their nanoseconds, so any double will do that follows from them. */
static void fill_from_time(const struct node *node, struct batch *batch, const struct selection *selection,
                           struct column *column)
{
    const struct column *times = evaluate(node->arguments[0], batch, selection);
    FOR_EACH_EVENT (event, selection) {
        column->flags[event] = times->flags[event];
        column->numbers[event] = (struct number){.billionths = times->times_ns[event],
                                                 .real = (double)times->times_ns[event] / BILLION};
    }
}

static void fill_time(const struct node *node, struct batch *batch, const struct selection *selection,
                      struct column *column)
{
    const struct column *seconds = evaluate(node->arguments[0], batch, selection);
    FOR_EACH_EVENT (event, selection) {
        const struct number *number = &seconds->numbers[event];
        column->flags[event] = seconds->flags[event] & FLAG_PRESENT &&
                               number->real >= (double)CIVIL_FIRST_S && number->real < (double)CIVIL_END_S;
        column->times_ns[event] = column->flags[event] ? (int64_t)number->billionths : 0;
    }
}

static void fill_text(const struct node *node, struct batch *batch, const struct selection *selection,
                      struct column *column)
{
    const struct column *values = evaluate(node->arguments[0], batch, selection);
    bool is_time = node->function->arguments[0] == TYPE_TIME;
    uint8_t room[NUMBER_FIXED_BYTES];
    FOR_EACH_EVENT (event, selection) {
        if (!(values->flags[event] & FLAG_PRESENT))
            column->texts[event] = (struct bytes){0};
        else if (is_time)
            column->texts[event] = text_arena_copy(
                &batch->arena,
                bytes_of(time_text_of(values->times_ns[event], batch->query->times.zone).text));
        else
            column->texts[event] =
                text_arena_copy(&batch->arena, number_text_of(&values->numbers[event], room));
    }
}

const struct function number_functions[] = {
    {"", TYPE_NUMBER, {TYPE_TEXT}, fill_number, .note = note_numbers, DEPENDS_ON_NUMBER},
    {"", TYPE_NUMBER, {TYPE_TRUTH}, .fill = fill_from_truth},
    {"", TYPE_NUMBER, {TYPE_TIME}, fill_from_time, .prepare = prepare_seconds, .weighs_doubt = true},
    {"", TYPE_TEXT, {TYPE_NUMBER}, .fill = fill_text},
    {"", TYPE_TEXT, {TYPE_TIME}, .fill = fill_text},
    {"as time", TYPE_TIME, {TYPE_NUMBER}, .fill = fill_time},
    {"are numbers", TYPE_TRUTH, {TYPE_TEXT, TYPE_TEXT}, .fill = test_both_numbers},
    {0},
};
