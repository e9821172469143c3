/* Reads a description, a directive to a line. Any thread. */
#include "server/layouts/described/description.h"

#include <stdlib.h>

#include "proto/time/time_text.h"
#include "server/layouts/scan/event.h"
#include "server/layouts/scan/keys.h"
#include "server/layouts/syntax/escapes.h"

struct directive_reader {
    struct description *description;
    struct bytes rest; /* of the line, after the directive */
    enum rule_kind kind;
    struct error *error;
};

static const char *const usual_names[NAME_END] = {"_time",    LAYOUT_LEVEL_FIELD, "_message", "_text",
                                                  "_request", "client",           "url",      "path",
                                                  "method",   "protocol"};

/* Room for one more in an array whose capacity is the next power of two. NULL when out of memory. */
static void *grown(void *items, size_t count, size_t item_size, struct error *error)
{
    if (!(count & (count - 1)) && !(items = reallocarray(items, count > 0 ? 2 * count : 1, item_size)))
        error_write(error, ERROR_NO_MEMORY);
    return items;
}

uint8_t description_find(const struct description *description, struct bytes name)
{
    for (size_t i = 0; i < description->name_count; i++)
        if (bytes_equal(description->names[i].text, name))
            return (uint8_t)i;
    return NO_NAME;
}

static uint8_t add_name(void *context, struct bytes name, struct error *error)
{
    struct description *description = context;
    uint8_t found = description_find(description, name);
    if (found != NO_NAME)
        return found;
    if (name.size == 0 || description->name_count == NO_NAME) {
        error_write(error, name.size > 0 ? "a layout can have at most %d names" : "a field's name is missing",
                    NO_NAME);
        return NO_NAME;
    }
    struct described_name *names = grown(description->names, description->name_count, sizeof *names, error);
    if (!names)
        return NO_NAME;
    description->names = names;
    names[description->name_count] = (struct described_name){.text = name};
    return (uint8_t)description->name_count++;
}

static uint8_t add_input(void *context, struct bytes name, struct error *error)
{
    struct description *description = context;
    uint8_t place = add_name(description, name, error);
    if (place == NO_NAME || description->names[place].slot)
        return place;
    if (description->slot_count + 1 == KEY_SLOTS) {
        error_write(error, "the rules of a layout can read at most %d fields", KEY_SLOTS - 1);
        return NO_NAME;
    }
    description->names[place].slot = (uint8_t)++description->slot_count;
    return place;
}

/* Empty if memory ran out, which the arena notes. */
static struct bytes unescaped(struct directive_reader *reader, struct bytes text)
{
    return find_byte(text, '\\') ? decode_log_escapes(&reader->description->text, text) : text;
}

static struct bytes take_argument(struct directive_reader *reader)
{
    return unescaped(reader, take_word(&reader->rest));
}

static struct bytes take_rest(struct directive_reader *reader)
{
    struct bytes rest = without_blanks(reader->rest);
    reader->rest.size = 0;
    return unescaped(reader, rest);
}

/* Gives the place of the next argument among `choices`, which read "a b c". */
static bool take_choice(struct directive_reader *reader, const char *choices, unsigned *place)
{
    struct bytes word = take_argument(reader), rest = bytes_of(choices);
    for (*place = 0; rest.size > 0; ++*place)
        if (bytes_equal(take_word(&rest), word))
            return true;
    return error_set(reader->error, "'%s' is not one of: %s", excerpt_of(word).text, choices);
}

/* NULL on failure. */
static struct layout_rule *add_rule(struct directive_reader *reader, enum rule_kind kind, uint8_t name)
{
    struct description *description = reader->description;
    if (description->rule_count == DESCRIPTION_MAX_RULES) {
        error_write(reader->error, "a layout can have at most %d rules", DESCRIPTION_MAX_RULES);
        return NULL;
    }
    struct layout_rule *rules =
        grown(description->rules, description->rule_count, sizeof *rules, reader->error);
    if (!rules)
        return NULL;
    description->rules = rules;
    description->rule_kinds |= 1U << kind;
    description->test_count = kind < RULE_SPLIT ? description->rule_count + 1 : description->test_count;
    rules[description->rule_count] = (struct layout_rule){.kind = kind, .name = name};
    return &rules[description->rule_count++];
}

