/* Sets the client up, and passes requests to its lanes. Runs on any thread. */
#include "server/input/s3/s3_parts.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "proto/base/digits.h"
#include "proto/base/hash.h"
#include "server/input/s3/signature.h"
#include "server/input/s3/xml.h"

#define DEFAULT_ATTEMPTS 10
#define MAX_ATTEMPTS 1000

void s3_version_set_etag(struct s3_version *version, struct bytes etag)
{
    if (bytes_take_prefix(&etag, "\"") && bytes_end_with(etag, bytes_of("\"")))
        etag.size--;
    bool is_sound = etag.size > 0 && etag.size < sizeof version->etag;
    for (size_t i = 0; i < etag.size; i++)
        is_sound &= etag.data[i] > ' ' && etag.data[i] != '"';
    (void)snprintf(version->etag, sizeof version->etag, "%.*s", is_sound ? (int)etag.size : 0,
                   is_sound ? (const char *)etag.data : "");
}

static bool read_settings(struct s3_client *client, struct error *error)
{
    if (!aws_config_read(&client->config, error) ||
        !aws_find_endpoint(&client->config, "s3", &client->endpoint, error))
        return false;
    const char *style = aws_profile_setting(&client->config, client->config.profile, "s3\naddressing_style");
    client->prefers_bucket_in_host = style && strcmp(style, "auto") != 0 ? strcmp(style, "virtual") == 0
                                                                         : client->endpoint.place.size == 0;
    const char *attempts = aws_setting(&client->config, "AWS_MAX_ATTEMPTS", "max_attempts");
    struct bytes rest = bytes_of(attempts ? attempts : "");
    uint64_t number = DEFAULT_ATTEMPTS;
    if (attempts && (!digits_take(&rest, 10, &number) || rest.size > 0 || number == 0))
        return error_set(error, "AWS_MAX_ATTEMPTS, or max_attempts in the profile, must be a number above 0");
    client->most_attempts = (unsigned)MIN(number, MAX_ATTEMPTS);
    return true;
}

static void on_keyring_change(void *context)
{
    struct s3_client *client = context;
    for (size_t i = 0; i < client->lane_count; i++)
        (void)libcurl.curl_multi_wakeup(client->lanes[i].transfers);
}

static bool start_threads(struct s3_client *client, struct error *error)
{
    const struct s3_settings *settings = &client->settings;
    if (!settings->is_anonymous && !(client->keyring = keyring_new(on_keyring_change, client, error)))
        return false;
    for (; client->lane_count < settings->threads; client->lane_count++) {
        int failure = lane_start(&client->lanes[client->lane_count], client,
                                 MAX(settings->connections / settings->threads, 1));
        if (failure)
            return error_set(error, "cannot start a thread for the network: %s", error_text_of(failure));
    }
    return true;
}

struct s3_client *s3_client_new(const struct s3_settings *settings, struct error *error)
{
    struct s3_client *client = calloc(1, sizeof *client + settings->threads * sizeof(struct s3_lane));
    if (!client) {
        (void)error_no_memory(error);
        return NULL;
    }
    client->settings = *settings;
    pthread_mutex_init(&client->region_lock, NULL);
    if (read_settings(client, error) && libcurl_load(error) && xml_load(error) && signature_load(error) &&
        start_threads(client, error))
        return client;
    s3_client_free(client);
    return NULL;
}

/* The lanes use the keyring, and the keyring wakes their transfers. */
void s3_client_free(struct s3_client *client)
{
    if (!client)
        return;
    for (size_t i = 0; i < client->lane_count; i++)
        lane_stop(&client->lanes[i]);
    keyring_free(client->keyring);
    for (size_t i = 0; i < client->lane_count; i++) {
        (void)libcurl.curl_multi_cleanup(client->lanes[i].transfers);
        pthread_mutex_destroy(&client->lanes[i].lock);
        reservation_release(&client->lanes[i].memory);
    }
    aws_config_fini(&client->config);
    pthread_mutex_destroy(&client->region_lock);
    free(client);
}

struct bytes s3_client_endpoint(const struct s3_client *client)
{
    return client->endpoint.place;
}

