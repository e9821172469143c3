/* Text with variables in it, as in "$client [${time:time}] $( $extra$)". docs/describing.md has the syntax.
 * A template is only read once it is made, so any number of threads may share it. */
#ifndef HAYRAKE_LAYOUTS_DESCRIBED_LINE_TEMPLATE_H
#define HAYRAKE_LAYOUTS_DESCRIBED_LINE_TEMPLATE_H

#include "proto/base/error.h"
#include "server/layouts/syntax/small_set.h"
#include "server/layouts/syntax/words.h"
#include "server/layouts/time/time_scan.h"

/* Enough for the most variables that --log-format may have, with text between them. */
#define TEMPLATE_MAX_PARTS 400
#define NO_NAME UINT8_MAX

enum part_kind {
    PART_LITERAL,
    PART_OPTIONAL, /* the parts from here to before `size` may be absent */
    /* The rest are variables. */
    PART_WORD,
    PART_ADDRESS,
    PART_PHRASE,
    PART_TEXT,
    PART_NUMBER,
    PART_DIGITS, /* `size` of them */
    PART_TIME,
    PART_LIST,
    PART_REQUEST,
    PART_PATH,  /* a phrase that starts with a slash */
    PART_CHOICE /* `text` lists the words, with bars between them */
};

struct template_part {
    enum part_kind kind;
    uint8_t name; /* or NO_NAME */
    uint16_t size;
    struct bytes text;
    /* Of a variable. */
    bool is_before_space;    /* which is all of the next part */
    bool is_column;          /* it is that, and a word or a number */
    bool may_end_early;      /* a word: before a blank, since other text may follow it */
    bool may_end_anywhere;   /* another variable may follow it at once */
    struct small_set follow; /* the bytes with which the text after it may start */
};

struct line_template {
    struct template_part *parts;
    size_t count;
    size_t tail;   /* the parts from here on match any text, so they can be left out */
    bool searches; /* a text variable comes before that */
    struct small_set names, tail_names;
    struct small_set needed; /* bytes that every match holds */
    struct small_set starts; /* bytes with which a match may start */
};

/* Takes the letters, digits and underscores that follow a "$" off `rest`. */
struct bytes take_variable_name(struct bytes *rest);

/* Gives the number of a name, or NO_NAME with `error` set. */
typedef uint8_t name_finder(void *context, struct bytes name, struct error *error);

/* `text` outlives the template, which needs line_template_fini() either way. */
bool line_template_init(struct line_template *template, struct bytes text, name_finder *find_name,
                        void *context, struct error *error);
void line_template_fini(struct line_template *template);

/* Where a time that starts a line ends, for many templates that are tried on that line. */
struct leading_time {
    const uint8_t *start, *stop; /* `stop` is NULL if there is none */
    bool is_known;
};

struct template_match {
    /* Set by the caller. */
    struct time_reader *times;         /* for a time of any form at the start of a line */
    struct leading_time *leading_time; /* or NULL */
    bool has_escapes;                  /* a backslash keeps the byte after it from ending a value */
    bool is_exact;                     /* a space matches only one, and a time may have any form */
    bool skips_tail;

    /* The variables before this part have values, even if the match failed. One that is absent has NULL
     * `data`. */
    size_t reached;
    struct bytes values[TEMPLATE_MAX_PARTS];

    /* Private. */
    const struct template_part *parts;
    size_t count;
    const uint8_t *end;
    int64_t steps_left;
};

static inline bool line_template_may_start(const struct line_template *template, struct bytes text)
{
    return text.size == 0 || small_set_has(&template->starts, text.data[0]);
}

/* False only if it cannot match. Where a template searches, this is quicker than its failure. */
bool line_template_may_match(const struct line_template *template, struct bytes text);

/* Whether the template matches all of `text`. It takes time in proportion to the text, and fails if that is
 * not enough. */
bool line_template_match(const struct line_template *template, struct bytes text,
                         struct template_match *match);

#endif