/* Adds a rule for the name that is the next argument. */
static struct layout_rule *take_rule(struct directive_reader *reader, name_finder *find_name)
{
    uint8_t name = find_name(reader->description, take_argument(reader), reader->error);
    return name == NO_NAME ? NULL : add_rule(reader, reader->kind, name);
}

static bool take_template(struct directive_reader *reader, struct layout_rule *rule, name_finder *find_name)
{
    return rule && line_template_init(&rule->template, take_rest(reader), find_name, reader->description,
                                      reader->error);
}

static void add_all(struct small_set *set, const struct small_set *more)
{
    for (size_t i = 0; i < LENGTH_OF(set->words); i++)
        set->words[i] |= more->words[i];
}

static bool read_line_rule(struct directive_reader *reader)
{
    struct description *description = reader->description;
    struct bytes word = without_blanks(reader->rest);
    bool is_indented = bytes_equal(word, bytes_of("indented")),
         is_other = bytes_equal(word, bytes_of("other"));
    if (reader->kind == RULE_CONTINUES && (is_indented || is_other)) {
        description->continues_indented = true;
        description->continues_other |= is_other;
        reader->rest.size = 0;
        return true;
    }
    return take_template(reader, add_rule(reader, reader->kind, NO_NAME), add_name);
}

static bool read_has(struct directive_reader *reader)
{
    enum rule_kind kind = RULE_HAS;
    do {
        struct bytes value = take_argument(reader), key = take_until(&value, '=');
        uint8_t name = add_input(reader->description, key, reader->error);
        struct layout_rule *rule = name == NO_NAME ? NULL : add_rule(reader, kind, name);
        if (!rule || (value.size > 0 && !line_template_init(&rule->template, value, add_name,
                                                            reader->description, reader->error)))
            return false;
        rule->name_hash = name_hash(NAME_HASH_START, key);
        kind = RULE_HAS_ALSO;
    } while (!is_blank_line(reader->rest));
    return true;
}

static bool read_split(struct directive_reader *reader)
{
    return take_template(reader, take_rule(reader, add_input), add_name);
}

static bool read_pairs(struct directive_reader *reader)
{
    struct layout_rule *rule = take_rule(reader, add_input);
    struct text_arena *arena = &reader->description->text;
    struct bytes words[1 + DESCRIPTION_MAX_WORDS];
    size_t count = 0, size = 0;
    while (rule && count < LENGTH_OF(words) &&
           (words[count] = bytes_first(take_argument(reader), UINT8_MAX)).size > 0)
        size += 1 + words[count++].size;
    if (!rule || count < 2)
        return rule && error_set(reader->error, "pairs needs a field, the sign after a key, and a separator");
    uint8_t *room = text_arena_reserve(arena, size);
    for (size_t i = 0; room && i < count; i++) {
        *room = (uint8_t)words[i].size;
        room = mempcpy(room + 1, words[i].data, words[i].size);
    }
    rule->words = room ? text_arena_commit(arena, size) : (struct bytes){0};
    return true;
}

static bool read_attributes(struct directive_reader *reader)
{
    return take_rule(reader, add_input) != NULL;
}

static bool read_set(struct directive_reader *reader)
{
    struct description *description = reader->description;
    struct layout_rule *rule = take_rule(reader, add_name);
    if (!take_template(reader, rule, add_input))
        return false;
    const struct line_template *template = &rule->template;
    for (size_t i = 0; i < template->count; i++)
        if (template->parts[i].kind == PART_OPTIONAL ||
            (template->parts[i].kind != PART_LITERAL && template->parts[i].name == NO_NAME))
            return error_set(reader->error, "a value is made of text and named fields alone");
    small_set_add(&description->declared, rule->name);
    if (reader->kind == RULE_SECONDS && !description->names[rule->name].unit_ns)
        description->names[rule->name].unit_ns = SECOND_NS;
    return true;
}

