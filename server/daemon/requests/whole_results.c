/* An entry for each query says that it has a reply, and another for the query and its files holds that. The
 * look-up runs on the loop's thread, and the rest on workers. */
#include "server/daemon/requests/whole_results.h"

#include "server/store/store.h"

/* The other forms may show the time at which they were written. */
static bool is_worth_keeping(const struct reply *reply)
{
    const struct query *query = reply->query;
    const struct event_options *events = &query->events;
    bool is_document =
        reply->form == REPORT_JSON || reply->form == REPORT_RESP2 || reply->form == REPORT_RESP3;
    return reply->backend->whole_results && is_document && !query->no_cache && !query->shard.count &&
           !events->examples.is_streamed &&
           (events->has_facets || query_has_role(query, ROLE_EXPLAIN) ||
            (events->by.count > 0 && events->top));
}

static void add_words(struct buffer *name, const struct string_list *words)
{
    wire_add_number(name, words->count);
    for (size_t i = 0; i < words->count; i++)
        wire_add_bytes(name, words->items[i]);
}

bool whole_result_look_up(struct whole_result *whole, const struct reply *reply)
{
    if (!is_worth_keeping(reply))
        return false;
    struct store *store = reply->backend->whole_results;
    struct string_list words = {0};
    struct buffer name = {0}, mark = {0};
    name.failed = !query_to_words(reply->query, &words);
    wire_add_number(&name, reply->form);
    add_words(&name, &words);
    add_words(&name, &reply->query->paths);
    *whole = (struct whole_result){!name.failed, store_key(store, STORE_QUERY, buffer_bytes(&name))};
    bool is_known = whole->is_wanted && store_get(store, whole->key, &mark) && mark.size > 0;
    string_list_fini(&words);
    buffer_fini(&name);
    buffer_fini(&mark);
    return is_known;
}

static bool find_key(const struct whole_result *whole, const struct summary *summary, struct store *store,
                     struct wide_hash *key)
{
    if (!whole->is_wanted || !summary->has_files_digest || !summary_is_complete(summary))
        return false;
    const struct wide_hash parts[] = {whole->key, summary->files_digest};
    *key = store_key(store, STORE_WHOLE_RESULT, (struct bytes){(const uint8_t *)parts, sizeof parts});
    return true;
}

bool whole_result_recall(const struct whole_result *whole, const struct summary *summary, struct reply *reply)
{
    struct store *store = reply->backend->whole_results;
    struct wide_hash key;
    struct payload *payload =
        find_key(whole, summary, store, &key) ? payload_new(reply->backend->quota) : NULL;
    if (payload && store_get(store, key, &payload->content)) {
        reply->payload = payload;
        reply->is_complete = true;
        engine_count_recalled(reply->backend->engine, summary->statuses);
        return true;
    }
    payload_release(payload);
    /* Files that keep changing would otherwise be opened twice for every request. */
    store_put(store, whole->key, bytes_of(""));
    return false;
}

void whole_result_keep(const struct whole_result *whole, const struct summary *summary,
                       const struct reply *reply)
{
    struct store *store = reply->backend->whole_results;
    struct wide_hash key;
    if (reply->refusal.code || !find_key(whole, summary, store, &key) ||
        reply->payload->content.size > store_value_limit(store))
        return;
    store_put(store, key, buffer_bytes(&reply->payload->content));
    store_put(store, whole->key, bytes_of("kept"));
}
