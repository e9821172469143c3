/* Finds fragments in a pattern's syntax. Runs on any thread. */
#include "server/match/prefilter.h"

#include <assert.h>
#include <stdlib.h>

#include "server/match/regex.h"

/* PCRE2 is asked about each class, which takes some 20 microseconds. Later ones are in no fragment. */
#define MAX_ASKED_CLASSES 64
/* Each earlier pattern with the same literal fragment makes it seem this much likelier, since a line that
 * holds it is tried for all of them. LITERAL_LIST_MAX_COPIES times this is still rare enough for a
 * multi-literal search. */
#define CHANCE_PER_COPY 3e-7

enum fragment_kind {
    FRAGMENT_LITERAL,
    FRAGMENT_SEQUENCE
};

struct fragment_finder {
    struct syntax *syntax;
    enum fragment_kind kind;
    size_t max_count;

    const struct literal_list *earlier; /* for literals */

    /* Where chosen fragments go. */
    struct literal_list *list;
    uint32_t id;
    struct class_sequence *sequences;
};

/* Neighbouring items of a branch. One that repeats freely gives its fewest repeats, and can only be at an
 * end. */
struct item_run {
    size_t size;
    struct run_place {
        const struct pattern_node *node;
        uint8_t byte; /* if the node is a plain character */
    } places[CLASS_SEQUENCE_MAX_BYTES];
    double chance;
    const struct pattern_node *rest; /* the items after it */
    bool is_exact;                   /* it stands for no more and no less than its items' fewest repeats */
};

/* The fragments to one branch: the run from `start`, or if that is a group, those to each of its branches. */
struct fragment_choice {
    const struct pattern_node *start;
    struct prefilter prefilter;
};

static bool is_plain(const struct syntax *syntax, const struct pattern_node *node)
{
    return node->kind == NODE_CHARACTER && !syntax_folds_widely(syntax, node);
}

/* In UTF-8 a class stands for its ASCII members and all other bytes, and takes one to four of them. */
static bool has_many_widths(const struct syntax *syntax, const struct pattern_node *node)
{
    return syntax->utf8 && node->kind != NODE_LINE_END && !is_plain(syntax, node);
}

static void ask_about_class(const struct syntax *syntax, struct pattern_node *node)
{
    struct regex_options options = {.utf8 = syntax->utf8, .caseless = node->caseless};
    bool members[256];
    node->knows_members = regex_item_members(node->source, options, members);
    node->frequency = 0;
    for (unsigned byte = 0; node->knows_members && byte < 256; byte++) {
        if (byte != '\n' && (members[byte] || (syntax->utf8 && byte >= 128))) {
            node->members[byte / 8] |= (uint8_t)(1 << byte % 8);
            node->frequency += literal_byte_frequency((uint8_t)byte);
        }
    }
}

static void ask_about_classes(struct syntax *syntax)
{
    for (size_t i = 0, asked = 0; i < syntax->node_count && asked < MAX_ASKED_CLASSES; i++) {
        struct pattern_node *node = &syntax->nodes[i];
        if (node->kind != NODE_CLASS && (node->kind != NODE_CHARACTER || is_plain(syntax, node)))
            continue;
        asked++;
        if (!node->knows_members)
            ask_about_class(syntax, node);
    }
}

static bool place_holds(const struct syntax *syntax, struct run_place place, unsigned byte)
{
    if (place.node->kind == NODE_LINE_END)
        return byte == '\r' || byte == '\n';
    if (!is_plain(syntax, place.node))
        return place.node->members[byte / 8] >> byte % 8 & 1;
    bool folds = place.node->caseless && literal_is_letter(place.byte);
    return byte == place.byte || (folds && byte == (place.byte ^ LITERAL_CASE_BIT));
}

static double place_chance(const struct syntax *syntax, struct run_place place)
{
    unsigned frequency = place.node->frequency;
    if (is_plain(syntax, place.node)) {
        bool folds = place.node->caseless && literal_is_letter(place.byte);
        frequency = literal_byte_frequency(folds ? place.byte | LITERAL_CASE_BIT : place.byte);
    }
    return (frequency + 1.0) / (LITERAL_ALL_FREQUENCIES + 1.0);
}

static bool can_join(const struct fragment_finder *finder, const struct item_run *run,
                     const struct pattern_node *node)
{
    if (node->min == 0)
        return false;
    if (finder->kind == FRAGMENT_LITERAL)
        return is_plain(finder->syntax, node) && (run->size > 0 || node->character[0] != 0);
    return is_plain(finder->syntax, node) || node->knows_members ||
           (node->kind == NODE_LINE_END && run->size > 0);
}

