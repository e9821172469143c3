/* Brings one log up to date. Runs on its follower's thread. */
#include "server/standing/catch_up.h"

#include <errno.h>
#include <unistd.h>

#include "server/input/rotated_name.h"
#include "server/standing/copies.h"
#include "server/standing/listing.h"
#include "server/standing/verbatim.h"

/* After this long without a change, an event is taken as whole, and a copy as made. */
#define QUIET_NS SECONDS_NS(1)
/* A rotated log's last line is then counted without its newline. */
#define FINISHED_NS SECONDS_NS(3600)
#define MIN_RETRY_NS SECONDS_NS(2)
#define RETRY_COST_FACTOR 100

static int64_t quiet_ns(const struct follower *follower, const struct log *log)
{
    return follower->now_ns - log->changed_ns;
}

/* False, with no problem, if its name has just gone to another file: the next pass will find it. */
static bool open_log(struct follower *follower, struct log *log, struct outcome *outcome)
{
    if (log->descriptor >= 0)
        return true;
    int descriptor = roots_open(follower->settings.roots, log->path, FILE_OPEN_FLAGS, outcome);
    struct stat status;
    if (descriptor < 0) {
        if (strcmp(outcome->detail, strerror(ENOENT)) == 0)
            *outcome = (struct outcome){0};
        return false;
    }
    int64_t born_ns = listing_birth_ns(descriptor);
    if (fstat(descriptor, &status) != 0 || status.st_ino != log->inode.number ||
        status.st_dev != log->inode.device) {
        close(descriptor);
        return false;
    }
    log->born_ns = born_ns;
    logs_set_descriptor(&follower->logs, log, descriptor);
    return true;
}

/* Files without a writer may take only half of the descriptors, so that there are some for live ones. */
static bool should_stay_open(const struct follower *follower, const struct log *log)
{
    if (log->gone_ns)
        return true;
    bool is_idle = quiet_ns(follower, log) >= LOG_IDLE_NS;
    uint64_t most = follower->settings.max_open_files;
    return !log->is_packed && follower->logs.open_count <= (is_idle ? most / 2 : most) &&
           !(is_idle && rotated_name_has_suffix(log->path));
}

/* What was counted stays as a log that has gone, for its copy to find. */
static bool start_again(struct follower *follower, struct log *log)
{
    struct log *old = logs_add(&follower->logs, NULL, log->path);
    if (!old)
        return false;
    logs_set_bookmark(&follower->logs, old, log->bookmark);
    old->lineage = log->lineage;
    old->is_packed = log->is_packed;
    old->gone_ns = follower->wall_ns;
    old->is_read = old->was_truncated = true;
    logs_set_bookmark(&follower->logs, log, (struct bookmark){0});
    log->lineage = 0;
    log->was_copied = log->was_truncated = false;
    follower_add_loss(follower, LOSS_TRUNCATED, log->path, "it was truncated or written anew");
    return true;
}

/* copytruncate empties the source only after the copy is made, and until then the two cannot be told apart.
 */
static bool may_be_unfinished_copy(const struct follower *follower, const struct log *log)
{
    return !log->is_packed && !log->gone_ns && copies_has_rotated_name(log->path) &&
           quiet_ns(follower, log) < QUIET_NS && follower->now_ns - log->found_ns < LOG_COPY_WAIT_NS;
}

static void take_over(struct follower *follower, struct log *log, struct log *source)
{
    copies_join(&follower->logs, log, source);
    if (strcmp(log->path, source->path) == 0 && log->inode.number != source->inode.number &&
        !copies_has_rotated_name(log->path))
        follower_add_loss(follower, LOSS_VANISHED, log->path,
                          "it was replaced by a file with the same start, which is not counted again");
}

/* Whether its bookmark is now where the counting goes on. */
static bool find_place(struct follower *follower, struct log *log, struct log_text *text)
{
    bool fits = bookmark_fits(&log->bookmark, text);
    if (text->outcome.status == STATUS_OK && !fits && !start_again(follower, log))
        outcome_set_errno(&text->outcome, ENOMEM);
    if (text->outcome.status != STATUS_OK)
        return false;
    log->is_packed = text->is_packed;
    if (log->bookmark.offset == 0 && !log->lineage && text->size > 0) {
        if (may_be_unfinished_copy(follower, log))
            return false;
        struct log *source = copies_find_source(&follower->logs, log, text, !follower->has_started);
        if (source && text->outcome.status == STATUS_OK)
            take_over(follower, log, source);
    }
    copies_catch_up(&follower->logs, log, text);
    return text->outcome.status == STATUS_OK;
}

