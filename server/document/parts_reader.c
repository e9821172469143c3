/* Reads the examples, facets and findings of a document. Runs on the thread that holds the parser. */
#include "server/document/elements.h"

#include "proto/time/time_text.h"
#include "server/layouts/layout.h"

/* ---- Examples ---- */

static void take_time(struct document_parser *parser, void *time_ns)
{
    struct document_token token = parser_next(parser);
    if (token.type != TOKEN_NULL && (token.type != TOKEN_STRING || !time_text_parse(token.text, time_ns)))
        (void)parser_refuse(parser);
}

static void take_level(struct document_parser *parser, void *level)
{
    struct document_token token = parser_next(parser);
    if (token.type == TOKEN_STRING)
        *(int *)level = layout_level_rank(token.text);
    else if (token.type != TOKEN_NULL)
        (void)parser_refuse(parser);
}

/* `texts` has one for each column. */
static void take_columns(struct document_parser *parser, struct document_text *texts, bool is_hex)
{
    const struct string_list *columns = &parser->schema->examples.columns;
    (void)parser_expect(parser, TOKEN_MAP);
    for (struct document_token name; (name = parser_next(parser)).type == TOKEN_STRING;) {
        size_t i = 0;
        while (i < columns->count && !bytes_equal(columns->items[i], name.text))
            i++;
        if (i == columns->count)
            parser_skip(parser, NULL);
        else
            (is_hex ? &hex_type : &text_or_null_type)->take(parser, &texts[i]);
    }
}

static void take_fields(struct document_parser *parser, void *texts)
{
    take_columns(parser, texts, false);
}

static void take_hex_fields(struct document_parser *parser, void *texts)
{
    take_columns(parser, texts, true);
}

/* Their example's position may come later, so they are packed as if it were at the start. */
static void take_neighbours(struct document_parser *parser, void *list)
{
    struct document_text text = {0};
    struct position position = {0};
    struct document_key keys[] = {
        {"text", &text_type, &text, .is_required = true},
        {"text_hex", &hex_type, .into = &text},
        {"offset", &count_type, &position.offset, .is_required = true},
        {"line", &count_type, .into = &position.line},
        {0},
    };
    (void)parser_expect(parser, TOKEN_LIST);
    for (; parser_next_map(parser, keys) && parser_take_keys(parser, keys); position.line = 0)
        neighbour_add(list, position_at(0, 1), (struct neighbour){position, document_text_use(&text)});
    buffer_fini(&text.content);
}

/* What one example holds while it is read. */
struct example_element {
    struct element named;
    struct document_text columns[QUERY_MAX_COLUMNS];
    struct buffer before, after, packed;
};

/* Moves `list` to the end of `packed`, and returns its size there. */
static size_t move_neighbours(struct buffer *packed, struct buffer *list, struct position example)
{
    size_t start = packed->size;
    struct bytes rest = buffer_bytes(list);
    for (struct neighbour neighbour; neighbour_take(&rest, position_at(0, 1), &neighbour);)
        neighbour_add(packed, example, neighbour);
    packed->failed |= list->failed;
    buffer_truncate(list, 0);
    return packed->size - start;
}

static void keep_example(struct example_element *element, struct example *example, struct examples *examples)
{
    struct element *named = &element->named;
    struct buffer *packed = &element->packed;
    buffer_truncate(packed, 0);
    for (size_t i = 0; i < examples->rules->columns.count; i++)
        example_add_field(packed, document_text_use(&element->columns[i]));
    size_t fields_size = packed->size,
           before_size = move_neighbours(packed, &element->before, example->position);
    (void)move_neighbours(packed, &element->after, example->position);
    example->fields = bytes_first(buffer_text_bytes(packed), fields_size);
    example->before = bytes_first(bytes_after(buffer_text_bytes(packed), fields_size), before_size);
    example->after = bytes_after(buffer_text_bytes(packed), fields_size + before_size);
    example->origin = (struct origin){examples->count, 0, document_text_use(&named->path),
                                      document_text_use(&named->member), document_text_use(&named->server)};
    example->text = document_text_use(&named->text);
    if (packed->failed)
        examples_fail(examples);
    else
        examples_append(examples, example);
}

