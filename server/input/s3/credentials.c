/* Reads credentials, and signs with them. Runs on the threads of the client. */
#include "server/input/s3/credentials.h"

#include <stdio.h>

#include "proto/base/ascii.h"
#include "proto/time/time_text.h"
#include "server/input/s3/aws_config.h"
#include "server/input/s3/xml.h"
#include "server/layouts/syntax/json_syntax.h"

/* What is known of credentials while their parts are met. */
struct credentials_reader {
    struct credentials *credentials;
    bool is_malformed;
};

static void copy_part(struct credentials_reader *reader, char *part, size_t size, struct bytes value)
{
    value = without_blanks(value);
    for (size_t i = 0; i < value.size; i++)
        reader->is_malformed |= value.data[i] < ' ';
    reader->is_malformed |= value.size >= size;
    (void)snprintf(part, size, "%.*s", (int)value.size, value.size > 0 ? (const char *)value.data : "");
}

static void take_part(struct credentials_reader *reader, struct bytes name, struct bytes value)
{
    struct credentials *credentials = reader->credentials;
    if (bytes_equal(name, bytes_of("AccessKeyId")))
        copy_part(reader, credentials->access_key, sizeof credentials->access_key, value);
    else if (bytes_equal(name, bytes_of("SecretAccessKey")))
        copy_part(reader, credentials->secret_key, sizeof credentials->secret_key, value);
    else if (bytes_equal(name, bytes_of("SessionToken")) || bytes_equal(name, bytes_of("Token")))
        copy_part(reader, credentials->token, sizeof credentials->token, value);
    /* If the time cannot be read, the store tells when they have expired. */
    else if (bytes_equal(name, bytes_of("Expiration")) && !time_text_parse(value, &credentials->expiry_ns))
        credentials->expiry_ns = 0;
}

static struct credentials_reader begin(struct credentials *credentials)
{
    *credentials = (struct credentials){0};
    return (struct credentials_reader){.credentials = credentials};
}

static bool check(const struct credentials_reader *reader, const char *source, struct error *error)
{
    if (reader->is_malformed)
        return error_set(error, "the credentials from %s are malformed", source);
    return (reader->credentials->access_key[0] && reader->credentials->secret_key[0]) ||
           error_set(error, "the credentials from %s lack the access key or the secret key", source);
}

bool credentials_set(struct credentials *credentials, const char *access_key, const char *secret_key,
                     const char *token, const char *source, struct error *error)
{
    struct credentials_reader reader = begin(credentials);
    take_part(&reader, bytes_of("AccessKeyId"), bytes_of(access_key ? access_key : ""));
    take_part(&reader, bytes_of("SecretAccessKey"), bytes_of(secret_key ? secret_key : ""));
    take_part(&reader, bytes_of("SessionToken"), bytes_of(token ? token : ""));
    return check(&reader, source, error);
}

bool credentials_read_json(struct credentials *credentials, struct bytes text, const char *source,
                           struct error *error)
{
    struct credentials_reader reader = begin(credentials);
    (void)bytes_take_prefix(&text, UTF8_MARK);
    while (bytes_take_one_of(&text, " \t\r\n"))
        continue;
    if (!bytes_start_with(text, bytes_of("{")))
        return error_set(error, "the credentials from %s are not a JSON object", source);
    struct json_members members = json_members_of(text);
    struct text_arena arena = {0};
    for (struct bytes name, value; json_next_member(&members, &name, &value);)
        take_part(&reader, name, json_text_of(&arena, value));
    reader.is_malformed |= !members.at || arena.failed;
    text_arena_fini(&arena);
    return check(&reader, source, error);
}

static void on_element(void *reader, const char *path, struct bytes text)
{
    const char *name = strstr(path, "/Credentials/");
    if (name)
        take_part(reader, bytes_of(name + strlen("/Credentials/")), text);
}

bool credentials_read_xml(struct credentials *credentials, struct bytes text, const char *source,
                          struct error *error)
{
    struct credentials_reader reader = begin(credentials);
    bool is_whole = xml_read(text, on_element, &reader);
    reader.is_malformed |= !is_whole;
    return check(&reader, source, error);
}

void credentials_sign(const struct credentials *credentials, struct http_call *call, const char *service,
                      const char *region)
{
    char scope[2 * AWS_REGION_BYTES];
    (void)snprintf(scope, sizeof scope, "aws:amz:%s:%s", region, service);
    http_call_set(call, CURLOPT_AWS_SIGV4, scope);
    http_call_set(call, CURLOPT_USERNAME, credentials->access_key);
    http_call_set(call, CURLOPT_PASSWORD, credentials->secret_key);
    if (credentials->token[0])
        http_call_add_header(call, "x-amz-security-token", credentials->token);
}
