/* The passes of one standing query. Runs on its follower's thread. */
#include "server/standing/follower.h"

#include "proto/base/text.h"
#include "server/input/rotated_name.h"
#include "server/standing/catch_up.h"
#include "server/standing/copies.h"
#include "server/standing/listing.h"

/* A deleted file is read for this long after its last change, since its writer may not have been told yet. */
#define DELETED_NS SECONDS_NS(5)
/* A file that is renamed during a listing may be missed once, and its copy may still be unfinished. */
#define DOUBT_NS SECONDS_NS(2)
/* How long a file that has gone is known again: if it has a copy, and if that may still come. */
#define COPIED_NS SECONDS_NS(60)
#define REMEMBERED_NS SECONDS_NS(40 * 24 * 3600)
#define MIN_REMEMBERED_FILES 1024

const char *const loss_cause_names[LOSS_CAUSES] = {[LOSS_TRUNCATED] = "truncated",
                                                   [LOSS_VANISHED] = "vanished",
                                                   [LOSS_LEFT_OUT] = "left_out",
                                                   [LOSS_STATE] = "state"};

bool follower_init(struct follower *follower, const struct follower_settings *settings)
{
    const struct standing_query *standing = settings->standing;
    *follower = (struct follower){.settings = *settings,
                                  .counting = {.standing = standing,
                                               .reading = {.query = &standing->query,
                                                           .decoders = settings->decoders,
                                                           .quota = settings->quota,
                                                           .stop = settings->stop},
                                               .counters = &follower->counters}};
    logs_init(&follower->logs, settings->quota);
    return counters_init(&follower->counters, &standing->schema, settings->max_series, settings->quota);
}

void follower_fini(struct follower *follower)
{
    field_checks_fini(&follower->counting.fields);
    counters_fini(&follower->counters);
    logs_fini(&follower->logs);
}

static void describe(struct error *text, const char *start, const char *path, const char *detail)
{
    struct buffer safe = {0};
    if (path) {
        text_add_escaped(&safe, bytes_of(path));
        buffer_add_text(&safe, ": ");
    }
    error_write(text, "%s%s%s", start, buffer_text(&safe), detail);
    buffer_fini(&safe);
}

void follower_log(const struct follower *follower, const char *path, const char *detail)
{
    struct error text;
    describe(&text, "", path, detail);
    follower->settings.log(follower->settings.standing->name, text.text);
}

void follower_add_loss(struct follower *follower, enum loss_cause cause, const char *path, const char *detail)
{
    struct error text;
    describe(&text, "lines may have been lost: ", path, detail);
    follower->settings.log(follower->settings.standing->name, text.text);
    follower->losses[cause]++;
    follower->has_news = true;
}

void follower_add_problem(struct follower *follower, const char *path, const char *detail)
{
    follower->gauges.problems++;
    if (!follower->problem.text[0])
        describe(&follower->problem, "", path, detail);
}

static bool is_due(const struct follower *follower, const struct log *log)
{
    if (stop_check(follower->settings.stop, NULL))
        return false;
    return log->due_ns ? follower->now_ns >= log->due_ns : !log->is_read;
}

/* A file that was renamed to where the query does not look, or deleted, is read to its end. */
static void follow_missing(struct follower *follower, struct log *log)
{
    struct stat status;
    if (fstat(log->descriptor, &status) == 0)
        listing_note_status(follower, log, &status);
    int64_t wait_ns = log->is_unlinked ? DELETED_NS : LOG_IDLE_NS;
    bool is_last =
        follower->now_ns - log->changed_ns >= wait_ns && follower->wall_ns - log->gone_ns >= DELETED_NS;
    if (is_last || is_due(follower, log))
        catch_up(follower, log, is_last);
    if (!is_last)
        return;
    logs_set_descriptor(&follower->logs, log, -1);
    log->is_in_doubt = !log->is_read && !log->is_packed;
    follower->has_news = true;
}

static bool may_have_had_more(const struct log *log)
{
    return !log->was_copied && !log->is_packed &&
           (!rotated_name_has_suffix(log->path) || log->pending_bytes > 0);
}

