/* Joins the results of shards. Everything is read and checked before anything is printed. Runs on the main
 * thread. */
#include "server/cli/merge.h"

#include <inttypes.h>
#include <stdlib.h>

#include "server/cli/stored_result.h"
#include "server/cli/whole_file.h"

enum {
    MISSING_SHARDS_NAMED = 20
};

/* A row's place among those of all the shards. */
struct entry {
    struct stored_row *stored;
    const struct stored_result *shard;
    size_t sequence;        /* keeps an archive's members in their order, since qsort() is not stable */
    size_t cancelled_parts; /* of those joined in it, how many came from shards that were cancelled */
};

struct merge {
    struct stored_result *shards; /* by index, once they are all read */
    size_t shard_count;
    struct string_list keys, options; /* the first shard's, which all share */
    bool total_only;
    struct summary summary;
    struct entry *entries;
    size_t entry_count;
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

static bool check_same_run(const struct stored_result *ours, const struct stored_result *theirs,
                           struct error *error)
{
    if (!ours->shard.count || !theirs->shard.count)
        return error_set(error, "%s is the result of a whole run, not of a shard",
                         ours->shard.count ? "the second" : "the first");
    if (ours->shard.count != theirs->shard.count)
        return error_set(error, "a different number of shards: %" PRIu64 " against %" PRIu64,
                         ours->shard.count, theirs->shard.count);
    if (ours->shard.range_bytes != theirs->shard.range_bytes)
        return error_set(error, "a different --shard-size: %" PRIu64 " against %" PRIu64,
                         ours->shard.range_bytes, theirs->shard.range_bytes);
    return check_same_words("measures", &ours->keys, &theirs->keys, error) &&
           check_same_words("query", &ours->options, &theirs->options, error);
}

/* The first shard's measures and options stand for all, so the others' are let go at once. */
static bool read_later_shard(struct merge *merge, const char *path, struct error *error)
{
    struct stored_result *shard = &merge->shards[merge->shard_count++];
    if (!stored_result_read(shard, path, error))
        return false;
    struct error cause;
    if (!check_same_run(shard, &merge->shards[0], &cause))
        return error_set(error, "%s cannot be merged with %s: %s", whole_file_name(path).text,
                         whole_file_name(merge->shards[0].path).text, cause.text);
    string_list_fini(&shard->keys);
    string_list_fini(&shard->options);
    return true;
}

static bool read_shards(struct merge *merge, const struct string_list *files, struct error *error)
{
    merge->shards = calloc(files->count, sizeof *merge->shards);
    if (!merge->shards)
        return error_no_memory(error);
    struct stored_result *first = &merge->shards[merge->shard_count++];
    bool good = stored_result_read(first, string_list_text(files, 0), error);
    for (size_t i = 1; good && i < files->count; i++)
        good = read_later_shard(merge, string_list_text(files, i), error);
    merge->keys = first->keys;
    merge->options = first->options;
    first->keys = first->options = (struct string_list){0};
    return good;
}

static int compare_numbers(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

static int compare_shards(const void *left, const void *right)
{
    const struct stored_result *a = left, *b = right;
    int order = compare_numbers(a->shard.index, b->shard.index);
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
        const struct stored_result *a = &merge->shards[i - 1], *b = &merge->shards[i];
        if (a->shard.index == b->shard.index)
            return error_set(error, "shard %" PRIu64 "/%" PRIu64 " is repeated: in %s and in %s",
                             a->shard.index, a->shard.count, whole_file_name(a->path).text,
                             whole_file_name(b->path).text);
    }
    return merge->shard_count >= merge->shards[0].shard.count || refuse_missing(merge, error);
}

/* No larger than a JSON reader takes, so that the merged result can be read back in its turn. */
static bool add_counts(uint64_t *sums, const uint64_t *counts, size_t length)
{
    bool fits = true;
    for (size_t i = 0; i < length; i++) {
        sums[i] += counts[i];
        fits &= sums[i] <= INT64_MAX;
    }
    return fits;
}

static bool add_summaries(struct merge *merge, struct error *error)
{
    struct summary *sum = &merge->summary;
    if (!summary_init(sum, merge->keys.count))
        return error_no_memory(error);
    for (size_t i = 0; i < merge->shard_count; i++) {
        const struct stored_result *shard = &merge->shards[i];
        merge->total_only |= shard->total_only;
        if (!add_counts(sum->total, shard->summary.total, sum->measure_count) ||
            !add_counts(sum->statuses, shard->summary.statuses, STATUS_COUNT))
            return error_set(error, "%s: the counts add up to more than 63 bits hold",
                             whole_file_name(shard->path).text);
    }
    return true;
}

static bool was_cancelled(const struct stored_result *shard)
{
    return shard->summary.statuses[STATUS_CANCELLED] > 0;
}

static bool gather_rows(struct merge *merge, struct error *error)
{
    size_t count = 0;
    for (size_t i = 0; i < merge->shard_count; i++)
        count += merge->shards[i].row_count;
    merge->entries = calloc(count + 1, sizeof *merge->entries);
    if (!merge->entries)
        return error_no_memory(error);
    for (size_t i = 0; i < merge->shard_count; i++) {
        const struct stored_result *shard = &merge->shards[i];
        for (size_t row = 0; row < shard->row_count; row++, merge->entry_count++)
            merge->entries[merge->entry_count] =
                (struct entry){shard->rows[row], shard, merge->entry_count, was_cancelled(shard)};
    }
    return true;
}

static bool is_part(const struct entry *entry)
{
    return entry->stored->row.partial && !entry->stored->row.member.data;
}

/* 0 for parts with one path. Their `order` cannot match them up: it differs between shards that were given
 * the same paths in another order, as by a shell in another locale. */
static int compare_parts(const struct entry *a, const struct entry *b)
{
    if (!is_part(a) || !is_part(b))
        return compare_numbers(is_part(a), is_part(b));
    return bytes_compare(a->stored->row.path, b->stored->row.path);
}

static int compare_for_joining(const void *left, const void *right)
{
    const struct entry *a = left, *b = right;
    int order = compare_parts(a, b);
    return order ? order : compare_numbers(a->sequence, b->sequence);
}

/* The path matters only where shards walked differently, and so gave one place to several files. */
static int compare_for_printing(const void *left, const void *right)
{
    const struct entry *a = left, *b = right;
    int order = compare_numbers(a->stored->row.order, b->stored->row.order);
    if (order == 0)
        order = bytes_compare(a->stored->row.path, b->stored->row.path);
    return order ? order : compare_numbers(a->sequence, b->sequence);
}

/* The later in `enum status` is kept. */
static void worsen(struct row *row, enum status status, const char *detail, struct summary *summary)
{
    if (status <= row->status)
        return;
    summary->statuses[row->status]--;
    summary->statuses[status]++;
    row->status = status;
    row->detail = detail;
}

static void join_part(struct entry *entry, const struct entry *other, struct summary *summary)
{
    struct stored_row *whole = entry->stored;
    const struct row *part = &other->stored->row;
    entry->cancelled_parts += other->cancelled_parts;
    for (size_t i = 0; i < summary->measure_count; i++)
        whole->counts[i] += part->counts[i];
    /* A shard that could not open the file does not know its format. */
    if (strcmp(whole->row.format, RESULT_NO_FORMAT) == 0)
        whole->row.format = part->format;
    summary->statuses[part->status]--;
    worsen(&whole->row, part->status, part->detail, summary);
}

/* A path that was named twice has two rows: each shard's first part goes to the first, and so on. */
static void join_parts(struct merge *merge)
{
    struct entry *entries = merge->entries;
    qsort(entries, merge->entry_count, sizeof *entries, compare_for_joining);
    const struct stored_result *shard = NULL;
    size_t kept = 0, first_of_path = 0, next = 0;
    for (size_t i = 0; i < merge->entry_count; i++) {
        const struct entry entry = entries[i];
        if (kept == 0 || !is_part(&entry) || compare_parts(&entries[kept - 1], &entry) != 0)
            next = first_of_path = kept;
        else if (entry.shard != shard)
            next = first_of_path;
        shard = entry.shard;
        if (next < kept)
            join_part(&entries[next], &entry, &merge->summary);
        else
            entries[kept++] = entry;
        next++;
    }
    merge->entry_count = kept;
    qsort(entries, kept, sizeof *entries, compare_for_printing);
}

/* A cancelled shard has not seen every file, and already makes the result incomplete. */
static const struct stored_result *first_with_listing(const struct merge *merge)
{
    for (size_t i = 0; i < merge->shard_count; i++) {
        if (!was_cancelled(&merge->shards[i]))
            return &merge->shards[i];
    }
    return NULL;
}

static bool saw_other_files(const struct stored_result *shard, const struct stored_result *first)
{
    return first && !was_cancelled(shard) && shard->summary.listing != first->summary.listing;
}

/* A row made of parts is right only if every shard came to its file, and saw the same one. */
static void doubt_parts(struct merge *merge)
{
    const struct stored_result *first = first_with_listing(merge);
    bool changed = false;
    size_t cancelled_shards = 0;
    for (size_t i = 0; i < merge->shard_count; i++) {
        changed |= saw_other_files(&merge->shards[i], first);
        cancelled_shards += was_cancelled(&merge->shards[i]);
    }
    for (size_t i = 0; i < merge->entry_count; i++) {
        struct row *row = &merge->entries[i].stored->row;
        if (!row->partial || row->status != STATUS_OK)
            continue;
        if (merge->entries[i].cancelled_parts < cancelled_shards)
            worsen(row, STATUS_CANCELLED, "a shard was cancelled, and may have missed its part",
                   &merge->summary);
        else if (changed)
            worsen(row, STATUS_CHANGED, "shards that saw different files or sizes shared this one",
                   &merge->summary);
    }
}

/* Gives a `changed` row, named for its result, to each shard that saw other files or sizes than the first. */
static void print_changed_listings(struct merge *merge, struct printer *printer, const uint64_t *zeros)
{
    const struct stored_result *first = first_with_listing(merge);
    for (size_t i = 0; i < merge->shard_count; i++) {
        const struct stored_result *shard = &merge->shards[i];
        if (!saw_other_files(shard, first))
            continue;
        struct outcome outcome = {0};
        outcome_set(&outcome, STATUS_CHANGED,
                    "shard %" PRIu64 " saw other files or sizes than shard %" PRIu64
                    ", so data may be counted twice or not at all",
                    shard->shard.index, first->shard.index);
        const struct row row = {bytes_of(shard->path), .format = RESULT_NO_FORMAT, .status = outcome.status,
                                .detail = outcome.detail, .counts = zeros};
        summary_add(&merge->summary, &row);
        printer_row(printer, &row);
    }
}

static bool has_histogram(const struct string_list *keys)
{
    size_t count = 0;
    for (size_t i = 0; i < keys->count; i++)
        count += bytes_start_with(keys->items[i], bytes_of("byte:"));
    return count > UINT8_MAX;
}

static enum exit_status print(struct merge *merge, struct printer_settings printing)
{
    const struct heading heading = {&merge->keys, &merge->options, .total_only = merge->total_only};
    printing.histogram = has_histogram(&merge->keys);
    struct error error = {"out of memory"};
    uint64_t *zeros = calloc(merge->keys.count, sizeof *zeros);
    struct printer *printer = zeros ? printer_new(&heading, &printing, &error) : NULL;
    if (!printer) {
        free(zeros);
        return printer_fail(&error);
    }
    for (size_t i = 0; i < merge->entry_count; i++)
        printer_row(printer, &merge->entries[i].stored->row);
    print_changed_listings(merge, printer, zeros);
    enum exit_status status = printer_end(printer, &merge->summary);
    printer_free(printer);
    free(zeros);
    return status;
}

static void merge_fini(struct merge *merge)
{
    for (size_t i = 0; i < merge->shard_count; i++)
        stored_result_fini(&merge->shards[i]);
    free(merge->shards);
    free(merge->entries);
    string_list_fini(&merge->keys);
    string_list_fini(&merge->options);
    summary_fini(&merge->summary);
}

enum exit_status merge_run(const struct string_list *files, bool total_only,
                           const struct printer_settings *printing)
{
    struct merge merge = {.total_only = total_only};
    struct error error;
    bool good = read_shards(&merge, files, &error) && check_each_shard_once(&merge, &error) &&
                add_summaries(&merge, &error) && gather_rows(&merge, &error);
    if (good) {
        join_parts(&merge);
        doubt_parts(&merge);
    }
    enum exit_status status = good ? print(&merge, *printing) : printer_fail(&error);
    merge_fini(&merge);
    return status;
}
