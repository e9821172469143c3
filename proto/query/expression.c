/* Parses expressions, with one function for each rule of the grammar. Runs on any thread; the text may come
 * from a hostile client. */
#include "proto/query/expression.h"

#include <stdlib.h>

#include "proto/base/ascii.h"
#include "proto/base/string_list.h"
#include "proto/base/text.h"
#include "proto/query/condition.h"
#include "proto/query/lexer.h"

/* After a failure the token is LEXEME_END, and every rule gives NULL. */
struct expression_parser {
    struct expression *expression;
    struct bytes rest;
    struct lexeme token;
    struct term **last;
    size_t max_terms;
    unsigned depth;
    bool failed;
    struct error *error;
};

typedef struct term *rule(struct expression_parser *parser);
static rule parse_or;

/* ---- Tokens and terms ---- */

static size_t offset_of(const struct expression_parser *parser, struct lexeme token)
{
    return (size_t)(token.spelling.data - parser->expression->source.data);
}

/* For an error that is written. */
static struct term *fail_at(struct expression_parser *parser, struct lexeme token)
{
    error_point_at(parser->error, parser->expression->source, offset_of(parser, token));
    parser->failed = true;
    parser->token.kind = LEXEME_END;
    return NULL;
}

/* Only the first mistake is told. */
#define FAIL(parser, token, ...)                                                                             \
    ((parser)->failed ? NULL : (error_write((parser)->error, __VA_ARGS__), fail_at((parser), (token))))

/* Returns the token that it leaves. */
static struct lexeme advance(struct expression_parser *parser)
{
    struct lexeme left = parser->token;
    if (!parser->failed && !lexer_take(&parser->rest, &parser->token, parser->error))
        (void)fail_at(parser, parser->token);
    return left;
}

static bool is_at(const struct expression_parser *parser, const char *spelling)
{
    return parser->token.kind != LEXEME_END && equal_in_any_case(parser->token.spelling, bytes_of(spelling));
}

static bool skip(struct expression_parser *parser, const char *spelling)
{
    bool found = is_at(parser, spelling);
    if (found)
        (void)advance(parser);
    return found;
}

/* What other languages have where an operator may stand. */
static const char *advice_on_operator(const struct expression_parser *parser)
{
    static const char *const habits[][2] = {
        {"contains", "write ~ \"text\" or like \"%text%\""},
        {"ilike", "write lower(x) like \"text%\""},
        {"matches", "write ~"},
        {"regexp", "write ~"},
        {"rlike", "write ~"},
        {"startswith", "write like \"text%\""},
        {"endswith", "write like \"%text\""},
        {"as", "write NAME = EXPR; a field needs no cast"},
        {"group", "give --by FIELD"},
        {"by", "give --by FIELD"},
        {"order", "give --sort NAME"},
        {"limit", "give --top N"},
        {"null", "write x is not null"},
        {"~", "write !~"},
        {",", "a number has no commas, and a list goes in parentheses after in"},
        {"when", "write if(condition, a, b)"},
        {"eq", "write ="},
        {"ne", "write !="},
        {"gt", "write >"},
        {"lt", "write <"},
    };
    for (size_t i = 0; i < LENGTH_OF(habits); i++) {
        if (is_at(parser, habits[i][0]))
            return habits[i][1];
    }
    return parser->token.kind == LEXEME_SIGN ? "a text goes in quotes, and an unusual name in backticks"
                                             : "join conditions with and or or, and put a text in quotes";
}

/* After a whole value. */
static struct term *fail_to_find(struct expression_parser *parser, const char *wanted)
{
    if (parser->token.kind == LEXEME_END)
        return FAIL(parser, parser->token, "%s is missing", wanted);
    return FAIL(parser, parser->token, "%s should come here, and not '%s'; %s", wanted,
                excerpt_of(parser->token.spelling).text, advice_on_operator(parser));
}

static struct term *fail_for_depth(struct expression_parser *parser, struct lexeme token)
{
    return FAIL(parser, token, "it is nested deeper than the limit of %d", EXPRESSION_MAX_DEPTH);
}

