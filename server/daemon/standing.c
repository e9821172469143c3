/* Runs the standing queries, each on a thread of its own, and shows them to the loop's thread. */
#include "server/daemon/standing.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "proto/base/text.h"
#include "server/daemon/ops/log.h"
#include "server/follow/saved_state.h"
#include "server/result/hints.h"
#include "server/system/thread.h"

/* Passes are spaced so that the listings of all queries together take a 300th of a core, within these bounds.
 * A scrape brings the next pass forward, as far as twice that share allows. */
#define IDLE_COST_FACTOR 300
#define MIN_INTERVAL_NS (250 * NS_PER_MS)
#define MAX_INTERVAL_NS (30 * NS_PER_SECOND)
/* Unless a scrape has asked, a busy log costs a write to the disk no more often than this. */
#define PUBLISH_INTERVAL_NS NS_PER_SECOND
#define STOP_WAIT_SECONDS 2
/* The queries hold open at most a quarter of the files that the process may, and this many each. */
#define MAX_OPEN_FILES 1024

enum family {
    FAMILY_SERIES,
    FAMILY_KEYS,
    FAMILY_LOSSES,
    FAMILY_REPEATS,
    FAMILY_LAG,
    FAMILY_PENDING,
    FAMILY_PROBLEMS,
    FAMILY_WARNINGS,
    FAMILY_FILES,
    FAMILY_BYTES,
    FAMILIES
};

/* What a scrape shows. */
struct snapshot {
    struct buffer series;
    uint64_t losses[LOSS_CAUSES];
    uint64_t values[FAMILIES]; /* of the families that have one plain number */
    bool has_started;
    uint64_t current_ns; /* when the latest pass began whose counts it has */
};

struct standing_thread {
    struct follower follower;
    struct saved_state state;
    bool has_state;
    int save_failure;
    uint64_t published_ns, previous_listing_ns;
    size_t query_count;
    pthread_t thread;

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t wake;
    bool is_scraped;
    struct snapshot snapshot;
};

static void log_query(void *name, const char *text)
{
    log_printf("standing query %s: %s", (const char *)name, text);
}

static void save(struct standing_thread *thread)
{
    int failure = saved_state_write(&thread->state, &thread->follower);
    if (failure && failure != thread->save_failure)
        log_printf("standing query %s: cannot save its counters (%s), so they may fall at a restart",
                   thread->follower.settings.standing->name, error_text_of(failure));
    thread->save_failure = failure;
}

/* No series is shown before the first count is whole, or its rise would be taken for new lines. */
static bool publish_counters(struct standing_thread *thread)
{
    const struct follower *follower = &thread->follower;
    struct buffer series = {0};
    if (follower->has_started)
        counters_add_metrics(&follower->counters, follower->settings.standing->name, &series);
    bool is_written = !series.failed;
    if (is_written) {
        pthread_mutex_lock(&thread->lock);
        struct buffer old = thread->snapshot.series;
        thread->snapshot.series = series;
        series = old;
        memcpy(thread->snapshot.losses, follower->losses, sizeof follower->losses);
        thread->snapshot.has_started = follower->has_started;
        thread->snapshot.values[FAMILY_KEYS] = follower->counters.key_count;
        thread->snapshot.values[FAMILY_REPEATS] = follower->repeats;
        thread->snapshot.values[FAMILY_WARNINGS] = follower->counters.warnings;
        thread->snapshot.values[FAMILY_BYTES] = follower->counting.bytes;
        pthread_mutex_unlock(&thread->lock);
    }
    buffer_fini(&series);
    return is_written;
}

/* Counters are saved before they are shown, so that none falls after a kill. */
static void publish(struct standing_thread *thread, uint64_t pass_start_ns)
{
    struct follower *follower = &thread->follower;
    if (thread->has_state && (follower->has_news || thread->save_failure))
        save(thread);
    if (follower->has_news) {
        follower->has_news = !publish_counters(thread);
        thread->published_ns = pass_start_ns;
    }
    pthread_mutex_lock(&thread->lock);
    thread->snapshot.values[FAMILY_PENDING] = follower->gauges.pending_bytes;
    thread->snapshot.values[FAMILY_PROBLEMS] = follower->gauges.problems + (thread->save_failure != 0);
    thread->snapshot.values[FAMILY_FILES] = follower->gauges.files;
    if (follower->has_started && !follower->has_news)
        thread->snapshot.current_ns = pass_start_ns;
    pthread_mutex_unlock(&thread->lock);
}

static bool is_stopped(const struct standing_thread *thread)
{
    return stop_check(thread->follower.settings.stop, NULL);
}

