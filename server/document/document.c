/* Reads the top level of a document, and checks the parts against each other. Runs on any thread. */
#include "server/document/document.h"

#include <inttypes.h>
#include <stdlib.h>

#include "proto/base/digits.h"
#include "proto/base/wire.h"
#include "server/document/elements.h"

/* The first keys of the top level make the heading, which the values of the rest need. */
enum {
    VERSION,
    MEASURES,
    BY,
    QUERY,
    HEADING_KEY_COUNT
};

struct reading {
    struct document_parser parser;
    const struct query *asked;
    struct result *result;
    struct document_key *keys;
    struct stated_heading stated;
    struct buffer early; /* the values that came before the heading was whole, each after its key's index */
    struct listed_rows listed;
    struct values other;
    struct table *other_by_period;
    struct period period; /* that `auto` has chosen */
    uint64_t group_count;
    bool is_complete;
};

static bool require(struct reading *reading, const char *name)
{
    const struct document_key *key = reading->keys;
    while (strcmp(key->name, name) != 0)
        key++;
    return parser_require(&reading->parser, key);
}

static uint64_t newest_version(const struct reading *reading)
{
    return reading->asked && !query_reads_events(reading->asked) ? 1 : 2;
}

static void take_version(struct document_parser *parser, void *into)
{
    struct reading *reading = into;
    uint64_t version = 0;
    if (token_to_count(parser_next(parser), &version) && version > 0)
        reading->stated.version = version;
    else
        (void)parser_refuse(parser);
    parser->failed |= reading->stated.version > newest_version(reading);
    reading->keys[BY].is_required = !reading->asked && version > 1;
}

static void take_statuses(struct document_parser *parser, void *into)
{
    uint64_t *statuses = into;
    (void)parser_expect(parser, TOKEN_MAP);
    for (struct document_token name; (name = parser_next(parser)).type == TOKEN_STRING;) {
        enum status status = STATUS_OK;
        if (!status_parse(name.text, &status))
            (void)parser_fail(parser, "unknown status \"%s\"", excerpt_of(name.text).text);
        else if (statuses[status] || !token_to_count(parser_next(parser), &statuses[status]))
            (void)parser_fail(parser, "\"statuses\" does not have one count for %s", status_name(status));
    }
}

static void take_listing(struct document_parser *parser, void *listing)
{
    struct document_token token = parser_next(parser);
    if (token.type != TOKEN_STRING || token.text.size != 2 * sizeof(uint64_t) || !text_is_hex(token.text) ||
        !digits_take(&token.text, 16, listing))
        (void)parser_refuse(parser);
}

static void take_shard(struct document_parser *parser, void *into)
{
    static const struct key_type listing_type = {"16 hexadecimal digits", take_listing};
    struct result *result = into;
    struct shard *shard = &result->heading.shard;
    struct document_key keys[] = {
        {"index", &count_type, &shard->index, .is_required = true},
        {"count", &count_type, &shard->count, .is_required = true},
        {"range_bytes", &count_type, &shard->range_bytes, .is_required = true},
        {"total_only", &boolean_type, &result->heading.total_only, .is_required = true},
        {"listing", &listing_type, &result->summary.listing, .is_required = true},
        {0},
    };
    result->summary.is_shard = true;
    if (parser_expect(parser, TOKEN_MAP) && parser_take_keys(parser, keys) &&
        (shard->index >= shard->count || shard->count > QUERY_MAX_SHARDS))
        (void)parser_fail(parser, "there is no shard %" PRIu64 "/%" PRIu64, shard->index, shard->count);
}

static void take_fetched(struct document_parser *parser, void *into)
{
    struct traffic *fetched = into;
    struct document_key keys[] = {
        {"requests", &count_type, &fetched->requests, .is_required = true},
        {"bytes", &count_type, &fetched->bytes, .is_required = true},
        {0},
    };
    if (parser_expect(parser, TOKEN_MAP))
        (void)parser_take_keys(parser, keys);
}

/* Warnings are printed without escaping, so those of a hostile document are made safe here. */
static void take_warnings(struct document_parser *parser, void *warnings)
{
    struct string_list stated = {0};
    struct buffer line = {0};
    texts_type.take(parser, &stated);
    for (size_t i = 0; i < stated.count && !parser->failed; i++) {
        buffer_truncate(&line, 0);
        text_add_escaped(&line, stated.items[i]);
        if (line.failed || !parser_charge(parser, parser->memory, line.size) ||
            !string_list_add(warnings, buffer_bytes(&line)))
            (void)parser_fail_no_memory(parser);
    }
    buffer_fini(&line);
    string_list_fini(&stated);
}

