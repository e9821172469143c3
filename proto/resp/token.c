/* Reads and compares the shared secret. Runs on any thread. */
#include "proto/resp/token.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>

#include "proto/base/text.h"

static struct bytes trim(struct bytes text)
{
    (void)bytes_take_prefix(&text, UTF8_MARK);
    while (text.size && isspace(text.data[0]))
        text = bytes_after(text, 1);
    while (text.size && isspace(text.data[text.size - 1]))
        text.size--;
    return text;
}

/* What is wrong with a trimmed token, or NULL. */
static const char *find_problem(struct bytes line)
{
    _Static_assert(TOKEN_MAX_BYTES == 1024, "the message names the limit");
    if (line.size == 0)
        return "is empty";
    if (line.size > TOKEN_MAX_BYTES)
        return "holds more than the 1024 bytes that a token may have";
    if (memchr(line.data, 0, line.size))
        return "holds a NUL byte; save it as plain text, not as UTF-16";
    if (memchr(line.data, '\n', line.size) || memchr(line.data, '\r', line.size))
        return "holds more than one line";
    return NULL;
}

bool token_read(const char *path, struct token *token, struct error *error)
{
    struct excerpt name = excerpt_of(bytes_of(path));
    uint8_t content[4 * TOKEN_MAX_BYTES];
    FILE *file = fopen(path, "re");
    size_t size = file ? fread(content, 1, sizeof content, file) : 0;
    int failure = !file || ferror(file) ? errno : 0;
    if (file)
        (void)fclose(file);
    if (failure)
        return error_set(error, "cannot read the token file %s: %s", name.text, strerror(failure));

    /* A file that fills the room may go on, so it is not trimmed, and is found too long. */
    struct bytes line = {content, size};
    if (size < sizeof content)
        line = trim(line);
    const char *problem = find_problem(line);
    if (problem)
        return error_set(error, "the token file %s %s", name.text, problem);
    *token = (struct token){.size = line.size};
    memcpy(token->data, line.data, line.size);
    return true;
}

bool token_matches(const struct token *token, struct bytes offered)
{
    /* Volatile, so that no compiler may leave the loop at the first difference. */
    volatile size_t difference = token->size ^ offered.size;
    for (size_t i = 0; i < offered.size && i < sizeof token->data; i++)
        difference |= (size_t)(token->data[i] ^ offered.data[i]);
    return difference == 0;
}
