/* Counts notes about events, and has the wording and the weight of every note. Runs on the thread that holds
 * the tally. */
#include "server/execute/notes.h"

#include <stdio.h>

#include "proto/base/ascii.h"
#include "proto/base/text.h"
#include "server/expression/numbers.h"
#include "server/expression/raw_lines.h"
#include "server/result/sinks/field_list.h"
#include "server/result/spaced_units.h"

#define WORDING_BYTES 400
#define OR_LENIENT ", or give --lenient"
#define SEE_TIME_OPTIONS "see --time-field, --time-format and --lenient"

_Static_assert(FIELD_LIST_MAX == 500, "a note states it");

static const struct warning_kind notes[NOTE_END] = {
    [REMARK_LEVEL_NUMBER] = {"event has a number for a level, on a scale that its layout does not give",
                             "events have numbers for levels, on a scale that their layout does not give",
                             "give --level-scale, such as pino, python or syslog", WEIGHT_DOUBT},
    [REMARK_LEVEL_WORD] = {"event has a level whose word is not known",
                           "events have levels whose words are not known",
                           "test the log's own field, describe the log (--layouts)" OR_LENIENT, WEIGHT_DOUBT},
    [REMARK_CUT_VALUE] = {"event has a value that was cut at a space or a quote, but may go on",
                          "events have values that were cut at a space or a quote, but may go on",
                          "use a regex's named group, describe the log (--layouts)" OR_LENIENT, WEIGHT_DOUBT},
    [REMARK_SWALLOWED_ENTRIES] =
        {"event takes in later lines that have no time, but look like entries of their own",
         "events take in later lines that have no time, but look like entries of their own",
         "--layout lines makes each line an event, and --lenient accepts them as they are", WEIGHT_DOUBT},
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

    [NOTE_NO_TIME] = {"event has no time that can be read", "events have no time that can be read",
                      SEE_TIME_OPTIONS, WEIGHT_DOUBT_IF_OFTEN_CHOSEN},
    [NOTE_IN_NO_WINDOW] = {"event has no time that can be read, so it is in no window or period",
                           "events have no time that can be read, so they are in no window or period",
                           SEE_TIME_OPTIONS, WEIGHT_DOUBT_IF_OFTEN_CHOSEN},
    [NOTE_REPEATED_TIME] = {"event has a local time that occurs twice, and was taken as the earlier",
                            "events have a local time that occurs twice, and were taken as the earlier",
                            "see --tz", WEIGHT_DATA},
    [NOTE_TOTAL_ROW] = {"row looks like a total of other rows, and was counted with them",
                        "rows look like totals of other rows, and were counted with them",
                        "leave it out with a condition such as --where '1!=Total'" OR_LENIENT, WEIGHT_DOUBT},
    [NOTE_UNLISTED_FIELDS] = {"only the first 500 fields are listed", .weight = WEIGHT_NOTE},

    /* Each of these follows "value of 'FIELD' ", or "values of 'FIELD' ". */
    [NOTE_NOT_A_NUMBER] = {"is not a number, and was left out", "are not numbers, and were left out", NULL,
                           WEIGHT_DATA},
    [NOTE_UNREAD_NUMBER] = {"has a separator or a unit that is not understood, and was left out",
                            "have a separator or a unit that is not understood, and were left out",
                            "take the digits with a regex's named group" OR_LENIENT, WEIGHT_DOUBT},
    [NOTE_MAY_GROUP_DIGITS] =
        {"has three digits after a point or a comma, which was read as a decimal mark and not as thousands",
         "have three digits after a point or a comma, which was read as a decimal mark and not as thousands",
         "save the file without digit groups" OR_LENIENT, WEIGHT_DOUBT},
    [NOTE_LONE_M] = {"ends in m, which was read as minutes but may be another unit",
                     "end in m, which was read as minutes but may be another unit",
                     "take the digits with a regex's named group" OR_LENIENT, WEIGHT_DOUBT},
    [NOTE_NO_UNIT] = {"has no unit, and was compared with a duration as seconds",
                      "have no unit, and were compared with a duration as seconds",
                      "compare with a bare number in the log's own unit" OR_LENIENT, WEIGHT_DOUBT},
    [NOTE_LIST_LEFT_OUT] = {"is a list of numbers, and was left out of a calculation",
                            "are lists of numbers, and were left out of a calculation",
                            "take one of them, as with split(x, \", \", 1)" OR_LENIENT, WEIGHT_DOUBT},
    [NOTE_NOT_A_TRUTH] = {"is neither true nor false, and was taken as neither",
                          "are neither true nor false, and were taken as neither",
                          "compare it with a text, write 'is not null'" OR_LENIENT, WEIGHT_DOUBT},
    [NOTE_ORDERED_AS_TEXT] =
        {"is a number, but was compared with one in quotes, and texts have another order",
         "are numbers, but were compared with one in quotes, and texts have another order",
         "leave out the quotes" OR_LENIENT, WEIGHT_DOUBT},
    [NOTE_PADDED_ADDRESS] = {"has leading zeros, which may be octal, and was taken as no address",
                             "have leading zeros, which may be octal, and were taken as no addresses",
                             "drop padding with replace(x, \"\\b0+\\B\", \"\")" OR_LENIENT, WEIGHT_DOUBT},
    [NOTE_STRAY_ADDRESSES] =
        {"is an address, but most addresses in the list are parts of texts",
         "are addresses, but most addresses in the list are parts of texts",
         "start each of its lines with a bare address or a range such as 10.0.0.0/8" OR_LENIENT,
         WEIGHT_DOUBT},
};

