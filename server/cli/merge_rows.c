/* Orders the rows of shards, and joins the parts of files that were split. Runs on the main thread. */
#include "server/cli/merge_rows.h"

#include <stdlib.h>

#include "server/system/whole_file.h"

static int compare_numbers(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

static bool gather(struct merged_rows *rows, struct error *error)
{
    size_t count = 0;
    for (size_t i = 0; i < rows->shard_count; i++)
        count += rows->shards[i].rows.count;
    /* Sorting takes two pointers for each. */
    if (reservation_resize(&rows->memory, count * (sizeof *rows->items + 2 * sizeof(void *))))
        rows->items = calloc(count + 1, sizeof *rows->items);
    if (!rows->items)
        return error_no_memory(error);
    for (const struct merged_shard *shard = rows->shards; shard < rows->shards + rows->shard_count; shard++) {
        for (size_t i = 0; i < shard->rows.count; i++, rows->count++)
            rows->items[rows->count] = (struct merged_row){shard->rows.items[i], shard, rows->count,
                                                           .cancelled_parts = shard->was_cancelled};
    }
    return true;
}

static bool is_part(const struct merged_row *item)
{
    return item->row->partial && !item->row->member.data;
}

/* 0 for parts with one path. Their `order` cannot match them up: it differs between shards that were given
 * the same paths in another order, as by a shell in another locale. */
static int compare_parts(const struct merged_row *a, const struct merged_row *b)
{
    if (!is_part(a) || !is_part(b))
        return compare_numbers(is_part(a), is_part(b));
    return bytes_compare(a->row->path, b->row->path);
}

static int compare_for_joining(const void *left, const void *right)
{
    const struct merged_row *a = left, *b = right;
    int order = compare_parts(a, b);
    return order ? order : compare_numbers(a->sequence, b->sequence);
}

/* The path matters only where shards walked differently, and so gave one place to several files. */
static int compare_for_printing(const void *left, const void *right)
{
    const struct merged_row *a = left, *b = right;
    int order = compare_numbers(a->row->order, b->row->order);
    if (order == 0)
        order = bytes_compare(a->row->path, b->row->path);
    return order ? order : compare_numbers(a->sequence, b->sequence);
}

static void set_outcome(struct row *row, enum status status, const char *detail, struct summary *summary)
{
    summary->statuses[row->status]--;
    summary->statuses[status]++;
    row->status = status;
    row->detail = detail;
}

static void worsen(struct row *row, enum status status, const char *detail, struct summary *summary)
{
    if (status > row->status)
        set_outcome(row, status, detail, summary);
}

/* A shard's doubt is about its own part. The whole row is judged anew, and may have another problem first. */
static void lift_doubt(struct row *row, struct aggregate *part, struct summary *summary)
{
    struct outcome doubt = {0};
    doubts_judge_part(part, summary->heading->query, &doubt);
    if (row->status == STATUS_UNPARSED && doubt.status == row->status &&
        strcmp(doubt.detail, row->detail) == 0)
        set_outcome(row, STATUS_OK, "", summary);
}

/* NULL on failure. */
static struct aggregate *read_part(struct merged_rows *rows, const struct merged_row *item,
                                   struct error *error)
{
    const struct values *values = &item->row->values;
    struct aggregate *part = aggregate_new(rows->schema, rows->summary->quota);
    struct error cause = {ERROR_NO_MEMORY};
    if (!part || !document_add_state(part, rows->summary, item->row->state, &cause)) {
        error_write(error, "%s: %s", whole_file_name(item->shard->path).text, cause.text);
        aggregate_free(part);
        return NULL;
    }
    for (size_t i = 0; rows->schema->version == 1 && i < values->count; i++)
        aggregate_add_count(part, values->items[i].measure, values->items[i].value.count);
    lift_doubt(item->row, part, rows->summary);
    return part;
}

static bool refuse_groups(struct error *error)
{
    return error_set(error, "the groups need more memory than is left; raise --max-memory");
}

static bool add_part(struct merged_rows *rows, struct merged_row *whole, const struct merged_row *item,
                     struct error *error)
{
    struct aggregate *part = read_part(rows, item, error);
    if (!part)
        return false;
    if (!whole->parts) {
        whole->parts = part;
        return true;
    }
    bool fits = aggregate_absorb(whole->parts, part);
    aggregate_free(part);
    return fits || refuse_groups(error);
}

static void join_outcomes(struct merged_row *whole, const struct merged_row *part, struct summary *summary)
{
    whole->cancelled_parts += part->cancelled_parts;
    /* A shard that could not open the file does not know its format. */
    if (strcmp(whole->row->format, RESULT_NO_FORMAT) == 0)
        whole->row->format = part->row->format;
    summary->statuses[part->row->status]--;
    worsen(whole->row, part->row->status, part->row->detail, summary);
}

/* A row made of parts is right only if every shard came to its file, and saw the same one. */
static void check_shards(struct merged_rows *rows, const struct merged_row *item)
{
    if (item->row->status != STATUS_OK)
        return;
    if (item->cancelled_parts < rows->cancelled_shard_count)
        set_outcome(item->row, STATUS_CANCELLED, "a shard was cancelled, and may have missed its part",
                    rows->summary);
    else if (rows->has_dissent)
        set_outcome(item->row, STATUS_CHANGED, "shards that saw different files or sizes shared this one",
                    rows->summary);
}

/* False when out of memory. */
static bool judge(struct merged_rows *rows, struct merged_row *item)
{
    check_shards(rows, item);
    struct outcome verdict = {.status = item->row->status};
    doubts_judge_row(item->parts, rows->summary->heading->query, &verdict);
    if (verdict.status == item->row->status)
        return true;
    if (!(item->verdict = strdup(verdict.detail)))
        return false;
    set_outcome(item->row, verdict.status, item->verdict, rows->summary);
    return true;
}

/* Once a row has all its parts, it joins the total. */
static bool settle(struct merged_rows *rows, size_t from, size_t to, struct error *error)
{
    for (struct merged_row *item = rows->items + from; item < rows->items + to; item++) {
        if (!item->parts)
            continue;
        const struct origin origin = {item->row->order, item->sequence, item->row->path, item->row->member,
                                      item->row->server};
        if (!judge(rows, item))
            return error_no_memory(error);
        if (!aggregate_values(item->parts, &item->values) ||
            !aggregate_absorb_row(rows->summary->aggregate, item->parts, &origin))
            return refuse_groups(error);
        item->row->values = item->values;
        aggregate_free(item->parts);
        item->parts = NULL;
    }
    return true;
}

/* A path that was named twice has two rows: each shard's first part goes to the first, and so on. */
static bool join_parts(struct merged_rows *rows, struct error *error)
{
    struct merged_row *items = rows->items;
    const struct merged_shard *shard = NULL;
    size_t count = rows->count, first_of_path = 0, next = 0;
    bool good = true;
    rows->count = 0;
    for (size_t i = 0; good && i < count; i++, next++) {
        const struct merged_row item = items[i];
        if (rows->count == 0 || !is_part(&item) || compare_parts(&items[rows->count - 1], &item) != 0) {
            good = settle(rows, first_of_path, rows->count, error);
            next = first_of_path = rows->count;
        } else if (item.shard != shard) {
            next = first_of_path;
        }
        shard = item.shard;
        bool is_first = next >= rows->count;
        if (is_first)
            items[rows->count++] = item;
        good = good && (!item.row->partial || add_part(rows, &items[next], &item, error));
        if (!is_first)
            join_outcomes(&items[next], &item, rows->summary);
    }
    return good && settle(rows, first_of_path, rows->count, error);
}

/* A cancelled shard has not seen every file, and already makes the result incomplete. */
const struct merged_shard *merged_rows_find_dissent(const struct merged_rows *rows,
                                                    const struct merged_shard *shard)
{
    if (shard->was_cancelled)
        return NULL;
    const struct merged_shard *first = rows->shards;
    while (first->was_cancelled)
        first++;
    return first->listing != shard->listing ? first : NULL;
}

bool merged_rows_join(struct merged_rows *rows, struct error *error)
{
    for (size_t i = 0; i < rows->shard_count; i++) {
        rows->has_dissent |= merged_rows_find_dissent(rows, &rows->shards[i]) != NULL;
        rows->cancelled_shard_count += rows->shards[i].was_cancelled;
    }
    if (!gather(rows, error))
        return false;
    qsort(rows->items, rows->count, sizeof *rows->items, compare_for_joining);
    if (!join_parts(rows, error))
        return false;
    qsort(rows->items, rows->count, sizeof *rows->items, compare_for_printing);
    return true;
}

void merged_rows_fini(struct merged_rows *rows)
{
    for (size_t i = 0; i < rows->count; i++) {
        aggregate_free(rows->items[i].parts);
        values_fini(&rows->items[i].values);
        free(rows->items[i].verdict);
    }
    free(rows->items);
    reservation_release(&rows->memory);
}
