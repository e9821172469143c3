/* Reads the typed values of a document. Runs on the thread that holds the parser. */
#include "server/result/document/parser.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "proto/base/digits.h"
#include "proto/time/time_text.h"
#include "server/result/document/state_text.h"

/* The allocator's rounding of a small block, and its place in a list that doubles. */
#define BLOCK_OVERHEAD_BYTES 64

void parser_fini(struct document_parser *parser)
{
    free((void *)parser->sorted_labels);
    free(parser->last_seen);
}

bool parser_fail(struct document_parser *parser, const char *format, ...)
{
    if (parser->failed)
        return false;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(parser->cause.text, sizeof parser->cause.text, format, arguments);
    va_end(arguments);
    parser->failed = true;
    return false;
}

bool parser_fail_no_memory(struct document_parser *parser)
{
    parser->is_out_of_memory |= !parser->failed;
    return parser_fail(parser, ERROR_NO_MEMORY);
}

bool parser_charge(struct document_parser *parser, struct reservation *memory, size_t size)
{
    return reservation_add(memory, size + BLOCK_OVERHEAD_BYTES) || parser_fail_no_memory(parser);
}

static bool refuse_named(struct document_parser *parser, struct bytes name, const char *kind)
{
    return parser_fail(parser, "\"%s\" is missing or is not %s", excerpt_of(name).text, kind);
}

bool parser_refuse(struct document_parser *parser)
{
    return refuse_named(parser, bytes_of(parser->key->name), parser->key->kind);
}

void parser_name_place(struct document_parser *parser, const char *what, uint64_t number)
{
    struct error cause = parser->cause;
    error_write(&parser->cause, "%s %" PRIu64 ": %s", what, number, cause.text);
}

struct document_token parser_next(struct document_parser *parser)
{
    struct document_token token = {.type = TOKEN_NONE};
    if (!parser->failed)
        token = parser->source->next(parser->source);
    if (parser->source->failed)
        (void)parser_fail(parser, "%s", parser->source->error.text);
    return token;
}

void parser_skip(struct document_parser *parser, struct token_tape *tape)
{
    size_t depth = 0;
    do {
        struct document_token token = parser_next(parser);
        if (token.type == TOKEN_NONE)
            return;
        if (tape)
            token_tape_add(tape, token);
        depth += token.type == TOKEN_MAP || token.type == TOKEN_LIST;
        depth -= token.type == TOKEN_END;
    } while (depth > 0);
}

static void reject_repeated_key(struct document_parser *parser, struct bytes name)
{
    struct error cause;
    error_write(&cause, "the key \"%s\" is repeated", excerpt_of(name).text);
    parser->source->reject(parser->source, cause.text);
    (void)parser_fail(parser, "%s", cause.text);
}

int parser_next_key(struct document_parser *parser, struct key_walk *walk)
{
    for (struct document_token name; (name = parser_next(parser)).type == TOKEN_STRING;) {
        int index = 0;
        while ((size_t)index < walk->count && !bytes_equal(name.text, bytes_of(walk->keys[index].name)))
            index++;
        if ((size_t)index == walk->count) {
            parser_skip(parser, NULL);
        } else if (key_walk_has(walk, index)) {
            reject_repeated_key(parser, name.text);
        } else {
            walk->seen |= 1U << index;
            parser->key = &walk->keys[index];
            return index;
        }
    }
    return -1;
}

bool parser_require(struct document_parser *parser, const struct key_walk *walk, uint32_t mask)
{
    uint32_t missing = mask & ~walk->seen;
    if (missing == 0)
        return !parser->failed;
    parser->key = &walk->keys[__builtin_ctz(missing)];
    return parser_refuse(parser);
}

bool parser_next_map(struct document_parser *parser, const struct key_walk *walk)
{
    enum token_type type = parser_next(parser).type;
    parser->key = walk->keys;
    return type == TOKEN_MAP || (type != TOKEN_END && parser_refuse(parser));
}

bool parser_open(struct document_parser *parser, enum token_type type)
{
    return parser_next(parser).type == type || parser_refuse(parser);
}

/* No larger than any JSON reader that has integers takes. */
bool token_to_count(struct document_token token, uint64_t *count)
{
    return token.type == TOKEN_NUMBER && digits_take(&token.text, 10, count) && token.text.size == 0 &&
           *count <= INT64_MAX;
}

bool parser_take_count(struct document_parser *parser, uint64_t *count)
{
    return token_to_count(parser_next(parser), count) || parser_refuse(parser);
}

bool parser_take_boolean(struct document_parser *parser, bool *value)
{
    enum token_type type = parser_next(parser).type;
    *value = type == TOKEN_TRUE;
    return *value || type == TOKEN_FALSE || parser_refuse(parser);
}

bool parser_take_text(struct document_parser *parser, struct buffer *text)
{
    struct document_token token = parser_next(parser);
    if (token.type != TOKEN_STRING)
        return parser_refuse(parser);
    buffer_truncate(text, 0);
    buffer_add(text, token.text);
    return !text->failed || parser_fail_no_memory(parser);
}

