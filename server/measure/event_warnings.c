/* The wording of the warnings about events. Runs on the thread that holds the tally. */
#include "server/measure/event_warnings.h"

#include <stdio.h>

#include "proto/base/text.h"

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

static void raise_kind(struct stage *stage, const struct warning_kind *kind, struct field_sighting *sighting)
{
    warnings_raise(aggregate_warnings(stage->aggregate), kind, sighting->count, sighting->first);
    *sighting = (struct field_sighting){0};
}

static void raise_misfits(struct stage *stage)
{
    char one[WORDING_BYTES], many[WORDING_BYTES];
    (void)snprintf(one, sizeof one, "line is not %s", stage->profile->layout->misfit);
    (void)snprintf(many, sizeof many, "lines are not %s", stage->profile->layout->misfit);
    raise_kind(stage, &(struct warning_kind){one, many, NULL}, &stage->misfits);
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
    raise_kind(stage, &doubtful_point, &stage->doubtful_points);
    if (!stage->query->times.are_needed)
        return;
    if (stage->profile->layout->times.problem != TIME_PROBLEM_NONE)
        refuse_times(stage);
    raise_kind(stage, stage_needs_time(stage) ? &outside_of_time : &timeless, &stage->timeless);
    raise_kind(stage, &repeated_time, &stage->repeated_times);
}
