/* Weighs the warnings and the missing fields of a row, and then of a run. Runs on the thread that holds the
 * aggregate. */
#include "server/result/doubts.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "proto/base/text.h"
#include "server/layouts/ready/pod_log.h"

/* A log may have a few torn lines, whatever its size. */
#define FEWEST_COMMON_SUSPECTS 3
#define COMMON_SHARE 10 /* more than one in so many events */

/* Beside a field's own check there is one for each layout of free text, named "LAYOUT\0FIELD". */
#define LAYOUT_MARK '\0'

static const struct warning_kind no_levels = {
    "no event has a level that can be read", NULL,
    "describe the log (--layouts), test its own field or text, or give --lenient", WEIGHT_DOUBT};

struct lack {
    char text[WARNING_MAX_TEXT_BYTES];
    struct warning_kind kind;
};

static const struct warning_kind *lack_of_named_field(struct lack *lack, struct bytes field)
{
    (void)snprintf(lack->text, sizeof lack->text, "no event there has the field '%s'",
                   excerpt_of(field).text);
    lack->kind = (struct warning_kind){.one = lack->text};
    return &lack->kind;
}

/* It is no doubt yet, since another file may lift it. */
static const struct warning_kind *lack_in_free_text(struct lack *lack, struct bytes layout,
                                                    struct bytes field)
{
    (void)snprintf(lack->text, sizeof lack->text,
                   "it is free text (layout %s), in which the field '%s' was not found",
                   excerpt_of(layout).text, excerpt_of(field).text);
    lack->kind = (struct warning_kind){
        .one = lack->text,
        .advice = "find it with a regex's named group, describe the log (--layouts), or give --lenient",
        .weight = WEIGHT_NOTE};
    return &lack->kind;
}

static void note_for_layout(struct field_checks *checks, const char *layout, struct bytes field,
                            bool was_seen)
{
    struct buffer name = {0};
    buffer_add_text(&name, layout);
    buffer_add_byte(&name, LAYOUT_MARK);
    buffer_add(&name, field);
    checks->failed |= name.failed;
    if (!name.failed)
        field_checks_note(checks, buffer_bytes(&name), was_seen);
    buffer_fini(&name);
}

/* A row that was not read to its end still shows which fields its layout has, but not which it lacks. */
static void check_fields(struct aggregate *row, const struct row_reading *reading, bool was_read_whole)
{
    struct field_checks *checks = aggregate_field_checks(row), of_layout = {0};
    for (size_t i = 0; i < checks->count; i++) {
        bool was_seen;
        struct bytes field = field_checks_get(checks, i, &was_seen);
        bool is_level = bytes_equal(field, bytes_of("_level"));
        bool is_column = field.size > 0 && strspn((const char *)field.data, "0123456789") == field.size;
        bool is_in_free_text =
            reading->free_text[0] && !is_level && !is_column && pod_log_part_named(field) == POD_LOG_END;
        if (is_in_free_text && (was_seen || was_read_whole))
            note_for_layout(&of_layout, reading->free_text, field, was_seen);
        if (was_seen || !was_read_whole)
            continue;
        struct lack lack;
        warnings_raise(aggregate_warnings(row),
                       is_level && !reading->has_no_levels ? &no_levels
                       : is_in_free_text ? lack_in_free_text(&lack, bytes_of(reading->free_text), field)
                                         : lack_of_named_field(&lack, field),
                       1, (struct position){0});
    }
    field_checks_merge(checks, &of_layout);
    field_checks_fini(&of_layout);
}

static bool is_common(const struct warning *warning, const struct row_reading *reading)
{
    uint64_t events = warning->weight == WEIGHT_DOUBT_IF_COMMON ? reading->events : reading->chosen_events;
    return (warning->weight == WEIGHT_DOUBT_IF_COMMON || warning->weight == WEIGHT_DOUBT_IF_OFTEN_CHOSEN) &&
           warning->suspect_count >= FEWEST_COMMON_SUSPECTS && warning->suspect_count > events / COMMON_SHARE;
}

uint64_t doubts_count_warnings(struct aggregate *part)
{
    const struct warnings *warnings = aggregate_warnings(part);
    uint64_t count = 0;
    for (const struct warning *warning = warnings->items;
         warning && warning < warnings->items + warnings->count; warning++)
        count += warning->weight == WEIGHT_DOUBT_IF_MIXED ? warning_is_mixed(warning) : warning->count;
    return count;
}

bool doubts_have_suspects(struct aggregate *part)
{
    const struct warnings *warnings = aggregate_warnings(part);
    for (size_t i = 0; i < warnings->count; i++)
        if (is_common(&warnings->items[i], aggregate_reading(part)))
            return true;
    return false;
}

/* `reading` is NULL for a part of a row, in which no share can be judged. */
static bool is_doubt(const struct warning *warning, const struct query *query,
                     const struct row_reading *reading)
{
    if (query->is_lenient || warning->is_general || warning->weight == WEIGHT_NOTE)
        return false;
    if (warning->weight == WEIGHT_DOUBT_IF_MIXED)
        return warning_is_mixed(warning);
    return query->is_strict || warning->weight == WEIGHT_DOUBT || (reading && is_common(warning, reading));
}

