/* Turns the state that a document carries back into aggregates. Runs on the thread that holds the document.
 */
#include "proto/result/document/document.h"

bool document_add_state(struct aggregate *aggregate, const struct schema *schema, struct bytes state,
                        struct error *error)
{
    struct aggregate *decoded = aggregate_new(schema, NULL);
    if (!decoded)
        return error_no_memory(error);
    bool is_valid = aggregate_decode(decoded, state);
    bool fits =
        aggregate_check(decoded, &(struct outcome){0}) && is_valid && aggregate_absorb(aggregate, decoded);
    aggregate_free(decoded);
    return fits || error_set(error, is_valid ? "out of memory"
                                             : "its \"state\" does not fit its query, or memory ran out");
}

bool document_resolve(struct document *document, struct error *error)
{
    struct heading *heading = &document->heading;
    struct summary *summary = &document->summary, stated = *summary;
    if (!heading->is_mergeable || summary->is_shard)
        return true;
    heading->is_mergeable = false;
    bool good = (summary_init(summary, heading, NULL) || error_no_memory(error)) &&
                document_add_state(summary->aggregate, &heading->schema, buffer_bytes(&stated.state), error);
    memcpy(summary->statuses, stated.statuses, sizeof stated.statuses);
    for (size_t i = 0; good && heading->schema.version == 1 && i < stated.total.count; i++)
        aggregate_add_count(summary->aggregate, stated.total.items[i].measure,
                            stated.total.items[i].value.count);
    summary_fini(&stated);
    if (good)
        summary_finish(summary);
    return good;
}
