/* Reads a template's text. Any thread. */
#include "server/layouts/described/line_template.h"

#include <stdlib.h>

#include "proto/base/digits.h"

#define MOST_NESTED 8
#define MOST_DIGITS 40

struct template_reader {
    struct line_template *template;
    struct bytes rest;
    size_t open[MOST_NESTED], depth; /* the optional parts that have not ended */
    name_finder *find_name;
    void *context;
    struct error *error;
};

static void add_part(struct template_reader *reader, struct template_part part)
{
    reader->template->parts[reader->template->count++] = part;
}

static void take_literal(struct template_reader *reader, size_t size)
{
    struct bytes text = take_first(&reader->rest, size);
    add_part(reader, (struct template_part){.kind = PART_LITERAL, .name = NO_NAME, .text = text});
    for (size_t i = 0; reader->depth == 0 && i < size; i++)
        small_set_add(&reader->template->needed, text.data[i]);
}

/* A literal ends after its spaces, since only there can it match more of them. */
static size_t literal_size(struct bytes rest)
{
    size_t size = 1;
    while (size < rest.size && rest.data[size] != '$' &&
           (rest.data[size - 1] != ' ' || rest.data[size] == ' '))
        size++;
    return size;
}

static bool read_type(struct bytes type, struct template_part *part, struct error *error)
{
    static const char *const names[] = {
        [PART_WORD] = "word", [PART_ADDRESS] = "address", [PART_PHRASE] = "phrase",
        [PART_TEXT] = "text", [PART_NUMBER] = "number",   [PART_TIME] = "time",
        [PART_LIST] = "list", [PART_REQUEST] = "request", [PART_PATH] = "path"};
    for (part->kind = PART_WORD; part->kind < LENGTH_OF(names); part->kind++)
        if (names[part->kind] && bytes_equal(type, bytes_of(names[part->kind])))
            return true;
    uint64_t size;
    struct bytes rest = type;
    if (bytes_take_prefix(&rest, "digits") && digits_take(&rest, 10, &size) && rest.size == 0 && size > 0 &&
        size <= MOST_DIGITS) {
        part->kind = PART_DIGITS;
        part->size = (uint16_t)size;
        return true;
    }
    part->kind = PART_CHOICE;
    part->text = type;
    return find_byte(type, '|') ||
           error_set(error,
                     "'%s' is no type; they are word, phrase, text, number, digitsN, address, time, list, "
                     "request, path, and words with bars between them",
                     excerpt_of(type).text);
}

static bool is_in_quotes(const struct template_reader *reader)
{
    const struct line_template *template = reader->template;
    const struct template_part *before = template->count > 0 ? &template->parts[template->count - 1] : NULL;
    return before && before->kind == PART_LITERAL && end_of(before->text)[-1] == '"' &&
           bytes_start_with(reader->rest, bytes_of("\""));
}

struct bytes take_variable_name(struct bytes *rest)
{
    size_t size = 0;
    while (size < rest->size && (ascii_is_alnum(rest->data[size]) || rest->data[size] == '_'))
        size++;
    return take_first(rest, size);
}

static bool take_variable(struct template_reader *reader)
{
    struct bytes *rest = &reader->rest, name, type = {0};
    if (bytes_take_prefix(rest, "*")) {
        name = bytes_of("");
        type = bytes_of("text");
    } else if (bytes_take_prefix(rest, "{")) {
        if (!find_byte(*rest, '}'))
            return error_set(reader->error, "a ${ has no }");
        type = take_until(rest, '}');
        name = take_until(&type, ':');
    } else {
        name = take_variable_name(rest);
        if (name.size == 0)
            return error_set(reader->error, "a $ has no name after it; write $$ for the sign itself");
    }
    struct template_part part = {.kind = is_in_quotes(reader) ? PART_PHRASE : PART_WORD, .name = NO_NAME};
    if (type.size > 0 && !read_type(type, &part, reader->error))
        return false;
    if (name.size > 0 && !bytes_equal(name, bytes_of("_")) &&
        (part.name = reader->find_name(reader->context, name, reader->error)) == NO_NAME)
        return false;
    add_part(reader, part);
    return true;
}

static bool take_part(struct template_reader *reader)
{
    struct line_template *template = reader->template;
    if (template->count == TEMPLATE_MAX_PARTS)
        return error_set(reader->error, "a template can have at most %d parts", TEMPLATE_MAX_PARTS);
    if (!bytes_take_prefix(&reader->rest, "$") || bytes_start_with(reader->rest, bytes_of("$"))) {
        take_literal(reader, literal_size(reader->rest));
    } else if (bytes_take_prefix(&reader->rest, "(")) {
        if (reader->depth == MOST_NESTED)
            return error_set(reader->error, "optional parts can be nested at most %d deep", MOST_NESTED);
        reader->open[reader->depth++] = template->count;
        add_part(reader, (struct template_part){.kind = PART_OPTIONAL, .name = NO_NAME});
    } else if (bytes_take_prefix(&reader->rest, ")")) {
        if (reader->depth == 0)
            return error_set(reader->error, "a $) has no $( before it");
        template->parts[reader->open[--reader->depth]].size = (uint16_t) template->count;
    } else {
        return take_variable(reader);
    }
    return true;
}