static void refuse(const struct warning *warning, struct outcome *outcome)
{
    struct buffer cause = {0};
    warning_add_cause(&cause, warning);
    outcome_set(outcome, STATUS_UNPARSED, "%s", buffer_text(&cause));
    buffer_fini(&cause);
}

/* The place of the first doubt, or the number of warnings. */
static size_t find_doubt(const struct warnings *warnings, const struct query *query,
                         const struct row_reading *reading)
{
    size_t place = 0;
    while (place < warnings->count && !is_doubt(&warnings->items[place], query, reading))
        place++;
    return place;
}

void doubts_judge_row(struct aggregate *row, const struct query *query, struct outcome *outcome)
{
    struct row_reading *reading = aggregate_reading(row);
    struct warnings *warnings = aggregate_warnings(row);
    if (reading->has_events)
        check_fields(row, reading, outcome->status == STATUS_OK);
    size_t place = find_doubt(warnings, query, reading);
    if (place < warnings->count && outcome->status == STATUS_OK) {
        aggregate_settle_lines(row);
        refuse(&warnings->items[place], outcome);
        warnings_remove(warnings, place);
    }
    warnings_drop_weights(warnings);
    *reading = (struct row_reading){0};
}

void doubts_judge_part(struct aggregate *part, const struct query *query, struct outcome *outcome)
{
    const struct warnings *warnings = aggregate_warnings(part);
    size_t place = find_doubt(warnings, query, NULL);
    if (place == warnings->count)
        return;
    struct warning doubt = warnings->items[place];
    doubt.first.line = 0;
    refuse(&doubt, outcome);
}

static void add_late_doubt(struct late_doubts *doubts, const struct origin *origin, enum status status,
                           const char *cause)
{
    struct late_doubt *items = reallocarray(doubts->items, doubts->count + 1, sizeof *items);
    doubts->failed |= !items;
    if (!items)
        return;
    doubts->items = items;
    struct late_doubt *doubt = &items[doubts->count++];
    *doubt = (struct late_doubt){0};
    outcome_set(&doubt->outcome, status, "%s", cause);
    doubts->failed |= !origin_copy(&doubt->origin, origin);
}

void late_doubts_add_option(struct late_doubts *doubts, const char *start, struct bytes value,
                            const char *cause)
{
    struct buffer name = {0};
    buffer_add_text(&name, start);
    buffer_add(&name, value);
    doubts->failed |= name.failed;
    add_late_doubt(doubts, &(struct origin){.path = buffer_bytes(&name)}, STATUS_UNPARSED, cause);
    buffer_fini(&name);
}

void late_doubts_add_for_groups(struct late_doubts *doubts, const struct outcome *outcome)
{
    add_late_doubt(doubts, &(struct origin){.path = bytes_of("the groups")}, outcome->status,
                   outcome->detail);
}

/* The warning names the first file. It is NULL if there were too many to keep it. */
static void doubt_free_text(struct late_doubts *doubts, struct bytes layout, const struct warning_kind *kind,
                            const struct warning *warning)
{
    struct buffer cause = {0};
    if (warning && warning->row_count > 1)
        buffer_printf(&cause, "like %" PRIu64 " other file%s, ", warning->row_count - 1,
                      warning->row_count > 2 ? "s" : "");
    buffer_printf(&cause, "%s; %s", kind->one, kind->advice);
    if (warning && warning->origin.path.data)
        add_late_doubt(doubts, &warning->origin, STATUS_UNPARSED, buffer_text(&cause));
    else
        late_doubts_add_option(doubts, "--layout=", layout, buffer_text(&cause));
    buffer_fini(&cause);
}

static void judge_free_text(struct warnings *warnings, struct bytes layout, struct bytes field, bool was_seen,
                            struct late_doubts *doubts)
{
    struct lack lack;
    size_t place = warnings_find(warnings, lack_in_free_text(&lack, layout, field));
    bool has_warning = place < warnings->count;
    if (doubts && !was_seen)
        doubt_free_text(doubts, layout, &lack.kind, has_warning ? &warnings->items[place] : NULL);
    if (has_warning && (doubts || was_seen))
        warnings_remove(warnings, place);
}

/* A field that no file has gets a message of its own, which offers the nearest names. */
static void drop_lack(struct warnings *warnings, struct bytes field)
{
    struct lack lack;
    size_t place = warnings_find(warnings, lack_of_named_field(&lack, field));
    if (place < warnings->count)
        warnings_remove(warnings, place);
}

void doubts_judge_run(struct aggregate *total, struct late_doubts *doubts)
{
    struct field_checks *checks = aggregate_field_checks(total);
    for (size_t i = 0; i < checks->count;) {
        bool was_seen;
        struct bytes name = field_checks_get(checks, i, &was_seen);
        const uint8_t *mark = memchr(name.data, LAYOUT_MARK, name.size);
        if (mark) {
            struct bytes layout = bytes_first(name, (size_t)(mark - name.data));
            judge_free_text(aggregate_warnings(total), layout, bytes_after(name, layout.size + 1), was_seen,
                            doubts);
            field_checks_remove(checks, i);
            continue;
        }
        if (!was_seen)
            drop_lack(aggregate_warnings(total), name);
        i++;
    }
}

void late_doubts_fini(struct late_doubts *doubts)
{
    for (size_t i = 0; i < doubts->count; i++)
        origin_fini(&doubts->items[i].origin);
    free(doubts->items);
    *doubts = (struct late_doubts){0};
}
