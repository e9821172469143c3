/* The objects that one URL stands for: the object of that name, or else all that are under it. The next page
 * is on its way while one is gone through. One thread uses a listing at a time. */
#ifndef HAYRAKE_INPUT_S3_S3_LISTING_H
#define HAYRAKE_INPUT_S3_S3_LISTING_H

#include "server/input/s3/s3_client.h"

/* Valid until the next step. */
struct s3_object {
    struct bytes url;  /* a NUL follows it, and its key may hold others */
    struct bytes name; /* its end, below the URL that was listed; empty if that is the object's own */
    struct s3_version version;
};

enum s3_step {
    S3_FOUND,
    S3_AGAIN,
    S3_WAITING, /* the waiter will be woken */
    S3_ENDED    /* the outcome tells whether that was all */
};

struct s3_listing;

/* Sends its first request. `traffic` outlives it. NULL, with `outcome` set, on failure. */
struct s3_listing *s3_listing_new(struct s3_client *client, const char *url, struct shared_traffic *traffic,
                                  struct outcome *outcome);
void s3_listing_free(struct s3_listing *listing);

enum s3_step s3_listing_next(struct s3_listing *listing, struct waiter *waiter, struct s3_object *object,
                             struct outcome *outcome);

#endif
