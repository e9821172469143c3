/* The daemon's limits on its clients, and the refusals with which it answers them. Safe on any thread. */
#ifndef HAYRAKE_OPS_LIMITS_H
#define HAYRAKE_OPS_LIMITS_H

#include "proto/base/error.h"
#include "proto/base/quota.h"
#include "proto/base/text.h"
#include "proto/resp/resp_request.h"

/* A time of 0 means no limit, except for the grace time. */
struct service_limits {
    uint64_t connections, request_bytes, arguments, requests, pipeline, output_bytes, result_bytes;
    uint64_t memory_bytes, jobs, streams, compiles, plan_cache_bytes;
    uint64_t scan_ms, idle_ms, stall_ms, auth_ms, job_ttl_ms, grace_ms;
};

/* The limits that can be passed, named as their options are. */
enum limit {
    LIMIT_CONNECTIONS,
    LIMIT_REQUEST_SIZE,
    LIMIT_ARGUMENTS,
    LIMIT_REQUESTS,
    LIMIT_RESULT_SIZE,
    LIMIT_CLIENT_MEMORY,
    LIMIT_MEMORY,
    LIMIT_JOBS,
    LIMIT_STREAMS,
    LIMIT_IDLE,
    LIMIT_STALL,
    LIMIT_AUTH,
    LIMIT_KINDS,
    LIMIT_NONE = LIMIT_KINDS
};
extern const char *const limit_names[LIMIT_KINDS];

/* An error reply. */
struct refusal {
    const char *code; /* static text; NULL while nothing is refused */
    enum limit limit;
    struct error error;
};

/* These yield false, as error_set() does. The second adds the limit's option to the message, and the last
 * keeps an error's mark. */
#define refuse(refusal, its_code, ...)                                                                       \
    ((refusal)->code = (its_code), (refusal)->limit = LIMIT_NONE, error_set(&(refusal)->error, __VA_ARGS__))
#define refuse_at_limit(refusal, its_code, its_limit, ...)                                                   \
    ((void)refuse((refusal), (its_code), __VA_ARGS__), refusal_name_limit((refusal), (its_limit)), false)
#define refuse_no_memory(refusal) refuse_at_limit((refusal), "BUSY", LIMIT_MEMORY, "out of memory")
#define refuse_with(its_refusal, its_code, its_error)                                                        \
    (*(its_refusal) = (struct refusal){(its_code), LIMIT_NONE, *(its_error)}, false)
void refusal_name_limit(struct refusal *refusal, enum limit limit);

/* After `memory` could not grow: -BUSY, with the limit that was short, if one was. Yields false. */
bool refuse_for_memory(const struct reservation *memory, struct refusal *refusal);

/* For an event with which the parser of words has failed. Yields false. */
bool refuse_for_parser(struct refusal *refusal, enum resp_event event, const struct error *error);

/* The code for an error from a call that began with errno at 0: memory may be there later, while a wrong
 * request stays wrong. */
const char *refusal_code_of_errno(void);

#endif
