/* The client's connection to a daemon: sends what is queued while it waits for replies, never without a
 * limit. */
#ifndef HAYRAKE_CLI_CLIENT_LINK_H
#define HAYRAKE_CLI_CLIENT_LINK_H

#include "proto/base/error.h"
#include "proto/base/text.h"

struct client_link {
    struct excerpt name;  /* the address, for messages */
    struct buffer output; /* the caller queues its requests here */

    /* Private. */
    int socket;
    struct buffer input;
    size_t sent, taken;
    bool cannot_send;
};

#define CLIENT_LINK_CLOSED ((struct client_link){.socket = -1})

/* How long to wait for one reply, and how large it may be. */
struct client_patience {
    uint64_t deadline_ns; /* for the whole reply, or 0 */
    uint64_t silence_ms;  /* between two of its bytes, or 0 */
    size_t max_bytes;
};

/* `link` starts as CLIENT_LINK_CLOSED. Looking the host up has the resolver's own limits, not `timeout_ms`.
 */
bool client_link_open(struct client_link *link, const char *address, int timeout_ms, struct error *error);
/* Closes the socket; the last reply stays. */
void client_link_hang_up(struct client_link *link);
void client_link_close(struct client_link *link);

/* From now on an interrupt closes the sending side, which makes a daemon cancel its work and answer with what
 * it has. For one link at a time. */
void client_link_catch_interrupts(const struct client_link *link);
/* The reason that a local run would give for the interrupt, or NULL if there was none. */
const char *client_link_interruption(void);

/* `reply` is one whole, well-formed reply, which lives until the next call. */
bool client_link_read(struct client_link *link, struct client_patience patience, struct bytes *reply,
                      struct error *error);

#endif
