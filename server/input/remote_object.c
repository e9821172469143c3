/* Keeps the parts of a remote object, and reads from them. Runs on any thread. */
#include "server/input/remote_object.h"

#include <semaphore.h>
#include <stdlib.h>
#include <sys/param.h>

#include "proto/base/hash.h"
#include "proto/time/civil.h"
#include "server/system/thread.h"

#define LEAST_SAMPLE_BYTES (64 * KIB)
#define STOP_CHECK_NS (20 * NS_PER_MS) /* how late a silent store lets a cancel be */
/* An upload in parts, whose ETag is a digest and their number, is dated when it begins. */
#define LONGEST_UPLOAD_S DAY_S
#define MD5_DIGITS 32

struct spare_block {
    struct spare_block *next;
};

/* NULL if there is none. */
static void *take_spare(struct remote_object *remote)
{
    struct spare_block *block = remote->spares;
    if (block)
        remote->spares = block->next;
    return block;
}

/* Each version of an object has an id of its own. */
static struct object_id id_of(const struct place *place)
{
    uint64_t seed = hash_of(s3_client_endpoint(place->fetching->fetcher->client), 0);
    struct wide_hash hash = wide_hash_of(bytes_of(place->path), hash_of(bytes_of(place->version.etag), seed));
    return (struct object_id){hash.high, hash.low};
}

bool remote_open(const struct place *place, struct object *object, struct outcome *outcome)
{
    const struct s3_version *version = &place->version;
    struct s3_question question = {S3_READ, .version = *version};
    if (version->size > 0 && !version->etag[0])
        outcome_set(outcome, STATUS_UNSUPPORTED,
                    "the store lists no ETag for it, so a change could go unnoticed");
    if (outcome->status != STATUS_OK || !s3_url_parse(place->path, &question.url, outcome))
        return false;
    struct remote_object *remote = malloc(sizeof *remote);
    if (!remote) {
        outcome_set_errno(outcome, ENOMEM);
        return false;
    }
    *remote =
        (struct remote_object){place->fetching, question, .lock = PTHREAD_MUTEX_INITIALIZER, .depth = 1};
    *object = (struct object){
        .is_open = true,
        .is_sized = true,
        .is_whole = true,
        .is_remote = true,
        .size = version->size,
        .status = {id_of(place), version->size, {.tv_sec = version->modified_s}, .is_regular = true},
        .remote = remote};
    return true;
}

void remote_close(struct remote_object *remote)
{
    struct fetcher *fetcher = remote->fetching->fetcher;
    prefetch_fini(&remote->start);
    remote_release_part(remote, remote->sample);
    while (remote->spares)
        free(take_spare(remote));
    if (!remote->memory.quota)
        remote->fetching->own_bytes -= remote->memory.bytes;
    reservation_release(&remote->memory);
    if (remote->window_bytes > 0)
        wait_list_wake(&fetcher->room);
    pthread_mutex_destroy(&remote->lock);
    free(remote);
}

int64_t remote_last_write_s(const struct remote_object *remote)
{
    const struct s3_version *version = &remote->question.version;
    const char *after_digest = version->etag + strspn(version->etag, "0123456789abcdef");
    bool came_in_parts = after_digest - version->etag == MD5_DIGITS && *after_digest == '-';
    return version->modified_s + (version->modified_s > 0 && came_in_parts ? LONGEST_UPLOAD_S : 0);
}

struct part *remote_find_part(const struct remote_object *remote, uint64_t offset)
{
    struct part *part = LIST_FIRST(&remote->parts);
    while (part && (offset < part->range.from || offset >= part->range.to))
        part = LIST_NEXT(part, link);
    return part;
}

struct byte_range remote_gap(const struct remote_object *remote, uint64_t offset, uint64_t bytes)
{
    struct byte_range gap = {offset, MIN(offset + bytes, remote->question.version.size)};
    const struct part *part;
    LIST_FOREACH (part, &remote->parts, link)
        gap.to = part->range.from > offset ? MIN(gap.to, part->range.from) : gap.to;
    return gap;
}

struct part *remote_new_part(struct remote_object *remote, struct byte_range range)
{
    if (remote->failure.status != STATUS_OK)
        return NULL;
    struct s3_question question = remote->question;
    question.range = range;
    /* A smaller part takes the place of a spare too, so that all of them fit the object's memory. */
    bool is_full = byte_range_size(range) == remote_part_bytes(remote);
    if (!is_full && byte_range_size(range) > PREFETCH_SMALL_BYTES)
        free(take_spare(remote));
    struct part *part = malloc(sizeof *part);
    struct s3_request *request = part ? s3_request_start(remote->fetching->fetcher->client, &question,
                                                         is_full ? take_spare(remote) : NULL)
                                      : NULL;
    if (!request) {
        free(part);
        outcome_set_errno(&remote->failure, ENOMEM);
        return NULL;
    }
    *part = (struct part){range, .request = request};
    LIST_INSERT_HEAD(&remote->parts, part, link);
    return part;
}

static void keep_tail(struct remote_object *remote, const struct part *part)
{
    const struct s3_answer *answer = s3_request_answer(part->request, NULL);
    if (!answer || remote->has_tail ||
        part->range.from + answer->body.size != remote->question.version.size ||
        answer->body.size < sizeof remote->tail)
        return;
    memcpy(remote->tail, answer->body.data + answer->body.size - sizeof remote->tail, sizeof remote->tail);
    remote->has_tail = true;
}

