/* Finds the counted text of a log in the text that has replaced it. Runs on a follower's thread. */
#include "server/follow/replaced.h"

#include "server/follow/copies.h"
#include "server/input/rotated_name.h"

/* A text that has been gone for longer is not searched for in a rotated file. */
#define LOST_NS SECONDS_NS(60)
/* Programs copy in multiples of this. */
#define BLOCK_BYTES (4 * KIB)

static bool has_path(const struct log *log, const char *path)
{
    return strcmp(log->path, path) == 0;
}

struct log *replaced_log_of(const struct logs *logs, const struct log *log)
{
    struct log *latest = NULL;
    int64_t latest_ns = 0;
    struct index_search searches[] = {logs_formerly_at(logs, log->path), logs_at(logs, log->path)};
    for (size_t i = 0; i < LENGTH_OF(searches); i++) {
        for (struct log *old; (old = log_index_next(&searches[i]));) {
            int64_t left_ns = has_path(old, log->path) ? old->gone_ns : old->renamed_ns;
            if (old->bookmark.offset > 0 && left_ns > latest_ns) {
                latest = old;
                latest_ns = left_ns;
            }
        }
    }
    return latest;
}

/* Whether a file that is there has all that was counted of `old`. */
static bool has_copy(const struct logs *logs, const struct log *old, bool is_packed)
{
    struct index_search copies = logs_copies_of(logs, old);
    for (const struct log *copy; (copy = log_index_next(&copies));) {
        if (!copy->gone_ns && copy->is_packed == is_packed && !copy->is_presumed_copy &&
            copy->bookmark.offset >= old->bookmark.offset)
            return true;
    }
    return false;
}

bool replaced_was_rotated(const struct logs *logs, const struct log *old, const char *path)
{
    if (has_path(old, path) ? old->held && !old->is_unlinked : old->was_rotated)
        return true;
    return !old->is_packed && has_copy(logs, old, true);
}

bool replaced_is_live_name(const struct log *old, const char *path)
{
    return !rotated_name_has_suffix(path) &&
           (strcmp(rotated_name_series(path).text, base_name_of(path)) == 0 ||
            rotated_name_is_derived(old->path, path));
}

static struct log *present_at(const struct logs *logs, const char *path)
{
    struct index_search search = logs_at(logs, path);
    struct log *log = log_index_next(&search);
    while (log && log->gone_ns)
        log = log_index_next(&search);
    return log;
}

void replaced_hand_on(struct logs *logs, const struct log *old)
{
    struct log *log = present_at(logs, old->path);
    if (log && log->size == 0 && old->was_copied && replaced_is_live_name(old, log->path))
        log->follows_rotation = true;
}

/* A new log is small at first, and an edited one about as large as it was. */
static bool is_comparable(uint64_t size, const struct log *old)
{
    return size >= old->bookmark.offset / 2;
}

static bool has_all(const struct last_lines *lines, struct lines_found found)
{
    return found.count > 0 && found.count == last_lines_distinctive(lines);
}

/* Where the counted text of `old` ends in `text`, or 0. Logs have lines in common, so it takes nearly all of
 * the last ones unless they are about where they were. */
static uint64_t find_last_lines(const struct log *old, struct log_text *text)
{
    const struct last_lines *lines = &old->bookmark.last_lines;
    struct lines_found found = last_lines_find(lines, text, old->bookmark.offset);
    uint32_t least = is_comparable(found.end, old) ? (lines->count + 3) / 4 : lines->count - lines->count / 8;
    bool is_found = found.count >= least || has_all(lines, found);
    return old->bookmark.is_distinctive && is_found ? found.end : 0;
}

/* Whether the text ends with lines that were counted in the old file, as when the edit took the last ones
 * away, or when a writer went on there. If that file has gone, only the start can tell. */
