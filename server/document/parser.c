/* Reads the typed values of a document. Runs on the thread that holds the parser. */
#include "server/document/parser.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "proto/base/digits.h"
#include "proto/base/wire.h"
#include "proto/time/time_text.h"
#include "server/document/state_text.h"

/* The allocator's rounding of a small block, and its place in a list that doubles. */
#define BLOCK_OVERHEAD_BYTES 64

void parser_fini(struct document_parser *parser)
{
    free((void *)parser->sorted_labels);
    free(parser->last_seen);
    buffer_fini(&parser->list);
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
    return refuse_named(parser, bytes_of(parser->key->name), parser->key->type->words);
}

void parser_name_place(struct document_parser *parser, const char *what, uint64_t number)
{
    struct error cause = parser->cause;
    if (parser->failed)
        error_write(&parser->cause, "%s %" PRIu64 ": %s", what, number, cause.text);
}

/* It is not inlined, so that parser_next() has each token made in place: a copy took a fifth of a client's
 * time. */
static __attribute__((noinline)) struct document_token next_without_source(struct document_parser *parser)
{
    if (parser->failed)
        return (struct document_token){.type = TOKEN_NONE};
    enum token_type type = (enum token_type)wire_take_number(parser->replay);
    return (struct document_token){type, wire_take_bytes(parser->replay, SIZE_MAX)};
}

struct document_token parser_next(struct document_parser *parser)
{
    struct document_token token =
        parser->failed || parser->replay ? next_without_source(parser) : parser->source->next(parser->source);
    if (parser->source->failed)
        (void)parser_fail(parser, "%s", parser->source->error.text);
    return token;
}

void parser_skip(struct document_parser *parser, struct buffer *recording)
{
    size_t depth = 0;
    do {
        struct document_token token = parser_next(parser);
        if (token.type == TOKEN_NONE)
            return;
        if (recording) {
            wire_add_number(recording, token.type);
            wire_add_bytes(recording, token.text);
        }
        depth += token.type == TOKEN_MAP || token.type == TOKEN_LIST;
        depth -= token.type == TOKEN_END;
    } while (depth > 0);
}

static void reject_repeated_key(struct document_parser *parser, struct bytes name)
{
    struct error cause;
    error_write(&cause, "the key \"%s\" is repeated", excerpt_of(name).text);
    if (parser->source->reject && !parser->replay)
        parser->source->reject(parser->source, cause.text);
    (void)parser_fail(parser, "%s", cause.text);
}

bool parser_expect(struct document_parser *parser, enum token_type type)
{
    return parser_next(parser).type == type || parser_refuse(parser);
}

bool parser_next_map(struct document_parser *parser, struct document_key *keys)
{
    enum token_type type = parser_next(parser).type;
    parser->key = keys;
    do
        keys->is_seen = false;
    while ((++keys)->name);
    return type == TOKEN_MAP || (type != TOKEN_END && parser_refuse(parser));
}

/* The first byte rules out most keys, which saves measuring their names for each row. */
static bool has_name(const struct document_key *key, struct bytes name)
{
    return name.size > 0 && name.data[0] == (uint8_t)key->name[0] && bytes_equal(name, bytes_of(key->name));
}

struct document_key *parser_next_key(struct document_parser *parser, struct document_key *keys)
{
    for (struct document_token name; (name = parser_next(parser)).type == TOKEN_STRING;) {
        struct document_key *key = keys;
        while (key->name && !has_name(key, name.text))
            key++;
        if (!key->name) {
            parser_skip(parser, NULL);
        } else if (key->is_seen) {
            reject_repeated_key(parser, name.text);
        } else {
            key->is_seen = true;
            parser->key = key;
            return key;
        }
    }
    return NULL;
}

bool parser_require(struct document_parser *parser, const struct document_key *key)
{
    parser->key = key;
    return key->is_seen ? !parser->failed : parser_refuse(parser);
}

bool parser_take_keys(struct document_parser *parser, struct document_key *keys)
{
    for (struct document_key *key; (key = parser_next_key(parser, keys));)
        key->type->take(parser, key->into);
    for (const struct document_key *key = keys; key->name; key++) {
        if (key->is_required && !key->is_seen)
            return parser_require(parser, key);
    }
    return !parser->failed;
}

/* No larger than any JSON reader that has integers takes. */
bool token_to_count(struct document_token token, uint64_t *count)
{
    return token.type == TOKEN_NUMBER && digits_take(&token.text, 10, count) && token.text.size == 0 &&
           *count <= INT64_MAX;
}

static void take_count(struct document_parser *parser, void *count)
{
    if (!token_to_count(parser_next(parser), count))
        (void)parser_refuse(parser);
}

static void take_boolean(struct document_parser *parser, void *value)
{
    enum token_type type = parser_next(parser).type;
    *(bool *)value = type == TOKEN_TRUE;
    if (type != TOKEN_TRUE && type != TOKEN_FALSE)
        (void)parser_refuse(parser);
}

static void keep_text(struct document_parser *parser, struct document_token token, struct document_text *text)
{
    text->is_given = token.type == TOKEN_STRING || parser_refuse(parser);
    if (text->is_exact)
        return;
    buffer_truncate(&text->content, 0);
    buffer_add(&text->content, token.text);
    if (text->content.failed)
        (void)parser_fail_no_memory(parser);
}

static void take_text(struct document_parser *parser, void *text)
{
    keep_text(parser, parser_next(parser), text);
}

static void take_text_or_null(struct document_parser *parser, void *text)
{
    struct document_token token = parser_next(parser);
    if (token.type != TOKEN_NULL)
        keep_text(parser, token, text);
}

