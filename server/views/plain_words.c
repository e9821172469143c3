/* Runs on any thread. */
#include "server/views/plain_words.h"

#include <inttypes.h>

#include "server/layouts/syntax/words.h"
#include "server/views/timeline.h"

#define MAX_TITLE_MEASURES 3
#define PPM_PER_PERCENT (MEASURE_PPM / 100)

bool name_has_word(struct bytes name, const char *words)
{
    for (size_t start = 0, end = 0; start < name.size; start = end + (end == start)) {
        /* A word ends at punctuation, or where a capital follows a small letter. */
        for (end = start; end < name.size && ascii_is_letter(name.data[end]); end++) {
            if (end > start && ascii_is_upper(name.data[end]) && !ascii_is_upper(name.data[end - 1]))
                break;
        }
        if (is_among_words(bytes_after(bytes_first(name, end), start), words))
            return true;
    }
    return false;
}

void plain_add_field(struct buffer *out, struct bytes name)
{
    bool is_built_in = is_among_words(
        name, "_time _level _file _pattern _server _template _route _exception _namespace _pod _container");
    buffer_add_text(out, excerpt_of(bytes_after(name, is_built_in)).text);
}

static void add_percentile(struct buffer *out, uint32_t ppm)
{
    static const char *const endings[] = {"th", "st", "nd", "rd"};
    uint32_t percent = ppm / PPM_PER_PERCENT;
    bool is_regular = ppm % PPM_PER_PERCENT || percent % 10 > 3 || percent / 10 == 1;
    if (ppm == MEASURE_PPM / 2)
        buffer_add_text(out, "median of ");
    else
        buffer_printf(out, "%g%s percentile of ", 100.0 * ppm / MEASURE_PPM,
                      endings[is_regular ? 0 : percent % 10]);
}

static void add_matches(struct buffer *out, const struct match_options *match, const struct measure *measure)
{
    bool is_any = measure->kind == MEASURE_ANY;
    if (match->occurrences && !is_any)
        buffer_add_text(out, "occurrences of ");
    else
        buffer_printf(out, "lines %smatching ", match->invert_match ? "not " : "");
    if (is_any)
        buffer_add_text(out, "any pattern");
    else
        buffer_printf(out, "“%s”", excerpt_of(measure->pattern).text);
}

void plain_add_measure(struct buffer *out, const struct schema *schema, size_t measure, bool is_first)
{
    static const char *const leads[MEASURE_FORMULA] = {[MEASURE_DISTINCT] = "distinct values of ",
                                                       [MEASURE_SUM] = "total ",
                                                       [MEASURE_MEAN] = "average ",
                                                       [MEASURE_MIN] = "lowest ",
                                                       [MEASURE_MAX] = "highest "};
    const struct measure *of = &schema->measures[measure];
    size_t start = out->size;
    if (of->kind == MEASURE_MATCH || of->kind == MEASURE_ANY)
        add_matches(out, &schema->query->match, of);
    else if (of->kind == MEASURE_BYTE)
        buffer_printf(out, "bytes equal to %d", of->byte);
    else if (!measure_has_field(of->kind))
        text_add_escaped(out, schema->labels[measure]);
    else if (of->kind == MEASURE_PERCENTILE)
        add_percentile(out, of->percentile_ppm);
    else if (schema_type_of(schema, measure) == VALUE_TIME)
        buffer_add_text(out, of->kind == MEASURE_MIN ? "earliest " : "latest ");
    else
        buffer_add_text(out, leads[of->kind]);
    if (measure_has_field(of->kind))
        plain_add_field(out, of->field);
    if (is_first && of->kind != MEASURE_FORMULA && out->size > start && ascii_is_letter(out->data[start]))
        out->data[start] -= 'a' - 'A';
}

/* What goes before an item of "a, b and c". */
static const char *joint(size_t place, size_t count)
{
    return place == 0 ? "" : place + 1 < count ? ", " : " and ";
}

void plain_add_keys(struct buffer *out, const struct schema *schema)
{
    size_t first = schema->has_periods;
    for (size_t i = first; i < schema->key_count; i++) {
        buffer_add_text(out, i == first ? " by " : joint(i - first, schema->key_count - first));
        plain_add_field(out, schema->keys[i]);
    }
}

void plain_add_period(struct buffer *out, struct period period)
{
    static const struct {
        const char *name;
        struct period length;
    } units[] = {{"year", {.months = 12}},         {"month", {.months = 1}},
                 {"week", {.seconds = 7 * DAY_S}}, {"day", {.seconds = DAY_S}},
                 {"hour", {.seconds = HOUR_S}},    {"minute", {.seconds = MINUTE_S}},
                 {"second", {.seconds = 1}}};
    for (size_t i = 0; i < LENGTH_OF(units); i++) {
        int64_t count = period_count_in(period, units[i].length);
        if (count == 1)
            buffer_add_text(out, units[i].name);
        else if (count > 1)
            buffer_printf(out, "%" PRId64 " %ss", count, units[i].name);
        if (count > 0)
            return;
    }
}

void plain_add_interval(struct buffer *out, struct period period, bool adds_up)
{
    buffer_add_text(out, adds_up ? " per " : " in each ");
    plain_add_period(out, period);
}

void plain_add_time(struct buffer *out, int64_t time_ns, const struct zone *zone)
{
    const struct timeline clock = {zone, .period.seconds = time_ns % (MINUTE_S * SECOND_NS) ? 1 : MINUTE_S};
    buffer_add_text(out, timeline_text_of(&clock, time_ns).text);
}

static void add_measures(struct buffer *out, const struct schema *schema)
{
    size_t count = schema->measure_count, named = count > MAX_TITLE_MEASURES ? MAX_TITLE_MEASURES - 1 : count;
    for (size_t i = 0; i < named; i++) {
        buffer_add_text(out, joint(i, count));
        plain_add_measure(out, schema, i, i == 0);
    }
    if (named < count)
        buffer_printf(out, " and %zu more measures", count - named);
}

/* Whether it has no groups, and no measure but the number of events. */
static bool only_counts_events(const struct schema *schema)
{
    return schema->key_count == 0 && schema->measure_count <= 1 &&
           (schema->measure_count == 0 || schema->measures->kind == MEASURE_EVENTS);
}

static void add_title_of_events(struct buffer *out, const struct query *query)
{
    const struct example_options *examples = &query->events.examples;
    FOR_EACH_EXPRESSION (expression, query) {
        if (expression->role == ROLE_EXPLAIN) {
            buffer_printf(out, "What sets events with %s apart", excerpt_of(expression->source).text);
            return;
        }
    }
    buffer_add_text(out, query->events.has_facets ? "What is in the events"
                         : examples->first        ? "The earliest events"
                         : examples->last         ? "The latest events"
                                                  : "Events");
}

void plain_add_title(struct buffer *out, const struct schema *schema, const struct table *table)
{
    if (schema->lists_fields) {
        buffer_add_text(out, "The fields of each file");
    } else if (only_counts_events(schema)) {
        add_title_of_events(out, schema->query);
    } else {
        add_measures(out, schema);
        if (schema->has_periods && table)
            plain_add_interval(out, table->period, schema_adds_up(schema, 0));
        plain_add_keys(out, schema);
    }
}
