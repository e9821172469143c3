/* Objects that are local files, for this folder alone. */
#ifndef HAYRAKE_INPUT_LOCAL_FILE_H
#define HAYRAKE_INPUT_LOCAL_FILE_H

#include <fcntl.h>
#include <sys/stat.h>

#include "server/input/object.h"

/* Opening never waits, whatever the path turns out to be. */
#define FILE_OPEN_FLAGS (O_RDONLY | O_NONBLOCK | O_NOCTTY)
#define FILE_DIRECT_ALIGNMENT (4 * KIB)

struct object_status file_status_of(const struct stat *status);
/* When a file was made, or 0 if that is not recorded. `descriptor` may be an O_PATH one. */
int64_t file_birth_ns(int descriptor);

/* As object_close() and object_read(). */
void file_close(const struct object *object);
struct bytes file_read(const struct object *object, uint64_t offset, struct output_buffer room,
                       struct outcome *outcome);

/* As object_read(), at an offset in the file, and with no care for alignment. The first `have` bytes are in
 * `room` already, and it reads until `need` are. Returns how many are there. */
size_t file_read_at(const struct object *object, struct output_buffer room, uint64_t offset, size_t have,
                    size_t need, struct outcome *outcome);
/* One read of a file that is not sized. `size` is 0 if nothing has come yet, after waiting a moment if
 * `may_wait`. False at the end, or on failure with `outcome` set. */
bool file_read_stream(int descriptor, struct output_buffer room, bool may_wait, size_t *size,
                      struct outcome *outcome);

#endif