void remote_release_part(struct remote_object *remote, struct part *part)
{
    if (!part || --part->holders > 0)
        return;
    keep_tail(remote, part);
    struct spare_block *block = byte_range_size(part->range) == remote_part_bytes(remote)
                                    ? s3_request_take_room(part->request)
                                    : NULL;
    if (block) {
        block->next = remote->spares;
        remote->spares = block;
    }
    LIST_REMOVE(part, link);
    s3_request_release(part->request, &remote->fetching->traffic);
    free(part);
}

/* A thread that waits. */
struct sleeper {
    struct waiter waiter;
    sem_t alarm;
};

static void on_answer(struct waiter *waiter)
{
    sem_post(&((struct sleeper *)waiter)->alarm);
}

/* NULL after a stop. */
static const struct s3_answer *wait_for(struct s3_request *request, struct stop *stop,
                                        struct outcome *outcome)
{
    const struct s3_answer *answer = s3_request_answer(request, NULL);
    if (answer || stop_check(stop, outcome))
        return answer;
    struct sleeper sleeper = {.waiter.on_wake = on_answer};
    sem_init(&sleeper.alarm, 0, 0);
    thread_set_waiting(true);
    while (!(answer = s3_request_answer(request, &sleeper.waiter)) && !stop_check(stop, outcome)) {
        struct timespec until = clock_timespec(clock_now_ns() + STOP_CHECK_NS);
        (void)sem_clockwait(&sleeper.alarm, CLOCK_MONOTONIC, &until);
    }
    thread_set_waiting(false);
    s3_request_forget(request, &sleeper.waiter);
    sem_destroy(&sleeper.alarm);
    return answer;
}

/* With the lock held. NULL, with `outcome` set, on failure. */
static struct part *fetch_sample(struct remote_object *remote, uint64_t offset, uint64_t bytes,
                                 struct outcome *outcome)
{
    if (stop_check(remote->fetching->stop, outcome))
        return NULL;
    struct part *part = remote_new_part(
        remote, remote_gap(remote, offset, MIN(MAX(bytes, LEAST_SAMPLE_BYTES), PREFETCH_SMALL_BYTES)));
    if (!part) {
        outcome_adopt(outcome, &remote->failure);
        return NULL;
    }
    remote_release_part(remote, remote->sample);
    part->holders++;
    return remote->sample = part;
}

/* Nothing comes only with `outcome` set. */
static struct bytes wait_for_bytes(struct remote_object *remote, const struct part *part, uint64_t offset,
                                   struct outcome *outcome)
{
    const struct s3_answer *answer = wait_for(part->request, remote->fetching->stop, outcome);
    if (answer && offset - part->range.from < answer->body.size)
        return bytes_after(answer->body, offset - part->range.from);
    if (answer)
        outcome_adopt(outcome, &answer->outcome);
    return (struct bytes){0};
}

struct bytes remote_lend(struct remote_object *remote, struct byte_range range, struct part **lender,
                         struct outcome *outcome)
{
    uint64_t size = remote->question.version.size;
    struct outcome own = {0};
    struct bytes rest = {0};
    pthread_mutex_lock(&remote->lock);
    struct part *part = remote_find_part(remote, range.from);
    if (range.from >= size)
        object_set_shrunk(&own);
    else if (!part && remote->has_tail && size - range.from <= sizeof remote->tail)
        rest = (struct bytes){remote->tail + sizeof remote->tail - (size - range.from), size - range.from};
    else if (!part)
        part = fetch_sample(remote, range.from, byte_range_size(range), &own);
    if (part)
        part->holders++;
    remote_release_part(remote, *lender);
    pthread_mutex_unlock(&remote->lock);
    if ((*lender = part))
        rest = wait_for_bytes(remote, part, range.from, &own);
    if (own.status != STATUS_OK) {
        pthread_mutex_lock(&remote->lock);
        outcome_adopt(&remote->failure, &own);
        pthread_mutex_unlock(&remote->lock);
        outcome_adopt(outcome, &own);
    }
    return bytes_first(rest, byte_range_size(range));
}

void remote_take_back(struct remote_object *remote, struct part **lender)
{
    pthread_mutex_lock(&remote->lock);
    remote_release_part(remote, *lender);
    pthread_mutex_unlock(&remote->lock);
    *lender = NULL;
}

struct bytes remote_read(struct remote_object *remote, uint64_t offset, struct output_buffer room,
                         struct outcome *outcome)
{
    struct part *lender = NULL;
    struct byte_range rest = {offset, offset + room.size};
    for (struct bytes piece;
         rest.from < rest.to && (piece = remote_lend(remote, rest, &lender, outcome)).size > 0;
         rest.from += piece.size)
        memcpy(room.data + (rest.from - offset), piece.data, piece.size);
    remote_take_back(remote, &lender);
    return (struct bytes){room.data, rest.from - offset};
}

bool remote_check(struct remote_object *remote, struct outcome *outcome)
{
    pthread_mutex_lock(&remote->lock);
    bool is_sound = remote->failure.status == STATUS_OK;
    outcome_adopt(outcome, &remote->failure);
    pthread_mutex_unlock(&remote->lock);
    return is_sound;
}