/* With the lock held. */
static struct bucket_region *region_of(struct s3_client *client, struct bytes bucket)
{
    uint64_t hash = hash_of(bucket, 0);
    for (size_t i = 0; i < MIN(client->region_count, S3_KNOWN_REGIONS); i++) {
        if (client->regions[i].bucket_hash == hash)
            return &client->regions[i];
    }
    return NULL;
}

void s3_find_region(struct s3_client *client, struct bytes bucket, char region[AWS_REGION_BYTES])
{
    pthread_mutex_lock(&client->region_lock);
    const struct bucket_region *known = region_of(client, bucket);
    (void)snprintf(region, AWS_REGION_BYTES, "%s", known ? known->name : client->config.region);
    pthread_mutex_unlock(&client->region_lock);
}

void s3_learn_region(struct s3_client *client, struct bytes bucket, const char *region)
{
    pthread_mutex_lock(&client->region_lock);
    struct bucket_region *known = region_of(client, bucket);
    if (!known)
        known = &client->regions[client->region_count++ % S3_KNOWN_REGIONS];
    known->bucket_hash = hash_of(bucket, 0);
    (void)snprintf(known->name, sizeof known->name, "%s", region);
    pthread_mutex_unlock(&client->region_lock);
}

/* Makes `text` point to its copy at `room`, and returns what follows that. */
static uint8_t *move_text(uint8_t *room, struct bytes *text)
{
    if (text->size > 0)
        memcpy(room, text->data, text->size);
    text->data = room;
    return room + text->size;
}

struct s3_request *s3_request_start(struct s3_client *client, const struct s3_question *question, void *room)
{
    struct s3_request *request =
        malloc(sizeof *request + question->url.bucket.size + question->url.key.size + question->token.size);
    if (!request) {
        free(room);
        return NULL;
    }
    struct s3_lane *lane = &client->lanes[client->next_lane++ % client->lane_count];
    *request = (struct s3_request){*question, lane, .is_queued = true, .is_with_lane = true, .content = room};
    struct s3_question *own = &request->question;
    (void)move_text(move_text(move_text(request->texts, &own->url.bucket), &own->url.key), &own->token);
    wait_list_init(&request->ending);

    pthread_mutex_lock(&lane->lock);
    bool is_first = TAILQ_EMPTY(&lane->queued);
    /* A listing goes first, since all other work waits for it. */
    if (question->kind == S3_LIST)
        TAILQ_INSERT_HEAD(&lane->queued, request, link);
    else
        TAILQ_INSERT_TAIL(&lane->queued, request, link);
    pthread_mutex_unlock(&lane->lock);
    if (is_first)
        (void)libcurl.curl_multi_wakeup(lane->transfers);
    return request;
}

const struct s3_answer *s3_request_answer(struct s3_request *request, struct waiter *waiter)
{
    if (!request->has_ended && waiter)
        (void)wait_list_add(&request->ending, waiter);
    return request->has_ended ? &request->answer : NULL;
}

void s3_request_forget(struct s3_request *request, struct waiter *waiter)
{
    wait_list_remove(&request->ending, waiter);
}

void *s3_request_take_room(struct s3_request *request)
{
    if (!request->has_ended)
        return NULL;
    void *room = request->content;
    request->content = NULL;
    return room;
}

void s3_request_free(struct s3_request *request)
{
    wait_list_fini(&request->ending);
    buffer_fini(&request->text);
    free(request->content);
    free(request);
}

void s3_request_release(struct s3_request *request, struct shared_traffic *traffic)
{
    if (!request)
        return;
    struct s3_lane *lane = request->lane;
    pthread_mutex_lock(&lane->lock);
    request->is_released = true;
    traffic_share(traffic, traffic_of(&request->traffic));
    bool is_queued = request->is_queued, is_ours = is_queued || !request->is_with_lane;
    if (is_queued)
        TAILQ_REMOVE(&lane->queued, request, link);
    pthread_mutex_unlock(&lane->lock);
    if (is_ours)
        s3_request_free(request);
    else
        (void)libcurl.curl_multi_wakeup(lane->transfers);
}
