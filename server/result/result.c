/* Keeps rows, and sums them into a summary. Runs on the thread that holds the list or the summary. */
#include "server/result/result.h"

#include <errno.h>
#include <stdlib.h>

#include "proto/base/array.h"
#include "server/result/explain/suspects.h"
#include "server/result/hints.h"
#include "server/result/sinks/sink.h"
#include "server/result/spaced_units.h"
#include "server/result/verdict.h"

/* Copies `bytes` to `*room`, with a NUL after them, and moves `*room` past that. */
static struct bytes place(uint8_t **room, struct bytes bytes)
{
    uint8_t *start = *room;
    if (bytes.size)
        memcpy(start, bytes.data, bytes.size);
    start[bytes.size] = 0;
    *room += bytes.size + 1;
    return (struct bytes){bytes.data ? start : NULL, bytes.size};
}

size_t row_copy_size(const struct row *row)
{
    const size_t terminators = 6;
    return sizeof *row + values_copy_size(&row->values) + row->path.size + row->member.size +
           strlen(row->format) + strlen(row->detail) + row->state.size + row->server.size + terminators;
}

struct row *row_copy(const struct row *row)
{
    struct row *copy = malloc(row_copy_size(row));
    if (!copy)
        return NULL;
    *copy = *row;
    copy->values = values_copy(&row->values, copy + 1);
    uint8_t *room = (uint8_t *)(copy + 1) + values_copy_size(&row->values);
    copy->path = place(&room, row->path);
    copy->member = place(&room, row->member);
    copy->format = (const char *)place(&room, bytes_of(row->format)).data;
    copy->detail = (const char *)place(&room, bytes_of(row->detail)).data;
    copy->state = place(&room, row->state);
    copy->server = place(&room, row->server);
    return copy;
}

bool row_list_add(struct row_list *rows, const struct row *row)
{
    struct row *copy = ARRAY_RESERVE(rows->items, rows->capacity, rows->count + 1) ? row_copy(row) : NULL;
    if (copy)
        rows->items[rows->count++] = copy;
    return copy != NULL;
}

void row_list_fini(struct row_list *rows)
{
    for (size_t i = 0; i < rows->count; i++)
        free(rows->items[i]);
    free((void *)rows->items);
    reservation_release(&rows->memory);
    *rows = (struct row_list){0};
}

void row_check_values(struct row *row)
{
    if (row->status != STATUS_OK || !row->values.met_limit)
        return;
    row->status = STATUS_LIMIT;
    row->detail = VALUES_LIMIT_DETAIL;
}

bool heading_init(struct heading *heading, const struct query *query, const struct formulas *planned,
                  struct error *error)
{
    *heading = (struct heading){.query = query,
                                .shard = query->shard,
                                .reads_events = query_reads_events(query),
                                .is_mergeable = query->is_mergeable};
    bool good = schema_init(&heading->schema, query, planned, error) &&
                (query_describe(query, &heading->options) || error_no_memory(error));
    heading->total_only = query->total_only || heading->schema.key_count > 0 || query->events.has_facets ||
                          query_has_role(query, ROLE_EXPLAIN) ||
                          (heading->schema.examples.is_streamed && query->format == FORMAT_TEXT);
    return good;
}

void heading_fini(struct heading *heading)
{
    schema_fini(&heading->schema);
    string_list_fini(&heading->options);
}

bool heading_has_verdict(const struct heading *heading)
{
    return query_has_role(heading->query, ROLE_FAIL_IF) && heading->shard.count == 0 &&
           !heading->is_mergeable;
}

bool heading_has_facets(const struct heading *heading)
{
    return facets_sink.is_wanted(heading->query) && !heading->is_mergeable;
}

bool heading_has_explanation(const struct heading *heading)
{
    return query_has_role(heading->query, ROLE_EXPLAIN) && !heading->is_mergeable;
}

static bool is_part(const struct heading *heading, const struct row *row)
{
    return row->partial && heading->shard.count > 0;
}

bool heading_lists(const struct heading *heading, const struct row *row)
{
    return !heading->total_only || !status_is_complete(row->status) || is_part(heading, row);
}

bool summary_init(struct summary *summary, const struct heading *heading, struct quota *quota)
{
    *summary = (struct summary){
        .is_shard = heading->shard.count > 0,
        .aggregate = aggregate_new(&heading->schema, quota),
        .heading = heading,
        .quota = quota,
        .row = aggregate_new(&heading->schema, quota),
    };
    if (summary->is_shard)
        summary->parts = aggregate_new(&heading->schema, quota);
    return summary->aggregate && summary->row && (!summary->is_shard || summary->parts);
}

