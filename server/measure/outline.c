/* Turns a pattern's syntax into a plain expression, or into literal clues. Runs on any thread. */
#include "server/measure/outline.h"

#include "kernels/literal.h"
#include "server/measure/regex.h"

/* Vectorscan's compile time climbs steeply with these two. A longer repeat becomes an unbounded one. */
#define MAX_POSITIONS 512
#define MAX_REPEATS 40
/* Vectorscan calls back at every end of a match. Past this many for each byte, PCRE2 is faster, because it
 * leaves a line at its first match. */
#define MAX_HITS_PER_BYTE 0.01

#define MIN_CLUE_BYTES 2
#define MAX_CLUE_BYTES 48
#define MAX_CLUES 32

struct writer {
    const struct syntax *syntax;
    struct outline *outline;
    bool failed;
};

/* Whether nothing that must match comes before, or after, a part. What lies at an edge needs only its fewest
 * repeats: a line matches \w+=\w+ exactly if it matches \w=\w, which has far fewer ends. */
struct edges {
    bool leading, trailing;
};

struct part {
    size_t positions;
    double chance; /* of matching at a given byte of a log, roughly */
};

static const struct part nothing = {0, 1};

static struct part write_group(struct writer *writer, const struct node *group, struct edges edges);

static struct part write_members(struct writer *writer, bool members[256])
{
    struct buffer *out = &writer->outline->expression;
    members['\n'] = false;
    unsigned count = 0, frequency = 0, all_frequencies = 0;
    buffer_add_byte(out, '[');
    for (unsigned byte = 0; byte < 256; byte++) {
        all_frequencies += literal_byte_frequency((uint8_t)byte);
        if (!members[byte])
            continue;
        count++;
        frequency += literal_byte_frequency((uint8_t)byte);
        if (byte == 0 || !members[byte - 1])
            buffer_printf(out, "\\x%02x", byte);
        else if (byte == 255 || !members[byte + 1])
            buffer_printf(out, "-\\x%02x", byte);
    }
    buffer_add_byte(out, ']');
    writer->failed |= count == 0;
    return (struct part){1, (double)frequency / all_frequencies};
}

static struct part write_character(struct writer *writer, const struct node *node)
{
    struct part whole = {node->character_size, 1};
    buffer_add_text(&writer->outline->expression, "(?:");
    for (size_t i = 0; i < node->character_size; i++) {
        uint8_t byte = node->character[i];
        bool members[256] = {false};
        members[byte] = true;
        if (node->caseless && literal_is_letter(byte))
            members[byte ^ LITERAL_CASE_BIT] = true;
        whole.chance *= write_members(writer, members).chance;
    }
    buffer_add_byte(&writer->outline->expression, ')');
    return whole;
}

/* In UTF-8 it admits all bytes beyond ASCII, one at a time. */
static struct part write_class(struct writer *writer, const struct node *node)
{
    struct regex_options options = {.utf8 = writer->syntax->utf8, .caseless = node->caseless};
    bool members[256];
    writer->failed |= !regex_item_members(node->source, options, members);
    if (options.utf8)
        memset(members + 128, true, 128);
    return write_members(writer, members);
}

static struct part write_any_byte(struct writer *writer)
{
    bool members[256];
    memset(members, true, sizeof members);
    return write_members(writer, members);
}

static bool is_class(const struct writer *writer, const struct node *node)
{
    return node->kind == NODE_CLASS ||
           (node->kind == NODE_CHARACTER && syntax_folds_widely(writer->syntax, node));
}

static struct part write_repeat(struct writer *writer, struct part once, uint32_t min, uint32_t max)
{
    if (max == SYNTAX_UNBOUNDED)
        buffer_printf(&writer->outline->expression, "{%u,}", min);
    else if (min != 1 || max != 1)
        buffer_printf(&writer->outline->expression, "{%u,%u}", min, max);
    struct part all = {once.positions * (max == SYNTAX_UNBOUNDED ? min + 1 : max), 1};
    for (uint32_t i = 0; i < min; i++)
        all.chance *= once.chance;
    return all;
}

static struct part write_item(struct writer *writer, const struct node *node, struct edges edges)
{
    uint32_t min = node->kind == NODE_REFERENCE ? 0 : node->min, max = node->max;
    bool at_edge = edges.leading || edges.trailing;
    if (at_edge)
        max = min;
    if (max == 0)
        return nothing;
    if (node->kind == NODE_REFERENCE || (writer->syntax->utf8 && is_class(writer, node)) ||
        min > MAX_REPEATS || (max > MAX_REPEATS && max != SYNTAX_UNBOUNDED)) {
        writer->outline->exact = false;
        min = min < MAX_REPEATS ? min : MAX_REPEATS;
        max = at_edge ? min : SYNTAX_UNBOUNDED;
    }

    struct part once;
    if (node->kind == NODE_GROUP)
        once = write_group(writer, node, max == 1 ? edges : (struct edges){false, false});
    else if (node->kind == NODE_REFERENCE)
        once = write_any_byte(writer);
    else
        once = is_class(writer, node) ? write_class(writer, node) : write_character(writer, node);
    return write_repeat(writer, once, min, max);
}

