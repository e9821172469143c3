/* The wording and the weight of the warnings about events. Runs on the thread that holds the tally. */
#include "server/execute/event_warnings.h"

#include <stdio.h>

#include "proto/base/text.h"

#define WORDING_BYTES 400
#define OR_LENIENT ", or give --lenient"

static const struct warning_kind remarks[REMARK_END] = {
    [REMARK_LEVEL_NUMBER] = {"event has a number for a level, on a scale that its layout does not give",
                             "events have numbers for levels, on a scale that their layout does not give",
                             "give --level-scale, such as pino, python or syslog", WEIGHT_DOUBT},
    [REMARK_LEVEL_WORD] = {"event has a level whose word is not known",
                           "events have levels whose words are not known",
                           "test the log's own field, describe the log (--layouts)" OR_LENIENT, WEIGHT_DOUBT},
    [REMARK_CUT_VALUE] = {"event has a value that was cut at a space or a quote, but may go on",
                          "events have values that were cut at a space or a quote, but may go on",
                          "use a regex's named group, describe the log (--layouts)" OR_LENIENT, WEIGHT_DOUBT},
    [REMARK_CROWDED] = {"event takes in later lines that have no time, but look like entries of their own",
                        "events take in later lines that have no time, but look like entries of their own",
                        "--layout lines makes each line an event, and --lenient accepts them as they are",
                        WEIGHT_DOUBT},
    [REMARK_REPEATS] = {"line says that a message was repeated, and counts once",
                        "lines say that a message was repeated, and each counts once",
                        "--sum repeats tells how many messages they stand for", WEIGHT_DATA},
    [REMARK_SWALLOWED_ROWS] = {"quote takes in what look like whole rows",
                               "quotes take in what look like whole rows",
                               "give --no-quotes if a quote is plain text, or else --lenient", WEIGHT_DOUBT},
    [REMARK_NEW_HEADER] = {"header with other columns follows the first",
                           "headers with other columns follow the first",
                           "count the tables as files of their own" OR_LENIENT, WEIGHT_DOUBT},
    [REMARK_SPREAD_OBJECT] =
        {"object is spread over lines among others that are not, and each line was counted",
         "objects are spread over lines among others that are not, and each line was counted",
         "convert the file with jq -c" OR_LENIENT, WEIGHT_DOUBT},
    [REMARK_BROKEN_DOCUMENT] = {"JSON document breaks off before its end",
                                "JSON documents break off before their end",
                                "--lenient counts the events that are there", WEIGHT_DOUBT},
    [REMARK_NO_RECORDS] = {"JSON document lacks the array that holds the events",
                           "JSON documents lack the array that holds the events",
                           "--layout json counts each document, and --events-in names another array",
                           WEIGHT_DOUBT},
    [REMARK_LATE_CONTEXT] =
        {"value that belongs to many events comes after them, or is above 64 KiB, so they lack it",
         "values that belong to many events come after them, or are above 64 KiB, so they lack them",
         "--lenient counts the events without it", WEIGHT_DOUBT},
};

static const struct warning_kind outside_of_time = {
    "event has no time that can be read, so it is in no window or period",
    "events have no time that can be read, so they are in no window or period",
    "see --time-field, --time-format and --lenient", WEIGHT_DOUBT_IF_OFTEN_CHOSEN};
static const struct warning_kind timeless = {
    "event has no time that can be read", "events have no time that can be read",
    "see --time-field, --time-format and --lenient", WEIGHT_DOUBT_IF_OFTEN_CHOSEN};
static const struct warning_kind repeated_time = {
    "event has a local time that occurs twice, and was taken as the earlier",
    "events have a local time that occurs twice, and were taken as the earlier", "see --tz", WEIGHT_DATA};
static const struct warning_kind total_row = {
    "row looks like a total of other rows, and was counted with them",
    "rows look like totals of other rows, and were counted with them",
    "leave it out with a condition such as --where '1!=Total'" OR_LENIENT, WEIGHT_DOUBT};

/* Each follows "value of 'FIELD' ", or "values of 'FIELD' ". */
static const struct warning_kind numbers[NUMBER_SIGHTING_END] = {
    [NUMBER_IS_NONE] = {"is not a number, and was left out", "are not numbers, and were left out", NULL,
                        WEIGHT_DATA},
    [NUMBER_LEFT_OUT] = {"has a separator or a unit that is not understood, and was left out",
                         "have a separator or a unit that is not understood, and were left out",
                         "take the digits with a regex's named group" OR_LENIENT, WEIGHT_DOUBT},
    [NUMBER_MAY_GROUP_DIGITS] =
        {"has three digits after a point or a comma, which was read as a decimal mark and not as thousands",
         "have three digits after a point or a comma, which was read as a decimal mark and not as thousands",
         "save the file without digit groups" OR_LENIENT, WEIGHT_DOUBT},
    [NUMBER_HAS_LONE_M] = {"ends in m, which was read as minutes but may be another unit",
                           "end in m, which was read as minutes but may be another unit",
                           "take the digits with a regex's named group" OR_LENIENT, WEIGHT_DOUBT},
    [NUMBER_HAS_NO_UNIT] = {"has no unit, and was compared with a duration as seconds",
                            "have no unit, and were compared with a duration as seconds",
                            "compare with a bare number in the log's own unit" OR_LENIENT, WEIGHT_DOUBT},
};

static void raise_kind(struct stage *stage, const struct warning_kind *kind, struct field_sighting *sighting)
{
    warnings_raise(aggregate_warnings(stage->aggregate), kind, sighting->count, sighting->first);
    *sighting = (struct field_sighting){0};
}

