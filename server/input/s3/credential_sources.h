/* The services and programs that give out credentials. Each call blocks until it has an answer, or a stop.
 * Private to this folder. */
#ifndef HAYRAKE_INPUT_S3_CREDENTIAL_SOURCES_H
#define HAYRAKE_INPUT_S3_CREDENTIAL_SOURCES_H

#include "server/input/s3/aws_config.h"
#include "server/input/s3/credentials.h"
#include "server/system/stop.h"

#define CREDENTIALS_MAX_ANSWER_BYTES (64 * KIB)

struct credential_search {
    const struct aws_config *config;
    struct stop *stop;
    struct credentials *found;
    struct error *error;
};

struct aws_role {
    const char *arn;
    const char *session_name, *external_id, *duration; /* or NULL */
    /* Of a web identity. If it is NULL, the credentials that were found so far sign the request. */
    const char *token_path;
};

bool credentials_from_role(const struct credential_search *search, const struct aws_role *role);
bool credentials_from_container(const struct credential_search *search);
bool credentials_from_instance(const struct credential_search *search);
/* The shell runs `command`, with `argument` as its $1. `source` names it for an error. */
bool credentials_from_process(const struct credential_search *search, const char *command,
                              const char *argument, const char *source);

/* Looks where the AWS command line does, in its order. */
bool credentials_find(struct credentials *credentials, struct stop *stop, struct error *error);

#endif
