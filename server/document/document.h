/* Reads a result back, from a stored file or a daemon's reply, and checks it against itself. Keys may come in
 * any order, and those that are not known are passed over, so that a version can gain some.
 *
 * Memory follows the rows and groups that are kept, unless they come before the measures. A shard's groups
 * are not kept, since its state has them. Each call returns NULL on failure. */
#ifndef HAYRAKE_DOCUMENT_DOCUMENT_H
#define HAYRAKE_DOCUMENT_DOCUMENT_H

#include "server/document/tokens.h"
#include "server/result/result.h"

/* It must answer `asked`, which outlives the result. If that is NULL, it has the query that it states. With
 * `drops_complete_rows`, only the rows that are partial or have a problem are kept. */
struct result *document_read(struct token_source *source, const struct query *asked, bool drops_complete_rows,
                             struct error *error);
struct result *document_read_reply(struct bytes reply, const struct query *asked, struct error *error);
/* A list of examples by itself, as a daemon streams them. examples_fini() follows either way. */
bool document_read_examples(struct token_source *source, const struct schema *schema,
                            struct examples *examples, struct error *error);
bool document_read_pushed(struct bytes list, const struct schema *schema, struct examples *examples,
                          struct error *error);
/* Gives the next piece of the input, which lives until it is called again. No bytes are its end. */
typedef bool document_input(void *context, struct bytes *piece, struct error *error);
/* The input is one JSON object, in UTF-8. */
struct result *document_read_json(document_input *read, void *context, bool drops_complete_rows,
                                  struct error *error);
/* Has `visit` take the tokens of any JSON. */
bool document_visit_json(struct bytes json, bool (*visit)(struct token_source *source, void *context),
                         void *context);
/* "-" is standard input. The file is in UTF-8, or in UTF-16 with a byte-order mark. An error starts with its
 * name. */
struct result *document_read_file(const char *path, bool drops_complete_rows, struct error *error);

#endif
