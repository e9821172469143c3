/* The request parser: the same requests however the input is cut, none past the limits, memory in step with
 * the input, and every request unchanged by writing it as an array and parsing that. */
#include "proto/resp/resp_request.h"
#include "proto/resp/resp_write.h"
#include "tests/fuzz/require.h"

static const struct resp_limits generous = {.bytes = GIB, .words = MIB};

static void add_request(struct buffer *out, const struct resp_request *request)
{
    resp_add_array(out, request->word_count);
    for (size_t i = 0; i < request->word_count; i++)
        resp_add_bulk(out, request->words[i]);
}

static void require_round_trip(const struct resp_request *request)
{
    struct buffer written = {0}, rewritten = {0};
    struct resp_request again = {0};
    struct error error;
    add_request(&written, request);
    struct bytes input = buffer_bytes(&written);
    REQUIRE(resp_request_feed(&again, &input, &generous, &error) == RESP_READY);
    REQUIRE(input.size == 0 && !again.is_inline && !resp_request_is_begun(&again));
    add_request(&rewritten, &again);
    REQUIRE(bytes_equal(buffer_bytes(&written), buffer_bytes(&rewritten)));
    resp_request_fini(&again);
    buffer_fini(&written);
    buffer_fini(&rewritten);
}

/* Adds an event to the transcript; false if the stream ends with it. */
static bool record(struct buffer *transcript, enum resp_event event, const struct resp_request *request,
                   const struct resp_limits *limits, const struct error *error)
{
    if (event == RESP_PARTIAL)
        return true;
    REQUIRE(event != RESP_NO_MEMORY);
    buffer_add_byte(transcript, (uint8_t)event);
    if (event != RESP_READY) {
        require_safe_message(error);
        buffer_add_text(transcript, error->text);
        return event == RESP_REFUSED;
    }
    uint64_t size = 0;
    for (size_t i = 0; i < request->word_count; i++)
        size += request->words[i].size;
    REQUIRE(request->word_count > 0 && request->word_count <= limits->words && size <= limits->bytes);
    require_round_trip(request);
    buffer_add_byte(transcript, request->is_inline);
    add_request(transcript, request);
    return true;
}

static struct buffer transcribe(struct bytes input, size_t piece_size, const struct resp_limits *limits)
{
    struct buffer transcript = {0};
    struct resp_request request = {0};
    struct error error;
    bool open = true;
    for (size_t fed = 0; open && fed < input.size;) {
        struct bytes piece = isolate(bytes_first(bytes_after(input, fed), piece_size)), rest = piece;
        fed += piece.size;
        while (open && rest.size) {
            enum resp_event event = resp_request_feed(&request, &rest, limits, &error);
            REQUIRE(event != RESP_PARTIAL || rest.size == 0);
            open = record(&transcript, event, &request, limits, &error);
        }
        /* A word of one byte and its blank cost a `struct bytes`, and the arrays grow by doubling. */
        REQUIRE(resp_request_memory_bytes(&request) <= KIB + fed * (sizeof(struct bytes) + 2));
        free((void *)piece.data);
    }
    if (open)
        record(&transcript, resp_request_end(&request, limits, &error), &request, limits, &error);
    resp_request_fini(&request);
    return transcript;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bytes input = {data, size};
    size_t piece_size = take_setting(&input) % 32 + 1U;
    uint8_t tightness = take_setting(&input);
    struct resp_limits limits =
        tightness < 128 ? generous : (struct resp_limits){tightness - 127U, tightness % 8 + 1U};

    struct buffer whole = transcribe(input, SIZE_MAX, &limits), cut = transcribe(input, piece_size, &limits);
    REQUIRE(bytes_equal(buffer_bytes(&whole), buffer_bytes(&cut)));
    buffer_fini(&whole);
    buffer_fini(&cut);
    return 0;
}
