/* Binds and applies rules. One thread at a time. */
#include "server/layouts/described/rules.h"

#include <stdlib.h>

#include "proto/base/number.h"
#include "server/layouts/syntax/escapes.h"
#include "server/layouts/syntax/request_line.h"

struct bound_rules *rules_new(const struct description *description)
{
    struct bound_rules *rules = malloc(sizeof *rules + description->name_count * sizeof *rules->targets);
    if (rules)
        rules->description = description;
    return rules;
}

static void want(struct bound_rules *rules, uint8_t name)
{
    small_set_add(&rules->wanted, name);
    if (name == NAME_PATH)
        want(rules, NAME_URL);
    if (name == NAME_URL || name == NAME_METHOD || name == NAME_PROTOCOL)
        want(rules, NAME_REQUEST);
}

static void want_input(struct bound_rules *rules, struct small_set *inputs, uint8_t name)
{
    if (name == NO_NAME)
        return;
    want(rules, name);
    small_set_add(inputs, name);
}

static struct key_target target_of_role(bool is_wanted, enum key_role role)
{
    return is_wanted ? (struct key_target){true, NO_FIELD, .role = (uint8_t)role} : NO_TARGET;
}

/* A field of a known layout is a level or a time only if a rule says so, whatever its name. */
static struct key_target target_of(const struct bound_profile *profile, const struct description *description,
                                   uint8_t name)
{
    const struct layout_plan *plan = profile->plan;
    struct bytes text = description->names[name].text;
    struct key_target own = keys_find(&profile->keys, text), target = own;
    if (name == NAME_TIME)
        target = target_of_role(profile->wants_own_time, ROLE_TIME);
    else if (name == NAME_LEVEL)
        target = target_of_role(plan->wants_level, ROLE_LEVEL);
    else if (name == NAME_MESSAGE)
        target = target_of_role(plan->hidden_roles >> ROLE_MESSAGE & 1, ROLE_MESSAGE);
    else if (own.role == ROLE_LEVEL || (own.role == ROLE_TIME && profile->wants_own_time))
        target.role = ROLE_NONE;
    target.slot = own.slot;
    target.is_wanted = target.field != NO_FIELD || target.role != ROLE_NONE || target.slot || target.reach ||
                       plan->lists_fields;
    return target;
}

static void find_targets(struct bound_rules *rules, const struct bound_profile *profile)
{
    for (size_t name = 0; name < rules->description->name_count; name++) {
        rules->targets[name] = target_of(profile, rules->description, (uint8_t)name);
        if (rules->targets[name].is_wanted)
            want(rules, (uint8_t)name);
    }
}

/* A pair may have any name, so pairs are needed whenever some wanted field or input is not a variable of a
 * line. */
static bool wants_pairs(const struct bound_rules *rules, const struct bound_profile *profile,
                        const struct small_set *inputs)
{
    return profile->wants_pairs || profile->plan->lists_fields ||
           !small_set_covers(&rules->description->in_lines, inputs);
}

static bool is_needed(const struct bound_rules *rules, const struct bound_profile *profile,
                      const struct layout_rule *rule, const struct small_set *inputs)
{
    if (rule->kind == RULE_SPLIT)
        return small_sets_meet(&rules->wanted, &rule->template.names);
    if (rule->kind == RULE_PAIRS || rule->kind == RULE_ATTRIBUTES)
        return wants_pairs(rules, profile, inputs);
    return rule->kind > RULE_SPLIT && small_set_has(&rules->wanted, rule->name);
}