/* Its text is `text`, or else what the token stands for. */
static struct term *new_term(struct expression_parser *parser, enum term_kind kind, struct lexeme token,
                             const char *text)
{
    if (parser->expression->term_count++ >= parser->max_terms)
        return FAIL(parser, token,
                    "the expressions have more names, values and operators than the limit of %d; a long list "
                    "can come from a file, as in x in @file",
                    EXPRESSION_MAX_TERMS);
    struct lexeme content = text ? (struct lexeme){LEXEME_WORD, bytes_of(text)} : token;
    struct term *term = parser->failed ? NULL : calloc(1, sizeof *term + content.spelling.size + 1);
    if (!term)
        return FAIL(parser, token, ERROR_NO_MEMORY);
    uint8_t *room = (uint8_t *)(term + 1);
    *term = (struct term){
        kind, {room, lexeme_decode(content, room)}, offset_of(parser, token), .size = token.spelling.size};
    for (size_t i = 0; (kind == TERM_CALL || kind == TERM_TRUTH) && i < term->text.size; i++)
        room[i] = ascii_lower(room[i]);
    *parser->last = term;
    parser->last = &term->next_of_all;
    return term;
}

/* A call whose arguments are being added. */
struct open_call {
    struct term *term, *last;
};

static void add_argument(struct expression_parser *parser, struct open_call *call, struct term *argument)
{
    if (!call->term || !argument)
        return;
    *(call->last ? &call->last->next : &call->term->arguments) = argument;
    call->last = argument;
    call->term->argument_count++;
    if (argument->depth >= call->term->depth)
        call->term->depth = argument->depth + 1;
    if (call->term->depth > EXPRESSION_MAX_DEPTH)
        (void)fail_for_depth(parser, parser->token);
}

static struct open_call open_call(struct expression_parser *parser, struct lexeme token, const char *name,
                                  struct term *first)
{
    struct open_call call = {new_term(parser, TERM_CALL, token, name), NULL};
    add_argument(parser, &call, first);
    return call;
}

static struct term *close_call(const struct expression_parser *parser, struct open_call call)
{
    return parser->failed ? NULL : call.term;
}

/* Every rule that can lead to itself is entered through this. */
static struct term *descend(struct expression_parser *parser, rule *parse)
{
    if (parser->depth == EXPRESSION_MAX_DEPTH)
        return fail_for_depth(parser, parser->token);
    parser->depth++;
    struct term *term = parse(parser);
    parser->depth--;
    return term;
}

/* ---- The grammar ---- */

static bool is_at_file(const struct expression_parser *parser)
{
    return parser->token.kind == LEXEME_WORD && parser->token.spelling.data[0] == '@';
}

/* file = "@" (path | text) */
static struct term *parse_file(struct expression_parser *parser)
{
    parser->rest = bytes_after(parser->expression->source, offset_of(parser, parser->token) + 1);
    if (!lexer_take_file(&parser->rest, &parser->token, parser->error))
        return fail_at(parser, parser->token);
    return new_term(parser, TERM_LIST_FILE, advance(parser), NULL);
}

/* arguments = [or {"," or}] ")". A name may start with @ too, so only lookup() takes a file. */
static struct term *parse_arguments(struct expression_parser *parser, struct open_call call)
{
    if (skip(parser, ")"))
        return close_call(parser, call);
    do {
        bool takes_file = call.last && term_calls(call.term, "lookup") && is_at_file(parser);
        add_argument(parser, &call, takes_file ? parse_file(parser) : descend(parser, parse_or));
    } while (skip(parser, ","));
    return skip(parser, ")") ? close_call(parser, call) : fail_to_find(parser, "',' or ')'");
}

/* call = word "(" arguments, where SQL's count(*) and count(distinct x) are count() and distinct(x) */
static struct term *parse_call(struct expression_parser *parser, struct lexeme name)
{
    bool counts = equal_in_any_case(name.spelling, bytes_of("count"));
    bool is_distinct = counts && !skip(parser, "*") && skip(parser, "distinct");
    return parse_arguments(parser, open_call(parser, name, is_distinct ? "distinct" : NULL, NULL));
}

