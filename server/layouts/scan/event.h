/* What the layouts share with the callers of layout.h: the traits of a content, its blocks and its events. */
#ifndef HAYRAKE_LAYOUTS_SCAN_EVENT_H
#define HAYRAKE_LAYOUTS_SCAN_EVENT_H

#include "server/layouts/time/time_scan.h"

/* How much of a content's start tells its layout. Always pass this much, or the whole content, so that the
 * answer does not depend on how the bytes arrived. */
#define LAYOUT_SAMPLE_BYTES (64 * KIB)
#define LAYOUT_BATCH_EVENTS 256
#define LAYOUT_MAX_FIELDS 64

#define LAYOUT_LEVEL_FIELD "_level"
/* A hidden field is found under whichever key or in whichever place its layout has it. Its name starts with a
 * control character, so that no user can type it. If the name of a ready-made field follows, a log that lacks
 * it is said to lack that. */
#define LAYOUT_HIDDEN "\001"
#define LAYOUT_MESSAGE_FIELD LAYOUT_HIDDEN "message"
#define LAYOUT_PATH_FIELD LAYOUT_HIDDEN "_route"
#define LAYOUT_AGENT_FIELD LAYOUT_HIDDEN "_bot"
#define LAYOUT_EXCEPTION_TYPE_FIELD LAYOUT_HIDDEN "exception type"
#define LAYOUT_STACK_TRACE_FIELD LAYOUT_HIDDEN "stack trace"

struct table_form {
    uint8_t separator; /* or 0 */
    bool has_no_header, has_no_quotes;
};

enum layout_cut {
    LAYOUT_CUT_ANYWHERE, /* a span may start at any line */
    LAYOUT_CUT_CHECKED,  /* so too, but every span must end with layout_seam_holds(). If one does not, the
                            spans after it were misread, and the content must be read again in order. */
    LAYOUT_CUT_NEVER     /* the content must be read in order, from its start */
};

struct layout_traits {
    const char *name;   /* such as "json" */
    const char *misfit; /* completes "1 line is not ...", such as "JSON" */
    const char
        *free_text; /* if its fields are only those that prose happens to hold, its kind's name; or NULL */
    enum layout_cut cut;
    bool has_continuations; /* whether a line starts an event shows only in that line */
    bool takes_pieces;      /* its events are not lines, so a block is any piece of the content */
    bool needs_start;       /* a line anywhere may change how all the later ones are read */
    bool has_no_levels;     /* it is known to have none */
    bool decimal_comma;     /* a comma in a number is its decimal mark */
    uint8_t doubted_mark;   /* a point or a comma that may as well part the thousands; or 0 */
};

/* The part of a profile that callers may read. */
struct layout_profile {
    struct layout_traits traits;
    bool single_lines;       /* every event is within one line, so lines may be left out of a block */
    bool may_have_totals;    /* see layout_is_total_row() */
    bool misfits_lack_times; /* to say that an event has no time is to say why it does not fit */
    bool fits_nothing;       /* the layout was forced, and no line of the sample is in it */
    char inner_events[64];   /* the name of an array whose members may be the real events; or empty */
    struct time_profile times;
};

struct field_facts {
    bool is_declared;   /* the layout or its header names it, so it is no typing error even with no value */
    bool is_worked_out; /* its value need not be a part of its event's text */
    uint64_t unit_ns;   /* if its layout says that its numbers are durations; or 0 */
};

/* The unit that a name such as "took_ms" states, or 0. */
uint64_t layout_unit_of_name(struct bytes name);

enum block_role {
    BLOCK_INSIDE,  /* lines that start in the span */
    BLOCK_OVERRUN, /* lines after the span: they only finish its open event, and the rest is dropped */
    BLOCK_LEAD,    /* a part of the lead of the cursor at which the span starts */
};

/* Whole lines, each with its newline, unless the layout takes pieces. layout_split() advances the first three
 * members. */
