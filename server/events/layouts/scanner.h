/* What a layout's scanning works with: one thread's scratch space, and the event whose values it fills. */
#ifndef HAYRAKE_EVENTS_LAYOUTS_SCANNER_H
#define HAYRAKE_EVENTS_LAYOUTS_SCANNER_H

#include "server/events/layouts/level_scale.h"
#include "server/events/layouts/marks.h"
#include "server/events/layouts/profile.h"

#define NO_RANK UINT8_MAX

enum container_stream {
    STREAM_STDOUT,
    STREAM_STDERR,
    STREAM_END
};

struct scanner {
    const struct profile *profile;
    uint32_t wanted_known; /* the profile's, or all while listing */
    bool wants_pairs;

    /* The event in hand. */
    struct bytes *values; /* its value of field i is values[i * LAYOUT_BATCH_EVENTS] */
    uint64_t seen;        /* a bit for each field whose key it has shown */
    uint8_t ranks[ROLE_END];
    struct bytes roles[ROLE_END]; /* each holds unless its rank is NO_RANK */
    struct scale_signs signs;
    enum time_reading line_reading;
    int64_t line_time_ns;
    const uint8_t *readable_end; /* of the memory in which it lies */

    layout_field_callback *on_field; /* while listing, or else NULL */
    void *context;

    /* What the lines so far have left open. */
    bool in_quotes;              /* CSV */
    const struct header *header; /* the profile's, or `later_header` */
    struct header later_header;  /* W3C */
    bool has_events_in_batch;    /* for LINE_AFTER_BATCH */
    bool awaits_first_event;     /* the span is the content's first, and has had only blank lines */
    bool has_parts[STREAM_END];
    enum container_stream part_stream; /* of the latest LINE_PART or LINE_LAST_PART */

    struct text_arena arena;
    struct marks quotes, separators;
    struct marks frame_quotes;  /* of Docker's own line, while `quotes` are those of its payload */
    struct json_shapes *shapes; /* made at first use */
    struct time_reader value_times, line_times;
    bool failed;
};

void scanner_init(struct scanner *scanner, const struct kernels *kernels);
void scanner_fini(struct scanner *scanner);
void scanner_begin(struct scanner *scanner, const struct profile *profile);
/* Forgets the text that was decoded or marked for the last batch. */
void scanner_next_batch(struct scanner *scanner);
bool scanner_failed(const struct scanner *scanner);
size_t scanner_bytes(const struct scanner *scanner);

/* Makes the event have no values, as before it was scanned. */
void scanner_retract(struct scanner *scanner);

/* `value` is not empty. A level counts only if its spelling is known. */
void scanner_offer_level(struct scanner *scanner, unsigned rank, struct bytes value);

static inline void scanner_offer(struct scanner *scanner, enum key_role role, unsigned rank,
                                 struct bytes value)
{
    if (rank >= scanner->ranks[role] || !value.data || (value.size == 0 && role != ROLE_MESSAGE))
        return;
    if (role == ROLE_LEVEL) {
        scanner_offer_level(scanner, rank, value);
        return;
    }
    scanner->ranks[role] = (uint8_t)rank;
    scanner->roles[role] = value;
}

static inline void scanner_offer_own_time(struct scanner *scanner, struct bytes time)
{
    if (scanner->profile->wants_own_time)
        scanner_offer(scanner, ROLE_TIME, 0, time);
}

/* Of two values for one field the first counts, even if it is a missing one. */
ALWAYS_INLINE void scanner_store(struct scanner *scanner, struct key_target target, struct bytes value)
{
    if (target.field != NO_FIELD && !(scanner->seen >> target.field & 1)) {
        scanner->seen |= UINT64_C(1) << target.field;
        scanner->values[(size_t)target.field * LAYOUT_BATCH_EVENTS] = value;
    }
    if (target.role != ROLE_NONE)
        scanner_offer(scanner, target.role, target.rank, value);
    if (target.sign != SIGN_NONE)
        scale_signs_note(&scanner->signs, target.sign, value);
}

static inline struct key_target scanner_target(const struct scanner *scanner, struct bytes name)
{
    if (__builtin_expect(scanner->on_field != NULL, 0))
        return profile_listing_target(scanner->profile, name);
    return keys_find(&scanner->profile->keys, name);
}

static inline void scanner_list(const struct scanner *scanner, struct bytes name, struct bytes value)
{
    if (__builtin_expect(scanner->on_field != NULL, 0) && value.data)
        scanner->on_field(scanner->context, name, value);
}

static inline void scanner_put(struct scanner *scanner, struct key_target target, struct bytes name,
                               struct bytes value)
{
    scanner_list(scanner, name, value);
    scanner_store(scanner, target, value);
}

/* Gives the scanner a cell of a table. `pick` is the header's first that is not for an earlier column, and so
 * is the answer for the next column. */
static inline const struct pick *scanner_put_cell(struct scanner *scanner, const struct pick *pick,
                                                  size_t column, struct bytes cell)
{
    for (; pick->column == column; pick++)
        scanner_store(scanner, pick->target, cell);
    if (__builtin_expect(scanner->on_field != NULL, 0) && column < scanner->header->count) {
        struct bytes name = scanner->header->names[column];
        struct key_target target = scanner_target(scanner, name);
        target.field = NO_FIELD;
        if (name.size > 0)
            scanner_put(scanner, target, name, cell);
    }
    return pick;
}

static inline bool scanner_wants(const struct scanner *scanner, uint32_t known_bits)
{
    return scanner->wanted_known & known_bits;
}

/* A missing value leaves the field to a later key of its name. */
ALWAYS_INLINE void scanner_put_known(struct scanner *scanner, enum known_field known, struct bytes value)
{
    if (!scanner_wants(scanner, KNOWN_BIT(known)) || !value.data)
        return;
    if (__builtin_expect(scanner->on_field != NULL, 0))
        scanner_list(scanner, bytes_of(known_field_names[known]), value);
    scanner_store(scanner, scanner->profile->known[known], value);
}

static inline bool scanner_wants_level(const struct scanner *scanner)
{
    return (scanner->profile->plan->wants_level || scanner->on_field) &&
           scanner->ranks[ROLE_LEVEL] == NO_RANK;
}

typedef bool event_scan(struct scanner *scanner, struct bytes text);

/* Scans text that the scanner's arena holds, in place of the event's own. */
bool scanner_scan_copy(struct scanner *scanner, struct bytes copy, event_scan *scan);
/* For an event that did not fit: tries again without its colour codes, if it has any. */
bool scanner_retry_without_colours(struct scanner *scanner, struct bytes text, event_scan *scan);

#endif