/* False if it did not all fit. */
static bool add_repeats(const struct fragment_finder *finder, struct item_run *run,
                        const struct pattern_node *node)
{
    bool plain = is_plain(finder->syntax, node);
    size_t width = plain ? node->character_size : 1;
    for (size_t i = 0; i < node->min * width; i++) {
        if (run->size == CLASS_SEQUENCE_MAX_BYTES)
            return false;
        struct run_place place = run->places[run->size++] =
            (struct run_place){node, node->character[i % width]};
        run->chance *= place_chance(finder->syntax, place);
    }
    run->is_exact &= node->kind != NODE_LINE_END && !has_many_widths(finder->syntax, node);
    /* A multi-literal search folds all of a literal or none of it. */
    run->is_exact &= finder->kind == FRAGMENT_SEQUENCE || node->caseless == run->places[0].node->caseless;
    return true;
}

static bool has_one_size(const struct syntax *syntax, const struct pattern_node *node)
{
    return node->min == node->max && !has_many_widths(syntax, node);
}

static void run_init(struct item_run *run, const struct fragment_finder *finder,
                     const struct pattern_node *start)
{
    run->size = 0;
    run->chance = 1;
    run->is_exact = true;
    for (run->rest = start; run->rest && can_join(finder, run, run->rest);) {
        const struct pattern_node *node = run->rest;
        if (!add_repeats(finder, run, node)) {
            run->is_exact = false;
            return;
        }
        run->rest = node->next;
        if (node->kind == NODE_LINE_END || (node != start && !has_one_size(finder->syntax, node)))
            return;
    }
}

/* Whether the items from `node` up to `end` can all match nothing, anywhere, and capture nothing. */
static bool are_optional(const struct pattern_node *node, const struct pattern_node *end)
{
    while (node != end && node->min == 0 && (node->kind == NODE_CHARACTER || node->kind == NODE_CLASS))
        node = node->next;
    return node == end;
}

static bool are_assertions(const struct pattern_node *node, const struct pattern_node *end)
{
    while (node != end && node->kind == NODE_ASSERTION)
        node = node->next;
    return node == end;
}

/* What a run would prove if its branch were the whole pattern. */
static void judge_run(const struct fragment_finder *finder, const struct pattern_node *branch,
                      struct fragment_choice *choice)
{
    const struct syntax *syntax = finder->syntax;
    const struct pattern_node *start = choice->start;
    struct item_run run;
    run_init(&run, finder, start);
    bool may_lead = !syntax->commits && are_optional(branch->child, start);
    struct prefilter *prefilter = &choice->prefilter;
    prefilter->decide = may_lead && run.is_exact && are_optional(run.rest, NULL);
    prefilter->open_every_match = are_assertions(branch->child, start) &&
                                  (has_one_size(syntax, start) || run.places[run.size - 1].node == start);
    prefilter->open_some_match = prefilter->open_every_match || (may_lead && !has_many_widths(syntax, start));
}

static struct bytes run_text(const struct item_run *run, uint8_t text[CLASS_SEQUENCE_MAX_BYTES])
{
    for (size_t i = 0; i < run->size; i++)
        text[i] = run->places[i].byte;
    return (struct bytes){text, run->size};
}

static double run_chance(const struct fragment_finder *finder, const struct item_run *run)
{
    if (finder->kind != FRAGMENT_LITERAL || run->size == 0)
        return run->chance;
    uint8_t text[CLASS_SEQUENCE_MAX_BYTES];
    return run->chance + CHANCE_PER_COPY * literal_list_copies(finder->earlier, run_text(run, text));
}

/* The next item from which a run is worth trying. One that starts within this run is only a part of it,
 * unless it starts at the last item or this run is full. Full runs overlap by half, which keeps the work
 * linear. */
static const struct pattern_node *next_start(const struct item_run *run, const struct pattern_node *start)
{
    if (run->size == 0)
        return start->next;
    const struct pattern_node *node =
        run->places[run->size == CLASS_SEQUENCE_MAX_BYTES ? run->size / 2 : run->size - 1].node;
    return node == start ? start->next : node;
}

static struct prefilter prefilter_of_group(const struct fragment_finder *finder,
                                           const struct pattern_node *group);