static void note_presence(struct follower *follower, struct log *log)
{
    bool is_missing = log->seen_pass != follower->pass;
    if (is_missing != (log->gone_ns != 0)) {
        log->gone_ns = is_missing ? follower->wall_ns : 0;
        /* The doubt ends once a file that is held open has been read to its end. */
        log->is_in_doubt = is_missing && may_have_had_more(log);
        follower->has_news = true;
    }
    /* A file that was restored from the state is opened, to be held. */
    if (!is_missing && follower->pass == 1 && !log->is_packed)
        log->is_read = false;
}

/* Sources come before their copies. */
enum turn {
    TURN_KNOWN,
    TURN_NEW_PLAIN,
    TURN_NEW_COMPRESSED,
    TURNS
};

static enum turn turn_of(const struct log *log)
{
    if (log->bookmark.offset > 0)
        return TURN_KNOWN;
    return detect_claim(bytes_of(log->path)) ? TURN_NEW_COMPRESSED : TURN_NEW_PLAIN;
}

static void catch_up_all(struct follower *follower)
{
    struct log *log;
    TAILQ_FOREACH (log, &follower->logs.all, link)
        note_presence(follower, log);
    TAILQ_FOREACH (log, &follower->logs.all, link) {
        if (log->gone_ns && log->descriptor >= 0)
            follow_missing(follower, log);
    }
    for (enum turn turn = TURN_KNOWN; turn < TURNS; turn++) {
        bool must_wait = turn == TURN_NEW_COMPRESSED && follower->is_behind;
        TAILQ_FOREACH (log, &follower->logs.all, link) {
            if (log->gone_ns || !is_due(follower, log) || turn_of(log) != turn)
                continue;
            /* Its source may be among those that were put off. */
            if (must_wait && follower->now_ns - log->found_ns < LOG_COPY_WAIT_NS)
                log->pending_bytes = log->size;
            else
                catch_up(follower, log, false);
        }
    }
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
    if (log->is_in_doubt && !follower->is_behind && follower->wall_ns - log->gone_ns >= DOUBT_NS) {
        log->is_in_doubt = false;
        follower_add_loss(follower, LOSS_VANISHED, log->path, "it went before it could be read to its end");
    }
    if (!log->is_in_doubt && is_forgotten(follower, log))
        logs_remove(&follower->logs, log);
}

static void review_logs(struct follower *follower)
{
    for (struct log *log = TAILQ_FIRST(&follower->logs.all), *next; log; log = next) {
        next = TAILQ_NEXT(log, link);
        if (log->gone_ns && log->descriptor < 0) {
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
        follower_add_problem(follower, NULL,
                             "negative numbers have lowered a sum, so its counter stands still");
    if (field_checks_all_seen(&follower->counting.fields))
        return;
    struct string_list fields = {0}, messages = {0};
    (void)field_checks_describe(&follower->counting.fields, &fields, &messages);
    for (size_t i = 0; i < messages.count; i++)
        follower_add_problem(follower, NULL, string_list_text(&messages, i));
    string_list_fini(&fields);
    string_list_fini(&messages);
}

static void tell_problem(struct follower *follower)
{
    if (follower->problem.text[0] && strcmp(follower->problem.text, follower->told_problem.text) != 0)
        follower->settings.log(follower->settings.standing->name, follower->problem.text);
    follower->told_problem = follower->problem;
    follower->problem.text[0] = 0;
}

void follower_pass(struct follower *follower)
{
    uint64_t start_ns = clock_thread_ns();
    follower->pass++;
    follower->now_ns = (int64_t)clock_now_ns();
    follower->wall_ns = (int64_t)clock_read_ns(CLOCK_REALTIME);
    follower->gauges = (struct follower_gauges){0};
    follower->is_behind = false;
    if (follower->pass == 1)
        follower->most_files = follower->logs.count;
    listing_refresh(follower);
    follower->listing_ns = clock_thread_ns() - start_ns;
    if (stop_check(follower->settings.stop, NULL))
        return;
    if (follower->gauges.files > follower->most_files)
        follower->most_files = follower->gauges.files;
    catch_up_all(follower);
    if (stop_check(follower->settings.stop, NULL))
        return;
    review_logs(follower);
    review_counts(follower);
    tell_problem(follower);
    follower->has_news |= !follower->has_started && !follower->is_behind;
    follower->has_started |= !follower->is_behind;
}
