/* The two samples of a contrast as one table, in which each event is the list of the conditions that it
 * meets. One thread builds it, and then reads it. */
#ifndef HAYRAKE_RESULT_EXPLAIN_SAMPLE_TABLE_H
#define HAYRAKE_RESULT_EXPLAIN_SAMPLE_TABLE_H

#include "server/result/explain/evidence.h"
#include "server/result/sinks/contrast.h"

/* The numbers of a field are cut into at most so many bins, each with equally many of its values. */
#define SAMPLE_MAX_BINS 256
/* So few numbers may well be codes, whose order means nothing. */
#define SAMPLE_MOST_CODES 32

struct sample_field {
    struct bytes name;
    size_t value_count;
    size_t first_bin, bin_count; /* among the conditions; 0 bins if it has no ranges */
    bool is_quantity;            /* it has ranges, and too many values to be codes */
    bool is_spread;              /* most of the rest have it, and none of its values is in half of them */
    bool has_durations, has_bare_numbers, has_unclear_unit, is_template;

    /* Private. */
    size_t events[SIDES], last_event;
    size_t number_count, rises, steps;
    double last_number;
    uint64_t last_file;
    size_t missing; /* the condition that it is, from 1 */
};

struct sample_condition {
    enum {
        CONDITION_VALUE,
        CONDITION_MISSING,
        CONDITION_BIN
    } kind;
    const struct sample_field *field;
    struct bytes value;
    double least, greatest; /* of a bin */
};

struct sample_event {
    enum side side;
    size_t first, end;           /* in `met` */
    size_t first_cell, end_cell; /* private */
};

/* It borrows from the contrast. */
struct sample_table {
    struct sides size;
    size_t field_count, condition_count, event_count;
    const struct sample_condition *conditions; /* of two that say the same, the better to show comes first */
    const struct sample_event *events;
    const uint32_t *met;

    /* Private. */
    struct key_table fields, values;
    struct group_memory memory;
    struct buffer condition_room, event_room, met_room, cells;
};

/* The contrast's samples are trimmed. False when out of memory; sample_table_fini() follows either way. */
bool sample_table_init(struct sample_table *table, const struct contrast *contrast);
void sample_table_fini(struct sample_table *table);

/* For an event of the rest: the first of those with its value of the field. NULL if it has no value. */
const struct sample_event *sample_table_first_alike(const struct sample_table *table,
                                                    const struct sample_event *event,
                                                    const struct sample_field *field);

#endif