struct block {
    struct bytes rest;
    uint64_t offset; /* of `rest` in the content; a byte-order mark at offset 0 is passed over */
    uint64_t line;   /* the number of the first line of `rest`, counted from wherever the caller likes */
    enum block_role role;
    bool last; /* the content ends here, so the final line needs no newline. `rest` may be empty. */
    uint64_t dropped_bytes; /* NULs that stood before `rest`, if that is one line */
};

static inline void block_advance(struct block *block, size_t size, uint64_t lines)
{
    block->rest = bytes_after(block->rest, size);
    block->offset += size;
    block->line += lines;
}

struct event {
    struct bytes lines; /* as they stand in the content, with their line ends */
    struct bytes text;  /* without the final CR and newline; a container's partial lines are joined */
    uint64_t offset;    /* of its first line */
    uint64_t line;
};

enum event_fit {
    EVENT_FITS,
    EVENT_MISFIT,  /* it does not fit the layout, and has the fields that could be read */
    EVENT_TOO_LONG /* it is not one line, and passed the limit. Its text is empty, and it has no fields. */
};

/* What a reader did not understand, or a count should mention. */
enum remark {
    REMARK_NONE,
    /* Extracting finds these, of one event. */
    REMARK_LEVEL_NUMBER,      /* on no scale that is known */
    REMARK_LEVEL_WORD,        /* that is not known */
    REMARK_CUT_VALUE,         /* a wanted value may go on after a space */
    REMARK_WORD_AFTER_NUMBER, /* it may be the unit of a wanted value */
    /* Splitting finds the rest. */
    REMARK_SWALLOWED_ENTRIES, /* an event's later lines look like entries of their own */
    REMARK_REPEATS,           /* a line stands for several messages */
    REMARK_SWALLOWED_ROWS,
    REMARK_NEW_HEADER,
    REMARK_SPREAD_OBJECT, /* among objects that are one to a line */
    REMARK_BROKEN_DOCUMENT,
    REMARK_NO_RECORDS,   /* a document lacks the array that holds the events */
    REMARK_LATE_CONTEXT, /* what a document says of its events comes after them */
    REMARK_END
};

struct remark_count {
    uint64_t count;
    uint64_t offset, line; /* of the first */
};

/* The reader's own memory, which holds until its next layout_split() or layout_begin(). Events and values
 * also point into the block. */
struct event_batch {
    size_t count;
    struct event events[LAYOUT_BATCH_EVENTS];
    /* An enum event_fit. Splitting finds EVENT_TOO_LONG and the plainest misfits, and extracting the rest. */
    uint8_t fits[LAYOUT_BATCH_EVENTS];
    /* values[field][event]. A missing value has NULL `data`, and an empty one does not. */
    struct bytes (*values)[LAYOUT_BATCH_EVENTS];
    uint8_t remarks[LAYOUT_BATCH_EVENTS]; /* a bit for each enum remark that extracting found */
    /* If the plan reads times: an enum time_reading, and the time if that is TIME_READ or above. */
    uint8_t time_readings[LAYOUT_BATCH_EVENTS];
    int64_t times_ns[LAYOUT_BATCH_EVENTS];
};

/* Of two with one name the first counts, even if its value is missing. */
struct listed_field {
    struct bytes name, value;
};

/* The items and their names hold until the reader's next call, and the values as long as the batch. */
struct listed_fields {
    const struct listed_field *items;
    size_t count;
};

/* What is listed beside the fields that hold a value. */
enum {
    LIST_OBJECTS = 1 << 0,     /* of JSON, as well as their keys */
    LIST_SLOW_FIELDS = 1 << 1, /* `_bot` and `_exception` */
    LIST_TEMPLATE = 1 << 2,    /* `_template`, if the event has a message */
    LIST_NO_TIME = 1 << 3      /* leaves `_time` out */
};

#endif
