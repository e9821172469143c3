/* Paths of the form s3://BUCKET/KEY. A key is written as it is, with no escapes. Safe on any thread. */
#ifndef HAYRAKE_INPUT_S3_S3_URL_H
#define HAYRAKE_INPUT_S3_S3_URL_H

#include "proto/base/buffer.h"

/* Both point into the path, which ends with the key. */
struct s3_url {
    struct bytes bucket, key;
};

bool s3_is_url(const char *path);
/* False, with `outcome` set, if no bucket or key can have that name. */
bool s3_url_parse(const char *path, struct s3_url *url, struct outcome *outcome);

enum s3_relation {
    S3_OUTSIDE,
    S3_INSIDE,
    S3_IS_DIRECTORY /* it is the root without its last slash, and the object of that name is outside */
};
/* A key that could leave the root on a server that tidies paths is outside it. */
enum s3_relation s3_url_relate(const char *root, const char *path);

/* Percent-encodes all that a signature's canonical form does. */
void s3_add_encoded(struct buffer *out, struct bytes text, bool keeps_slashes);
/* Undoes a listing's encoding-type=url. False if `text` is malformed. */
bool s3_add_decoded(struct buffer *out, struct bytes text);

#endif
