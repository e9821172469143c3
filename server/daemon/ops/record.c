/* Logs and counts requests. Runs on the loop's thread. */
#include "server/daemon/ops/record.h"

#include <stdio.h>

#include "server/daemon/ops/log.h"
#include "server/system/clock.h"

/* Escaped, a byte becomes at most four, and the line must have room for a detail too. */
#define SHOWN_BYTES 400

const char *const command_names[COMMAND_KINDS] = {
    [COMMAND_COUNT] = "COUNT",     [COMMAND_JOB] = "JOB",           [COMMAND_PING] = "PING",
    [COMMAND_ECHO] = "ECHO",       [COMMAND_HELLO] = "HELLO",       [COMMAND_AUTH] = "AUTH",
    [COMMAND_INFO] = "INFO",       [COMMAND_PROGRESS] = "PROGRESS", [COMMAND_QUIT] = "QUIT",
    [COMMAND_UNKNOWN] = "unknown",
};

const char *const verdict_names[VERDICT_KINDS] = {
    [VERDICT_OK] = "ok",
    [VERDICT_INCOMPLETE] = "incomplete",
    [VERDICT_ABANDONED] = "abandoned",
    [VERDICT_ERROR] = "error",
    [VERDICT_BUSY] = "busy",
    [VERDICT_DENIED] = "denied",
};

const char *const limit_names[LIMIT_KINDS] = {
    [LIMIT_CONNECTIONS] = "max-connections",
    [LIMIT_REQUEST_SIZE] = "max-request-size",
    [LIMIT_ARGUMENTS] = "max-arguments",
    [LIMIT_REQUESTS] = "max-requests",
    [LIMIT_RESULT_SIZE] = "max-result-size",
    [LIMIT_CLIENT_MEMORY] = "max-client-memory",
    [LIMIT_JOBS] = "max-jobs",
    [LIMIT_IDLE] = "idle-timeout",
    [LIMIT_STALL] = "stall-timeout",
    [LIMIT_AUTH] = "auth-timeout",
};

const uint64_t latency_bounds_ns[LATENCY_BUCKETS] = {
    NS_PER_MS / 10,     NS_PER_MS * 3 / 10, NS_PER_MS,           3 * NS_PER_MS,        10 * NS_PER_MS,
    30 * NS_PER_MS,     100 * NS_PER_MS,    300 * NS_PER_MS,     NS_PER_SECOND,        3 * NS_PER_SECOND,
    10 * NS_PER_SECOND, 30 * NS_PER_SECOND, 100 * NS_PER_SECOND, 1000 * NS_PER_SECOND,
};

void refusal_name_limit(struct refusal *refusal, enum limit limit)
{
    refusal->limit = limit;
    size_t size = strlen(refusal->error.text);
    (void)snprintf(refusal->error.text + size, sizeof refusal->error.text - size, " (hayraked --%s)",
                   limit_names[limit]);
}

void recorder_fini(struct recorder *recorder)
{
    buffer_fini(&recorder->line);
}

void record_add_arguments(struct buffer *out, const struct bytes *words, size_t count)
{
    for (size_t i = 0; i < count && out->size <= SHOWN_BYTES && !out->failed; i++) {
        if (i > 0)
            buffer_add_byte(out, ' ');
        buffer_add(out, bytes_first(words[i], SHOWN_BYTES + 1));
    }
}

static void add_field(struct buffer *line, const char *key, const char *value)
{
    buffer_add_text(line, key);
    buffer_add_text(line, value);
}

static void add_number_field(struct buffer *line, const char *key, uint64_t value)
{
    buffer_add_text(line, key);
    buffer_add_number(line, value);
}

/* Quoted, so that a client's text can pose neither as another field nor as another line. */
static void add_quoted_field(struct buffer *line, const char *key, struct bytes value)
{
    struct bytes rest = bytes_first(value, SHOWN_BYTES);
    add_field(line, key, "\"");
    while (rest.size) {
        size_t plain = 0;
        while (plain < rest.size && rest.data[plain] != '"' && rest.data[plain] != '\\')
            plain++;
        text_add_escaped(line, bytes_first(rest, plain));
        if (plain < rest.size)
            buffer_add_text(line, rest.data[plain++] == '"' ? "\\\"" : "\\\\");
        rest = bytes_after(rest, plain);
    }
    buffer_add_text(line, value.size > SHOWN_BYTES ? "...\"" : "\"");
}

static void send_line(struct buffer *line)
{
    if (line->failed) {
        log_line(bytes_of("out of memory for a request's log line"));
        buffer_fini(line);
        return;
    }
    log_line(buffer_bytes(line));
    buffer_truncate(line, 0);
}

static enum verdict verdict_of(const struct record *record)
{
    if (!record->refusal)
        return record->verdict;
    const char *code = record->refusal->code;
    if (strcmp(code, "NOAUTH") == 0 || strcmp(code, "WRONGPASS") == 0)
        return VERDICT_DENIED;
    if (strcmp(code, "INCOMPLETE") == 0)
        return VERDICT_INCOMPLETE;
    return strcmp(code, "BUSY") == 0 ? VERDICT_BUSY : VERDICT_ERROR;
}

static void count_request(struct recorder *recorder, const struct record *record, uint64_t elapsed_ns)
{
    size_t bucket = 0;
    while (bucket < LATENCY_BUCKETS && elapsed_ns > latency_bounds_ns[bucket])
        bucket++;
    recorder->latency[record->command].buckets[bucket]++;
    recorder->latency[record->command].sum_ns += elapsed_ns;
    recorder->requests[record->command][verdict_of(record)]++;
    recorder->request_count++;
}

static void count_refusal(struct recorder *recorder, const struct refusal *refusal)
{
    if (refusal->limit != LIMIT_NONE)
        recorder->refusals[refusal->limit]++;
}

void record_request(struct recorder *recorder, const struct record *record)
{
    uint64_t elapsed_ns = clock_now_ns() - record->started_ns;
    if (!record->ends_job)
        count_request(recorder, record, elapsed_ns);
    if (record->refusal)
        count_refusal(recorder, record->refusal);

    struct buffer *line = &recorder->line;
    add_field(line, "client=", record->client);
    add_field(line, record->ends_job ? " ended=" : " command=", command_names[record->command]);
    add_field(line, " outcome=", verdict_names[verdict_of(record)]);
    add_number_field(line, " us=", elapsed_ns / 1000);
    if (record->job)
        add_field(line, " job=", record->job);
    if (record->progress) {
        add_number_field(line, " files=", record->progress->files);
        add_number_field(line, " bytes=", record->progress->bytes);
    }
    if (record->arguments.size)
        add_quoted_field(line, " arguments=", record->arguments);
    const char *detail = record->detail ? record->detail : record->refusal ? record->refusal->error.text : "";
    if (*detail)
        add_quoted_field(line, " detail=", bytes_of(detail));
    send_line(line);
}

void record_dismissal(struct recorder *recorder, const char *client, const struct refusal *refusal)
{
    count_refusal(recorder, refusal);
    add_field(&recorder->line, "client=", client);
    add_quoted_field(&recorder->line, " closed=", bytes_of(refusal->error.text));
    send_line(&recorder->line);
}
