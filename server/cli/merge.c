/* Joins the results of shards. Each is read in turn, and only its rows outlast that. Everything is checked
 * before anything is printed. Runs on the main thread. */
#include "server/cli/merge.h"

#include <inttypes.h>
#include <stdlib.h>

#include "server/cli/merge_rows.h"
#include "server/cli/stored_result.h"
#include "server/system/whole_file.h"

enum {
    MISSING_SHARDS_NAMED = 20
};

struct merge {
    struct document *first; /* its query stands for all, and its heading becomes the merged one */
    bool total_only;
    struct merged_shard *shards; /* by index, once they are all read */
    size_t shard_count;
    struct summary summary;
    uint64_t *counts; /* the total of version 1, which the state of a shard does not hold */
    struct merged_rows rows;
};

static struct excerpt excerpt_of_item(const struct string_list *words, size_t index)
{
    return excerpt_of(index < words->count ? words->items[index] : bytes_of("nothing"));
}

static bool check_same_words(const char *what, const struct string_list *ours,
                             const struct string_list *theirs, struct error *error)
{
    size_t i = 0;
    while (i < ours->count && i < theirs->count && bytes_equal(ours->items[i], theirs->items[i]))
        i++;
    return (i == ours->count && i == theirs->count) ||
           error_set(error, "a different query: %s against %s in \"%s\"", excerpt_of_item(ours, i).text,
                     excerpt_of_item(theirs, i).text, what);
}

static bool check_same_run(const struct merge *merge, const struct document *document, struct error *error)
{
    const struct heading *ours = &document->heading, *theirs = &merge->first->heading;
    const struct shard *first = &merge->shards[0].shard;
    if (!ours->shard.count || !first->count)
        return error_set(error, "%s is the result of a whole run, not of a shard",
                         ours->shard.count ? "the second" : "the first");
    if (ours->shard.count != first->count)
        return error_set(error, "a different number of shards: %" PRIu64 " against %" PRIu64,
                         ours->shard.count, first->count);
    if (ours->shard.range_bytes != first->range_bytes)
        return error_set(error, "a different --shard-size: %" PRIu64 " against %" PRIu64,
                         ours->shard.range_bytes, first->range_bytes);
    return check_same_words("measures", &ours->query->keys, &theirs->query->keys, error) &&
           check_same_words("query", &ours->options, &theirs->options, error) &&
           (ours->schema.version == theirs->schema.version ||
            error_set(error, "a different format version")) &&
           (ours->schema.version == 1 || document->state_format == merge->first->state_format ||
            error_set(
                error,
                "their releases of hayrake find events by different rules; run all the shards with one"));
}

/* No larger than a JSON reader takes, so that the merged result can be read back in its turn. */
static bool add_count(uint64_t *sum, uint64_t count)
{
    *sum += count;
    return *sum <= INT64_MAX;
}

static bool add_summary(struct merge *merge, const struct summary *summary, struct error *error)
{
    bool fits = true;
    for (enum status status = STATUS_OK; status < STATUS_COUNT; status++)
        fits &= add_count(&merge->summary.statuses[status], summary->statuses[status]);
    for (size_t i = 0; i < summary->total.count; i++) {
        const struct measure_value *item = &summary->total.items[i];
        fits &=
            item->value.type != VALUE_COUNT || add_count(&merge->counts[item->measure], item->value.count);
    }
    if (!fits)
        return error_set(error, "the counts add up to more than 63 bits hold");
    return document_add_state(merge->summary.aggregate, &merge->summary, buffer_bytes(&summary->state),
                              error);
}

/* Takes the document's rows, and lets its summary go. */
static bool add_shard(struct merge *merge, struct document *document, const char *path, struct error *error)
{
    struct summary *summary = &document->summary;
    merge->shards[merge->shard_count++] =
        (struct merged_shard){path, document->heading.shard, summary->listing,
                              summary->statuses[STATUS_CANCELLED] > 0, document_take_rows(document)};
    merge->total_only |= document->heading.total_only;
    struct error cause;
    bool good = add_summary(merge, summary, &cause);
    summary_fini(summary);
    return good || error_set(error, "%s: %s", whole_file_name(path).text, cause.text);
}

static bool add_first_shard(struct merge *merge, const struct string_list *files, struct error *error)
{
    struct heading *heading = &merge->first->heading;
    struct shard shard = heading->shard;
    heading->shard = (struct shard){0};
    heading->is_mergeable = false;
    merge->shards = calloc(files->count, sizeof *merge->shards);
    merge->counts = calloc(heading->schema.measure_count, sizeof *merge->counts);
    if (!merge->shards || !merge->counts || !summary_init(&merge->summary, heading, NULL))
        return error_no_memory(error);
    bool good = add_shard(merge, merge->first, string_list_text(files, 0), error);
    merge->shards[0].shard = shard;
    return good;
}

static bool add_later_shard(struct merge *merge, const char *path, struct error *error)
{
    struct document *document = stored_result_read(path, merge->total_only, error);
    if (!document)
        return false;
    struct error cause;
    bool good = check_same_run(merge, document, &cause) ||
                error_set(error, "%s cannot be merged with %s: %s", whole_file_name(path).text,
                          whole_file_name(merge->shards[0].path).text, cause.text);
    good = good && add_shard(merge, document, path, error);
    document_free(document);
    return good;
}

static int compare_shards(const void *left, const void *right)
{
    const struct merged_shard *a = left, *b = right;
    int order = (a->shard.index > b->shard.index) - (a->shard.index < b->shard.index);
    return order ? order : strcmp(a->path, b->path);
}

