/* The wording of the warnings about events. Runs on the thread that holds the tally. */
#include "server/measure/event_warnings.h"

#include <stdio.h>

#include "proto/base/text.h"
#include "proto/query/condition.h"

#define WORDING_BYTES 300

static const struct warning_kind outside_of_time = {
    "event has no time that can be read, so it is in no window or period",
    "events have no time that can be read, so they are in no window or period",
    "see --time-field and --time-format",
};
static const struct warning_kind timeless = {
    "event has no time that can be read",
    "events have no time that can be read",
    "see --time-field and --time-format",
};
static const struct warning_kind repeated_time = {
    "event has a local time that occurs twice, and was taken as the earlier",
    "events have a local time that occurs twice, and were taken as the earlier",
    "see --tz",
};
static const struct warning_kind doubtful_point = {
    "number has three digits after a point, which was read as a decimal mark and not as thousands",
    "numbers have three digits after a point, which was read as a decimal mark and not as thousands",
    "if it separates thousands, save the file without digit groups",
};

static const struct warning_kind crowded = {
    "event takes in later lines that have no time, but look like entries of their own",
    "events take in later lines that have no time, but look like entries of their own",
    "--layout lines makes each line an event",
};

static const struct warning_kind json_document = {
    "it is a JSON document, and not one object to a line, so its objects are not read as events",
    NULL,
    "jq -c '.[]' converts an array, and jq -c . other documents",
};

static const struct warning_kind total_row = {
    "row looks like a total of other rows, and was counted with them",
    "rows look like totals of other rows, and were counted with them",
    "a condition such as --where '1!=Total' leaves a row out",
};

static const struct warning_kind doubtful_level = {
    "event has a number for a level, read as pino's or syslog's and not as Python's",
    "events have numbers for levels, read as pino's or syslog's and not as Python's",
    "40 is warn for pino and error for Python, so for a Python log use the field itself, as in --where "
    "'level>=40'",
};

static const struct warning_kind journal_levels = {
    "a journal is read without its PRIORITY, so _level comes from the messages alone",
    NULL,
    "to count by priority, pipe in journalctl -o json",
};

static void raise_kind(struct stage *stage, const struct warning_kind *kind, struct field_sighting *sighting)
{
    warnings_raise(aggregate_warnings(stage->aggregate), kind, sighting->count, sighting->first);
    *sighting = (struct field_sighting){0};
}

static bool groups_by_content(const struct event_plan *plan)
{
    for (size_t i = 0; i < plan->key_count; i++) {
        enum field_source source = plan->fields.all[plan->keys[i]].source;
        if (source == FIELD_OF_LAYOUT || source == FIELD_OF_CAPTURE)
            return true;
    }
    return false;
}

static void raise_misfits(struct stage *stage)
{
    char one[WORDING_BYTES], many[WORDING_BYTES], fate[WORDING_BYTES];
    (void)snprintf(fate, sizeof fate, "such a line is counted with the fields that could be read%s%s",
                   stage->plan->filter.count > 0 ? ", if it passes --where" : "",
                   groups_by_content(stage->plan) ? ", and under (none) where it lacks a field of --by" : "");
    (void)snprintf(one, sizeof one, "line is not %s", stage->profile->layout->misfit);
    (void)snprintf(many, sizeof many, "lines are not %s", stage->profile->layout->misfit);
    raise_kind(stage, &(struct warning_kind){one, many, fate}, &stage->misfits);
}

static void raise_non_numbers(struct stage *stage, size_t field)
{
    char one[WORDING_BYTES], many[WORDING_BYTES];
    struct excerpt name = excerpt_of(stage->plan->fields.all[field].name);
    (void)snprintf(one, sizeof one, "value of '%s' is not a number, and was left out", name.text);
    (void)snprintf(many, sizeof many, "values of '%s' are not numbers, and were left out", name.text);
    raise_kind(stage, &(struct warning_kind){one, many, NULL}, &stage->non_numbers[field]);
}

static void refuse_times(struct stage *stage)
{
    struct buffer cause = {0};
    time_profile_explain(&stage->profile->layout->times, &cause);
    outcome_set(&stage->outcome, STATUS_UNPARSED, "%s", buffer_text(&cause));
    buffer_fini(&cause);
    stage->timeless = (struct field_sighting){0};
}

void event_warnings_raise(struct stage *stage)
{
    if (stage->misfits.count > 0)
        raise_misfits(stage);
    for (size_t field = 0; field < stage->plan->fields.count; field++) {
        if (stage->non_numbers[field].count > 0)
            raise_non_numbers(stage, field);
    }
    raise_kind(stage, &crowded, &stage->crowded);
    warnings_raise(aggregate_warnings(stage->aggregate), &json_document,
                   stage->profile->layout->is_json_document, (struct position){0});
    raise_kind(stage, &doubtful_level, &stage->doubtful_levels);
    raise_kind(stage, &total_row, &stage->total_rows);
    raise_kind(stage, &doubtful_point, &stage->doubtful_points);
    if (!stage->query->times.are_needed)
        return;
    if (stage->profile->layout->times.problem != TIME_PROBLEM_NONE)
        refuse_times(stage);
    raise_kind(stage, stage_needs_time(stage) ? &outside_of_time : &timeless, &stage->timeless);
    raise_kind(stage, &repeated_time, &stage->repeated_times);
}

static bool names_field(const struct query *query, struct bytes name)
{
    bool found = false;
    for (size_t i = 0; i < query->events.by.count; i++)
        found |= bytes_equal(query->events.by.items[i], name);
    for (size_t i = 0; i < query->keys.count; i++)
        found |= measure_has_field(query->measures[i].kind) && bytes_equal(query->measures[i].field, name);
    struct condition condition;
    struct error unused;
    for (size_t i = 0; i < query->events.where.count; i++)
        found |= condition_parse(query->events.where.items[i], &condition, &unused) &&
                 bytes_equal(condition.field, name);
    return found;
}

void event_warnings_raise_for_format(const struct query *query, const char *format, struct warnings *warnings)
{
    if (strcmp(format, "journal") == 0 && names_field(query, bytes_of("_level")))
        warnings_raise(warnings, &journal_levels, 1, (struct position){0});
}