/* A bookmark from a saved state of version 1, be it the log's own or that of its source, fits only the
 * verbatim text. So the place is found there, and then carried over. */
static bool migrate_place(struct follower *follower, struct log *log, struct log_text *text)
{
    if (!verbatim_is_needed(&follower->logs, log, text))
        return true;
    struct log_reading reading = follower->counting.reading;
    reading.is_verbatim = true;
    struct log_text verbatim;
    bool is_placed = log_text_open(&verbatim, log->descriptor, log->path, &reading) &&
                     find_place(follower, log, &verbatim);
    outcome_adopt(&text->outcome, &verbatim.outcome);
    log_text_close(&verbatim);
    return is_placed && verbatim_carry_over(&follower->logs, log, text);
}

/* The rest of a line that truncation has cut is counted in the file's new text. */
static enum log_ending ending_of(const struct follower *follower, const struct log *log,
                                 const struct log_text *text, bool is_last)
{
    bool is_closed = is_last || log->is_packed ||
                     (quiet_ns(follower, log) >= FINISHED_NS && rotated_name_has_suffix(log->path));
    if (!is_closed)
        return quiet_ns(follower, log) >= QUIET_NS ? LOG_IS_QUIET : LOG_IS_BUSY;
    bool goes_on = log->was_truncated || (!is_last && copies_has_open_one(&follower->logs, log, text));
    return goes_on ? LOG_IS_QUIET : LOG_IS_FINISHED;
}

static void count_text(struct follower *follower, struct log *log, struct log_text *text, bool is_last)
{
    enum log_ending ending = ending_of(follower, log, text, is_last);
    struct bookmark bookmark = log->bookmark;
    struct outcome left_out = {0};
    uint64_t pending_bytes = new_lines_count(&follower->counting, text, ending, &bookmark, &left_out);
    logs_set_bookmark(&follower->logs, log, bookmark);
    if (left_out.status != STATUS_OK)
        follower_add_loss(follower, LOSS_LEFT_OUT, log->path, left_out.detail);
    log->is_read = text->outcome.status == STATUS_OK;
    log->pending_bytes = log->is_read && (log->is_packed || log->was_truncated) ? 0 : pending_bytes;
    if (log->pending_bytes > 0 && quiet_ns(follower, log) < FINISHED_NS)
        log->due_ns = log->changed_ns + (ending == LOG_IS_BUSY ? QUIET_NS : FINISHED_NS);
}

/* A file that is being compressed or truncated reads as damaged for a moment. */
static void put_off(struct follower *follower, struct log *log, const struct outcome *outcome,
                    int64_t cost_ns)
{
    bool is_passing = outcome->status == STATUS_OK || outcome->status == STATUS_CANCELLED ||
                      outcome->status == STATUS_CHANGED ||
                      (outcome->status == STATUS_TRUNCATED && quiet_ns(follower, log) < QUIET_NS);
    log->is_read = false;
    if (log->bookmark.offset == 0)
        log->pending_bytes = log->size;
    if (is_passing) {
        follower->is_behind |= log->bookmark.offset == 0 && !log->has_problem &&
                               follower->now_ns - log->found_ns < LOG_COPY_WAIT_NS;
        return;
    }
    if (!log->has_problem)
        follower_log(follower, log->path, outcome->detail);
    log->has_problem = true;
    log->due_ns = follower->now_ns + MIN_RETRY_NS + RETRY_COST_FACTOR * cost_ns;
}

void catch_up(struct follower *follower, struct log *log, bool is_last)
{
    uint64_t start_ns = clock_thread_ns();
    struct outcome outcome = {0};
    log->is_read = false;
    log->due_ns = 0;
    if (open_log(follower, log, &outcome)) {
        struct log_text text;
        if (log_text_open(&text, log->descriptor, log->path, &follower->counting.reading) &&
            migrate_place(follower, log, &text) && find_place(follower, log, &text))
            count_text(follower, log, &text, is_last);
        outcome = text.outcome;
        log->is_packed = log->is_packed || text.is_packed;
        log_text_close(&text);
    }
    if (!log->is_read)
        put_off(follower, log, &outcome, (int64_t)(clock_thread_ns() - start_ns));
    if (!should_stay_open(follower, log))
        logs_set_descriptor(&follower->logs, log, -1);
    log->has_problem = log->has_problem && !log->is_read;
    follower->has_news |= log->is_read;
}
