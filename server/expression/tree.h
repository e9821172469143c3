/* The expressions of one query. A node is a call of a function of functions.c, and gives a column with a
 * value for each event. Equal calls share a node, so each value is worked out once. One thread builds a tree,
 * and it is only read after that. */
#ifndef HAYRAKE_EXPRESSION_TREE_H
#define HAYRAKE_EXPRESSION_TREE_H

#include "proto/base/ip_range.h"
#include "proto/base/number.h"
#include "proto/query/query.h"
#include "server/match/patterns.h"
#include "server/match/search.h"

#define NODE_MAX_ARGUMENTS 3
/* Each node costs every worker up to 9 KiB, and each level about 2 KiB of its stack. */
#define TREE_MAX_NODES 2000
#define TREE_MAX_DEPTH (4 * EXPRESSION_MAX_DEPTH)
#define PATTERN_NONE UINT32_MAX

struct batch;
struct column;
struct function_call;
struct node;
struct selection;
struct tree;

enum column_type {
    TYPE_NONE,
    TYPE_TRUTH,
    TYPE_TEXT,
    TYPE_LEVEL, /* a text that compares as a level */
    TYPE_NUMBER,
    TYPE_TIME,
    /* An argument of these types is no node, but the call's constant. */
    TYPE_REGEX, /* it is compiled as the node's `search` */
    TYPE_LIST   /* the name of a @file */
};

/* What the value of a node depends on, directly or through its arguments. */
enum dependency {
    DEPENDS_ON_FIELD = 1 << 0,   /* that a layout gives */
    DEPENDS_ON_CAPTURE = 1 << 1, /* a regex's named group */
    DEPENDS_ON_CONTENT = DEPENDS_ON_FIELD | DEPENDS_ON_CAPTURE,
    DEPENDS_ON_TEXT = 1 << 2, /* of the whole event */
    /* A value of these kinds may not be understood. */
    DEPENDS_ON_NUMBER = 1 << 3, /* or on a truth or an address, that is read from a text */
    DEPENDS_ON_LEVEL = 1 << 4,
    DEPENDS_ON_TIME = 1 << 5,
    DEPENDS_ON_READING = DEPENDS_ON_NUMBER | DEPENDS_ON_LEVEL | DEPENDS_ON_TIME,
    DEPENDS_ON_PATH = 1 << 6 /* of the file */
};

/* What a function of numbers does about their units of time. */
enum unit_rule {
    UNIT_IGNORED,
    UNIT_SHARED, /* its arguments are converted to the first unit that one of them has */
    UNIT_KEPT    /* and its result has that unit */
};

/* Gives `column` its values for the selected events. It evaluates the node's arguments as far as it needs
 * them. */
typedef void fill_function(const struct node *node, struct batch *batch, const struct selection *selection,
                           struct column *column);
/* Reads the node's constant, and checks its arguments. */
typedef bool prepare_function(struct node *node, struct tree *tree, struct error *error);
/* Counts what the node itself did not understand. It is unsure about all the selected events. */
typedef void note_function(const struct node *node, struct batch *batch, const struct selection *selection);

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the order is that of a table's columns */
struct function {
    const char
        *name; /* a query can name one that starts with _ as a field; one that is empty is a conversion */
    enum column_type result, arguments[NODE_MAX_ARGUMENTS];
    fill_function *fill;
    const char *usage;         /* "substr(x, from[, n])"; NULL unless an expression can call it by its name */
    prepare_function *prepare; /* or NULL */
    void (*release)(void *state); /* frees a `state` that is not NULL */
    note_function *note;          /* or NULL */
    unsigned dependencies;
    const char *fields[NODE_MAX_ARGUMENTS]; /* the layout's, which are the arguments of a ready-made field */
    unsigned optional_count;                /* of its last arguments, which are NULL if they are left out */
    bool is_associative;                    /* so a call may have any number of arguments */
    /* It sets FLAG_UNSURE itself. Any other is unsure wherever an argument is, and evaluates them all. */
    bool weighs_doubt;
    enum unit_rule unit_rule;
    bool is_cached; /* it is slow, so its column has a `cache` */
};

/* A named group of one regex. */
struct capture {
    const struct regex *regex;
    size_t place;               /* among the regex's names */
    uint32_t pattern;           /* its id if the regex is a pattern of -e or -f, or else PATTERN_NONE */
    const struct node *subject; /* the text that the regex is tried on, or NULL for the event's lines */
    const uint8_t *origin;      /* where the query has a condition's regex, while the tree is built */
};

struct node {
    const struct function *function;
    const struct node *arguments[NODE_MAX_ARGUMENTS];
    struct bytes constant; /* the name of a field, or what a comparison compares with */

    struct bytes name; /* of the field that its value comes from, for messages */
    size_t place;      /* among the tree's nodes, in which it follows its arguments */
    struct node *next;
    unsigned dependencies;
    unsigned depth;
    bool is_kept;         /* a sink takes its values */
    bool is_duration;     /* the query makes it one, as with 2s, n * 1s or if(c, 1s, 2s); it is in seconds */
    bool meets_duration;  /* it is a number, and is compared with a duration */
    bool has_early_units; /* it reads numbers, whose units the filter has noted before it is evaluated */
    const struct node *as_number; /* once it has been converted */

