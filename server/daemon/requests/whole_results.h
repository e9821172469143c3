/* The replies to queries whose state is far larger than their result, such as facets. What the store has of
 * each file would have to be merged again, which can take half as long as the scan. A reply is known by its
 * query and by a digest of all its files, so it is used only after a job has opened them all and found them
 * unchanged. Safe on any thread. */
#ifndef HAYRAKE_REQUESTS_WHOLE_RESULTS_H
#define HAYRAKE_REQUESTS_WHOLE_RESULTS_H

#include "server/daemon/requests/reply.h"

/* They take this part of --cache-size, in a store of their own, where the state of one scan cannot push them
 * out. */
#define WHOLE_RESULTS_PART 8

/* One request's place among them. */
struct whole_result {
    bool is_wanted;
    struct wide_hash key;
};

/* Before any pass changes the reply's query. True if that query has been answered before. */
bool whole_result_look_up(struct whole_result *whole, const struct reply *reply);
/* After a job that has only digested the files. True if the reply was remembered, and has now ended. */
bool whole_result_recall(const struct whole_result *whole, const struct summary *summary,
                         struct reply *reply);
/* After reply_end(). It keeps only a complete reply whose job has digested the files. */
void whole_result_keep(const struct whole_result *whole, const struct summary *summary,
                       const struct reply *reply);

#endif
