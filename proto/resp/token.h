/* The secret that a daemon shares with its clients. */
#ifndef HAYRAKE_RESP_TOKEN_H
#define HAYRAKE_RESP_TOKEN_H

#include "proto/base/bytes.h"
#include "proto/base/error.h"

#define TOKEN_MAX_BYTES 1024

struct token {
    uint8_t data[TOKEN_MAX_BYTES]; /* zeros follow the token */
    size_t size;
};

/* Reads a file or a pipe that holds one line. A byte-order mark, and the spaces and blank lines around that
 * line, are no part of the token. An error names the file, and never shows its content. */
bool token_read(const char *path, struct token *token, struct error *error);

/* The time that this takes tells nothing about the token, not even its size. */
bool token_matches(const struct token *token, struct bytes offered);

static inline struct bytes token_bytes(const struct token *token)
{
    return (struct bytes){token->data, token->size};
}

#endif
