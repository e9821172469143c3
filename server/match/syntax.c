/* Reads everyday PCRE2 syntax, and gives up wherever a doubt could arise. Runs on any thread. */
#include "server/match/syntax.h"

#include <ctype.h>
#include <stdlib.h>

#include "proto/base/digits.h"

#define MAX_NESTING 32
#define MAX_REPEATS 65535 /* as in PCRE2 */

struct reader {
    struct syntax *syntax;
    struct bytes rest;

    unsigned depth;
    bool fixed, caseless;
};

static bool read_branches(struct reader *reader, struct node *group);

/* The byte `ahead` places on, or a newline, which no pattern holds, past the end. */
static uint8_t peek(const struct reader *reader, size_t ahead)
{
    return ahead < reader->rest.size ? reader->rest.data[ahead] : '\n';
}

static void skip(struct reader *reader, size_t size)
{
    reader->rest = bytes_after(reader->rest, size);
}

static bool take(struct reader *reader, const char *text)
{
    return bytes_take_prefix(&reader->rest, text);
}

static struct node *new_node(struct reader *reader, enum node_kind kind)
{
    struct node *node = &reader->syntax->nodes[reader->syntax->node_count++];
    *node = (struct node){.kind = kind, .min = 1, .max = 1, .caseless = reader->caseless};
    return node;
}

static bool set_byte(struct node *node, uint8_t byte)
{
    node->character[0] = byte;
    node->character_size = 1;
    return byte != '\n';
}

static void read_character(struct reader *reader, struct node *node)
{
    do {
        node->character[node->character_size++] = peek(reader, 0);
        skip(reader, 1);
    } while ((peek(reader, 0) & 0xc0) == 0x80 && node->character_size < sizeof node->character);
}

/* After \x. Only two digits are read; in UTF-8 they name a character, not a byte. */
static bool read_hex(struct reader *reader, struct node *node)
{
    if (!isxdigit(peek(reader, 0)) || !isxdigit(peek(reader, 1)))
        return false;
    uint8_t byte = digits_hex_byte(reader->rest.data);
    skip(reader, 2);
    if (byte >= 0x80 && reader->syntax->utf8)
        node->kind = NODE_CLASS;
    return set_byte(node, byte);
}

/* After \p or \P. */
static bool read_property(struct reader *reader, struct node *node)
{
    node->kind = NODE_CLASS;
    if (!take(reader, "{"))
        return false;
    while (isalpha(peek(reader, 0)))
        skip(reader, 1);
    return take(reader, "}");
}

/* After a backslash. */
static bool read_escape(struct reader *reader, struct node *node)
{
    static const char control_names[] = "aefrt", controls[] = "\a\033\f\r\t";
    uint8_t name = peek(reader, 0);
    if (name == '\n' || name >= 0x80)
        return false;
    skip(reader, 1);
    if (!isalnum(name))
        return set_byte(node, name);
    if (byte_is_one_of(name, control_names))
        return set_byte(node, (uint8_t)controls[strchr(control_names, name) - control_names]);
    if (name == 'x')
        return read_hex(reader, node);
    if (byte_is_one_of(name, "pP"))
        return read_property(reader, node);

    if (byte_is_one_of(name, "dDhHsSvVwW"))
        node->kind = NODE_CLASS;
    else if (byte_is_one_of(name, "zZ"))
        node->kind = NODE_LINE_END;
    else if (byte_is_one_of(name, "AbBK"))
        node->kind = NODE_ASSERTION;
    else if (byte_is_one_of(name, "123456789") && !isdigit(peek(reader, 0)))
        node->kind = NODE_REFERENCE;
    return node->kind != NODE_CHARACTER;
}

/* After "[:". */
static bool skip_posix_class(struct reader *reader)
{
    take(reader, "^");
    while (islower(peek(reader, 0)))
        skip(reader, 1);
    return take(reader, ":]");
}

/* After "[". It only finds the end: PCRE2 is asked what the class holds. */
static bool skip_class(struct reader *reader)
{
    take(reader, "^");
    take(reader, "]");
    while (!take(reader, "]")) {
        if (take(reader, "[:")) {
            if (!skip_posix_class(reader))
                return false;
            continue;
        }
        bool escaped = take(reader, "\\");
        if (reader->rest.size == 0 || (escaped && byte_is_one_of(peek(reader, 0), "QEc")))
            return false;
        skip(reader, 1);
    }
    return true;
}

/* After "(?". Of the flags that it knows, only `i` matters within one line. */
static void read_flags(struct reader *reader)
{
    bool on = true;
    for (uint8_t flag; byte_is_one_of(flag = peek(reader, 0), on ? "ims-" : "ims"); skip(reader, 1)) {
        if (flag == '-')
            on = false;
        if (flag == 'i')
            reader->caseless = on;
    }
}

/* After "(". */
static bool read_group_opening(struct reader *reader, struct node *node)
{
    if (!take(reader, "?"))
        return peek(reader, 0) != '*';
    if (take(reader, "=") || take(reader, "!") || take(reader, "<=") || take(reader, "<!")) {
        node->kind = NODE_ASSERTION;
        return true;
    }
    if (take(reader, ">")) {
        reader->syntax->commits = true;
        return true;
    }
    if (take(reader, "<") || take(reader, "P<")) {
        while (isalnum(peek(reader, 0)) || peek(reader, 0) == '_')
            skip(reader, 1);
        return take(reader, ">");
    }
    read_flags(reader);
    return take(reader, ":");
}

