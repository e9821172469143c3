/* What the engine must be told to count a part of a log that may be half written. One thread at a time. */
#ifndef HAYRAKE_FOLLOW_LOG_RANGE_H
#define HAYRAKE_FOLLOW_LOG_RANGE_H

#include "server/engine/range_job.h"
#include "server/follow/log_text.h"

/* A request for all that is whole in `text` from its start, or for all of it if it is finished. Nothing
 * before `known_end` need be looked at for that. It has a new profile, which the caller frees. Failure shows
 * in the text's outcome. */
struct range_request log_range_request(struct log_text *text, struct plan *plan, uint64_t known_end,
                                       bool is_finished);

bool log_range_takes_pieces(const struct range_request *request);
/* Differs for two requests if a cursor of one may not do for the other. It is never 0. */
uint64_t log_range_layout_digest(const struct range_request *request);

#endif
