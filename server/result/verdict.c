/* Goes over the groups once more for a query that has --fail-if, or formulas that can be slow or in doubt.
 * Runs on the thread that holds the summary. */
#include "server/result/verdict.h"

#include <inttypes.h>
#include <stdlib.h>

#include "server/result/formulas/group_batch.h"

/* A count that was stopped still shows what it has, so its formulas get this long. */
#define GRACE_NS NS_PER_SECOND

/* Only work on a text can take long, meet a limit, or leave a number in doubt. */
static bool works_on_texts(const struct formulas *formulas)
{
    for (const struct node *node = formulas->tree.first; node; node = node->next) {
        for (size_t i = 0; i < NODE_MAX_ARGUMENTS; i++) {
            if (node->arguments[i] && node_gives_texts(node->arguments[i]))
                return true;
        }
    }
    return false;
}

/* ---- The trial ---- */

static void try_batch(const struct schema *schema, struct group_batch *batch)
{
    group_batch_load(batch);
    if (schema->has_having)
        group_batch_keep(batch);
    for (size_t i = 0; i < schema->formulas->root_count; i++)
        (void)evaluate(schema->formulas->roots[i].node, &batch->batch, &batch->batch.selection);
    batch_pause(&batch->batch);
    batch->count = 0;
}

/* `*reason` is that of the stop if it came first, and otherwise NULL. */
static bool try_groups(const struct summary *summary, struct stop *stop, const char **reason)
{
    const struct schema *schema = &summary->heading->schema;
    const struct groups *groups = aggregate_groups(summary->aggregate);
    struct group_batch *batch = schema_new_batch(schema);
    if (!batch)
        return false;
    batch->batch.stop = stop;
    struct groups_cursor cursor = {0};
    for (bool has_more = true; has_more && !stop_check(stop, NULL);) {
        const struct group *group;
        while ((group = groups_next(groups, &cursor)) &&
               group_batch_add(batch, group, group_key(groups, group)))
            continue;
        has_more = group != NULL;
        try_batch(schema, batch);
    }
    group_batch_free(batch);
    *reason = atomic_load(&stop->reason);
    return true;
}

bool verdict_try_formulas(const struct summary *summary, struct outcome *outcome)
{
    const struct schema *schema = &summary->heading->schema;
    uint64_t timeout_ms = schema->query->timeout_ms;
    if (!schema->formulas || !works_on_texts(schema->formulas) || (!summary->stop && !timeout_ms))
        return true;
    struct stop own = {NULL, clock_now_ns() + timeout_ms * NS_PER_MS, "--timeout ran out"};
    const char *reason;
    if (!try_groups(summary, summary->stop ? summary->stop : &own, &reason) ||
        (reason && !try_groups(summary, &(struct stop){NULL, clock_now_ns() + GRACE_NS, reason}, &reason)))
        return false;
    if (reason)
        outcome_set(outcome, STATUS_CANCELLED,
                    "%s before their expressions were worked out, so they are left out", reason);
    return true;
}

/* ---- The verdict ---- */

/* The groups for which one condition holds. */
struct failing {
    uint64_t count;
    struct buffer first_key; /* the least */
};

struct verdict_draft {
    struct summary *summary;
    const struct schema *schema;
    struct group_batch *batch;
    struct failing *failing; /* one for each root */
    struct buffer times_ns;  /* of the groups, with periods */
    bool works_on_texts;
    bool has_untested_periods;
};

enum subject {
    SUBJECT_GROUPS,
    SUBJECT_NO_EVENTS /* there are no keys of --by, so a condition that names one is not tested */
};

static void count_failing(const struct verdict_draft *verdict, const uint8_t *truths, struct failing *failing)
{
    FOR_EACH_EVENT (place, &verdict->batch->batch.selection) {
        struct bytes key = verdict->batch->keys[place];
        if (truths[place] & FLAG_HOLDS &&
            (failing->count++ == 0 || key_compare(key, buffer_bytes(&failing->first_key)) < 0)) {
            buffer_truncate(&failing->first_key, 0);
            buffer_add(&failing->first_key, key);
        }
    }
}

static bool names_keys(const struct node *node)
{
    return node->dependencies & DEPENDS_ON_FIELD;
}

/* A measure is worked out here only for its doubts and limits. */
static void test_batch(struct verdict_draft *verdict, enum subject subject)
{
    const struct formulas *formulas = verdict->schema->formulas;
    struct batch *batch = &verdict->batch->batch;
    group_batch_load(verdict->batch);
    for (size_t i = 0; i < formulas->root_count; i++) {
        if (formulas->roots[i].role == ROLE_HAVING)
            note_doubts(formulas->roots[i].node, batch, &batch->selection);
    }
    group_batch_keep(verdict->batch);
    for (size_t i = 0; i < formulas->root_count; i++) {
        struct formula_root root = formulas->roots[i];
        if (root.role == ROLE_FAIL_IF && (subject == SUBJECT_GROUPS || !names_keys(root.node)))
            count_failing(verdict, evaluate(root.node, batch, &batch->selection)->flags,
                          &verdict->failing[i]);
        else if (verdict->works_on_texts)
            (void)evaluate(root.node, batch, &batch->selection);
        /* A list that is only shown is known to have just the first values. */
        if (root.node->function != &leaves[LEAF_LIST])
            note_doubts(root.node, batch, &batch->selection);
    }
    batch_pause(batch);
    verdict->batch->count = 0;
}

