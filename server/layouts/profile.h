/* The inside of a profile. */
#ifndef HAYRAKE_LAYOUTS_PROFILE_H
#define HAYRAKE_LAYOUTS_PROFILE_H

#include "kernels/literal.h"
#include "server/layouts/header.h"
#include "server/layouts/time/time_keys.h"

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
    X(KNOWN_REPEATS, "repeats")                                                                              \
    X(KNOWN_STREAM, "stream")
#define KNOWN_CONSTANT(constant, name) constant,
#define KNOWN_BIT(constant) (UINT32_C(1) << (constant))

enum known_field {
    KNOWN_FIELDS(KNOWN_CONSTANT) KNOWN_END
};

extern const char *const known_field_names[KNOWN_END];

/* A frame, a known layout and its syntax, and those that were made for them and then passed over. */
#define PROFILE_MAX_LAYOUTS 8
#define WATCHED_STORAGE_BYTES 256

struct profile {
    struct layout_profile public; /* first, so that a pointer to either is one to both */
    const struct layout_plan *plan;
    const struct layout *layout;
    struct bound_rules *rules; /* of its known layout, or NULL */
    size_t owned_count;
    struct layout *owned[PROFILE_MAX_LAYOUTS];

    struct time_profile any_times; /* for a time of any form at the start of some text */
    struct time_keys time_keys;
    uint64_t keyed_columns; /* a bit for each field that is a number, and that the sample has as a key */
    struct literal watched;
    _Alignas(uint32_t) uint8_t watched_storage[WATCHED_STORAGE_BYTES];

    /* What the query wants of that. */
    struct keys keys;
    struct key_target known[KNOWN_END];
    uint32_t wanted_known;
    uint64_t paired_fields;  /* a bit for each that a pair may give */
    bool has_rules_for_keys; /* `rules` are to be applied once the layout has scanned an event */
    bool wants_fields;       /* more of an event than its own time */
    bool wants_pairs;        /* some key is wanted that the layout does not name itself */
    bool wants_context;      /* or some key that a document shares among its records */
    bool wants_own_time;     /* the time at the layout's usual place, and not that of --time-field */
    bool lacks_format;       /* no line fits --log-format, so it may be the server's error log */
    bool failed;             /* memory ran out */
};

static inline const struct profile *profile_of(const struct layout_profile *public)
{
    return (const struct profile *)public;
}

/* Fills in what the query wants, from the plan, the layout and the time's keys. */
void profile_bind(struct profile *profile);

#endif