void summary_fini(struct summary *summary)
{
    values_fini(&summary->total);
    table_free(summary->table);
    examples_fini(&summary->examples);
    facet_list_fini(&summary->facets);
    explanation_fini(&summary->explanation);
    string_list_fini(&summary->warnings);
    string_list_fini(&summary->unknown_fields);
    string_list_fini(&summary->failures);
    late_doubts_fini(&summary->late_doubts);
    buffer_fini(&summary->state);
    aggregate_free(summary->aggregate);
    aggregate_free(summary->parts);
    aggregate_free(summary->row);
    values_fini(&summary->row_values);
    buffer_fini(&summary->row_state);
    *summary = (struct summary){0};
}

static void add_state(const struct summary *summary, const struct aggregate *aggregate, struct buffer *out)
{
    if (!summary->heading->reads_events)
        aggregate_encode_notes(aggregate, out);
    else
        aggregate_encode(aggregate, out);
}

static bool read_values(struct summary *summary, const struct row *row)
{
    const struct schema *schema = &summary->heading->schema;
    if (row->measured.size == 0)
        return aggregate_values(summary->row, &summary->row_values);
    struct measure_value item;
    for (struct bytes rest = row->measured; rest.size >= sizeof item; rest = bytes_after(rest, sizeof item)) {
        memcpy(&item, rest.data, sizeof item);
        if (item.measure >= schema->measure_count || value_has_text(item.value) ||
            !values_add(&summary->row_values, item.measure, item.value))
            return false;
    }
    return true;
}

/* Into `summary->row`, with what is shown of it. */
static bool read_row(struct summary *summary, struct row *row)
{
    const struct heading *heading = summary->heading;
    if (!aggregate_decode(summary->row, row->state) || !aggregate_check(summary->row, &summary->row_outcome))
        return false;
    /* What they say would depend on how far the count had come. */
    if (row->status == STATUS_CANCELLED)
        warnings_fini(aggregate_warnings(summary->row));
    if (is_part(heading, row))
        add_state(summary, summary->row, &summary->row_state);
    /* Only the state of a part is judged again. */
    warnings_drop_weights(aggregate_warnings(summary->row));
    return !summary->row_state.failed && (!heading_lists(heading, row) || read_values(summary, row));
}

static void fail_row(struct summary *summary, struct row *row, const struct aggregate *cause)
{
    if (aggregate_check(cause, &summary->row_outcome))
        outcome_set_errno(&summary->row_outcome, ENOMEM);
    row->status = summary->row_outcome.status;
    row->detail = summary->row_outcome.detail;
}

void summary_add(struct summary *summary, struct row *row)
{
    values_clear(&summary->row_values);
    summary->row_outcome.status = STATUS_OK;
    buffer_fini(&summary->row_state);
    if (!read_row(summary, row)) {
        fail_row(summary, row, summary->row);
        aggregate_clear(summary->row);
        values_clear(&summary->row_values);
        buffer_fini(&summary->row_state);
    }
    struct aggregate *total = is_part(summary->heading, row) ? summary->parts : summary->aggregate;
    row->sequence = summary->row_count++;
    const struct origin origin = row_origin(row);
    if (!aggregate_absorb_row(total, summary->row, &origin))
        fail_row(summary, row, total);
    row->values = summary->row_values;
    row_check_values(row);
    row->state = buffer_bytes(&summary->row_state);
    summary->statuses[row->status]++;
}

/* The state leaves out the partial rows, since they are joined with the other shards' before they count. */
static bool keep_state(struct summary *summary)
{
    if (summary->is_shard || summary->heading->is_mergeable) {
        add_state(summary, summary->aggregate, &summary->state);
        /* Only its state shows that a stored result is mergeable, and so has yet to be judged as a whole. */
        if (summary->state.size == 0 && !summary->is_shard)
            aggregate_encode_nothing(&summary->state);
        summary->has_state = summary->state.size > 0;
    }
    return !summary->state.failed &&
           (!summary->parts || aggregate_absorb(summary->aggregate, summary->parts));
}

static bool make_table(struct summary *summary)
{
    const struct schema *schema = &summary->heading->schema;
    if (schema->key_count == 0 || summary->heading->is_mergeable)
        return true;
    struct outcome outcome = {0};
    if (!verdict_try_formulas(summary, &outcome))
        return false;
    if (outcome.status != STATUS_OK) {
        late_doubts_add_for_groups(&summary->late_doubts, &outcome);
        groups_clear(aggregate_groups(summary->aggregate));
        summary->has_dropped_groups = true;
    }
    summary->table = table_new(schema, aggregate_groups(summary->aggregate), schema->top);
    return summary->table != NULL;
}

