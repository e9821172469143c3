/* What is served at each path: the API, and the page. For the loop's thread alone. */
#ifndef HAYRAKE_HTTP_ROUTES_H
#define HAYRAKE_HTTP_ROUTES_H

#include "server/daemon/http/guard.h"

/* Filled in at the start, then only read. */
struct site {
    struct host_names host_names;
    /* What the page is told. */
    struct string_list paths;   /* that it offers */
    struct string_list options; /* of a copied command, besides those of its query */
    struct string_list words;   /* of its first view */
    const char *zone;
};

void site_fini(struct site *site);

struct request_head {
    const char *method, *path;
    bool is_trusted;      /* it needs no token */
    bool is_named_by_tls; /* the client has checked the Host against the certificate */
};

/* These return what libmicrohttpd's handler should. A request that is refused for its head is answered at
 * once, and libmicrohttpd then closes the connection. */
enum MHD_Result routes_take_head(struct exchange *exchange, const struct site *site,
                                 const struct request_head *head);
/* Once the body has come too. It may suspend the exchange, with its request running. */
enum MHD_Result routes_answer(struct exchange *exchange, const struct site *site, const char *path);

/* False if the body may not grow to that size. */
bool routes_check_body_size(const struct exchange *exchange, uint64_t size, struct refusal *refusal);

#endif