/* Returns whether there was a scrape since the last pass. */
static bool wait_for_pass(struct standing_thread *thread)
{
    /* One slow listing, such as the first, does not space the passes out. */
    uint64_t latest_ns = thread->follower.listing_ns;
    uint64_t listing_ns = latest_ns < thread->previous_listing_ns ? latest_ns : thread->previous_listing_ns;
    thread->previous_listing_ns = latest_ns;
    uint64_t interval_ns = listing_ns * IDLE_COST_FACTOR * thread->query_count;
    interval_ns = interval_ns < MAX_INTERVAL_NS ? interval_ns : MAX_INTERVAL_NS;
    uint64_t now_ns = clock_now_ns(), early_ns = now_ns + interval_ns / 2;
    uint64_t late_ns = now_ns + (interval_ns > MIN_INTERVAL_NS ? interval_ns : MIN_INTERVAL_NS);

    pthread_mutex_lock(&thread->lock);
    for (uint64_t until_ns;
         !is_stopped(thread) && clock_now_ns() < (until_ns = thread->is_scraped ? early_ns : late_ns);) {
        struct timespec until = clock_timespec(until_ns);
        (void)pthread_cond_timedwait(&thread->wake, &thread->lock, &until);
    }
    bool is_scraped = thread->is_scraped;
    thread->is_scraped = false;
    pthread_mutex_unlock(&thread->lock);
    return is_scraped;
}

static void *run(void *context)
{
    struct standing_thread *thread = context;
    struct follower *follower = &thread->follower;
    for (bool is_asked = true; !is_stopped(thread); is_asked = wait_for_pass(thread)) {
        uint64_t start_ns = clock_now_ns();
        follower_pass(follower);
        if (!is_stopped(thread) &&
            (is_asked || !follower->has_news || start_ns - thread->published_ns >= PUBLISH_INTERVAL_NS))
            publish(thread, start_ns);
    }
    if (thread->has_state && follower->has_news)
        save(thread);
    return NULL;
}

static uint64_t open_files_each(size_t query_count)
{
    struct rlimit limit = {0};
    (void)getrlimit(RLIMIT_NOFILE, &limit);
    uint64_t share = limit.rlim_cur / 4 / query_count;
    return share < MAX_OPEN_FILES ? share : MAX_OPEN_FILES;
}

static bool prepare_thread(struct standing *standing, const struct standing_query *query,
                           const struct standing_setup *setup, struct error *error)
{
    struct standing_thread *thread = &standing->threads[standing->count++];
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&thread->wake, &attributes);
    pthread_condattr_destroy(&attributes);
    pthread_mutex_init(&thread->lock, NULL);
    thread->query_count = standing->file.count;
    thread->snapshot.current_ns = clock_now_ns();
    struct follower_settings settings = {.standing = query,
                                         .roots = setup->roots,
                                         .engine = setup->engine,
                                         .stop = &standing->stop,
                                         .max_series = setup->max_series,
                                         .max_open_files = open_files_each(standing->file.count),
                                         .log = log_query,
                                         .context = (void *)query->name};
    if (!follower_init(&thread->follower, &settings))
        return error_no_memory(error);
    thread->has_state = setup->state_directory >= 0;
    if (thread->has_state &&
        !saved_state_open(&thread->state, setup->state_directory, &thread->follower, error))
        return false;
    return publish_counters(thread) || error_no_memory(error);
}

/* A standing query has no end at which to see what a condition did, so its text alone must tell. */
static void log_condition_hints(const struct standing_query *standing)
{
    const struct string_list *where = &standing->query.events.where;
    for (size_t i = 0; i < where->count; i++) {
        struct condition_hint hint;
        if (condition_hint_find(&standing->query.events.conditions[i], &hint))
            log_printf("standing query %s: --where '%s' may be a mistake: %s", standing->name,
                       excerpt_of(where->items[i]).text, hint.text);
    }
}

bool standing_prepare(struct standing *standing, const struct standing_setup *setup, struct error *error)
{
    if (standing->file.count == 0)
        return true;
    if (!queries_file_compile(&standing->file, setup->engine, error))
        return false;
    if (!(standing->threads = calloc(standing->file.count, sizeof *standing->threads)))
        return error_no_memory(error);
    for (const struct standing_query *query = standing->file.first; query; query = query->next) {
        log_condition_hints(query);
        if (!prepare_thread(standing, query, setup, error))
            return false;
    }
    return true;
}

