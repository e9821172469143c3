/* Settles a query's zone, window and period. Runs on the thread that owns the query. */
#include "proto/query/query.h"

#include <stdlib.h>

#include "proto/time/time_text.h"

#define MILLISECOND_NS (SECOND_NS / 1000)

static bool is_time_field(struct bytes field)
{
    return bytes_equal(field, bytes_of("_time"));
}

static bool is_one_of_calls(const struct term *term, const char *const *names)
{
    while (*names && !term_calls(term, *names))
        names++;
    return *names != NULL;
}

static bool expression_needs_times(const struct expression *expression)
{
    static const char *const readers[] = {"first", "last", "hour", "weekday", NULL};
    FOR_EACH_TERM (term, expression) {
        if (is_one_of_calls(term, readers))
            return true;
    }
    return false;
}

static bool needs_times(const struct query *query)
{
    const struct event_options *events = &query->events;
    bool is_needed = events->since || events->until || events->every || events->lists_fields ||
                     query_groups_by(query, "_time") || query_names_field(query, "_time") ||
                     (query_orders_events(query) && !events->examples.tails);
    for (size_t i = 0; i < query->keys.count; i++)
        is_needed |= measure_has_field(query->measures[i].kind) && is_time_field(query->measures[i].field);
    for (size_t i = 0; i < events->where.count; i++)
        is_needed |= is_time_field(events->conditions[i].field);
    FOR_EACH_EXPRESSION (expression, query)
        is_needed |= expression_needs_times(expression);
    return is_needed;
}

static bool set_text(char **text, const char *value, struct error *error)
{
    free(*text);
    *text = strdup(value);
    return *text || error_no_memory(error);
}

static bool keep_given(char **given, const char *text, struct error *error)
{
    return *given || !text || set_text(given, text, error);
}

static bool settle_zone(struct query *query, struct error *error)
{
    struct query_times *times = &query->times;
    const char *given = query->events.tz;
    if (times->zone)
        return true;
    bool is_local = !given && times->are_read;
    times->zone = is_local ? zone_new_local(error) : zone_new(bytes_of(given ? given : "UTC"), error);
    if (!times->zone)
        return false;
    return (!given && !times->are_read) || set_text(&query->events.tz, zone_name(times->zone), error);
}

/* One end of the window. */
struct bound {
    const char *option, *given;
    char **text;
    int64_t *time_ns;
    bool is_age;
};

static bool settle_bound(const struct query *query, struct bound *bound, int64_t after_ns,
                         struct error *error)
{
    const struct query_times *times = &query->times;
    struct error cause;
    if (!bound->given)
        return true;
    if (!time_argument_parse(bytes_of(bound->given), times->zone, times->now_ns, after_ns, bound->time_ns,
                             &bound->is_age, &cause))
        return error_set(error, "%s: %s", bound->option, cause.text);
    struct time_text absolute = time_text_of(*bound->time_ns, times->zone);
    if (bound->is_age && query->shard.count > 1)
        return error_set(error,
                         "shards start at different moments, so with '%s %s' they could not be merged; give "
                         "them all one time, such as '%s %s'",
                         bound->option, excerpt_of(bytes_of(bound->given)).text, bound->option,
                         absolute.text);
    return set_text(bound->text, absolute.text, error);
}

/* `*end_ns` is where the window is known to end, or TIME_NONE. An age reaches up to the present. */
static bool settle_window(struct query *query, int64_t *end_ns, struct error *error)
{
    struct query_times *times = &query->times;
    struct event_options *events = &query->events;
    struct bound since = {"--since", times->given_since, &events->since, &times->since_ns, false};
    struct bound until = {"--until", times->given_until, &events->until, &times->until_ns, false};
    times->since_ns = INT64_MIN;
    times->until_ns = INT64_MAX;
    times->has_window = since.given || until.given;
    if (!settle_bound(query, &since, INT64_MIN, error) ||
        !settle_bound(query, &until, times->since_ns, error))
        return false;
    *end_ns = until.given ? times->until_ns : since.is_age ? times->now_ns : TIME_NONE;
    return times->since_ns < times->until_ns ||
           error_set(error, "the window is empty: --since %s is not before --until %s", events->since,
                     events->until);
}

static bool settle_period(struct query *query, int64_t end_ns, struct error *error)
{
    struct query_times *times = &query->times;
    struct error cause;
    if (!times->given_every)
        return true;
    if (!period_parse(bytes_of(times->given_every), &times->period, &cause))
        return error_set(error, "--every: %s", cause.text);
    if (times->period.is_auto && times->given_since && end_ns > times->since_ns)
        times->period = period_choose(times->zone, times->since_ns, end_ns - 1);
    return set_text(&query->events.every, period_text_of(times->period).text, error);
}