static void take_state(struct document_parser *parser, void *into)
{
    struct result *result = into;
    state_type.take(parser, &result->summary.state);
    result->summary.has_state = true;
    result->event_rules = parser->state_format;
}

/* A stored result that has state is merged from that, so its groups need not be kept. */
static void take_groups(struct document_parser *parser, void *into)
{
    const struct reading *reading = into;
    struct summary *summary = &reading->result->summary;
    if (parser->schema->key_count && (reading->asked || !summary->has_state))
        groups_type.take(parser, (void *)&summary->table);
    else
        parser_skip(parser, NULL);
}

static bool has_heading_keys(const struct reading *reading)
{
    for (size_t i = 0; i < HEADING_KEY_COUNT; i++) {
        if (reading->keys[i].is_required && !reading->keys[i].is_seen)
            return false;
    }
    return !reading->parser.failed;
}

static bool make_heading(struct reading *reading)
{
    struct heading *heading = &reading->result->heading;
    struct error cause = {.text = ERROR_NO_MEMORY};
    if (reading->asked
            ? !heading_init(heading, reading->asked, NULL, &cause)
            : !stated_query_make(&reading->stated, &reading->result->stated_query, heading, &cause))
        return parser_fail(&reading->parser, "%s", cause.text);
    if (heading->reads_events && reading->stated.version == 1)
        return parser_fail(&reading->parser, "this query needs version 2");
    return parser_set_schema(&reading->parser, &heading->schema);
}

static void take_early_values(struct reading *reading)
{
    struct document_parser *parser = &reading->parser;
    struct wire replay = {.rest = buffer_bytes(&reading->early)};
    if (reading->early.failed)
        (void)parser_fail_no_memory(parser);
    for (parser->replay = &replay; replay.rest.size > 0 && !parser->failed;) {
        parser->key = &reading->keys[wire_take_number(&replay)];
        parser->key->type->take(parser, parser->key->into);
    }
    parser->replay = NULL;
    buffer_fini(&reading->early);
}

/* Takes keys until the heading is whole. */
static void take_heading(struct reading *reading)
{
    struct document_parser *parser = &reading->parser;
    (void)parser_next_map(parser, reading->keys);
    for (struct document_key *key;
         !has_heading_keys(reading) && (key = parser_next_key(parser, reading->keys));) {
        size_t index = (size_t)(key - reading->keys);
        if (index < HEADING_KEY_COUNT) {
            key->type->take(parser, key->into);
        } else {
            wire_add_number(&reading->early, index);
            parser_skip(parser, &reading->early);
        }
    }
    if (has_heading_keys(reading) && make_heading(reading))
        take_early_values(reading);
}

/* The query that was asked stands for the one that is stated. */
static void skip(struct document_parser *parser, void *into)
{
    (void)into;
    parser_skip(parser, NULL);
}

static bool check_shard(struct reading *reading)
{
    struct document_parser *parser = &reading->parser;
    const struct query *asked = reading->asked;
    const struct shard *shard = &reading->result->heading.shard;
    bool is_shard = reading->result->summary.is_shard;
    if (asked && (is_shard != (asked->shard.count > 0) || shard->count != asked->shard.count ||
                  shard->index != asked->shard.index))
        return parser_fail(parser, "it is of another shard");
    if (!is_shard || !reading->listed.first_unplaced)
        return true;
    (void)parser_require(parser, &reading->listed.lacking);
    parser_name_place(parser, "row", reading->listed.first_unplaced);
    return false;
}

/* Rows that are not complete are always listed; the others only without --total. A whole run does not say
 * whether it had that option, so the rows that are missing tell. */
