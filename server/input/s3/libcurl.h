/* libcurl's functions, loaded at first use, and what all requests share. Private to this folder. */
#ifndef HAYRAKE_INPUT_S3_LIBCURL_H
#define HAYRAKE_INPUT_S3_LIBCURL_H

#define CURL_DISABLE_TYPECHECK /* its macros cannot be members of a table */
#include <curl/curl.h>

#include "proto/base/text.h"
#include "server/system/library.h"

/* clang-format off */
#define LIBCURL_FUNCTIONS(X) \
    X(curl_easy_cleanup) X(curl_easy_getinfo) X(curl_easy_header) X(curl_easy_init) X(curl_easy_perform) \
    X(curl_easy_setopt) X(curl_easy_strerror) X(curl_global_init) X(curl_multi_add_handle) \
    X(curl_multi_cleanup) X(curl_multi_info_read) X(curl_multi_init) X(curl_multi_perform) \
    X(curl_multi_poll) X(curl_multi_remove_handle) X(curl_multi_setopt) X(curl_multi_wakeup) \
    X(curl_slist_append) X(curl_slist_free_all)
/* clang-format on */

struct libcurl_functions {
    LIBCURL_FUNCTIONS(LIBRARY_POINTER)
};
extern struct libcurl_functions libcurl;

bool libcurl_load(struct error *error);

/* One request and its answer. Failure is sticky while it is set up. */
struct http_call {
    CURL *handle;
    struct curl_slist *headers;
    CURLcode failure;
};

/* `authorities` is a file of certificates to trust, or NULL for the system's. http_call_fini() follows
 * either way. */
void http_call_init(struct http_call *call, const struct buffer *url, const char *authorities);
void http_call_fini(struct http_call *call);

#define http_call_set(call, option, value)                                                                   \
    ((call)->failure =                                                                                       \
         (call)->failure ? (call)->failure : libcurl.curl_easy_setopt((call)->handle, (option), (value)))

void http_call_add_header(struct http_call *call, const char *name, const char *value);

/* Of the answer: 0 if none has come. */
long http_call_status(const struct http_call *call);
/* Empty if the answer has no such header. */
struct bytes http_call_header(const struct http_call *call, const char *name);
/* The words for a failure. They hold nothing of the request, or of a proxy's password. */
struct excerpt http_call_explain(const struct http_call *call, CURLcode failure);

#endif