static struct term *new_name(struct expression_parser *parser, struct lexeme token)
{
    struct term *term = new_term(parser, TERM_NAME, token, NULL);
    return !term || field_name_check(&term->text, parser->error) ? term : fail_at(parser, token);
}

static struct term *fail_to_find_value(struct expression_parser *parser)
{
    struct lexeme token = parser->token;
    uint8_t before = offset_of(parser, token) > 0 ? token.spelling.data[-1] : 0;
    if (token.kind == LEXEME_END)
        return FAIL(parser, token, "a value is missing%s",
                    before == '%'   ? "; write 5% as 0.05"
                    : before == '*' ? "; for a wildcard, write x like \"5%\""
                                    : "");
    if (is_at(parser, "like") || is_at(parser, "in"))
        return FAIL(parser, token, "a value should come first, as in x like \"a%%\" and x in (1, 2)");
    return FAIL(parser, token, "a value should come here, and not '%s'; a text goes in quotes, and %s",
                excerpt_of(token.spelling).text,
                token.kind == LEXEME_WORD ? "a field of this name in backticks" : "so does a regex");
}

/* value = number | text | "true" | "false" | "null" | name | call | "(" or ")" */
static struct term *parse_value(struct expression_parser *parser)
{
    struct lexeme token = parser->token;
    if (token.kind == LEXEME_NUMBER || token.kind == LEXEME_TEXT)
        return new_term(parser, token.kind == LEXEME_TEXT ? TERM_TEXT : TERM_NUMBER, advance(parser), NULL);
    if (skip(parser, "true") || skip(parser, "false"))
        return new_term(parser, TERM_TRUTH, token, NULL);
    if (skip(parser, "null"))
        return new_term(parser, TERM_NULL, token, NULL);
    if (skip(parser, "(")) {
        struct term *inner = descend(parser, parse_or);
        return skip(parser, ")") ? inner : fail_to_find(parser, "')'");
    }
    if (token.kind != LEXEME_QUOTED_NAME && (token.kind != LEXEME_WORD || lexer_is_keyword(token.spelling)))
        return fail_to_find_value(parser);
    (void)advance(parser);
    return token.kind == LEXEME_WORD && skip(parser, "(") ? parse_call(parser, token)
                                                          : new_name(parser, token);
}

/* signed = "-" signed | value */
static struct term *parse_signed(struct expression_parser *parser)
{
    if (!is_at(parser, "-"))
        return parse_value(parser);
    struct lexeme sign = advance(parser);
    if (parser->token.kind != LEXEME_NUMBER || parser->token.spelling.data != sign.spelling.data + 1)
        return close_call(parser, open_call(parser, sign, NULL, descend(parser, parse_signed)));
    sign.spelling.size += advance(parser).spelling.size;
    return new_term(parser, TERM_NUMBER, sign, NULL);
}

/* Operators that bind to the left. */
static struct term *parse_arithmetic(struct expression_parser *parser, const char *signs, rule *parse_operand)
{
    struct term *left = parse_operand(parser);
    while (parser->token.kind == LEXEME_SIGN && byte_is_one_of(parser->token.spelling.data[0], signs)) {
        struct open_call call = open_call(parser, advance(parser), NULL, left);
        add_argument(parser, &call, parse_operand(parser));
        left = close_call(parser, call);
    }
    return left;
}

/* product = signed {("*" | "/" | "%") signed} */
static struct term *parse_product(struct expression_parser *parser)
{
    return parse_arithmetic(parser, "*/%", parse_signed);
}

/* sum = product {("+" | "-") product} */
static struct term *parse_sum(struct expression_parser *parser)
{
    return parse_arithmetic(parser, "+-", parse_product);
}

