/* The request log. Runs on the loop's thread. */
#include "server/daemon/ops/request_log.h"

#include "server/daemon/ops/log.h"
#include "server/system/clock.h"

/* Escaped, a byte becomes at most four, and the line must have room for a detail too. */
#define SHOWN_BYTES 400

const char *const command_names[COMMAND_KINDS] = {
    [COMMAND_COUNT] = "COUNT",     [COMMAND_JOB] = "JOB",         [COMMAND_STREAM] = "STREAM",
    [COMMAND_PING] = "PING",       [COMMAND_ECHO] = "ECHO",       [COMMAND_HELLO] = "HELLO",
    [COMMAND_AUTH] = "AUTH",       [COMMAND_INFO] = "INFO",       [COMMAND_PROGRESS] = "PROGRESS",
    [COMMAND_QUIT] = "QUIT",       [COMMAND_CLIENT] = "CLIENT",   [COMMAND_MULTI] = "MULTI",
    [COMMAND_EXEC] = "EXEC",       [COMMAND_DISCARD] = "DISCARD", [COMMAND_SELECT] = "SELECT",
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

const uint64_t latency_bounds_ns[LATENCY_BUCKETS] = {
    NS_PER_MS / 10,     NS_PER_MS * 3 / 10, NS_PER_MS,           3 * NS_PER_MS,        10 * NS_PER_MS,
    30 * NS_PER_MS,     100 * NS_PER_MS,    300 * NS_PER_MS,     NS_PER_SECOND,        3 * NS_PER_SECOND,
    10 * NS_PER_SECOND, 30 * NS_PER_SECOND, 100 * NS_PER_SECOND, 1000 * NS_PER_SECOND,
};

void request_log_fini(struct request_log *request_log)
{
    buffer_fini(&request_log->line);
}

void request_log_format_arguments(struct buffer *out, const struct bytes *words, size_t count)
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

static enum verdict verdict_of(const struct request_log_entry *entry)
{
    if (!entry->refusal)
        return entry->verdict;
    const char *code = entry->refusal->code;
    if (strcmp(code, "NOAUTH") == 0 || strcmp(code, "WRONGPASS") == 0 || strcmp(code, "FORBIDDEN") == 0)
        return VERDICT_DENIED;
    if (strcmp(code, "FAILED") == 0)
        return entry->verdict;
    if (strcmp(code, "INCOMPLETE") == 0)
        return VERDICT_INCOMPLETE;
    return strcmp(code, "BUSY") == 0 ? VERDICT_BUSY : VERDICT_ERROR;
}

static void count_request(struct request_log *request_log, const struct request_log_entry *entry,
                          uint64_t elapsed_ns)
{
    size_t bucket = 0;
    while (bucket < LATENCY_BUCKETS && elapsed_ns > latency_bounds_ns[bucket])
        bucket++;
    request_log->latency[entry->command].buckets[bucket]++;
    request_log->latency[entry->command].sum_ns += elapsed_ns;
    request_log->requests[entry->command][verdict_of(entry)]++;
    request_log->request_count++;
}

static void count_refusal(struct request_log *request_log, const struct refusal *refusal)
{
    if (refusal->limit != LIMIT_NONE)
        request_log->refusals[refusal->limit]++;
}

void request_log_add(struct request_log *request_log, const struct request_log_entry *entry)
{
    uint64_t elapsed_ns = clock_now_ns() - entry->started_ns;
    if (!entry->ends_job)
        count_request(request_log, entry, elapsed_ns);
    if (entry->refusal)
        count_refusal(request_log, entry->refusal);

    struct buffer *line = &request_log->line;
    add_field(line, "client=", entry->client);
    add_field(line, entry->ends_job ? " ended=" : " command=", command_names[entry->command]);
    add_field(line, " outcome=", verdict_names[verdict_of(entry)]);
    add_number_field(line, " us=", elapsed_ns / 1000);
    if (entry->job)
        add_field(line, " job=", entry->job);
    if (entry->progress) {
        add_number_field(line, " files=", entry->progress->files);
        add_number_field(line, " bytes=", entry->progress->bytes);
    }
    if (entry->arguments.size)
        add_quoted_field(line, " arguments=", entry->arguments);
    const char *detail = entry->detail ? entry->detail : entry->refusal ? entry->refusal->error.text : "";
    if (*detail)
        add_quoted_field(line, " detail=", bytes_of(detail));
    send_line(line);
}

void request_log_add_dismissal(struct request_log *request_log, const char *client,
                               const struct refusal *refusal)
{
    count_refusal(request_log, refusal);
    add_field(&request_log->line, "client=", client);
    add_quoted_field(&request_log->line, " closed=", bytes_of(refusal->error.text));
    send_line(&request_log->line);
}
