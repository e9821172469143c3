/* The settings of the AWS command line: its variables, and the profiles in its two files. Only read once
 * built. */
#ifndef HAYRAKE_INPUT_S3_AWS_CONFIG_H
#define HAYRAKE_INPUT_S3_AWS_CONFIG_H

#include "proto/base/buffer.h"
#include "proto/base/string_list.h"

#define AWS_REGION_BYTES 64

struct aws_config {
    const char *profile;     /* the one in use */
    const char *region;      /* never NULL */
    const char *authorities; /* or NULL */

    /* Private. Each setting's section, parent and name, on a line each, and then its value. */
    struct string_list entries;
};

/* aws_config_fini() follows either way. */
bool aws_config_read(struct aws_config *config, struct error *error);
void aws_config_fini(struct aws_config *config);

/* These give NULL for what is not set, or is empty. */
const char *aws_variable(const char *name);
/* `name` may read "s3\naddressing_style", for a setting that is nested. */
const char *aws_profile_setting(const struct aws_config *config, const char *profile, const char *name);
/* The variable, or else the setting of the profile in use. */
const char *aws_setting(const struct aws_config *config, const char *variable, const char *name);

bool aws_has_profile(const struct aws_config *config, const char *profile);
bool aws_is_true(const char *value);
/* Whether it may go into a host's name and a signature. */
bool aws_is_region(struct bytes name);

struct aws_endpoint {
    const char *service; /* "s3" or "sts" */
    struct bytes scheme; /* with its "://" */
    struct bytes place;  /* the host and any port or path, with no slash at the end; empty for AWS itself */
    bool is_fips, is_dual_stack;
};

/* It points into `config`. */
bool aws_find_endpoint(const struct aws_config *config, const char *service, struct aws_endpoint *endpoint,
                       struct error *error);
/* Adds what follows the scheme. */
void aws_add_place(struct buffer *out, const struct aws_endpoint *endpoint, const char *region);

#endif
