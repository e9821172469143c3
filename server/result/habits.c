/* Finds the habits in a query, and spells out what they suggest. Runs on any thread. */
#include "server/result/habits.h"

#include "proto/base/ascii.h"
#include "server/expression/functions.h"

/* ---- Kinds ---- */

/* Words with commas or bars between them. Prose has spaces within its parts. */
static bool is_list(struct bytes value)
{
    for (size_t i = 1; i < value.size; i++) {
        if (value.data[i] == ' ' && value.data[i - 1] != ',')
            return false;
    }
    return bytes_contain_one_of(value, ",|") && !byte_is_one_of(value.data[0], ",|") &&
           !byte_is_one_of(value.data[value.size - 1], ",| ");
}

/* A bar at an end or beside a space is that of a log which parts its fields with bars. */
static bool has_basic_alternatives(struct bytes regex)
{
    return bytes_contain(regex, "\\|") && !bytes_start_with(regex, bytes_of("\\|")) &&
           !bytes_end_with(regex, bytes_of("\\|")) && !bytes_contain(regex, " \\|") &&
           !bytes_contain(regex, "\\| ");
}

/* Hayrake itself writes stars into these. */
static bool has_own_stars(struct bytes field)
{
    return bytes_equal(field, bytes_of("_template")) || bytes_equal(field, bytes_of("_route")) ||
           bytes_equal(field, bytes_of("route"));
}

static enum habit_kind kind_of(const struct habit *habit)
{
    struct bytes value = habit->value;
    if (habit->sign[0] == '~')
        return has_basic_alternatives(value) ? HABIT_BASIC_REGEX : HABIT_NONE;
    if (has_own_stars(habit->field))
        return HABIT_NONE;
    if (habit->sign[0] == '=' && condition_value_is_class(value))
        return HABIT_STATUSES;
    if (value.size > 1 && bytes_contain(value, "*"))
        return habit->sign[0] == '=' || !bytes_contain(value, "%") ? HABIT_GLOB : HABIT_NONE;
    if (habit->sign[0] != '=')
        return HABIT_NONE;
    if (condition_is_sure_range(&(struct condition){habit->field, COMPARE_EQUAL, value}))
        return HABIT_RANGE;
    return condition_value_spells_missing(value) ? HABIT_MISSING : is_list(value) ? HABIT_LIST : HABIT_NONE;
}

/* ---- Finding ---- */

struct habit_finder {
    const struct query *query;
    const struct expression *expression;
    struct habits *habits;
    size_t first_place;
};

static void add_habit(struct habit_finder *finder, struct habit habit)
{
    struct habits *habits = finder->habits;
    habit.kind = habit.kind ? habit.kind : kind_of(&habit);
    habit.place = finder->first_place + habits->count;
    if (habit.kind && habits->count < HABITS_MAX && habit.place < QUERY_MAX_CONDITIONS)
        habits->items[habits->count++] = habit;
}

static bool is_constant(const struct term *term)
{
    return term->kind == TERM_TEXT || term->kind == TERM_NUMBER;
}

/* A program that writes expressions has 1 = 1 and 1 = 0 for true and false. */
static bool is_bit(const struct term *term)
{
    return term->kind == TERM_NUMBER && term->text.size == 1 && term->text.data[0] <= '1';
}

static bool is_key(const struct query *query, const struct term *term)
{
    for (size_t i = 0; term->kind == TERM_NAME && i < query->events.by.count; i++) {
        if (bytes_equal(query->events.by.items[i], term->text))
            return true;
    }
    return false;
}

/* A careful query may name a placeholder that only some logs have, in a list or beside "is null". */
static bool allows_for_missing(const struct expression *expression, const struct term *call)
{
    FOR_EACH_TERM (term, expression) {
        if (term_calls(term, "is null"))
            return true;
    }
    return call->argument_count > 2;
}

static void find_in_comparison(struct habit_finder *finder, const struct term *call, const char *sign,
                               bool is_negated)
{
    const struct term *left = call->arguments;
    struct habit habit = {.source = finder->expression->source,
                          .expression = finder->expression,
                          .field = left->text,
                          .sign = sign,
                          .is_negated = is_negated};
    if (is_constant(left)) {
        habit.kind = HABIT_CONSTANT_FIELD;
        if (is_constant(left->next) && !bytes_equal(left->text, left->next->text) &&
            !(is_bit(left) && is_bit(left->next)))
            add_habit(finder, habit);
        return;
    }
    habit.subject = left;
    for (const struct term *value = left->next; sign && value; value = value->next) {
        habit.value = value->text;
        if (value->kind == TERM_TEXT &&
            !(condition_value_spells_missing(value->text) && allows_for_missing(finder->expression, call)))
            add_habit(finder, habit);
    }
}

