/* The passes of one standing query. Runs on its follower's thread. */
#include "server/follow/follower.h"

#include <errno.h>
#include <stdlib.h>

#include "proto/base/text.h"
#include "server/follow/replaced.h"
#include "server/input/rotated_name.h"

/* A deleted file is read for this long after its last change, since its writer may not have been told yet. */
#define DELETED_NS SECONDS_NS(5)
/* A file that is renamed during a listing may be missed once, and its copy may still be unfinished. */
#define DOUBT_NS SECONDS_NS(2)
/* How long a file that has gone is known again: if it has a copy, and if that may still come. */
#define COPIED_NS SECONDS_NS(60)
#define REMEMBERED_NS SECONDS_NS(40 * 24 * 3600)
#define MIN_REMEMBERED_FILES 1024
#define MAX_TOLD_PROBLEMS 100

const char *const loss_cause_names[LOSS_CAUSES] = {
    [LOSS_TRUNCATED] = "truncated", [LOSS_VANISHED] = "vanished", [LOSS_LEFT_OUT] = "left_out",
    [LOSS_STATE] = "state",         [LOSS_COPY] = "copy",         [LOSS_EDITED] = "edited"};

bool follower_init(struct follower *follower, const struct follower_settings *settings)
{
    const struct standing_query *standing = settings->standing;
    struct log_reading reading = {&standing->query, engine_decoders(settings->engine),
                                  .stop = settings->stop};
    *follower = (struct follower){.settings = *settings, .counting.reading = reading};
    logs_init(&follower->logs);
    return settings->shown || counters_init(&follower->counters, &standing->schema, settings->max_series);
}

void follower_fini(struct follower *follower)
{
    field_checks_fini(&follower->counting.fields);
    counters_fini(&follower->counters);
    logs_fini(&follower->logs);
    string_list_fini(&follower->problems);
    string_list_fini(&follower->told_problems);
}

static struct error describe(const char *start, const char *path, const char *detail)
{
    struct error text;
    struct buffer safe = {0};
    text_add_escaped(&safe, bytes_of(path ? path : ""));
    error_write(&text, "%s%s%s%s", start, buffer_text(&safe), path ? ": " : "", detail);
    buffer_fini(&safe);
    return text;
}

static void tell(const struct follower *follower, const char *start, const char *path, const char *detail)
{
    follower->settings.log(follower->settings.context, describe(start, path, detail).text);
}

void follower_log(const struct follower *follower, const char *path, const char *detail)
{
    tell(follower, "", path, detail);
}

void follower_add_loss(struct follower *follower, enum loss_cause cause, const char *path, const char *detail)
{
    tell(follower, "lines may have been lost: ", path, detail);
    follower->losses[cause]++;
    follower->has_news = true;
}

void follower_add_repeat(struct follower *follower, const char *path, const char *detail)
{
    tell(follower,
         follower->settings.shown ? "lines may have been shown twice: "
                                  : "lines may have been counted twice: ",
         path, detail);
    follower->repeats++;
    follower->has_news = true;
}

void follower_add_problem(struct follower *follower, const char *path, const char *detail)
{
    follower->gauges.problems++;
    if (!follower->problem.text[0])
        follower->problem = describe("", path, detail);
    if (!follower->settings.shown || follower->problems.count == MAX_TOLD_PROBLEMS)
        return;
    struct error problem = describe("", path, detail);
    if (!string_list_has(&follower->problems, bytes_of(problem.text)))
        (void)string_list_add(&follower->problems, bytes_of(problem.text));
}

void follower_note_behind(struct follower *follower, const struct log *log)
{
    follower->is_behind = true;
    follower->is_starting |= log->found_ns == follower->first_pass_ns;
}

bool follower_pauses(struct follower *follower)
{
    const struct shown_events *shown = follower->settings.shown;
    /* The latest of the old events are known only when the first pass has read all. */
    if (shown && (follower->pass > 1 || shown->shows_all_old) && !follower->is_paused)
        follower->is_paused = shown->reader.is_behind(shown->reader.context);
    return follower->is_paused;
}

static bool is_due(const struct follower *follower, const struct log *log)
{
    if (follower->is_paused || stop_check(follower->settings.stop, NULL))
        return false;
    return log->due_ns ? follower->now_ns >= log->due_ns || follower->is_ending : !log->is_read;
}

/* A file that was renamed to where the query does not look, or deleted, is read to its end. */
static void follow_missing(struct follower *follower, struct log *log)
{
    struct object_status status;
    if (object_current_status(log->held, &status, &(struct outcome){0}))
        listing_note_status(follower, log, &status);
    if (follower->is_paused)
        return;
    int64_t wait_ns = log->is_unlinked ? DELETED_NS : LOG_IDLE_NS;
    bool is_last =
        follower->now_ns - log->changed_ns >= wait_ns && follower->wall_ns - log->gone_ns >= DELETED_NS;
    if (is_last || is_due(follower, log))
        catch_up(follower, log, is_last ? VISIT_LAST : VISIT_AS_USUAL);
    replaced_drop_half_line(follower, log);
    if (!is_last || log->has_more)
        return;
    logs_let_go(&follower->logs, log);
    log->is_in_doubt = !log->is_read && !log->is_packed;
    follower->has_news = true;
}