static bool read_unit(struct directive_reader *reader)
{
    static const uint64_t units_ns[] = {1, 1000, 1000000, SECOND_NS};
    unsigned unit;
    if (!take_choice(reader, "ns us ms s", &unit))
        return false;
    do {
        uint8_t name = add_name(reader->description, take_argument(reader), reader->error);
        if (name == NO_NAME)
            return false;
        reader->description->names[name].unit_ns = units_ns[unit];
    } while (!is_blank_line(reader->rest));
    return true;
}

static bool read_step(struct bytes text, struct level_step *step, struct error *error)
{
    const uint8_t *sign = memrchr(text.data, '=', text.size);
    struct bytes from = bytes_between(text.data, sign ? sign : text.data);
    step->level = sign && sign + 1 < end_of(text) ? level_of_word(bytes_between(sign + 1, end_of(text)))
                                                  : LEVEL_UNKNOWN;
    if (from.size == 0 || step->level == LEVEL_UNKNOWN)
        return error_set(error, "'%s' is not like Note=info, 3=error or 1..9=debug", excerpt_of(text).text);
    const uint8_t *dots = memmem(from.data, from.size, "..", 2);
    if (!level_read_number(dots ? bytes_between(from.data, dots) : from, &step->low) ||
        !level_read_number(dots ? bytes_between(dots + 2, end_of(from)) : from, &step->high))
        step->word = from;
    return true;
}

static bool read_levels(struct directive_reader *reader)
{
    struct level_scale *scale = &reader->description->scale;
    for (struct bytes word; (word = take_argument(reader)).size > 0; scale->count++) {
        if (scale->count == DESCRIPTION_MAX_STEPS)
            return error_set(reader->error, "a layout can have at most %d levels", DESCRIPTION_MAX_STEPS);
        struct level_step *steps = grown((void *)scale->steps, scale->count, sizeof *steps, reader->error);
        if (!steps)
            return false;
        scale->steps = steps;
        steps[scale->count] = (struct level_step){0};
        if (!read_step(word, &steps[scale->count], reader->error))
            return false;
    }
    return true;
}

static bool read_scale(struct directive_reader *reader)
{
    return (reader->description->scale.next = level_scale_named(take_argument(reader), reader->error)) !=
           NULL;
}

static bool take_words(struct directive_reader *reader, struct bytes *words, size_t *count, size_t most)
{
    for (struct bytes word; (word = take_argument(reader)).size > 0; words[(*count)++] = word)
        if (*count == most)
            return error_set(reader->error, "it can have at most %zu words", most);
    return true;
}

/* `""` stands for the empty text. */
static bool read_missing(struct directive_reader *reader)
{
    struct description *description = reader->description;
    bool is_read =
        take_words(reader, description->missing, &description->missing_count, DESCRIPTION_MAX_WORDS);
    for (size_t i = 0; i < description->missing_count; i++)
        if (bytes_equal(description->missing[i], bytes_of("\"\"")))
            description->missing[i].size = 0;
    return is_read;
}

static bool read_shared(struct directive_reader *reader)
{
    struct record_rules *records = &reader->description->records;
    return take_words(reader, records->shared, &records->shared_count, LENGTH_OF(records->shared));
}

static bool read_records(struct directive_reader *reader)
{
    reader->description->records.path = take_argument(reader);
    return true;
}

static bool read_syntax(struct directive_reader *reader)
{
    return take_choice(reader, "lines json logfmt csv w3c", (unsigned *)&reader->description->syntax);
}

static bool read_escapes(struct directive_reader *reader)
{
    return take_choice(reader, "none web json backslash", (unsigned *)&reader->description->escapes);
}

static bool read_spaces(struct directive_reader *reader)
{
    reader->description->has_exact_spaces = true;
    return take_choice(reader, "exact", &(unsigned){0});
}

static bool read_zone(struct directive_reader *reader)
{
    reader->description->is_in_utc = true;
    return take_choice(reader, "UTC", &(unsigned){0});
}