    /* What its function has prepared. */
    uint64_t unit_ns;     /* of its numbers, if that is the same in every file; or 0 */
    struct bytes literal; /* it is a comparison, and every value that passes holds this; or empty */
    const struct search *search;
    void *state;
    bool passes[3]; /* whether a value passes that is below, equal to and above the constant */
    union {
        size_t layout_place; /* among the names that the layout is asked for */
        struct {
            struct capture *items; /* the patterns' by id, then the others on lines, and then the rest */
            size_t count;
        } captures;
        struct number number;
        int64_t time_ns;
        struct {
            struct ip_range range;
            bool is_range; /* and no single address */
            /* With a `literal`, a value that passes may hold this instead, in any letter case. */
            char in_hex[sizeof "ffff:"];
        } address;
        int level;
        struct geoip *geoip;
        struct {
            const struct node *path, *url;
        } cut_path;
    };
};

/* It starts zeroed, but for its first four members. */
struct tree {
    const struct kernels *kernels;
    const struct patterns *patterns; /* or NULL */
    const struct query *query;       /* only while the tree is built */
    bool is_draft;                   /* it only finds mistakes and types, so no list or database is loaded */

    struct node *first, *last;
    size_t count;
    struct string_list layout_names;
    uint64_t optional_fields; /* a bit for each of those that the query does not name itself */
    struct capture *groups;   /* each named group so far */
    size_t group_count, group_capacity;
    struct compiled_regex *regexes;
    size_t size_bytes;

    /* While a tree about groups is built: may replace the arguments of a function that has a rule for units.
     */
    bool (*share_unit)(void *context, struct function_call *call, struct error *error);
    void *context;

    /* Private to lowering.c. */
    struct lowered_let {
        const struct node *node;
        bool is_open; /* it is being lowered */
    } lets[QUERY_MAX_EXPRESSIONS];
    unsigned open_terms;
};

void tree_fini(struct tree *tree);

struct function_call {
    const char *name;
    const struct node *arguments[NODE_MAX_ARGUMENTS];
    struct bytes constant;   /* it is copied */
    enum column_type result; /* chooses among rows of one name, unless it is TYPE_NONE */
};

/* The calls that give a node give NULL on failure. This one converts the arguments if the function needs
 * other types. */
const struct node *tree_call(struct tree *tree, struct function_call call, struct error *error);
/* Calls "not". NULL passes through. */
const struct node *tree_negate(struct tree *tree, const struct node *node, struct error *error);
/* As tree_call(), for a function that is in no table. It converts nothing. */
const struct node *tree_add(struct tree *tree, const struct function *function, struct function_call call,
                            struct error *error);
const struct node *tree_convert(struct tree *tree, const struct node *node, enum column_type type,
                                struct error *error);
/* A ready-made field, a named group that was offered, or a field of the layout. lower_field() knows --let
 * too. */
const struct node *tree_field(struct tree *tree, struct bytes name, struct error *error);
/* A field of the layout that a function uses where there is one, so it is no mistake if no event has it. */
const struct node *tree_optional_field(struct tree *tree, const char *name, struct error *error);
/* The fields that the query names itself, as a bit for each. tree_keep_optional() takes that, and makes all
 * the others optional, though they were named meanwhile. */
uint64_t tree_named_fields(const struct tree *tree);
void tree_keep_optional(struct tree *tree, uint64_t named_fields);
/* Whether some node calls the function. */
bool tree_calls(const struct tree *tree, const char *name);
/* Whether some node has one of the dependencies. */
bool tree_depends_on(const struct tree *tree, unsigned dependencies);
/* For a sink: converts the node, and has the values that are not understood counted. NULL passes through. */
const struct node *tree_keep(struct tree *tree, const struct node *node, enum column_type type,
                             struct error *error);

/* Each text is compiled once, and the tree owns the result. NULL on failure. */
const struct search *tree_compile(struct tree *tree, struct bytes regex, struct error *error);
/* From here on, the named groups of `source.regex`, which may be NULL, hide other fields. */
bool tree_offer_groups(struct tree *tree, struct capture source, struct error *error);
/* Counts the offered groups of that name, and copies them to `found` unless that is NULL. */
size_t tree_find_groups(const struct tree *tree, struct bytes name, struct capture *found);

static inline enum column_type node_type(const struct node *node)
{
    return node->function->result;
}

static inline bool node_gives_texts(const struct node *node)
{
    return node_type(node) == TYPE_TEXT || node_type(node) == TYPE_LEVEL;
}

/* Sets `passes` for an operator such as "<=". */
static inline void node_set_order(struct node *node, struct bytes sign)
{
    for (size_t i = 0; i < LENGTH_OF(node->passes); i++)
        node->passes[i] = memchr(sign.data, "<=>"[i], sign.size) != NULL;
}

static inline bool node_calls(const struct node *node, const char *name)
{
    return strcmp(node->function->name, name) == 0;
}

#endif
