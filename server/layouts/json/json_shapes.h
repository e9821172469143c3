/* The quickest way through a log of JSON that has few shapes. It takes half the instructions of json_walk.h
 * for each value that is read, but a mispredicted branch wherever shapes part. Such a program writes the same
 * keys in the same order again and again, so the text between two values is nearly always what it was in some
 * earlier line. A shape is that text for a whole line, with the kind and the target of each value. A line
 * that matches one is valid, since the shape came from a valid line and each value is checked, and none of
 * its keys need be looked up.
 *
 * The shapes form a tree of steps, in which those that start alike share their first steps. */
#ifndef HAYRAKE_LAYOUTS_JSON_JSON_SHAPES_H
#define HAYRAKE_LAYOUTS_JSON_JSON_SHAPES_H

#include "server/layouts/scan/scanner.h"

#define JSON_STEP_TEXT_BYTES 16
/* With eight, the long records of CloudTrail were left to the walk, and took a tenth longer. */
#define JSON_MAX_SHAPES 16
#define JSON_MAX_STEPS 1024
#define JSON_NAMES_BYTES (16 * KIB)

enum json_step_kind {
    JSON_STEP_STRING, /* the inside of one: its quotes belong to the text around it */
    JSON_STEP_SCALAR,
    JSON_STEP_ARRAY,
    JSON_STEP_TEXT, /* no value: the text goes on in the next step */
    JSON_STEP_END
};

/* Some text, and the value that follows it. */
struct json_step {
    uint64_t text[2], masks[2];
    struct json_step *next,
        *other; /* the first step that may follow, and the next to try if this one fails */
    uint8_t size, kind;
    uint16_t depth; /* of the value */
    struct key_target target;
};

struct json_shapes {
    struct json_step *first;
    size_t count;
    /* Where the line that is being learnt has got to; NULL to learn no more of it. */
    struct json_step **learning;
    unsigned parsed_lines;  /* each of which may have taught a shape */
    int credit;             /* which a match raises and a miss lowers */
    unsigned resting_lines; /* for which no shape is tried, after which all are learnt anew */
    struct json_step steps[JSON_MAX_STEPS];

    /* Of each step's value, for listing. One that is too long to have a name has NULL `data`. */
    struct bytes names[JSON_MAX_STEPS];
    size_t name_bytes;
    uint8_t name_room[JSON_NAMES_BYTES];
};

static inline bool json_shapes_are_full(const struct json_shapes *shapes)
{
    return shapes->parsed_lines >= JSON_MAX_SHAPES;
}

void json_shapes_clear(struct json_shapes *shapes);

/* Asked once for each event, before it has any listed fields, since those may point at the names. */
static inline bool json_shapes_may_pay(struct json_shapes *shapes)
{
    if (shapes->resting_lines == 0)
        return true;
    if (--shapes->resting_lines == 0)
        json_shapes_clear(shapes);
    return false;
}

/* Gives the scanner the values of a line that has a known shape. If it has none, the event is left with no
 * values. */
bool json_shapes_match(struct json_shapes *shapes, struct scanner *scanner, struct bytes line);

/* A line is learnt while it is parsed: a start, and then a step for each value and one for the end. `text` is
 * what lies between the previous value and this one. A line that breaks off leaves steps that lead to no
 * end, and so never make a match. The start gives the scanner its shapes, and is false when out of memory. */
bool json_shapes_start(struct scanner *scanner);
void json_shapes_learn(struct json_shapes *shapes, struct bytes text, enum json_step_kind kind,
                       unsigned depth, struct key_target target, struct bytes name);

#endif