void parser_decode_hex(struct document_parser *parser, struct document_token token, struct buffer *bytes)
{
    if (token.type != TOKEN_STRING || !text_is_hex(token.text))
        (void)parser_refuse(parser);
    for (size_t i = 0; !parser->failed && i < token.text.size; i += 2)
        buffer_add_byte(bytes, digits_hex_byte(token.text.data + i));
    if (bytes->failed)
        (void)parser_fail_no_memory(parser);
}

static void take_hex(struct document_parser *parser, void *into)
{
    struct document_text *text = into;
    text->is_exact = true;
    buffer_truncate(&text->content, 0);
    parser_decode_hex(parser, parser_next(parser), &text->content);
}

struct bytes document_text_use(struct document_text *text)
{
    struct bytes content = buffer_text_bytes(&text->content);
    bool is_given = text->is_given;
    text->is_given = text->is_exact = false;
    return is_given ? content : (struct bytes){0};
}

static void take_texts(struct document_parser *parser, void *texts)
{
    (void)parser_expect(parser, TOKEN_LIST);
    struct document_token token;
    while ((token = parser_next(parser)).type == TOKEN_STRING) {
        if (!parser_charge(parser, parser->memory, token.text.size) || !string_list_add(texts, token.text))
            (void)parser_fail_no_memory(parser);
    }
    if (token.type != TOKEN_END)
        (void)parser_refuse(parser);
}

static void take_state(struct document_parser *parser, void *into)
{
    struct buffer *state = into;
    struct document_token token = parser_next(parser);
    struct error cause;
    if (token.type != TOKEN_STRING)
        (void)parser_refuse(parser);
    else if (!state_text_parse(token.text, &parser->state_format, state, &cause))
        (void)(state->failed ? parser_fail_no_memory(parser) : parser_fail(parser, "%s", cause.text));
}

static int compare_labels(const void *left, const void *right)
{
    return bytes_compare(**(const struct bytes *const *)left, **(const struct bytes *const *)right);
}

bool parser_set_schema(struct document_parser *parser, const struct schema *schema)
{
    size_t count = schema->measure_count;
    const struct bytes **sorted = (const struct bytes **)calloc(count + 1, sizeof *sorted);
    parser->schema = schema;
    parser->sorted_labels = sorted;
    parser->last_seen = calloc(count + 1, sizeof *parser->last_seen);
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

static bool take_list(struct document_parser *parser, struct value *value)
{
    struct document_token token;
    buffer_truncate(&parser->list, 0);
    buffer_add_byte(&parser->list, '[');
    while ((token = parser_next(parser)).type == TOKEN_STRING) {
        buffer_add_text(&parser->list, parser->list.size > 1 ? ", " : "");
        text_add_json(&parser->list, token.text);
    }
    buffer_add_byte(&parser->list, ']');
    value->text = buffer_text_bytes(&parser->list);
    return parser->list.failed ? parser_fail_no_memory(parser) : token.type == TOKEN_END;
}

/* Returns what the value should have been, or NULL if it is that. */
static const char *take_value(struct document_parser *parser, size_t measure, struct value *value)
{
    struct document_token token = parser_next(parser);
    struct number number;
    *value = (struct value){.type = schema_type_of(parser->schema, measure)};
    if (token.type == TOKEN_NULL && value->type != VALUE_COUNT)
        value->type = VALUE_NULL;
    switch (value->type) {
    case VALUE_NULL:
        return NULL;
    case VALUE_COUNT:
        return token_to_count(token, &value->count) ? NULL : "a count";
    case VALUE_TIME:
        return token.type == TOKEN_STRING && time_text_parse(token.text, &value->time_ns) ? NULL : "a time";
    case VALUE_TRUTH:
        value->count = token.type == TOKEN_TRUE;
        return token.type == TOKEN_TRUE || token.type == TOKEN_FALSE ? NULL : boolean_type.words;
    case VALUE_TEXT:
        value->text = token.text;
        return token.type == TOKEN_STRING ? NULL : text_type.words;
    case VALUE_LIST:
        return token.type == TOKEN_LIST && take_list(parser, value) ? NULL : texts_type.words;
    default:
        if (token.type != TOKEN_NUMBER || !number_parse(token.text, false, &number))
            return "a number";
        *value = value_of_number(&number);
        return NULL;
    }
}

static void take_values(struct document_parser *parser, void *into)
{
    const struct schema *schema = parser->schema;
    struct values *values = into;
    (void)parser_expect(parser, TOKEN_MAP);
    values_clear(values);
    parser->map_count++;
    size_t count = 0, measure = 0;
    struct document_token label;
    for (;
         (label = parser_next(parser)).type == TOKEN_STRING &&
         find_measure(parser, label.text, count, &measure) && parser->last_seen[measure] != parser->map_count;
         count++) {
        parser->last_seen[measure] = parser->map_count;
        struct value value;
        const char *kind = take_value(parser, measure, &value);
        if (kind)
            (void)refuse_named(parser, schema->labels[measure], kind);
        else if (!values_add(values, measure, value))
            (void)parser_fail_no_memory(parser);
    }
    values_sort(values);
    if (label.type != TOKEN_END || count != schema->measure_count)
        (void)parser_refuse(parser);
}

const struct key_type count_type = {"a count", take_count};
const struct key_type boolean_type = {"true or false", take_boolean};
const struct key_type text_type = {"a string", take_text};
const struct key_type text_or_null_type = {"a string or null", take_text_or_null};
const struct key_type hex_type = {"hexadecimal", take_hex};
const struct key_type texts_type = {"a list of strings", take_texts};
const struct key_type state_type = {"a string", take_state};
const struct key_type values_type = {"one count for each measure", take_values};