/* From the last rule back, since a rule reads what those before it have made. */
static void choose_rules(struct bound_rules *rules, const struct bound_profile *profile,
                         struct small_set *inputs)
{
    const struct description *description = rules->description;
    rules->active_count = 0;
    for (size_t i = description->rule_count; i-- > 0;) {
        const struct layout_rule *rule = &description->rules[i];
        if (!is_needed(rules, profile, rule, inputs))
            continue;
        rules->active[rules->active_count++] = (uint8_t)i;
        if (rule->kind < RULE_SET)
            want_input(rules, inputs, rule->name);
        for (size_t part = 0; rule->kind >= RULE_SET && part < rule->template.count; part++)
            want_input(rules, inputs, rule->template.parts[part].name);
    }
    rules->is_idle = rules->active_count == 0 && !(profile->plan->wants_level && description->has_levels) &&
                     !(description->missing_count > 0 && description->syntax >= SYNTAX_CSV);
    for (size_t i = 0; i < description->rule_count && !rules->is_idle; i++)
        if (description->rules[i].kind == RULE_HAS || description->rules[i].kind == RULE_HAS_ALSO)
            want_input(rules, inputs, description->rules[i].name);
}

static void find_wanted_parts(struct bound_rules *rules)
{
    for (size_t i = 0; i < rules->description->rule_count; i++) {
        const struct line_template *template = &rules->description->rules[i].template;
        struct part_range *range = &rules->wanted_parts[i];
        *range = (struct part_range){
            0, small_sets_meet(&rules->wanted, &template->names) ? (uint16_t) template->count : 0};
        while (range->start < range->end &&
               !small_set_has(&rules->wanted, template->parts[range->start].name))
            range->start++;
        while (range->start < range->end &&
               !small_set_has(&rules->wanted, template->parts[range->end - 1].name))
            range->end--;
    }
}

void rules_bind(struct bound_rules *rules, struct bound_profile *profile)
{
    const struct description *description = rules->description;
    struct small_set inputs = {0};
    rules->wanted = inputs;
    find_targets(rules, profile);
    choose_rules(rules, profile, &inputs);
    for (size_t name = 0; name < description->name_count; name++)
        if (small_set_has(&inputs, (uint8_t)name))
            keys_add(&profile->keys, description->names[name].text,
                     (struct key_target){.field = NO_FIELD, .slot = description->names[name].slot});
    /* An input may reach into another name. */
    if (!rules->is_idle)
        find_targets(rules, profile);
    find_wanted_parts(rules);
}

void rules_describe(const struct bound_rules *rules, struct bytes text, struct field_facts *facts)
{
    const struct description *description = rules->description;
    uint8_t name = description_find(description, text);
    facts->is_worked_out |= description_works_out(description, text);
    if (name == NO_NAME)
        return;
    facts->is_declared |= small_set_has(&description->declared, name) && !is_hidden_name(text);
    facts->unit_ns = description->names[name].unit_ns;
}

struct bytes rules_decode(struct scanner *scanner, struct bytes value)
{
    enum escapes escapes = scanner->profile->rules->description->escapes;
    if (escapes == ESCAPES_NONE || !find_byte(value, '\\'))
        return value;
    return (escapes == ESCAPES_WEB    ? decode_log_escapes
            : escapes == ESCAPES_JSON ? decode_json_escapes
                                      : decode_backslashes)(&scanner->arena, value);
}

static void put_parts(struct scanner *scanner, uint8_t name, struct bytes value)
{
    if (name == NAME_URL) {
        bool keeps_origins = scanner->profile->rules->description->keeps_origins;
        rules_put(scanner, NAME_PATH, request_path(keeps_origins ? value : request_without_origin(value)));
        return;
    }
    struct request_line request = request_split(value);
    rules_put(scanner, NAME_METHOD, request.method);
    rules_put(scanner, NAME_URL, request.url);
    rules_put(scanner, NAME_PROTOCOL, request.protocol);
}

