/* The tokens of a reply in RESP 3. Runs on the thread that holds the source. */
#include "server/document/document.h"

#include "proto/resp/resp_reply.h"

struct resp_tokens {
    struct token_source source;
    struct bytes rest;
    bool has_begun;
    size_t depth;
    struct resp_level {
        uint64_t left; /* keys and values, or elements */
        bool is_map;
    } levels[TOKENS_MAX_DEPTH];
};

static struct document_token fail(struct resp_tokens *resp, const char *cause)
{
    resp->source.failed = !error_set(&resp->source.error, "%s", cause);
    return (struct document_token){.type = TOKEN_NONE};
}

static struct document_token open_level(struct resp_tokens *resp, const struct resp_item *item)
{
    bool is_map = item->type == RESP_MAP;
    if (resp->depth == TOKENS_MAX_DEPTH || item->number > resp->rest.size)
        return fail(resp, "it nests too deeply, or ends early");
    resp->levels[resp->depth++] = (struct resp_level){is_map ? 2 * item->number : item->number, is_map};
    return (struct document_token){.type = is_map ? TOKEN_MAP : TOKEN_LIST};
}

static struct document_token token_of(struct resp_tokens *resp, const struct resp_item *item)
{
    switch (item->type) {
    case RESP_STRING:
        return (struct document_token){TOKEN_STRING, item->text};
    case RESP_INTEGER:
    case RESP_DOUBLE:
        return (struct document_token){TOKEN_NUMBER, item->text};
    case RESP_BOOLEAN:
        return (struct document_token){.type = item->number ? TOKEN_TRUE : TOKEN_FALSE};
    case RESP_NULL:
        return (struct document_token){.type = TOKEN_NULL};
    case RESP_ARRAY:
    case RESP_MAP:
        return open_level(resp, item);
    default:
        return fail(resp, "it holds an error or a push");
    }
}

static struct document_token next(struct token_source *source)
{
    struct resp_tokens *resp = (struct resp_tokens *)source;
    struct resp_level *level = resp->depth ? &resp->levels[resp->depth - 1] : NULL;
    if (source->failed || (!level && resp->has_begun))
        return (struct document_token){.type = TOKEN_NONE};
    if (level && level->left == 0) {
        resp->depth--;
        return (struct document_token){.type = TOKEN_END};
    }
    resp->has_begun = true;
    bool is_key = level && level->left-- % 2 == 0 && level->is_map;
    struct resp_item item;
    if (!resp_reply_take(&resp->rest, &item) || (is_key && item.type != RESP_STRING))
        return fail(resp, "it is malformed");
    return token_of(resp, &item);
}

struct result *document_read_reply(struct bytes reply, const struct query *asked, struct error *error)
{
    struct resp_tokens resp = {.source.next = next, .rest = reply};
    struct error cause;
    struct result *result = document_read(&resp.source, asked, false, &cause);
    if (!result)
        error_write(error, "the server's reply: %s", cause.text);
    return result;
}

bool document_read_pushed(struct bytes list, const struct schema *schema, struct examples *examples,
                          struct error *error)
{
    struct resp_tokens resp = {.source.next = next, .rest = list};
    return document_read_examples(&resp.source, schema, examples, error);
}