static bool read_group(struct reader *reader, struct node *node)
{
    bool outer_caseless = reader->caseless;
    node->kind = NODE_GROUP;
    bool read = ++reader->depth <= MAX_NESTING && read_group_opening(reader, node) &&
                read_branches(reader, node) && take(reader, ")");
    reader->depth--;
    reader->caseless = outer_caseless;
    return read;
}

/* Whether some version of PCRE2 might take what follows for a repeat: {,3} is one only since 10.43. */
static bool at_counted_repeat(const struct reader *reader)
{
    return peek(reader, 0) == '{' && byte_is_one_of(peek(reader, 1), "0123456789, \t");
}

static bool read_atom(struct reader *reader, struct node *node)
{
    if (take(reader, "\\"))
        return read_escape(reader, node);
    if (take(reader, "("))
        return read_group(reader, node);
    if (take(reader, "[")) {
        node->kind = NODE_CLASS;
        return skip_class(reader);
    }
    if (byte_is_one_of(peek(reader, 0), "*+?") || at_counted_repeat(reader))
        return false;
    if (take(reader, "."))
        node->kind = NODE_CLASS;
    else if (take(reader, "^"))
        node->kind = NODE_ASSERTION;
    else if (take(reader, "$"))
        node->kind = NODE_LINE_END;
    else
        read_character(reader, node);
    return true;
}

static bool read_number(struct reader *reader, uint32_t *number)
{
    bool found = isdigit(peek(reader, 0));
    for (*number = 0; isdigit(peek(reader, 0)) && *number <= MAX_REPEATS; skip(reader, 1))
        *number = *number * 10 + (uint32_t)(peek(reader, 0) - '0');
    return found && *number <= MAX_REPEATS;
}

/* After "{". */
static bool read_counts(struct reader *reader, struct node *node)
{
    if (!read_number(reader, &node->min))
        return false;
    node->max = node->min;
    if (take(reader, ",}")) {
        node->max = SYNTAX_UNBOUNDED;
        return true;
    }
    if (take(reader, ",") && !read_number(reader, &node->max))
        return false;
    return take(reader, "}") && node->min <= node->max;
}

static bool read_repeat(struct reader *reader, struct node *node)
{
    uint8_t sign = peek(reader, 0);
    if (!byte_is_one_of(sign, "*+?") && !at_counted_repeat(reader))
        return true;
    skip(reader, 1);
    node->min = sign == '+';
    node->max = sign == '?' ? 1 : SYNTAX_UNBOUNDED;
    if (node->kind == NODE_LINE_END || (sign == '{' && !read_counts(reader, node)))
        return false;
    if (take(reader, "+"))
        reader->syntax->commits = true;
    else
        take(reader, "?");
    return true;
}

/* Takes a setting such as (?i), which holds to the end of its group, later branches included. */
static bool take_setting(struct reader *reader)
{
    struct reader trial = *reader;
    if (!take(&trial, "(?") || !byte_is_one_of(peek(&trial, 0), "ims-"))
        return false;
    read_flags(&trial);
    if (!take(&trial, ")"))
        return false;
    *reader = trial;
    return true;
}

static bool read_branch(struct reader *reader, struct node *branch)
{
    struct node **link = &branch->child;
    while (reader->rest.size > 0 && (reader->fixed || !byte_is_one_of(peek(reader, 0), "|)"))) {
        if (!reader->fixed && take_setting(reader))
            continue;
        struct node *node = *link = new_node(reader, NODE_CHARACTER);
        link = &node->next;
        struct bytes start = reader->rest;
        if (reader->fixed)
            read_character(reader, node);
        else if (!read_atom(reader, node))
            return false;
        node->source = bytes_first(start, start.size - reader->rest.size);
        if (!reader->fixed && !read_repeat(reader, node))
            return false;
    }
    return true;
}

static bool read_branches(struct reader *reader, struct node *group)
{
    struct node **link = &group->child;
    do {
        *link = new_node(reader, NODE_BRANCH);
        if (!read_branch(reader, *link))
            return false;
        link = &(*link)->next;
    } while (take(reader, "|"));
    return true;
}

bool syntax_init(struct syntax *syntax, struct bytes pattern, bool fixed, bool caseless)
{
    /* A byte makes one node at most, but for each open group's first branch and the root's two. */
    *syntax = (struct syntax){.nodes = malloc((pattern.size + MAX_NESTING + 2) * sizeof(struct node))};
    if (!syntax->nodes)
        return false;
    for (size_t i = 0; i < pattern.size; i++)
        syntax->utf8 |= pattern.data[i] >= 0x80;
    struct reader reader = {.syntax = syntax, .rest = pattern, .fixed = fixed, .caseless = caseless};
    struct node *root = new_node(&reader, NODE_GROUP);
    if (read_branches(&reader, root) && reader.rest.size == 0)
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
    const struct node *first = syntax->root->child->child;
    for (const struct node *node = first; node; node = node->next) {
        if (node->kind != NODE_CHARACTER || node->min != 1 || node->max != 1 ||
            node->caseless != first->caseless)
            return false;
    }
    return true;
}

bool syntax_add_literal(const struct syntax *syntax, struct buffer *text)
{
    const struct node *first = syntax->root->child->child;
    for (const struct node *node = first; node; node = node->next)
        buffer_add(text, (struct bytes){node->character, node->character_size});
    return first && first->caseless;
}

bool syntax_folds_widely(const struct syntax *syntax, const struct node *character)
{
    /* Unicode folds the Kelvin sign to k, and the long s to s. */
    return syntax->utf8 && character->caseless &&
           (character->character_size > 1 || byte_is_one_of(character->character[0], "kKsS"));
}
