/* A COUNT as the client sends it, and what comes back. */
#ifndef HAYRAKE_CLIENT_COUNT_REQUEST_H
#define HAYRAKE_CLIENT_COUNT_REQUEST_H

#include "server/result/document/document.h"

/* Adds a PROGRESS and a COUNT, each of which gets a reply. False when out of memory. */
bool count_request_add(struct buffer *out, const struct query *query, bool shows_progress);

/* Whether `reply` is a push, which is no reply to a request. If it tells of progress, it sets the figures. */
bool count_request_take_push(struct bytes reply, uint64_t *files, uint64_t *bytes);
/* Whether `reply` is an error, and if so its text. */
bool count_request_is_refused(struct bytes reply, struct bytes *text);
/* The result in the reply to the COUNT of `sent`, which outlives it. NULL on failure. */
struct document *count_request_read(struct bytes reply, const struct query *sent, struct error *error);

#endif
