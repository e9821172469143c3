/* What a reader should know of a result. It stays complete, unless doubts.h takes one for a doubt. Warnings
 * are raised for the row in hand, merge in any order, and fold into one for all the rows that have the same
 * wording:
 *
 *     a.log: 1 line is not JSON; the first is line 7
 *     a.log and 3 other files: 12 lines are not JSON; the first is line 7 of a.log; see --layout
 *     a.bin and 1 other file: the start is not text; see --encoding and --raw
 *
 * A warning carries its wording, so any layer can have kinds of its own, and one release can merge those of
 * another. One thread uses a set of warnings at a time. */
#ifndef HAYRAKE_RESULT_WARNINGS_H
#define HAYRAKE_RESULT_WARNINGS_H

#include "proto/base/string_list.h"
#include "server/result/sinks/position.h"

/* Past this many wordings, a last warning says that there were more. */
#define WARNINGS_MAX 64
#define WARNING_MAX_TEXT_BYTES 1024

/* What a warning means for its row, once doubts.h has judged that. */
enum warning_weight {
    WEIGHT_DATA,                  /* the data is not as expected, which is a doubt only with --strict */
    WEIGHT_NOTE,                  /* it is about how the row was read, and is never a doubt */
    WEIGHT_DOUBT_IF_MIXED,        /* a doubt if only some of its count are suspects, and otherwise nothing */
    WEIGHT_DOUBT_IF_COMMON,       /* a doubt if its suspects are more than a few of the row's events */
    WEIGHT_DOUBT_IF_OFTEN_CHOSEN, /* or of those that passed --where */
    WEIGHT_DOUBT /* the count may be wrong, so the row is `unparsed`, except with --lenient */
};

/* The wording of a warning about a row. It names no file and no count, since those are added. It is copied,
 * so it may be made on the spot, with users' text entering through excerpt_of(). */
struct warning_kind {
    const char *one;    /* follows "1 ": "line is not JSON"; or the whole text, if `many` is NULL */
    const char *many;   /* follows a larger count: "lines are not JSON"; or NULL if nothing is counted */
    const char *advice; /* comes last: "see --layout"; or NULL */
    enum warning_weight weight;
};

struct warning {
    char *wording; /* the three texts of its kind, each with a NUL */
    size_t wording_size;
    uint64_t count;
    enum warning_weight weight;
    uint64_t suspect_count; /* where the weight has an "if": those of `count` that weigh */
    uint64_t row_count;     /* 0 while it is about the row in hand */
    bool is_general;        /* about the query as a whole; in a fleet its rows are the daemons that gave it */
    struct origin origin;
    struct position first;
};

static inline bool warning_is_mixed(const struct warning *warning)
{
    return warning->suspect_count > 0 && warning->suspect_count < warning->count;
}

/* A zeroed set is empty. */
struct warnings {
    struct warning *items;
    size_t count;
    bool has_more; /* than WARNINGS_MAX */
    bool failed;   /* memory ran out, and a warning was lost */
};

void warnings_fini(struct warnings *warnings);

/* Raises a warning for the row in hand, `count` times over, unless that is 0. It allocates and searches, so a
 * hot loop counts for itself and calls this once. */
void warnings_raise(struct warnings *warnings, const struct warning_kind *kind, uint64_t count,
                    struct position first);
/* The same where only `suspect_count` of them weigh. */
void warnings_raise_suspects(struct warnings *warnings, const struct warning_kind *kind, uint64_t count,
                             uint64_t suspect_count, struct position first);
/* Raises a WEIGHT_NOTE with no count and no position. */
__attribute__((format(printf, 2, 3))) void warnings_raise_text(struct warnings *warnings, const char *format,
                                                               ...);
/* Adds a warning about the query as a whole, which is shown as it is, once. */
__attribute__((format(printf, 2, 3))) void warnings_add_general(struct warnings *warnings, const char *format,
                                                                ...);

/* The place of the warning with that wording, or `count`. */
size_t warnings_find(const struct warnings *warnings, const struct warning_kind *kind);
void warnings_remove(struct warnings *warnings, size_t place);
/* Makes each a plain warning, as those of a total are, and drops those that turn out to say nothing. */
void warnings_drop_weights(struct warnings *warnings);
/* Adds what a warning says after the names of its files. */
void warning_add_cause(struct buffer *line, const struct warning *warning);

/* Adds the warnings of a finished row to those of a total. With no `origin`, it joins two parts of one row,
 * or two totals. */
void warnings_add_row(struct warnings *total, const struct warnings *row, const struct origin *origin);

void warnings_encode(const struct warnings *warnings, struct buffer *out);
/* Merges what it reads into `warnings`. */
void warnings_decode(struct warnings *warnings, struct wire *wire);

/* Adds a total's warnings as lines that are safe to show: the general ones, and then in the order of the
 * rows. False when out of memory. */
bool warnings_describe(const struct warnings *warnings, struct string_list *lines);

#endif
