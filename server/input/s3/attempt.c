/* Words one HTTP request, and judges its answer. Runs on a lane's thread. */
#include "server/input/s3/s3_parts.h"

#include <inttypes.h>
#include <stdio.h>

#include "proto/base/ascii.h"
#include "server/input/s3/signature.h"
#include "server/input/s3/xml.h"
#include "server/system/clock.h"

/* A page has up to 1,000 keys of 1 KiB, which their encoding can make three times as long. */
#define MAX_PAGE_BYTES (8 * MIB)
#define MAX_ERROR_BYTES (32 * KIB)
#define MAX_HOST_LABEL_BYTES 63
/* libcurl's own reads are of 16 KiB. */
#define LONG_READ_BYTES (96 * KIB)

/* A name with a dot would not match the store's certificate. */
static bool names_bucket_in_host(const struct s3_client *client, struct bytes bucket)
{
    bool is_wanted = client->prefers_bucket_in_host;
    for (size_t i = 0; i < bucket.size; i++)
        is_wanted &= !ascii_is_upper(bucket.data[i]) && !byte_is_one_of(bucket.data[i], "._");
    return is_wanted && bucket.size <= MAX_HOST_LABEL_BYTES;
}

/* The URL is signed as it is, so the parameters are in order, and each is encoded in the canonical way.
 */
static void add_url(struct buffer *out, const struct s3_request *request)
{
    const struct s3_client *client = request->lane->client;
    const struct s3_question *question = &request->question;
    struct bytes bucket = question->url.bucket;
    bool is_in_host = names_bucket_in_host(client, bucket);
    buffer_add(out, client->endpoint.scheme);
    if (is_in_host)
        buffer_printf(out, "%.*s.", (int)bucket.size, (const char *)bucket.data);
    aws_add_place(out, &client->endpoint, request->attempt.region);
    if (!is_in_host)
        buffer_printf(out, "/%.*s", (int)bucket.size, (const char *)bucket.data);
    if (is_in_host || question->kind != S3_LIST)
        buffer_add_byte(out, '/');
    if (question->kind == S3_LIST) {
        buffer_add_text(out, question->token.size > 0 ? "?continuation-token=" : "?");
        s3_add_encoded(out, question->token, false);
        buffer_printf(out, "%sencoding-type=url&list-type=2&%sprefix=", question->token.size > 0 ? "&" : "",
                      question->wants_one_key ? "max-keys=1&" : "");
    }
    s3_add_encoded(out, question->url.key, question->kind != S3_LIST);
}