static bool ends_within(struct follower *follower, struct log *old, struct log_text *text)
{
    if (!old->bookmark.is_distinctive || text->size >= old->bookmark.offset)
        return false;
    struct log_text old_text;
    bool is_within = text->size >= BOOKMARK_SAMPLE_BYTES && bookmark_fits_head(&old->bookmark, text);
    if (listing_open_text(follower, old, text->reading, &old_text)) {
        struct last_lines lines = last_lines_before(text, text->size);
        is_within |= has_all(&lines, last_lines_find(&lines, &old_text, text->size));
    }
    log_text_close(&old_text);
    return is_within;
}

static bool go_on_edited(struct follower *follower, struct log *log, struct log *old, struct log_text *text,
                         uint64_t offset)
{
    struct bookmark bookmark = bookmark_at(text, offset);
    if (offset == 0 || !log_text_is_sound(text))
        return false;
    logs_set_bookmark(&follower->logs, log, bookmark);
    log->filled_ns = old->filled_ns;
    old->is_in_doubt = false;
    old->was_edited = true;
    /* Its last half line is finished in the new text. */
    old->was_truncated |= old->gone_ns != 0;
    follower_add_loss(follower, LOSS_EDITED, log->path,
                      "it was edited, and is counted from the last lines that had been counted");
    return true;
}

/* A copy that keeps its source's time is no new log that happens to start with the same text. */
static void go_on_updated(struct follower *follower, struct log *log, struct log *old)
{
    bool keeps_source_time = log->modified_ns < log->born_ns;
    if (!keeps_source_time && !old->was_truncated)
        follower_add_loss(follower, LOSS_VANISHED, log->path,
                          "it was replaced by a file with the same start, which is not counted again");
    copies_join(&follower->logs, log, old);
    log->was_truncated = false;
    old->was_truncated |= old->gone_ns != 0;
}

/* A copy over the log that has stalled starts as the log did, and stops within a line or after a block. */
static bool is_half_rewritten(const struct log *old, struct log_text *text)
{
    return old->was_truncated && text->size >= BOOKMARK_SAMPLE_BYTES && text->size < old->bookmark.offset &&
           bookmark_fits_head(&old->bookmark, text) &&
           (text->size % BLOCK_BYTES == 0 || log_text_end_of_lines(text, 0, text->size) < text->size);
}

/* Whether it has the counted text of `old` as it was, and that of its copies. */
static bool is_unedited(const struct log *old, const struct log *furthest, struct log_text *text)
{
    return bookmark_fits(&old->bookmark, text) &&
           (text->size < furthest->bookmark.offset || bookmark_fits(&furthest->bookmark, text));
}

/* After copytruncate, a text is a new log unless it is an edit of most of the old. */
static bool go_on_after_copy(struct follower *follower, struct log *log, struct log *old,
                             struct log_text *text)
{
    bool may_be_edit = is_comparable(text->size, old) && !bookmark_fits(&old->bookmark, text);
    log->follows_rotation =
        !(may_be_edit && go_on_edited(follower, log, old, text, find_last_lines(old, text)));
    return !log->follows_rotation;
}

bool replaced_go_on(struct follower *follower, struct log *log, struct log *old, struct log_text *text)
{
    if (old->was_truncated && has_copy(&follower->logs, old, false))
        return go_on_after_copy(follower, log, old, text);
    struct log *furthest = copies_furthest(&follower->logs, old, text);
    if (is_unedited(old, furthest, text)) {
        if (old->was_truncated && !old->bookmark.is_distinctive)
            return false;
        go_on_updated(follower, log, old);
        return true;
    }
    uint64_t offset = find_last_lines(furthest, text);
    if (offset == 0 && furthest != old)
        offset = find_last_lines(old, text);
    if (offset == 0 && is_half_rewritten(old, text)) {
        go_on_updated(follower, log, old);
        return true;
    }
    if (offset == 0 && ends_within(follower, furthest, text))
        offset = log_text_end_of_lines(text, 0, text->size);
    return go_on_edited(follower, log, old, text, offset);
}