static bool check_statuses(struct reading *reading)
{
    struct heading *heading = &reading->result->heading;
    const uint64_t *listed = reading->listed.statuses, *stated = reading->result->summary.statuses;
    if (!heading->shard.count && !reading->asked)
        heading->total_only = heading->schema.key_count || (!listed[STATUS_OK] && !listed[STATUS_SKIPPED] &&
                                                            (stated[STATUS_OK] || stated[STATUS_SKIPPED]));
    for (enum status status = STATUS_OK; status < STATUS_COUNT; status++) {
        bool may_be_hidden = heading->total_only && status_is_complete(status);
        if (may_be_hidden ? listed[status] > stated[status] : listed[status] != stated[status])
            return parser_fail(&reading->parser,
                               "it lists %" PRIu64 " rows as %s, but \"statuses\" says %" PRIu64,
                               listed[status], status_name(status), stated[status]);
    }
    return true;
}

/* A row whose groups did not fit is in the total only in part. */
static bool check_totals(struct reading *reading)
{
    const struct result *result = reading->result;
    const struct schema *schema = &result->heading.schema;
    for (size_t i = 0; i < schema->measure_count && (!result->heading.reads_events || reading->is_complete);
         i++) {
        if (!measure_is_tally(schema->measures[i].kind))
            continue;
        uint64_t total = values_get(&result->summary.total, schema, i).count;
        if (result->heading.total_only ? reading->listed.sums[i] > total : reading->listed.sums[i] != total)
            return parser_fail(&reading->parser, "its rows do not add up to its total for \"%s\"",
                               excerpt_of(schema->labels[i]).text);
    }
    return true;
}

static bool check_complete(struct reading *reading)
{
    const struct summary *summary = &reading->result->summary;
    if (summary->unknown_fields.count > summary->warnings.count)
        return parser_fail(&reading->parser, "\"warnings\" does not explain \"unknown_fields\"");
    return reading->is_complete == summary_is_complete(summary) ||
           parser_fail(&reading->parser, "\"complete\" does not agree with \"statuses\"");
}

static bool check_state(struct reading *reading)
{
    struct heading *heading = &reading->result->heading;
    const struct summary *summary = &reading->result->summary;
    if (!reading->asked)
        heading->is_mergeable = summary->has_state && !summary->is_shard;
    bool needs_state = heading->reads_events && (summary->is_shard || heading->is_mergeable);
    return (!needs_state || require(reading, "state")) &&
           (!heading_has_facets(heading) || require(reading, "facets")) &&
           (!heading_has_explanation(heading) || require(reading, "explain")) &&
           (!heading_has_verdict(heading) || require(reading, "failures"));
}

static void take_other_by_period(struct document_parser *parser, void *into)
{
    if (parser->schema->key_count > 1 && schema_key_is_time(parser->schema, 0))
        groups_type.take(parser, into);
    else
        parser_skip(parser, NULL);
}

static void take_period(struct document_parser *parser, void *into)
{
    struct period *period = into;
    struct document_token token = parser_next(parser);
    if (token.type != TOKEN_STRING || !period_parse(token.text, period, &(struct error){0}) ||
        period->is_auto)
        (void)parser_refuse(parser);
}

static bool check_groups(struct reading *reading)
{
    struct document_parser *parser = &reading->parser;
    const struct heading *heading = &reading->result->heading;
    const struct summary *summary = &reading->result->summary;
    bool has_top = heading->schema.top > 0;
    if (!summary->table)
        return heading->schema.key_count == 0 || heading->is_mergeable ||
               (summary->is_shard && !reading->asked) || require(reading, "groups");
    if (!require(reading, "group_count") || (has_top && !require(reading, "other")))
        return false;
    struct table *table = summary->table;
    table->group_count = reading->group_count;
    table->has_other = has_top;
    table->other = reading->other;
    reading->other = (struct values){0};
    if (table->period.is_auto && (reading->period.seconds || reading->period.months))
        table->period = reading->period;
    table_store_end(table);
    if ((table->other_by_period = reading->other_by_period))
        table->other_by_period->period = table->period;
    reading->other_by_period = NULL;
    return (has_top ? table->row_count <= table->group_count : table->row_count == table->group_count) ||
           parser_fail(parser, "it lists %zu groups, but \"group_count\" says %" PRIu64, table->row_count,
                       table->group_count);
}

