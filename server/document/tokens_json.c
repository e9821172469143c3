/* The tokens of a stored JSON result, read a piece at a time. Jansson would hold ten times the document in
 * memory, and turn exact sums into doubles. Runs on the thread that holds the source. */
#include "server/document/document.h"

#include <inttypes.h>

#include "proto/base/ascii.h"
#include "proto/base/digits.h"
#include "proto/base/number.h"
#include "proto/base/text.h"
#include "proto/base/utf8.h"

#define NO_BYTE (-1)

struct json_tokens {
    struct token_source source;
    struct buffer text; /* of the token in hand */
    document_input *read;
    void *context;
    struct bytes rest;
    bool is_at_end, has_begun;
    uint64_t line;
    enum json_place {
        JSON_BEFORE_FIRST, /* of a map or a list */
        JSON_AFTER_KEY,
        JSON_AFTER_VALUE
    } place;
    size_t depth;
    bool is_map[TOKENS_MAX_DEPTH];
};

static const struct document_token no_token = {.type = TOKEN_NONE};

static int peek(struct json_tokens *json)
{
    if (json->rest.size == 0 && !json->is_at_end) {
        json->source.failed |= !json->read(json->context, &json->rest, &json->source.error);
        json->is_at_end = json->source.failed || json->rest.size == 0;
    }
    return json->is_at_end ? NO_BYTE : json->rest.data[0];
}

static int take(struct json_tokens *json)
{
    int byte = peek(json);
    if (byte != NO_BYTE)
        json->rest = bytes_after(json->rest, 1);
    return byte;
}

static bool take_if(struct json_tokens *json, int byte)
{
    return peek(json) == byte && take(json) == byte;
}

static int peek_past_space(struct json_tokens *json)
{
    int byte;
    while ((byte = peek(json)) == ' ' || byte == '\n' || byte == '\r' || byte == '\t')
        json->line += take(json) == '\n';
    return byte;
}

static void reject(struct token_source *source, const char *cause)
{
    struct json_tokens *json = (struct json_tokens *)source;
    if (source->failed)
        return;
    if (json->is_at_end)
        error_write(&source->error, "the JSON ends early, in line %" PRIu64 "; did its shard finish?",
                    json->line);
    else
        error_write(&source->error, "not valid JSON, in line %" PRIu64 ": %s", json->line, cause);
    source->failed = json->is_at_end = true;
}

static struct document_token fail(struct json_tokens *json, const char *cause)
{
    reject(&json->source, cause);
    return no_token;
}

static bool take_code_unit(struct json_tokens *json, uint32_t *unit)
{
    *unit = 0;
    for (int i = 0; i < 4; i++) {
        unsigned digit = digit_value((uint8_t)take(json));
        if (digit == NOT_A_DIGIT)
            return false;
        *unit = *unit << 4 | digit;
    }
    return true;
}

/* A lone low surrogate is left to the check of the whole string. */
static bool take_unicode_escape(struct json_tokens *json)
{
    uint32_t character, low;
    if (!take_code_unit(json, &character))
        return false;
    if (character >> 10 == 0xd800 >> 10) {
        if (!take_if(json, '\\') || !take_if(json, 'u') || !take_code_unit(json, &low) ||
            low >> 10 != 0xdc00 >> 10)
            return false;
        character = 0x10000 + ((character & 0x3ff) << 10 | (low & 0x3ff));
    }
    uint8_t encoded[UTF8_MAX_BYTES];
    buffer_add(&json->text, (struct bytes){encoded, utf8_encode(character, encoded)});
    return true;
}

static bool take_escape(struct json_tokens *json)
{
    static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
    int letter = take(json);
    const char *found = letter > 0 ? strchr(letters, letter) : NULL;
    if (found)
        buffer_add_byte(&json->text, (uint8_t)meanings[found - letters]);
    return found || (letter == 'u' && take_unicode_escape(json));
}

static bool is_plain(int byte)
{
    return byte >= ' ' && byte != '"' && byte != '\\';
}

static struct document_token finish_text(struct json_tokens *json, enum token_type type)
{
    if (!json->text.failed)
        return (struct document_token){type, buffer_text_bytes(&json->text)};
    json->source.failed = json->source.is_out_of_memory = json->is_at_end =
        !error_no_memory(&json->source.error);
    return no_token;
}

static struct document_token take_string(struct json_tokens *json)
{
    if (!take_if(json, '"'))
        return fail(json, "a string was expected");
    while (!take_if(json, '"')) {
        size_t size = 0;
        while (size < json->rest.size && is_plain(json->rest.data[size]))
            size++;
        buffer_add(&json->text, bytes_first(json->rest, size));
        json->rest = bytes_after(json->rest, size);
        if (size == 0 && (take(json) != '\\' || !take_escape(json)))
            return fail(json, "a string holds a control character or a bad escape");
    }
    if (!text_is_utf8(buffer_bytes(&json->text)))
        return fail(json, "a string is not UTF-8");
    return finish_text(json, TOKEN_STRING);
}