static bool make_total(struct summary *summary)
{
    struct table *table = summary->table;
    if (!table || !table->has_total)
        return aggregate_values(summary->aggregate, &summary->total);
    values_fini(&summary->total);
    summary->total = table->total;
    table->total = (struct values){0};
    table->has_total = false;
    return true;
}

/* A table with a top may give the total. Otherwise the total is made first: formulas that fail drop the
 * groups, and a ranking of all groups may leave no memory for it. */
static bool make_total_and_table(struct summary *summary)
{
    const struct schema *schema = &summary->heading->schema;
    return schema->top > 0 && !schema->formulas ? make_table(summary) && make_total(summary)
                                                : make_total(summary) && make_table(summary);
}

static bool make_facets(struct summary *summary)
{
    struct facets *facets = aggregate_state(summary->aggregate, &facets_state);
    uint64_t top = summary->heading->schema.top;
    if (!heading_has_facets(summary->heading))
        return true;
    facet_list_fini(&summary->facets);
    bool was_sound = !facets->memory.failure;
    if (!facet_list_make(&summary->facets, facets, top ? top : FACET_DEFAULT_VALUES) ||
        (was_sound && facets->memory.failure))
        return false;
    if (facets->has_more)
        warnings_add_general(
            aggregate_warnings(summary->aggregate),
            "there are more than %d fields, and only those with the shortest names have facets",
            FACETS_MAX_FIELDS);
    return true;
}

static bool make_explanation(struct summary *summary)
{
    explanation_fini(&summary->explanation);
    return !heading_has_explanation(summary->heading) ||
           explanation_make(&summary->explanation, summary->heading->query,
                            aggregate_state(summary->aggregate, &contrast_state), &(struct error){0});
}

/* What the second pass of --explain did not count may be what the first one missed. */
static void judge_search(struct summary *summary)
{
    const struct query *query = summary->heading->query;
    if (query->events.search_problem && summary_is_complete(summary))
        late_doubts_add_option(&summary->late_doubts, "--explain", bytes_of(""),
                               query->events.search_problem);
}

static void add_pattern_hints(struct summary *summary)
{
    const struct query *query = summary->heading->query;
    const struct schema *schema = &summary->heading->schema;
    if (query->match.invert_match)
        return;
    for (size_t i = 0, hints = 0; i < schema->measure_count && hints < PATTERN_HINTS_MAX; i++) {
        if (schema->measures[i].kind == MEASURE_MATCH && values_get(&summary->total, schema, i).count == 0)
            hints +=
                pattern_hints_add(query, schema->measures[i].pattern, aggregate_warnings(summary->aggregate));
    }
}

/* For a run that counted all it was asked to. The measures cannot tell whether any event was chosen, since
 * those of chosen events may be 0 or null too. */
static void add_hints(struct summary *summary, struct late_doubts *doubts)
{
    const struct groups *groups = aggregate_groups(summary->aggregate);
    add_pattern_hints(summary);
    const struct query *query = summary->heading->query;
    bool lists_none = query->events.examples.counts_nothing && !query->events.examples.tails &&
                      summary->examples.count == 0 && !summary->has_streamed;
    condition_hints_add(query, groups ? groups_count(groups) == 0 : lists_none, summary->aggregate, doubts);
}

/* Another shard or daemon may have the fields and the matches that this one lacks. */
static bool describe_notes(struct summary *summary)
{
    const struct query *query = summary->heading->query;
    struct aggregate *aggregate = summary->aggregate;
    struct examples *examples = aggregate_examples(aggregate);
    if (examples) {
        summary->examples = *examples;
        examples_init(examples, examples->rules);
        examples_sort(&summary->examples);
    }
    bool is_whole = !summary->is_shard && !summary->heading->is_mergeable;
    struct late_doubts *doubts = is_whole && !query->is_lenient ? &summary->late_doubts : NULL;
    glob_hints_add(&summary->heading->options, doubts, aggregate_warnings(aggregate));
    bool can_judge = is_whole && !summary->has_dropped_groups;
    if (can_judge && !summary->statuses[STATUS_CANCELLED])
        add_hints(summary, doubts);
    if (is_whole)
        spaced_units_judge(aggregate, doubts);
    doubts_judge_run(aggregate, doubts);
    judge_search(summary);
    bool good = (!can_judge || verdict_give(summary, doubts)) && !summary->late_doubts.failed &&
                warnings_describe(aggregate_warnings(aggregate), &summary->warnings) &&
                (!is_whole || field_checks_describe(aggregate_field_checks(aggregate), query,
                                                    &summary->unknown_fields, &summary->warnings));
    for (size_t i = 0; i < summary->late_doubts.count; i++)
        summary->statuses[summary->late_doubts.items[i].outcome.status]++;
    if (query->is_lenient)
        string_list_fini(&summary->unknown_fields);
    return good;
}

