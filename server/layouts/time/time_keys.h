/* Chooses the field that holds an event's time, among the named fields of JSON, logfmt and tables. The list
 * of candidates is a plain value, which needs no clean-up, and is used by one thread. */
#ifndef HAYRAKE_LAYOUTS_TIME_TIME_KEYS_H
#define HAYRAKE_LAYOUTS_TIME_TIME_KEYS_H

#include "server/layouts/time/time_scan.h"

#define TIME_KEY_MAX_BYTES 128
#define TIME_MAX_CANDIDATES 24

struct time_key {
    uint8_t name[TIME_KEY_MAX_BYTES];
    size_t size; /* 0 for none */
};

struct time_keys {
    struct time_key time; /* the whole time, or the clock if `date` is set */
    struct time_key date;
    bool is_local, is_utc; /* what the names say of times that state no zone: `time-local`, or `UtcTime` */
    /* With a problem the keys are still the likeliest. No key at all is no problem here. */
    enum time_problem problem;
    char example[48];
};

/* Zeroed at first, except for `rules`, which outlive it. The rest is private. */
struct time_candidates {
    const struct time_rules *rules;
    size_t count;
    struct time_field {
        struct time_key key;
        enum time_field_kind { /* in the order of how much of a time they hold */
            TIME_FIELD_ZONE,
            TIME_FIELD_MERIDIEM,
            TIME_FIELD_HOUR, /* a clock with no colon, or a part of one */
            TIME_FIELD_CLOCK,
            TIME_FIELD_MESSAGE, /* a time with other text after it */
            TIME_FIELD_DATE,
            TIME_FIELD_WHOLE
        } kind;
        unsigned rank; /* of its name among the usual keys */
        bool states_zone;
    } fields[TIME_MAX_CANDIDATES];
};

/* For each field of the first events. The value has no quotes, and neither argument is kept. */
void time_keys_offer(struct time_candidates *list, struct bytes name, struct bytes value);
struct time_keys time_keys_choose(const struct time_candidates *list);

/* Whether it is one of time_usual_keys, in any letter case and however its words are parted. */
bool time_is_usual_key(struct bytes name);

#endif
