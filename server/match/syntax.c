/* Reads everyday PCRE2 syntax, and gives up wherever a doubt could arise. Runs on any thread. */
#include "server/match/syntax.h"

#include <ctype.h>
#include <stdlib.h>

#include "proto/base/digits.h"
#include "proto/base/utf8.h"

#define MAX_NESTING 32
#define MAX_REPEATS 65535 /* as in PCRE2 */

struct syntax_parser {
    struct syntax *syntax;
    struct bytes rest;

    unsigned depth;
    bool fixed, caseless;
};

static bool read_branches(struct syntax_parser *parser, struct pattern_node *group);

/* The byte `ahead` places on, or a newline, which no pattern holds, past the end. */
static uint8_t peek(const struct syntax_parser *parser, size_t ahead)
{
    return ahead < parser->rest.size ? parser->rest.data[ahead] : '\n';
}

static void skip(struct syntax_parser *parser, size_t size)
{
    parser->rest = bytes_after(parser->rest, size);
}

static bool take(struct syntax_parser *parser, const char *text)
{
    return bytes_take_prefix(&parser->rest, text);
}

static struct pattern_node *new_node(struct syntax_parser *parser, enum node_kind kind)
{
    struct pattern_node *node = &parser->syntax->nodes[parser->syntax->node_count++];
    *node = (struct pattern_node){.kind = kind, .min = 1, .max = 1, .caseless = parser->caseless};
    return node;
}

static bool set_byte(struct pattern_node *node, uint8_t byte)
{
    node->character[0] = byte;
    node->character_size = 1;
    return byte != '\n';
}

static void read_character(struct syntax_parser *parser, struct pattern_node *node)
{
    do {
        node->character[node->character_size++] = peek(parser, 0);
        skip(parser, 1);
    } while (utf8_is_continuation(peek(parser, 0)) && node->character_size < sizeof node->character);
}

/* After \x. Only two digits are read; in UTF-8 they name a character, not a byte. */
static bool read_hex(struct syntax_parser *parser, struct pattern_node *node)
{
    if (!isxdigit(peek(parser, 0)) || !isxdigit(peek(parser, 1)))
        return false;
    uint8_t byte = digits_hex_byte(parser->rest.data);
    skip(parser, 2);
    if (byte >= 0x80 && parser->syntax->utf8)
        node->kind = NODE_CLASS;
    return set_byte(node, byte);
}

/* After \p or \P. */
static bool read_property(struct syntax_parser *parser, struct pattern_node *node)
{
    node->kind = NODE_CLASS;
    if (!take(parser, "{"))
        return false;
    while (isalpha(peek(parser, 0)))
        skip(parser, 1);
    return take(parser, "}");
}

/* After a backslash. */
static bool read_escape(struct syntax_parser *parser, struct pattern_node *node)
{
    static const char control_names[] = "aefrt", controls[] = "\a\033\f\r\t";
    uint8_t name = peek(parser, 0);
    if (name == '\n' || name >= 0x80)
        return false;
    skip(parser, 1);
    if (!isalnum(name))
        return set_byte(node, name);
    if (byte_is_one_of(name, control_names))
        return set_byte(node, (uint8_t)controls[strchr(control_names, name) - control_names]);
    if (name == 'x')
        return read_hex(parser, node);
    if (byte_is_one_of(name, "pP"))
        return read_property(parser, node);

    if (byte_is_one_of(name, "dDhHsSvVwW"))
        node->kind = NODE_CLASS;
    else if (byte_is_one_of(name, "zZ"))
        node->kind = NODE_LINE_END;
    else if (byte_is_one_of(name, "AbBK"))
        node->kind = NODE_ASSERTION;
    else if (byte_is_one_of(name, "123456789") && !isdigit(peek(parser, 0)))
        node->kind = NODE_REFERENCE;
    return node->kind != NODE_CHARACTER;
}

/* After "[:". */
static bool skip_posix_class(struct syntax_parser *parser)
{
    take(parser, "^");
    while (islower(peek(parser, 0)))
        skip(parser, 1);
    return take(parser, ":]");
}

/* After "[". It only finds the end: PCRE2 is asked what the class holds. */
static bool skip_class(struct syntax_parser *parser)
{
    take(parser, "^");
    take(parser, "]");
    while (!take(parser, "]")) {
        if (take(parser, "[:")) {
            if (!skip_posix_class(parser))
                return false;
            continue;
        }
        bool escaped = take(parser, "\\");
        if (parser->rest.size == 0 || (escaped && byte_is_one_of(peek(parser, 0), "QEc")))
            return false;
        skip(parser, 1);
    }
    return true;
}

/* After "(?". Of the flags that it knows, only `i` matters within one line. */
static void read_flags(struct syntax_parser *parser)
{
    bool on = true;
    for (uint8_t flag; byte_is_one_of(flag = peek(parser, 0), on ? "ims-" : "ims"); skip(parser, 1)) {
        if (flag == '-')
            on = false;
        if (flag == 'i')
            parser->caseless = on;
    }
}

