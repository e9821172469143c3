/* Asks STS, a container's endpoint or instance metadata for credentials. Runs on the keyring's thread. */
#include "server/input/s3/credential_sources.h"

#include <arpa/inet.h>

#include "proto/base/ascii.h"
#include "server/input/s3/s3_url.h"
#include "server/input/s3/xml.h"
#include "server/system/whole_file.h"

#define STS_TIMEOUT_MS 20000
#define CONTAINER_TIMEOUT_MS 2000
#define INSTANCE_TIMEOUT_MS 1000 /* what it takes to learn that this is no instance */
#define TRIES 3
#define RETRY_WAIT_NS (200 * NS_PER_MS)
#define CONTAINER_HOST "169.254.170.2"
#define INSTANCE_ROLES "/latest/meta-data/iam/security-credentials/"

struct question {
    const char *service; /* for an error */
    struct buffer url, answer;
    struct http_call call;
};

static size_t on_answer(char *data, size_t size, size_t count, void *context)
{
    struct buffer *answer = context;
    buffer_add(answer, (struct bytes){(const uint8_t *)data, size * count});
    return answer->failed ? 0 : size * count;
}

static int on_progress(void *stop, curl_off_t total, curl_off_t now, curl_off_t total_up, curl_off_t now_up)
{
    (void)total, (void)now, (void)total_up, (void)now_up;
    return stop_check(stop, NULL);
}

/* The question has its URL. What is on this machine's own link is never asked through a proxy. */
static void begin(struct question *question, const struct credential_search *search, long timeout_ms,
                  bool is_near)
{
    struct http_call *call = &question->call;
    http_call_fini(call);
    question->answer.limit = CREDENTIALS_MAX_ANSWER_BYTES;
    http_call_init(call, &question->url, search->config->authorities);
    http_call_set(call, CURLOPT_WRITEFUNCTION, on_answer);
    http_call_set(call, CURLOPT_WRITEDATA, &question->answer);
    http_call_set(call, CURLOPT_XFERINFOFUNCTION, on_progress);
    http_call_set(call, CURLOPT_XFERINFODATA, search->stop);
    http_call_set(call, CURLOPT_NOPROGRESS, 0L);
    http_call_set(call, CURLOPT_TIMEOUT_MS, timeout_ms);
    if (is_near)
        http_call_set(call, CURLOPT_PROXY, "");
}

static bool ask_once(struct question *question, struct error *error)
{
    struct http_call *call = &question->call;
    buffer_fini(&question->answer);
    CURLcode failure = call->failure ? call->failure : libcurl.curl_easy_perform(call->handle);
    if (failure)
        return error_set(error, "cannot get credentials from %s: %s", question->service,
                         http_call_explain(call, failure).text);
    struct error_code code = xml_error_code(buffer_bytes(&question->answer));
    return http_call_status(call) == 200 ||
           error_set(error, "%s gave no credentials (HTTP %ld%s%s)", question->service,
                     http_call_status(call), code.text[0] ? " " : "", code.text);
}

static bool ask(struct question *question, const struct credential_search *search)
{
    for (int tries = 1; !ask_once(question, search->error); tries++) {
        long status = http_call_status(&question->call);
        if (tries == TRIES || (status >= 300 && status < 500 && status != 429) ||
            stop_check(search->stop, NULL))
            return false;
        nanosleep(&(struct timespec){.tv_nsec = RETRY_WAIT_NS}, NULL);
    }
    return true;
}

static void question_fini(struct question *question)
{
    http_call_fini(&question->call);
    buffer_fini(&question->url);
    buffer_fini(&question->answer);
}

static void drop_line_end(struct buffer *text)
{
    while (text->size > 0 && byte_is_one_of(text->data[text->size - 1], " \t\r\n"))
        buffer_truncate(text, text->size - 1);
}

/* It is read anew each time, since the platform replaces it. */
static bool read_token(const char *path, struct buffer *token, struct error *error)
{
    bool good = whole_file_read_text(path, CREDENTIALS_MAX_ANSWER_BYTES, token, error);
    if (good)
        drop_line_end(token);
    else
        error_add_prefix(error, "cannot read the token for AWS credentials");
    return good;
}

static void add_field(struct buffer *form, const char *name, const char *value)
{
    if (!value)
        return;
    buffer_printf(form, "&%s=", name);
    s3_add_encoded(form, bytes_of(value), false);
}

static bool make_role_form(const struct aws_role *role, struct buffer *form, struct error *error)
{
    struct buffer token = {0};
    bool good = !role->token_path || read_token(role->token_path, &token, error);
    buffer_printf(form, "Action=AssumeRole%s&Version=2011-06-15", role->token_path ? "WithWebIdentity" : "");
    add_field(form, "RoleArn", role->arn);
    add_field(form, "RoleSessionName", role->session_name ? role->session_name : "hayrake");
    add_field(form, "DurationSeconds", role->duration);
    if (role->token_path)
        add_field(form, "WebIdentityToken", buffer_text(&token));
    else
        add_field(form, "ExternalId", role->external_id);
    buffer_fini(&token);
    return good && (!form->failed || error_no_memory(error));
}

bool credentials_from_role(const struct credential_search *search, const struct aws_role *role)
{
    struct question question = {.service = "STS"};
    struct aws_endpoint endpoint;
    struct buffer form = {0};
    bool good = aws_find_endpoint(search->config, "sts", &endpoint, search->error) &&
                make_role_form(role, &form, search->error);
    if (good) {
        buffer_add(&question.url, endpoint.scheme);
        aws_add_place(&question.url, &endpoint, search->config->region);
        buffer_add_byte(&question.url, '/');
        begin(&question, search, STS_TIMEOUT_MS, false);
        http_call_set(&question.call, CURLOPT_POSTFIELDS, buffer_text(&form));
        http_call_add_header(&question.call, "Content-Type", "application/x-www-form-urlencoded");
        if (!role->token_path)
            credentials_sign(search->found, &question.call, "sts", search->config->region);
    }
    good =
        good && ask(&question, search) &&
        credentials_read_xml(search->found, buffer_bytes(&question.answer), question.service, search->error);
    question_fini(&question);
    buffer_fini(&form);
    return good;
}