static void explain(const struct reading *reading, struct error *error)
{
    const struct token_source *source = reading->parser.source;
    const char *cause = source->failed ? source->error.text : reading->parser.cause.text;
    uint64_t version = reading->stated.version;
    if (reading->parser.is_out_of_memory || source->is_out_of_memory)
        error_write(error, "it needs more memory than is left; raise --max-memory");
    else if (version > newest_version(reading))
        error_write(error, "the result has format version %" PRIu64 ", which needs a newer hayrake", version);
    else if (reading->asked)
        error_write(error, "not a valid result of this query: %s", cause);
    else if (source->failed)
        error_write(error, "%s", cause);
    else if (version == 0)
        error_write(error, "not a Hayrake result: %s", cause);
    else
        error_write(error, "not a valid result of format version %" PRIu64 ": %s", version, cause);
}

static bool take_and_check(struct reading *reading)
{
    static const struct key_type version_type = {"a count", take_version},
                                 statuses_type = {"an object", take_statuses},
                                 kept_groups_type = {"a list", take_groups},
                                 other_by_period_type = {"a list", take_other_by_period},
                                 period_type = {"a period", take_period},
                                 shard_type = {"an object", take_shard},
                                 fetched_type = {"an object", take_fetched},
                                 kept_state_type = {"a string", take_state},
                                 warnings_type = {"a list of strings", take_warnings},
                                 skipped_type = {"", skip};
    const struct key_type *stated_type = reading->asked ? &skipped_type : &texts_type;
    struct summary *summary = &reading->result->summary;
    struct document_key keys[] = {
        [VERSION] = {"version", &version_type, reading, .is_required = true},
        [MEASURES] = {"measures", stated_type, &reading->stated.labels, .is_required = !reading->asked},
        [BY] = {"by", stated_type, .into = &reading->stated.keys},
        [QUERY] = {"query", stated_type, &reading->stated.options, .is_required = !reading->asked},
        {"total", &values_type, &summary->total, .is_required = true},
        {"statuses", &statuses_type, summary->statuses, .is_required = true},
        {"files", &rows_type, &reading->listed, .is_required = true},
        {"complete", &boolean_type, &reading->is_complete, .is_required = true},
        {"groups", &kept_groups_type, .into = reading},
        {"group_count", &count_type, .into = &reading->group_count},
        {"other", &values_type, .into = &reading->other},
        {"other_by_period", &other_by_period_type, .into = (void *)&reading->other_by_period},
        {"period", &period_type, .into = &reading->period},
        {"examples", &examples_type, .into = &summary->examples},
        {"facets", &facets_type, .into = &summary->facets},
        {"explain", &explanation_type, .into = &summary->explanation},
        {"shard", &shard_type, .into = reading->result},
        {"state", &kept_state_type, .into = reading->result},
        {"fetched", &fetched_type, .into = &summary->fetched},
        {"warnings", &warnings_type, .into = &summary->warnings},
        {"failures", &warnings_type, .into = &summary->failures},
        {"unknown_fields", &texts_type, .into = &summary->unknown_fields},
        {0},
    };
    struct token_source *source = reading->parser.source;
    reading->keys = keys;
    take_heading(reading);
    (void)parser_take_keys(&reading->parser, keys);
    /* Broken syntax explains more than what it leads to. */
    while (source->next(source).type != TOKEN_NONE)
        continue;
    return !source->failed && !reading->parser.failed && check_shard(reading) && check_statuses(reading) &&
           check_totals(reading) && check_complete(reading) && check_state(reading) && check_groups(reading);
}

bool document_read_examples(struct token_source *source, const struct schema *schema,
                            struct examples *examples, struct error *error)
{
    struct document_key key = {"events", &examples_type, .into = examples};
    struct document_parser parser = {source, .key = &key, .schema = schema};
    examples_type.take(&parser, examples);
    return !parser.failed || error_set(error, "the server's events: %s", parser.cause.text);
}

struct result *document_read(struct token_source *source, const struct query *asked, bool drops_complete_rows,
                             struct error *error)
{
    struct result *result = result_new(NULL, error);
    if (!result)
        return NULL;
    struct reading reading = {{source, .memory = &result->memory},
                              asked,
                              result,
                              .listed = {result, .drops_complete_rows = drops_complete_rows}};
    bool good = take_and_check(&reading);
    if (!good) {
        explain(&reading, error);
        result_free(result);
    }
    parser_fini(&reading.parser);
    string_list_fini(&reading.stated.labels);
    string_list_fini(&reading.stated.keys);
    string_list_fini(&reading.stated.options);
    buffer_fini(&reading.early);
    free(reading.listed.sums);
    values_fini(&reading.other);
    table_free(reading.other_by_period);
    return good ? result : NULL;
}