/* The text in the arena, with a NUL after it; NULL if memory ran out. */
static const char *terminated(struct text_arena *arena, struct bytes text)
{
    return text.data ? (const char *)text_arena_join(arena, text, 0, bytes_of("")).data : NULL;
}

static bool read_time_format(struct directive_reader *reader)
{
    reader->description->time_format = terminated(&reader->description->text, take_rest(reader));
    return !reader->description->time_format ||
           time_format_check(reader->description->time_format, reader->error);
}

static bool read_separator(struct directive_reader *reader)
{
    struct bytes word = take_argument(reader);
    reader->description->separator = word.size == 1 ? word.data[0] : 0;
    return word.size == 1 ||
           error_set(reader->error, "a separator is one character; write \\x20 for a space");
}

static bool read_columns(struct directive_reader *reader)
{
    struct description *description = reader->description;
    description->columns = text_arena_join(&description->text, description->columns, ' ', take_rest(reader));
    return true;
}

static bool read_about(struct directive_reader *reader)
{
    reader->description->about = take_rest(reader);
    return true;
}

/* Only examples.c reads examples. */
static bool read_nothing(struct directive_reader *reader)
{
    reader->rest.size = 0;
    return true;
}

static const struct directive {
    const char *name;
    bool (*read)(struct directive_reader *reader);
    enum rule_kind kind; /* of the rule that it adds, if it adds one */
} directives[] = {
    {"set", read_set, RULE_SET},
    {"line", read_line_rule, RULE_LINE},
    {"has", read_has, RULE_HAS},
    {"split", read_split, RULE_SPLIT},
    {"about", read_about, 0},
    {"syntax", read_syntax, 0},
    {"seconds", read_set, RULE_SECONDS},
    {"unit", read_unit, 0},
    {"before", read_line_rule, RULE_BEFORE},
    {"continues", read_line_rule, RULE_CONTINUES},
    {"skip", read_line_rule, RULE_SKIP},
    {"pairs", read_pairs, RULE_PAIRS},
    {"attributes", read_attributes, RULE_ATTRIBUTES},
    {"missing", read_missing, 0},
    {"escapes", read_escapes, 0},
    {"spaces", read_spaces, 0},
    {"levels", read_levels, 0},
    {"scale", read_scale, 0},
    {"zone", read_zone, 0},
    {"time-format", read_time_format, 0},
    {"records", read_records, 0},
    {"shared", read_shared, 0},
    {"separator", read_separator, 0},
    {"columns", read_columns, 0},
    {"example", read_nothing, 0},
    {"expect", read_nothing, 0},
};

static bool read_directive(struct description *description, struct bytes line, struct error *error)
{
    struct bytes name = take_word(&line);
    if (name.size == 0 || name.data[0] == '#')
        return true;
    const struct directive *directive = directives;
    while (directive < directives + LENGTH_OF(directives) &&
           !equal_in_any_case(name, bytes_of(directive->name)))
        directive++;
    if (directive == directives + LENGTH_OF(directives))
        return error_set(error, "there is no directive '%s'", excerpt_of(name).text);
    if (is_blank_line(line) && directive->read != read_nothing)
        return error_set(error, "%s needs a value", directive->name);
    struct directive_reader reader = {description, line, directive->kind, error};
    return directive->read(&reader) &&
           (is_blank_line(reader.rest) ||
            error_set(error, "'%s' is more than %s takes", excerpt_of(without_blanks(reader.rest)).text,
                      directive->name));
}

/* A request line gives a method, a URL and a protocol, and a URL gives a path. */
static void declare_parts(struct small_set *names)
{
    if (small_set_has(names, NAME_REQUEST)) {
        small_set_add(names, NAME_METHOD);
        small_set_add(names, NAME_URL);
        small_set_add(names, NAME_PROTOCOL);
    }
    if (small_set_has(names, NAME_URL))
        small_set_add(names, NAME_PATH);
}

