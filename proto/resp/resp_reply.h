/* Reads RESP 2 and 3 replies in place: first find where one ends, then step through it. Nothing is allocated
 * and nothing recurses, so a reply costs its own size and no more, however it nests. */
#ifndef HAYRAKE_RESP_RESP_REPLY_H
#define HAYRAKE_RESP_RESP_REPLY_H

#include "proto/base/bytes.h"

/* Of a simple string or an error. */
#define RESP_REPLY_MAX_LINE_BYTES (4 * KIB)

/* The types that hayraked sends. Their integers are never negative. */
enum resp_type {
    RESP_STRING, /* simple or bulk */
    RESP_ERROR,
    RESP_INTEGER,
    RESP_DOUBLE,
    RESP_BOOLEAN,
    RESP_NULL,
    RESP_ARRAY,
    RESP_MAP,
    RESP_PUSH
};

/* A value, or the header of an aggregate, whose elements are the next items. */
struct resp_item {
    enum resp_type type;
    uint64_t number;   /* the value, or how many elements or pairs follow */
    struct bytes text; /* of a string, an error or a number; points into the input */
};

enum resp_reply_state {
    RESP_REPLY_WHOLE,
    RESP_REPLY_PARTIAL,
    RESP_REPLY_MALFORMED,
    RESP_REPLY_TOO_LARGE
};

/* Zero all but `max_bytes` for each reply. */
struct resp_reply_scan {
    size_t max_bytes;
    size_t size;   /* of the whole items so far; in the end, of the reply */
    uint64_t owed; /* items that the aggregates so far have promised */
};

/* `input` starts at the reply. After RESP_REPLY_PARTIAL, call again with the same bytes and more: it goes on
 * where it stopped. */
enum resp_reply_state resp_reply_scan(struct resp_reply_scan *scan, struct bytes input);

/* Takes the next item off `rest`; false if there is no whole, well-formed one. */
bool resp_reply_take(struct bytes *rest, struct resp_item *item);
/* The same, and false too if the item is of another type. */
bool resp_reply_take_typed(struct bytes *rest, enum resp_type type, struct resp_item *item);
/* Takes a map's next key, and its value with all that is nested in it. */
bool resp_reply_take_field(struct bytes *rest, struct bytes *key, struct bytes *value);

#endif