bool parser_parse_hex(struct document_parser *parser, struct document_token token, struct buffer *text)
{
    if (token.type != TOKEN_STRING || !text_is_hex(token.text))
        return parser_refuse(parser);
    buffer_truncate(text, 0);
    for (size_t i = 0; i < token.text.size; i += 2)
        buffer_add_byte(text, digits_hex_byte(token.text.data + i));
    return !text->failed || parser_fail_no_memory(parser);
}

bool parser_take_hex(struct document_parser *parser, struct buffer *text)
{
    return parser_parse_hex(parser, parser_next(parser), text);
}

bool parser_take_texts(struct document_parser *parser, struct string_list *texts)
{
    if (!parser_open(parser, TOKEN_LIST))
        return false;
    struct document_token token;
    while ((token = parser_next(parser)).type == TOKEN_STRING) {
        if (!parser_charge(parser, parser->memory, token.text.size) || !string_list_add(texts, token.text))
            return parser_fail_no_memory(parser);
    }
    return token.type == TOKEN_END || parser_refuse(parser);
}

bool parser_take_state(struct document_parser *parser, uint64_t *format, struct buffer *state)
{
    struct document_token token = parser_next(parser);
    struct error cause;
    if (token.type != TOKEN_STRING)
        return parser_refuse(parser);
    return state_text_parse(token.text, format, state, &cause) ||
           (state->failed ? parser_fail_no_memory(parser) : parser_fail(parser, "%s", cause.text));
}

static int compare_labels(const void *left, const void *right)
{
    return bytes_compare(**(const struct bytes *const *)left, **(const struct bytes *const *)right);
}

bool parser_set_schema(struct document_parser *parser, const struct schema *schema)
{
    size_t count = schema->measure_count;
    const struct bytes **sorted = (const struct bytes **)calloc(count, sizeof *sorted);
    parser->schema = schema;
    parser->sorted_labels = sorted;
    parser->last_seen = calloc(count, sizeof *parser->last_seen);
    if (!sorted || !parser->last_seen)
        return parser_fail_no_memory(parser);
    for (size_t i = 0; i < count; i++)
        sorted[i] = &schema->labels[i];
    qsort((void *)sorted, count, sizeof *sorted, compare_labels);
    for (size_t i = 1; i < count; i++) {
        if (bytes_equal(*sorted[i - 1], *sorted[i]))
            return parser_fail(parser, "\"measures\" repeats \"%s\"", excerpt_of(*sorted[i]).text);
    }
    return true;
}

/* `likely` is where the label stands unless another program has written the document again. */
static bool find_measure(const struct document_parser *parser, struct bytes label, size_t likely,
                         size_t *measure)
{
    const struct schema *schema = parser->schema;
    *measure = likely;
    if (likely < schema->measure_count && bytes_equal(label, schema->labels[likely]))
        return true;
    const struct bytes *wanted = &label;
    const struct bytes *const *found =
        (const struct bytes *const *)bsearch((const void *)&wanted, (const void *)parser->sorted_labels,
                                             schema->measure_count, sizeof wanted, compare_labels);
    if (found)
        *measure = (size_t)(*found - schema->labels);
    return found != NULL;
}

/* Returns what the value should have been, or NULL if it is that. */
static const char *parse_value(const struct schema *schema, size_t measure, struct document_token token,
                               struct value *value)
{
    *value = (struct value){.type = VALUE_COUNT};
    if (schema_is_count(schema, measure))
        return token_to_count(token, &value->count) ? NULL : "a count";
    value->type = token.type == TOKEN_NULL ? VALUE_NULL : VALUE_TIME;
    if (token.type == TOKEN_NULL)
        return NULL;
    if (schema_is_time(schema, measure))
        return token.type == TOKEN_STRING && time_text_parse(token.text, &value->time_ns) ? NULL : "a time";
    struct number number;
    if (token.type != TOKEN_NUMBER || !number_parse(token.text, false, &number))
        return "a number";
    *value = value_of_number(&number);
    return NULL;
}

bool parser_take_values(struct document_parser *parser, struct values *values)
{
    const struct schema *schema = parser->schema;
    if (!parser_open(parser, TOKEN_MAP))
        return false;
    values->count = 0;
    parser->map_count++;
    size_t count = 0, measure = 0;
    for (struct document_token label; (label = parser_next(parser)).type == TOKEN_STRING; count++) {
        if (!find_measure(parser, label.text, count, &measure) ||
            parser->last_seen[measure] == parser->map_count)
            return parser_refuse(parser);
        parser->last_seen[measure] = parser->map_count;
        struct value value;
        const char *kind = parse_value(schema, measure, parser_next(parser), &value);
        if (kind)
            return refuse_named(parser, schema->labels[measure], kind);
        if (!values_add(values, schema, measure, value))
            return parser_fail_no_memory(parser);
    }
    values_sort(values);
    return (count == schema->measure_count && !parser->failed) || parser_refuse(parser);
}
