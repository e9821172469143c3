/* Parses requests: RESP arrays of bulk strings, and inline commands as they are typed. Input may be cut
 * anywhere, each byte is looked at a bounded number of times, and memory follows the bytes that have arrived,
 * never the sizes that they announce. One thread uses a parser at a time. */
#ifndef HAYRAKE_RESP_RESP_REQUEST_H
#define HAYRAKE_RESP_RESP_REQUEST_H

#include "proto/base/buffer.h"
#include "proto/base/error.h"

/* The detail of the rows that a client has cancelled by closing its sending side. */
#define RESP_HALF_CLOSE_REASON "the client closed its side of the connection"

struct resp_limits {
    uint64_t bytes; /* of one request, framing included; below 2^62 */
    uint64_t words; /* in one request, the command included */
};

enum resp_event {
    RESP_PARTIAL, /* all the input was taken, and no request is whole; blank lines and *0 are passed over */
    RESP_READY,   /* `words` holds a request */
    RESP_REFUSED, /* an inline request is badly quoted; the next one can still be read */
    /* After these the stream cannot be followed: the parser may only be finished. */
    RESP_BROKEN,
    RESP_TOO_LARGE,
    RESP_TOO_MANY_WORDS,
    RESP_NO_MEMORY
};

/* A zeroed parser is ready for the first request. */
struct resp_request {
    /* After RESP_READY, until the next call: at least one word. */
    struct bytes *words;
    size_t word_count;
    bool is_inline;

    /* Private. */
    enum {
        RESP_AT_START,
        RESP_IN_LINE,
        RESP_IN_ARRAY_HEADER,
        RESP_IN_BULK_HEADER,
        RESP_IN_BULK,
        RESP_IN_BULK_END
    } place;
    struct buffer content; /* the words, back to back, or the line that will be split into them */
    size_t word_capacity;
    uint64_t size, words_left, bytes_left;
    uint8_t header[24];
    size_t header_size;
};

/* Takes bytes from the front of `input`, up to the end of one request. `error` is set with every event but
 * RESP_PARTIAL and RESP_READY, and never holds a word of the request. */
enum resp_event resp_request_feed(struct resp_request *request, struct bytes *input,
                                  const struct resp_limits *limits, struct error *error);

/* The input has ended. An inline request that lacks only its newline is now whole; a cut array stays
 * RESP_PARTIAL. */
enum resp_event resp_request_end(struct resp_request *request, const struct resp_limits *limits,
                                 struct error *error);

/* For words that came in another protocol, in place of the calls above. The first takes them as one inline
 * request, in which newlines are spaces. The other two take them one by one. With no word, the event stays
 * RESP_PARTIAL. */
enum resp_event resp_request_split(struct resp_request *request, struct bytes words,
                                   const struct resp_limits *limits, struct error *error);
enum resp_event resp_request_add_word(struct resp_request *request, struct bytes word,
                                      const struct resp_limits *limits, struct error *error);
enum resp_event resp_request_complete(struct resp_request *request);

/* Whether a part of a request has arrived. */
bool resp_request_is_begun(const struct resp_request *request);
size_t resp_request_memory_bytes(const struct resp_request *request);

/* Frees the memory, and leaves a zeroed parser. */
void resp_request_fini(struct resp_request *request);

#endif