static bool join_threads(struct standing *standing, size_t count)
{
    stop_request(&standing->stop, "the daemon is stopping");
    for (struct standing_thread *thread = standing->threads; count && thread < standing->threads + count;
         thread++) {
        pthread_mutex_lock(&thread->lock);
        pthread_cond_signal(&thread->wake);
        pthread_mutex_unlock(&thread->lock);
    }
    struct timespec until = clock_timespec(clock_read_ns(CLOCK_REALTIME) + STOP_WAIT_SECONDS * NS_PER_SECOND);
    bool have_ended = true;
    for (size_t i = 0; i < count; i++)
        have_ended &= pthread_timedjoin_np(standing->threads[i].thread, NULL, &until) == 0;
    return have_ended;
}

bool standing_start(struct standing *standing, struct error *error)
{
    size_t count = 0;
    int failure = 0;
    while (count < standing->count &&
           !(failure = thread_start(&standing->threads[count].thread, run, &standing->threads[count])))
        count++;
    if (failure)
        (void)join_threads(standing, count);
    return !failure ||
           error_set(error, "cannot start a thread for each standing query: %s", strerror(failure));
}

bool standing_fini(struct standing *standing)
{
    if (!join_threads(standing, standing->count))
        return false;
    for (size_t i = 0; i < standing->count; i++) {
        struct standing_thread *thread = &standing->threads[i];
        if (thread->has_state)
            saved_state_close(&thread->state);
        follower_fini(&thread->follower);
        buffer_fini(&thread->snapshot.series);
        pthread_cond_destroy(&thread->wake);
        pthread_mutex_destroy(&thread->lock);
    }
    free(standing->threads);
    queries_file_fini(&standing->file);
    standing->count = 0;
    return true;
}

static const struct {
    const char *name, *type, *help;
} families[FAMILIES] = {
    [FAMILY_SERIES] = {"total", "counter",
                       "A measure of a standing query, over all that its files have held."},
    [FAMILY_KEYS] = {"keys", "gauge", "Keys that have series. It appears when the first count is whole."},
    [FAMILY_LOSSES] = {"possible_losses_total", "counter", "Times when lines may have been lost."},
    [FAMILY_REPEATS] = {"possible_repeats_total", "counter", "Times when lines may have been counted twice."},
    [FAMILY_LAG] = {"lag_seconds", "gauge", "The age of the look at the files that the counters show."},
    [FAMILY_PENDING] = {"pending_bytes", "gauge", "Seen but not counted yet, as a half-written line is."},
    [FAMILY_PROBLEMS] = {"problems", "gauge",
                         "Paths that cannot be read, and other faults that the log names."},
    [FAMILY_WARNINGS] = {"warnings_total", "counter",
                         "Doubtful events, such as those that do not fit the layout."},
    [FAMILY_FILES] = {"files", "gauge", "Files that are followed."},
    [FAMILY_BYTES] = {"counted_bytes_total", "counter",
                      "Bytes counted since the daemon's start, after decoding."},
};

static void add_samples(const struct snapshot *snapshot, const char *query, enum family family,
                        struct buffer *out)
{
    const char *name = families[family].name;
    if (family == FAMILY_SERIES) {
        buffer_add(out, buffer_bytes(&snapshot->series));
    } else if (family == FAMILY_LOSSES) {
        for (size_t i = 0; i < LOSS_CAUSES; i++)
            buffer_printf(out, "hayrake_query_%s{query=\"%s\",cause=\"%s\"} %" PRIu64 "\n", name, query,
                          loss_cause_names[i], snapshot->losses[i]);
    } else if (family == FAMILY_LAG) {
        buffer_printf(out, "hayrake_query_%s{query=\"%s\"} %.3f\n", name, query,
                      (double)(clock_now_ns() - snapshot->current_ns) / NS_PER_SECOND);
    } else if (family != FAMILY_KEYS || snapshot->has_started) {
        buffer_printf(out, "hayrake_query_%s{query=\"%s\"} %" PRIu64 "\n", name, query,
                      snapshot->values[family]);
    }
}

/* Every lock is held throughout, so that a query's lag is that of the counters beside it. */
void standing_add_metrics(struct standing *standing, struct buffer *out)
{
    struct standing_thread *threads = standing->threads;
    for (size_t i = 0; i < standing->count; i++)
        pthread_mutex_lock(&threads[i].lock);
    for (enum family family = FAMILY_SERIES; standing->count > 0 && family < FAMILIES; family++) {
        buffer_printf(out, "# HELP hayrake_query_%s %s\n# TYPE hayrake_query_%s %s\n", families[family].name,
                      families[family].help, families[family].name, families[family].type);
        for (size_t i = 0; i < standing->count; i++)
            add_samples(&threads[i].snapshot, threads[i].follower.settings.standing->name, family, out);
    }
    for (size_t i = 0; i < standing->count; i++) {
        if (!threads[i].is_scraped)
            pthread_cond_signal(&threads[i].wake);
        threads[i].is_scraped = true;
        pthread_mutex_unlock(&threads[i].lock);
    }
}
