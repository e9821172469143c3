/* The query that a document states. Private to the reading of documents. */
#ifndef HAYRAKE_RESULT_DOCUMENT_STATED_QUERY_H
#define HAYRAKE_RESULT_DOCUMENT_STATED_QUERY_H

#include "server/result/result.h"

/* A document's "version", "measures", "by" and "query". */
struct stated_heading {
    uint64_t version;
    struct string_list labels, keys, options;
};

/* Fills `query`, which is initialised, and `heading`, and may take the lists. */
bool stated_query_make(struct stated_heading *stated, struct query *query, struct heading *heading,
                       struct error *error);

#endif
