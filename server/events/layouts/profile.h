/* The inside of a profile. */
#ifndef HAYRAKE_EVENTS_LAYOUTS_PROFILE_H
#define HAYRAKE_EVENTS_LAYOUTS_PROFILE_H

#include "server/events/layouts/header.h"

/* The fields that layouts name themselves. */
#define KNOWN_FIELDS(X)                                                                                      \
    X(KNOWN_CLIENT, "client")                                                                                \
    X(KNOWN_USER, "user")                                                                                    \
    X(KNOWN_METHOD, "method")                                                                                \
    X(KNOWN_URL, "url")                                                                                      \
    X(KNOWN_PATH, "path")                                                                                    \
    X(KNOWN_PROTOCOL, "protocol")                                                                            \
    X(KNOWN_STATUS, "status")                                                                                \
    X(KNOWN_BYTES, "bytes")                                                                                  \
    X(KNOWN_REFERER, "referer")                                                                              \
    X(KNOWN_AGENT, "agent")                                                                                  \
    X(KNOWN_HOST, "host")                                                                                    \
    X(KNOWN_PROGRAM, "program")                                                                              \
    X(KNOWN_PID, "pid")                                                                                      \
    X(KNOWN_LEVEL, "level")                                                                                  \
    X(KNOWN_MESSAGE, "message")                                                                              \
    X(KNOWN_STREAM, "stream")
#define KNOWN_CONSTANT(constant, name) constant,
#define KNOWN_BIT(constant) (UINT32_C(1) << (constant))

enum known_field {
    KNOWN_FIELDS(KNOWN_CONSTANT) KNOWN_END
};

extern const char *const known_field_names[KNOWN_END];

/* Whether `name` is that of a field whose bit is in `known_fields`. */
bool is_known_field(struct bytes name, uint32_t known_fields);

#define TIME_KEY_MAX_BYTES 128
#define LOG_FORMAT_MAX_VARIABLES 128

struct profile {
    struct layout_profile public; /* first, so that a pointer to either is one to both */
    const struct layout_plan *plan;
    const struct layout *layout;
    const struct layout *payload; /* in a container's log, or else the same as `layout` */

    /* What the sample showed. */
    struct time_profile line_times; /* for text and syslog */
    bool has_line_times;
    bool has_prefixes;       /* JSON: objects follow other text */
    bool has_virtual_hosts;  /* access: a line starts with the server's name */
    uint8_t separator;       /* CSV */
    bool has_padding;        /* CSV: spaces around a separator belong to no cell */
    bool has_decimal_points; /* CSV: some number can only be read so */
    size_t column_count;     /* CSV */
    uint64_t data_offset;    /* CSV: where the lines after the header start */
    struct header header;    /* CSV, and the first of W3C */
    bool carries_state; /* CSV, W3C and containers: some line could not be read without those before it */
    struct time_key {
        uint8_t name[TIME_KEY_MAX_BYTES];
        size_t size;
        bool is_clock; /* the date is under the key "date" */
    } time_key;

    /* What the query wants of that. */
    struct keys keys;
    struct key_target known[KNOWN_END];
    struct key_target variables[LOG_FORMAT_MAX_VARIABLES]; /* of --log-format; wanted under any name */
    uint32_t wanted_known;
    bool wants_pairs;    /* some key is wanted that the layout does not name itself */
    bool wants_own_time; /* the time at the layout's usual place, and not that of --time-field */
    bool failed;         /* memory ran out */
};

static inline const struct profile *profile_of(const struct layout_profile *public)
{
    return (const struct profile *)public;
}

/* Fills in what the query wants, from the plan, the layout and the time's key. */
void profile_bind(struct profile *profile);

/* While an event's fields are listed, every key is wanted, and so is its level. */
struct key_target profile_listing_target(const struct profile *profile, struct bytes name);

#endif
