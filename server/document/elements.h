/* Reads the elements of a document: the query that it states, its rows, its groups and its other parts.
 * Private to the reading of documents. */
#ifndef HAYRAKE_DOCUMENT_ELEMENTS_H
#define HAYRAKE_DOCUMENT_ELEMENTS_H

#include "server/document/parser.h"
#include "server/result/result.h"

/* What one element holds while it is read. */
struct element {
    struct document_text path, member, server, text, format;
    struct buffer state;
    struct values values;
};

/* Rows and examples start with the same keys. */
/* clang-format off */
#define NAME_KEYS(element) \
    {"path", &text_type, &(element).path, .is_required = true}, \
    {"path_hex", &hex_type, .into = &(element).path}, \
    {"member", &text_type, .into = &(element).member}, \
    {"member_hex", &hex_type, .into = &(element).member}, \
    {"server", &text_type, .into = &(element).server}, \
    {"server_hex", &hex_type, .into = &(element).server}
/* clang-format on */

void element_fini(struct element *element);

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

/* Into `struct listed_rows`, and a pointer to a new table. */
extern const struct key_type rows_type, groups_type;
/* In parts_reader.c: into `struct examples`, `struct facet_list` and `struct explanation`. */
extern const struct key_type examples_type, facets_type, explanation_type;

#endif
