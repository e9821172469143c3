/* Hints about a pattern that matched nothing. Runs on any thread. */
#include "server/result/hints.h"

#include "proto/base/ascii.h"
#include "proto/base/text.h"

/* What a backslash and each of these mean in grep's basic syntax, and how PCRE2 spells that. */
static const struct {
    uint8_t sign;
    const char *meaning, *spelling;
} basic_escapes[] = {
    {'|', "either", "|"},
    {'<', "the start of a word", "\\b"},
    {'>', "the end of a word", "\\b"},
    {'{', "a repeat", "{"},
    {'(', "a group", "("},
    {'+', "one or more", "+"},
    {'?', "an optional item", "?"},
};

/* The usual one, the narrow one and the figure space, which come with text that is copied from a page. */
static const char *const no_break_spaces[] = {"\xc2\xa0", "\xe2\x80\xaf", "\xe2\x80\x87"};

static bool holds_escape(struct bytes pattern, uint8_t sign)
{
    for (size_t i = 0; i + 1 < pattern.size; i++) {
        if (pattern.data[i] == '\\' && pattern.data[++i] == sign)
            return true;
    }
    return false;
}

/* A plain < or > needs no backslash, so whoever means one loses nothing. Within brackets, no edge can be
 * meant. */
static bool check_word_edges(struct bytes regex, struct error *error)
{
    bool is_in_class = false;
    for (size_t i = 0; i + 1 < regex.size; i++) {
        if (regex.data[i] != '\\') {
            is_in_class = regex.data[i] == '[' || (is_in_class && regex.data[i] != ']');
            continue;
        }
        uint8_t before = i > 0 ? regex.data[i - 1] : ' ', sign = regex.data[++i],
                after = i + 1 < regex.size ? regex.data[i + 1] : ' ';
        if (sign == 'Q')
            break;
        if (is_in_class)
            continue;
        if ((sign == '<' && (ascii_is_alnum(after) || byte_is_one_of(after, "(["))) ||
            (sign == '>' && (ascii_is_alnum(before) || before == ')')))
            return error_set(error,
                             "in '%s', \\%c is a plain %c and not the edge of a word as in grep; write \\b "
                             "for the edge, or %c alone for the sign, or give --lenient",
                             excerpt_of(regex).text, sign, sign, sign);
    }
    return true;
}

bool pattern_hints_check(const struct query *query, struct error *error)
{
    bool good = true;
    for (size_t i = 0; !query->match.fixed_strings && i < query->patterns.count; i++)
        good = good && check_word_edges(query->patterns.items[i], error);
    for (size_t i = 0; i < query->events.where.count; i++) {
        const struct condition *condition = &query->events.conditions[i];
        good = good && (!condition_is_regex(condition) || check_word_edges(condition->value, error));
    }
    FOR_EACH_EXPRESSION (expression, query) {
        FOR_EACH_TERM (term, expression) {
            bool has_regex =
                term->argument_count > 1 &&
                (term_calls(term, "~") || term_calls(term, "extract") || term_calls(term, "replace"));
            good = good && (!has_regex || check_word_edges(term->arguments->next->text, error));
        }
    }
    return good;
}

static bool hint_at_basic_syntax(struct bytes pattern, struct warnings *warnings)
{
    for (size_t i = 0; i < LENGTH_OF(basic_escapes); i++) {
        uint8_t sign = basic_escapes[i].sign;
        if (!holds_escape(pattern, sign))
            continue;
        warnings_add_general(warnings,
                             "the pattern '%s' matched nothing; unlike in grep's basic syntax, \\%c is a "
                             "plain %c here, so write %s for %s",
                             excerpt_of(pattern).text, sign, sign, basic_escapes[i].spelling,
                             basic_escapes[i].meaning);
        return true;
    }
    return false;
}

static bool hint_at_no_break_space(struct bytes pattern, struct warnings *warnings)
{
    for (size_t i = 0; i < LENGTH_OF(no_break_spaces) && pattern.size > 0; i++) {
        if (!bytes_contain(pattern, no_break_spaces[i]))
            continue;
        warnings_add_general(warnings,
                             "the pattern '%s' matched nothing; it holds a no-break space, which does not "
                             "match an ordinary space",
                             excerpt_of(pattern).text);
        return true;
    }
    return false;
}

bool pattern_hints_add(const struct query *query, struct bytes pattern, struct warnings *warnings)
{
    return hint_at_no_break_space(pattern, warnings) ||
           (!query->match.fixed_strings && hint_at_basic_syntax(pattern, warnings));
}