bool summary_sum_up(struct summary *summary)
{
    struct groups *groups = aggregate_groups(summary->aggregate);
    if (groups && !summary->parts)
        groups_shed_slots(groups);
    summary->is_summed_up = keep_state(summary) && make_total_and_table(summary) && make_facets(summary) &&
                            make_explanation(summary);
    return summary->is_summed_up;
}

void summary_drop_counts(struct summary *summary)
{
    summary->has_dropped_groups = true;
    table_free(summary->table);
    summary->table = NULL;
    buffer_fini(&summary->state);
    aggregate_clear(summary->aggregate);
    if (summary->parts)
        aggregate_clear(summary->parts);
}

void summary_finish(struct summary *summary)
{
    summary->failed = !(summary->is_summed_up || summary_sum_up(summary)) || !describe_notes(summary);
}

bool summary_add_suspects(const struct summary *summary, struct query *query, struct error *error)
{
    struct error problem = {0};
    for (enum status status = STATUS_OK; status < STATUS_COUNT; status++) {
        if (summary->statuses[status] && !status_is_complete(status))
            error_write(&problem, "its first pass was not complete (%s), so a finding may be missing; %s",
                        status_name(status),
                        status == STATUS_LIMIT ? "raise --max-memory or --max-group-memory" : "ask again");
    }
    return !summary->failed ? suspects_add(query, aggregate_state(summary->aggregate, &contrast_state),
                                           problem.text[0] ? problem.text : NULL, error)
                            : error_no_memory(error);
}

struct row summary_late_row(const struct summary *summary, size_t place)
{
    const struct late_doubt *doubt = &summary->late_doubts.items[place];
    return (struct row){doubt->origin.path,    doubt->origin.member,  RESULT_NO_FORMAT,
                        doubt->outcome.status, doubt->outcome.detail, .server = doubt->origin.server};
}

void summary_put_warnings_first(struct summary *summary, const struct string_list *lines)
{
    struct string_list *warnings = &summary->warnings;
    for (size_t i = lines->count; i-- > 0 && !summary->failed;) {
        summary->failed = !string_list_add(warnings, lines->items[i]);
        if (summary->failed)
            break;
        struct bytes added = warnings->items[warnings->count - 1];
        memmove(warnings->items + 1, warnings->items, (warnings->count - 1) * sizeof added);
        warnings->items[0] = added;
    }
}

bool summary_only_skipped(const struct summary *summary)
{
    for (enum status status = STATUS_OK; status < STATUS_COUNT; status++) {
        if (status != STATUS_SKIPPED && summary->statuses[status])
            return false;
    }
    return summary->statuses[STATUS_SKIPPED] && !summary->is_shard;
}

const char *summary_problem(const struct summary *summary)
{
    if (summary_only_skipped(summary))
        return "every entry was skipped, so nothing was counted; --follow counts links";
    size_t unknown = summary->unknown_fields.count;
    return unknown ? string_list_text(&summary->warnings, summary->warnings.count - unknown) : NULL;
}

bool summary_is_complete(const struct summary *summary)
{
    for (enum status status = STATUS_OK; status < STATUS_COUNT; status++) {
        if (summary->statuses[status] && !status_is_complete(status))
            return false;
    }
    return !summary_problem(summary);
}

struct result *result_new(const struct query *query, struct error *error)
{
    struct result *result = calloc(1, sizeof *result);
    if (result) {
        struct scan_limits limits = query ? query->limits : (struct scan_limits){0};
        scan_limits_set_defaults(&limits);
        groups_quota_init(&result->group_quota, limits.group_bytes);
        query_init(&result->stated_query);
    }
    struct error cause = {.text = ERROR_NO_MEMORY};
    if (result && (!query || (heading_init(&result->heading, query, NULL, &cause) &&
                              summary_init(&result->summary, &result->heading, &result->group_quota))))
        return result;
    result_free(result);
    *error = cause;
    return NULL;
}

void result_free(struct result *result)
{
    if (!result)
        return;
    row_list_fini(&result->rows);
    summary_fini(&result->summary);
    heading_fini(&result->heading);
    query_fini(&result->stated_query);
    quota_fini(&result->group_quota);
    reservation_release(&result->memory);
    free(result);
}
