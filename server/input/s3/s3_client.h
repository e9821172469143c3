/* Sends requests to a store from threads of its own, and tries again until each has succeeded or cannot. Safe
 * on any thread. */
#ifndef HAYRAKE_INPUT_S3_S3_CLIENT_H
#define HAYRAKE_INPUT_S3_S3_CLIENT_H

#include "proto/base/wait_list.h"
#include "server/input/s3/s3_url.h"
#include "server/result/traffic.h"

/* One state of an object. */
struct s3_version {
    uint64_t size;
    int64_t modified_s; /* or 0 */
    char etag[128];     /* without its quotes; "" if there is none that can be sent back */
};

void s3_version_set_etag(struct s3_version *version, struct bytes etag);

struct s3_settings {
    bool is_anonymous;
    uint64_t stall_ms;
    size_t threads, connections;
};

struct s3_client;

/* Loads the libraries, reads the settings of AWS, and starts the threads. NULL on failure. */
struct s3_client *s3_client_new(const struct s3_settings *settings, struct error *error);
/* Every request must have been released. */
void s3_client_free(struct s3_client *client);
/* What tells this store's objects from another's. */
struct bytes s3_client_endpoint(const struct s3_client *client);

struct s3_question {
    enum {
        S3_DESCRIBE, /* the object */
        S3_LIST,     /* one page of the keys that start with the URL's */
        S3_READ      /* a range of one version of the object */
    } kind;
    struct s3_url url;
    struct bytes token; /* of the page; empty for the first */
    struct s3_version version;
    struct byte_range range; /* not empty */
};

struct s3_answer {
    struct outcome outcome; /* its `error_number` is ENOENT if the store has nothing of that name */
    bool is_refusal;        /* the store has understood the request, and will not do it */
    struct bytes body;      /* a page, or as much of the range as has come */
    struct s3_version version;
};

struct s3_request;

/* Copies the question, and takes over `room`, which is NULL or a block from malloc of the range's size. The
 * caller reserves the memory for a range either way. NULL when out of memory. */
struct s3_request *s3_request_start(struct s3_client *client, const struct s3_question *question, void *room);
/* NULL until it has ended. `waiter`, unless it is NULL, is then woken when it does. */
const struct s3_answer *s3_request_answer(struct s3_request *request, struct waiter *waiter);
/* Afterwards the waiter is not woken, and is free to wait for something else. */
void s3_request_forget(struct s3_request *request, struct waiter *waiter);
/* Gives the block that holds the range to the caller, if it has ended; or NULL. */
void *s3_request_take_room(struct s3_request *request);
/* Cancels it unless it has ended, and adds what it took to `traffic`. It accepts NULL. */
void s3_request_release(struct s3_request *request, struct shared_traffic *traffic);

#endif