static void raise_once(struct stage *stage, const char *text, enum warning_weight weight)
{
    warnings_raise(aggregate_warnings(stage->aggregate),
                   &(struct warning_kind){.one = text, .weight = weight}, 1, (struct position){0});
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
    const struct layout_profile *layout = stage->profile->layout;
    char one[WORDING_BYTES], many[WORDING_BYTES], fate[WORDING_BYTES];
    (void)snprintf(fate, sizeof fate, "such a line is counted with the fields that could be read%s%s",
                   stage->plan->filter.count > 0 ? ", if it passes --where" : "",
                   groups_by_content(stage->plan) ? ", and under (none) where it lacks a field of --by" : "");
    (void)snprintf(one, sizeof one, "line is not %s", layout->traits.misfit);
    (void)snprintf(many, sizeof many, "lines are not %s", layout->traits.misfit);
    struct warning_kind kind = {one, many, fate,
                                layout->fits_nothing ? WEIGHT_DOUBT : WEIGHT_DOUBT_IF_COMMON};
    warnings_raise_suspects(aggregate_warnings(stage->aggregate), &kind, stage->misfits.count,
                            stage->whole_misfits, stage->misfits.first);
    stage->misfits = (struct field_sighting){0};
    stage->whole_misfits = 0;
}

static void raise_mixed_units(struct stage *stage, const struct field_numbers *seen, const char *name)
{
    char text[WORDING_BYTES];
    (void)snprintf(text, sizeof text,
                   "some values of '%s' are durations, and others have no unit and were read as seconds",
                   name);
    struct warning_kind kind = {text, NULL, "give --lenient if they are", WEIGHT_DOUBT_IF_MIXED};
    warnings_raise_suspects(aggregate_warnings(stage->aggregate), &kind,
                            seen->bare_count + seen->duration_count, seen->duration_count,
                            (struct position){0});
}

static void raise_numbers(struct stage *stage, size_t field)
{
    struct field_numbers *seen = &stage->numbers[field];
    struct bytes name = stage->plan->fields.all[field].name;
    for (size_t i = 0; i < NUMBER_SIGHTING_END; i++) {
        if (seen->sightings[i].count == 0)
            continue;
        char one[WORDING_BYTES], many[WORDING_BYTES];
        (void)snprintf(one, sizeof one, "value of '%s' %s", excerpt_of(name).text, numbers[i].one);
        (void)snprintf(many, sizeof many, "values of '%s' %s", excerpt_of(name).text, numbers[i].many);
        raise_kind(stage, &(struct warning_kind){one, many, numbers[i].advice, numbers[i].weight},
                   &seen->sightings[i]);
    }
    if (!seen->unit_ns && seen->bare_count + seen->duration_count > 0)
        raise_mixed_units(stage, seen, excerpt_of(name).text);
    seen->bare_count = seen->duration_count = 0;
}

static void raise_inner_events(struct stage *stage)
{
    char text[WORDING_BYTES + sizeof(struct excerpt)];
    (void)snprintf(text, sizeof text,
                   "its events may be the members of an array, but each document was counted as one; give "
                   "--events-in '%s', or else --layout json",
                   excerpt_of(bytes_of(stage->profile->layout->inner_events)).text);
    raise_once(stage, text, WEIGHT_DOUBT);
}

static void raise_times(struct stage *stage)
{
    const struct time_profile *times = &stage->profile->layout->times;
    stage->has_unclear_time = false;
    if (times->problem != TIME_PROBLEM_NONE) {
        struct buffer cause = {0};
        time_profile_explain(times, &cause);
        raise_once(stage, buffer_text(&cause), WEIGHT_DOUBT);
        buffer_fini(&cause);
    } else {
        warnings_raise_suspects(aggregate_warnings(stage->aggregate),
                                stage_needs_time(stage) ? &outside_of_time : &timeless, stage->timeless.count,
                                stage->whole_timeless, stage->timeless.first);
    }
    stage->timeless = (struct field_sighting){0};
    stage->whole_timeless = 0;
    raise_kind(stage, &repeated_time, &stage->repeated_times);
}

static void note_reading(struct stage *stage)
{
    const struct layout_traits *traits = &stage->profile->layout->traits;
    struct row_reading *reading = aggregate_reading(stage->aggregate);
    reading->has_events = true;
    reading->has_no_levels = traits->has_no_levels;
    if (traits->free_text)
        *(char *)mempcpy(reading->free_text, traits->free_text,
                         strnlen(traits->free_text, sizeof reading->free_text - 1)) = 0;
    reading->events += stage->events;
    reading->chosen_events += stage->chosen_events;
    stage->events = stage->chosen_events = 0;
}

bool event_warnings_raise(struct stage *stage, bool has_events)
{
    const struct remark_count *found = layout_remarks(stage->reader);
    bool doubts_splitting = false;
    for (size_t i = REMARK_NONE + 1; i < REMARK_END; i++) {
        doubts_splitting |= found[i].count > 0 && remarks[i].weight == WEIGHT_DOUBT;
        warnings_raise(aggregate_warnings(stage->aggregate), &remarks[i], found[i].count,
                       position_at(found[i].offset, found[i].line));
        raise_kind(stage, &remarks[i], &stage->remarks[i]);
    }
    if (!has_events)
        return doubts_splitting;
    note_reading(stage);
    if (stage->misfits.count > 0)
        raise_misfits(stage);
    for (size_t field = 0; field < stage->plan->fields.count; field++)
        raise_numbers(stage, field);
    if (stage->profile->layout->inner_events[0])
        raise_inner_events(stage);
    raise_kind(stage, &total_row, &stage->total_rows);
    if (stage->query->times.are_needed)
        raise_times(stage);
    return doubts_splitting;
}