/* What may come after a variable: the next part, and what follows each optional one that starts there. */
static void find_follow(struct line_template *template, size_t place)
{
    struct template_part *variable = &template->parts[place];
    bool may_come[TEMPLATE_MAX_PARTS + 1];
    memset(may_come + place + 1, false, template->count - place);
    may_come[place + 1] = true;
    variable->is_before_space = place + 1 < template->tail && variable[1].kind == PART_LITERAL &&
                                bytes_equal(variable[1].text, bytes_of(" "));
    variable->is_column =
        variable->is_before_space && (variable->kind == PART_WORD || variable->kind == PART_NUMBER);
    for (size_t i = place + 1, last = i; i <= last && i < template->count; i++) {
        const struct template_part *part = &template->parts[i];
        if (!may_come[i])
            continue;
        if (part->kind == PART_OPTIONAL) {
            may_come[i + 1] = may_come[part->size] = true;
            last = part->size > last ? part->size : last;
        } else if (part->kind == PART_LITERAL || part->kind == PART_PATH) {
            uint8_t first = part->kind == PART_PATH ? '/' : part->text.data[0];
            small_set_add(&variable->follow, first);
            variable->may_end_early |= first > ' ';
        } else {
            variable->may_end_anywhere = true;
        }
    }
}

static void add_starts(struct small_set *starts, const struct template_part *part)
{
    if (part->kind == PART_LITERAL) {
        small_set_add(starts, part->text.data[0]);
    } else if (part->kind == PART_NUMBER || part->kind == PART_DIGITS) {
        for (const char *byte = "+-0123456789"; *byte; byte++)
            small_set_add(starts, (uint8_t)*byte);
    } else if (part->kind == PART_CHOICE && !memmem(part->text.data, part->text.size, "||", 2) &&
               part->text.data[0] != '|') {
        for (struct bytes rest = part->text; rest.size > 0;)
            small_set_add(starts, take_until(&rest, '|').data[0]);
    } else {
        memset(starts, 0xff, sizeof *starts);
    }
}

/* Those of the first part that is not optional, and of each optional one before it. */
static void find_starts(struct line_template *template)
{
    size_t place = 0;
    for (; place < template->count && template->parts[place].kind == PART_OPTIONAL;
         place = template->parts[place].size)
        add_starts(&template->starts, &template->parts[place + (place + 1 < template->parts[place].size)]);
    if (place < template->count)
        add_starts(&template->starts, &template->parts[place]);
}

/* The tail is a final text variable, with the optional parts just before it. */
static void find_tail(struct line_template *template)
{
    size_t tail = 0, place = 0;
    while (place + 1 < template->count) {
        const struct template_part *part = &template->parts[place];
        place = part->kind == PART_OPTIONAL ? part->size : place + 1;
        tail = part->kind == PART_OPTIONAL ? tail : place;
    }
    bool has_tail = place + 1 == template->count && template->parts[place].kind == PART_TEXT;
    template->tail = has_tail ? tail : template->count;
}

bool line_template_init(struct line_template *template, struct bytes text, name_finder *find_name,
                        void *context, struct error *error)
{
    struct template_part parts[TEMPLATE_MAX_PARTS];
    struct line_template made = {.parts = parts};
    struct template_reader reader = {&made, text, .find_name = find_name, .context = context, .error = error};
    *template = (struct line_template){0};
    while (reader.rest.size > 0)
        if (!take_part(&reader))
            return false;
    if (reader.depth > 0 || made.count == 0)
        return error_set(error, "%s", made.count > 0 ? "a $( has no $) after it" : "the template is empty");
    size_t size = made.count * sizeof *parts;
    find_tail(&made);
    find_starts(&made);
    for (size_t i = 0; i < made.count; i++) {
        made.searches |= parts[i].kind == PART_TEXT && i < made.tail && i + 1 < made.count;
        if (parts[i].kind >= PART_WORD)
            find_follow(&made, i);
        if (parts[i].name != NO_NAME)
            small_set_add(&made.names, parts[i].name);
        if (parts[i].name != NO_NAME && i >= made.tail)
            small_set_add(&made.tail_names, parts[i].name);
    }
    if (!(made.parts = malloc(size)))
        return error_no_memory(error);
    memcpy(made.parts, parts, size);
    *template = made;
    return true;
}

void line_template_fini(struct line_template *template)
{
    free(template->parts);
}
