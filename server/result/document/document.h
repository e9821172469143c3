/* A result that is read back, from a stored file or a daemon's reply, and checked against itself. Keys may
 * come in any order, and those that are not known are passed over, so that a version can gain some. One
 * thread uses a document at a time. */
#ifndef HAYRAKE_RESULT_DOCUMENT_DOCUMENT_H
#define HAYRAKE_RESULT_DOCUMENT_DOCUMENT_H

#include "server/result/document/tokens.h"
#include "server/result/result.h"

struct document_settings {
    /* The query that it must answer, which outlives the document; or NULL to take the one that it states. */
    const struct query *query;
    bool drops_complete_rows; /* apart from partial ones */
};

/* Zeroed, it is empty. */
struct document_rows {
    struct row **items; /* each in one block from malloc, with all that it points to */
    size_t count, capacity;
    struct reservation memory;
};

struct document {
    struct heading heading;
    struct summary summary; /* as the document has it */
    struct document_rows rows;
    uint64_t state_format; /* of the summary's state, or 0 */

    /* Private. */
    struct query stated_query;
    struct reservation memory;
};

/* Reads all of `source`. Memory follows the rows and groups that are kept, unless they come before the
 * measures. A shard's groups are not kept, since its state has them. NULL on failure. */
struct document *document_read(struct token_source *source, const struct document_settings *settings,
                               struct error *error);
/* The result of counting no paths. `query` outlives it. NULL on failure. */
struct document *document_new_empty(const struct query *query, struct error *error);
void document_free(struct document *document);
/* Leaves the document without rows. The caller finishes them. */
struct document_rows document_take_rows(struct document *document);
void document_rows_fini(struct document_rows *rows);

/* Adds `state`, of a summary or of a partial row, to an aggregate with the schema and quota of `summary`.
 */
bool document_add_state(struct aggregate *aggregate, const struct summary *summary, struct bytes state,
                        struct error *error);
/* Adds the result of the daemon `server`, which has that `place` among them, to the summary of a fleet. False
 * if nothing was added. `outcome` says why, or that the groups were added only in part. */
bool document_add_to_fleet(const struct document *document, struct bytes server, size_t place,
                           struct summary *summary, struct outcome *outcome);
/* Turns a mergeable result into the one that a run without --mergeable gives. It leaves others alone. */
bool document_resolve(struct document *document, struct error *error);

#endif
