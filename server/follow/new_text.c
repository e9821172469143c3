/* Places a new text, or has it wait. Runs on a follower's thread. */
#include <stdio.h>

#include "server/follow/copies.h"
#include "server/follow/replaced.h"
#include "server/input/rotated_name.h"

/* A file that keeps changing for this long is a live log, and no copy in the making. */
#define MIN_WAIT_NS SECONDS_NS(5)
/* A large copy takes longer, so a file gets a second more for each of these, up to the limit. */
#define COPY_BYTES_PER_SECOND (4 * MIB)
#define MAX_WAIT_NS SECONDS_NS(60)

/* As rsync keeps an update of DIR/NAME in DIR/.~tmp~/NAME. */
static bool is_in_hidden_directory_beside_log(const struct logs *logs, const char *path)
{
    const char *name = base_name_of(path);
    char directory[PATH_MAX];
    (void)snprintf(directory, sizeof directory, "%.*s", name > path ? (int)(name - path - 1) : 0, path);
    if (!rotated_name_is_hidden(directory) ||
        strspn(base_name_of(directory), ".") == strlen(base_name_of(directory)))
        return false;
    struct index_search search = logs_beside(logs, directory, name);
    return log_index_next(&search) != NULL;
}

bool new_text_is_draft(const struct logs *logs, const struct log *log)
{
    if (!log_is_new(log))
        return false;
    if (!rotated_name_is_hidden(log->path))
        return is_in_hidden_directory_beside_log(logs, log->path);
    struct source_names names;
    for (source_names_init(&names, log->path); source_names_next(&names);) {
        struct index_search search = logs_beside(logs, log->path, names.name.text);
        if (log_index_next(&search))
            return true;
    }
    return false;
}

static bool has_waited_enough(const struct follower *follower, const struct log *log)
{
    int64_t waited_ns = follower->now_ns - log->waiting_ns;
    return follower->is_ending || waited_ns >= MAX_WAIT_NS ||
           waited_ns / SECONDS_NS(1) >=
               MIN_WAIT_NS / SECONDS_NS(1) + (int64_t)(log->size / COPY_BYTES_PER_SECOND);
}

/* A compressed file that reads to its end is whole, and a file that was made long ago is no copy in the
 * making. */
static bool may_be_unfinished(const struct follower *follower, const struct log *log, const struct log *old)
{
    bool is_young = old || !log->born_ns || follower->wall_ns - log->born_ns < MAX_WAIT_NS;
    return is_young && !log->is_packed && follower->logs.counted_count > 0 &&
           follower->now_ns - log->changed_ns < LOG_QUIET_NS;
}

bool new_text_waits_its_turn(const struct follower *follower, struct log *log)
{
    if (!log->waiting_ns)
        log->waiting_ns = follower->now_ns;
    return follower->is_behind && !log->is_old && !has_waited_enough(follower, log);
}

/* A tail would otherwise stand still for seconds after each copytruncate of a busy log. */
static bool follows_copytruncate(const struct follower *follower, const struct log *old,
                                 const struct log_text *text)
{
    return follower->settings.shown && old && old->was_truncated && old->was_copied &&
           !bookmark_fits_opening(&old->bookmark, text);
}

static bool must_wait(const struct follower *follower, struct log *log, const struct log *old,
                      const struct log_text *text)
{
    if (log->gone_ns || log->follows_rotation || log->is_old)
        return false;
    return new_text_waits_its_turn(follower, log) ||
           (may_be_unfinished(follower, log, old) && !follows_copytruncate(follower, old, text) &&
            !has_waited_enough(follower, log));
}

static void find_start(struct follower *follower, struct log *log, struct log *old, struct log_text *text)
{
    if (old && !log->follows_rotation && replaced_go_on(follower, log, old, text))
        return;
    uint64_t repeats = follower->repeats;
    if (replaced_go_on_rotated(follower, log, text) || copies_find_source(follower, log, text) ||
        repeats != follower->repeats || !log_text_is_sound(text))
        return;
    replaced_check_new(follower, log, old, text);
}

bool new_text_place(struct follower *follower, struct log *log, struct log_text *text)
{
    struct log *old = replaced_log_of(&follower->logs, log);
    if (old && replaced_was_rotated(&follower->logs, old, log->path)) {
        log->follows_rotation = replaced_is_live_name(old, log->path);
        old = log->follows_rotation ? old : NULL;
    }
    if (must_wait(follower, log, old, text))
        return false;
    find_start(follower, log, old, text);
    log->waiting_ns = 0;
    return true;
}
