/* The names that log rotation gives. Only base names are looked at, since old logs may be kept in another
 * directory. Safe on any thread. */
#ifndef HAYRAKE_INPUT_ROTATED_NAME_H
#define HAYRAKE_INPUT_ROTATED_NAME_H

#include <limits.h>

#include "proto/base/bytes.h"

struct base_name {
    char text[NAME_MAX + 1];
};

const char *base_name_of(const char *path);

/* Whether it ends in a number, a date or the suffix of a compressor, as app.log.1 and app.log.1.gz do. */
bool rotated_name_has_suffix(const char *path);
/* Without a compressor's suffix: app.log.1 for app.log.1.gz. */
struct base_name rotated_name_uncompressed(const char *path);
/* Without a final number or date too: app.log for app.log.1.gz and for app.log-20260301. */
struct base_name rotated_name_live(const char *path);
/* The same for a number or date that stands before the extension: app.log for app.1.log.gz. */
struct base_name rotated_name_live_by_extension(const char *path);

#endif