/* A text that starts as the old one did, and ends with its last lines, may be a mere copy of it. */
static uint64_t find_edited_end(const struct log *old, struct log_text *text)
{
    if (bookmark_fits(&old->bookmark, text))
        return 0;
    uint64_t end = find_last_lines(old, text);
    bool has_more = log_text_end_of_lines(text, end, text->size) > end;
    return has_more || !bookmark_fits_head(&old->bookmark, text) ? end : 0;
}

/* Whether it has just gone, and no file goes on from it. */
static bool is_lost(const struct follower *follower, const struct log *old)
{
    return log_is_orphan(old) && !old->was_edited && old->bookmark.offset > 0 &&
           (old->is_in_doubt || follower->wall_ns - old->gone_ns < LOST_NS);
}

struct lost_logs {
    struct log *items[LOG_INDEX_MAX_VISITS];
    size_t count;
};

/* Those after which the text's file is named, and of which it could be an edit by its size. */
static struct lost_logs find_lost(const struct follower *follower, const struct log_text *text)
{
    struct lost_logs lost = {0};
    struct source_names names;
    for (source_names_init(&names, text->path); source_names_next(&names);) {
        struct index_search search = logs_beside(&follower->logs, text->path, names.name.text);
        for (struct log *old; lost.count < LENGTH_OF(lost.items) && (old = log_index_next(&search));) {
            if (is_lost(follower, old) && is_comparable(text->size, old))
                lost.items[lost.count++] = old;
        }
    }
    return lost;
}

bool replaced_go_on_rotated(struct follower *follower, struct log *log, struct log_text *text)
{
    struct lost_logs lost = find_lost(follower, text);
    for (size_t i = 0; i < lost.count; i++) {
        struct log *old = lost.items[i];
        if (!go_on_edited(follower, log, old, text, find_edited_end(old, text)))
            continue;
        /* The edited text was at that path, and may be there still. */
        logs_set_former_path(&follower->logs, log, old->path);
        log->renamed_ns = old->gone_ns;
        log->was_rotated = log->is_packed;
        return true;
    }
    return false;
}

/* An edit that has changed the first line as well as the last ones leaves hardly any that a tail has shown.
 */
static bool may_repeat(const struct follower *follower, const struct log *old, const struct log_text *text)
{
    return !follower->settings.shown || bookmark_fits_opening(&old->bookmark, text);
}

void replaced_check_new(struct follower *follower, const struct log *log, const struct log *old,
                        struct log_text *text)
{
    bool may_be_edit = old && is_comparable(text->size, old) && may_repeat(follower, old, text) &&
                       (!log->follows_rotation || find_last_lines(old, text) > 0);
    struct lost_logs lost = find_lost(follower, text);
    for (size_t i = 0; i < lost.count; i++)
        may_be_edit |= may_repeat(follower, lost.items[i], text);
    if (may_be_edit)
        follower_add_repeat(follower, log->path, "it may be an edited form of a log that has gone");
    else if (!old && log->is_unlinked && log->waiting_ns &&
             !(follower->settings.shown && rotated_name_has_suffix(log->path)))
        follower_add_repeat(follower, log->path,
                            "it went at once, so it may have been a draft of another log");
}

void replaced_check_moved_in(struct follower *follower, const struct log *old)
{
    const struct log *log = present_at(&follower->logs, old->path);
    if (log && log->was_moved_in && log->bookmark.offset > 0 && old->bookmark.offset > 0 &&
        !(log->text_id && log->text_id == old->text_id))
        follower_add_repeat(follower, log->path,
                            "it was counted under another name before it replaced a log");
}

void replaced_drop_half_line(struct follower *follower, struct log *old)
{
    if (old->bookmark.offset > 0 || old->pending_bytes == 0 || !old->is_read || !old->is_unlinked ||
        !present_at(&follower->logs, old->path))
        return;
    old->was_truncated = true;
    old->pending_bytes = 0;
    follower_add_loss(follower, LOSS_VANISHED, old->path, "it was replaced before its first line was whole");
}
