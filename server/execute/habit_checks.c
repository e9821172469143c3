/* Lowers both readings of each habit, on the thread that makes a plan, and tries them on the thread that
 * holds the batch. */
#include "server/execute/habit_checks.h"

#include "server/expression/lowering.h"

static const struct node *compare(struct tree *tree, const struct node *subject, const char *sign,
                                  struct bytes text, struct error *error)
{
    return compare_with_constant(tree, subject, sign, text, false, error);
}

static const struct node *lower_suggested(const struct habit *habit, struct tree *tree,
                                          const struct node *subject, struct error *error)
{
    if (habit->kind == HABIT_MISSING || habit->kind == HABIT_CONSTANT_FIELD) {
        const struct node *lacks =
            tree_call(tree, (struct function_call){"is null", .arguments = {subject}}, error);
        return habit->kind == HABIT_MISSING ? lacks : tree_negate(tree, lacks, error);
    }
    struct buffer text = {0};
    const char *sign = habit_add_suggested(habit, &text);
    const struct node *fits = text.failed ? NULL : compare(tree, subject, sign, buffer_bytes(&text), error);
    if (text.failed)
        (void)error_no_memory(error);
    buffer_fini(&text);
    if (!fits || habit->kind != HABIT_BASIC_REGEX)
        return fits;
    /* A text that has bars is one in which a plain bar may be looked for. */
    const struct node *lacks_bar =
        tree_negate(tree, compare(tree, subject, "like", bytes_of("%|%"), error), error);
    return lacks_bar ? tree_call(tree, (struct function_call){"and", .arguments = {fits, lacks_bar}}, error)
                     : NULL;
}

/* A named group has no value before its regex has been tried, and reading a number can raise a doubt. */
static bool can_try_early(const struct node *subject)
{
    return subject && node_type(subject) == TYPE_TEXT &&
           !(subject->dependencies & (DEPENDS_ON_CAPTURE | DEPENDS_ON_READING));
}

static struct habit_check lower_habit(const struct habit *habit, struct tree *tree, struct error *error)
{
    struct habit_check check = {.place = habit->place};
    const struct node *subject = habit->subject
                                     ? lower_term(&(struct lowering){tree, habit->expression, .error = error},
                                                  habit->subject, TYPE_NONE)
                                     : lower_field(tree, habit->field, error);
    if (can_try_early(subject) &&
        (habit->kind == HABIT_CONSTANT_FIELD ||
         (check.as_it_stands = compare(tree, subject, habit->sign, habit->value, error))))
        check.as_suggested = lower_suggested(habit, tree, subject, error);
    return check;
}

bool habit_checks_init(struct habit_checks *checks, struct tree *tree, struct error *error)
{
    struct habits habits;
    habits_find(tree->query, &habits);
    uint64_t named_fields = tree_named_fields(tree);
    for (size_t i = 0; i < habits.count; i++) {
        /* What the checks add must not push the query itself over a limit. */
        if (tree->layout_names.count + NODE_MAX_ARGUMENTS > LAYOUT_MAX_FIELDS)
            break;
        struct error cause = {0};
        checks->items[checks->count] = lower_habit(&habits.items[i], tree, &cause);
        checks->count += checks->items[checks->count].as_suggested != NULL;
        if (strcmp(cause.text, ERROR_NO_MEMORY) == 0)
            return error_no_memory(error);
    }
    tree_keep_optional(tree, named_fields);
    return true;
}

static bool holds_in_window(const struct node *node, struct batch *batch)
{
    const uint8_t *truths = evaluate(node, batch, &batch->selection)->flags;
    FOR_EACH_EVENT (event, &batch->selection) {
        if (!(truths[event] & FLAG_HOLDS))
            continue;
        if (batch->needs_time)
            batch_extract(batch, &batch->selection);
        if (batch_is_in_window(batch, event))
            return true;
    }
    return false;
}

void habit_checks_run(const struct habit_checks *checks, struct batch *batch, struct condition_checks *found)
{
    for (const struct habit_check *check = checks->items; check < checks->items + checks->count; check++) {
        enum condition_effect effect = found->effects[check->place];
        if (effect < HABIT_FITS_AS_IT_STANDS && check->as_it_stands &&
            holds_in_window(check->as_it_stands, batch))
            condition_checks_note(found, check->place, HABIT_FITS_AS_IT_STANDS);
        else if (effect < HABIT_FITS_AS_SUGGESTED && holds_in_window(check->as_suggested, batch))
            condition_checks_note(found, check->place, HABIT_FITS_AS_SUGGESTED);
    }
}
