/* A request's query. Runs on the loop's thread. */
#include "server/daemon/requests/shared_query.h"

#include <errno.h>
#include <stdlib.h>

#include "server/expression/geoip.h"

/* An estimate. A path is copied a few times while it is in hand, so the longest word counts for more. */
static uint64_t words_bytes(const struct bytes *words, size_t count)
{
    uint64_t bytes = 48 * count, longest = 0;
    for (size_t i = 0; i < count; i++) {
        bytes += words[i].size;
        longest = words[i].size > longest ? words[i].size : longest;
    }
    return bytes + 3 * longest;
}

/* An estimate. A pattern is held in its key, in the plan's key and in the result's heading. */
static uint64_t keys_bytes(const struct query *query)
{
    uint64_t bytes = 96 * query->keys.count;
    for (size_t i = 0; i < query->keys.count; i++)
        bytes += 2 * query->keys.items[i].size;
    FOR_EACH_EXPRESSION (expression, query)
        bytes += 3 * expression->source.size + expression->term_count * sizeof(struct term);
    return bytes;
}

static bool parse(struct shared_query *shared, const struct bytes *words, size_t count,
                  const struct backend *backend, struct refusal *refusal)
{
    struct query *query = &shared->query;
    if (!reservation_resize(&shared->memory, words_bytes(words, count)))
        return refuse_for_memory(&shared->memory, refusal);
    struct error error;
    errno = 0;
    if (!query_parse(query, words, count, &error) ||
        !(backend->upstream ? servers_settle_query(backend->upstream->settings, query, &error)
                            : scan_limits_apply_ceiling(&query->limits, backend->scan_limits, &error)) ||
        (backend->served_paths && !served_paths_admit(backend->served_paths, &query->paths, &error)) ||
        (query->events.examples.tails &&
         !roots_check_tail(engine_roots(backend->engine), &query->paths, &error)))
        return refuse_with(refusal, refusal_code_of_errno(), &error);
    if (query->paths.count == 0)
        return refuse(refusal, "ERR", "name at least one path; '.' is the whole of the first root");
    return reservation_record(&shared->memory, shared->memory.bytes + keys_bytes(query)) ||
           refuse_for_memory(&shared->memory, refusal);
}

struct shared_query *shared_query_new(const struct bytes *words, size_t count, const struct backend *backend,
                                      struct refusal *refusal)
{
    struct shared_query *shared = malloc(sizeof *shared);
    if (!shared) {
        (void)refuse_no_memory(refusal);
        return NULL;
    }
    *shared = (struct shared_query){.memory.quota = backend->quota, .references = 1};
    query_init(&shared->query);
    if (parse(shared, words, count, backend, refusal)) {
        geoip_attach(engine_geoip(backend->engine), &shared->query);
        return shared;
    }
    shared_query_release(shared);
    return NULL;
}

struct shared_query *shared_query_retain(struct shared_query *shared)
{
    shared->references++;
    return shared;
}

void shared_query_release(struct shared_query *shared)
{
    if (!shared || --shared->references)
        return;
    query_fini(&shared->query);
    reservation_release(&shared->memory);
    free(shared);
}
