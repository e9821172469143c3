/* Brings one log up to date. Runs on its follower's thread. */
#include <errno.h>

#include "proto/base/journal_mark.h"
#include "server/follow/copies.h"
#include "server/input/rotated_name.h"

/* For this long, a new file that cannot be read yet holds back those that may be its copies. */
#define UNREADABLE_NS SECONDS_NS(5)
/* A rotated file that has no text and has changed within this time is being wiped. */
#define WIPING_NS SECONDS_NS(60)
/* An event is then counted though more of it is due, as when a container has exited within a line. */
#define STALLED_NS SECONDS_NS(5)
/* A rotated log's last line is then counted without its newline. */
#define FINISHED_NS SECONDS_NS(3600)
#define MIN_RETRY_NS SECONDS_NS(2)
#define RETRY_COST_FACTOR 100
#define MARK_BYTES 2 /* of a journal's entry */

static int64_t quiet_ns(const struct follower *follower, const struct log *log)
{
    return follower->now_ns - log->changed_ns;
}

/* Files without a writer may take only half of the descriptors, so that there are some for live ones. */
static bool should_stay_open(const struct follower *follower, const struct log *log)
{
    if (log->gone_ns || log->has_more)
        return true;
    bool is_idle = quiet_ns(follower, log) >= LOG_IDLE_NS;
    uint64_t most = follower->settings.max_open_files;
    return !log->is_packed && follower->logs.open_count <= (is_idle ? most / 2 : most) &&
           !(is_idle && rotated_name_has_suffix(log->path));
}

static void make_new(struct follower *follower, struct log *log)
{
    log->text_id = 0;
    log->is_presumed_copy = log->was_copied = log->was_truncated = log->follows_rotation = false;
    log->was_touched = log->is_old = log->is_succeeded = false;
    log->pending_bytes = 0;
    logs_set_bookmark(&follower->logs, log, (struct bookmark){0});
}

/* What was counted stays as a log that has gone, for its copy to find. NULL when out of memory. */
static struct log *set_text_aside(struct follower *follower, struct log *log)
{
    struct log *old = logs_add(&follower->logs, NULL, log->path);
    if (!old)
        return NULL;
    old->text_id = log->text_id;
    old->is_packed = log->is_packed;
    old->filled_ns = log->filled_ns;
    /* It left the path before the file did, and so before the file's next text. */
    old->gone_ns = log->gone_ns ? log->gone_ns - 1 : follower->wall_ns;
    old->is_read = true;
    logs_set_bookmark(&follower->logs, old, log->bookmark);
    make_new(follower, log);
    log->listed_ns = follower->wall_ns;
    log->filled_ns = log->size > 0 ? follower->wall_ns : 0;
    return old;
}

/* For a file that is being destroyed. Its text is then lost only as that of a deleted file is. */
static bool retire_text(struct follower *follower, struct log *log)
{
    bool is_in_doubt = log_may_have_had_more(log), was_copied = log->was_copied;
    struct log *old = set_text_aside(follower, log);
    if (!old)
        return false;
    old->is_in_doubt = is_in_doubt;
    old->was_copied = was_copied;
    logs_copy_renaming(&follower->logs, old, log);
    logs_reindex(&follower->logs, old);
    log->is_wiped = true;
    return true;
}

/* shred empties a file before it deletes it. */
static bool start_again(struct follower *follower, struct log *log, const struct log_text *text)
{
    if (text->size == 0 && (log->is_unlinked || log->was_rotated))
        return retire_text(follower, log);
    struct log *old = set_text_aside(follower, log);
    if (!old)
        return false;
    old->was_truncated = true;
    follower_add_loss(follower, LOSS_TRUNCATED, log->path, "it was truncated or written anew");
    return true;
}

/* Whether its bookmark is now where the counting goes on. A log that turns out to have a new text must take
 * its turn among the new ones. */
