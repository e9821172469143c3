/* Whether a client may make requests. For the loop's thread alone. */
#ifndef HAYRAKE_REQUESTS_ACCESS_H
#define HAYRAKE_REQUESTS_ACCESS_H

#include "server/daemon/requests/backend.h"

/* After so many wrong tokens the connection is closed, so that the next guess costs a new one. */
#define ACCESS_MAX_WRONG_TOKENS 10

/* One for each connection. Zeroed, it grants nothing. */
struct access {
    bool is_granted;
    unsigned wrong_tokens;
};

/* Before the client has offered a token. A trusted TLS certificate stands in for one. */
static inline struct access access_begin(const struct backend *backend, bool has_certificate)
{
    return (struct access){.is_granted = !backend->token || has_certificate};
}

/* Takes the same time for every wrong token. One takes nothing from a client that had access before. */
static inline bool access_offer_token(struct access *access, const struct backend *backend,
                                      struct bytes offered, struct refusal *refusal)
{
    if (backend->token && !token_matches(backend->token, offered)) {
        access->wrong_tokens++;
        return refuse(refusal, "WRONGPASS", "the token is wrong");
    }
    access->is_granted = true;
    return true;
}

#endif
