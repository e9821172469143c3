/* Parses requests. Runs on the thread that owns the parser. */
#include "proto/resp/resp_request.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

#include "proto/base/array.h"
#include "proto/base/digits.h"
#include "proto/base/text.h"

/* One call's arguments. */
struct parse_call {
    struct resp_request *request;
    struct bytes *input;
    const struct resp_limits *limits;
    struct error *error;
};

static enum resp_event broken(struct parse_call *call, const char *problem)
{
    error_write(call->error, "Protocol error: %s", problem);
    return RESP_BROKEN;
}

static enum resp_event too_large(struct parse_call *call)
{
    error_write(call->error, "the request is larger than %s", excerpt_of_size(call->limits->bytes).text);
    return RESP_TOO_LARGE;
}

static enum resp_event too_many_words(struct parse_call *call)
{
    error_write(call->error, "the request has more than %" PRIu64 " words", call->limits->words);
    return RESP_TOO_MANY_WORDS;
}

static enum resp_event no_memory(struct parse_call *call)
{
    error_write(call->error, ERROR_NO_MEMORY);
    return RESP_NO_MEMORY;
}

static bool fits(const struct parse_call *call, uint64_t size)
{
    return call->request->size + size <= call->limits->bytes;
}

static struct bytes take(struct parse_call *call, uint64_t size)
{
    struct bytes taken = bytes_first(*call->input, size);
    *call->input = bytes_after(*call->input, taken.size);
    call->request->size += taken.size;
    return taken;
}

/* Only the size is noted, since the content may still move. */
static bool add_word(struct resp_request *request, size_t size)
{
    if (!ARRAY_RESERVE(request->words, request->word_capacity, request->word_count + 1))
        return false;
    request->words[request->word_count++] = (struct bytes){NULL, size};
    return true;
}

enum resp_event resp_request_complete(struct resp_request *request)
{
    request->place = RESP_AT_START;
    const uint8_t *next = (const uint8_t *)buffer_text(&request->content);
    for (size_t i = 0; i < request->word_count; i++) {
        request->words[i].data = next;
        next += request->words[i].size;
    }
    return request->word_count ? RESP_READY : RESP_PARTIAL;
}

/* Inline requests. The words are written over the line, which they never overtake. */

/* Decodes the start of `text` inside `quote`, and returns how many bytes that took. Unlike Redis, this keeps
 * the backslash of \b and of unknown escapes, or "\bid=\d+" would quietly become another pattern. */
static size_t unescape(struct bytes text, uint8_t quote, uint8_t *byte)
{
    static const char letters[] = "nrta\\\"", meanings[] = "\n\r\t\a\\\"";
    *byte = text.data[0];
    if (*byte != '\\' || text.size < 2)
        return 1;
    if (quote == '\'') {
        *byte = text.data[1] == quote ? quote : '\\';
        return text.data[1] == quote ? 2 : 1;
    }
    if (text.size >= 4 && text.data[1] == 'x' && isxdigit(text.data[2]) && isxdigit(text.data[3])) {
        *byte = digits_hex_byte(text.data + 2);
        return 4;
    }
    const char *letter = memchr(letters, text.data[1], sizeof letters - 1);
    if (!letter)
        return 1;
    *byte = (uint8_t)meanings[letter - letters];
    return 2;
}

/* Moves one word from `line` to `*out`. False unless its quotes are closed, and it ends there. */
static bool take_word(struct bytes *line, uint8_t **out)
{
    uint8_t quote = 0;
    while (line->size && !quote && !isspace(line->data[0])) {
        if (line->data[0] == '"' || line->data[0] == '\'')
            quote = line->data[0];
        else
            *(*out)++ = line->data[0];
        *line = bytes_after(*line, 1);
    }
    if (!quote)
        return true;
    while (line->size && line->data[0] != quote) {
        uint8_t byte = 0;
        *line = bytes_after(*line, unescape(*line, quote, &byte));
        *(*out)++ = byte;
    }
    if (line->size == 0)
        return false;
    *line = bytes_after(*line, 1);
    return line->size == 0 || isspace(line->data[0]);
}

static enum resp_event split_line(struct parse_call *call)
{
    struct resp_request *request = call->request;
    struct bytes line = buffer_bytes(&request->content);
    (void)bytes_take_prefix(&line, UTF8_MARK);
    for (uint8_t *out = request->content.data;;) {
        while (line.size && isspace(line.data[0]))
            line = bytes_after(line, 1);
        if (line.size == 0)
            return resp_request_complete(request);
        if (request->word_count >= call->limits->words)
            return too_many_words(call);
        const uint8_t *start = out;
        if (!take_word(&line, &out)) {
            request->place = RESP_AT_START;
            error_write(call->error, "unbalanced quotes: a quote must be closed, at the end of its word");
            return RESP_REFUSED;
        }
        if (!add_word(request, (size_t)(out - start)))
            return no_memory(call);
    }
}

static enum resp_event read_line(struct parse_call *call)
{
    const uint8_t *newline = memchr(call->input->data, '\n', call->input->size);
    size_t size = newline ? (size_t)(newline - call->input->data) + 1 : call->input->size;
    if (!fits(call, size))
        return too_large(call);
    buffer_add(&call->request->content, take(call, size));
    if (call->request->content.failed)
        return no_memory(call);
    return newline ? split_line(call) : RESP_PARTIAL;
}

/* Arrays. */

