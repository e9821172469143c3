/* One value in JSON or RESP, as a stream of tokens, so that one reader serves both and never holds the whole.
 * A source checks the syntax: maps and lists are closed, and the keys of a map are strings. One thread uses a
 * source at a time. */
#ifndef HAYRAKE_DOCUMENT_TOKENS_H
#define HAYRAKE_DOCUMENT_TOKENS_H

#include "proto/base/buffer.h"

/* A result nests four deep. This leaves room for keys that are added later. */
#define TOKENS_MAX_DEPTH 64

enum token_type {
    TOKEN_NONE, /* the value is over, or the source has failed */
    TOKEN_MAP,
    TOKEN_LIST,
    TOKEN_END,
    TOKEN_STRING,
    TOKEN_NUMBER,
    TOKEN_TRUE,
    TOKEN_FALSE,
    TOKEN_NULL
};

struct document_token {
    enum token_type type;
    struct bytes text; /* of a string or a number, until the next token */
};

struct token_source {
    struct document_token (*next)(struct token_source *source);
    /* Fails the source, as its own checks do, with the place that it has reached. NULL if it knows no places.
     */
    void (*reject)(struct token_source *source, const char *cause);
    bool failed, is_out_of_memory;
    struct error error;
};

#endif
