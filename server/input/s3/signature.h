/* AWS Signature Version 4. libcurl can sign too, but from 8.14 it refuses to unless it may tidy the path, and
 * some of its versions sign a "+" in a query wrongly. Private to this folder. */
#ifndef HAYRAKE_INPUT_S3_SIGNATURE_H
#define HAYRAKE_INPUT_S3_SIGNATURE_H

#include "server/input/s3/credentials.h"
#include "server/input/s3/libcurl.h"

bool signature_load(struct error *error);

struct signed_request {
    const char *method, *service, *region;
    const char *url;  /* with a path. That and any query are already in canonical form */
    const char *form; /* the body, or NULL */
};

/* Adds the headers that sign the call. */
void signature_add(struct http_call *call, const struct signed_request *request,
                   const struct credentials *credentials);

#endif