static void note_presence(struct follower *follower, struct log *log)
{
    bool is_missing = log->seen_pass != follower->pass;
    if (is_missing != (log->gone_ns != 0)) {
        logs_set_gone(&follower->logs, log, is_missing ? follower->wall_ns : 0);
        /* The doubt ends once a file that is held open has been read to its end. */
        log->is_in_doubt =
            is_missing && log_may_have_had_more(log) && !new_text_is_draft(&follower->logs, log);
        follower->has_news = true;
    }
    /* A file that was restored from the state is opened, to be held. */
    if (!is_missing && follower->pass == 1 && !log->is_packed && !log->is_presumed_copy)
        log->is_read = false;
}

/* Sources come before their copies: plain files before compressed ones, and each in the order of birth. The
 * clock of births is coarse, and a copy's name is the longer one. */
static int compare_new_logs(const void *left, const void *right)
{
    const struct log *a = *(struct log *const *)left, *b = *(struct log *const *)right;
    bool is_a_packed = detect_claim(bytes_of(a->path)), is_b_packed = detect_claim(bytes_of(b->path));
    if (is_a_packed != is_b_packed)
        return is_a_packed - is_b_packed;
    if (a->born_ns != b->born_ns)
        return a->born_ns < b->born_ns ? -1 : 1;
    size_t a_size = strlen(base_name_of(a->path)), b_size = strlen(base_name_of(b->path));
    return a_size != b_size ? (a_size < b_size ? -1 : 1) : strcmp(a->path, b->path);
}

static bool is_new_and_due(const struct follower *follower, const struct log *log)
{
    return !log->gone_ns && log_is_new(log) && is_due(follower, log);
}

/* What has taken a log's name can be told only when it is known where the old text went. So if there is such
 * a file, the others are first searched for texts that have gone. */
static void seek_orphans(struct follower *follower, struct log **logs, size_t count)
{
    bool has_orphan = false;
    for (size_t i = 0; i < count && !has_orphan; i++) {
        const struct log *old = logs[i]->size > 0 ? replaced_log_of(&follower->logs, logs[i]) : NULL;
        has_orphan = old && log_is_orphan(old);
    }
    for (size_t i = 0; i < count && has_orphan; i++) {
        if (is_new_and_due(follower, logs[i]))
            catch_up(follower, logs[i], VISIT_FOR_ORPHANS);
    }
}

static void catch_up_new(struct follower *follower, size_t most)
{
    struct log **logs = calloc(most, sizeof(struct log *)), *log;
    if (!logs) {
        follower_add_problem(follower, NULL, ERROR_NO_MEMORY);
        follower->is_behind = follower->is_starting = true;
        return;
    }
    size_t count = 0;
    TAILQ_FOREACH (log, &follower->logs.all, link) {
        if (count < most && is_new_and_due(follower, log))
            logs[count++] = log;
    }
    qsort(logs, count, sizeof(struct log *), compare_new_logs);
    seek_orphans(follower, logs, count);
    for (size_t i = 0; i < count; i++) {
        if (!is_new_and_due(follower, logs[i]))
            continue;
        /* Opening it would decode it, only to have it wait. */
        if (detect_claim(bytes_of(logs[i]->path)) && new_text_waits_its_turn(follower, logs[i])) {
            logs[i]->pending_bytes = logs[i]->size;
            follower_note_behind(follower, logs[i]);
        } else {
            read_ahead_reach(follower, logs + i, count - i);
            catch_up(follower, logs[i], VISIT_AS_USUAL);
        }
    }
    read_ahead_stop(follower);
    free(logs);
}

/* A tail shows the last event of a rotated log before the first of the next, so that cannot wait. */
static void note_succession(struct follower *follower, const struct log *log)
{
    struct log *old =
        log->size > 0 && is_new_and_due(follower, log) ? replaced_log_of(&follower->logs, log) : NULL;
    if (!old || old->is_succeeded)
        return;
    old->is_succeeded = true;
    if (old->due_ns)
        old->due_ns = follower->now_ns;
}

static void catch_up_all(struct follower *follower)
{
    struct log *log = TAILQ_FIRST(&follower->logs.all);
    for (size_t left = follower->logs.count; left > 0; left--) {
        struct log *next = TAILQ_NEXT(log, link);
        note_presence(follower, log);
        log = next;
    }
    if (follower->settings.shown) {
        TAILQ_FOREACH (log, &follower->logs.all, link)
            note_succession(follower, log);
    }
    TAILQ_FOREACH (log, &follower->logs.all, link) {
        if (log->gone_ns == follower->wall_ns)
            replaced_check_moved_in(follower, log);
        if (log->gone_ns && log->held)
            follow_missing(follower, log);
    }
    size_t new_count = 0;
    TAILQ_FOREACH (log, &follower->logs.all, link) {
        if (!log->gone_ns && !log_is_new(log) && is_due(follower, log))
            catch_up(follower, log, VISIT_AS_USUAL);
        new_count += is_new_and_due(follower, log);
    }
    if (new_count > 0)
        catch_up_new(follower, new_count);
}

