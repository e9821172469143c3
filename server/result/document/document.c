/* Reads the top level of a document, and checks the parts against each other. Runs on the thread that holds
 * the document. */
#include "server/result/document/document.h"

#include <inttypes.h>
#include <stdlib.h>

#include "proto/base/digits.h"
#include "server/result/document/lists.h"
#include "server/result/document/stated_query.h"

#define BIT(index) (1U << (index))

enum {
    VERSION,
    MEASURES,
    BY,
    QUERY,
    /* The rest need the heading. */
    TOTAL,
    STATUSES,
    FILES,
    COMPLETE,
    GROUPS,
    GROUP_COUNT,
    OTHER,
    EXAMPLES,
    SHARD,
    STATE,
    WARNINGS,
    UNKNOWN_FIELDS
};
static const struct document_key top_keys[] = {
    {"version", "a count"},
    {"measures", "a list of strings"},
    {"by", "a list of strings"},
    {"query", "a list of strings"},
    {"total", DOCUMENT_VALUES_KIND},
    {"statuses", "an object"},
    {"files", "a list"},
    {"complete", "true or false"},
    {"groups", "a list"},
    {"group_count", "a count"},
    {"other", DOCUMENT_VALUES_KIND},
    {"examples", "a list"},
    {"shard", "an object"},
    {"state", "a string"},
    {"warnings", "a list of strings"},
    {"unknown_fields", "a list of strings"},
};

struct reading {
    struct document_parser parser;
    const struct document_settings *settings;
    struct document *document;
    struct key_walk walk;
    struct stated_heading stated;
    struct token_tape early; /* the keys that came before the heading was whole */
    struct listed_rows listed;
    struct values other;
    uint64_t group_count;
    bool is_complete;
};

static unsigned newest_version(const struct reading *reading)
{
    const struct query *query = reading->settings->query;
    return query && !query_reads_events(query) ? 1 : RESULT_NEWEST_VERSION;
}

static bool has_known_version(const struct reading *reading)
{
    return reading->stated.version > 0 && reading->stated.version <= newest_version(reading);
}

static uint32_t heading_keys(const struct reading *reading)
{
    if (reading->settings->query)
        return BIT(VERSION);
    return BIT(VERSION) | BIT(MEASURES) | BIT(QUERY) | (reading->stated.version > 1 ? BIT(BY) : 0);
}

static bool make_heading(struct reading *reading)
{
    struct document *document = reading->document;
    struct document_parser *parser = &reading->parser;
    const struct query *asked = reading->settings->query;
    struct error cause = {ERROR_NO_MEMORY};
    if (!parser_require(parser, &reading->walk, heading_keys(reading)))
        return false;
    if (asked ? !heading_init(&document->heading, asked)
              : !stated_query_make(&reading->stated, &document->stated_query, &document->heading, &cause))
        return parser_fail(parser, "%s", cause.text);
    if (document->heading.schema.version != reading->stated.version)
        return parser_fail(parser, "this query needs version %u", document->heading.schema.version);
    return parser_set_schema(parser, &document->heading.schema);
}

static void take_heading_key(struct reading *reading, int key)
{
    struct document_parser *parser = &reading->parser;
    struct stated_heading *stated = &reading->stated;
    uint64_t version = 0;
    if (key != VERSION && (reading->settings->query || parser->schema))
        parser_skip(parser, NULL);
    else if (key != VERSION)
        (void)parser_take_texts(parser, key == MEASURES ? &stated->labels
                                        : key == BY     ? &stated->keys
                                                        : &stated->options);
    else if (parser_take_count(parser, &version) && (version > 0 || parser_refuse(parser)))
        stated->version = version;
    parser->failed |= stated->version && !has_known_version(reading);
}

