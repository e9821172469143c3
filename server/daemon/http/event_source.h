/* A request's progress, pushes and result as server-sent events. For the loop's thread alone. */
#ifndef HAYRAKE_HTTP_EVENT_SOURCE_H
#define HAYRAKE_HTTP_EVENT_SOURCE_H

#include "server/daemon/http/exchange.h"

extern const struct push_writer event_source_pushes;

/* Begins the response to a request that has started. */
enum MHD_Result event_source_open(struct exchange *exchange);
/* Whether a report of progress has become due, or a sign of life from a quiet tail. */
bool event_source_tick(struct exchange *exchange);

#endif
