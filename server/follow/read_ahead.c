/* Starts and collects the jobs of the logs that come next. Runs on its follower's thread. */
#include "server/follow/read_ahead.h"

#include <stdlib.h>
#include <sys/param.h>

#include "server/execute/profile.h"
#include "server/follow/follower.h"
#include "server/input/rotated_name.h"

/* So that no worker runs dry while the follower waits for the first. */
#define LOGS_PER_WORKER 2
#define MOST_LOGS 64
/* Together they take at most this part of the files that the query may hold open. */
#define OPEN_FILES_PART 4
/* For a log's text, its profile and its job. */
#define LOG_BYTES MIB
/* Its groups are held until its turn, so one with more is left until then. */
#define GROUP_BYTES (16 * MIB)

struct log_ahead {
    struct log_ahead *next;
    const struct log *log;
    struct reservation memory;
    struct query query; /* borrows all from the follower's */
    struct log_text text;
    struct content_profile *profile;
    struct range_job *job; /* NULL if it is not counted ahead */
    bool has_ended;
    struct counted_ahead counted;
};

static bool on_step(void *text, enum unpack_event event, const struct unpack_step *step)
{
    return log_text_measure_step(text, event, step);
}

/* A packed text is measured by the job that counts it. A short one whose last line is open may have another
 * layout once that is known to be finished. */
static void start_job(const struct follower_settings *settings, struct log_ahead *ahead)
{
    struct log_text *text = &ahead->text;
    struct range_request request = {.plan = settings->standing->plan,
                                    .object = &text->object,
                                    .path = text->path,
                                    .to = RANGE_TO_END,
                                    .ends_text = true,
                                    .on_step = on_step,
                                    .context = text};
    if (!text->is_packed) {
        request = log_text_request(text, request.plan, 0, false);
        ahead->profile = request.profile;
        ahead->counted.last = bookmark_at(text, request.to);
        ahead->counted.layout_digest = request_layout_digest(&request);
    }
    ahead->query = settings->standing->query;
    ahead->query.limits.group_bytes = MIN(ahead->query.limits.group_bytes, GROUP_BYTES);
    request.query = &ahead->query;
    if (log_text_is_sound(text) && request.to > 0 && request.to >= text->head.size)
        ahead->job = range_job_start(settings->engine, &request);
}

/* Any problem is left for the log's turn to find. */
static bool add(struct follower *follower, struct log *log)
{
    struct counting *counting = &follower->counting;
    struct read_ahead *all = &counting->ahead;
    struct log_ahead *ahead = calloc(1, sizeof *ahead);
    if (!ahead || !reservation_try_spare(&ahead->memory, LOG_BYTES)) {
        free(ahead);
        return false;
    }
    ahead->log = log;
    struct object object;
    /* A tail reads a plain file only up to its size at the first pass. */
    bool is_tail = follower->settings.shown;
    if ((!is_tail || (log->is_old && !log->hides_old && rotated_name_is_compressed(log->path))) &&
        listing_open(follower, log, &object, &(struct outcome){0}) &&
        log_text_open(&ahead->text, object, log->path, &counting->reading, &log->hole_bytes) &&
        (ahead->text.is_packed || (!ahead->text.is_decoded && !is_tail)))
        start_job(&follower->settings, ahead);
    *(all->last ? &all->last->next : &all->first) = ahead;
    all->last = ahead;
    all->count++;
    return true;
}

static void drop_first(struct counting *counting)
{
    struct read_ahead *all = &counting->ahead;
    struct log_ahead *ahead = all->first;
    counting->reading.measured = NULL;
    if (!(all->first = ahead->next))
        all->last = NULL;
    all->count--;
    range_job_free(ahead->job);
    profile_free(ahead->profile);
    log_text_close(&ahead->text);
    reservation_release(&ahead->memory);
    free(ahead);
}

void read_ahead_stop(struct follower *follower)
{
    while (follower->counting.ahead.first)
        drop_first(&follower->counting);
}

void read_ahead_reach(struct follower *follower, struct log *const *logs, size_t count)
{
    struct counting *counting = &follower->counting;
    if (follower->has_started)
        return;
    while (counting->ahead.first && counting->ahead.first->log != logs[0])
        drop_first(counting);
    uint64_t most = MIN(LOGS_PER_WORKER * engine_threads(follower->settings.engine), MOST_LOGS);
    most = MIN(most, follower->settings.max_open_files / OPEN_FILES_PART);
    while (counting->ahead.count < MIN(most, count) && add(follower, logs[counting->ahead.count]))
        continue;
    struct log_ahead *own = counting->ahead.first;
    if (!own || !own->job)
        return;
    own->counted.result = range_job_wait(own->job, follower->settings.stop);
    own->has_ended = true;
    counting->reading.measured = own->text.is_measured ? &own->text : NULL;
}

/* A plain log may have grown meanwhile. */
const struct counted_ahead *read_ahead_result(const struct read_ahead *ahead, struct log_text *text)
{
    const struct log_ahead *own = ahead->first;
    if (!own || !own->has_ended || own->counted.result.ending != RANGE_COUNTED ||
        !log_text_has_same_file(text, &own->text))
        return NULL;
    bool holds = own->text.is_packed ? object_is_untouched(&text->object, &own->text.object.status)
                                     : !text->is_decoded && bookmark_fits(&own->counted.last, text);
    return holds ? &own->counted : NULL;
}
