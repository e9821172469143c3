/* The pool as a crew: errands for workers that have no task. Runs on any worker. */
#include "server/schedule/pool_parts.h"

void errands_run(struct pool *pool, struct errand *errand)
{
    TAILQ_REMOVE(&pool->errands, errand, link);
    errand->state = ERRAND_RUNNING;
    pthread_mutex_unlock(&pool->lock);
    errand->run(errand);
    pthread_mutex_lock(&pool->lock);
    errand->state = ERRAND_AT_REST;
    pthread_cond_broadcast(&pool->errand_finished);
}

static struct pool *pool_of(struct crew *crew)
{
    return (struct pool *)crew;
}

static bool has_idle(struct crew *crew)
{
    return pool_of(crew)->idle > 0 || pool_of(crew)->startable > 0;
}

static void offer(struct crew *crew, struct errand *errand)
{
    struct pool *pool = pool_of(crew);
    pthread_mutex_lock(&pool->lock);
    errand->state = ERRAND_OFFERED;
    TAILQ_INSERT_TAIL(&pool->errands, errand, link);
    pool_wake_worker(pool);
    pthread_mutex_unlock(&pool->lock);
}

static bool reclaim(struct crew *crew, struct errand *errand)
{
    struct pool *pool = pool_of(crew);
    pthread_mutex_lock(&pool->lock);
    bool is_untouched = errand->state == ERRAND_OFFERED;
    if (is_untouched) {
        TAILQ_REMOVE(&pool->errands, errand, link);
        errand->state = ERRAND_AT_REST;
    }
    pthread_mutex_unlock(&pool->lock);
    return is_untouched;
}

static void await(struct crew *crew, struct errand *errand)
{
    struct pool *pool = pool_of(crew);
    pthread_mutex_lock(&pool->lock);
    while (errand->state != ERRAND_AT_REST)
        pthread_cond_wait(&pool->errand_finished, &pool->lock);
    pthread_mutex_unlock(&pool->lock);
}

struct crew errands_crew(size_t size)
{
    return (struct crew){size, has_idle, offer, reclaim, await};
}