/* What a description gives replaces a key of the same name. */
void rules_put(struct scanner *scanner, uint8_t name, struct bytes value)
{
    const struct bound_rules *rules = scanner->profile->rules;
    const struct description *description = rules->description;
    if (!small_set_has(&rules->wanted, name) || small_set_has(&scanner->given_names, name) ||
        rules_is_missing(description, value))
        return;
    if (name != NAME_LEVEL)
        small_set_add(&scanner->given_names, name);
    struct key_target target = rules->targets[name];
    if (target.field != NO_FIELD)
        scanner->seen &= ~(UINT64_C(1) << target.field);
    scanner->filled_slots &= ~(UINT64_C(1) << target.slot);
    value = name == NAME_CLIENT ? request_client(value) : value;
    if (scanner->is_listing && !is_hidden_name(description->names[name].text))
        scanner_list_field(scanner, description->names[name].text, value, true);
    scanner_store(scanner, target, value);
    if (name == NAME_REQUEST || name == NAME_URL)
        put_parts(scanner, name, value);
}

void rules_put_variables(struct scanner *scanner, const struct layout_rule *rule,
                         const struct template_match *match)
{
    const struct bound_rules *rules = scanner->profile->rules;
    const struct part_range *wanted = &rules->wanted_parts[rule - rules->description->rules];
    for (size_t i = wanted->start; i < wanted->end && i < match->reached; i++) {
        uint8_t name = rule->template.parts[i].name;
        if (small_set_has(&rules->wanted, name) && match->values[i].data)
            rules_put(scanner, name,
                      match->has_escapes ? rules_decode(scanner, match->values[i]) : match->values[i]);
    }
}

/* NULL `data` if the event lacks it, or it is empty. */
static struct bytes input_of(const struct scanner *scanner, uint8_t name)
{
    const struct description *description = scanner->profile->rules->description;
    unsigned slot = description->names[name].slot;
    bool is_there = scanner->filled_slots >> slot & 1 && scanner->slots[slot].size > 0 &&
                    !rules_is_missing(description, scanner->slots[slot]);
    return is_there ? scanner->slots[slot] : (struct bytes){0};
}

static void split(struct scanner *scanner, const struct layout_rule *rule, struct bytes value)
{
    const struct bound_rules *rules = scanner->profile->rules;
    struct template_match match;
    rules_begin_match(rules->description, &scanner->any_times, &match);
    match.has_escapes = false;
    match.skips_tail = !small_sets_meet(&rules->wanted, &rule->template.tail_names);
    if (line_template_match(&rule->template, value, &match))
        rules_put_variables(scanner, rule, &match);
}

/* A value of type digitsN gets zeros before it. NULL `data` if a field is missing. */
static struct bytes compose(struct scanner *scanner, const struct line_template *template)
{
    const struct template_part *parts = template->parts, *end = parts + template->count;
    if (template->count == 1 && parts->kind != PART_DIGITS)
        return parts->kind == PART_LITERAL ? parts->text : input_of(scanner, parts->name);
    size_t size = 0;
    for (const struct template_part *part = parts; part < end; part++) {
        struct bytes piece = part->kind == PART_LITERAL ? part->text : input_of(scanner, part->name);
        if (!piece.data)
            return piece;
        size += piece.size > part->size ? piece.size : part->size;
    }
    uint8_t *out = text_arena_reserve(&scanner->arena, size);
    for (const struct template_part *part = parts; out && part < end; part++) {
        struct bytes piece = part->kind == PART_LITERAL ? part->text : input_of(scanner, part->name);
        for (size_t zeros = piece.size; zeros < part->size; zeros++)
            *out++ = '0';
        out = piece.size > 0 ? mempcpy(out, piece.data, piece.size) : out;
    }
    return out ? text_arena_commit(&scanner->arena, size) : (struct bytes){0};
}

/* Too many minutes or hours stay too many, without an overflow. */
static int128 nanoseconds_of(int128 billionths, int64_t unit_ns)
{
    if (unit_ns <= SECOND_NS)
        return billionths / (SECOND_NS / unit_ns);
    return billionths == (int64_t)billionths ? billionths * (unit_ns / SECOND_NS) : billionths;
}

