/* Loads libcurl, and sets up a request. Runs on any thread. */
#include "server/input/s3/libcurl.h"

#include <pthread.h>

#include "proto/base/version.h"

struct libcurl_functions libcurl;
static const char *const names[] = {LIBCURL_FUNCTIONS(LIBRARY_NAME) NULL};
static struct library library = {"libcurl.so.4", names, &libcurl, false};
static CURLcode start_failure;

static void start(void)
{
    start_failure = libcurl.curl_global_init(CURL_GLOBAL_DEFAULT);
}

bool libcurl_load(struct error *error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!library_load(&library, error))
        return false;
    pthread_once(&once, start);
    return !start_failure ||
           error_set(error, "cannot start libcurl: %s", libcurl.curl_easy_strerror(start_failure));
}

/* Without a directory of certificates beside the file, libcurl parses the file once for all connections. */
static void trust(struct http_call *call, const char *authorities)
{
    const char *usual = NULL;
    if (authorities)
        http_call_set(call, CURLOPT_CAINFO, authorities);
    else if (!call->failure)
        (void)libcurl.curl_easy_getinfo(call->handle, CURLINFO_CAINFO, &usual);
    if (authorities || usual)
        http_call_set(call, CURLOPT_CAPATH, (const char *)NULL);
}

void http_call_init(struct http_call *call, const struct buffer *url, const char *authorities)
{
    *call = (struct http_call){.handle = url->failed ? NULL : libcurl.curl_easy_init()};
    call->failure = call->handle ? CURLE_OK : CURLE_OUT_OF_MEMORY;
    http_call_set(call, CURLOPT_URL, buffer_text(url));
    http_call_set(call, CURLOPT_PROTOCOLS_STR, "http,https");
    http_call_set(call, CURLOPT_PATH_AS_IS, 1L); /* "." and ".." are ordinary parts of a key */
    /* A store limits the speed of each connection, so requests must not share one. */
    http_call_set(call, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    http_call_set(call, CURLOPT_USERAGENT, "hayrake/" HAYRAKE_VERSION);
    http_call_set(call, CURLOPT_NOSIGNAL, 1L);
    http_call_set(call, CURLOPT_QUICK_EXIT, 1L); /* a cancel does not wait for the resolver */
    trust(call, authorities);
}

void http_call_fini(struct http_call *call)
{
    libcurl.curl_easy_cleanup(call->handle);
    libcurl.curl_slist_free_all(call->headers);
    *call = (struct http_call){0};
}

void http_call_add_header(struct http_call *call, const char *name, const char *value)
{
    struct buffer line = {0};
    buffer_printf(&line, "%s: %s", name, value);
    bool is_one_line = !bytes_contain_one_of(buffer_bytes(&line), "\r\n");
    struct curl_slist *headers =
        line.failed || !is_one_line ? NULL : libcurl.curl_slist_append(call->headers, buffer_text(&line));
    buffer_fini(&line);
    if (headers)
        call->headers = headers;
    else if (!call->failure)
        call->failure = is_one_line ? CURLE_OUT_OF_MEMORY : CURLE_BAD_FUNCTION_ARGUMENT;
    http_call_set(call, CURLOPT_HTTPHEADER, call->headers);
}

long http_call_status(const struct http_call *call)
{
    long status = 0;
    (void)libcurl.curl_easy_getinfo(call->handle, CURLINFO_RESPONSE_CODE, &status);
    return status;
}

struct bytes http_call_header(const struct http_call *call, const char *name)
{
    struct curl_header *header;
    bool is_found = libcurl.curl_easy_header(call->handle, name, 0, CURLH_HEADER, -1, &header) == CURLHE_OK;
    return bytes_of(is_found ? header->value : "");
}

struct excerpt http_call_explain(const struct http_call *call, CURLcode failure)
{
    long number = 0;
    (void)libcurl.curl_easy_getinfo(call->handle, CURLINFO_OS_ERRNO, &number);
    const char *cause = libcurl.curl_easy_strerror(failure);
    if (failure == CURLE_PEER_FAILED_VERIFICATION)
        cause =
            "its certificate is not trusted, or is for another name; AWS_CA_BUNDLE names other authorities";
    else if (failure == CURLE_SSL_CACERT_BADFILE)
        cause = "the trusted certificates cannot be read; install the system's, or check AWS_CA_BUNDLE";
    else if (number && (failure == CURLE_COULDNT_CONNECT || failure == CURLE_RECV_ERROR))
        cause = error_text_of((int)number);
    return excerpt_of(bytes_of(cause));
}
