/* One pass that reports where any of many literals ends, by the search that suits their number. */
#ifndef HAYRAKE_MATCH_MULTI_LITERAL_H
#define HAYRAKE_MATCH_MULTI_LITERAL_H

#include "server/match/vectorscan.h"

/* This many bytes after a text must be readable. What they hold makes no difference. */
#define MULTI_LITERAL_SLACK_BYTES VECTORSCAN_SLACK_BYTES

struct multi_literal; /* shared between threads */

/* For one thread at a time. */
struct multi_literal_scratch {
    struct vectorscan_scratch *vectorscan;
};

/* Loads now what a search might load at first use. */
bool multi_literal_preload(struct error *error);

/* About the most memory that multi_literal_new() takes beside the list. */
size_t multi_literal_compile_bytes(const struct literal_list *list);

/* Takes what the list, which is not empty, holds, even when it fails. NULL on failure. */
struct multi_literal *multi_literal_new(struct literal_list *list, const struct kernels *kernels,
                                        struct error *error);
void multi_literal_free(struct multi_literal *search);
size_t multi_literal_size_bytes(const struct multi_literal *search);

/* False when out of memory. A zeroed scratch may be finished. */
bool multi_literal_scratch_init(struct multi_literal_scratch *scratch, const struct multi_literal *search);
void multi_literal_scratch_fini(struct multi_literal_scratch *scratch);
size_t multi_literal_scratch_size_bytes(const struct multi_literal_scratch *scratch);

/* `text` is smaller than 3 GiB. False if Vectorscan failed. */
bool multi_literal_scan(const struct multi_literal *search, struct multi_literal_scratch *scratch,
                        struct bytes text, literal_hit_fn *on_hit, void *context);

#endif