/* ---- Counting ---- */

static void count_whole(struct batch *batch, enum note note, size_t event)
{
    const struct event *found = batch_event(batch, event);
    note_count(&batch->notes[note], found);
    batch->notes[note].whole_count +=
        batch->events->fits[event] == EVENT_FITS || layout_misfit_is_whole(batch->layout, event_text(found));
}

/* Where lacking a time is what makes a misfit, note_times() reports the selected ones. */
void note_misfits(struct batch *batch, const struct selection *misfits)
{
    bool would_repeat = batch->query->times.are_needed && batch->layout->misfits_lack_times;
    size_t place = 0;
    FOR_EACH_EVENT (event, misfits) {
        while (place < batch->selection.count && batch->selection.events[place] < event)
            place++;
        if (!would_repeat || place == batch->selection.count || batch->selection.events[place] != event ||
            batch_has_time(batch, event))
            count_whole(batch, NOTE_MISFIT, event);
    }
}

/* One example is enough for a span. */
static void doubt_time(struct span_notes *span, struct batch *batch, size_t event, struct warnings *warnings)
{
    const struct event *unclear = batch_event(batch, event);
    struct buffer cause = {0};
    if (batch->layout->times.problem != TIME_PROBLEM_NONE || span->has_unclear_time)
        return;
    span->has_unclear_time = true;
    layout_explain_time(batch->reader, event, &cause);
    warnings_raise(warnings, &(struct warning_kind){.one = buffer_text(&cause), .weight = WEIGHT_DOUBT}, 1,
                   position_at(unclear->offset, unclear->line));
    buffer_fini(&cause);
}

void note_times(struct span_notes *span, struct batch *batch, struct warnings *warnings)
{
    const uint8_t *readings = batch->events->time_readings;
    span->chosen_events += batch->selection.count;
    FOR_EACH_EVENT (event, &batch->selection) {
        if (readings[event] == TIME_READ)
            continue;
        if (readings[event] == TIME_READ_REPEATED)
            note_count(&batch->notes[NOTE_REPEATED_TIME], batch_event(batch, event));
        else if (readings[event] == TIME_UNCLEAR)
            doubt_time(span, batch, event, warnings);
        else if (batch->layout->times.problem == TIME_PROBLEM_NONE)
            count_whole(batch, batch->needs_time ? NOTE_IN_NO_WINDOW : NOTE_NO_TIME, event);
    }
}

