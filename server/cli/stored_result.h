/* A JSON result, read back from a file and checked against itself. */
#ifndef HAYRAKE_CLI_STORED_RESULT_H
#define HAYRAKE_CLI_STORED_RESULT_H

#include "proto/result/result.h"

/* Some five million rows. Reading takes about ten times a document's size in memory, for one at a time. */
#define STORED_RESULT_MAX_BYTES GIB

/* A row that owns what it points to, in one block. */
struct stored_row {
    struct row row;
    uint64_t counts[];
};

struct stored_result {
    const char *path; /* borrowed */
    struct string_list keys, options;
    struct shard shard; /* count is 0 for the result of a whole run */
    bool total_only;    /* complete rows were left out */
    struct summary summary;
    struct stored_row **rows;
    size_t row_count;
};

/* "-" is standard input. An error starts with the file's name. `result` needs stored_result_fini() whatever
 * the outcome. */
bool stored_result_read(struct stored_result *result, const char *path, struct error *error);
void stored_result_fini(struct stored_result *result);

#endif
