/* The expressions of one query. A node is a call of a function of functions.c, and gives a column with a
 * value for each event. Equal calls share a node, so each value is worked out once. One thread builds a tree,
 * and it is only read after that. */
#ifndef HAYRAKE_EXPRESSION_TREE_H
#define HAYRAKE_EXPRESSION_TREE_H

#include "proto/base/ip_range.h"
#include "proto/base/number.h"
#include "proto/base/string_list.h"
#include "server/match/patterns.h"
#include "server/match/search.h"

#define NODE_MAX_ARGUMENTS 2
#define PATTERN_NONE UINT32_MAX

struct batch;
struct column;
struct node;
struct selection;
struct tree;

enum column_type {
    TYPE_NONE,
    TYPE_TRUTH,
    TYPE_TEXT,
    TYPE_LEVEL, /* a text that compares as a level */
    TYPE_NUMBER,
    TYPE_TIME
};

/* What the value of a node depends on, directly or through its arguments. */
enum dependency {
    DEPENDS_ON_FIELD = 1 << 0,   /* that a layout gives */
    DEPENDS_ON_CAPTURE = 1 << 1, /* a regex's named group */
    DEPENDS_ON_CONTENT = DEPENDS_ON_FIELD | DEPENDS_ON_CAPTURE,
    DEPENDS_ON_NUMBER = 1 << 2,
    DEPENDS_ON_LEVEL = 1 << 3
};

/* Gives `column` its values for the selected events. It evaluates the node's arguments as far as it needs
 * them. */
typedef void fill_function(const struct node *node, struct batch *batch, const struct selection *selection,
                           struct column *column);
/* Reads the node's constant. */
typedef bool prepare_function(struct node *node, struct tree *tree, struct error *error);
/* Counts the values that were not understood, among the events of the batch's selection. */
typedef void note_function(const struct node *node, struct batch *batch);

struct function {
    const char
        *name; /* a query can name one that starts with _ as a field; one that is empty is a conversion */
    enum column_type result, argument;
    fill_function *fill;
    prepare_function *prepare; /* or NULL */
    note_function *note;       /* or NULL */
    unsigned dependencies;
    const char *field; /* the layout's field that is the argument of a ready-made field; or NULL */
};

/* A named group of one regex. */
struct capture {
    const struct regex *regex;
    size_t place;               /* among the regex's names */
    uint32_t pattern;           /* its id if the regex is a pattern of -e or -f, or else PATTERN_NONE */
    const struct node *subject; /* the text that the regex is tried on, or NULL for the event's lines */
};

struct node {
    const struct function *function;
    const struct node *arguments[NODE_MAX_ARGUMENTS];
    struct bytes constant; /* the name of a field, or what a comparison compares with */

    struct bytes name; /* of the field that its value comes from, for messages */
    size_t place;      /* among the tree's nodes, in which it follows its arguments */
    struct node *next;
    unsigned dependencies;
    bool is_in_filter;
    bool meets_duration; /* it is a number, and is compared with a duration */
    bool holds_constant; /* it is a comparison, and every value that passes holds the constant */

    /* What its function has prepared. */
    bool passes[3]; /* whether a value passes that is below, equal to and above the constant */
    union {
        size_t layout_place; /* among the names that the layout is asked for */
        struct {
            struct capture *items; /* the patterns' by id, then the others on lines, and then the rest */
            size_t count;
        } captures;
        const struct search *search;
        struct number number;
        struct {
            struct ip_range range;
            bool is_range; /* and no single address */
        } address;
        int level;
    };
};

/* It starts zeroed, but for its first three members. */
struct tree {
    const struct kernels *kernels;
    const struct patterns *patterns; /* or NULL */
    const char *level_scale;         /* --level-scale, while the tree is built; or NULL */

    struct node *first, *last;
    size_t count;
    struct string_list layout_names;
    struct capture *groups; /* each named group so far */
    size_t group_count, group_capacity;
    struct compiled_regex *regexes;
    size_t size_bytes;
};

void tree_fini(struct tree *tree);

struct function_call {
    const char *name;
    const struct node *arguments[NODE_MAX_ARGUMENTS];
    struct bytes constant; /* it is copied */
};

/* The calls that give a node give NULL on failure. This one converts the argument if the function needs
 * another type. */
const struct node *tree_call(struct tree *tree, struct function_call call, struct error *error);
const struct node *tree_convert(struct tree *tree, const struct node *node, enum column_type type,
                                struct error *error);
/* What the name means now: a ready-made field, a named group that was offered, or a field of the layout. */
const struct node *tree_field(struct tree *tree, struct bytes name, struct error *error);
/* Whether some node calls the function. */
bool tree_calls(const struct tree *tree, const char *name);
/* Marks the node, and those that it depends on, as `is_in_filter`. */
void tree_mark_filter(const struct node *node);

/* Each text is compiled once, and the tree owns the result. NULL on failure. */
const struct search *tree_compile(struct tree *tree, struct bytes regex, struct error *error);
/* From here on, the named groups of `source.regex`, which may be NULL, hide other fields. */
bool tree_offer_groups(struct tree *tree, struct capture source, struct error *error);
/* Counts the offered groups of that name, and copies them to `found` unless that is NULL. */
size_t tree_find_groups(const struct tree *tree, struct bytes name, struct capture *found);

static inline bool node_calls(const struct node *node, const char *name)
{
    return strcmp(node->function->name, name) == 0;
}

#endif