void note_total_rows(struct batch *batch)
{
    FOR_EACH_EVENT (event, &batch->selection) {
        struct bytes row = batch_event(batch, event)->text;
        bool starts_with_digit = row.size > 0 && ascii_is_digit(row.data[0]);
        if (!starts_with_digit && layout_is_total_row(batch->layout, row))
            note_count(&batch->notes[NOTE_TOTAL_ROW], batch_event(batch, event));
    }
}

/* The letters after a value and a space. There are none if the value is not a part of the event's text. */
static struct bytes word_after(struct bytes value, struct bytes text)
{
    size_t start = (uintptr_t)value.data - (uintptr_t)text.data;
    struct bytes rest = bytes_after(text, start < text.size ? start + value.size : text.size);
    size_t size = 0;
    if (bytes_take_prefix(&rest, " ")) {
        while (size < rest.size && (ascii_is_alnum(rest.data[size]) || rest.data[size] >= 0x80))
            size++;
    }
    return bytes_first(rest, size < rest.size && byte_is_one_of(rest.data[size], "=_-") ? 0 : size);
}

void note_spaced_units(const struct node *node, struct batch *batch, struct aggregate *aggregate)
{
    if (!node_reads_numbers(node) || !batch_may_have_remark(batch, REMARK_WORD_AFTER_NUMBER) ||
        !node_calls(node->arguments[0], "field"))
        return;
    const struct bytes *values = evaluate(node->arguments[0], batch, &batch->selection)->texts;
    struct bytes previous = {0};
    FOR_EACH_EVENT (event, &batch->selection) {
        if (!(batch->events->remarks[event] >> REMARK_WORD_AFTER_NUMBER & 1) ||
            !batch_is_in_window(batch, event))
            continue;
        struct bytes word = word_after(values[event], event_text(batch_event(batch, event)));
        if (word.size > 0 && !bytes_equal(word, previous))
            spaced_units_note(aggregate_field_checks(aggregate), node->name, previous = word);
    }
}

/* ---- Raising ---- */

static void raise_note(struct warnings *warnings, const struct warning_kind *kind, struct note_tally *note)
{
    warnings_raise_suspects(warnings, kind, note->count, note->whole_count,
                            kind->many ? position_at(note->offset, note->line) : (struct position){0});
    *note = (struct note_tally){0};
}

static void raise_once(struct warnings *warnings, const char *doubt)
{
    warnings_raise(warnings, &(struct warning_kind){.one = doubt, .weight = WEIGHT_DOUBT}, 1,
                   (struct position){0});
}

void notes_raise_counted(struct batch *batch, struct warnings *warnings)
{
    for (size_t i = 0; i < LENGTH_OF(batch->notes); i++) {
        if (batch->notes[i].count > 0)
            raise_note(warnings, &notes[i], &batch->notes[i]);
    }
}

static void raise_misfits(struct batch *batch, const struct event_plan *plan, struct warnings *warnings)
{
    const struct layout_profile *layout = batch->layout;
    char one[WORDING_BYTES], many[WORDING_BYTES], fate[WORDING_BYTES];
    (void)snprintf(fate, sizeof fate, "such a line is counted with the fields that could be read%s%s",
                   batch->query->events.where.count > 0 ? ", if it passes --where"
                   : plan->filter.count > 0             ? ", if it passes --filter"
                                                        : "",
                   plan->groups_by_content ? ", and under (none) where it lacks a field of --by" : "");
    (void)snprintf(one, sizeof one, "line is not %s", layout->traits.misfit);
    (void)snprintf(many, sizeof many, "lines are not %s", layout->traits.misfit);
    struct warning_kind kind = {one, many, fate,
                                layout->fits_nothing ? WEIGHT_DOUBT : WEIGHT_DOUBT_IF_COMMON};
    raise_note(warnings, &kind, &batch->notes[NOTE_MISFIT]);
}