static const struct comparison_sign {
    const char *spelling, *name;
    bool is_negated;
} comparison_signs[] = {
    {"=", "=", false},        {"==", "=", false},
    {"!=", "=", true},        {"<>", "=", true},
    {"<", "<", false},        {">", ">", false},
    {"<=", "<=", false},      {">=", ">=", false},
    {"~", "~", false},        {"!~", "~", true},
    {"in", "in", false},      {"like", "like", false},
    {"is", "is null", false}, {"between", "between", false},
};

static const struct comparison_sign *comparison_at(const struct expression_parser *parser)
{
    for (size_t i = 0; i < LENGTH_OF(comparison_signs); i++) {
        if (is_at(parser, comparison_signs[i].spelling))
            return &comparison_signs[i];
    }
    return NULL;
}

/* What follows the sign of a comparison. */
static struct term *parse_operands(struct expression_parser *parser, struct open_call call)
{
    if (!call.term)
        return NULL;
    if (term_calls(call.term, "is null"))
        return skip(parser, "null")
                   ? close_call(parser, call)
                   : FAIL(parser, parser->token, "only null can follow 'is'; compare with =");
    bool takes_list = term_calls(call.term, "in");
    if (takes_list && skip(parser, "("))
        return is_at(parser, ")") ? FAIL(parser, parser->token, "the list is empty")
                                  : parse_arguments(parser, call);
    add_argument(parser, &call, takes_list && is_at_file(parser) ? parse_file(parser) : parse_sum(parser));
    if (takes_list && !parser->failed && call.last->kind != TERM_TEXT && call.last->kind != TERM_LIST_FILE &&
        call.term->arguments->kind != TERM_TEXT)
        return FAIL(parser,
                    ((struct lexeme){.spelling.data = parser->expression->source.data + call.last->offset}),
                    "'in' takes a list such as (1, 2), a range such as \"10.0.0.0/8\", or @file");
    if (term_calls(call.term, "between"))
        add_argument(parser, &call, skip(parser, "and") ? parse_sum(parser) : fail_to_find(parser, "'and'"));
    return close_call(parser, call);
}

/* comparison = sum [sign sum | ["not"] "like" sum | ["not"] "in" ("(" arguments | file | sum)
 *                   | ["not"] "between" sum "and" sum | "is" ["not"] "null"] */
static struct term *parse_comparison(struct expression_parser *parser)
{
    struct term *left = parse_sum(parser);
    bool is_negated = skip(parser, "not");
    if (is_negated && !is_at(parser, "in") && !is_at(parser, "like") && !is_at(parser, "between"))
        return fail_to_find(parser, "'in', 'like' or 'between'");
    const struct comparison_sign *sign = comparison_at(parser);
    if (!sign)
        return left;
    struct lexeme token = advance(parser);
    is_negated |= sign->is_negated || (strcmp(sign->spelling, "is") == 0 && skip(parser, "not"));
    struct term *whole = parse_operands(parser, open_call(parser, token, sign->name, left));
    if (comparison_at(parser))
        return FAIL(parser, parser->token, "comparisons cannot follow each other; write a < x and x < b");
    return is_negated ? close_call(parser, open_call(parser, token, "not", whole)) : whole;
}

/* not = "not" not | comparison */
static struct term *parse_not(struct expression_parser *parser)
{
    struct lexeme token = parser->token;
    return skip(parser, "not")
               ? close_call(parser, open_call(parser, token, NULL, descend(parser, parse_not)))
               : parse_comparison(parser);
}

/* One call takes all the operands. */
static struct term *parse_run(struct expression_parser *parser, const char *word, rule *parse_operand)
{
    struct term *first = parse_operand(parser);
    if (!is_at(parser, word))
        return first;
    struct open_call call = open_call(parser, parser->token, NULL, first);
    while (skip(parser, word))
        add_argument(parser, &call, parse_operand(parser));
    return close_call(parser, call);
}

/* and = not {"and" not} */
static struct term *parse_and(struct expression_parser *parser)
{
    return parse_run(parser, "and", parse_not);
}