static void take_statuses(struct document_parser *parser, uint64_t *statuses)
{
    (void)parser_open(parser, TOKEN_MAP);
    for (struct document_token name; (name = parser_next(parser)).type == TOKEN_STRING;) {
        enum status status = STATUS_OK;
        if (!status_parse(name.text, &status))
            (void)parser_fail(parser, "unknown status \"%s\"", excerpt_of(name.text).text);
        else if (statuses[status] || !token_to_count(parser_next(parser), &statuses[status]))
            (void)parser_fail(parser, "\"statuses\" does not have one count for %s", status_name(status));
    }
}

static void take_listing(struct document_parser *parser, uint64_t *listing)
{
    struct document_token token = parser_next(parser);
    if (token.type != TOKEN_STRING || token.text.size != 2 * sizeof *listing || !text_is_hex(token.text) ||
        !digits_take(&token.text, 16, listing))
        (void)parser_refuse(parser);
}

static void take_shard(struct document_parser *parser, struct document *document)
{
    static const struct document_key keys[] = {
        {"index", "a count"},
        {"count", "a count"},
        {"range_bytes", "a count"},
        {"total_only", "true or false"},
        {"listing", "16 hexadecimal digits"},
    };
    struct shard *shard = &document->heading.shard;
    uint64_t *numbers[] = {&shard->index, &shard->count, &shard->range_bytes};
    struct key_walk walk = KEY_WALK(keys);
    (void)parser_open(parser, TOKEN_MAP);
    for (int key; (key = parser_next_key(parser, &walk)) >= 0;) {
        if ((size_t)key < LENGTH_OF(numbers))
            (void)parser_take_count(parser, numbers[key]);
        else if ((size_t)key == LENGTH_OF(numbers))
            (void)parser_take_boolean(parser, &document->heading.total_only);
        else
            take_listing(parser, &document->summary.listing);
    }
    document->summary.is_shard = true;
    if (parser_require(parser, &walk, BIT(LENGTH_OF(keys)) - 1) &&
        (shard->index >= shard->count || shard->count > QUERY_MAX_SHARDS))
        (void)parser_fail(parser, "there is no shard %" PRIu64 "/%" PRIu64, shard->index, shard->count);
}