/* Only the whole row shows whether its units are mixed, so each span says which of the two kinds it has. */
static void raise_units(struct column *column, const char *name, struct warnings *warnings)
{
    char text[WORDING_BYTES];
    (void)snprintf(text, sizeof text,
                   "some values of '%s' are durations, and others have no unit and were read as seconds",
                   name);
    struct warning_kind kind = {text, NULL, "give --lenient if they are", WEIGHT_DOUBT_IF_MIXED};
    warnings_raise_suspects(warnings, &kind, (uint64_t)column->has_bare_number + column->has_duration,
                            column->has_duration, (struct position){0});
    column->has_bare_number = column->has_duration = false;
}

static void raise_numbers(struct column *column, struct bytes name, struct warnings *warnings)
{
    for (size_t i = 0; i < LENGTH_OF(column->notes); i++) {
        if (column->notes[i].count == 0)
            continue;
        const struct warning_kind *kind = &notes[NOTE_NOT_A_NUMBER + i];
        char one[WORDING_BYTES], many[WORDING_BYTES];
        (void)snprintf(one, sizeof one, "value of '%s' %s", excerpt_of(name).text, kind->one);
        (void)snprintf(many, sizeof many, "values of '%s' %s", excerpt_of(name).text, kind->many);
        raise_note(warnings, &(struct warning_kind){one, many, kind->advice, kind->weight},
                   &column->notes[i]);
    }
    if (column->has_bare_number || column->has_duration)
        raise_units(column, excerpt_of(name).text, warnings);
}

/* What the sample has shown of the whole content. */
static void raise_profile(const struct batch *batch, struct warnings *warnings)
{
    const struct layout_profile *layout = batch->layout;
    struct buffer cause = {0};
    if (layout->inner_events[0]) {
        buffer_printf(&cause,
                      "its events may be the members of an array, but each document was counted as one; give "
                      "--events-in '%s', or else --layout json",
                      excerpt_of(bytes_of(layout->inner_events)).text);
        raise_once(warnings, buffer_text(&cause));
    }
    if (batch->query->times.are_needed && layout->times.problem != TIME_PROBLEM_NONE) {
        buffer_truncate(&cause, 0);
        time_profile_explain(&layout->times, &cause);
        raise_once(warnings, buffer_text(&cause));
    }
    buffer_fini(&cause);
}

static void add_reading(struct row_reading *reading, const struct span_notes *span,
                        const struct layout_traits *traits)
{
    reading->has_events = true;
    reading->has_no_levels = traits->has_no_levels;
    if (traits->free_text)
        *(char *)mempcpy(reading->free_text, traits->free_text,
                         strnlen(traits->free_text, sizeof reading->free_text - 1)) = 0;
    reading->events += span->events;
    reading->chosen_events += span->chosen_events;
}

bool notes_raise(struct span_notes *span, struct batch *batch, const struct event_plan *plan,
                 struct aggregate *aggregate)
{
    struct warnings *warnings = aggregate_warnings(aggregate);
    const struct remark_count *found = layout_remarks(batch->reader);
    bool doubts_splitting = false;
    for (size_t i = REMARK_NONE + 1; i < REMARK_END; i++) {
        doubts_splitting |= found[i].count > 0 && notes[i].weight == WEIGHT_DOUBT;
        warnings_raise(warnings, &notes[i], found[i].count, position_at(found[i].offset, found[i].line));
    }
    if (span->events == 0)
        return doubts_splitting;
    add_reading(aggregate_reading(aggregate), span, &batch->layout->traits);
    *span = (struct span_notes){0};
    if (batch->notes[NOTE_MISFIT].count > 0)
        raise_misfits(batch, plan, warnings);
    notes_raise_counted(batch, warnings);
    for (const struct node *node = plan->tree.first; node; node = node->next)
        raise_numbers(&batch->columns[node->place], node->name, warnings);
    raise_profile(batch, warnings);
    return doubts_splitting;
}