static enum resp_event begin_array(struct parse_call *call, uint64_t count)
{
    if (count > call->limits->words)
        return too_many_words(call);
    call->request->words_left = count;
    call->request->place = count ? RESP_IN_BULK_HEADER : RESP_AT_START;
    return RESP_PARTIAL;
}

static enum resp_event begin_bulk(struct parse_call *call, uint64_t size)
{
    if (!fits(call, size + 2))
        return too_large(call);
    if (!add_word(call->request, (size_t)size))
        return no_memory(call);
    call->request->bytes_left = size;
    call->request->place = RESP_IN_BULK;
    return RESP_PARTIAL;
}

/* Reads "DIGITS\r\n". A number past every limit is cut down to one that still is, and cannot overflow. */
static bool parse_length(struct bytes text, uint64_t *length)
{
    const uint64_t ceiling = UINT64_C(1) << 62;
    bool has_digits = digits_take(&text, 10, length);
    *length = *length < ceiling ? *length : ceiling;
    return has_digits && bytes_equal(text, bytes_of("\r\n"));
}

static enum resp_event read_header(struct parse_call *call)
{
    struct resp_request *request = call->request;
    bool is_array = request->place == RESP_IN_ARRAY_HEADER;
    if (!fits(call, 1))
        return too_large(call);
    uint8_t byte = take(call, 1).data[0];
    if (!is_array && request->header_size == 0 && byte != '$')
        return broken(call, "expected '$': a request is an array of bulk strings");
    request->header[request->header_size++] = byte;
    if (byte != '\n' && request->header_size < sizeof request->header)
        return RESP_PARTIAL;

    struct bytes text = {request->header + 1, request->header_size - 1};
    request->header_size = 0;
    uint64_t length = 0;
    if (!parse_length(text, &length))
        return broken(call, is_array ? "invalid multibulk length" : "invalid bulk length");
    return is_array ? begin_array(call, length) : begin_bulk(call, length);
}

static enum resp_event read_bulk(struct parse_call *call)
{
    struct resp_request *request = call->request;
    struct bytes piece = take(call, request->bytes_left);
    buffer_add(&request->content, piece);
    if (request->content.failed)
        return no_memory(call);
    request->bytes_left -= piece.size;
    if (request->bytes_left == 0) {
        request->place = RESP_IN_BULK_END;
        request->bytes_left = 2;
    }
    return RESP_PARTIAL;
}

static enum resp_event read_bulk_end(struct parse_call *call)
{
    struct resp_request *request = call->request;
    if (take(call, 1).data[0] != (request->bytes_left == 2 ? '\r' : '\n'))
        return broken(call, "a bulk string does not end where its length says");
    if (--request->bytes_left)
        return RESP_PARTIAL;
    request->place = RESP_IN_BULK_HEADER;
    return --request->words_left ? RESP_PARTIAL : resp_request_complete(request);
}

static enum resp_event begin_request(struct parse_call *call)
{
    struct resp_request *request = call->request;
    buffer_truncate(&request->content, 0);
    request->word_count = 0;
    request->size = 0;
    request->is_inline = call->input->data[0] != '*';
    request->place = request->is_inline ? RESP_IN_LINE : RESP_IN_ARRAY_HEADER;
    return RESP_PARTIAL;
}

enum resp_event resp_request_feed(struct resp_request *request, struct bytes *input,
                                  const struct resp_limits *limits, struct error *error)
{
    static enum resp_event (*const steps[])(struct parse_call *) = {
        [RESP_AT_START] = begin_request,     [RESP_IN_LINE] = read_line, [RESP_IN_ARRAY_HEADER] = read_header,
        [RESP_IN_BULK_HEADER] = read_header, [RESP_IN_BULK] = read_bulk, [RESP_IN_BULK_END] = read_bulk_end,
    };
    struct parse_call call = {request, input, limits, error};
    enum resp_event event = RESP_PARTIAL;
    while (event == RESP_PARTIAL && input->size)
        event = steps[request->place](&call);
    return event;
}

enum resp_event resp_request_end(struct resp_request *request, const struct resp_limits *limits,
                                 struct error *error)
{
    struct parse_call call = {request, NULL, limits, error};
    return request->place == RESP_IN_LINE ? split_line(&call) : RESP_PARTIAL;
}

enum resp_event resp_request_split(struct resp_request *request, struct bytes words,
                                   const struct resp_limits *limits, struct error *error)
{
    struct parse_call call = {request, &words, limits, error};
    if (!fits(&call, words.size))
        return too_large(&call);
    buffer_add(&request->content, words);
    return request->content.failed ? no_memory(&call) : split_line(&call);
}

enum resp_event resp_request_add_word(struct resp_request *request, struct bytes word,
                                      const struct resp_limits *limits, struct error *error)
{
    struct parse_call call = {request, &word, limits, error};
    if (request->word_count >= limits->words)
        return too_many_words(&call);
    buffer_add(&request->content, word);
    return !request->content.failed && add_word(request, word.size) ? RESP_PARTIAL : no_memory(&call);
}

bool resp_request_is_begun(const struct resp_request *request)
{
    return request->place != RESP_AT_START;
}

size_t resp_request_memory_bytes(const struct resp_request *request)
{
    return request->content.capacity + request->word_capacity * sizeof *request->words;
}

void resp_request_fini(struct resp_request *request)
{
    buffer_fini(&request->content);
    free(request->words);
    *request = (struct resp_request){.content.memory.quota = request->content.memory.quota};
}