/* After "(". */
static bool read_group_opening(struct syntax_parser *parser, struct pattern_node *node)
{
    if (!take(parser, "?"))
        return peek(parser, 0) != '*';
    if (take(parser, "=") || take(parser, "!") || take(parser, "<=") || take(parser, "<!")) {
        node->kind = NODE_ASSERTION;
        return true;
    }
    if (take(parser, ">")) {
        parser->syntax->commits = true;
        return true;
    }
    if (take(parser, "<") || take(parser, "P<")) {
        while (isalnum(peek(parser, 0)) || peek(parser, 0) == '_')
            skip(parser, 1);
        return take(parser, ">");
    }
    read_flags(parser);
    return take(parser, ":");
}

static bool read_group(struct syntax_parser *parser, struct pattern_node *node)
{
    bool outer_caseless = parser->caseless;
    node->kind = NODE_GROUP;
    bool read = ++parser->depth <= MAX_NESTING && read_group_opening(parser, node) &&
                read_branches(parser, node) && take(parser, ")");
    parser->depth--;
    parser->caseless = outer_caseless;
    return read;
}

/* Whether some version of PCRE2 might take what follows for a repeat: {,3} is one only since 10.43. */
static bool at_counted_repeat(const struct syntax_parser *parser)
{
    return peek(parser, 0) == '{' && byte_is_one_of(peek(parser, 1), "0123456789, \t");
}

static bool read_atom(struct syntax_parser *parser, struct pattern_node *node)
{
    if (take(parser, "\\"))
        return read_escape(parser, node);
    if (take(parser, "("))
        return read_group(parser, node);
    if (take(parser, "[")) {
        node->kind = NODE_CLASS;
        return skip_class(parser);
    }
    if (byte_is_one_of(peek(parser, 0), "*+?") || at_counted_repeat(parser))
        return false;
    if (take(parser, "."))
        node->kind = NODE_CLASS;
    else if (take(parser, "^"))
        node->kind = NODE_ASSERTION;
    else if (take(parser, "$"))
        node->kind = NODE_LINE_END;
    else
        read_character(parser, node);
    return true;
}

static bool read_number(struct syntax_parser *parser, uint32_t *number)
{
    uint64_t value;
    bool found = digits_take(&parser->rest, 10, &value);
    *number = (uint32_t)value;
    return found && value <= MAX_REPEATS;
}

/* After "{". */
static bool read_counts(struct syntax_parser *parser, struct pattern_node *node)
{
    if (!read_number(parser, &node->min))
        return false;
    node->max = node->min;
    if (take(parser, ",}")) {
        node->max = SYNTAX_UNBOUNDED;
        return true;
    }
    if (take(parser, ",") && !read_number(parser, &node->max))
        return false;
    return take(parser, "}") && node->min <= node->max;
}

static bool read_repeat(struct syntax_parser *parser, struct pattern_node *node)
{
    uint8_t sign = peek(parser, 0);
    if (!byte_is_one_of(sign, "*+?") && !at_counted_repeat(parser))
        return true;
    skip(parser, 1);
    node->min = sign == '+';
    node->max = sign == '?' ? 1 : SYNTAX_UNBOUNDED;
    if (node->kind == NODE_LINE_END || (sign == '{' && !read_counts(parser, node)))
        return false;
    if (take(parser, "+"))
        parser->syntax->commits = true;
    else
        take(parser, "?");
    return true;
}

/* Takes a setting such as (?i), which holds to the end of its group, later branches included. */
static bool take_setting(struct syntax_parser *parser)
{
    struct syntax_parser trial = *parser;
    if (!take(&trial, "(?") || !byte_is_one_of(peek(&trial, 0), "ims-"))
        return false;
    read_flags(&trial);
    if (!take(&trial, ")"))
        return false;
    *parser = trial;
    return true;
}

static bool read_branch(struct syntax_parser *parser, struct pattern_node *branch)
{
    struct pattern_node **link = &branch->child;
    while (parser->rest.size > 0 && (parser->fixed || !byte_is_one_of(peek(parser, 0), "|)"))) {
        if (!parser->fixed && take_setting(parser))
            continue;
        struct pattern_node *node = *link = new_node(parser, NODE_CHARACTER);
        link = &node->next;
        struct bytes start = parser->rest;
        if (parser->fixed)
            read_character(parser, node);
        else if (!read_atom(parser, node))
            return false;
        node->source = bytes_first(start, start.size - parser->rest.size);
        if (!parser->fixed && !read_repeat(parser, node))
            return false;
    }
    return true;
}

static bool read_branches(struct syntax_parser *parser, struct pattern_node *group)
{
    struct pattern_node **link = &group->child;
    do {
        *link = new_node(parser, NODE_BRANCH);
        if (!read_branch(parser, *link))
            return false;
        link = &(*link)->next;
    } while (take(parser, "|"));
    return true;
}