static bool find_place(struct follower *follower, struct log *log, struct log_text *text, enum visit visit)
{
    bool is_new = log_is_new(log), fits = bookmark_fits(&log->bookmark, text);
    if (!log_text_is_sound(text))
        return false;
    if (log->is_presumed_copy && (!fits || text->size > log->bookmark.offset))
        make_new(follower, log);
    else if (!fits && !start_again(follower, log, text))
        outcome_set_errno(&text->outcome, ENOMEM);
    else if (is_new && !text->is_packed && text->size < log->pending_bytes)
        follower_add_loss(follower, LOSS_TRUNCATED, log->path, "it was truncated before it was counted");
    log->is_packed = text->is_packed;
    if (log_is_new(log) && text->size > 0) {
        log->pending_bytes = text->size;
        if ((!is_new && !log->gone_ns) ||
            !(visit == VISIT_FOR_ORPHANS ? copies_find_orphan : new_text_place)(follower, log, text))
            return false;
    }
    copies_catch_up(follower, log, text);
    return log_text_is_sound(text);
}

/* Adds the marks of the entries that start before the place. */
static uint64_t with_marks(struct log_text *text, uint64_t offset)
{
    uint8_t previous = '\n';
    for (uint64_t at = 0; at < offset && at < text->size && log_text_is_sound(text);) {
        struct bytes piece = log_text_read(text, at, text->size);
        for (size_t i = 0; i < piece.size && at < offset; previous = piece.data[i++], at++)
            offset += previous == '\n' && piece.data[i] == JOURNAL_PRIORITY_MARK ? MARK_BYTES : 0;
    }
    return offset;
}

/* Moves a bookmark that fits the verbatim text to the same place in `text`. */
static bool carry_over(struct logs *logs, struct log *log, struct log_text *text)
{
    uint64_t offset = log->bookmark.offset > text->hole_bytes ? log->bookmark.offset - text->hole_bytes : 0;
    if (text->has_marks)
        offset = with_marks(text, offset);
    /* The file has changed between the two readings. */
    if (offset > text->size)
        object_set_shrunk(&text->outcome);
    struct bookmark bookmark = bookmark_at(text, offset);
    if (log_text_is_sound(text))
        logs_set_bookmark(logs, log, bookmark);
    return log_text_is_sound(text);
}

/* A bookmark from a saved state of version 1, be it the log's own or that of its source, fits only the
 * verbatim text, which may differ from what a query that reads events counts. So the place is found there,
 * and then carried over. */
static bool migrate_place(struct follower *follower, struct log *log, struct log_text *text, enum visit visit)
{
    bool may_be_verbatim =
        log->bookmark.offset > 0 ? log->bookmark.is_verbatim : follower->logs.verbatim_count > 0;
    if (!may_be_verbatim || (text->hole_bytes == 0 && !text->has_cr_lines && !text->has_marks))
        return true;
    struct log_reading reading = follower->counting.reading;
    reading.is_verbatim = true;
    struct log_text verbatim;
    bool is_placed =
        log_text_open(&verbatim, object_borrow(log->held), log->path, &reading, &log->hole_bytes) &&
        log_text_measure(&verbatim) && find_place(follower, log, &verbatim, visit);
    outcome_adopt(&text->outcome, &verbatim.outcome);
    log_text_close(&verbatim);
    return is_placed && carry_over(&follower->logs, log, text);
}

/* Whether a tail shows the last event of a log at once, though it may go on. */
static bool cannot_wait(const struct follower *follower, const struct log *log)
{
    return follower->settings.shown && (follower->is_ending || log->is_succeeded || log->was_truncated);
}

/* The rest of a line that truncation has cut is counted in the file's new text. */
static enum log_ending ending_of(const struct follower *follower, const struct log *log,
                                 const struct log_text *text, bool is_last)
{
    bool is_closed = is_last || log->is_packed ||
                     (quiet_ns(follower, log) >= FINISHED_NS && rotated_name_has_suffix(log->path));
    if (!is_closed && quiet_ns(follower, log) >= STALLED_NS && !log->was_truncated)
        return LOG_IS_STALLED;
    if (!is_closed)
        return quiet_ns(follower, log) >= LOG_QUIET_NS || cannot_wait(follower, log) ? LOG_IS_QUIET
                                                                                     : LOG_IS_BUSY;
    bool goes_on = log->was_truncated || (!is_last && copies_has_open_one(&follower->logs, log, text));
    return goes_on ? LOG_IS_QUIET : LOG_IS_FINISHED;
}

