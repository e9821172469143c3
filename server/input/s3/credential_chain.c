/* Chooses the source of credentials. Runs on the keyring's thread. */
#include "server/input/s3/credential_sources.h"

#include <strings.h>

#define MAX_ROLES 8 /* that are assumed one from another */
#define ADVICE "set AWS_PROFILE or AWS_ACCESS_KEY_ID, or give --s3-anonymous for a public bucket"

static bool from_environment(const struct credential_search *search)
{
    return credentials_set(search->found, aws_variable("AWS_ACCESS_KEY_ID"),
                           aws_variable("AWS_SECRET_ACCESS_KEY"), aws_variable("AWS_SESSION_TOKEN"),
                           "the environment", search->error);
}

static bool from_named_source(const struct credential_search *search, const char *source)
{
    if (strcasecmp(source, "Environment") == 0)
        return from_environment(search);
    if (strcasecmp(source, "EcsContainer") == 0)
        return credentials_from_container(search);
    if (strcasecmp(source, "Ec2InstanceMetadata") != 0)
        return error_set(search->error,
                         "credential_source is not Environment, EcsContainer or Ec2InstanceMetadata");
    return aws_is_true(aws_variable("AWS_EC2_METADATA_DISABLED"))
               ? error_set(search->error, "credential_source needs instance metadata, which is turned off")
               : credentials_from_instance(search);
}

static const char *setting(const struct credential_search *search, const char *profile, const char *name)
{
    return aws_profile_setting(search->config, profile, name);
}

/* Only the AWS command line can talk to the person, and it keeps what they have signed in to. */
static bool needs_sign_in(const struct credential_search *search, const char *profile)
{
    return setting(search, profile, "sso_session") || setting(search, profile, "sso_start_url") ||
           setting(search, profile, "login_session");
}

static bool from_command_line(const struct credential_search *search, const char *profile)
{
    return credentials_from_process(search,
                                    "exec aws configure export-credentials --profile \"$1\" --format process",
                                    profile, "aws configure export-credentials");
}

static bool has_own_source(const struct credential_search *search, const char *profile)
{
    return setting(search, profile, "aws_access_key_id") || setting(search, profile, "credential_process") ||
           needs_sign_in(search, profile);
}

static bool from_own_source(const struct credential_search *search, const char *profile)
{
    const char *access_key = setting(search, profile, "aws_access_key_id"),
               *command = setting(search, profile, "credential_process");
    if (!access_key && command)
        return credentials_from_process(search, command, NULL, "the profile's credential_process");
    if (needs_sign_in(search, profile))
        return from_command_line(search, profile);
    return credentials_set(search->found, access_key, setting(search, profile, "aws_secret_access_key"),
                           setting(search, profile, "aws_session_token"), "the profile", search->error);
}

static bool from_role(const struct credential_search *search, const char *profile, unsigned depth);

/* A profile that has both keys and a role is a source by its keys, so it can be its own. */
static bool from_source_profile(const struct credential_search *search, const char *profile, unsigned depth)
{
    if (!aws_has_profile(search->config, profile))
        return error_set(search->error, "the source_profile '%s' does not exist",
                         excerpt_of(bytes_of(profile)).text);
    if (depth == MAX_ROLES)
        return error_set(search->error, "the profiles' source_profile settings go round in a circle");
    return setting(search, profile, "role_arn") && !setting(search, profile, "aws_access_key_id")
               ? from_role(search, profile, depth + 1)
               : from_own_source(search, profile);
}

static bool from_role(const struct credential_search *search, const char *profile, unsigned depth)
{
    if (setting(search, profile, "mfa_serial"))
        return from_command_line(search, profile);
    const struct aws_role role = {
        setting(search, profile, "role_arn"), setting(search, profile, "role_session_name"),
        setting(search, profile, "external_id"), setting(search, profile, "duration_seconds"),
        setting(search, profile, "web_identity_token_file")};
    const char *source_profile = setting(search, profile, "source_profile"),
               *source = setting(search, profile, "credential_source");
    bool has_source = role.token_path ||
                      (source_profile ? from_source_profile(search, source_profile, depth)
                       : source       ? from_named_source(search, source)
                                : error_set(search->error, "the profile's role_arn needs a source_profile, a "
                                                           "credential_source or a web_identity_token_file"));
    return has_source && credentials_from_role(search, &role);
}

static bool from_web_identity(const struct credential_search *search, const char *token_path)
{
    const struct aws_role role = {aws_setting(search->config, "AWS_ROLE_ARN", "role_arn"),
                                  aws_setting(search->config, "AWS_ROLE_SESSION_NAME", "role_session_name"),
                                  .token_path = token_path};
    return role.arn ? credentials_from_role(search, &role)
                    : error_set(search->error, "AWS_WEB_IDENTITY_TOKEN_FILE needs AWS_ROLE_ARN");
}

static bool from_first_source(const struct credential_search *search)
{
    const char *profile = search->config->profile, *token_path = aws_variable("AWS_WEB_IDENTITY_TOKEN_FILE");
    if (aws_variable("AWS_ACCESS_KEY_ID"))
        return from_environment(search);
    if (setting(search, profile, "role_arn") && (!token_path || setting(search, profile, "source_profile") ||
                                                 setting(search, profile, "credential_source") ||
                                                 setting(search, profile, "web_identity_token_file")))
        return from_role(search, profile, 0);
    if (token_path)
        return from_web_identity(search, token_path);
    if (has_own_source(search, profile))
        return from_own_source(search, profile);
    if (aws_variable("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI") ||
        aws_variable("AWS_CONTAINER_CREDENTIALS_FULL_URI"))
        return credentials_from_container(search);
    if (aws_is_true(aws_variable("AWS_EC2_METADATA_DISABLED")))
        return error_set(search->error, "no AWS credentials were found; " ADVICE);
    if (credentials_from_instance(search))
        return true;
    error_add_prefix(search->error, "no AWS credentials were found; " ADVICE ". The last try");
    return false;
}

/* The files are read anew, since other programs put fresh credentials there. */
bool credentials_find(struct credentials *credentials, struct stop *stop, struct error *error)
{
    struct aws_config config;
    bool good = aws_config_read(&config, error) &&
                from_first_source(&(struct credential_search){&config, stop, credentials, error});
    aws_config_fini(&config);
    return good;
}
