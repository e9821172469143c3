/* AUTH and HELLO. Runs on the loop's thread. */
#include "server/daemon/commands/greeting.h"

#include "proto/base/version.h"
#include "proto/resp/resp_write.h"
#include "server/daemon/commands/redis_commands.h"

/* After so many wrong tokens, the next guess costs a new connection. */
#define MAX_WRONG_TOKENS 10

/* There are no users, so any name will do. A wrong token takes nothing from a client that gave the right one
 * before. */
static bool check_token(struct call *call, struct bytes offered)
{
    struct session *session = call->session;
    if (!call->setup->token || token_matches(call->setup->token, offered)) {
        session->is_authenticated = true;
        return true;
    }
    if (++session->wrong_tokens >= MAX_WRONG_TOKENS)
        session->state = SESSION_DISMISSED;
    return refuse(call->refusal, "WRONGPASS", "the token is wrong");
}

bool greeting_auth(struct call *call)
{
    /* Clients know this case by how Redis begins its message. */
    if (!call->setup->token && call->argument_count == 1)
        return refuse(call->refusal, "ERR",
                      "AUTH <password> called without any password configured for the default user: "
                      "hayraked runs without --token-file");
    if (!check_token(call, call->arguments[call->argument_count - 1]))
        return false;
    resp_add_simple(call->out, "OK");
    return true;
}

static void add_pair(struct buffer *out, const char *key, const char *value)
{
    resp_add_text(out, key);
    resp_add_text(out, value);
}

static void add_greeting(const struct session *session, struct buffer *out)
{
    resp_add_map(out, session->version, 8);
    add_pair(out, "server", "hayrake");
    add_pair(out, "version", HAYRAKE_VERSION);
    resp_add_text(out, "proto");
    resp_add_integer(out, (uint64_t)session->version);
    resp_add_text(out, "id");
    resp_add_integer(out, session->id);
    add_pair(out, "mode", "standalone");
    add_pair(out, "role", "master");
    resp_add_text(out, "modules");
    resp_add_array(out, 0);
    add_pair(out, "instance", session->setup->instance_id);
}

/* Checks what follows the version, and finds the token and the name in it, if they are there. */
static bool parse_hello_options(struct call *call, const struct bytes **token, const struct bytes **name)
{
    for (size_t i = 1; i < call->argument_count;) {
        size_t following = call->argument_count - i - 1;
        if (command_word_is(call->arguments[i], "AUTH") && following >= 2) {
            *token = &call->arguments[i + 2];
            i += 3;
        } else if (command_word_is(call->arguments[i], "SETNAME") && following >= 1) {
            *name = &call->arguments[i + 1];
            i += 2;
        } else {
            return refuse(call->refusal, "ERR", "expected HELLO [2|3 [AUTH USER TOKEN] [SETNAME NAME]]");
        }
    }
    return true;
}

bool greeting_hello(struct call *call)
{
    int version = call->session->version;
    if (call->argument_count) {
        version = command_word_is(call->arguments[0], "2")   ? 2
                  : command_word_is(call->arguments[0], "3") ? 3
                                                             : 0;
        if (version == 0)
            return refuse(call->refusal, "NOPROTO", "unsupported protocol version; there are 2 and 3");
    }
    const struct bytes *token = NULL, *name = NULL;
    if (!parse_hello_options(call, &token, &name) || (token && !check_token(call, *token)))
        return false;
    if (!call->session->is_authenticated)
        return refuse(
            call->refusal, "NOAUTH",
            "Authentication required: give the token with AUTH, or with HELLO 3 AUTH default TOKEN");
    if (name && !redis_set_name(call, *name))
        return false;
    call->session->version = version;
    add_greeting(call->session, call->out);
    return true;
}