static bool is_forgotten(const struct follower *follower, const struct log *log)
{
    size_t most = follower->gauges.files + follower->most_files + MIN_REMEMBERED_FILES;
    int64_t age_ns = follower->wall_ns - log->gone_ns;
    return log->bookmark.offset == 0 || follower->logs.count > most ||
           age_ns >= (log->was_copied ? COPIED_NS : REMEMBERED_NS);
}

static void review_gone(struct follower *follower, struct log *log)
{
    int64_t doubt_ns = follower->is_behind ? COPIED_NS : DOUBT_NS;
    if (log->is_in_doubt && (follower->wall_ns - log->gone_ns >= doubt_ns || follower->is_ending)) {
        log->is_in_doubt = false;
        follower_add_loss(follower, LOSS_VANISHED, log->path, "it went before it could be read to its end");
    }
    if (log->is_in_doubt || !is_forgotten(follower, log))
        return;
    replaced_hand_on(&follower->logs, log);
    logs_remove(&follower->logs, log);
}

static void review_logs(struct follower *follower)
{
    for (struct log *log = TAILQ_FIRST(&follower->logs.all), *next; log; log = next) {
        next = TAILQ_NEXT(log, link);
        if (log->gone_ns && !log->held) {
            review_gone(follower, log);
            continue;
        }
        follower->gauges.pending_bytes += log->pending_bytes;
        follower->gauges.problems += log->has_problem;
    }
}

static void review_counts(struct follower *follower)
{
    if (follower->counters.held_count > 0)
        follower_add_problem(
            follower, NULL,
            "a counter is too high, and stands still: negative numbers have lowered its sum, "
            "or later lines have changed an event that it had counted");
    if (field_checks_all_seen(&follower->counting.fields))
        return;
    struct string_list fields = {0}, messages = {0};
    (void)field_checks_describe(&follower->counting.fields, &follower->settings.standing->query, &fields,
                                &messages);
    for (size_t i = 0; i < messages.count; i++)
        follower_add_problem(follower, NULL, string_list_text(&messages, i));
    string_list_fini(&fields);
    string_list_fini(&messages);
}

/* A tail has no metric to count its problems, so it tells each. */
static void tell_all_problems(struct follower *follower)
{
    for (size_t i = 0; i < follower->problems.count; i++) {
        if (!string_list_has(&follower->told_problems, follower->problems.items[i]))
            follower->settings.log(follower->settings.context, string_list_text(&follower->problems, i));
    }
    string_list_fini(&follower->told_problems);
    follower->told_problems = follower->problems;
    follower->problems = (struct string_list){0};
}

static void tell_problem(struct follower *follower)
{
    if (follower->settings.shown)
        tell_all_problems(follower);
    else if (follower->problem.text[0] && strcmp(follower->problem.text, follower->told_problem.text) != 0)
        follower->settings.log(follower->settings.context, follower->problem.text);
    follower->told_problem = follower->problem;
    follower->problem.text[0] = 0;
}

/* A log that a tail could not read at first is too late for the old events. */
static void review_unread(struct follower *follower)
{
    struct log *log;
    TAILQ_FOREACH (log, &follower->logs.all, link) {
        log->hides_old = true;
        if (follower->is_paused && !log->is_read && !log->gone_ns)
            catch_up_later(follower, log);
    }
}

void follower_pass(struct follower *follower)
{
    uint64_t start_ns = clock_thread_ns();
    follower->pass++;
    follower->now_ns = (int64_t)clock_now_ns();
    follower->wall_ns = (int64_t)clock_read_ns(CLOCK_REALTIME);
    follower->gauges = (struct follower_gauges){0};
    follower->is_behind = follower->is_starting = follower->is_paused = false;
    (void)follower_pauses(follower);
    if (follower->pass == 1) {
        follower->first_pass_ns = follower->now_ns;
        follower->most_files = follower->logs.count;
    }
    listing_refresh(follower);
    follower->listing_ns = clock_thread_ns() - start_ns;
    if (stop_check(follower->settings.stop, NULL))
        return;
    if (follower->gauges.files > follower->most_files)
        follower->most_files = follower->gauges.files;
    catch_up_all(follower);
    if (stop_check(follower->settings.stop, NULL))
        return;
    if (follower->settings.shown)
        review_unread(follower);
    if (follower->is_paused)
        return;
    review_logs(follower);
    review_counts(follower);
    tell_problem(follower);
    follower->has_news |= !follower->has_started && !follower->is_starting;
    follower->has_started |= !follower->is_starting;
}

void follower_wind_up(struct follower *follower, struct stop *stop)
{
    follower->settings.stop = follower->counting.reading.stop = stop;
    follower->is_ending = true;
}
