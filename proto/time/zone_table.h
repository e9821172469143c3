/* The inside of a zone, for the files that fill it. */
#ifndef HAYRAKE_TIME_ZONE_TABLE_H
#define HAYRAKE_TIME_ZONE_TABLE_H

#include "proto/time/zone.h"

/* Every offset is nearer to zero than this. */
#define ZONE_OFFSET_BOUND_S (26 * HOUR_S)

struct transition {
    int64_t at_s;
    int32_t offset_s; /* from then on */
    char abbreviation[12];
};

struct zone {
    char name[ZONE_MAX_NAME + 1];
    struct transition *transitions; /* in order of time; the first is at INT64_MIN */
    size_t count, capacity;
};

/* Appends a transition, unless it is not later than the last. The first holds from the beginning of time.
 * False for want of memory. */
bool zone_add(struct zone *zone, struct transition transition);

/* Appends the transitions of a TZif file (RFC 8536). False if it is none, or counts leap seconds. */
bool zone_add_file(struct zone *zone, struct bytes file);

/* Appends the transitions of a POSIX rule, such as "CET-1CEST,M3.5.0,M10.5.0/3", that come after the last
 * one, up to CIVIL_LAST_YEAR. False if it is no rule. */
bool zone_add_rule(struct zone *zone, struct bytes rule);

/* Whether it is one of the names of UTC, in any letter case. */
bool zone_name_is_utc(const char *name);

/* Adds the content of a zone's file to `out`, which gets a limit. False if it is no small regular file. */
struct buffer;
bool zone_read_file(const char *path, struct buffer *out);

#endif