static bool is_number(struct bytes text)
{
    uint64_t digits;
    (void)bytes_take_prefix(&text, "-");
    if (!bytes_take_prefix(&text, "0") && !digits_take(&text, 10, &digits))
        return false;
    if (bytes_take_prefix(&text, ".") && !digits_take(&text, 10, &digits))
        return false;
    if (!bytes_take_one_of(&text, "eE"))
        return text.size == 0;
    (void)bytes_take_one_of(&text, "+-");
    return digits_take(&text, 10, &digits) && text.size == 0;
}

static bool is_in_word(int byte)
{
    return (byte >= '0' && byte <= '9') || (byte >= 'a' && byte <= 'z') || byte == '-' || byte == '+' ||
           byte == '.' || byte == 'E';
}

static struct document_token take_word(struct json_tokens *json)
{
    for (size_t size = 0; size < NUMBER_MAX_TEXT_BYTES && is_in_word(peek(json)); size++)
        buffer_add_byte(&json->text, (uint8_t)take(json));
    struct bytes word = buffer_bytes(&json->text);
    if (json->text.failed || is_number(word))
        return finish_text(json, TOKEN_NUMBER);
    if (bytes_equal(word, bytes_of("true")))
        return (struct document_token){.type = TOKEN_TRUE};
    if (bytes_equal(word, bytes_of("false")))
        return (struct document_token){.type = TOKEN_FALSE};
    if (bytes_equal(word, bytes_of("null")))
        return (struct document_token){.type = TOKEN_NULL};
    return fail(json, "a value was expected");
}

static struct document_token take_value(struct json_tokens *json)
{
    int byte = peek_past_space(json);
    json->place = JSON_AFTER_VALUE;
    if (byte != '{' && byte != '[')
        return byte == '"' ? take_string(json) : take_word(json);
    if (json->depth == TOKENS_MAX_DEPTH)
        return fail(json, "it nests too deeply");
    json->is_map[json->depth++] = take(json) == '{';
    json->place = JSON_BEFORE_FIRST;
    return (struct document_token){.type = byte == '{' ? TOKEN_MAP : TOKEN_LIST};
}

static struct document_token take_outermost(struct json_tokens *json)
{
    struct error *error = &json->source.error;
    bool is_empty = peek(json) == NO_BYTE, has_begun = json->has_begun;
    int byte = peek_past_space(json);
    json->has_begun = true;
    if (json->source.failed || (has_begun && byte == NO_BYTE))
        return no_token;
    if (!has_begun && byte == '{')
        return take_value(json);
    if (has_begun)
        error_write(error, "more follows the result, in line %" PRIu64 "; give each result a file of its own",
                    json->line);
    else
        error_write(error, "%s",
                    is_empty ? "the file is empty; did its shard finish?"
                             : "not a JSON result; shards must be run with --format json");
    json->source.failed = true;
    return no_token;
}

static struct document_token next(struct token_source *source)
{
    struct json_tokens *json = (struct json_tokens *)source;
    if (source->failed)
        return no_token;
    buffer_truncate(&json->text, 0);
    if (json->depth == 0)
        return take_outermost(json);
    bool is_map = json->is_map[json->depth - 1];
    (void)peek_past_space(json);
    if (json->place == JSON_AFTER_KEY)
        return take_if(json, ':') ? take_value(json) : fail(json, "':' was expected");
    if (take_if(json, is_map ? '}' : ']')) {
        json->depth--;
        json->place = JSON_AFTER_VALUE;
        return (struct document_token){.type = TOKEN_END};
    }
    if (json->place == JSON_AFTER_VALUE && !take_if(json, ','))
        return fail(json, is_map ? "',' or '}' was expected" : "',' or ']' was expected");
    if (!is_map)
        return take_value(json);
    json->place = JSON_AFTER_KEY;
    (void)peek_past_space(json);
    return take_string(json);
}

struct result *document_read_json(document_input *read, void *context, bool drops_complete_rows,
                                  struct error *error)
{
    struct json_tokens json = {
        .source = {.next = next, .reject = reject}, .read = read, .context = context, .line = 1};
    struct result *result = document_read(&json.source, NULL, drops_complete_rows, error);
    buffer_fini(&json.text);
    return result;
}

static bool read_nothing(void *context, struct bytes *piece, struct error *error)
{
    (void)context, (void)error;
    *piece = (struct bytes){0};
    return true;
}

bool document_visit_json(struct bytes json, bool (*visit)(struct token_source *source, void *context),
                         void *context)
{
    struct json_tokens tokens = {
        .source = {.next = next, .reject = reject}, .read = read_nothing, .rest = json, .line = 1};
    bool good = visit(&tokens.source, context);
    buffer_fini(&tokens.text);
    return good;
}
