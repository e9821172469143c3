/* Reads the elements of a document: the query that it states, its rows, its groups and its examples. Private
 * to the reading of documents. */
#ifndef HAYRAKE_DOCUMENT_ELEMENTS_H
#define HAYRAKE_DOCUMENT_ELEMENTS_H

#include "server/document/parser.h"
#include "server/result/result.h"

/* A document's "version", "measures", "by" and "query". */
struct stated_heading {
    uint64_t version;
    struct string_list labels, keys, options;
};

/* Fills `query`, which is initialised, and `heading`, and may take the lists. */
bool stated_query_make(struct stated_heading *stated, struct query *query, struct heading *heading,
                       struct error *error);

/* Set the first two fields, and zero the rest. */
struct listed_rows {
    struct result *result; /* whose heading is known by the time that they are read */
    bool drops_complete_rows;

    /* What the rows come to, kept or not, for checking the summary. */
    uint64_t statuses[STATUS_COUNT];
    uint64_t *sums; /* from malloc: for each measure, of the values that are counts */
    /* The first row that lacks a key which only a shard needs, from 1, and that key. */
    uint64_t first_unplaced;
    struct document_key lacking;
};

/* Into `struct listed_rows`, a pointer to a new table, and `struct examples`. */
extern const struct key_type rows_type, groups_type, examples_type;

#endif
