/* The syntax of expressions. What their names and functions mean is settled when a plan is made. */
#ifndef HAYRAKE_QUERY_EXPRESSION_H
#define HAYRAKE_QUERY_EXPRESSION_H

#include "proto/base/buffer.h"
#include "proto/base/error.h"

/* Of all the expressions of one query together. */
#define EXPRESSION_MAX_BYTES (256 * KIB)
#define EXPRESSION_MAX_TERMS 20000
/* Of parentheses, calls and operators within each other. A run of "and" or of "or" counts once. */
#define EXPRESSION_MAX_DEPTH 100

enum term_kind {
    TERM_NAME,
    TERM_NUMBER,
    TERM_TEXT,
    TERM_TRUTH, /* "true" or "false" */
    TERM_NULL,
    TERM_LIST_FILE, /* @file */
    TERM_CALL
};

/* An operator is a call too: "or", "and", "not", "=", "<", "<=", ">", ">=", "~", "like", "is null", "in",
 * "between", "+", "-", "*", "/" and "%". The others are the "not" of one of these. "in" has the members of a
 * list as its later arguments, and "-" may have only one. */
struct term {
    enum term_kind kind;
    struct bytes text;      /* without quotes and escapes, and a call's in lower case; a NUL follows */
    size_t offset, size;    /* of its own word in the source */
    struct term *arguments; /* the first */
    struct term *next;      /* the argument after this one */
    size_t argument_count;
    unsigned depth;
    bool is_time; /* it is a text that query_settle_times() has read as `time_ns` */
    int64_t time_ns;
    struct term *next_of_all; /* of the expression, with the names and values in the order of the source */
};

/* The option that gives an expression. */
enum expression_role {
    ROLE_FILTER,
    ROLE_LET,
    ROLE_MEASURE,
    ROLE_HAVING,
    ROLE_FAIL_IF,
    ROLE_EXPLAIN,
    ROLE_SUSPECT
};

static inline bool role_is_of_groups(enum expression_role role)
{
    return role == ROLE_MEASURE || role == ROLE_HAVING || role == ROLE_FAIL_IF;
}

struct expression {
    enum expression_role role;
    struct bytes source; /* its own copy */
    struct bytes name;   /* for the roles that start with "NAME =" */
    struct term *root, *terms;
    size_t term_count;
};

/* NOLINTNEXTLINE(bugprone-macro-parentheses): `each` is declared here */
#define FOR_EACH_TERM(each, of) for (struct term *each = (of)->terms; each; each = each->next_of_all)

/* The error has a mark. expression_fini() follows either way. */
bool expression_parse(struct expression *expression, enum expression_role role, struct bytes source,
                      size_t max_terms, struct error *error);
void expression_fini(struct expression *expression);

/* Such as "--filter". */
const char *expression_option(const struct expression *expression);
/* For an error that is written: names the option, and marks the term. Returns false. */
bool expression_blame(const struct expression *expression, const struct term *term, struct error *error);

/* Adds a name or a text as an expression spells it. */
void expression_add_name(struct buffer *out, struct bytes name);
void expression_add_text(struct buffer *out, struct bytes text);

static inline bool term_calls(const struct term *term, const char *name)
{
    return term->kind == TERM_CALL && bytes_equal(term->text, bytes_of(name));
}

/* Whether it calls "=", "<", "<=", ">" or ">=". */
static inline bool term_is_comparison(const struct term *term)
{
    return term->kind == TERM_CALL && byte_is_one_of(term->text.data[0], "<=>");
}

#endif
