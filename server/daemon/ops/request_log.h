/* The request log: a line and some counters for each request that has ended. For the loop's thread alone. */
#ifndef HAYRAKE_OPS_REQUEST_LOG_H
#define HAYRAKE_OPS_REQUEST_LOG_H

#include "server/daemon/ops/limits.h"
#include "server/engine/job.h"

#define CLIENT_NAME_BYTES 64
#define RANDOM_ID_BYTES 33 /* 32 hexadecimal digits and a NUL */

enum command_id {
    COMMAND_COUNT,
    COMMAND_JOB,
    COMMAND_STREAM,
    COMMAND_PING,
    COMMAND_ECHO,
    COMMAND_HELLO,
    COMMAND_AUTH,
    COMMAND_INFO,
    COMMAND_PROGRESS,
    COMMAND_QUIT,
    COMMAND_CLIENT,
    COMMAND_MULTI,
    COMMAND_EXEC,
    COMMAND_DISCARD,
    COMMAND_SELECT,
    COMMAND_UNKNOWN,
    COMMAND_KINDS
};
extern const char *const command_names[COMMAND_KINDS];

enum verdict {
    VERDICT_OK,
    VERDICT_INCOMPLETE,
    VERDICT_ABANDONED, /* the client left first */
    VERDICT_ERROR,
    VERDICT_BUSY,
    VERDICT_DENIED,
    VERDICT_KINDS
};
extern const char *const verdict_names[VERDICT_KINDS];

/* It borrows what it points to. Pointers but `client` may be NULL. */
struct request_log_entry {
    const char *client;
    enum command_id command;
    enum verdict verdict; /* unless there is a refusal */
    const struct refusal *refusal;
    uint64_t started_ns;
    const char *job;
    bool ends_job; /* logged, but no request of its own */
    const struct job_progress *progress;
    struct bytes arguments; /* from request_log_format_arguments() */
    const char *detail;
};

#define LATENCY_BUCKETS 14
extern const uint64_t latency_bounds_ns[LATENCY_BUCKETS];

struct latency {
    uint64_t buckets[LATENCY_BUCKETS + 1]; /* not cumulative; the last has no bound */
    uint64_t sum_ns;
};

/* Zeroed before first use. */
struct request_log {
    uint64_t requests[COMMAND_KINDS][VERDICT_KINDS];
    struct latency latency[COMMAND_KINDS];
    uint64_t refusals[LIMIT_KINDS];
    uint64_t request_count;
    struct buffer line;
};

void request_log_fini(struct request_log *request_log);
void request_log_add(struct request_log *request_log, const struct request_log_entry *entry);
/* A connection that the daemon turns away or closes. */
void request_log_add_dismissal(struct request_log *request_log, const char *client,
                               const struct refusal *refusal);

/* Adds as much of `words` as a log line shows. */
void request_log_format_arguments(struct buffer *out, const struct bytes *words, size_t count);

#endif