static bool refuse_missing(const struct merge *merge, struct error *error)
{
    uint64_t count = merge->shards[0].shard.count, missing = count - merge->shard_count;
    struct buffer list = {0};
    for (size_t index = 0, present = 0; index < count && index - present < MISSING_SHARDS_NAMED; index++) {
        if (present < merge->shard_count && merge->shards[present].shard.index == index)
            present++;
        else
            buffer_printf(&list, "%s%zu", list.size ? ", " : "", index);
    }
    error_write(error, "%" PRIu64 " of %" PRIu64 " shards %s missing: shard %s%s", missing, count,
                missing == 1 ? "is" : "are", buffer_text(&list),
                missing > MISSING_SHARDS_NAMED ? ", ..." : "");
    buffer_fini(&list);
    return false;
}

static bool check_each_shard_once(struct merge *merge, struct error *error)
{
    qsort(merge->shards, merge->shard_count, sizeof *merge->shards, compare_shards);
    for (size_t i = 1; i < merge->shard_count; i++) {
        const struct merged_shard *a = &merge->shards[i - 1], *b = &merge->shards[i];
        if (a->shard.index == b->shard.index)
            return error_set(error, "shard %" PRIu64 "/%" PRIu64 " is repeated: in %s and in %s",
                             a->shard.index, a->shard.count, whole_file_name(a->path).text,
                             whole_file_name(b->path).text);
    }
    return merge->shard_count >= merge->shards[0].shard.count || refuse_missing(merge, error);
}

/* The partial rows have brought their part of the counts with them. */
static void add_remaining_counts(struct merge *merge)
{
    const struct schema *schema = &merge->first->heading.schema;
    struct aggregate *total = merge->summary.aggregate;
    for (size_t i = 0; schema->version == 1 && i < schema->measure_count; i++)
        aggregate_add_count(total, i, merge->counts[i] - aggregate_count(total, i));
}

static bool join(struct merge *merge, const struct string_list *files, struct error *error)
{
    bool good = add_first_shard(merge, files, error);
    for (size_t i = 1; good && i < files->count; i++)
        good = add_later_shard(merge, string_list_text(files, i), error);
    if (!good || !check_each_shard_once(merge, error))
        return false;
    merge->rows = (struct merged_rows){merge->shards, merge->shard_count, &merge->first->heading.schema,
                                       .summary = &merge->summary};
    if (!merged_rows_join(&merge->rows, error))
        return false;
    add_remaining_counts(merge);
    summary_finish(&merge->summary);
    return true;
}

/* Gives a `changed` row, named for its result, to each shard that saw other files or sizes than the first. */
static void print_changed_listings(struct merge *merge, struct printer *printer)
{
    for (size_t i = 0; i < merge->shard_count; i++) {
        const struct merged_shard *shard = &merge->shards[i],
                                  *first = merged_rows_find_dissent(&merge->rows, shard);
        if (!first)
            continue;
        struct outcome outcome = {0};
        outcome_set(&outcome, STATUS_CHANGED,
                    "shard %" PRIu64 " saw other files or sizes than shard %" PRIu64
                    ", so data may be counted twice or not at all",
                    shard->shard.index, first->shard.index);
        const struct row row = {bytes_of(shard->path), .format = RESULT_NO_FORMAT, .status = outcome.status,
                                .detail = outcome.detail};
        merge->summary.statuses[row.status]++;
        printer_row(printer, &row);
    }
}

static bool has_histogram(const struct schema *schema)
{
    size_t count = 0;
    for (size_t i = 0; i < schema->measure_count; i++)
        count += schema->measures[i].kind == MEASURE_BYTE;
    return count > UINT8_MAX;
}

/* The first document still has its rows and its summary only if it is the result of a whole run. */
static enum exit_status print(struct merge *merge, struct printer_settings printing)
{
    struct document *first = merge->first;
    first->heading.total_only |= merge->total_only;
    printing.histogram = has_histogram(&first->heading.schema);
    struct error error;
    struct printer *printer = printer_new(&first->heading, &printing, &error);
    if (!printer)
        return printer_fail(&error);
    for (size_t i = 0; i < first->rows.count; i++)
        printer_row(printer, first->rows.items[i]);
    for (size_t i = 0; i < merge->rows.count; i++)
        printer_row(printer, merge->rows.items[i].row);
    print_changed_listings(merge, printer);
    enum exit_status status = printer_end(printer, merge->shard_count ? &merge->summary : &first->summary);
    printer_free(printer);
    return status;
}

static void merge_fini(struct merge *merge)
{
    merged_rows_fini(&merge->rows);
    for (size_t i = 0; i < merge->shard_count; i++)
        document_rows_fini(&merge->shards[i].rows);
    free(merge->shards);
    free(merge->counts);
    summary_fini(&merge->summary);
    document_free(merge->first);
}

enum exit_status merge_run(const struct string_list *files, bool total_only,
                           const struct printer_settings *printing)
{
    struct error error;
    struct merge merge = {stored_result_read(string_list_text(files, 0), total_only, &error),
                          .total_only = total_only};
    bool is_whole = merge.first && files->count == 1 && !merge.first->summary.is_shard;
    bool good = is_whole ? document_resolve(merge.first, &error) : merge.first && join(&merge, files, &error);
    enum exit_status status = good ? print(&merge, *printing) : printer_fail(&error);
    merge_fini(&merge);
    return status;
}
