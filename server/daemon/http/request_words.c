/* RESP's parser holds the words, so they have its quoting and its limits. Runs on the loop's thread. */
#include "server/daemon/http/request_words.h"

#include "server/document/document.h"

struct word_reading {
    struct resp_request *words;
    struct resp_limits limits;
    enum resp_event event; /* RESP_PARTIAL while all is well */
    struct error error;
};

static void add_word(struct word_reading *reading, struct bytes word)
{
    if (reading->event == RESP_PARTIAL)
        reading->event = resp_request_add_word(reading->words, word, &reading->limits, &reading->error);
}

static bool read_words(struct token_source *source, struct word_reading *reading)
{
    struct document_token token;
    if (source->next(source).type != TOKEN_MAP || (token = source->next(source)).type != TOKEN_STRING ||
        !bytes_equal(token.text, bytes_of("words")) || source->next(source).type != TOKEN_LIST)
        return false;
    while (reading->event == RESP_PARTIAL && (token = source->next(source)).type == TOKEN_STRING)
        add_word(reading, token.text);
    return token.type == TOKEN_END && source->next(source).type == TOKEN_END &&
           source->next(source).type == TOKEN_NONE && !source->failed;
}

static bool read_body(struct token_source *source, void *context)
{
    struct word_reading *reading = context;
    bool good = read_words(source, reading);
    if (source->is_out_of_memory)
        reading->event = RESP_NO_MEMORY;
    return good;
}

static enum MHD_Result add_if_query(void *line, enum MHD_ValueKind kind, const char *key, size_t key_size,
                                    const char *value, size_t value_size)
{
    (void)kind;
    if (key_size == 1 && key[0] == 'q') {
        buffer_add(line, (struct bytes){(const uint8_t *)value, value_size});
        buffer_add_byte(line, ' ');
    }
    return MHD_YES;
}

static void read_url(struct word_reading *reading, const struct exchange *exchange,
                     const char *const *implied)
{
    struct buffer line = {0};
    for (; *implied; implied++)
        buffer_printf(&line, "%s ", *implied);
    MHD_get_connection_values_n(exchange->connection, MHD_GET_ARGUMENT_KIND, add_if_query, &line);
    reading->event = line.failed ? RESP_NO_MEMORY
                                 : resp_request_split(reading->words, buffer_bytes(&line), &reading->limits,
                                                      &reading->error);
    buffer_fini(&line);
}

bool request_words_read(struct resp_request *words, const struct exchange *exchange,
                        const char *const *implied, struct refusal *refusal)
{
    const struct backend *backend = exchange->session->backend;
    words->content.memory.quota = backend->quota;
    struct word_reading reading = {words,
                                   .limits = {backend->limits->request_bytes, backend->limits->arguments}};
    if (exchange->body.size == 0) {
        read_url(&reading, exchange, implied);
    } else if (MHD_lookup_connection_value(exchange->connection, MHD_GET_ARGUMENT_KIND, "q")) {
        return refuse(refusal, "ERR", "give the words in q or in the body, and not in both");
    } else {
        for (; *implied; implied++)
            add_word(&reading, bytes_of(*implied));
        if (!document_visit_json(buffer_bytes(&exchange->body), read_body, &reading) &&
            reading.event == RESP_PARTIAL)
            return refuse(refusal, "ERR",
                          "the body must be JSON such as {\"words\": [\"--total\", \"app.log\"]}");
        if (reading.event == RESP_PARTIAL)
            reading.event = resp_request_complete(words);
    }
    return reading.event == RESP_READY || reading.event == RESP_PARTIAL ||
           refuse_for_parser(refusal, reading.event, &reading.error);
}