/* Without TLS, the token may go only to this machine, or to the agents of ECS and EKS. */
static bool is_safe_for_token(const char *url)
{
    static const char *const hosts[] = {"localhost", "[::1]", CONTAINER_HOST, "169.254.170.23",
                                        "[fd00:ec2::23]"};
    struct bytes rest = bytes_of(url);
    if (!bytes_take_prefix(&rest, "http://"))
        return bytes_take_prefix(&rest, "https://");
    const char *start = (const char *)rest.data;
    struct bytes authority = bytes_first(rest, strcspn(start, "/?#"));
    struct excerpt host =
        excerpt_of(bytes_first(authority, *start == '[' ? strcspn(start, "]") + 1 : strcspn(start, ":")));
    struct in_addr address;
    bool is_near =
        inet_pton(AF_INET, host.text, &address) == 1 && ntohl(address.s_addr) >> 24 == IN_LOOPBACKNET;
    for (size_t i = 0; i < LENGTH_OF(hosts); i++)
        is_near |= strcmp(host.text, hosts[i]) == 0;
    return is_near && !bytes_contain_one_of(authority, "@");
}

bool credentials_from_container(const struct credential_search *search)
{
    const char *relative = aws_variable("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"),
               *full = aws_variable("AWS_CONTAINER_CREDENTIALS_FULL_URI"),
               *token_path = aws_variable("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"),
               *token = aws_variable("AWS_CONTAINER_AUTHORIZATION_TOKEN");
    struct question question = {.service = "the container's endpoint"};
    struct buffer saved_token = {0};
    buffer_printf(&question.url, "%s%s", relative ? "http://" CONTAINER_HOST : "",
                  relative ? relative
                  : full   ? full
                           : "");
    bool good = (is_safe_for_token(buffer_text(&question.url)) ||
                 error_set(search->error, "AWS_CONTAINER_CREDENTIALS_FULL_URI must use https, or name this "
                                          "machine or the agent of ECS or EKS")) &&
                (!token_path || read_token(token_path, &saved_token, search->error));
    if (good) {
        begin(&question, search, CONTAINER_TIMEOUT_MS, true);
        if (token_path || token)
            http_call_add_header(&question.call, "Authorization",
                                 token_path ? buffer_text(&saved_token) : token);
    }
    good =
        good && ask(&question, search) &&
        credentials_read_json(search->found, buffer_bytes(&question.answer), question.service, search->error);
    question_fini(&question);
    buffer_fini(&saved_token);
    return good;
}

static void begin_for_instance(struct question *question, const struct credential_search *search,
                               const char *path, const struct buffer *token)
{
    const struct aws_config *config = search->config;
    const char *endpoint =
                   aws_setting(config, "AWS_EC2_METADATA_SERVICE_ENDPOINT", "ec2_metadata_service_endpoint"),
               *mode = aws_setting(config, "AWS_EC2_METADATA_SERVICE_ENDPOINT_MODE",
                                   "ec2_metadata_service_endpoint_mode");
    if (!endpoint)
        endpoint = mode && equal_in_any_case(bytes_of(mode), bytes_of("ipv6")) ? "http://[fd00:ec2::254]"
                                                                               : "http://169.254.169.254";
    buffer_truncate(&question->url, 0);
    buffer_printf(&question->url, "%s%s", endpoint, path + bytes_end_with(bytes_of(endpoint), bytes_of("/")));
    begin(question, search, INSTANCE_TIMEOUT_MS, true);
    if (token->size > 0)
        http_call_add_header(&question->call, "X-aws-ec2-metadata-token", buffer_text(token));
}

/* An older service gives no token, and needs none. False if nothing is there. */
static bool take_instance_token(struct question *question, const struct credential_search *search,
                                struct buffer *token)
{
    begin_for_instance(question, search, "/latest/api/token", token);
    http_call_set(&question->call, CURLOPT_CUSTOMREQUEST, "PUT");
    http_call_set(&question->call, CURLOPT_POSTFIELDS, "");
    http_call_add_header(&question->call, "X-aws-ec2-metadata-token-ttl-seconds", "300");
    if (ask_once(question, search->error))
        buffer_add(token, buffer_bytes(&question->answer));
    drop_line_end(token);
    long sent_bytes = 0;
    (void)libcurl.curl_easy_getinfo(question->call.handle, CURLINFO_REQUEST_SIZE, &sent_bytes);
    return sent_bytes > 0;
}

bool credentials_from_instance(const struct credential_search *search)
{
    struct question question = {.service = "instance metadata"};
    struct buffer token = {0}, path = {0};
    bool good = take_instance_token(&question, search, &token);
    if (good)
        begin_for_instance(&question, search, INSTANCE_ROLES, &token);
    good = good && ask(&question, search);
    if (good) {
        buffer_printf(&path, INSTANCE_ROLES "%.*s", (int)strcspn(buffer_text(&question.answer), "\r\n"),
                      buffer_text(&question.answer));
        begin_for_instance(&question, search, path.failed ? INSTANCE_ROLES : buffer_text(&path), &token);
    }
    good =
        good && ask(&question, search) &&
        credentials_read_json(search->found, buffer_bytes(&question.answer), question.service, search->error);
    question_fini(&question);
    buffer_fini(&token);
    buffer_fini(&path);
    return good;
}
