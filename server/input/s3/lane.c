/* Drives one thread's transfers, and decides when a request is tried again. Runs on that thread. */
#include "server/input/s3/s3_parts.h"

#include <sys/param.h>

#include "server/system/clock.h"
#include "server/system/thread.h"

#define PATIENCE_NS (120 * NS_PER_SECOND)
/* For a store that may not be there, so that a mistyped endpoint or an outage is told soon. */
#define FEW_ATTEMPTS 3
#define MAX_DETOURS 4
/* What the libraries and the trusted certificates take, and then each connection with TLS and its buffers. */
#define LIBRARIES_BYTES (3 * MIB)
#define CONNECTION_BYTES (128 * KIB)
#define IDLE_NS (60 * NS_PER_SECOND)

/* The request is in no list. Its owner may free it as soon as the lock is let go. */
static void hand_back(struct s3_lane *lane, struct s3_request *request)
{
    request->has_ended = true;
    wait_list_wake(&request->ending);
    pthread_mutex_lock(&lane->lock);
    request->is_with_lane = false;
    bool is_released = request->is_released;
    pthread_mutex_unlock(&lane->lock);
    if (is_released)
        s3_request_free(request);
}

static bool schedule_after_failure(struct s3_client *client, struct s3_request *request, bool was_answered,
                                   uint64_t now_ns)
{
    if (request->failures++ == 0)
        request->first_failure_ns = now_ns;
    bool is_in_doubt = client->is_down || (!was_answered && client->answered_ns == 0);
    request->due_ns = now_ns + http_backoff_ns(request->failures);
    if (request->failures < MIN(client->most_attempts, is_in_doubt ? FEW_ATTEMPTS : UINT_MAX) &&
        now_ns - request->first_failure_ns < PATIENCE_NS)
        return true;
    if (client->answered_ns < request->first_failure_ns)
        client->is_down = true;
    return false;
}

/* Whether there is another attempt, at the request's `due_ns`. */
static bool schedule(struct s3_client *client, struct s3_request *request, enum attempt_ending ending)
{
    uint64_t now_ns = clock_now_ns();
    if (ending == ATTEMPT_FAILED || ending == ATTEMPT_GOT_NO_ANSWER)
        return schedule_after_failure(client, request, ending == ATTEMPT_FAILED, now_ns);
    if (http_call_status(&request->attempt.call) != 0) {
        client->answered_ns = now_ns;
        client->is_down = false;
    }
    if (ending == ATTEMPT_MADE_PROGRESS)
        request->failures = request->detours = 0;
    request->due_ns = now_ns;
    return ending == ATTEMPT_MADE_PROGRESS ||
           (ending == ATTEMPT_WAS_MISADDRESSED && request->detours++ < MAX_DETOURS);
}

static void end_attempt(struct s3_lane *lane, struct s3_request *request, CURLcode failure)
{
    bool goes_on = !request->is_released && schedule(lane->client, request, attempt_end(request, failure));
    TAILQ_REMOVE(&lane->sent, request, link);
    lane->sent_count--;
    if (request->attempt.call.handle)
        (void)libcurl.curl_multi_remove_handle(lane->transfers, request->attempt.call.handle);
    http_call_fini(&request->attempt.call);
    if (goes_on)
        TAILQ_INSERT_TAIL(&lane->delayed, request, link);
    else
        hand_back(lane, request);
}

static void send_request(struct s3_lane *lane, struct s3_request *request)
{
    struct http_call *call = &request->attempt.call;
    attempt_begin(request, lane->client->keyring ? &lane->keys : NULL);
    http_call_set(call, CURLOPT_PRIVATE, request);
    if (!call->failure && libcurl.curl_multi_add_handle(lane->transfers, call->handle) != CURLM_OK)
        call->failure = CURLE_OUT_OF_MEMORY;
    TAILQ_INSERT_TAIL(&lane->sent, request, link);
    uint64_t bytes = LIBRARIES_BYTES + ++lane->sent_count * CONNECTION_BYTES;
    if (bytes > lane->memory.bytes)
        (void)reservation_record(&lane->memory, bytes);
    if (call->failure)
        end_attempt(lane, request, call->failure);
}

static struct s3_request *first_due(const struct s3_lane *lane, uint64_t now_ns)
{
    struct s3_request *request = TAILQ_FIRST(&lane->delayed);
    while (request && request->due_ns > now_ns)
        request = TAILQ_NEXT(request, link);
    return request;
}

/* Credentials are sought only once a request needs them. */
static bool has_work(struct s3_lane *lane)
{
    pthread_mutex_lock(&lane->lock);
    bool has_queued = !TAILQ_EMPTY(&lane->queued);
    pthread_mutex_unlock(&lane->lock);
    return has_queued || first_due(lane, clock_now_ns());
}

