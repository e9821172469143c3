/* Turns the state that a document carries back into aggregates. Runs on the thread that holds the document.
 */
#include "server/result/document/document.h"

#include <errno.h>

/* NULL on failure. */
static struct aggregate *decode(const struct schema *schema, struct quota *quota, struct bytes state,
                                struct outcome *outcome)
{
    struct aggregate *decoded = aggregate_new(schema, quota);
    if (!decoded) {
        outcome_set_errno(outcome, ENOMEM);
        return NULL;
    }
    bool is_valid = aggregate_decode(decoded, state);
    struct groups *groups = aggregate_groups(decoded);
    if (!is_valid &&
        (!groups || groups_failure(groups) == GROUPS_OK || groups_failure(groups) == GROUPS_MALFORMED))
        outcome_set(outcome, STATUS_UNREADABLE, "its \"state\" does not fit its query");
    if (aggregate_check(decoded, outcome) && is_valid)
        return decoded;
    aggregate_free(decoded);
    return NULL;
}

bool document_add_state(struct aggregate *aggregate, const struct summary *summary, struct bytes state,
                        struct error *error)
{
    struct outcome outcome = {0};
    struct aggregate *decoded = decode(&summary->heading->schema, summary->quota, state, &outcome);
    if (!decoded)
        return error_set(error, "%s", outcome.detail);
    bool fits = aggregate_absorb(aggregate, decoded);
    aggregate_free(decoded);
    if (!fits && aggregate_check(aggregate, &outcome))
        return error_no_memory(error);
    return fits || error_set(error, "%s", outcome.detail);
}

/* The state of version 1 leaves them to the document. */
static void add_counts(struct aggregate *aggregate, const struct schema *schema, const struct values *total)
{
    for (size_t i = 0; schema->version == 1 && i < total->count; i++)
        aggregate_add_count(aggregate, total->items[i].measure, total->items[i].value.count);
}

/* No sum may wrap, or be more than a JSON reader takes. */
static bool fits_in_summary(const struct summary *summary, const struct document *document)
{
    const struct summary *stated = &document->summary;
    bool fits = true;
    for (enum status status = STATUS_OK; status < STATUS_COUNT; status++)
        fits &= summary->statuses[status] + stated->statuses[status] <= INT64_MAX / 2;
    for (size_t i = 0; document->heading.schema.version == 1 && i < stated->total.count; i++)
        fits &= aggregate_count(summary->aggregate, stated->total.items[i].measure) +
                    stated->total.items[i].value.count <=
                INT64_MAX;
    return fits;
}

bool document_add_to_fleet(const struct document *document, struct bytes server, size_t place,
                           struct summary *summary, struct outcome *outcome)
{
    const struct schema *schema = &summary->heading->schema;
    if (!fits_in_summary(summary, document)) {
        outcome_set(outcome, STATUS_UNREADABLE, "the counts add up to more than 63 bits hold");
        return false;
    }
    struct aggregate *decoded =
        decode(schema, summary->quota, buffer_bytes(&document->summary.state), outcome);
    if (!decoded)
        return false;
    add_counts(decoded, schema, &document->summary.total);
    aggregate_set_server(decoded, server, place);
    bool is_ready = aggregate_check(decoded, outcome);
    if (is_ready && !aggregate_absorb(summary->aggregate, decoded))
        (void)aggregate_check(summary->aggregate, outcome);
    for (enum status status = STATUS_OK; is_ready && status < STATUS_COUNT; status++)
        summary->statuses[status] += document->summary.statuses[status];
    aggregate_free(decoded);
    return is_ready;
}

bool document_resolve(struct document *document, struct error *error)
{
    struct heading *heading = &document->heading;
    struct summary *summary = &document->summary, stated = *summary;
    if (!heading->is_mergeable || summary->is_shard)
        return true;
    heading->is_mergeable = false;
    bool good = (summary_init(summary, heading, NULL) || error_no_memory(error)) &&
                document_add_state(summary->aggregate, summary, buffer_bytes(&stated.state), error);
    memcpy(summary->statuses, stated.statuses, sizeof stated.statuses);
    if (good)
        add_counts(summary->aggregate, &heading->schema, &stated.total);
    summary_fini(&stated);
    if (good)
        summary_finish(summary);
    return good;
}
