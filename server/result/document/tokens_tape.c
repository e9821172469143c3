/* Records tokens and plays them back. Runs on the thread that holds the tape. */
#include "server/result/document/tokens.h"

void token_tape_add(struct token_tape *tape, struct document_token token)
{
    wire_add_number(&tape->recorded, token.type);
    wire_add_bytes(&tape->recorded, token.text);
}

static struct document_token next(struct token_source *source)
{
    struct token_tape *tape = (struct token_tape *)source;
    struct document_token token = {.type = (enum token_type)wire_take_number(&tape->wire)};
    token.text = wire_take_bytes(&tape->wire, SIZE_MAX);
    return token;
}

static void reject(struct token_source *source, const char *cause)
{
    ((struct token_tape *)source)->wire = (struct wire){.failed = true};
    source->failed = true;
    error_write(&source->error, "%s", cause);
}

void token_tape_rewind(struct token_tape *tape)
{
    tape->source = (struct token_source){.next = next, .reject = reject};
    tape->wire = (struct wire){.rest = buffer_bytes(&tape->recorded)};
}

void token_tape_fini(struct token_tape *tape)
{
    buffer_fini(&tape->recorded);
}