/* They are shown as they are, so those of a hostile document are made safe here. */
static void take_warnings(struct document_parser *parser, struct string_list *warnings)
{
    struct string_list stated = {0};
    struct buffer line = {0};
    (void)parser_take_texts(parser, &stated);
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

static bool take_body_key(struct reading *reading, int key)
{
    struct document_parser *parser = &reading->parser;
    struct document *document = reading->document;
    struct summary *summary = &document->summary;
    if (key == TOTAL || key == OTHER)
        (void)parser_take_values(parser, key == TOTAL ? &summary->total : &reading->other);
    else if (key == STATUSES)
        take_statuses(parser, summary->statuses);
    else if (key == FILES)
        lists_take_rows(parser, document, reading->settings->drops_complete_rows, &reading->listed);
    else if (key == COMPLETE)
        (void)parser_take_boolean(parser, &reading->is_complete);
    else if (key == GROUPS && parser->schema->key_count && (reading->settings->query || !summary->has_state))
        lists_take_groups(parser, document);
    else if (key == GROUP_COUNT)
        (void)parser_take_count(parser, &reading->group_count);
    else if (key == EXAMPLES)
        lists_take_examples(parser, document);
    else if (key == SHARD)
        take_shard(parser, document);
    else if (key == STATE)
        summary->has_state = parser_take_state(parser, &document->state_format, &summary->state);
    else if (key == WARNINGS)
        take_warnings(parser, &summary->warnings);
    else if (key == UNKNOWN_FIELDS)
        (void)parser_take_texts(parser, &summary->unknown_fields);
    else
        parser_skip(parser, NULL);
    return !parser->failed;
}

static void take_early_keys(struct reading *reading)
{
    struct document_parser *parser = &reading->parser;
    struct token_source *source = parser->source;
    struct key_walk walk = KEY_WALK(top_keys);
    if (reading->early.recorded.failed)
        (void)parser_fail_no_memory(parser);
    token_tape_rewind(&reading->early);
    parser->source = &reading->early.source;
    for (int key; (key = parser_next_key(parser, &walk)) >= 0 && take_body_key(reading, key);)
        continue;
    parser->source = source;
    token_tape_fini(&reading->early);
}

static void take_keys(struct reading *reading)
{
    struct document_parser *parser = &reading->parser;
    (void)parser_next_map(parser, &reading->walk);
    for (int key; (key = parser_next_key(parser, &reading->walk)) >= 0;) {
        if (key < TOTAL) {
            take_heading_key(reading, key);
        } else if (parser->schema) {
            (void)take_body_key(reading, key);
        } else {
            token_tape_add(&reading->early,
                           (struct document_token){TOKEN_STRING, bytes_of(parser->key->name)});
            parser_skip(parser, &reading->early);
        }
        if (!parser->schema && !(heading_keys(reading) & ~reading->walk.seen) && make_heading(reading))
            take_early_keys(reading);
    }
    (void)parser_require(parser, &reading->walk,
                         heading_keys(reading) | BIT(TOTAL) | BIT(STATUSES) | BIT(FILES) | BIT(COMPLETE));
}

static bool check_shard(struct reading *reading)
{
    struct document_parser *parser = &reading->parser;
    const struct document *document = reading->document;
    const struct query *asked = reading->settings->query;
    const struct shard *shard = &document->heading.shard;
    if (asked && (document->summary.is_shard != (asked->shard.count > 0) ||
                  shard->count != asked->shard.count || shard->index != asked->shard.index))
        return parser_fail(parser, "it is of another shard");
    if (!document->summary.is_shard || !reading->listed.lacking)
        return true;
    parser->key = reading->listed.lacking;
    (void)parser_refuse(parser);
    parser_name_place(parser, "row", reading->listed.first_unplaced);
    return false;
}

/* Rows that are not complete are always listed; the others only without --total. A whole run does not say
 * whether it had that option, so the rows that are missing tell. */
static bool check_statuses(struct reading *reading)
{
    struct heading *heading = &reading->document->heading;
    const uint64_t *listed = reading->listed.statuses, *stated = reading->document->summary.statuses;
    if (!heading->shard.count && !reading->settings->query)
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
    const struct document *document = reading->document;
    const struct schema *schema = &document->heading.schema;
    for (size_t i = 0; i < schema->measure_count && (schema->version == 1 || reading->is_complete); i++) {
        if (measure_has_field(schema->measures[i].kind))
            continue;
        uint64_t total = values_get(&document->summary.total, schema, i).count;
        if (document->heading.total_only ? reading->listed.sums[i] > total : reading->listed.sums[i] != total)
            return parser_fail(&reading->parser, "its rows do not add up to its total for \"%s\"",
                               excerpt_of(schema->labels[i]).text);
    }
    return true;
}

static bool check_complete(struct reading *reading)
{
    const struct summary *summary = &reading->document->summary;
    if (summary->unknown_fields.count > summary->warnings.count)
        return parser_fail(&reading->parser, "\"warnings\" does not explain \"unknown_fields\"");
    return reading->is_complete == summary_is_complete(summary) ||
           parser_fail(&reading->parser, "\"complete\" does not agree with \"statuses\"");
}

static bool check_state(struct reading *reading)
{
    struct heading *heading = &reading->document->heading;
    const struct summary *summary = &reading->document->summary;
    if (!reading->settings->query)
        heading->is_mergeable = summary->has_state && !summary->is_shard;
    bool needs_state = heading->schema.version > 1 && (summary->is_shard || heading->is_mergeable);
    return parser_require(&reading->parser, &reading->walk, needs_state ? BIT(STATE) : 0);
}

static bool check_groups(struct reading *reading)
{
    struct document_parser *parser = &reading->parser;
    const struct heading *heading = &reading->document->heading;
    const struct summary *summary = &reading->document->summary;
    bool has_top = heading->schema.top > 0;
    if (!summary->table)
        return heading->schema.key_count == 0 || heading->is_mergeable ||
               (summary->is_shard && !reading->settings->query) ||
               parser_require(parser, &reading->walk, BIT(GROUPS));
    if (!parser_require(parser, &reading->walk, BIT(GROUP_COUNT) | (has_top ? BIT(OTHER) : 0)))
        return false;
    size_t shown = table_row_count(summary->table);
    if (has_top ? shown > reading->group_count : shown != reading->group_count)
        return parser_fail(parser, "it lists %zu groups, but \"group_count\" says %" PRIu64, shown,
                           reading->group_count);
    return table_store_end(summary->table, reading->group_count, has_top ? &reading->other : NULL) ||
           parser_fail_no_memory(parser);
}

static void explain(const struct reading *reading, struct error *error)
{
    const struct token_source *source = reading->parser.source;
    const char *cause = source->failed ? source->error.text : reading->parser.cause.text;
    uint64_t version = reading->stated.version;
    if (reading->parser.is_out_of_memory || source->is_out_of_memory)
        error_write(error, "it needs more memory than is left; raise --max-memory");
    else if (version && !has_known_version(reading))
        error_write(error, "the result has format version %" PRIu64 ", which needs a newer hayrake", version);
    else if (reading->settings->query)
        error_write(error, "not a valid result of this query: %s", cause);
    else if (source->failed)
        error_write(error, "%s", cause);
    else if (version == 0)
        error_write(error, "not a Hayrake result: %s", cause);
    else
        error_write(error, "not a valid result of format version %" PRIu64 ": %s", version, cause);
}

static struct document *allocate(struct error *error)
{
    struct document *document = calloc(1, sizeof *document);
    if (document)
        query_init(&document->stated_query);
    else
        (void)error_no_memory(error);
    return document;
}

struct document *document_new_empty(const struct query *query, struct error *error)
{
    struct document *document = allocate(error);
    if (document && heading_init(&document->heading, query) &&
        summary_init(&document->summary, &document->heading, NULL)) {
        summary_finish(&document->summary);
        return document;
    }
    document_free(document);
    (void)error_no_memory(error);
    return NULL;
}

struct document *document_read(struct token_source *source, const struct document_settings *settings,
                               struct error *error)
{
    struct document *document = allocate(error);
    if (!document)
        return NULL;
    struct reading reading = {
        {source, .memory = &document->memory}, settings, document, .walk = KEY_WALK(top_keys)};
    take_keys(&reading);
    /* Broken syntax explains more than what it leads to. */
    while (source->next(source).type != TOKEN_NONE)
        continue;
    bool good = !source->failed && !reading.parser.failed && check_shard(&reading) &&
                check_statuses(&reading) && check_totals(&reading) && check_complete(&reading) &&
                check_state(&reading) && check_groups(&reading);
    if (!good)
        explain(&reading, error);
    parser_fini(&reading.parser);
    stated_heading_fini(&reading.stated);
    token_tape_fini(&reading.early);
    free(reading.listed.sums);
    values_fini(&reading.other);
    if (good)
        return document;
    document_free(document);
    return NULL;
}

struct document_rows document_take_rows(struct document *document)
{
    struct document_rows rows = document->rows;
    document->rows = (struct document_rows){0};
    return rows;
}

void document_rows_fini(struct document_rows *rows)
{
    for (size_t i = 0; i < rows->count; i++)
        free(rows->items[i]);
    free((void *)rows->items);
    reservation_release(&rows->memory);
}

void document_free(struct document *document)
{
    if (!document)
        return;
    document_rows_fini(&document->rows);
    summary_fini(&document->summary);
    heading_fini(&document->heading);
    query_fini(&document->stated_query);
    reservation_release(&document->memory);
    free(document);
}
