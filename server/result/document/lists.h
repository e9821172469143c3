/* Reads a document's three lists: its rows, its groups and its examples. Private to the reading of documents.
 */
#ifndef HAYRAKE_RESULT_DOCUMENT_LISTS_H
#define HAYRAKE_RESULT_DOCUMENT_LISTS_H

#include "server/result/document/document.h"
#include "server/result/document/parser.h"

#define DOCUMENT_VALUES_KIND "one count for each measure"

/* What the rows come to, kept or not, for checking the summary. */
struct listed_rows {
    uint64_t statuses[STATUS_COUNT];
    uint64_t *sums; /* from malloc: for each measure, of the values that are counts */
    /* The first row that lacks a key which only a shard needs, from 1, and that key. */
    uint64_t first_unplaced;
    const struct document_key *lacking;
};

/* Each takes the value of the key in hand, into the document, whose heading is known. */
void lists_take_rows(struct document_parser *parser, struct document *document, bool drops_complete_rows,
                     struct listed_rows *listed);
void lists_take_groups(struct document_parser *parser, struct document *document);
void lists_take_examples(struct document_parser *parser, struct document *document);

#endif
