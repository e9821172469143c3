/* ask() and the callbacks of the fleet run on the relay's thread, and the rest on any. */
#include "server/client/relay.h"

#include <pthread.h>
#include <stdlib.h>

#include "server/expression/lowering.h"

struct relay {
    struct relay_request request;
    pthread_t thread;
    struct server_list servers;
    struct result *result;
    _Atomic(const char *) stop_reason;
    _Atomic uint64_t files, bytes;

    pthread_mutex_t lock;
    pthread_cond_t has_news;
    bool is_held;
};

static bool on_progress(void *context, uint64_t files, uint64_t bytes)
{
    struct relay *relay = context;
    relay->files = files;
    relay->bytes = bytes;
    return true;
}

static bool on_example(void *context, const struct example *example)
{
    struct relay *relay = context;
    relay->request.on_example(relay->request.work.job.context, example);
    pthread_mutex_lock(&relay->lock);
    while (relay->is_held && !relay->stop_reason)
        pthread_cond_wait(&relay->has_news, &relay->lock);
    pthread_mutex_unlock(&relay->lock);
    return true;
}

static void on_warning(void *context, const char *text)
{
    const struct tail_request *work = &((struct relay *)context)->request.work;
    work->on_warning(work->job.context, text);
}

static void on_live(void *context)
{
    const struct tail_request *work = &((struct relay *)context)->request.work;
    work->on_live(work->job.context);
}

/* The addresses are looked up for each query, since a name may have gained a daemon. */
static void *ask(void *context)
{
    struct relay *relay = context;
    const struct job_request *job = &relay->request.work.job;
    const struct upstream *upstream = relay->request.upstream;
    struct error error;
    enum fleet_blame blame = lowering_check(job->query, &error) ? BLAME_DAEMON : BLAME_QUERY;
    if (blame != BLAME_QUERY && server_list_look_up(&relay->servers, upstream->settings, &error))
        relay->result = fleet_ask(
            &(struct fleet_request){job->query, upstream->credentials, relay->servers.items,
                                    relay->servers.count, servers_are_named(upstream->settings, job->query),
                                    &(struct string_list){0}, true, on_progress, on_example, on_warning,
                                    relay, on_live, &relay->stop_reason, &blame},
            &error);
    if (!relay->result) {
        relay->request.on_failure(job->context, &error, blame);
        return NULL;
    }
    for (size_t i = 0; job->on_row && i < relay->result->rows.count; i++)
        job->on_row(job->context, relay->result->rows.items[i]);
    traffic_add(&relay->result->summary.fetched, job->fetched);
    job->on_done(job->context, &relay->result->summary);
    return NULL;
}

struct relay *relay_start(const struct relay_request *request)
{
    struct relay *relay = malloc(sizeof *relay);
    if (!relay)
        return NULL;
    *relay =
        (struct relay){*request, .lock = PTHREAD_MUTEX_INITIALIZER, .has_news = PTHREAD_COND_INITIALIZER};
    if (pthread_create(&relay->thread, NULL, ask, relay) == 0)
        return relay;
    free(relay);
    return NULL;
}

void relay_hold(struct relay *relay, bool is_held)
{
    pthread_mutex_lock(&relay->lock);
    relay->is_held = is_held;
    pthread_cond_signal(&relay->has_news);
    pthread_mutex_unlock(&relay->lock);
}

void relay_cancel(struct relay *relay, const char *reason)
{
    relay->stop_reason = reason;
    relay_hold(relay, false);
}

struct job_progress relay_progress(const struct relay *relay)
{
    return (struct job_progress){relay->files, relay->bytes};
}

void relay_free(struct relay *relay)
{
    if (!relay)
        return;
    pthread_join(relay->thread, NULL);
    result_free(relay->result);
    server_list_fini(&relay->servers);
    free(relay);
}