static bool is_success(long status)
{
    return status == 200 || status == 206;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the type is libcurl's */
static int on_sending(void *context, char *address, char *own_address, int port, int own_port)
{
    (void)address, (void)own_address, (void)port, (void)own_port;
    struct s3_request *request = context;
    request->attempt.heard_ns = clock_now_ns();
    pthread_mutex_lock(&request->lane->lock);
    bool is_wanted = !request->is_released;
    request->traffic.requests += is_wanted;
    pthread_mutex_unlock(&request->lane->lock);
    return is_wanted ? CURL_PREREQFUNC_OK : CURL_PREREQFUNC_ABORT;
}

static void look_at_status(struct s3_request *request)
{
    struct attempt *attempt = &request->attempt;
    if (attempt->has_content)
        return;
    bool has_succeeded = is_success(http_call_status(&attempt->call));
    request->text.limit = has_succeeded ? MAX_PAGE_BYTES : MAX_ERROR_BYTES;
    if (has_succeeded && request->question.kind == S3_READ)
        download_begin(request);
}

static size_t on_body(char *data, size_t size, size_t count, void *context)
{
    struct s3_request *request = context;
    struct bytes piece = {(const uint8_t *)data, size * count};
    request->attempt.heard_ns = clock_now_ns();
    request->traffic.bytes += piece.size;
    look_at_status(request);
    if (request->attempt.has_content)
        return download_take(request, piece) ? piece.size : CURL_WRITEFUNC_ERROR;
    buffer_add(&request->text, piece);
    return request->text.failed ? CURL_WRITEFUNC_ERROR : piece.size;
}

static void ask_for_rest(struct s3_request *request)
{
    const struct s3_question *question = &request->question;
    struct http_call *call = &request->attempt.call;
    char text[sizeof question->version.etag + 2];
    (void)snprintf(text, sizeof text, "\"%s\"", question->version.etag);
    http_call_add_header(call, "If-Match", text);
    uint64_t from = question->range.from + request->content_size;
    (void)snprintf(text, sizeof text, "%" PRIu64 "-%" PRIu64, from, question->range.to - 1);
    if (question->range.to - from < question->version.size)
        http_call_set(call, CURLOPT_RANGE, text);
    if (question->range.to - from > LONG_READ_BYTES)
        http_call_set(call, CURLOPT_BUFFERSIZE, (long)LONG_READ_BYTES);
}

void attempt_begin(struct s3_request *request, const struct keyring_copy *keys)
{
    struct s3_client *client = request->lane->client;
    struct attempt *attempt = &request->attempt;
    struct http_call *call = &attempt->call;
    *attempt = (struct attempt){.generation = keys ? keys->generation : 0, .heard_ns = clock_now_ns()};
    buffer_fini(&request->text);
    s3_find_region(client, request->question.url.bucket, attempt->region);
    struct buffer url = {0};
    add_url(&url, request);
    http_call_init(call, &url, client->config.authorities);
    if (keys)
        signature_add(call,
                      &(struct signed_request){request->question.kind == S3_DESCRIBE ? "HEAD" : "GET", "s3",
                                               attempt->region, buffer_text(&url), NULL},
                      &keys->credentials);
    buffer_fini(&url);
    http_call_set(call, CURLOPT_PREREQFUNCTION, on_sending);
    http_call_set(call, CURLOPT_PREREQDATA, request);
    http_call_set(call, CURLOPT_WRITEFUNCTION, on_body);
    http_call_set(call, CURLOPT_WRITEDATA, request);
    http_call_set(call, CURLOPT_NOBODY, (long)(request->question.kind == S3_DESCRIBE));
    http_call_set(call, CURLOPT_FILETIME, (long)(request->question.kind == S3_DESCRIBE));
    if (request->question.kind == S3_READ)
        ask_for_rest(request);
}

static enum attempt_ending end_broken(struct s3_request *request, CURLcode failure)
{
    const struct attempt *attempt = &request->attempt;
    const struct s3_client *client = request->lane->client;
    struct outcome *outcome = &request->answer.outcome;
    if (request->text.over_limit)
        outcome_set(outcome, STATUS_LIMIT, "the store sent a page of over 8 MiB");
    else if (request->text.failed || failure == CURLE_OUT_OF_MEMORY)
        outcome_set_errno(outcome, ENOMEM);
    if (outcome->status != STATUS_OK)
        return ATTEMPT_IS_LAST;
    struct buffer place = {0};
    aws_add_place(&place, &client->endpoint, attempt->region);
    outcome_set(outcome, STATUS_UNREADABLE, "cannot read from %s: %s", excerpt_of(buffer_bytes(&place)).text,
                failure == CURLE_OPERATION_TIMEDOUT ? "it stayed silent for longer than --s3-stall"
                                                    : http_call_explain(&attempt->call, failure).text);
    buffer_fini(&place);
    if (attempt->call.failure || failure == CURLE_PEER_FAILED_VERIFICATION ||
        failure == CURLE_SSL_CACERT_BADFILE)
        return ATTEMPT_IS_LAST;
    return http_call_status(&attempt->call) ? ATTEMPT_FAILED : ATTEMPT_GOT_NO_ANSWER;
}

static enum attempt_ending end_read(struct s3_request *request, CURLcode failure)
{
    uint64_t size_before = request->content_size;
    download_end(request, failure == CURLE_OK);
    request->answer.body = (struct bytes){request->content, request->content_size};
    request->answer.outcome = request->attempt.fault;
    if (request->answer.outcome.status != STATUS_OK ||
        request->content_size == byte_range_size(request->question.range))
        return ATTEMPT_IS_LAST;
    return request->content_size > size_before ? ATTEMPT_MADE_PROGRESS : end_broken(request, failure);
}

static void take_version(struct s3_request *request)
{
    const struct http_call *call = &request->attempt.call;
    curl_off_t size = -1, modified_s = -1;
    (void)libcurl.curl_easy_getinfo(call->handle, CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &size);
    (void)libcurl.curl_easy_getinfo(call->handle, CURLINFO_FILETIME_T, &modified_s);
    struct s3_version *version = &request->answer.version;
    *version = (struct s3_version){(uint64_t)size, .modified_s = modified_s > 0 ? modified_s : 0};
    s3_version_set_etag(version, http_call_header(call, "ETag"));
    if (size < 0)
        outcome_set(&request->answer.outcome, STATUS_UNSUPPORTED,
                    "the store does not tell the object's size");
}

enum remedy {
    NO_REMEDY,
    WAITING,
    OTHER_CREDENTIALS
};

/* The first row that fits the answer stands. */
static const struct refusal_meaning {
    const char *code; /* or NULL for any */
    long status;      /* or 0 for any */
    enum remedy remedy;
    const char *words;
} meanings[] = {
    {"NoSuchBucket", 0, NO_REMEDY, "the bucket does not exist"},
    {"InvalidObjectState", 0, NO_REMEDY, "the object is archived; restore it first"},
    {"ExpiredToken", 0, OTHER_CREDENTIALS, "the credentials have expired"},
    {"TokenRefreshRequired", 0, OTHER_CREDENTIALS, "the credentials have expired"},
    {"InvalidToken", 0, OTHER_CREDENTIALS, "the session token is not valid"},
    {"InvalidTokenId", 0, OTHER_CREDENTIALS, "the session token is not valid"},
    {"InvalidAccessKeyId", 0, OTHER_CREDENTIALS, "the store does not know the access key"},
    {"SignatureDoesNotMatch", 0, OTHER_CREDENTIALS, "the store refuses the signature; check the secret key"},
    {"RequestTimeTooSkewed", 0, NO_REMEDY, "this machine's clock is too far from the store's"},
    {"RequestTimeout", 0, WAITING, "the store gave up on the connection"},
    {"SlowDown", 0, WAITING, "the store keeps throttling the requests"},
    {NULL, 429, WAITING, "the store keeps throttling the requests"},
    {NULL, 408, WAITING, "the store gave up on the connection"},
    {NULL, 500, WAITING, "the store keeps failing"},
    {NULL, 502, WAITING, "the store keeps failing"},
    {NULL, 503, WAITING, "the store keeps failing"},
    {NULL, 504, WAITING, "the store keeps failing"},
    {NULL, 401, NO_REMEDY, "access is denied"},
    {NULL, 403, NO_REMEDY, "access is denied"},
    {NULL, 404, NO_REMEDY, "the store has nothing of that name"},
    {NULL, 301, NO_REMEDY, "the store points to another endpoint; check the region"},
    {NULL, 307, NO_REMEDY, "the store points to another endpoint; check the region"},
    {NULL, 0, NO_REMEDY, "the store refuses the request"},
};

static const struct refusal_meaning *meaning_of(const char *code, long status)
{
    const struct refusal_meaning *meaning = meanings;
    while ((meaning->code && strcmp(meaning->code, code) != 0) ||
           (meaning->status && meaning->status != status))
        meaning++;
    return meaning;
}

/* Whether the answer names another region, which is then the bucket's. */
static bool follow_region(struct s3_request *request)
{
    const struct attempt *attempt = &request->attempt;
    struct excerpt region = excerpt_of(http_call_header(&attempt->call, "x-amz-bucket-region"));
    if (!region.text[0])
        (void)xml_find(buffer_bytes(&request->text), "/Error/Region", region.text, sizeof region.text);
    if (!aws_is_region(bytes_of(region.text)) || strcmp(region.text, attempt->region) == 0)
        return false;
    s3_learn_region(request->lane->client, request->question.url.bucket, region.text);
    return true;
}

static enum attempt_ending end_refused(struct s3_request *request, long status)
{
    const struct attempt *attempt = &request->attempt;
    struct outcome *outcome = &request->answer.outcome;
    struct error_code code = xml_error_code(buffer_bytes(&request->text));
    if (request->question.kind == S3_READ && (status == 404 || status == 412 || status == 416)) {
        outcome_set(outcome, STATUS_CHANGED,
                    status == 404 ? "the object was deleted after it was listed" : S3_REPLACED);
        return ATTEMPT_IS_LAST;
    }
    const struct refusal_meaning *meaning = meaning_of(code.text, status);
    outcome_set(outcome, STATUS_UNREADABLE, "%s (HTTP %ld%s%s)", meaning->words, status,
                code.text[0] ? " " : "", code.text);
    outcome->error_number = status == 404 ? ENOENT : status == 403 && !meaning->code ? EACCES : 0;
    request->answer.is_refusal = meaning->remedy != WAITING;
    if (meaning->remedy == WAITING)
        return ATTEMPT_FAILED;
    bool has_other_way =
        follow_region(request) || (meaning->remedy == OTHER_CREDENTIALS && attempt->generation &&
                                   keyring_refuse(request->lane->client->keyring, attempt->generation));
    return has_other_way ? ATTEMPT_WAS_MISADDRESSED : ATTEMPT_IS_LAST;
}

enum attempt_ending attempt_end(struct s3_request *request, CURLcode failure)
{
    request->answer = (struct s3_answer){.body = {request->content, request->content_size}};
    long status = http_call_status(&request->attempt.call);
    if (!failure)
        look_at_status(request);
    if (request->attempt.has_content)
        return end_read(request, failure);
    if (!is_success(status) && (!failure || request->text.over_limit))
        return end_refused(request, status);
    if (failure)
        return end_broken(request, failure);
    if (request->question.kind == S3_DESCRIBE)
        take_version(request);
    request->answer.body = buffer_bytes(&request->text);
    return ATTEMPT_IS_LAST;
}
