/* One pass that reports where any of many literals ends. A filter marks the places where the key of a literal
 * may start, a hash table tells which literals have that key, and those are compared in full. Built by one
 * thread, then only read. */
#ifndef HAYRAKE_MATCH_MULTI_LITERAL_H
#define HAYRAKE_MATCH_MULTI_LITERAL_H

#include "proto/base/error.h"
#include "server/match/key_filter.h"

struct multi_literal;

/* Called for each match, with the id of its entry. Lines come in order, and so do the matches of one entry,
 * but those of different entries in one line need not. False ends the scan. */
typedef bool literal_hit_fn(void *context, uint32_t id, size_t end);

/* About the most memory that multi_literal_new() takes beside the list. */
size_t multi_literal_compile_bytes(const struct literal_list *list);

/* Takes what the list, which is not empty, holds, even when it fails. NULL on failure. */
struct multi_literal *multi_literal_new(struct literal_list *list, const struct kernels *kernels,
                                        struct error *error);
void multi_literal_free(struct multi_literal *search);
size_t multi_literal_size_bytes(const struct multi_literal *search);

/* False if `on_hit` ended it. */
bool multi_literal_scan(const struct multi_literal *search, struct bytes text, literal_hit_fn *on_hit,
                        void *context);

#endif
