/* Makes an event's fields by the rules of its profile's description. */
#ifndef HAYRAKE_LAYOUTS_DESCRIBED_RULES_H
#define HAYRAKE_LAYOUTS_DESCRIBED_RULES_H

#include "server/layouts/described/description.h"
#include "server/layouts/scan/scanner.h"

/* A description, and what a query wants of it. */
struct bound_rules {
    const struct description *description;
    struct small_set wanted; /* names */
    bool is_idle;            /* no rule is needed, and nor is the scale */
    size_t active_count;
    uint8_t active[DESCRIPTION_MAX_RULES]; /* the rules that make something wanted, the last first */
    struct part_range {
        uint16_t start, end;
    } wanted_parts[DESCRIPTION_MAX_RULES]; /* of each rule's template */
    struct key_target targets[];           /* of each name */
};

/* From malloc. NULL when out of memory. */
struct bound_rules *rules_new(const struct description *description);

/* Adds the keys that the rules read to the profile's, which has all the others. */
void rules_bind(struct bound_rules *rules, struct bound_profile *profile);
void rules_describe(const struct bound_rules *rules, struct bytes text, struct field_facts *facts);

/* Ready for a template of the description. */
static inline void rules_begin_match(const struct description *description, struct time_reader *times,
                                     struct template_match *match)
{
    match->times = times;
    match->leading_time = NULL;
    match->has_escapes = description->escapes != ESCAPES_NONE;
    match->is_exact = description->has_exact_spaces;
    match->skips_tail = true;
}

/* Whether the rule's template matches all of `text`. */
static inline bool rules_match(const struct description *description, const struct layout_rule *rule,
                               struct time_reader *times, struct bytes text)
{
    struct template_match match;
    rules_begin_match(description, times, &match);
    return line_template_match(&rule->template, text, &match);
}

/* Gives the scanner the wanted variables that a match has reached, decoded if it `has_escapes`. */
void rules_put_variables(struct scanner *scanner, const struct layout_rule *rule,
                         const struct template_match *match);
/* Gives one value, which is decoded, unless the description has given that name one already. */
void rules_put(struct scanner *scanner, uint8_t name, struct bytes value);

/* For an event that has been scanned, if it is one that the description is about. */
void rules_apply(struct scanner *scanner, struct bytes text);

/* For the files that carry out one kind of rule. */
static inline bool rules_is_missing(const struct description *description, struct bytes value)
{
    for (size_t i = 0; i < description->missing_count; i++)
        if (bytes_equal(value, description->missing[i]))
            return true;
    return !value.data;
}

struct bytes rules_decode(struct scanner *scanner, struct bytes value);

/* These carry out the rules whose fields the log names itself. Neither replaces a field that the event has.
 */

/* `words` are those of a RULE_PAIRS. A value is in quotes, or runs to the end of its line or to a separator
 * that another key follows. */
void named_pairs_scan(struct scanner *scanner, struct bytes words, struct bytes text);

/* `array` is JSON: objects with a "key" and a "value", which may lie in an object that names its type. Each
 * gives the fields KEY and `name`.KEY. */
void named_attributes_scan(struct scanner *scanner, struct bytes name, struct bytes array);

#endif
