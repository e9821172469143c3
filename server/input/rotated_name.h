/* The names that a log's rotated files and copies get. Only base names are looked at, since old logs may be
 * kept in another directory. Safe on any thread. */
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
/* Whether it starts as the names do that programs give to their work files: .app.log.x7Gh2a, #app.log#. */
bool rotated_name_is_hidden(const char *path);
/* Whether it has more than a stem and an extension: a number or a date, a second extension, or a mark. */
bool rotated_name_may_be_copy(const char *path);
bool rotated_name_is_compressed(const char *path);
/* Without a compressor's suffix: app.log.1 for app.log.1.gz. */
struct base_name rotated_name_uncompressed(const char *path);
/* Without any number or date too: app.log for app.log.1.gz, app.log20260301 and app.1.log. */
struct base_name rotated_name_series(const char *path);
bool rotated_name_is_same_series(const char *a, const char *b);

/* A program names a copy by adding to the name of its source: a mark before it, anything after it, or a
 * number before its extension. These are the names from which a name can be derived in that way. app.log is
 * one of them for app.log.1.gz, app.log~, .app.log.x7Gh2a and app.2026-03-01.log123.tmp. */
struct source_names {
    struct base_name name; /* the current one */

    /* Private. */
    struct bytes whole;
    size_t cut_from, cut_to, size;
};
/* Borrows `path`. */
void source_names_init(struct source_names *names, const char *path);
bool source_names_next(struct source_names *names);

/* Whether `source` lies beside `path` and has its name without the compressor's suffix, perhaps with the
 * ending of a work file: app.1.log or app.1.log123.tmp for app.1.log.gz. */
bool rotated_name_is_compressed_from(const char *path, const char *source);
/* Whether it is that, or `source` has one of the source names of `path`. */
bool rotated_name_is_derived(const char *path, const char *source);

#endif
