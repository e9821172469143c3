/* What a layout's scanning works with: one thread's scratch space, and the event whose values it fills. */
#ifndef HAYRAKE_LAYOUTS_SCAN_SCANNER_H
#define HAYRAKE_LAYOUTS_SCAN_SCANNER_H

#include "server/layouts/scan/layout_kind.h"
#include "server/layouts/scan/level.h"
#include "server/layouts/syntax/marks.h"
#include "server/layouts/syntax/small_set.h"
#include "server/layouts/syntax/stops.h"

#define NO_RANK UINT8_MAX
/* More than a layout can give an event in place of what it had. */
#define LISTED_FRONT_ROOM 256

/* A container's stdout and stderr, and its lines with no frame, are joined into events separately. Any other
 * layout uses only the first stream. */
enum line_stream {
    STREAM_STDOUT,
    STREAM_STDERR,
    STREAM_NEITHER,
    STREAM_END
};

/* What splitting has found of an event that is one line, with a time that could be read and no colour code.
 */
struct line_time {
    int64_t time_ns;
    uint16_t start, end; /* of the time in the line. `end` is 0 for any other event. */
    uint8_t reading;
};

#define DOCKER_LINES_AHEAD 32

/* Docker's lines that have been decoded ahead. See docker_lines.h. */
struct docker_lines {
    size_t count, next, taken;
    const uint8_t *readable_end; /* of the payloads */
    struct docker_line {
        struct bytes text, payload, stream, time;
    } items[DOCKER_LINES_AHEAD];
};

struct scanner {
    const struct bound_profile *profile;
    uint32_t wanted_known; /* the profile's, or all while listing */
    bool wants_pairs;

    /* The event in hand. */
    struct bytes *values; /* its value of field i is values[i * LAYOUT_BATCH_EVENTS] */
    uint64_t seen;        /* a bit for each field whose key it has shown */
    uint8_t ranks[ROLE_END], other_level_rank;
    uint8_t remarks;                 /* as in a batch */
    uint8_t mark;                    /* of the decoder's, or 0 */
    enum level level;                /* what roles[ROLE_LEVEL] says */
    struct bytes roles[ROLE_END];    /* each holds unless its rank is NO_RANK */
    struct bytes other_level;        /* a level that is no usual word; it holds unless its rank is NO_RANK */
    const struct level_scale *scale; /* that its layout gives for that, or NULL */
    uint64_t filled_slots;           /* a bit for each */
    struct bytes slots[KEY_SLOTS];
    struct small_set given_names;    /* to which its description has given a value */
    struct bytes context_text;       /* an object with what its document says of it; or empty */
    struct time_reader *line_reader; /* that gave `line_reading` */
    enum time_reading line_reading;
    int64_t line_time_ns;
    const struct line_time *split_time; /* it holds if the profile's layout has `opens_at_times` */
    const uint8_t *readable_end;        /* of the memory in which it lies */

    bool is_listing, lists_objects;
    /* From malloc: the fields of the event in hand. They start in the middle, so that one can go before the
     * others. */
    struct listed_field *listed;
    size_t listed_start, listed_end, listed_capacity;

    /* What the lines so far have left open. */
    const struct header *header; /* the profile's, or `later_header` */
    struct header later_header;  /* W3C */
    bool has_events_in_batch;    /* for LINE_AFTER_BATCH */
    bool is_unfinished;          /* the open event needs another line, as after an open quote */
    bool has_parts[STREAM_END];  /* the latest line of the stream was a partial one */

    /* What classifying says of the line in hand. */
    enum line_stream stream;
    enum remark line_remark;
    bool changes_header;

    struct text_arena arena;
    struct marks quotes, separators;
    struct stops stops;
    struct json_shapes *shapes; /* in `kept`; NULL until the span has needed them */
    struct {
        void *memory;
        size_t bytes;
    } kept; /* from malloc, and kept from one span to the next */
    struct docker_lines docker;
    struct time_reader value_times, line_times, any_times;
    bool failed;
};

void scanner_init(struct scanner *scanner, const struct kernels *kernels);
void scanner_fini(struct scanner *scanner);
void scanner_begin(struct scanner *scanner, const struct bound_profile *profile);
/* Forgets the text that was decoded or marked for the last batch. */
void scanner_next_batch(struct scanner *scanner);
bool scanner_failed(const struct scanner *scanner);

/* Makes the event have no values, as before it was scanned. */
void scanner_retract(struct scanner *scanner);

ALWAYS_INLINE void scanner_begin_event(struct scanner *scanner)
{
    scanner->seen = scanner->filled_slots = 0;
    scanner->line_reading = TIME_ABSENT;
    scanner->scale = NULL;
    scanner->remarks = 0;
    scanner->other_level_rank = NO_RANK;
    memset(scanner->ranks, NO_RANK, sizeof scanner->ranks);
}

/* Whether scanner_retract() would lose nothing. */
ALWAYS_INLINE bool scanner_is_blank(const struct scanner *scanner)
{
    _Static_assert(ROLE_END == 9, "the ranks are a word and a byte");
    return !(scanner->seen | scanner->filled_slots | ~load_eight(scanner->ranks)) &&
           scanner->ranks[8] == NO_RANK && scanner->line_reading == TIME_ABSENT &&
           (!scanner->is_listing || scanner->listed_start == scanner->listed_end);
}

