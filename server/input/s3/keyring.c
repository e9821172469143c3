/* Decides when credentials are sought. The search runs on its own thread, and the rest on any. */
#include "server/input/s3/keyring.h"

#include <stdlib.h>
#include <sys/param.h>

#include "proto/time/time_text.h"
#include "server/input/s3/credential_sources.h"
#include "server/system/thread.h"

/* Instance metadata has new credentials at least five minutes before the old ones expire. */
#define EARLY_NS (240 * (int64_t)NS_PER_SECOND)
/* After a search that has failed or has found nothing new, so that each request does not make another. */
#define PAUSE_NS (2 * (int64_t)NS_PER_SECOND)

/* Its times are on the wall clock, as an expiry is. */
struct keyring {
    pthread_t thread;
    struct stop stop;
    void (*on_change)(void *context);
    void *context;

    pthread_mutex_t lock;
    pthread_cond_t is_needed;
    bool is_seeking;
    struct keyring_copy current;
    int64_t renew_ns, expiry_ns; /* of those; both are 0 while there are none that may be used */
    int64_t pause_end_ns;
    struct error failure;
};

static bool are_same(const struct credentials *a, const struct credentials *b)
{
    return strcmp(a->access_key, b->access_key) == 0 && strcmp(a->secret_key, b->secret_key) == 0 &&
           strcmp(a->token, b->token) == 0;
}

/* Credentials that seem to have expired are used for a while, since this machine's clock may be wrong. */
static void adopt(struct keyring *keyring, const struct credentials *found, int64_t now_ns)
{
    bool is_new = !are_same(found, &keyring->current.credentials);
    keyring->current.credentials = *found;
    keyring->current.generation += is_new;
    keyring->pause_end_ns = is_new ? 0 : now_ns + PAUSE_NS;
    bool is_fresh = is_new && found->expiry_ns > now_ns;
    keyring->expiry_ns =
        found->expiry_ns ? MAX(found->expiry_ns, is_fresh ? 0 : now_ns + PAUSE_NS) : INT64_MAX;
    keyring->renew_ns = keyring->expiry_ns - MIN(EARLY_NS, (keyring->expiry_ns - now_ns) / 2);
}

static void seek(struct keyring *keyring)
{
    struct credentials found;
    struct error failure;
    bool is_found = credentials_find(&found, &keyring->stop, &failure);
    pthread_mutex_lock(&keyring->lock);
    if (is_found) {
        adopt(keyring, &found, time_now_ns());
    } else {
        keyring->failure = failure;
        keyring->pause_end_ns = time_now_ns() + PAUSE_NS;
    }
    keyring->is_seeking = false;
    pthread_mutex_unlock(&keyring->lock);
    keyring->on_change(keyring->context);
}

/* False once it is to end. */
static bool wait_for_need(struct keyring *keyring)
{
    pthread_mutex_lock(&keyring->lock);
    while (!keyring->is_seeking && !stop_check(&keyring->stop, NULL))
        pthread_cond_wait(&keyring->is_needed, &keyring->lock);
    pthread_mutex_unlock(&keyring->lock);
    return !stop_check(&keyring->stop, NULL);
}

static void *run(void *keyring)
{
    while (wait_for_need(keyring))
        seek(keyring);
    return NULL;
}

struct keyring *keyring_new(void (*on_change)(void *context), void *context, struct error *error)
{
    struct keyring *keyring = malloc(sizeof *keyring);
    int failure = ENOMEM;
    if (keyring) {
        *keyring = (struct keyring){.on_change = on_change,
                                    .context = context,
                                    .lock = PTHREAD_MUTEX_INITIALIZER,
                                    .is_needed = PTHREAD_COND_INITIALIZER};
        failure = thread_start(&keyring->thread, run, keyring);
    }
    if (!failure)
        return keyring;
    error_write(error, "cannot start a thread for credentials: %s", error_text_of(failure));
    free(keyring);
    return NULL;
}

void keyring_free(struct keyring *keyring)
{
    if (!keyring)
        return;
    pthread_mutex_lock(&keyring->lock);
    stop_request(&keyring->stop, "the program ends");
    pthread_cond_signal(&keyring->is_needed);
    pthread_mutex_unlock(&keyring->lock);
    pthread_join(keyring->thread, NULL);
    pthread_cond_destroy(&keyring->is_needed);
    pthread_mutex_destroy(&keyring->lock);
    free(keyring);
}

/* A clock that was put back must not make the pause last. */
static bool is_paused(const struct keyring *keyring, int64_t now_ns)
{
    return now_ns < keyring->pause_end_ns && now_ns >= keyring->pause_end_ns - PAUSE_NS;
}

enum keyring_state keyring_take(struct keyring *keyring, struct keyring_copy *copy, struct error *error)
{
    pthread_mutex_lock(&keyring->lock);
    int64_t now_ns = time_now_ns();
    if (now_ns >= keyring->renew_ns && !is_paused(keyring, now_ns) && !keyring->is_seeking) {
        keyring->is_seeking = true;
        pthread_cond_signal(&keyring->is_needed);
    }
    enum keyring_state state = now_ns < keyring->expiry_ns ? KEYRING_READY
                               : keyring->is_seeking       ? KEYRING_SEEKING
                                                           : KEYRING_FAILED;
    if (state == KEYRING_READY && copy->generation != keyring->current.generation)
        *copy = keyring->current;
    if (state == KEYRING_FAILED)
        *error = keyring->failure;
    pthread_mutex_unlock(&keyring->lock);
    return state;
}

bool keyring_refuse(struct keyring *keyring, uint64_t generation)
{
    pthread_mutex_lock(&keyring->lock);
    bool is_current = generation == keyring->current.generation;
    bool may_renew = is_current && !is_paused(keyring, time_now_ns());
    if (may_renew)
        keyring->renew_ns = keyring->expiry_ns = 0;
    pthread_mutex_unlock(&keyring->lock);
    return may_renew || !is_current;
}
