/* A request's query. Runs on the loop's thread. */
#include "server/daemon/requests/question.h"

#include <errno.h>
#include <stdlib.h>

/* An estimate. A pattern is held in its key, in the fingerprint and in the result's heading. */
static uint64_t memory_bytes(const struct query *query, const struct bytes *words, size_t count)
{
    uint64_t bytes = 96 * query->keys.count + 48 * count;
    for (size_t i = 0; i < count; i++)
        bytes += words[i].size;
    for (size_t i = 0; i < query->keys.count; i++)
        bytes += 2 * query->keys.items[i].size;
    return bytes;
}

const char *question_error_code(void)
{
    return errno == ENOMEM ? "BUSY" : "ERR";
}

static bool parse(struct question *question, const struct bytes *words, size_t count,
                  const struct scan_limits *ceiling, struct refusal *refusal)
{
    struct query *query = &question->query;
    struct error error;
    errno = 0;
    if (!query_parse(query, words, count, &error) ||
        !scan_limits_apply_ceiling(&query->limits, ceiling, &error))
        return refuse(refusal, question_error_code(), "%s", error.text);
    if (query->paths.count == 0)
        return refuse(refusal, "ERR", "name at least one path; '.' is the whole of the first root");
    return charge_set(&question->charge, memory_bytes(query, words, count)) ||
           ledger_refuse(question->charge.ledger, refusal);
}

struct question *question_new(const struct bytes *words, size_t count, const struct scan_limits *ceiling,
                              struct ledger *ledger, struct refusal *refusal)
{
    struct question *question = malloc(sizeof *question);
    if (!question) {
        (void)refuse_no_memory(refusal);
        return NULL;
    }
    *question = (struct question){.charge.ledger = ledger, .references = 1};
    query_init(&question->query);
    if (parse(question, words, count, ceiling, refusal))
        return question;
    question_release(question);
    return NULL;
}

struct question *question_retain(struct question *question)
{
    question->references++;
    return question;
}

void question_release(struct question *question)
{
    if (!question || --question->references)
        return;
    charge_set(&question->charge, 0);
    query_fini(&question->query);
    free(question);
}