/* A word beats a number, whatever their ranks. */
void scanner_offer_level(struct scanner *scanner, unsigned rank, struct bytes value);
/* The event's level, once it is scanned. If it has only one that is not understood, that is remarked. */
enum level scanner_level(struct scanner *scanner);

/* Gives the scanner what the wanted names find in `value`, which is decoded. `first` is a target's `reach`.
 * A name that finds several values gets them as an array. */
void reach_into(struct scanner *scanner, size_t first, struct bytes value);

/* For a target with a slot or a reach. */
void scanner_store_further(struct scanner *scanner, struct key_target target, struct bytes value);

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
ALWAYS_INLINE void scanner_store_at(struct scanner *scanner, const struct key_target *target,
                                    struct bytes value)
{
    size_t field = target->field;
    if (field != NO_FIELD && !(scanner->seen >> field & 1)) {
        scanner->seen |= UINT64_C(1) << field;
        scanner->values[field * LAYOUT_BATCH_EVENTS] = value;
    }
    if (target->role != ROLE_NONE)
        scanner_offer(scanner, target->role, target->rank, value);
    if (target->slot | target->reach)
        scanner_store_further(scanner, *target, value);
}

ALWAYS_INLINE void scanner_store(struct scanner *scanner, struct key_target target, struct bytes value)
{
    scanner_store_at(scanner, &target, value);
}

static inline struct key_target scanner_target(const struct scanner *scanner, struct bytes name)
{
    struct key_target target = keys_find(&scanner->profile->keys, name);
    target.is_wanted |= scanner->is_listing;
    return target;
}

/* Of the keys at which an index must stop. */
static inline const struct key_prints *scanner_prints(const struct scanner *scanner)
{
    return scanner->is_listing ? &stops_at_every_key : &scanner->profile->keys.prints;
}

/* Makes room for another listed field. False if the scanner has failed. */
bool scanner_grow_list(struct scanner *scanner);

/* `name` must last as long as the event is in hand. */
ALWAYS_INLINE void scanner_add_listed(struct scanner *scanner, struct listed_field field)
{
    if (LIKELY(scanner->listed_end < scanner->listed_capacity) || scanner_grow_list(scanner))
        scanner->listed[scanner->listed_end++] = field;
}

/* The same for a field that hides any other of its name. */
ALWAYS_INLINE void scanner_add_listed_first(struct scanner *scanner, struct listed_field field)
{
    if (LIKELY(scanner->listed_start > 0))
        scanner->listed[--scanner->listed_start] = field;
    else
        scanner_add_listed(scanner, field);
}

static inline void scanner_clear_list(struct scanner *scanner)
{
    scanner->listed_start = scanner->listed_end = LISTED_FRONT_ROOM;
}

/* Out of line, to keep it out of the loops that extract. */
void scanner_list_field(struct scanner *scanner, struct bytes name, struct bytes value, bool overrides);

static inline void scanner_list(struct scanner *scanner, struct bytes name, struct bytes value)
{
    if (!LIKELY(!scanner->is_listing))
        scanner_list_field(scanner, name, value, false);
}

static inline void scanner_put(struct scanner *scanner, struct key_target target, struct bytes name,
                               struct bytes value)
{
    scanner_list(scanner, name, value);
    scanner_store(scanner, target, value);
}

/* Gives the scanner a cell of a table. `pick` is the header's first pick for this column or a later one.
 * Returns the same for the next column. */
static inline const struct pick *scanner_put_cell(struct scanner *scanner, const struct pick *pick,
                                                  size_t column, struct bytes cell)
{
    for (; pick->column == column; pick++)
        scanner_store(scanner, pick->target, cell);
    if (__builtin_expect(scanner->is_listing, 0) && column < scanner->header->count &&
        scanner->header->names[column].size > 0)
        scanner_list(scanner, scanner->header->names[column], cell);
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
    if (__builtin_expect(scanner->is_listing, 0))
        scanner_list(scanner, known_field_names[known], value);
    scanner_store_at(scanner, &scanner->profile->known[known], value);
}

/* For a frame's field that hides its payload's. */
ALWAYS_INLINE void scanner_put_over_payload(struct scanner *scanner, enum known_field known,
                                            struct bytes value)
{
    struct key_target target = scanner->profile->known[known];
    if (scanner_wants(scanner, KNOWN_BIT(known)) && value.data && target.field != NO_FIELD)
        scanner->seen &= ~(UINT64_C(1) << target.field);
    if (scanner->is_listing && value.data)
        scanner_list_field(scanner, known_field_names[known], value, true);
    scanner_put_known(scanner, known, value);
}

static inline bool scanner_wants_level(const struct scanner *scanner)
{
    return scanner->profile->plan->wants_level && scanner->ranks[ROLE_LEVEL] == NO_RANK;
}

/* Whether pairs may still give the event something. */
static inline bool scanner_wants_pairs(const struct scanner *scanner)
{
    const struct bound_profile *profile = scanner->profile;
    bool has_all = profile->plain_keys && profile->plain_keys == scanner->seen && !scanner->is_listing &&
                   (!profile->wants_own_time || scanner->line_reading != TIME_ABSENT);
    return (scanner->wants_pairs && !has_all) || scanner_wants_level(scanner);
}

/* For an event that did not fit: tries again without its colour codes, if it has any. */
bool scanner_retry_without_colours(const struct layout *layout, struct scanner *scanner, struct bytes text,
                                   event_scan *scan);

#endif