/* Of a group, only a key is something that the events have too. */
static void find_in_term(struct habit_finder *finder, const struct term *term, bool is_of_group,
                         bool is_negated)
{
    const char *sign = term_calls(term, "=") || term_calls(term, "in") ? "="
                       : term_calls(term, "like")                      ? "like"
                       : term_calls(term, "~")                         ? "~"
                                                                       : NULL;
    if ((sign || term_is_comparison(term) || term_calls(term, "between")) &&
        (!is_of_group || is_key(finder->query, term->arguments)))
        find_in_comparison(finder, term, sign, is_negated);
    is_of_group = is_of_group && !function_is_of_group(term->text);
    for (const struct term *argument = term->arguments; argument; argument = argument->next)
        find_in_term(finder, argument, is_of_group, term_calls(term, "not") && !is_negated);
}

static size_t count_operands(const struct term *term)
{
    size_t count = !term_calls(term, "and");
    for (const struct term *operand = count ? NULL : term->arguments; operand; operand = operand->next)
        count += count_operands(operand);
    return count;
}

void habits_find(const struct query *query, struct habits *habits)
{
    struct habit_finder finder = {query, NULL, habits, query->events.where.count};
    habits->count = 0;
    FOR_EACH_EXPRESSION (expression, query)
        finder.first_place += expression->role == ROLE_FILTER ? count_operands(expression->root) : 0;
    for (size_t i = 0; i < query->events.where.count; i++) {
        const struct condition *condition = &query->events.conditions[i];
        struct condition_hint hint = {0};
        /* A certain mistake needs no event to prove it. */
        if (!(condition_hint_find(condition, &hint) && hint.is_certain) &&
            (condition_is_equality(condition) || condition_is_regex(condition)))
            add_habit(&finder,
                      (struct habit){.source = query->events.where.items[i],
                                     .field = condition->field.size ? condition->field : bytes_of("_text"),
                                     .sign = condition_operator(condition),
                                     .value = condition->value,
                                     .is_negated = condition_is_negated(condition)});
    }
    for (enum expression_role role = ROLE_FILTER; role < ROLE_SUSPECT; role++) {
        FOR_EACH_EXPRESSION (expression, query) {
            finder.expression = expression;
            if (expression->role == role)
                find_in_term(&finder, expression->root, role_is_of_groups(role), false);
        }
    }
}

/* ---- What they suggest ---- */

static void add_glob_as_like(struct bytes glob, struct buffer *text)
{
    for (size_t i = 0; i < glob.size; i++) {
        buffer_add_text(text, byte_is_one_of(glob.data[i], "%_") ? "\\" : "");
        buffer_add_byte(text, glob.data[i] == '*' ? '%' : glob.data[i]);
    }
}

static void add_list_as_regex(struct bytes list, struct buffer *text)
{
    buffer_add_text(text, "^(?:");
    for (size_t i = 0; i < list.size; i++) {
        uint8_t byte = list.data[i];
        if (byte_is_one_of(byte, "\\^$.[()?*+{"))
            buffer_add_byte(text, '\\');
        if (byte != ' ')
            buffer_add_byte(text, byte == ',' ? '|' : byte);
    }
    buffer_add_text(text, ")$");
}

static void add_basic_as_regex(struct bytes basic, struct buffer *text)
{
    bool has_groups = bytes_contain(basic, "\\(") && bytes_contain(basic, "\\)");
    for (size_t i = 0; i < basic.size; i++) {
        if (basic.data[i] == '\\' && i + 1 < basic.size &&
            !byte_is_one_of(basic.data[++i], has_groups ? "|()" : "|"))
            buffer_add_byte(text, '\\');
        buffer_add_byte(text, basic.data[i]);
    }
}

const char *habit_add_suggested(const struct habit *habit, struct buffer *text)
{
    struct bytes value = habit->value;
    if (habit->kind == HABIT_GLOB)
        add_glob_as_like(value, text);
    else if (habit->kind == HABIT_LIST)
        add_list_as_regex(value, text);
    else if (habit->kind == HABIT_BASIC_REGEX)
        add_basic_as_regex(value, text);
    else if (habit->kind == HABIT_RANGE) /* No number is ever equal to a range. */
        buffer_add_text(text, "^\\d+$");
    else
        buffer_printf(text, "^%c%c\\d$", value.data[0], ascii_is_digit(value.data[1]) ? value.data[1] : '.');
    return habit->kind == HABIT_GLOB ? "like" : "~";
}