static void test_groups(struct verdict_draft *verdict, const struct groups *groups)
{
    const struct schema *schema = verdict->schema;
    struct groups_cursor cursor = {0};
    for (const struct group *group; (group = groups_next(groups, &cursor));) {
        struct bytes key = group_key(groups, group), rest = key;
        if (schema->key_count > schema->has_periods && ranking_leaves_out(schema, group))
            continue;
        int64_t time_ns = ranking_take_time(schema, &rest);
        if (time_ns != TIME_NONE)
            buffer_add(&verdict->times_ns, (struct bytes){(const uint8_t *)&time_ns, sizeof time_ns});
        if (!group_batch_add(verdict->batch, group, key))
            test_batch(verdict, SUBJECT_GROUPS);
    }
    test_batch(verdict, SUBJECT_GROUPS);
}

static int compare_times(const void *left, const void *right)
{
    int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

/* A period that the window cuts may be empty only because it is short. Returns whether any was tested. */
static bool test_empty_periods(struct verdict_draft *verdict, const struct table *table)
{
    const struct schema *schema = verdict->schema;
    int64_t *times_ns = (int64_t *)verdict->times_ns.data;
    size_t count = verdict->times_ns.size / sizeof *times_ns, tested = 0;
    if (count > 0)
        qsort(times_ns, count, sizeof *times_ns, compare_times);
    else if (schema->since_ns == TIME_NONE || schema->until_ns == TIME_NONE)
        return false;
    int64_t time_ns = schema->since_ns != TIME_NONE
                          ? period_start(table->period, schema->zone, schema->since_ns)
                          : times_ns[0],
            end_ns = schema->until_ns != TIME_NONE ? schema->until_ns : times_ns[count - 1];
    uint8_t keys[LAYOUT_BATCH_EVENTS][1 + KEY_TIME_BYTES], storage[KEY_TIME_BYTES];
    for (size_t next = 0; time_ns < end_ns; time_ns = period_next(table->period, schema->zone, time_ns)) {
        while (next < count && times_ns[next] < time_ns)
            next++;
        if ((next < count && times_ns[next] == time_ns) || table_period_is_partial(table, time_ns))
            continue;
        verdict->has_untested_periods = tested == TABLE_MAX_EMPTY_PERIODS;
        if (verdict->has_untested_periods)
            break;
        uint8_t *key = keys[verdict->batch->count];
        (void)key_put_part(key, key_part_of_time(time_ns, storage));
        tested++;
        if (!group_batch_add(verdict->batch, NULL, (struct bytes){key, sizeof keys[0]}))
            test_batch(verdict, SUBJECT_NO_EVENTS);
    }
    test_batch(verdict, SUBJECT_NO_EVENTS);
    return tested > 0;
}

static bool test_all(struct verdict_draft *verdict)
{
    const struct table *table = verdict->summary->table;
    const struct groups *groups = table ? table->groups : aggregate_groups(verdict->summary->aggregate);
    test_groups(verdict, groups);
    bool has_empty_periods = table && verdict->schema->has_periods && test_empty_periods(verdict, table);
    if (groups_count(groups) == 0 && !has_empty_periods) {
        (void)group_batch_add(verdict->batch, NULL, (struct bytes){0});
        test_batch(verdict, SUBJECT_NO_EVENTS);
    }
    return !verdict->times_ns.failed;
}

static void add_key(struct buffer *line, const struct schema *schema, struct bytes key)
{
    struct bytes part;
    for (size_t i = 0; key.data && key_take_part(&key, &part); i++) {
        int64_t time_ns;
        buffer_printf(line, "%s%s=", i ? ", " : "", excerpt_of(schema->keys[i]).text);
        if (schema_key_is_time(schema, i) && key_part_to_time(part, &time_ns))
            buffer_add_text(line, time_text_of(key_clamp_time(time_ns), schema->zone).text);
        else
            buffer_add_text(line, part.data ? excerpt_of(part).text : "(none)");
    }
}

/* The heading has each condition as every daemon and shard has it, with its times absolute. */
static bool add_failures(const struct verdict_draft *verdict)
{
    const struct bytes *word = verdict->summary->heading->options.items;
    struct buffer line = {0};
    for (size_t i = 0; i < verdict->schema->formulas->root_count; i++) {
        const struct failing *failing = &verdict->failing[i];
        struct bytes condition = {0};
        while (verdict->schema->formulas->roots[i].role == ROLE_FAIL_IF &&
               !bytes_take_prefix(&condition, "--fail-if="))
            condition = *word++;
        if (failing->count == 0)
            continue;
        buffer_truncate(&line, 0);
        buffer_printf(&line, "--fail-if '%s' holds", excerpt_of(condition).text);
        bool may_be_more =
            verdict->has_untested_periods && !names_keys(verdict->schema->formulas->roots[i].node);
        if (failing->count > 1)
            buffer_printf(&line, " for %s%" PRIu64 " groups; the first is ", may_be_more ? "at least " : "",
                          failing->count);
        else if (failing->first_key.size > 0)
            buffer_add_text(&line, " for ");
        add_key(&line, verdict->schema, buffer_bytes(&failing->first_key));
        line.failed = line.failed || failing->first_key.failed ||
                      !string_list_add(&verdict->summary->failures, buffer_bytes(&line));
    }
    bool good = !line.failed;
    buffer_fini(&line);
    return good;
}

static void add_doubt(struct summary *summary, struct late_doubts *doubts, const char *cause)
{
    struct outcome outcome = {0};
    outcome_set(&outcome, STATUS_UNPARSED, "%s", cause);
    if (doubts)
        late_doubts_add_for_groups(doubts, &outcome);
    else
        warnings_add_general(aggregate_warnings(summary->aggregate), "%s", cause);
}

static void add_doubts(const struct verdict_draft *verdict, struct late_doubts *doubts)
{
    const struct batch *batch = &verdict->batch->batch;
    bool has_words = false, has_unclear = false, has_cut_list = false;
    for (const struct column *column = batch->columns; column < batch->columns + batch->tree->count;
         column++) {
        has_words |= column->notes[0].count > 0; /* NOTE_NOT_A_NUMBER */
        has_cut_list |= column->notes[NOTE_CUT_LIST - NOTE_NOT_A_NUMBER].count > 0;
        for (size_t i = 1; i < NOTE_CUT_LIST - NOTE_NOT_A_NUMBER; i++)
            has_unclear |= column->notes[i].count > 0;
    }
    if (has_words)
        add_doubt(
            verdict->summary, batch->query->is_strict ? doubts : NULL,
            "some keys or measures of groups are not numbers, and were taken as missing where one is needed");
    if (has_cut_list)
        add_doubt(verdict->summary, doubts,
                  "values() keeps only the first 100 texts, and an expression used a list that was full; "
                  "write count_if(x = \"text\") > 0 or distinct(x), or give --lenient");
    if (has_unclear)
        add_doubt(
            verdict->summary, doubts,
            "some keys or measures of groups have a unit, a separator or a spelling that is not understood; "
            "test the field with --filter, which names them, or give --lenient");
}

/* Empty periods differ only in their times, so one stands for all unless a formula names those. */
static bool may_hold_untested(const struct verdict_draft *verdict)
{
    const struct formulas *formulas = verdict->schema->formulas;
    const struct node *period = formulas->tree.first;
    while (period && period->function != &leaves[LEAF_PERIOD])
        period = period->next;
    for (size_t i = 0; verdict->has_untested_periods && period && i < formulas->root_count; i++) {
        if (formulas->roots[i].role == ROLE_FAIL_IF && !names_keys(formulas->roots[i].node) &&
            verdict->failing[i].count == 0)
            return true;
    }
    return false;
}

static void add_limit(const struct verdict_draft *verdict)
{
    struct summary *summary = verdict->summary;
    struct outcome outcome = verdict->batch->batch.outcome;
    if (outcome.status == STATUS_OK &&
        (summary->total.met_limit || (summary->table && summary->table->other.met_limit)))
        outcome_set(&outcome, STATUS_LIMIT, VALUES_LIMIT_DETAIL);
    if (outcome.status == STATUS_OK && may_hold_untested(verdict))
        outcome_set(&outcome, STATUS_LIMIT,
                    "--fail-if was tested on only the first %d empty periods; give a longer --every or a "
                    "shorter window",
                    TABLE_MAX_EMPTY_PERIODS);
    if (outcome.status != STATUS_OK)
        late_doubts_add_for_groups(&summary->late_doubts, &outcome);
}

bool verdict_give(struct summary *summary, struct late_doubts *doubts)
{
    const struct schema *schema = &summary->heading->schema;
    if (!schema->formulas ||
        (!query_has_role(schema->query, ROLE_FAIL_IF) && !works_on_texts(schema->formulas)))
        return true;
    size_t count = schema->formulas->root_count;
    struct verdict_draft verdict = {summary, schema, schema_new_batch(schema),
                                    .failing = calloc(count + 1, sizeof *verdict.failing),
                                    .works_on_texts = works_on_texts(schema->formulas)};
    bool good = verdict.batch && verdict.failing && test_all(&verdict) &&
                !group_batch_lacked_memory(verdict.batch) && add_failures(&verdict);
    if (good) {
        add_doubts(&verdict, doubts);
        add_limit(&verdict);
    }
    for (size_t i = 0; verdict.failing && i < count; i++)
        buffer_fini(&verdict.failing[i].first_key);
    free(verdict.failing);
    buffer_fini(&verdict.times_ns);
    group_batch_free(verdict.batch);
    return good;
}
