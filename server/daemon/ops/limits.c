/* The names of the limits, for refusals and metrics. Runs on any thread. */
#include "server/daemon/ops/limits.h"

#include <errno.h>
#include <stdio.h>

const char *const limit_names[LIMIT_KINDS] = {
    [LIMIT_CONNECTIONS] = "max-connections", [LIMIT_REQUEST_SIZE] = "max-request-size",
    [LIMIT_ARGUMENTS] = "max-arguments",     [LIMIT_REQUESTS] = "max-requests",
    [LIMIT_RESULT_SIZE] = "max-result-size", [LIMIT_CLIENT_MEMORY] = "max-client-memory",
    [LIMIT_MEMORY] = "max-memory",           [LIMIT_JOBS] = "max-jobs",
    [LIMIT_STREAMS] = "max-streams",         [LIMIT_IDLE] = "idle-timeout",
    [LIMIT_STALL] = "stall-timeout",         [LIMIT_AUTH] = "auth-timeout",
};

void refusal_name_limit(struct refusal *refusal, enum limit limit)
{
    refusal->limit = limit;
    size_t size = strlen(refusal->error.text);
    (void)snprintf(refusal->error.text + size, sizeof refusal->error.text - size, " (hayraked --%s)",
                   limit_names[limit]);
}

bool refuse_for_memory(const struct reservation *memory, struct refusal *refusal)
{
    const struct quota *level = memory->refuser;
    if (!level)
        return refuse_no_memory(refusal);
    struct excerpt limit = excerpt_of_size(level->limit_bytes);
    if (level->parent)
        return refuse_at_limit(refusal, "BUSY", LIMIT_CLIENT_MEMORY,
                               "requests, replies and kept results would take more than %s", limit.text);
    return refuse_at_limit(refusal, "BUSY", LIMIT_MEMORY, "the daemon would take more than %s of memory",
                           limit.text);
}

bool refuse_for_parser(struct refusal *refusal, enum resp_event event, const struct error *error)
{
    if (event == RESP_NO_MEMORY)
        return refuse_no_memory(refusal);
    if (event != RESP_TOO_LARGE && event != RESP_TOO_MANY_WORDS)
        return refuse_with(refusal, "ERR", error);
    return refuse_at_limit(refusal, "ERR", event == RESP_TOO_LARGE ? LIMIT_REQUEST_SIZE : LIMIT_ARGUMENTS,
                           "%s", error->text);
}

const char *refusal_code_of_errno(void)
{
    return errno == ENOMEM ? "BUSY" : "ERR";
}
