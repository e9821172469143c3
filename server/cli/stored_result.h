/* A JSON result, read from a file a piece at a time. */
#ifndef HAYRAKE_CLI_STORED_RESULT_H
#define HAYRAKE_CLI_STORED_RESULT_H

#include "server/result/document/document.h"

/* Some hundred million rows. */
#define STORED_RESULT_MAX_BYTES (16 * GIB)

/* "-" is standard input. The file is in UTF-8, or in UTF-16 with a byte-order mark. NULL on failure, with an
 * error that starts with the file's name. */
struct document *stored_result_read(const char *path, bool drops_complete_rows, struct error *error);

#endif
