/* Fits the fetching to the machine, and starts it at first use. Runs on any thread. */
#include "server/input/fetcher.h"

#include <stdlib.h>
#include <sys/param.h>
#include <sys/resource.h>

#include "server/input/prefetch.h"
#include "server/input/s3/s3_client.h"

#define DEFAULT_STALL_MS 20000
/* Four ranges of 8 MiB, as AWS advises. */
#define WINDOW_BYTES (32 * MIB)
/* So that one object can be fetched while another is counted. */
#define WINDOWS_PER_WORKER 2
#define BUDGET_PART 8
/* Under a tight bound there are fewer windows, before they get smaller than this and cost more requests. */
#define SMALL_WINDOW_BYTES (8 * MIB)
#define LEAST_WINDOWS 4
/* At 30 ms for each, this many stay under the 5,500 reads a second that S3 allows for a prefix. */
#define CONNECTIONS 128
#define CONNECTIONS_PER_WORKER 4
#define BUDGET_PER_CONNECTION_BYTES (256 * KIB)
#define DESCRIPTORS_PART 4
#define WORKERS_PER_THREAD 4
#define MAX_THREADS 16

bool path_is_remote(const char *path)
{
    return s3_is_url(path);
}

static size_t fit_connections(uint64_t threads, uint64_t budget_bytes)
{
    struct rlimit limit = {0};
    (void)getrlimit(RLIMIT_NOFILE, &limit);
    uint64_t most = MIN(budget_bytes / BUDGET_PER_CONNECTION_BYTES, limit.rlim_cur / DESCRIPTORS_PART);
    return MAX(MIN(MAX(CONNECTIONS, CONNECTIONS_PER_WORKER * threads), most), 1);
}

struct fetcher *fetcher_new(const struct fetcher_settings *settings)
{
    struct fetcher *fetcher = malloc(sizeof *fetcher);
    if (!fetcher)
        return NULL;
    uint64_t windows = WINDOWS_PER_WORKER * settings->threads;
    uint64_t budget_bytes =
        MIN(windows * (WINDOW_BYTES + 2 * PREFETCH_SMALL_BYTES), settings->memory_bytes / BUDGET_PART);
    uint64_t window_bytes =
        MAX(MIN(budget_bytes / windows, WINDOW_BYTES), MIN(SMALL_WINDOW_BYTES, budget_bytes / LEAST_WINDOWS));
    *fetcher = (struct fetcher){.settings = *settings,
                                .window_bytes = MAX(window_bytes, FETCHER_LEAST_WINDOW_BYTES),
                                .lock = PTHREAD_MUTEX_INITIALIZER};
    fetcher->connections = fit_connections(settings->threads, budget_bytes);
    /* Some have come and are being counted, and their connections should not stand idle meanwhile. */
    fetcher->most_open = fetcher->connections + fetcher->connections / 2;
    quota_init(&fetcher->budget, quota_top(), "--max-memory", budget_bytes);
    wait_list_init(&fetcher->room);
    return fetcher;
}

void fetcher_free(struct fetcher *fetcher)
{
    if (!fetcher)
        return;
    s3_client_free(fetcher->client);
    wait_list_fini(&fetcher->room);
    quota_fini(&fetcher->budget);
    pthread_mutex_destroy(&fetcher->lock);
    free(fetcher);
}

bool fetcher_start(struct fetcher *fetcher, struct error *error)
{
    const struct fetcher_settings *settings = &fetcher->settings;
    pthread_mutex_lock(&fetcher->lock);
    if (!fetcher->client)
        fetcher->client = s3_client_new(
            &(struct s3_settings){
                settings->is_anonymous, settings->stall_ms ? settings->stall_ms : DEFAULT_STALL_MS,
                MIN(howmany(settings->threads, WORKERS_PER_THREAD), MAX_THREADS), fetcher->connections},
            error);
    pthread_mutex_unlock(&fetcher->lock);
    return fetcher_has_started(fetcher);
}

bool fetcher_has_started(const struct fetcher *fetcher)
{
    return fetcher && fetcher->client;
}