static void count_text(struct follower *follower, struct log *log, struct log_text *text, bool is_last)
{
    enum log_ending ending = ending_of(follower, log, text, is_last);
    uint64_t pending_bytes = new_lines_count(follower, log, text, ending);
    log->is_read = log_text_is_sound(text) && !log->has_more;
    log->pending_bytes = log->is_read && (log->is_packed || log->was_truncated) ? 0 : pending_bytes;
    int64_t still_ns = quiet_ns(follower, log);
    if (log->pending_bytes > 0 && still_ns < FINISHED_NS && !log->has_more)
        log->due_ns = log->changed_ns + (still_ns < LOG_QUIET_NS ? LOG_QUIET_NS
                                         : still_ns < STALLED_NS ? STALLED_NS
                                                                 : FINISHED_NS);
}

/* A log that is being copied over in place has its old size for a while, so it must first stand still. */
static void check_touched(struct follower *follower, struct log *log)
{
    if (quiet_ns(follower, log) < LOG_QUIET_NS) {
        log->due_ns = log->changed_ns + LOG_QUIET_NS;
        return;
    }
    log->was_touched = false;
    follower_add_loss(follower, LOSS_TRUNCATED, log->path,
                      "it was touched, or written anew with the same text, which is not counted again");
}

/* A file that is being compressed or truncated reads as damaged for a moment. Returns whether its problem, if
 * any, is such a passing one. */
static bool put_off(struct follower *follower, struct log *log, const struct outcome *outcome,
                    int64_t cost_ns)
{
    if (log->bookmark.offset == 0 && outcome->status != STATUS_OK)
        log->pending_bytes = log->size;
    if (outcome->status == STATUS_OK || outcome->status == STATUS_CANCELLED ||
        outcome->status == STATUS_CHANGED ||
        (outcome->status == STATUS_TRUNCATED && quiet_ns(follower, log) < LOG_QUIET_NS))
        return true;
    if (!log->has_problem)
        follower_log(follower, log->path, outcome->detail);
    log->has_problem = true;
    log->due_ns = follower->now_ns + MIN_RETRY_NS + RETRY_COST_FACTOR * cost_ns;
    return false;
}

static bool has_known_format(const struct log *log)
{
    uint8_t head[DETECT_HEAD_BYTES];
    struct bytes start =
        object_read(log->held, 0, (struct output_buffer){head, sizeof head}, &(struct outcome){0});
    enum format_kind kind = detect_format(start, detect_claim(bytes_of(log->path)))->kind;
    return kind != KIND_PLAIN && kind != KIND_UNSUPPORTED;
}

/* Whether it has been overwritten with what is no text, which is not counted. A file that had no text in the
 * first place is counted as any other, once it has stood still. */
static bool is_being_wiped(const struct follower *follower, const struct log *log)
{
    bool may_be =
        log->is_wiped || !log_is_new(log) ||
        ((rotated_name_has_suffix(log->path) || log->renamed_ns) && quiet_ns(follower, log) < WIPING_NS);
    return may_be && object_is_wiped(log->held) && !has_known_format(log) &&
           !bookmark_fits_file(&log->bookmark, log->held);
}

/* The text that it had is now a log that has gone. */
static void pass_over_wiped(struct follower *follower, struct log *log, struct outcome *outcome)
{
    if (log->bookmark.offset > 0 && !retire_text(follower, log)) {
        outcome_set_errno(outcome, ENOMEM);
        return;
    }
    log->is_read = true;
    log->pending_bytes = log->is_wiped ? 0 : log->size;
    log->due_ns = log->is_wiped ? 0 : log->changed_ns + WIPING_NS;
}

/* A draft that stays may be a log after all, be it quiet or busy. */
static void pass_over_draft(struct follower *follower, struct log *log)
{
    int64_t old_ns = (log->changed_ns < log->found_ns ? log->changed_ns : log->found_ns) + LOG_IDLE_NS;
    if (follower->now_ns >= old_ns && !log->is_old_draft && !log->gone_ns)
        follower_add_loss(follower, LOSS_COPY, log->path,
                          "it is not counted, since it is named as a draft of a log");
    log->is_old_draft |= follower->now_ns >= old_ns;
    log->is_old = false;
    log->is_read = true;
    log->pending_bytes = 0;
    log->due_ns = log->is_old_draft ? 0 : old_ns;
}