static bool has_property(struct bytes rest)
{
    for (bool is_quoted = false; rest.size > 1;) {
        if (bytes_take_prefix(&rest, is_quoted ? "\\E" : "\\Q"))
            is_quoted = !is_quoted;
        else if (is_quoted || rest.data[0] != '\\')
            rest = bytes_after(rest, 1);
        else if (byte_is_one_of(rest.data[1], "pP"))
            return true;
        else
            rest = bytes_after(rest, 2);
    }
    return false;
}

bool syntax_init(struct syntax *syntax, struct bytes pattern, bool fixed, bool caseless)
{
    /* A byte makes one node at most, but for each open group's first branch and the root's two. */
    *syntax =
        (struct syntax){.nodes = malloc((pattern.size + MAX_NESTING + 2) * sizeof(struct pattern_node))};
    if (!syntax->nodes)
        return false;
    syntax->utf8 = !fixed && has_property(pattern);
    for (size_t i = 0; i < pattern.size; i++)
        syntax->utf8 |= pattern.data[i] >= 0x80;
    struct syntax_parser parser = {.syntax = syntax, .rest = pattern, .fixed = fixed, .caseless = caseless};
    struct pattern_node *root = new_node(&parser, NODE_GROUP);
    if (read_branches(&parser, root) && parser.rest.size == 0)
        syntax->root = root;
    return true;
}

void syntax_fini(struct syntax *syntax)
{
    free(syntax->nodes);
}

bool syntax_is_literal(const struct syntax *syntax)
{
    if (!syntax->root || syntax->root->child->next)
        return false;
    const struct pattern_node *first = syntax->root->child->child;
    for (const struct pattern_node *node = first; node; node = node->next) {
        if (node->kind != NODE_CHARACTER || node->min != 1 || node->max != 1 ||
            node->caseless != first->caseless)
            return false;
    }
    return true;
}

bool syntax_add_literal(const struct syntax *syntax, struct buffer *text)
{
    const struct pattern_node *first = syntax->root->child->child;
    for (const struct pattern_node *node = first; node; node = node->next)
        buffer_add(text, (struct bytes){node->character, node->character_size});
    return first && first->caseless;
}

bool syntax_is_row(const struct syntax *syntax)
{
    for (const struct pattern_node *node = syntax->nodes; node < syntax->nodes + syntax->node_count; node++) {
        bool is_plain_group =
            node->kind == NODE_GROUP && !node->child->next && node->min > 0 && node->min == node->max;
        if (node->kind == NODE_REFERENCE || (node->child && node->kind != NODE_BRANCH && !is_plain_group))
            return false;
    }
    return !syntax->commits;
}

static const struct pattern_node *last_required(const struct syntax *syntax, const struct pattern_node *node);

static const struct pattern_node *last_required_in_branch(const struct syntax *syntax,
                                                          const struct pattern_node *branch)
{
    const struct pattern_node *last = NULL;
    for (const struct pattern_node *item = branch->child; item; item = item->next) {
        const struct pattern_node *required = last_required(syntax, item);
        last = required ? required : last;
    }
    return last;
}

static const struct pattern_node *last_required(const struct syntax *syntax, const struct pattern_node *node)
{
    if (node->min == 0 || (node->kind != NODE_CHARACTER && node->kind != NODE_GROUP))
        return NULL;
    if (node->kind == NODE_CHARACTER)
        return node->character_size == 1 && !syntax_folds_widely(syntax, node) ? node : NULL;
    const struct pattern_node *first = last_required_in_branch(syntax, node->child);
    for (const struct pattern_node *branch = node->child->next; first && branch; branch = branch->next) {
        const struct pattern_node *other = last_required_in_branch(syntax, branch);
        if (!other || other->character[0] != first->character[0] || other->caseless != first->caseless)
            return NULL;
    }
    return first;
}

const struct pattern_node *syntax_last_required(const struct syntax *syntax)
{
    return last_required(syntax, syntax->root);
}

static bool leads_with_anything(const struct pattern_node *node)
{
    if (!node || node->kind != NODE_GROUP)
        return node && node->max == SYNTAX_UNBOUNDED && bytes_equal(node->source, bytes_of("."));
    for (const struct pattern_node *branch = node->child; branch; branch = branch->next) {
        if (!leads_with_anything(branch->child))
            return false;
    }
    return node->min > 0;
}

bool syntax_leads_with_anything(const struct syntax *syntax)
{
    for (size_t i = 0; i < syntax->node_count; i++) {
        if (syntax->nodes[i].kind == NODE_REFERENCE)
            return false;
    }
    return !syntax->commits && leads_with_anything(syntax->root);
}

bool syntax_folds_widely(const struct syntax *syntax, const struct pattern_node *character)
{
    /* Unicode folds the Kelvin sign to k, and the long s to s. */
    return syntax->utf8 && character->caseless &&
           (character->character_size > 1 || byte_is_one_of(character->character[0], "kKsS"));
}
