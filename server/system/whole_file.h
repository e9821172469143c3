/* Reads the files that hayrake takes instructions from: patterns, lists of paths, stored results. */
#ifndef HAYRAKE_SYSTEM_WHOLE_FILE_H
#define HAYRAKE_SYSTEM_WHOLE_FILE_H

#include "proto/base/error.h"
#include "proto/base/text.h"

/* `path` for a message; "-" is standard input, here and below. */
struct excerpt whole_file_name(const char *path);

/* Reading fails from then on, so that a silent pipe cannot outlast --timeout. */
void whole_file_set_deadline(uint64_t deadline_ns);

/* Adds what is left to read. Returns 0 or an errno value, which is EFBIG past `max_bytes`. */
int whole_file_read_from(int fd, uint64_t max_bytes, struct buffer *content);

/* Fills an empty buffer, which the caller frees whatever the outcome. An error starts with the file's name.
 */
bool whole_file_read(const char *path, uint64_t max_bytes, struct buffer *content, struct error *error);

/* The same for text: it drops a byte-order mark, and turns UTF-16 that has one into UTF-8. */
bool whole_file_read_text(const char *path, uint64_t max_bytes, struct buffer *content, struct error *error);

#endif
