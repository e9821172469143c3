/* Finds and reads the times of events.
 *
 * A profile is made once for a file or member, from a sample of its start, and is then shared and only read.
 * Each worker reads through a reader of its own. What a text gives depends on the profile and that text
 * alone, never on what was read before it.
 *
 * A time is either in a line, at a place that the sample tells (text, syslog), or is the value of a field
 * that the layout has found (JSON, logfmt, access logs, CSV, W3C, containers, --time-field). */
#ifndef HAYRAKE_LAYOUTS_TIME_TIME_SCAN_H
#define HAYRAKE_LAYOUTS_TIME_TIME_SCAN_H

#include "proto/base/buffer.h"
#include "proto/time/zone.h"

/* What the query and the file say about times. The pointers are borrowed, and outlive the profile. */
struct time_rules {
    const struct zone *zone; /* of times that state none. For W3C, zone_utc() */
    const char *format;      /* --time-format, or NULL */
    int year;                /* --year, or 0 */
    int64_t modified_s;      /* the file's or member's mtime; the present for a pipe */
    /* Or NULL. It is lowered to each time that takes its year from `modified_s`, on any thread. */
    _Atomic int64_t *least_guessed_s;
};

/* Why the times that a sample holds cannot be used. Such times still start events. */
enum time_problem {
    TIME_PROBLEM_NONE,
    TIME_PROBLEM_NOT_FOUND,
    TIME_PROBLEM_NO_SUCH_DAY,
    TIME_PROBLEM_DAY_OR_MONTH,
    TIME_PROBLEM_SHORT_YEAR,
    TIME_PROBLEM_NO_DATE,
    TIME_PROBLEM_ABBREVIATION,
    TIME_PROBLEM_UNKNOWN_ZONE,
    TIME_PROBLEM_ZONE_NAME,
    TIME_PROBLEM_DATE_OR_EPOCH,
    TIME_PROBLEM_UNREAD_TEXT,
    /* Of time_keys_choose(), whose example holds the names of fields. */
    TIME_PROBLEM_SEVERAL_DATES,
    TIME_PROBLEM_CLOCK_APART,
    TIME_PROBLEM_PART_APART,
    TIME_PROBLEM_ZONE_APART,
    TIME_PROBLEM_ZONE_IN_NAME
};

/* How far what follows a clock may be the start of the message, and no zone. Private. */
enum zone_doubt {
    ZONE_SURE,    /* "Z", "+0100" and "UTC" */
    ZONE_LIKELY,  /* "CET", "-03" and "Europe/Paris" */
    ZONE_POSSIBLE /* "WEST", and what is not known but has the look of a zone */
};

/* A plain value, which may be copied. Only `problem` and `example` are public. */
struct time_profile {
    enum time_problem problem;

    struct time_rules rules;
    const struct time_form *form; /* the commonest in the sample, or NULL */
    enum day_order {
        DAY_ORDER_UNKNOWN,
        DAY_ORDER_DAY_FIRST,
        DAY_ORDER_MONTH_FIRST
    } day_order;
    struct time_place {
        bool is_at_start; /* only a bracket, a priority or colour codes come before it. Otherwise: */
        unsigned word;    /* how many words come before the one that holds the time */
        bool word_varies;
        uint8_t lead[2]; /* the bytes before the time */
    } place;
    enum zone_doubt zone_doubt; /* the most that a zone may have, if a message can follow the time */
    bool has_messages;          /* the values are lines of a log, which go on after their times */
    char example[48];
};

/* Profiles a sample of lines. True if they carry times, so that a line with none continues an event. */
bool time_profile_lines(struct time_profile *profile, const struct time_rules *rules, struct bytes sample);
/* Profiles the values, without quotes, that one field has in a sample. True if most of them are times. With
 * no values the profile still reads every form that needs no sample. */
bool time_profile_values(struct time_profile *profile, const struct time_rules *rules,
                         const struct bytes *values, size_t count);

/* For --fields: `RFC 3339, as in "2026-03-01T10:00:00Z"`, or what time_profile_explain() says. */
void time_profile_describe(const struct time_profile *profile, struct buffer *out);
/* For the `detail` of an unparsed row: the cause, and the option that helps. */
void time_profile_explain(const struct time_profile *profile, struct buffer *out);
/* The same for a reading that was TIME_UNCLEAR, with the text that was found. */
void time_problem_explain(enum time_problem problem, struct bytes example, struct buffer *out);

/* The keys and column names that usually hold an event's time, the likeliest first. NULL ends the list. */
extern const char *const time_usual_keys[];

/* Whether the line has a time at the profile's place. If so, and `found` is not NULL, it gets the time's
 * text within the line, so that what follows can be taken as the host, level or message. */
bool time_starts_event(const struct time_profile *profile, struct bytes line, struct bytes *found);

/* The length of a time with a date and a clock, of any form, that starts exactly at `text`; or 0. It includes
 * whatever has the look of a zone, so that time_read_value() reads or refuses that. */
size_t time_size_at(struct bytes text);
/* Whether such a time starts there, and states no year. */
bool time_lacks_year(struct bytes text);

/* The value of a time that starts in `column`, a part of `line`, since it may go on in the next columns. */
struct bytes time_from_column(const struct time_profile *profile, struct bytes column, struct bytes line);

enum time_reading {
    TIME_ABSENT,
    TIME_INVALID, /* it has a time's form, but is not on the calendar */
    TIME_UNCLEAR, /* it could be read two ways, for the reason in the reader's `problem` */
    TIME_READ,
    TIME_READ_REPEATED /* a local time that occurs twice; this is the earlier */
};

struct time_reader {
    struct bytes found;        /* the text of the latest time that was not TIME_ABSENT */
    enum time_problem problem; /* of the latest that was TIME_UNCLEAR */

    const struct time_profile *profile;
    /* The last minute, which the next event nearly always shares. */
    struct time_minute {
        uint8_t text[40]; /* up to the seconds */
        size_t size;      /* 0 for none */
        const struct time_form *form;
        enum zone_doubt zone_doubt;
        uint8_t tail[64]; /* what follows the seconds */
        size_t tail_size;
        /* The same as the last bytes of a word, if it fits and those bytes alone tell its meaning. */
        uint64_t short_tail, short_tail_mask;
        size_t short_tail_size; /* or 0 */
        enum tail_end {
            TAIL_OPEN,       /* more of it may follow a space */
            TAIL_ZONE_APART, /* only more of its zone may */
            TAIL_CLOSED
        } tail_end;
        int64_t start_ns;
        enum time_reading reading;
    } minute;
};

/* The profile outlives the reader, which needs no clean-up. One reader reads lines or values, not both. */
void time_reader_init(struct time_reader *reader, const struct time_profile *profile);

/* `*time_ns` holds the time if one returns TIME_READ or above. time_read_line() returns TIME_ABSENT exactly
 * if time_starts_event() is false, and is the quicker of the two. */
enum time_reading time_read_line(struct time_reader *reader, struct bytes line, int64_t *time_ns);
/* Text after a value's time makes it TIME_UNCLEAR, unless an offset or --time-format settles the time. */
enum time_reading time_read_value(struct time_reader *reader, struct bytes value, int64_t *time_ns);
/* For a date and a clock in two fields, as in W3C logs. */
enum time_reading time_read_pair(struct time_reader *reader, struct bytes date, struct bytes clock,
                                 int64_t *time_ns);

#endif