bool description_works_out(const struct description *description, struct bytes name)
{
    for (size_t i = 0; i < description->name_count; i++)
        if (small_set_has(&description->worked_out, (uint8_t)i) &&
            keys_lead_to(description->names[i].text, name))
            return true;
    return description->works_out_pairs ||
           (!description->keeps_origins && bytes_equal(name, description->names[NAME_PATH].text));
}

/* What a rule makes of a value that is worked out is worked out too. */
static void note_worked_out(struct description *description, const struct layout_rule *rule)
{
    const struct line_template *template = &rule->template;
    bool is_composed =
        rule->kind == RULE_SECONDS ||
        (rule->kind == RULE_SET && (template->count > 1 || template->parts[0].kind != PART_WORD));
    uint8_t input = rule->kind == RULE_SET ? template->parts[0].name : rule->name;
    if (!is_composed && !description_works_out(description, description->names[input].text))
        return;
    if (rule->kind >= RULE_SET)
        small_set_add(&description->worked_out, rule->name);
    else if (rule->kind == RULE_SPLIT)
        add_all(&description->worked_out, &template->names);
    else
        description->works_out_pairs = true;
    declare_parts(&description->worked_out);
}

static bool finish(struct description *description, struct error *error)
{
    for (size_t i = 0; i < description->rule_count; i++) {
        const struct layout_rule *rule = &description->rules[i];
        if (rule->kind <= RULE_BEFORE)
            add_all(&description->in_lines, &rule->template.names);
        if (rule->kind <= RULE_BEFORE || rule->kind == RULE_SPLIT)
            add_all(&description->declared, &rule->template.names);
        if (rule->kind >= RULE_SPLIT)
            note_worked_out(description, rule);
    }
    declare_parts(&description->declared);
    declare_parts(&description->in_lines);
    for (size_t i = 0; i < description->scale.count; i++)
        description->may_lack_levels |= description->scale.steps[i].level == LEVEL_NONE;
    description->has_levels = small_set_has(&description->declared, NAME_LEVEL) ||
                              description->scale.count > 0 || description->scale.next;
    bool has_line = description_has(description, RULE_LINE),
         has_keys = description_has(description, RULE_HAS);
    if (description->syntax == SYNTAX_LINES)
        return (has_line && !has_keys) ||
               error_set(error, "with no other syntax, a layout needs a line directive, and takes no has");
    if (description->syntax == SYNTAX_CSV)
        return has_line || has_keys ||
               error_set(error, "a table needs a has or a line directive to be recognised by");
    return (has_keys && !has_line) ||
           error_set(error, "this syntax needs a has directive to be recognised by, and takes no line");
}

static bool fill(struct description *description, struct bytes text, size_t *line_number, struct error *error)
{
    for (size_t i = 0; i < NAME_END; i++)
        if (add_name(description, bytes_of(usual_names[i]), error) == NO_NAME)
            return false;
    for (size_t number = 1; text.size > 0; number++) {
        if (!read_directive(description, take_line(&text), error)) {
            *line_number = number;
            return false;
        }
    }
    return finish(description, error);
}

struct description *description_new(struct bytes name, struct bytes text, size_t *line_number,
                                    struct error *error)
{
    static const char before_name[] = "in the format of";
    struct description *description = calloc(1, sizeof *description);
    *line_number = 0;
    if (!description) {
        (void)error_no_memory(error);
        return NULL;
    }
    description->misfit =
        terminated(&description->text, text_arena_join(&description->text, bytes_of(before_name), ' ', name));
    if (description->misfit)
        description->name = bytes_of(description->misfit + sizeof before_name);
    (void)bytes_take_prefix(&text, UTF8_MARK);
    description->source = text_arena_copy(&description->text, text);
    bool is_read = fill(description, description->source, line_number, error);
    if (description->text.failed ? error_no_memory(error) : is_read)
        return description;
    description_free(description);
    return NULL;
}

void description_free(struct description *description)
{
    if (!description)
        return;
    for (size_t i = 0; i < description->rule_count; i++)
        line_template_fini(&description->rules[i].template);
    free(description->rules);
    free(description->names);
    free((void *)description->scale.steps);
    text_arena_fini(&description->text);
    free(description);
}
