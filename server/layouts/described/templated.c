/* Reads lines by a description's templates. One thread at a time. */
#include "server/layouts/described/templated.h"

#include "server/layouts/described/rules.h"
#include "server/layouts/syntax/escapes.h"
#include "server/layouts/text/mixed.h"
#include "server/layouts/text/pairs.h"

struct templated_layout {
    struct layout layout;
    const struct description *description;
    enum line_prefix prefix;
};

static const struct templated_layout *templated_of(const struct layout *layout)
{
    return (const struct templated_layout *)layout;
}

const struct layout_rule *templated_find(const struct description *description, uint32_t kinds,
                                         struct time_reader *times, struct bytes line)
{
    for (const struct layout_rule *rule = description->rules;
         rule < description->rules + description->test_count; rule++)
        if (kinds >> rule->kind & 1 && line_template_may_start(&rule->template, line) &&
            rules_match(description, rule, times, line))
            return rule;
    return NULL;
}

/* The `line` rules are tried only where they change the answer: after a `before` line, or if all other lines
 * continue an event. */
static enum line_kind classify(const struct layout *layout, struct scanner *scanner, struct bytes line,
                               uint64_t offset)
{
    (void)offset;
    const struct description *description = templated_of(layout)->description;
    struct bytes own = without_colours(&scanner->arena, line);
    own = templated_of(layout)->prefix == PREFIX_SERVICE ? after_service_name(own) : own;
    if (is_blank_line(own) && !description->continues_other)
        return layout->traits.has_continuations ? LINE_CONTINUES : LINE_SKIPPED;
    uint32_t kinds =
        LINE_RULES & ~(description->continues_other || scanner->is_unfinished ? 0 : 1U << RULE_LINE);
    const struct layout_rule *rule =
        own.size > 0 ? templated_find(description, kinds, &scanner->any_times, own) : NULL;
    bool awaited = scanner->is_unfinished;
    scanner->is_unfinished = rule && rule->kind == RULE_BEFORE;
    if (rule && rule->kind == RULE_SKIP)
        return LINE_SKIPPED;
    if (!layout->traits.has_continuations)
        return LINE_ALONE;
    if (rule)
        return rule->kind == RULE_CONTINUES || (awaited && rule->kind == RULE_LINE) ? LINE_CONTINUES
                                                                                    : LINE_OPENS;
    bool continues =
        own.size == 0 || (description->continues_indented && ascii_is_blank(own.data[0])) ||
        (description->continues_other && !mixed_starts_entry(scanner, own) && !level_starts_line(own));
    return continues ? LINE_CONTINUES : LINE_OPENS;
}

/* A text variable that ends the line takes in the rest of the event. */
static void take_in_later_lines(const struct line_template *template, struct template_match *match,
                                struct bytes line, struct bytes text)
{
    struct bytes *last = &match->values[template->count - 1];
    if (match->reached == template->count && template->parts[template->count - 1].kind == PART_TEXT &&
        last->data && end_of(*last) == end_of(line))
        *last = bytes_between(last->data, end_of(text));
}

/* A line that is torn keeps the values before the tear, once it has come far enough to be the log's own. */
static bool scan_line(const struct templated_layout *templated, struct scanner *scanner, enum rule_kind kind,
                      struct bytes line, struct bytes text)
{
    const struct description *description = templated->description;
    const struct bound_rules *rules = scanner->profile->rules;
    const struct layout_rule *torn = NULL;
    struct template_match match;
    for (const struct layout_rule *rule = description->rules;
         rule < description->rules + description->test_count; rule++) {
        if (rule->kind != kind)
            continue;
        rules_begin_match(description, &scanner->any_times, &match);
        match.skips_tail = !small_sets_meet(&rules->wanted, &rule->template.tail_names);
        if (line_template_match(&rule->template, line, &match)) {
            if (kind == RULE_LINE && line.size < text.size)
                take_in_later_lines(&rule->template, &match, line, text);
            rules_put_variables(scanner, rule, &match);
            return true;
        }
        if (!torn && (description->has_exact_spaces || match.reached * 2 > rule->template.tail))
            torn = rule;
    }
    if (torn && kind == RULE_LINE && templated->prefix != PREFIX_FRAME) {
        match.skips_tail = false;
        (void)line_template_match(&torn->template, line, &match);
        rules_put_variables(scanner, torn, &match);
        rules_apply(scanner, text);
    }
    return false;
}

/* The line's pairs give the wanted fields that the rules have not, but never a level. */
static void scan_pairs(struct scanner *scanner, struct bytes line)
{
    const struct bound_profile *profile = scanner->profile;
    if (!(profile->paired_fields & ~scanner->seen) && !scanner->is_listing &&
        !profile->plan->time_field.name.data)
        return;
    uint8_t rank = scanner->ranks[ROLE_LEVEL];
    scanner->ranks[ROLE_LEVEL] = 0;
    pairs_scan(scanner, line);
    scanner->ranks[ROLE_LEVEL] = rank;
}

static bool scan_plain(const struct layout *layout, struct scanner *scanner, struct bytes text)
{
    const struct templated_layout *templated = templated_of(layout);
    const struct description *description = templated->description;
    text = templated->prefix == PREFIX_SERVICE ? after_service_name(text) : text;
    struct bytes line = text;
    if ((layout->traits.has_continuations || templated->prefix == PREFIX_FRAME) && find_byte(text, '\n')) {
        text = without_final_newlines(without_carriage_returns(&scanner->arena, text));
        line = first_line(text);
    }
    scanner->given_names = (struct small_set){0};
    if (!line.data)
        return false;
    if (small_set_has(&scanner->profile->rules->wanted, NAME_TEXT))
        rules_put(scanner, NAME_TEXT, text);
    if (description_has(description, RULE_BEFORE) && scan_line(templated, scanner, RULE_BEFORE, line, text))
        line = first_line(bytes_after(text, line.size + (line.size < text.size)));
    if (!scan_line(templated, scanner, RULE_LINE, line, text))
        return false;
    if (!scanner->profile->rules->is_idle)
        rules_apply(scanner, text);
    if (scanner->wants_pairs && !description->has_exact_spaces && !description_has(description, RULE_PAIRS))
        scan_pairs(scanner, line);
    return true;
}

static bool scan(const struct layout *layout, struct scanner *scanner, struct bytes text)
{
    return scan_plain(layout, scanner, text) ||
           (templated_of(layout)->prefix != PREFIX_FRAME &&
            scanner_retry_without_colours(layout, scanner, text, scan_plain));
}

const struct layout *templated_new(struct bound_profile *profile, const struct description *description,
                                   enum line_prefix prefix)
{
    bool splits = prefix != PREFIX_FRAME, has_before = description_has(description, RULE_BEFORE);
    bool continues = splits && (description->continues_indented || has_before ||
                                description_has(description, RULE_CONTINUES));
    struct templated_layout model = {
        {.traits = {.name = (const char *)description->name.data,
                    .misfit = description->misfit,
                    .cut = splits && has_before ? LAYOUT_CUT_NEVER : LAYOUT_CUT_ANYWHERE,
                    .has_continuations = continues},
         .may_mix = true,
         .scan = scan,
         .classify = continues || (splits && description_has(description, RULE_SKIP)) ? classify : NULL},
        description,
        prefix};
    return layout_new(profile, &model.layout, sizeof model);
}