/* The sum of the fields. One that is no number, or is beyond a century, is given as it is. */
static struct bytes add_seconds(struct scanner *scanner, const struct line_template *template)
{
    const struct described_name *names = scanner->profile->rules->description->names;
    int128 total_ns = 0;
    for (const struct template_part *part = template->parts; part < template->parts + template->count;
         part++) {
        if (part->kind == PART_LITERAL)
            continue;
        struct bytes value = input_of(scanner, part->name);
        struct number number;
        if (!value.data || !number_parse(value, false, &number) || number_is_huge(&number))
            return value;
        uint64_t unit_ns = names[part->name].unit_ns ? names[part->name].unit_ns
                                                     : layout_unit_of_name(names[part->name].text);
        bool has_unit = unit_ns && !number_is_duration(value);
        total_ns += has_unit ? nanoseconds_of(number.billionths, (int64_t)unit_ns) : number.billionths;
        if (total_ns > INT64_MAX / 2 || total_ns < INT64_MIN / 2)
            return value;
    }
    uint8_t room[NUMBER_FIXED_BYTES];
    return text_arena_copy(&scanner->arena, number_text_of_billionths(total_ns, room));
}

static void apply(struct scanner *scanner, const struct layout_rule *rule)
{
    if (rule->kind >= RULE_SET) {
        if (!small_set_has(&scanner->given_names, rule->name))
            rules_put(scanner, rule->name,
                      (rule->kind == RULE_SET ? compose : add_seconds)(scanner, &rule->template));
        return;
    }
    struct bytes value = input_of(scanner, rule->name);
    if (value.data && rule->kind == RULE_SPLIT)
        split(scanner, rule, value);
    else if (value.data && rule->kind == RULE_PAIRS)
        named_pairs_scan(scanner, rule->words, value);
    else if (value.data)
        named_attributes_scan(scanner, scanner->profile->rules->description->names[rule->name].text, value);
}

static bool has_term(struct scanner *scanner, const struct layout_rule *term)
{
    const struct description *description = scanner->profile->rules->description;
    unsigned slot = description->names[term->name].slot;
    if (description->syntax >= SYNTAX_CSV && term->template.count == 0)
        return true;
    if (!(scanner->filled_slots >> slot & 1) || term->template.count == 0)
        return scanner->filled_slots >> slot & 1;
    return rules_match(description, term, &scanner->any_times, scanner->slots[slot]);
}

static bool has_keys(struct scanner *scanner)
{
    const struct description *description = scanner->profile->rules->description;
    bool has_all = !description_has(description, RULE_HAS);
    for (const struct layout_rule *rule = description->rules;
         rule < description->rules + description->test_count; rule++) {
        if (rule->kind == RULE_HAS && has_all)
            break;
        if (rule->kind == RULE_HAS || (rule->kind == RULE_HAS_ALSO && has_all))
            has_all = has_term(scanner, rule);
    }
    return has_all;
}

static void drop_missing_cells(struct scanner *scanner)
{
    for (uint64_t fields = scanner->seen; fields; fields &= fields - 1) {
        struct bytes *value = &scanner->values[(size_t)__builtin_ctzll(fields) * LAYOUT_BATCH_EVENTS];
        if (rules_is_missing(scanner->profile->rules->description, *value))
            *value = (struct bytes){0};
    }
    for (size_t i = scanner->listed_start; scanner->is_listing && i < scanner->listed_end; i++) {
        if (rules_is_missing(scanner->profile->rules->description, scanner->listed[i].value))
            scanner->listed[i].value = (struct bytes){0};
    }
}

void rules_apply(struct scanner *scanner, struct bytes text)
{
    const struct bound_rules *rules = scanner->profile->rules;
    const struct description *description = rules->description;
    if (description->syntax != SYNTAX_LINES) {
        if (!has_keys(scanner))
            return;
        scanner->given_names = (struct small_set){0};
        rules_put(scanner, NAME_TEXT, text);
    }
    if (description->syntax >= SYNTAX_CSV)
        drop_missing_cells(scanner);
    scanner->scale = &description->scale;
    for (size_t i = rules->active_count; i-- > 0;)
        apply(scanner, &description->rules[rules->active[i]]);
}
