/* Adds up the totals of shards or daemons, orders their rows, and joins the pieces of files that shards have
 * split. Runs on the thread that holds the merge. */
#include "server/result/merge.h"

#include <inttypes.h>
#include <stdlib.h>

#include "proto/base/array.h"
#include "proto/base/digits.h"
#include "server/system/whole_file.h"

#define MISSING_SHARDS_NAMED 20

/* What is kept of one result once its total has been added. */
struct merge_part {
    const char *name;
    struct shard shard;
    uint64_t listing;
    bool was_cancelled;
    struct row_list rows;
};

/* A partial row of one shard. */
struct file_piece {
    struct row **row; /* in the merged result */
    const struct merge_part *shard;
    uint64_t repeat; /* a path that was named twice has two rows, and this tells them apart */
};

/* NULL on failure. */
static struct aggregate *decode(const struct summary *summary, struct bytes state, struct outcome *outcome)
{
    struct aggregate *decoded = aggregate_new(&summary->heading->schema, summary->quota);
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

static void absorb(struct aggregate *into, struct aggregate *from, struct outcome *outcome)
{
    if (!aggregate_absorb(into, from) && aggregate_check(into, outcome))
        outcome_set_errno(outcome, ENOMEM);
}

/* No sum may be more than a JSON reader takes, so that the merged result can be read back in its turn. The
 * statuses leave room for the rows that the merge adds. */
static bool check_sums(const struct merge *merge, const struct summary *added, struct outcome *outcome)
{
    bool fits = true;
    for (enum status status = STATUS_OK; status < STATUS_COUNT; status++)
        fits &= merge->result->summary.statuses[status] + added->statuses[status] <= INT64_MAX / 2;
    for (size_t i = 0; i < added->total.count; i++) {
        const struct measure_value *item = &added->total.items[i];
        fits &=
            item->value.type != VALUE_COUNT || merge->counts[item->measure] + item->value.count <= INT64_MAX;
    }
    if (!fits)
        outcome_set(outcome, STATUS_UNREADABLE, "the counts add up to more than 63 bits hold");
    return fits;
}

static void add_sums(struct merge *merge, const struct summary *added)
{
    traffic_add(&merge->result->summary.fetched, added->fetched);
    for (enum status status = STATUS_OK; status < STATUS_COUNT; status++)
        merge->result->summary.statuses[status] += added->statuses[status];
    for (size_t i = 0; i < added->total.count; i++) {
        const struct measure_value *item = &added->total.items[i];
        merge->counts[item->measure] += item->value.type == VALUE_COUNT ? item->value.count : 0;
    }
}

/* The outcome is `ok` if all of it was added. Otherwise nothing was, or else all but some of the groups. */
static struct outcome add_part(struct merge *merge, size_t place, const char *name, struct result *added)
{
    struct result *result = merge->result;
    const struct summary *stated = &added->summary;
    struct outcome outcome = {0};
    struct aggregate *decoded = check_sums(merge, stated, &outcome)
                                    ? decode(&result->summary, buffer_bytes(&stated->state), &outcome)
                                    : NULL;
    if (decoded && merge->is_of_daemons)
        aggregate_set_server(decoded, bytes_of(name), place);
    if (decoded && aggregate_check(decoded, &outcome)) {
        absorb(result->summary.aggregate, decoded, &outcome);
        add_sums(merge, stated);
        result->heading.total_only |= added->heading.total_only;
        merge->parts[place] = (struct merge_part){name, added->heading.shard, stated->listing,
                                                  stated->statuses[STATUS_CANCELLED] > 0, added->rows};
        added->rows = (struct row_list){0};
    }
    aggregate_free(decoded);
    return outcome;
}

static bool allocate(struct merge *merge, struct result *result, size_t count)
{
    *merge =
        (struct merge){result, calloc(count, sizeof *merge->parts), count,
                       .counts = calloc(result->heading.schema.measure_count + 1, sizeof *merge->counts)};
    return merge->parts && merge->counts;
}

void merge_fini(struct merge *merge)
{
    for (size_t i = 0; merge->parts && i < merge->part_count; i++)
        row_list_fini(&merge->parts[i].rows);
    free(merge->parts);
    free(merge->counts);
}

/* For a problem with a daemon or a shard as a whole. */
static void add_problem(struct merge *merge, struct row_list *rows, const char *name,
                        const struct outcome *outcome)
{
    struct summary *summary = &merge->result->summary;
    summary->statuses[outcome->status]++;
    summary->failed |=
        !row_list_add(rows, &(struct row){bytes_of(name), .format = RESULT_NO_FORMAT,
                                          .status = outcome->status, .detail = outcome->detail});
}

bool merge_init(struct merge *merge, struct result *result, size_t count)
{
    bool good = allocate(merge, result, count);
    merge->is_of_daemons = result->heading.names_servers = true;
    return good;
}

void merge_fail_daemon(struct merge *merge, size_t place, const char *name, const struct outcome *outcome)
{
    merge->parts[place].name = name;
    add_problem(merge, &merge->parts[place].rows, name, outcome);
}

void merge_add_daemon(struct merge *merge, size_t place, const char *name, struct result *answer)
{
    struct outcome outcome = add_part(merge, place, name, answer);
    if (outcome.status != STATUS_OK)
        merge_fail_daemon(merge, place, name, &outcome);
}

/* Empties `first` to take the merge, and adds what it held. */
static struct outcome begin_with(struct merge *merge, size_t count, const char *name, struct result *first)
{
    struct result held = {first->heading, first->summary, .rows = first->rows};
    struct outcome outcome = {0};
    first->heading.shard = (struct shard){0};
    first->heading.is_mergeable = false;
    first->rows = (struct row_list){0};
    bool has_summary = summary_init(&first->summary, &first->heading, NULL);
    if (allocate(merge, first, count) && has_summary)
        outcome = add_part(merge, 0, name, &held);
    else
        outcome_set_errno(&outcome, ENOMEM);
    summary_fini(&held.summary);
    row_list_fini(&held.rows);
    return outcome;
}

static bool check_added(const char *name, struct outcome outcome, struct error *error)
{
    return outcome.status == STATUS_OK ||
           error_set(error, "%s: %s", whole_file_name(name).text, outcome.detail);
}

bool merge_init_with_shard(struct merge *merge, size_t count, const char *name, struct result *first,
                           struct error *error)
{
    return check_added(name, begin_with(merge, count, name, first), error);
}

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

static bool check_same_run(const struct merge *merge, const struct result *shard, struct error *error)
{
    const struct heading *ours = &shard->heading, *theirs = &merge->result->heading;
    const struct shard *first = &merge->parts[0].shard;
    if (!ours->shard.count || !first->count)
        return error_set(error, "%s is the result of a whole run, not of a shard",
                         ours->shard.count ? "the second" : "the first");
    if (ours->shard.count != first->count)
        return error_set(error, "a different number of shards: %" PRIu64 " against %" PRIu64,
                         ours->shard.count, first->count);
    if (ours->shard.range_bytes != first->range_bytes)
        return error_set(error, "a different --shard-size: %" PRIu64 " against %" PRIu64,
                         ours->shard.range_bytes, first->range_bytes);
    if (!check_same_words("measures", &ours->query->keys, &theirs->query->keys, error) ||
        !check_same_words("query", &ours->options, &theirs->options, error))
        return false;
    if (ours->reads_events != theirs->reads_events)
        return error_set(error, "only one of them reads events");
    return !ours->reads_events || shard->event_rules == merge->result->event_rules ||
           error_set(error,
                     "their releases of hayrake find events by different rules; run all the shards with one");
}

bool merge_add_shard(struct merge *merge, size_t place, const char *name, struct result *shard,
                     struct error *error)
{
    struct error cause;
    if (!check_same_run(merge, shard, &cause))
        return error_set(error, "%s cannot be merged with %s: %s", whole_file_name(name).text,
                         whole_file_name(merge->parts[0].name).text, cause.text);
    return check_added(name, add_part(merge, place, name, shard), error);
}

static int compare_shards(const void *left, const void *right)
{
    const struct merge_part *a = left, *b = right;
    int order = compare_numbers(a->shard.index, b->shard.index);
    return order ? order : strcmp(a->name, b->name);
}

static bool refuse_missing(const struct merge *merge, struct error *error)
{
    uint64_t count = merge->parts[0].shard.count, missing = count - merge->part_count;
    struct buffer list = {0};
    for (size_t index = 0, present = 0; index < count && index - present < MISSING_SHARDS_NAMED; index++) {
        if (present < merge->part_count && merge->parts[present].shard.index == index)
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
    qsort(merge->parts, merge->part_count, sizeof *merge->parts, compare_shards);
    for (size_t i = 1; i < merge->part_count; i++) {
        const struct merge_part *a = &merge->parts[i - 1], *b = &merge->parts[i];
        if (a->shard.index == b->shard.index)
            return error_set(error, "shard %" PRIu64 "/%" PRIu64 " is repeated: in %s and in %s",
                             a->shard.index, a->shard.count, whole_file_name(a->name).text,
                             whole_file_name(b->name).text);
    }
    return merge->part_count >= merge->parts[0].shard.count || refuse_missing(merge, error);
}

/* The first shard that saw every file, if `shard` did too but saw other files or sizes; or NULL. A cancelled
 * shard has not seen every file, and already makes the result incomplete. */
static const struct merge_part *find_dissent(const struct merge *merge, const struct merge_part *shard)
{
    if (shard->was_cancelled)
        return NULL;
    const struct merge_part *first = merge->parts;
    while (first->was_cancelled)
        first++;
    return first->listing != shard->listing ? first : NULL;
}

/* What the shards as a whole mean for a file that they have split. */
struct split_risks {
    size_t cancelled_count;
    bool has_dissent;
};

/* A shard's doubt is about its own piece. The whole row is judged anew, and may have another problem first.
 */
static void lift_doubt(struct row *row, struct aggregate *piece, const struct query *query)
{
    struct outcome doubt = {0};
    doubts_judge_part(piece, query, &doubt);
    if (row->status == STATUS_UNPARSED && doubt.status == row->status &&
        strcmp(doubt.detail, row->detail) == 0) {
        row->status = STATUS_OK;
        row->detail = "";
    }
}

/* `joined` may be the piece's own row. */
static bool add_piece(struct summary *summary, const struct file_piece *piece, struct row *joined,
                      struct aggregate *whole, struct error *error)
{
    struct row *row = *piece->row;
    struct outcome outcome = {0};
    struct aggregate *decoded = decode(summary, row->state, &outcome);
    summary->statuses[row->status]--;
    if (decoded) {
        for (size_t i = 0; !summary->heading->reads_events && i < row->values.count; i++)
            aggregate_add_count(decoded, row->values.items[i].measure, row->values.items[i].value.count);
        lift_doubt(row, decoded, summary->heading->query);
        absorb(whole, decoded, &outcome);
    }
    aggregate_free(decoded);
    /* A shard that could not open the file does not know its format. */
    if (strcmp(joined->format, RESULT_NO_FORMAT) == 0)
        joined->format = row->format;
    if (row->status > joined->status) {
        joined->status = row->status;
        joined->detail = row->detail;
    }
    return check_added(piece->shard->name, outcome, error);
}

/* A row made of pieces is right only if every shard came to its file, and saw the same one. */
static struct outcome check_shards(struct split_risks risks, const struct file_piece *pieces, size_t count)
{
    struct outcome outcome = {0};
    size_t cancelled_count = 0;
    for (size_t i = 0; i < count; i++)
        cancelled_count += pieces[i].shard->was_cancelled;
    if (cancelled_count < risks.cancelled_count)
        outcome_set(&outcome, STATUS_CANCELLED, "a shard was cancelled, and may have missed its part");
    if (risks.has_dissent)
        outcome_set(&outcome, STATUS_CHANGED, "shards that saw different files or sizes shared this one");
    return outcome;
}

/* Judges a row whose pieces are all in `whole`, and adds it to the total. NULL when out of memory. */
static struct row *settle(struct summary *summary, struct row row, struct aggregate *whole,
                          struct outcome verdict)
{
    if (row.status != STATUS_OK)
        verdict.status = row.status;
    doubts_judge_row(whole, summary->heading->query, &verdict);
    if (verdict.status != row.status)
        row.detail = verdict.detail;
    row.status = verdict.status;
    row.values = (struct values){0};
    row.state = (struct bytes){0};
    const struct origin origin = row_origin(&row);
    bool fits =
        aggregate_values(whole, &row.values) && aggregate_absorb_row(summary->aggregate, whole, &origin);
    row_check_values(&row);
    summary->statuses[row.status]++;
    struct row *settled = fits ? row_copy(&row) : NULL;
    values_fini(&row.values);
    return settled;
}

/* The joined row takes the place of the first piece, and those of the others become NULL. */
static bool join_row(struct summary *summary, struct split_risks risks, const struct file_piece *pieces,
                     size_t count, struct error *error)
{
    struct aggregate *whole = aggregate_new(&summary->heading->schema, summary->quota);
    bool good = whole || error_no_memory(error);
    for (size_t i = 0; good && i < count; i++)
        good = add_piece(summary, &pieces[i], *pieces->row, whole, error);
    struct row *joined =
        good ? settle(summary, **pieces->row, whole, check_shards(risks, pieces, count)) : NULL;
    aggregate_free(whole);
    for (size_t i = 0; i < count; i++) {
        free(*pieces[i].row);
        *pieces[i].row = i == 0 ? joined : NULL;
    }
    return good &&
           (joined || error_set(error, "the groups need more memory than is left; raise --max-memory"));
}

/* 0 for the pieces of one row. Their `order` cannot match them up: it differs between shards that were given
 * the same paths in another order, as by a shell in another locale. */
static int compare_files(const struct file_piece *a, const struct file_piece *b)
{
    int order = bytes_compare((*a->row)->path, (*b->row)->path);
    return order ? order : compare_numbers(a->repeat, b->repeat);
}

static int compare_pieces(const void *left, const void *right)
{
    const struct file_piece *a = left, *b = right;
    int order = compare_files(a, b);
    return order ? order : compare_numbers((*a->row)->sequence, (*b->row)->sequence);
}

/* Brings the pieces of each row together. A shard's first piece of a path goes to the first row of that path,
 * and so on. An archive is never split, so the row of a member stays alone. */
static void match_pieces(struct file_piece *pieces, size_t count)
{
    for (size_t i = 0; i < count; i++)
        pieces[i].repeat = (*pieces[i].row)->member.data ? count + i : 0;
    qsort(pieces, count, sizeof *pieces, compare_pieces);
    for (size_t i = 1; i < count; i++) {
        if (pieces[i].repeat == 0 && pieces[i].shard == pieces[i - 1].shard &&
            bytes_equal((*pieces[i].row)->path, (*pieces[i - 1].row)->path))
            pieces[i].repeat = pieces[i - 1].repeat + 1;
    }
    qsort(pieces, count, sizeof *pieces, compare_pieces);
}

static bool join_pieces(struct merge *merge, struct file_piece *pieces, size_t count, struct error *error)
{
    struct split_risks risks = {0};
    for (size_t i = 0; i < merge->part_count; i++) {
        risks.has_dissent |= find_dissent(merge, &merge->parts[i]) != NULL;
        risks.cancelled_count += merge->parts[i].was_cancelled;
    }
    match_pieces(pieces, count);
    bool good = true;
    for (size_t first = 0, end = 0; good && first < count; first = end) {
        while (end < count && compare_files(&pieces[first], &pieces[end]) == 0)
            end++;
        good = join_row(&merge->result->summary, risks, pieces + first, end - first, error);
    }
    return good;
}

/* Moves the rows of all the parts to the result, and lists the partial rows of shards in `pieces`. False when
 * out of memory. */
static bool gather_rows(struct merge *merge, struct buffer *pieces)
{
    struct row_list *rows = &merge->result->rows;
    size_t count = 0;
    for (size_t i = 0; i < merge->part_count; i++)
        count += merge->parts[i].rows.count;
    if (!ARRAY_RESERVE(rows->items, rows->capacity, count))
        return false;
    for (struct merge_part *part = merge->parts; part < merge->parts + merge->part_count; part++) {
        for (size_t i = 0; i < part->rows.count; i++, rows->count++) {
            struct row *row = rows->items[rows->count] = part->rows.items[i];
            struct file_piece piece = {&rows->items[rows->count], part, 0};
            row->sequence = rows->count;
            if (merge->is_of_daemons)
                row->server = bytes_of(part->name);
            if (row->partial && part->shard.count)
                buffer_add(pieces, (struct bytes){(const uint8_t *)&piece, sizeof piece});
        }
        rows->memory.bytes += part->rows.memory.bytes;
        part->rows.count = part->rows.memory.bytes = 0;
        row_list_fini(&part->rows);
    }
    return !pieces->failed;
}

/* The path matters only where shards walked differently, and so gave one place to several files. The sequence
 * keeps an archive's members in their order, since qsort() is not stable. */
static int compare_rows(const void *left, const void *right)
{
    const struct row *a = *(struct row *const *)left, *b = *(struct row *const *)right;
    int order = compare_numbers(a->order, b->order);
    if (order == 0)
        order = bytes_compare(a->path, b->path);
    return order ? order : compare_numbers(a->sequence, b->sequence);
}

static void sort_rows(struct row_list *rows)
{
    size_t kept = 0;
    for (size_t i = 0; i < rows->count; i++) {
        if (rows->items[i])
            rows->items[kept++] = rows->items[i];
    }
    rows->count = kept;
    if (kept > 1)
        qsort((void *)rows->items, kept, sizeof *rows->items, compare_rows);
}

/* Gives a `changed` row, named for its file, to each shard that saw other files or sizes than the first. */
static void add_changed_listings(struct merge *merge)
{
    for (const struct merge_part *shard = merge->parts; shard < merge->parts + merge->part_count; shard++) {
        const struct merge_part *first = find_dissent(merge, shard);
        if (!first)
            continue;
        struct outcome outcome = {0};
        outcome_set(&outcome, STATUS_CHANGED,
                    "shard %" PRIu64 " saw other files or sizes than shard %" PRIu64
                    ", so data may be counted twice or not at all",
                    shard->shard.index, first->shard.index);
        add_problem(merge, &merge->result->rows, shard->name, &outcome);
    }
}

/* Without events, the state holds no counts. The joined rows have brought their share of them to the total,
 * and this adds the rest. False when out of memory. */
static bool add_remaining_counts(struct merge *merge)
{
    const struct heading *heading = &merge->result->heading;
    struct aggregate *total = merge->result->summary.aggregate;
    bool good = true;
    for (size_t i = 0; !heading->reads_events && i < heading->schema.measure_count; i++) {
        aggregate_add_count(total, i, merge->counts[i] - aggregate_count(total, i));
        good &= aggregate_count(total, i) == merge->counts[i];
    }
    return good;
}

bool merge_finish(struct merge *merge, struct error *error)
{
    struct result *result = merge->result;
    bool is_of_shards = merge->parts[0].shard.count > 0;
    struct buffer pieces = {0};
    bool good = (!is_of_shards || check_each_shard_once(merge, error)) &&
                (gather_rows(merge, &pieces) || error_no_memory(error)) &&
                (pieces.size == 0 ||
                 join_pieces(merge, (void *)pieces.data, pieces.size / sizeof(struct file_piece), error));
    buffer_fini(&pieces);
    if (!good)
        return false;
    if (is_of_shards) {
        sort_rows(&result->rows);
        add_changed_listings(merge);
    }
    if (result->summary.failed || !add_remaining_counts(merge))
        return error_no_memory(error);
    summary_finish(&result->summary);
    return true;
}

bool merge_alone(struct result *result, struct error *error)
{
    if (!result->heading.is_mergeable || result->summary.is_shard)
        return true;
    struct merge merge;
    struct outcome outcome = begin_with(&merge, 1, NULL, result);
    bool good =
        outcome.status == STATUS_OK ? merge_finish(&merge, error) : error_set(error, "%s", outcome.detail);
    merge_fini(&merge);
    return good;
}
