/* Checks the options of examples, facets and explanations against the others. Runs on the thread that owns
 * the query. */
#include "proto/query/query.h"

bool query_orders_events(const struct query *query)
{
    const struct example_options *examples = &query->events.examples;
    return examples->first || examples->last;
}

bool query_lists_events(const struct query *query)
{
    const struct example_options *examples = &query->events.examples;
    return query_orders_events(query) || examples->show || examples->tails;
}

bool query_seeks_suspects(const struct query *query)
{
    return query_has_role(query, ROLE_EXPLAIN) && !query_has_role(query, ROLE_SUSPECT);
}

/* A pattern only chooses events. */
static bool has_measure(const struct query *query)
{
    for (size_t i = 0; i < query->keys.count; i++) {
        if (query->measures[i].kind != MEASURE_MATCH)
            return true;
    }
    return false;
}

/* The first option that asks for a count of the chosen events, or NULL. */
static const char *counting_option(const struct query *query)
{
    const struct event_options *events = &query->events;
    return has_measure(query)                    ? "a measure"
           : events->by.count                    ? "--by"
           : events->every                       ? "--every"
           : events->has_facets                  ? "--facets"
           : query_has_role(query, ROLE_EXPLAIN) ? "--explain"
           : query_has_role(query, ROLE_FAIL_IF) ? "--fail-if"
           : query->wants_pattern                ? "-c (--count)"
           : query->match.occurrences            ? "-o (--occurrences)"
                                                 : NULL;
}

static bool check_tail(const struct query *query, struct error *error)
{
    const struct example_options *examples = &query->events.examples;
    if (counting_option(query))
        return error_set(error, "--tail lists events, so it cannot go with %s; --watch repeats a count",
                         counting_option(query));
    const char *other = examples->first                                      ? "--first"
                        : examples->show && examples->show != QUERY_SHOW_ALL ? "--show N"
                        : examples->context                                  ? "--context"
                        : query->events.until                                ? "--until"
                        : query->shard.count                                 ? "--shard"
                        : query->members.count                               ? "--member"
                                                                             : NULL;
    if (other)
        return error_set(error, "--tail cannot go with %s", other);
    return (query->format != FORMAT_JSON && query->format != FORMAT_HTML) ||
           error_set(error, "--tail has no end, so its --format is text, jsonl or csv");
}

static bool check_listing(const struct query *query, struct error *error)
{
    const struct example_options *examples = &query->events.examples;
    if ((examples->show > 0) + (examples->first > 0) + (examples->last > 0 || examples->skips_old) > 1)
        return error_set(error, "--show, --first and --last cannot go together");
    if (examples->skips_old && !examples->tails)
        return error_set(error, "--last 0 lists nothing; it goes with --tail");
    const char *needy = examples->context          ? "--context"
                        : examples->columns.count  ? "--columns"
                        : examples->counts_nothing ? "--no-count"
                        : examples->has_levels     ? "--with-levels"
                                                   : NULL;
    if (needy && !query_lists_events(query))
        return error_set(error, "%s needs events to list; give --first N, --last N or --show all", needy);
    if (examples->counts_nothing && counting_option(query))
        return error_set(error, "--no-count cannot go with %s", counting_option(query));
    bool is_table = query->format == FORMAT_CSV || (query->format == FORMAT_TEXT && examples->columns.count);
    if (examples->context && is_table)
        return error_set(error, "a table has no place for --context; give --format jsonl");
    if (examples->show != QUERY_SHOW_ALL &&
        (examples->show | examples->first | examples->last) * examples->context > QUERY_MAX_NEIGHBOURS)
        return error_set(error, "the number of events times --context is above the limit of %d",
                         QUERY_MAX_NEIGHBOURS);
    return !examples->tails || check_tail(query, error);
}

static bool check_explain(const struct query *query, struct error *error)
{
    size_t explained = query_count_role(query, ROLE_EXPLAIN),
           suspects = query_count_role(query, ROLE_SUSPECT);
    if (explained > 1)
        return error_set(error, "--explain is given twice; join the conditions with 'and' or 'or'");
    if (suspects > 0 && explained == 0)
        return error_set(error, "--suspect needs --explain");
    if (query->events.pass != PASS_ANY &&
        (explained == 0 ||
         (query->events.pass == PASS_FIRST ? suspects > 0 || !query->is_mergeable : suspects == 0)))
        return error_set(error,
                         "--pass first needs --explain and --mergeable, and --pass second needs --suspect");
    if (suspects > QUERY_MAX_SUSPECTS)
        return error_set(error, "more suspects than the limit of %d", QUERY_MAX_SUSPECTS);
    return !query_seeks_suspects(query) || query->shard.count == 0 ||
           error_set(error, "--explain reads the files twice, which a shard cannot; run it on a part of them "
                            "first, and give the shards each finding's filter with --suspect");
}

/* Its events are the result, where those of --show N only go with a count. */
static bool is_listing(const struct query *query)
{
    const struct example_options *examples = &query->events.examples;
    return examples->tails || query_orders_events(query) || examples->show == QUERY_SHOW_ALL;
}

static bool check_one_table(const struct query *query, struct error *error)
{
    const struct event_options *events = &query->events;
    int insights = events->has_facets + query_has_role(query, ROLE_EXPLAIN);
    bool has_another = insights > 1 || events->by.count || events->every || query_lists_events(query);
    if (query->format == FORMAT_CSV && is_listing(query) &&
        (has_measure(query) || events->by.count || events->every))
        return error_set(error,
                         "csv holds one table, so it cannot have events and counts; give --format json");
    return !(insights && has_another && (query->format == FORMAT_CSV || query->format == FORMAT_JSONL)) ||
           error_set(error, "csv and jsonl hold one table, so facets or findings must come alone; give "
                            "--format json");
}

bool query_settle_examples(struct query *query, struct error *error)
{
    struct example_options *examples = &query->events.examples;
    if (!check_listing(query, error) || !check_explain(query, error) || !check_one_table(query, error))
        return false;
    if (query->format == FORMAT_PROMETHEUS &&
        (is_listing(query) || examples->counts_nothing || query->events.has_facets ||
         query_has_role(query, ROLE_EXPLAIN)))
        return error_set(error, "--format prometheus has no place for events, facets or findings");
    if (examples->tails && !examples->show && !examples->last && !examples->skips_old)
        examples->last = QUERY_DEFAULT_TAIL;
    bool shows_no_count = query->format == FORMAT_TEXT || query->format == FORMAT_CSV ||
                          query->format == FORMAT_JSONL || examples->tails ||
                          (query->events.sorted && query_orders_events(query));
    examples->counts_nothing |= is_listing(query) && shows_no_count && !counting_option(query);
    return true;
}