static bool settle_slack(struct query *query, struct error *error)
{
    const char *given = query->events.sorted;
    int64_t slack_s = QUERY_DEFAULT_SLACK_S;
    if (!given)
        return true;
    if (strcmp(given, "0") == 0)
        slack_s = 0;
    else if (given[0] && !duration_parse(bytes_of(given), &slack_s))
        return error_set(error, "--sorted: '%s' is not a length of time, such as 30s or 2h",
                         excerpt_of(bytes_of(given)).text);
    query->times.is_sorted =
        query->times.has_window || (query_orders_events(query) && query->events.examples.counts_nothing);
    query->times.slack_ns = slack_s * SECOND_NS;
    return set_text(&query->events.sorted,
                    slack_s ? period_text_of((struct period){.seconds = slack_s}).text : "0s", error);
}

/* Follows names, and the calls that pass a time on. The count of steps ends a circle of names. A measure has
 * no name in an expression about an event. */
static bool comes_from_time(const struct query *query, const struct term *term, bool is_of_group)
{
    static const char *const keepers[] = {"min", "max", "first", "last", "coalesce", "+", "-", NULL};
    static const char *const of_events[] = {"min", "max", "first", "last", NULL};
    for (size_t steps = 0; term && steps < EXPRESSION_MAX_DEPTH; steps++) {
        if (term->kind != TERM_NAME) {
            is_of_group &= !is_one_of_calls(term, of_events);
            bool is_choice = term_calls(term, "if") && term->arguments;
            term = is_choice                        ? term->arguments->next
                   : is_one_of_calls(term, keepers) ? term->arguments
                                                    : NULL;
            continue;
        }
        struct bytes name = term->text;
        (void)(bytes_take_prefix(&name, "min:") || bytes_take_prefix(&name, "max:"));
        if (is_time_field(name))
            return true;
        const struct expression *measure =
                                    is_of_group ? query_find_definition(query, ROLE_MEASURE, name) : NULL,
                                *definition =
                                    measure ? measure : query_find_definition(query, ROLE_LET, name);
        is_of_group = measure != NULL;
        term = definition ? definition->root : NULL;
    }
    return false;
}

static bool settle_time_term(struct query *query, struct term *term, struct error *error)
{
    struct query_times *times = &query->times;
    bool is_age;
    int64_t earlier_ns;
    if (!time_argument_parse(term->text, times->zone, times->now_ns - 400 * DAY_S * SECOND_NS, INT64_MIN,
                             &earlier_ns, &is_age, error))
        earlier_ns = TIME_NONE;
    if (!time_argument_parse(term->text, times->zone, times->now_ns, INT64_MIN, &term->time_ns, &is_age,
                             error))
        return false;
    term->is_time = true;
    times->has_moving_times |= earlier_ns != term->time_ns;
    return !is_age || query->shard.count <= 1 ||
           error_set(error,
                     "shards start at different moments, so they could not be merged; give them all one "
                     "time, such as \"%s\"",
                     time_text_of(term->time_ns, times->zone).text);
}

/* A text is a time where it is compared with one. */
static bool settle_compared_times(struct query *query, const struct expression *expression,
                                  const struct term *call, struct error *error)
{
    if (!term_is_comparison(call) && !term_calls(call, "in") && !term_calls(call, "between"))
        return true;
    bool is_of_group = role_is_of_groups(expression->role);
    if (!comes_from_time(query, call->arguments, is_of_group) &&
        !comes_from_time(query, call->arguments->next, is_of_group))
        return true;
    for (struct term *term = call->arguments; term; term = term->next) {
        if (term->kind == TERM_TEXT && !settle_time_term(query, term, error))
            return expression_blame(expression, term, error);
    }
    return true;
}

static bool settle_expressions(struct query *query, struct error *error)
{
    FOR_EACH_EXPRESSION (expression, query) {
        FOR_EACH_TERM (term, expression) {
            if (query->times.are_needed && !settle_compared_times(query, expression, term, error))
                return false;
        }
    }
    return true;
}

bool query_settle_times(struct query *query, int64_t now_ns, struct error *error)
{
    struct query_times *times = &query->times;
    const struct event_options *events = &query->events;
    int64_t end_ns;
    times->are_needed = needs_times(query);
    times->are_read = times->are_needed || events->examples.tails;
    times->now_ns = now_ns - now_ns % MILLISECOND_NS;
    return keep_given(&times->given_since, events->since, error) &&
           keep_given(&times->given_until, events->until, error) &&
           keep_given(&times->given_every, events->every, error) && settle_zone(query, error) &&
           settle_window(query, &end_ns, error) && settle_period(query, end_ns, error) &&
           settle_slack(query, error) && settle_expressions(query, error) &&
           (!events->time_format || time_format_check(events->time_format, error));
}

void query_times_fini(struct query_times *times)
{
    zone_free(times->zone);
    free(times->given_since);
    free(times->given_until);
    free(times->given_every);
    *times = (struct query_times){0};
}