static void take_examples(struct document_parser *parser, void *into)
{
    static const struct key_type time_type = {"a time or null", take_time},
                                 level_type = {"a string or null", take_level},
                                 fields_type = {"an object of strings", take_fields},
                                 hex_fields_type = {"an object of hexadecimal", take_hex_fields},
                                 neighbours_type = {"a list", take_neighbours};
    const struct example blank = {.position.is_known = true, .time_ns = TIME_NONE, .level = -1};
    const struct example_rules *rules = &parser->schema->examples;
    struct examples *examples = into;
    examples_init(examples, rules);
    if (rules->limit == 0) {
        parser_skip(parser, NULL);
        return;
    }
    struct example_element element = {0};
    struct example example = blank;
    struct document_key keys[] = {
        NAME_KEYS(element.named),
        {"text", &text_type, &element.named.text, .is_required = rules->columns.count == 0},
        {"text_hex", &hex_type, .into = &element.named.text},
        {"fields", &fields_type, element.columns, .is_required = rules->columns.count > 0},
        {"fields_hex", &hex_fields_type, .into = element.columns},
        {"offset", &count_type, &example.position.offset, .is_required = true},
        {"line", &count_type, .into = &example.position.line},
        {"time", &time_type, .into = &example.time_ns},
        {"level", &level_type, .into = &example.level},
        {"truncated", &boolean_type, .into = &example.is_cut},
        {"continued", &boolean_type, .into = &example.is_rest},
        {"before", &neighbours_type, .into = &element.before},
        {"after", &neighbours_type, .into = &element.after},
        {0},
    };
    (void)parser_expect(parser, TOKEN_LIST);
    for (; parser_next_map(parser, keys) && parser_take_keys(parser, keys); example = blank) {
        keep_example(&element, &example, examples);
        if (examples->failed)
            (void)parser_fail_no_memory(parser);
    }
    parser_name_place(parser, "example", examples->count + 1);
    element_fini(&element.named);
    for (size_t i = 0; i < rules->columns.count; i++)
        buffer_fini(&element.columns[i].content);
    buffer_fini(&element.before);
    buffer_fini(&element.after);
    buffer_fini(&element.packed);
}

/* ---- Facets ---- */

static void take_distinct(struct document_parser *parser, void *distinct)
{
    struct document_token token = parser_next(parser);
    if (token.type == TOKEN_NULL)
        *(uint64_t *)distinct = FACET_TOO_MANY;
    else if (!token_to_count(token, distinct))
        (void)parser_refuse(parser);
}

static void take_figure(struct document_parser *parser, void *figure)
{
    struct document_token token = parser_next(parser);
    struct number number;
    if (token.type == TOKEN_NUMBER && number_parse(token.text, false, &number))
        *(struct value *)figure = value_of_number(&number);
    else
        (void)parser_refuse(parser);
}

static void take_facet_values(struct document_parser *parser, void *list)
{
    enum token_type type = parser_next(parser).type;
    if (type == TOKEN_NULL || (type != TOKEN_LIST && !parser_refuse(parser)))
        return;
    struct document_text text = {0};
    uint64_t events = 0;
    struct document_key keys[] = {
        {"value", &text_type, &text, .is_required = true},
        {"value_hex", &hex_type, .into = &text},
        {"events", &count_type, &events, .is_required = true},
        {0},
    };
    while (parser_next_map(parser, keys) && parser_take_keys(parser, keys)) {
        if (!facet_list_add_value(list, (struct facet_value){document_text_use(&text), events}))
            (void)parser_fail_no_memory(parser);
    }
    buffer_fini(&text.content);
}

