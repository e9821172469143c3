/* What the client's own files share. */
#ifndef HAYRAKE_INPUT_S3_S3_PARTS_H
#define HAYRAKE_INPUT_S3_S3_PARTS_H

#include "server/input/s3/aws_config.h"
#include "server/input/s3/keyring.h"
#include "server/input/s3/libcurl.h"
#include "server/input/s3/s3_client.h"

#define S3_KNOWN_REGIONS 64
#define S3_REPLACED "the object was replaced after it was listed"

/* One sending of a request, and its answer so far. */
struct attempt {
    struct http_call call;
    char region[AWS_REGION_BYTES];
    uint64_t generation; /* of its credentials, or 0 */
    uint64_t heard_ns;   /* when the store last showed life */

    /* Of a read whose answer has begun. */
    bool has_content, has_sure_length;
    uint64_t position, end; /* of its body, in the object */
    struct outcome fault;   /* why the answer is of no use */
};

struct s3_request {
    struct s3_question question; /* it points into `texts` */
    struct s3_lane *lane;
    struct s3_answer answer;
    atomic_bool has_ended;
    struct wait_list ending;
    struct shared_traffic traffic;

    /* Guarded by the lane's lock. */
    bool is_queued;
    bool is_with_lane;       /* if so, and it is not queued, the lane frees it once it is released */
    atomic_bool is_released; /* it may be read without the lock */
    TAILQ_ENTRY(s3_request) link;

    /* The lane's thread's own. */
    struct attempt attempt;
    struct buffer text; /* a page, or an error */
    uint8_t *content;   /* room for the range, or NULL until that begins to come */
    uint64_t content_size;
    unsigned failures, detours; /* since it last made progress */
    uint64_t first_failure_ns, due_ns;

    uint8_t texts[];
};
TAILQ_HEAD(request_list, s3_request);

/* A thread, with its connections and the requests that were given to it. */
struct s3_lane {
    struct s3_client *client;
    pthread_t thread;
    CURLM *transfers;
    atomic_bool is_closing;

    pthread_mutex_t lock;
    struct request_list queued;

    /* The thread's own. */
    struct request_list sent, delayed;
    size_t sent_count, most_sent;
    struct keyring_copy keys;
    struct reservation memory; /* for as many connections as it has had at once, since they are kept */
};

struct s3_client {
    struct s3_settings settings;
    struct aws_config config;
    struct aws_endpoint endpoint;
    bool prefers_bucket_in_host; /* to having it in the path */
    unsigned most_attempts;
    struct keyring *keyring; /* or NULL */

    _Atomic uint64_t answered_ns; /* when a request last got anywhere, or 0 */
    atomic_bool is_down;          /* since then, a request has used up its attempts */

    /* Of the buckets that have named another than the usual one. The oldest gives way. */
    pthread_mutex_t region_lock;
    struct bucket_region {
        uint64_t bucket_hash;
        char name[AWS_REGION_BYTES];
    } regions[S3_KNOWN_REGIONS];
    size_t region_count;

    atomic_size_t next_lane;
    size_t lane_count;
    struct s3_lane lanes[];
};

void s3_request_free(struct s3_request *request);
void s3_find_region(struct s3_client *client, struct bytes bucket, char region[AWS_REGION_BYTES]);
void s3_learn_region(struct s3_client *client, struct bytes bucket, const char *region);

/* Returns an errno value. */
int lane_start(struct s3_lane *lane, struct s3_client *client, size_t connections);
void lane_stop(struct s3_lane *lane);

/* Makes the call, which is ready to be sent unless it has a failure. `keys` is NULL if nothing is signed. */
void attempt_begin(struct s3_request *request, const struct keyring_copy *keys);

enum attempt_ending {
    ATTEMPT_IS_LAST,         /* the request has succeeded, or cannot */
    ATTEMPT_MADE_PROGRESS,   /* the next goes on where this one ended */
    ATTEMPT_FAILED,          /* another may do better, after a wait */
    ATTEMPT_GOT_NO_ANSWER,   /* the same, if the store is there at all */
    ATTEMPT_WAS_MISADDRESSED /* the next has another region, or other credentials */
};
/* Sets the request's answer to what it would be if this attempt were the last. */
enum attempt_ending attempt_end(struct s3_request *request, CURLcode failure);

/* For a read whose answer has the status 200 or 206. They set the attempt's `fault`. */
void download_begin(struct s3_request *request);
/* False if the transfer should end. */
bool download_take(struct s3_request *request, struct bytes data);
/* Keeps what can be trusted of the body. */
void download_end(struct s3_request *request, bool is_whole);

#endif