/* False if it has a text that must wait to be placed. */
static bool read_log(struct follower *follower, struct log *log, enum visit visit, struct outcome *outcome)
{
    struct log_text text;
    bool is_sound = log_text_open(&text, object_borrow(log->held), log->path, &follower->counting.reading,
                                  &log->hole_bytes) &&
                    log_text_measure(&text);
    bool is_placed =
        is_sound && migrate_place(follower, log, &text, visit) && find_place(follower, log, &text, visit);
    if (is_placed)
        count_text(follower, log, &text, visit == VISIT_LAST);
    *outcome = text.outcome;
    log->is_packed = log->is_packed || text.is_packed;
    log->is_wiped = log->is_wiped && log_is_new(log);
    log_text_close(&text);
    return is_placed || outcome->status != STATUS_OK;
}

/* Opens its file unless that is held, and takes its size as it is now. */
static bool hold(struct follower *follower, struct log *log, struct outcome *outcome)
{
    struct object object;
    if (log->held)
        return object_refresh(log->held, outcome);
    if (listing_open(follower, log, &object, outcome) && !logs_hold(&follower->logs, log, &object))
        outcome_set_errno(outcome, ENOMEM);
    return log->held != NULL;
}

void catch_up_later(struct follower *follower, struct log *log)
{
    if (!log->held && follower->logs.open_count < follower->settings.max_open_files)
        (void)hold(follower, log, &(struct outcome){0});
}

/* What it has got since the listing must wait for the next, which shows whether the log before it has more.
 */
static bool was_listed_empty(const struct follower *follower, const struct log *log)
{
    return follower->settings.shown && log->size == 0 && log->pending_bytes == 0 && log_is_new(log) &&
           !log->is_old;
}

/* A tail leaves the archives whose events it hides unread, so it cannot know their copies by their text. But
 * one that is unpacked or packed anew keeps its time. */
static bool is_hidden_archive(struct follower *follower, struct log *log)
{
    if (log_is_new(log) && follower->archives_end_ns && log->modified_ns <= follower->archives_end_ns &&
        follower->pass > 1 && rotated_name_has_suffix(log->path)) {
        log->is_old = log->hides_old = true;
        log->old_bytes = log->size;
    }
    bool is_hidden = log->is_old && log->hides_old && rotated_name_is_compressed(log->path);
    if (is_hidden && log->modified_ns > follower->archives_end_ns)
        follower->archives_end_ns = log->modified_ns;
    return is_hidden;
}

/* A new log is awaited while its text waits to be placed, or for a while if it cannot be read yet. */
void catch_up(struct follower *follower, struct log *log, enum visit visit)
{
    uint64_t start_ns = clock_now_ns();
    struct outcome outcome = {0};
    bool was_new = log_is_new(log), is_awaited = false;
    log->is_read = log->has_more = false;
    log->due_ns = 0;
    if (is_hidden_archive(follower, log))
        log->is_read = !log->has_problem;
    else if (new_text_is_draft(&follower->logs, log))
        pass_over_draft(follower, log);
    else if (hold(follower, log, &outcome) && is_being_wiped(follower, log))
        pass_over_wiped(follower, log, &outcome);
    else if (log->held && was_listed_empty(follower, log))
        log->is_read = true;
    else if (log->held && outcome.status == STATUS_OK)
        is_awaited = !read_log(follower, log, visit, &outcome);
    if (!log->is_read && !log->has_more &&
        put_off(follower, log, &outcome, (int64_t)(clock_now_ns() - start_ns)))
        is_awaited |= !log->has_problem && follower->now_ns - log->found_ns < UNREADABLE_NS;
    if (log->is_read && log->was_touched)
        check_touched(follower, log);
    if (!should_stay_open(follower, log))
        logs_let_go(&follower->logs, log);
    log->has_problem = log->has_problem && !log->is_read;
    follower->has_news |= log->is_read;
    (void)follower_pauses(follower);
    if (was_new && is_awaited && visit != VISIT_FOR_ORPHANS)
        follower_note_behind(follower, log);
}