/* It is then in no list. NULL if none is due. */
static struct s3_request *take_next(struct s3_lane *lane)
{
    struct s3_request *request = first_due(lane, clock_now_ns());
    if (request) {
        TAILQ_REMOVE(&lane->delayed, request, link);
        return request;
    }
    pthread_mutex_lock(&lane->lock);
    if ((request = TAILQ_FIRST(&lane->queued))) {
        TAILQ_REMOVE(&lane->queued, request, link);
        request->is_queued = false;
    }
    pthread_mutex_unlock(&lane->lock);
    return request;
}

/* False if some must wait for a connection or for credentials. */
static bool send_due(struct s3_lane *lane)
{
    struct keyring *keyring = lane->client->keyring;
    while (has_work(lane)) {
        struct error error;
        enum keyring_state keys = keyring ? keyring_take(keyring, &lane->keys, &error) : KEYRING_READY;
        if (keys == KEYRING_SEEKING || lane->sent_count == lane->most_sent)
            return false;
        struct s3_request *request = take_next(lane);
        if (request && keys == KEYRING_READY) {
            send_request(lane, request);
        } else if (request) {
            request->answer = (struct s3_answer){0};
            outcome_set(&request->answer.outcome, STATUS_UNREADABLE, "%s", error.text);
            hand_back(lane, request);
        }
    }
    return true;
}

static void end_finished(struct s3_lane *lane)
{
    int count;
    (void)libcurl.curl_multi_perform(lane->transfers, &count);
    for (const CURLMsg *message; (message = libcurl.curl_multi_info_read(lane->transfers, &count));) {
        char *request = NULL;
        (void)libcurl.curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &request);
        end_attempt(lane, (struct s3_request *)(void *)request, message->data.result);
    }
}

static uint64_t stall_time_ns(const struct s3_lane *lane, const struct s3_request *request)
{
    return request->attempt.heard_ns + lane->client->settings.stall_ms * NS_PER_MS;
}

/* `now_ns` is from before the sockets were last read, so that a pause of this process is no stall. */
static void end_released_and_stalled(struct s3_lane *lane, uint64_t now_ns)
{
    for (struct s3_request *request = TAILQ_FIRST(&lane->sent), *next; request; request = next) {
        next = TAILQ_NEXT(request, link);
        if (request->is_released || now_ns >= stall_time_ns(lane, request))
            end_attempt(lane, request, CURLE_OPERATION_TIMEDOUT);
    }
    for (struct s3_request *request = TAILQ_FIRST(&lane->delayed), *next; request; request = next) {
        next = TAILQ_NEXT(request, link);
        if (!request->is_released)
            continue;
        TAILQ_REMOVE(&lane->delayed, request, link);
        hand_back(lane, request);
    }
}

static void wait_for_event(struct s3_lane *lane, bool can_send)
{
    uint64_t now_ns = clock_now_ns(), until_ns = now_ns + IDLE_NS;
    const struct s3_request *request;
    TAILQ_FOREACH (request, &lane->sent, link)
        until_ns = MIN(until_ns, stall_time_ns(lane, request));
    TAILQ_FOREACH (request, &lane->delayed, link)
        until_ns = can_send ? MIN(until_ns, request->due_ns) : until_ns;
    uint64_t wait_ms = until_ns > now_ns ? (until_ns - now_ns) / NS_PER_MS + 1 : 0;
    (void)libcurl.curl_multi_poll(lane->transfers, NULL, 0, (int)wait_ms, NULL);
}

static void *run(void *argument)
{
    struct s3_lane *lane = argument;
    while (!lane->is_closing) {
        wait_for_event(lane, send_due(lane));
        uint64_t now_ns = clock_now_ns();
        end_finished(lane);
        end_released_and_stalled(lane, now_ns);
    }
    end_released_and_stalled(lane, 0);
    return NULL;
}

int lane_start(struct s3_lane *lane, struct s3_client *client, size_t connections)
{
    *lane = (struct s3_lane){client, .transfers = libcurl.curl_multi_init(),
                             .lock = PTHREAD_MUTEX_INITIALIZER, .most_sent = connections};
    if (!lane->transfers)
        return ENOMEM;
    TAILQ_INIT(&lane->queued);
    TAILQ_INIT(&lane->sent);
    TAILQ_INIT(&lane->delayed);
    (void)libcurl.curl_multi_setopt(lane->transfers, CURLMOPT_MAXCONNECTS, (long)connections);
    int failure = thread_start(&lane->thread, run, lane);
    if (failure)
        (void)libcurl.curl_multi_cleanup(lane->transfers);
    return failure;
}

void lane_stop(struct s3_lane *lane)
{
    lane->is_closing = true;
    (void)libcurl.curl_multi_wakeup(lane->transfers);
    pthread_join(lane->thread, NULL);
}
