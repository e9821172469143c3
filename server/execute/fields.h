/* The fields that a query names, and where the values of each come from. Built by one thread, then only read.
 */
#ifndef HAYRAKE_EXECUTE_FIELDS_H
#define HAYRAKE_EXECUTE_FIELDS_H

#include "proto/base/string_list.h"
#include "server/match/regex.h"

#define FIELD_NONE SIZE_MAX
#define FIELDS_MAX 128
#define PATTERN_NONE UINT32_MAX

enum field_source {
    FIELD_OF_LAYOUT, /* a layout's own, a column, `_level` or `_template` */
    FIELD_OF_CAPTURE,
    FIELD_FILE,
    FIELD_LAYOUT_NAME,
    FIELD_TIME,
    FIELD_PATTERN,
    FIELD_SERVER /* only the client knows it */
};

/* A named group of one regex. */
struct capture {
    const struct regex *regex;
    size_t place;     /* among the regex's names */
    uint32_t pattern; /* its id if the regex is a pattern of -e or -f, or else PATTERN_NONE */
    size_t subject;   /* the field that the regex is tried on, or FIELD_NONE for the event's lines */
};

struct field {
    struct bytes name;
    enum field_source source;
    uint64_t unit_ns;    /* that its name states, or 0 */
    size_t layout_place; /* among the names that the layout is asked for */
    /* Those on lines come first: the patterns' by id, and then the conditions'. A subject is an earlier
     * field. */
    struct capture *captures;
    size_t capture_count;
};

/* A zeroed set is empty. */
struct fields {
    struct field all[FIELDS_MAX];
    size_t count;
    struct string_list names, layout_names;

    /* Every named group of the query so far, with its regex's lifetime. */
    struct capture *groups;
    size_t group_count, group_capacity;
};

void fields_fini(struct fields *fields);

/* Makes the named groups of `regex`, which may be NULL, hide other fields from here on. False when out of
 * memory. */
bool fields_offer_groups(struct fields *fields, const struct regex *regex, uint32_t pattern, size_t subject);
/* Gives the place of the field that `name` now means, which is added if it is new. */
bool fields_resolve(struct fields *fields, struct bytes name, size_t *place, struct error *error);
bool fields_use(const struct fields *fields, enum field_source source);

#endif
