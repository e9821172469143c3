/* The keys with which requests are signed. Private to this folder. No part of them may reach a message. */
#ifndef HAYRAKE_INPUT_S3_CREDENTIALS_H
#define HAYRAKE_INPUT_S3_CREDENTIALS_H

#include "server/input/s3/libcurl.h"

struct credentials {
    char access_key[256], secret_key[256];
    char token[16 * KIB]; /* or "" */
    int64_t expiry_ns;    /* on the wall clock, or 0 */
};

/* `source` names where they come from, for an error. Any of the three texts may be NULL. */
bool credentials_set(struct credentials *credentials, const char *access_key, const char *secret_key,
                     const char *token, const char *source, struct error *error);
/* From the JSON of a process, a container's endpoint or instance metadata, and from the XML of STS. */
bool credentials_read_json(struct credentials *credentials, struct bytes text, const char *source,
                           struct error *error);
bool credentials_read_xml(struct credentials *credentials, struct bytes text, const char *source,
                          struct error *error);

/* Has libcurl sign the call, whose URL must already be in canonical form. */
void credentials_sign(const struct credentials *credentials, struct http_call *call, const char *service,
                      const char *region);

#endif
