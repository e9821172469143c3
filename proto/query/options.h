/* Option tables: one table parses argv or the words of a request, and writes the help. getopt_long() cannot
 * serve, since it keeps global state and stops at a NUL. */
#ifndef HAYRAKE_QUERY_OPTIONS_H
#define HAYRAKE_QUERY_OPTIONS_H

#include "proto/base/error.h"
#include "proto/base/string_list.h"
#include "proto/base/text.h"

struct option_spec;

/* Stores `value` (empty for a flag) in `field`. On failure the parser puts the option's name before the
 * error. */
typedef bool option_store(const struct option_spec *spec, void *field, struct bytes value,
                          struct error *error);

/* Writes back the words that would store what `field` holds. */
struct option_writer;
typedef void option_write(const struct option_spec *spec, const void *field, struct option_writer *writer);

/* What an option of a query changes, and so where it is written: in the words that are sent to a daemon, in
 * the result's description, and in the keys of plans and of remembered results. */
enum option_scope {
    SCOPE_NONE,      /* it is a program's option, and no query's */
    SCOPE_MEASURE,   /* it adds measures, which are written in their own order */
    SCOPE_CONTENT,   /* how a file's content is counted */
    SCOPE_WINDOW,    /* the same, but a plan does not depend on it */
    SCOPE_METHOD,    /* how the same counts are reached; a check of one method must not be served another's */
    SCOPE_SELECTION, /* which files or groups are in the result */
    SCOPE_PRESENTATION, /* how the result is shown */
    SCOPE_EXECUTION,    /* how the work is shared out or bounded; it never changes a complete count */
    SCOPE_LOCAL         /* nothing that a daemon needs to know from a client */
};

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the order is that of a table's columns */
struct option_spec {
    const char *name; /* without the dashes; NULL ends a table */
    char letter;      /* or 0 */
    /* Its name in the help, or NULL for a flag. A value named "[=NAME]" may be left out, and is then empty.
     */
    const char *value;
    const char *help;
    option_store *store;
    size_t offset; /* of the field in the group's target */
    uint64_t min, max;
    const char *heading; /* of the section that it starts in the help, or NULL */
    bool is_advanced;    /* the section that it starts comes after the everyday ones */
    /* For the options of a query. */
    enum option_scope scope;
    option_write *write;
};

static inline bool option_needs_value(const struct option_spec *spec)
{
    return spec->value && spec->value[0] != '[';
}

/* Stores for the common fields. Numbers are checked against `min` and `max`; a `max` of 0 sets no bound. */
option_store option_flag;    /* bool */
option_store option_number;  /* uint64_t; decimal or 0x7f */
option_store option_size;    /* uint64_t; 4096, 64K, 64M, 64MiB, 2G, in powers of 1024 */
option_store option_seconds; /* uint64_t, in milliseconds, as are min and max; 30 or 0.5 */
option_store option_choice;  /* an enum: the value's position in `spec->value`, which reads "a|b|c" */
option_store option_list;    /* struct string_list, with no NUL inside a word; `max` words at most */
option_store option_text;    /* char *, from malloc; the last one given stands */

struct option_group {
    const char *title; /* in the help, which adds a colon; NULL continues the group before */
    const struct option_spec *specs;
    void *target;
};

/* Takes --name VALUE, --name=VALUE, -e VALUE, -eVALUE, joined letters (-iw) and `--`, in any order. The other
 * words are added to `operands`, or are an error if that is NULL. */
bool options_parse(const struct option_group *groups, size_t group_count, const struct bytes *words,
                   size_t word_count, struct string_list *operands, struct error *error);

/* The same for the arguments of main(). */
bool options_parse_argv(const struct option_group *groups, size_t group_count, int argc, char **argv,
                        struct string_list *operands, struct error *error);

/* Shows `visit` each option that the arguments give, and stores nothing. It stops at the first refusal. */
typedef bool option_visit(void *context, const struct option_group *group, const struct option_spec *spec,
                          struct bytes value, struct error *error);
bool options_visit_argv(const struct option_group *groups, size_t group_count, int argc, char **argv,
                        option_visit *visit, void *context, struct error *error);

void options_add_help(struct buffer *out, const struct option_group *groups, size_t group_count);

#endif