static bool is_optional(const struct node *node)
{
    return node->min == 0 || node->kind == NODE_ASSERTION || node->kind == NODE_REFERENCE;
}

static struct part write_branch(struct writer *writer, const struct node *branch, struct edges edges)
{
    const struct node *last_needed = NULL;
    for (const struct node *node = branch->child; node; node = node->next) {
        if (!is_optional(node))
            last_needed = node;
    }

    struct part whole = nothing;
    struct edges here = {edges.leading, edges.trailing && !last_needed};
    for (const struct node *node = branch->child; node && !writer->failed; node = node->next) {
        here.trailing |= edges.trailing && node == last_needed;
        struct part part = nothing;
        if (node->kind == NODE_LINE_END && here.trailing) {
            buffer_add_text(&writer->outline->expression, "\\r?\\n");
            part = (struct part){2, MAX_HITS_PER_BYTE};
        } else if (node->kind != NODE_LINE_END && node->kind != NODE_ASSERTION) {
            part = write_item(writer, node, here);
        }
        if (node->kind == NODE_LINE_END || node->kind == NODE_ASSERTION || node->kind == NODE_REFERENCE)
            writer->outline->exact = false;
        here.leading &= is_optional(node);
        whole = (struct part){whole.positions + part.positions, whole.chance * part.chance};
        writer->failed |= whole.positions > MAX_POSITIONS;
    }
    return whole;
}

static struct part write_group(struct writer *writer, const struct node *group, struct edges edges)
{
    struct part whole = {0, 0};
    buffer_add_text(&writer->outline->expression, "(?:");
    for (const struct node *branch = group->child; branch && !writer->failed; branch = branch->next) {
        struct part part = write_branch(writer, branch, edges);
        whole = (struct part){whole.positions + part.positions, whole.chance + part.chance};
        writer->failed |= whole.positions > MAX_POSITIONS;
        buffer_add_byte(&writer->outline->expression, branch->next ? '|' : ')');
    }
    whole.chance = whole.chance < 1 ? whole.chance : 1;
    return whole;
}

bool outline_init(struct outline *outline, const struct syntax *syntax)
{
    *outline = (struct outline){.exact = !syntax->commits};
    if (!syntax->root)
        return false;
    struct writer writer = {syntax, outline, false};
    struct part whole = write_group(&writer, syntax->root, (struct edges){true, true});
    outline->positions = whole.positions;
    /* An expression that can match nothing has a chance of 1. */
    return !writer.failed && !outline->expression.failed && whole.chance < MAX_HITS_PER_BYTE;
}

/* The clues to one part of a pattern: a run of characters, or those of each branch of a group. */
struct clues {
    const struct node *start;
    size_t count, shortest; /* both 0 if there are none */
};

struct run {
    uint8_t text[MAX_CLUE_BYTES];
    size_t size;
    bool caseless;
};

static struct run run_from(const struct syntax *syntax, const struct node *node)
{
    struct run run = {.size = 0};
    for (; node && node->kind == NODE_CHARACTER && node->min > 0; node = node->next) {
        if (syntax_folds_widely(syntax, node) || run.size + node->character_size > sizeof run.text ||
            (run.size == 0 && node->character[0] == 0))
            break;
        memcpy(run.text + run.size, node->character, node->character_size);
        run.size += node->character_size;
        run.caseless |= node->caseless;
        if (node->max > 1)
            break;
    }
    return run;
}

static struct clues clues_of_group(const struct syntax *syntax, const struct node *group);

static struct clues best_clues(const struct syntax *syntax, const struct node *branch)
{
    struct clues best = {0};
    for (const struct node *node = branch->child; node && best.shortest < MAX_CLUE_BYTES; node = node->next) {
        struct clues clues = node->kind == NODE_GROUP ? clues_of_group(syntax, node)
                                                      : (struct clues){node, 1, run_from(syntax, node).size};
        if (clues.shortest > best.shortest)
            best = clues;
    }
    return best;
}

static struct clues clues_of_group(const struct syntax *syntax, const struct node *group)
{
    struct clues all = {group, 0, SIZE_MAX};
    for (const struct node *branch = group->child; branch; branch = branch->next) {
        struct clues clues = best_clues(syntax, branch);
        all.count += clues.count;
        all.shortest = clues.shortest < all.shortest ? clues.shortest : all.shortest;
    }
    return group->min > 0 && all.count <= MAX_CLUES ? all : (struct clues){0};
}

static void add_clues(const struct syntax *syntax, const struct node *start, uint32_t id,
                      struct sieve_list *list)
{
    if (start->kind != NODE_GROUP) {
        struct run run = run_from(syntax, start);
        sieve_list_add(list, id, (struct bytes){run.text, run.size}, run.caseless);
        return;
    }
    for (const struct node *branch = start->child; branch; branch = branch->next)
        add_clues(syntax, best_clues(syntax, branch).start, id, list);
}

bool outline_add_clues(const struct syntax *syntax, uint32_t id, struct sieve_list *list)
{
    if (!syntax->root || clues_of_group(syntax, syntax->root).shortest < MIN_CLUE_BYTES)
        return false;
    add_clues(syntax, syntax->root, id, list);
    return true;
}
