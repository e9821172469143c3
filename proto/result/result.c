/* Sums rows into a summary. Runs on the thread that owns the summary. */
#include "proto/result/result.h"

#include <stdlib.h>

bool summary_init(struct summary *summary, size_t measure_count)
{
    *summary = (struct summary){.measure_count = measure_count};
    summary->total = calloc(measure_count ? measure_count : 1, sizeof *summary->total);
    return summary->total != NULL;
}

void summary_fini(struct summary *summary)
{
    free(summary->total);
    aggregate_free(summary->aggregate);
    string_list_fini(&summary->warnings);
    *summary = (struct summary){0};
}

void summary_add(struct summary *summary, const struct row *row)
{
    summary->statuses[row->status]++;
    for (size_t i = 0; i < summary->measure_count; i++)
        summary->total[i] += row->counts[i];
}

bool summary_finish(struct summary *summary)
{
    return warnings_describe(aggregate_warnings(summary->aggregate), &summary->warnings);
}

bool summary_only_skipped(const struct summary *summary)
{
    for (enum status status = STATUS_OK; status < STATUS_COUNT; status++) {
        if (status != STATUS_SKIPPED && summary->statuses[status])
            return false;
    }
    return summary->statuses[STATUS_SKIPPED] && !summary->is_shard;
}

bool summary_is_complete(const struct summary *summary)
{
    for (enum status status = STATUS_OK; status < STATUS_COUNT; status++) {
        if (summary->statuses[status] && !status_is_complete(status))
            return false;
    }
    return !summary_only_skipped(summary);
}