static void take_facets(struct document_parser *parser, void *list)
{
    static const struct key_type distinct_type = {"a count or null", take_distinct},
                                 figure_type = {"a number", take_figure},
                                 listed_type = {"a list or null", take_facet_values};
    struct document_text field = {0}, unit = {0};
    struct listed_facet facet = {0};
    struct document_key keys[] = {
        {"field", &text_type, &field, .is_required = true},
        {"field_hex", &hex_type, .into = &field},
        {"events", &count_type, &facet.events, .is_required = true},
        {"distinct", &distinct_type, &facet.distinct, .is_required = true},
        {"values", &listed_type, list, .is_required = true},
        {"numbers", &count_type, .into = &facet.numbers},
        {"unit", &text_type, .into = &unit},
        {"min", &figure_type, .into = &facet.figures[FIGURE_MIN]},
        {"p50", &figure_type, .into = &facet.figures[FIGURE_P50]},
        {"p90", &figure_type, .into = &facet.figures[FIGURE_P90]},
        {"p99", &figure_type, .into = &facet.figures[FIGURE_P99]},
        {"max", &figure_type, .into = &facet.figures[FIGURE_MAX]},
        {0},
    };
    (void)parser_expect(parser, TOKEN_LIST);
    for (; parser_next_map(parser, keys) && parser_take_keys(parser, keys);
         facet = (struct listed_facet){0}) {
        facet.field = document_text_use(&field);
        facet.is_in_seconds = document_text_use(&unit).data != NULL;
        if (facet.numbers == 0 && facet.figures[FIGURE_MIN].type != VALUE_NULL)
            facet.numbers = facet.events;
        bool lacks_figure = false;
        for (size_t i = 0; i < FACET_FIGURES; i++)
            lacks_figure |= facet.numbers > 0 && facet.figures[i].type == VALUE_NULL;
        if (lacks_figure)
            (void)parser_fail(parser, "a figure of its numbers is missing");
        else if (!facet_list_add(list, facet))
            (void)parser_fail_no_memory(parser);
    }
    parser_name_place(parser, "facet", facet_list_count(list) + 1);
    buffer_fini(&field.content);
    buffer_fini(&unit.content);
}

/* ---- Findings. The rest of each follows from its filter and its counts. ---- */

static void take_findings(struct document_parser *parser, void *into)
{
    struct explanation *explanation = into;
    struct document_text filter = {0};
    uint64_t events[SIDES] = {0};
    struct document_key keys[] = {
        {"filter", &text_type, &filter, .is_required = true},
        {"selected", &count_type, &events[SIDE_SELECTED], .is_required = true},
        {"rest", &count_type, &events[SIDE_REST], .is_required = true},
        {0},
    };
    (void)parser_expect(parser, TOKEN_LIST);
    while (parser_next_map(parser, keys) && parser_take_keys(parser, keys)) {
        struct error cause;
        if (explanation->count == QUERY_MAX_SUSPECTS)
            (void)parser_fail(parser, "there are more than %d", QUERY_MAX_SUSPECTS);
        else if (!explanation_add(explanation, document_text_use(&filter), events, &cause))
            (void)parser_fail(parser, "%s", cause.text);
    }
    parser_name_place(parser, "finding", explanation->count + 1);
    buffer_fini(&filter.content);
}

static void take_explanation(struct document_parser *parser, void *into)
{
    static const struct key_type findings_type = {"a list", take_findings};
    struct explanation *explanation = into;
    struct document_key keys[] = {
        {"selected", &count_type, &explanation->events[SIDE_SELECTED], .is_required = true},
        {"rest", &count_type, &explanation->events[SIDE_REST], .is_required = true},
        {"findings", &findings_type, explanation, .is_required = true},
        {0},
    };
    if (parser_expect(parser, TOKEN_MAP))
        (void)parser_take_keys(parser, keys);
}

const struct key_type examples_type = {"a list", take_examples};
const struct key_type facets_type = {"a list", take_facets};
const struct key_type explanation_type = {"an object", take_explanation};
