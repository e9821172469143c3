/* The state of --explain, which sets the events for which its condition holds against the rest.
 *
 * The first pass keeps a sample of each side, with all its fields, and counts the kinds of message. Whether
 * an event is in the sample depends only on its text and its offset, so samples merge in any order. The
 * second pass counts the suspects, and each pair of them. One thread uses a contrast at a time. */
#ifndef HAYRAKE_RESULT_SINKS_CONTRAST_H
#define HAYRAKE_RESULT_SINKS_CONTRAST_H

#include "proto/base/wire.h"
#include "proto/query/query.h"
#include "server/result/groups/key_table.h"

/* Of each side. A value that a fiftieth of the events have is then seen about 80 times. */
#define CONTRAST_SAMPLE_EVENTS 4096
/* Events with many fields give a smaller sample, which ends with the one that reaches this. */
#define CONTRAST_SAMPLE_BYTES (3 * MIB)
#define CONTRAST_MAX_RECORD_BYTES (64 * KIB)
/* With more, only the sample has templates. */
#define CONTRAST_MAX_TEMPLATES 100000

enum side {
    SIDE_REST,
    SIDE_SELECTED,
    SIDES
};

/* Its record is the digest of its file's name, its offset, whether its numbers have a decimal comma, and then
 * pairs of a name and a value. */
struct sampled_event {
    uint64_t key;
    struct bytes record;
};

/* The events with the least keys. */
struct event_sample {
    struct sampled_event *items;
    size_t count, capacity, record_bytes;
    uint64_t most_key; /* no event with a greater one is wanted */
};

struct contrast {
    uint64_t events[SIDES];

    struct event_sample samples[SIDES];
    struct key_table templates; /* each has a count for each side */
    bool has_too_many_templates;

    size_t suspect_count;
    uint64_t (*overlaps)[SIDES]; /* by contrast_pair(); NULL while all are 0 */

    struct group_memory memory;
};

/* The place of the events that two suspects have in common, or with i = j, of those that one has. */
static inline size_t contrast_pair(size_t i, size_t j)
{
    return i < j ? j * (j + 1) / 2 + i : i * (i + 1) / 2 + j;
}

/* Whether the condition to explain names the field, itself or through --let. */
bool explained_names(const struct query *query, struct bytes field);

/* Makes `overlaps`. False when memory runs out. */
bool contrast_begin_counting(struct contrast *contrast);

/* Copies the record. */
void contrast_add_sampled(struct contrast *contrast, enum side side, struct sampled_event event);
/* Leaves each sample at its size, in the order of its keys. */
void contrast_trim_samples(struct contrast *contrast);
/* For one that will be merged into `total`: spares it the events that could not get into that. */
void contrast_bound_samples(struct contrast *contrast, const struct contrast *total);

/* Adds `events` to a template's counts, for each probe. It sets their tables. */
void contrast_add_templates(struct contrast *contrast, struct key_probe *probes,
                            const uint64_t (*events)[SIDES], size_t count);
/* Gives a template's counts, or NULL after the last. */
const uint64_t *contrast_next_template(const struct contrast *contrast, struct key_cursor *cursor,
                                       struct bytes *text);

struct state_type;
extern const struct state_type contrast_state;

#endif
