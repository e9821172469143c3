/* Starts and collects the jobs of the logs that come next. Runs on its follower's thread. */
#include "server/follow/read_ahead.h"

#include <stdlib.h>
#include <unistd.h>

#include "server/execute/profile.h"
#include "server/follow/follower.h"
#include "server/follow/log_range.h"

/* So that no worker runs dry while the follower waits for the first. */
#define LOGS_PER_WORKER 2
#define MOST_LOGS 64
/* Each has two, and together they take at most half of what the query may hold open. */
#define DESCRIPTOR_SHARE 4
/* For a log's text, its profile and its job. */
#define LOG_BYTES MIB
/* Its groups are held until its turn, so one with more is left until then. */
#define GROUP_BYTES (16 * MIB)

struct log_ahead {
    struct log_ahead *next;
    const struct log *log;
    struct reservation memory;
    char *path;
    struct query query; /* borrows all from the follower's */
    struct log_text text;
    struct content_profile *profile;
    struct range_job *job; /* NULL if it is not counted ahead */
    bool has_ended;
    struct counted_ahead counted;
};

static bool on_step(void *text, enum unpack_event event, const struct unpack_step *step)
{
    return log_text_survey_step(text, event, step);
}

/* A packed text is surveyed by the job that counts it. A short one whose last line is open may have another
 * layout once that is known to be finished. */
static void start_job(struct counting *counting, struct log_ahead *ahead)
{
    struct log_text *text = &ahead->text;
    struct range_request request = {.plan = counting->standing->plan,
                                    .file = &text->file,
                                    .path = text->path,
                                    .to = RANGE_TO_END,
                                    .ends_text = true,
                                    .on_step = on_step,
                                    .context = text};
    if (!text->is_packed) {
        request = log_range_request(text, request.plan, 0, false);
        ahead->profile = request.profile;
        ahead->counted.last = bookmark_at(text, request.to);
        ahead->counted.layout_digest = log_range_layout_digest(&request);
    }
    ahead->query = counting->standing->query;
    if (ahead->query.limits.group_bytes > GROUP_BYTES)
        ahead->query.limits.group_bytes = GROUP_BYTES;
    request.query = &ahead->query;
    if (text->outcome.status == STATUS_OK && request.to > 0 && request.to >= text->head.size)
        ahead->job = range_job_start(counting->engine, &request);
}

/* Any problem is left for the log's turn to find. */
static void begin(struct follower *follower, struct log_ahead *ahead)
{
    struct counting *counting = &follower->counting;
    struct log_text *text = &ahead->text;
    int descriptor = roots_open(follower->settings.roots, ahead->path, FILE_OPEN_FLAGS, &(struct outcome){0});
    if (log_text_open_unsurveyed(text, descriptor, ahead->path, &counting->reading) &&
        (text->is_packed || !text->is_decoded))
        start_job(counting, ahead);
    if (descriptor >= 0)
        close(descriptor);
}

static bool add(struct follower *follower, const struct log *log)
{
    struct read_ahead *all = &follower->counting.ahead;
    struct log_ahead *ahead = malloc(sizeof *ahead);
    if (!ahead)
        return false;
    *ahead = (struct log_ahead){.log = log};
    if (!reservation_try_spare(&ahead->memory, LOG_BYTES) || !(ahead->path = strdup(log->path))) {
        reservation_release(&ahead->memory);
        free(ahead);
        return false;
    }
    begin(follower, ahead);
    *(all->last ? &all->last->next : &all->first) = ahead;
    all->last = ahead;
    all->count++;
    return true;
}

static void drop_first(struct counting *counting)
{
    struct read_ahead *all = &counting->ahead;
    struct log_ahead *ahead = all->first;
    counting->reading.surveyed = NULL;
    if (!(all->first = ahead->next))
        all->last = NULL;
    all->count--;
    range_job_free(ahead->job);
    profile_free(ahead->profile);
    log_text_close(&ahead->text);
    free(ahead->path);
    reservation_release(&ahead->memory);
    free(ahead);
}

void read_ahead_stop(struct follower *follower)
{
    while (follower->counting.ahead.first)
        drop_first(&follower->counting);
}

static size_t most_logs(const struct follower *follower)
{
    uint64_t most = LOGS_PER_WORKER * engine_threads(follower->counting.engine);
    uint64_t share = follower->settings.max_open_files / DESCRIPTOR_SHARE;
    most = most < share ? most : share;
    return most < MOST_LOGS ? most : MOST_LOGS;
}

void read_ahead_reach(struct follower *follower, struct log *const *logs, size_t count)
{
    struct counting *counting = &follower->counting;
    if (follower->has_started)
        return;
    while (counting->ahead.first && counting->ahead.first->log != logs[0])
        drop_first(counting);
    size_t most = most_logs(follower) < count ? most_logs(follower) : count;
    while (counting->ahead.count < most && add(follower, logs[counting->ahead.count]))
        continue;
    struct log_ahead *own = counting->ahead.first;
    if (!own || !own->job)
        return;
    own->counted.result = range_job_wait(own->job, follower->settings.stop);
    own->has_ended = true;
    counting->reading.surveyed = own->text.is_surveyed ? &own->text : NULL;
}

/* A plain log may have grown meanwhile. */
const struct counted_ahead *read_ahead_result(const struct read_ahead *ahead, struct log_text *text)
{
    const struct log_ahead *own = ahead->first;
    if (!own || !own->has_ended || own->counted.result.ending != RANGE_COUNTED ||
        !log_text_has_same_file(text, &own->text))
        return NULL;
    bool holds = own->text.is_packed ? file_is_untouched(&text->file, &own->text.file.opened)
                                     : !text->is_decoded && bookmark_fits(&own->counted.last, text);
    return holds ? &own->counted : NULL;
}