static struct fragment_choice choose(const struct fragment_finder *finder, const struct pattern_node *branch)
{
    struct fragment_choice best = {0};
    struct item_run run;
    for (const struct pattern_node *node = branch->child; node; node = next_start(&run, node)) {
        run_init(&run, finder, node);
        struct prefilter prefilter = {.count = run.size > 0, .chance = run_chance(finder, &run)};
        if (node->kind == NODE_GROUP)
            prefilter = prefilter_of_group(finder, node);
        if (prefilter.count > 0 && (!best.start || prefilter.chance < best.prefilter.chance))
            best = (struct fragment_choice){node, prefilter};
    }
    if (best.start && best.start->kind != NODE_GROUP)
        judge_run(finder, branch, &best);
    else if (best.start && (best.start != branch->child || best.start->next || best.start->max != 1))
        best.prefilter = (struct prefilter){.count = best.prefilter.count, .chance = best.prefilter.chance};
    return best;
}

static struct prefilter prefilter_of_group(const struct fragment_finder *finder,
                                           const struct pattern_node *group)
{
    struct prefilter all = {.decide = true, .open_every_match = true, .open_some_match = true};
    for (const struct pattern_node *branch = group->child; branch; branch = branch->next) {
        struct prefilter prefilter = choose(finder, branch).prefilter;
        all.count += prefilter.count;
        if (group->min == 0 || prefilter.count == 0 || all.count > finder->max_count)
            return (struct prefilter){0};
        all.chance += prefilter.chance;
        all.decide &= prefilter.decide;
        all.open_every_match &= prefilter.open_every_match;
        all.open_some_match &= prefilter.open_some_match;
    }
    return all;
}

struct prefilter prefilter_find_literals(struct syntax *syntax, size_t max_count,
                                         const struct literal_list *list)
{
    if (!syntax->root)
        return (struct prefilter){0};
    return prefilter_of_group(&(struct fragment_finder){syntax, FRAGMENT_LITERAL, max_count, .earlier = list},
                              syntax->root);
}

struct prefilter prefilter_find_sequences(struct syntax *syntax, size_t max_count)
{
    if (!syntax->root)
        return (struct prefilter){0};
    ask_about_classes(syntax);
    return prefilter_of_group(
        &(struct fragment_finder){syntax, FRAGMENT_SEQUENCE, max_count, .earlier = NULL}, syntax->root);
}

static void give_literal(struct fragment_finder *finder, const struct item_run *run)
{
    uint8_t text[CLASS_SEQUENCE_MAX_BYTES];
    bool caseless = false;
    for (size_t i = 0; i < run->size; i++)
        caseless |= run->places[i].node->caseless;
    literal_list_add(finder->list, finder->id, run_text(run, text), caseless);
}

static void give_sequence(struct fragment_finder *finder, const struct item_run *run)
{
    struct class_sequence *sequence = finder->sequences++;
    for (size_t i = 0; i < run->size; i++) {
        bool members[256];
        for (unsigned byte = 0; byte < 256; byte++)
            members[byte] = place_holds(finder->syntax, run->places[i], byte);
        class_sequence_add_place(sequence, members);
    }
    class_sequence_finish(sequence);
}

static void give_fragments(struct fragment_finder *finder, const struct pattern_node *start)
{
    assert(start); /* one was found in each branch */
    if (start->kind == NODE_GROUP) {
        for (const struct pattern_node *branch = start->child; branch; branch = branch->next)
            give_fragments(finder, choose(finder, branch).start);
        return;
    }
    struct item_run run;
    run_init(&run, finder, start);
    (finder->kind == FRAGMENT_LITERAL ? give_literal : give_sequence)(finder, &run);
}

void prefilter_add_literals(struct syntax *syntax, size_t max_count, uint32_t id, struct literal_list *list)
{
    give_fragments(
        &(struct fragment_finder){syntax, FRAGMENT_LITERAL, max_count, list, .list = list, .id = id},
        syntax->root);
    literal_list_count_copies(list); /* not sooner, or the choices would differ from those that were found */
}

struct class_sequence *prefilter_new_sequences(struct syntax *syntax, size_t max_count, size_t count)
{
    struct class_sequence *sequences = calloc(count, sizeof *sequences);
    if (sequences)
        give_fragments(
            &(struct fragment_finder){syntax, FRAGMENT_SEQUENCE, max_count, .sequences = sequences},
            syntax->root);
    return sequences;
}
