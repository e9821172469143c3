/* A time zone, as a table of the changes of its offset. A zone is only read once it is made, so any number
 * of threads may share it. Nothing here uses or changes the C library's idea of the local zone. */
#ifndef HAYRAKE_TIME_ZONE_H
#define HAYRAKE_TIME_ZONE_H

#include "proto/base/buffer.h"
#include "proto/base/error.h"
#include "proto/time/civil.h"

#define ZONE_MAX_NAME 127

struct zone;

/* `name` is an IANA name in any letter case, "UTC", an offset such as "+05:30" or "UTC-3", or a POSIX rule
 * with dates or <brackets>. It may come from a client: it can name only a zone's file under zone_directory().
 * NULL on failure. */
struct zone *zone_new(struct bytes name, struct error *error);
void zone_free(struct zone *zone);
/* Needs no file, and is never freed. */
const struct zone *zone_utc(void);

/* The zone of tzdata that has exactly this name, or NULL. The name may come from a log. Any thread may ask,
 * and the zone is kept until the process ends. */
const struct zone *zone_shared(struct bytes name);

/* The usual spelling, which zone_new() turns into the same zone. */
const char *zone_name(const struct zone *zone);

/* Adds bytes that are equal for two zones only if their rules are, whatever release of tzdata they are from.
 */
void zone_encode_rules(const struct zone *zone, struct buffer *out);

/* $TZDIR, or /usr/share/zoneinfo. */
const char *zone_directory(void);
/* The name of the zone that $TZ or /etc/localtime sets, or NULL if what they hold is no zone. The first call
 * finds it, and reads files. */
const char *zone_local_name(void);
/* The zone of that name. NULL on failure. */
struct zone *zone_new_local(struct error *error);

/* A stretch of time with one offset: from_s <= second < until_s. */
struct zone_stretch {
    int64_t from_s, until_s; /* INT64_MIN and INT64_MAX where there is no end */
    int32_t offset_s;        /* east of Greenwich */
};
struct zone_stretch zone_stretch_at(const struct zone *zone, int64_t second);

/* When the zone's clock showed a reading. */
struct zone_instant {
    int64_t second;  /* the earlier of two. For a skipped reading, by the offset before the change */
    int64_t first_s; /* the same, but for a skipped reading the moment of the change */
    bool is_repeated;
};
struct zone_instant zone_instant_of(const struct zone *zone, int64_t clock_s);

/* The offset that an abbreviation such as "CST" had in this zone within a year of `clock_s`, if any. */
bool zone_find_abbreviation(const struct zone *zone, struct bytes abbreviation, int64_t clock_s,
                            int32_t *offset_s);

#endif