/* or = and {"or" and} */
static struct term *parse_or(struct expression_parser *parser)
{
    return parse_run(parser, "or", parse_and);
}

/* definition = name "=" or. Other options part names at commas and colons. */
static void parse_defined_name(struct expression_parser *parser)
{
    struct lexeme token = advance(parser);
    bool is_name =
        token.kind == LEXEME_QUOTED_NAME || (token.kind == LEXEME_WORD && !lexer_is_keyword(token.spelling));
    struct term *name = is_name && skip(parser, "=")
                            ? new_name(parser, token)
                            : FAIL(parser, token, "it needs a name; write 'NAME = EXPR'");
    if (!name)
        return;
    name->kind = TERM_NULL; /* it names no field */
    parser->expression->name = name->text;
    if (name->text.data[0] == '_' || memchr(name->text.data, ',', name->text.size) ||
        memchr(name->text.data, ':', name->text.size))
        (void)FAIL(parser, token, "a name of your own cannot start with _, or hold a comma or a colon");
}

bool expression_parse(struct expression *expression, enum expression_role role, struct bytes source,
                      size_t max_terms, struct error *error)
{
    *expression = (struct expression){role, .source = string_copy(source)};
    if (!expression->source.data)
        return error_no_memory(error);
    if (!text_is_utf8(source) || memchr(expression->source.data, 0, source.size))
        return error_set(error, "'%s' is not valid UTF-8, or holds a NUL", excerpt_of(source).text);
    struct expression_parser parser = {expression, expression->source, .last = &expression->terms, max_terms,
                                       .error = error};
    (void)advance(&parser);
    if (role == ROLE_LET || role == ROLE_MEASURE)
        parse_defined_name(&parser);
    struct lexeme first = parser.token;
    bool is_clause = is_at(&parser, "select") || is_at(&parser, "where") || is_at(&parser, "having") ||
                     is_at(&parser, "search");
    expression->root = parse_or(&parser);
    if (is_clause && parser.token.kind != LEXEME_END)
        (void)FAIL(&parser, first, "write only the expression, without '%s'",
                   excerpt_of(first.spelling).text);
    if (is_at(&parser, ")"))
        (void)FAIL(&parser, parser.token, "this ) closes nothing");
    if (parser.token.kind != LEXEME_END)
        (void)fail_to_find(&parser, "an operator");
    return !parser.failed;
}

void expression_fini(struct expression *expression)
{
    for (struct term *term; (term = expression->terms); free(term))
        expression->terms = term->next_of_all;
    free((void *)expression->source.data);
}

const char *expression_option(const struct expression *expression)
{
    static const char *const options[] = {
        [ROLE_FILTER] = "--filter",  [ROLE_LET] = "--let",         [ROLE_MEASURE] = "--measure",
        [ROLE_HAVING] = "--having",  [ROLE_FAIL_IF] = "--fail-if", [ROLE_EXPLAIN] = "--explain",
        [ROLE_SUSPECT] = "--suspect"};
    return options[expression->role];
}

bool expression_blame(const struct expression *expression, const struct term *term, struct error *error)
{
    error_point_at(error, expression->source, term->offset);
    error_add_prefix(error, expression_option(expression));
    return false;
}

/* A backslash needs another only where it would be taken for an escape. */
static void add_quoted(struct buffer *out, struct bytes text, uint8_t quote)
{
    buffer_add_byte(out, quote);
    for (size_t i = 0; i < text.size; i++) {
        uint8_t next = i + 1 < text.size ? text.data[i + 1] : quote;
        if (text.data[i] == quote || (text.data[i] == '\\' && (next == quote || next == '\\')))
            buffer_add_byte(out, '\\');
        buffer_add_byte(out, text.data[i]);
    }
    buffer_add_byte(out, quote);
}

void expression_add_name(struct buffer *out, struct bytes name)
{
    if (lexer_is_plain_name(name))
        buffer_add(out, name);
    else
        add_quoted(out, name, '`');
}

void expression_add_text(struct buffer *out, struct bytes text)
{
    add_quoted(out, text, '"');
}
