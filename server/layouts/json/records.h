/* Finds the events of JSON that is not one object to a line: objects with nothing between them, objects that
 * are spread over lines, and the members of an array, which may lie inside a document. It holds one event at
 * a time, whatever the size of the document. One thread uses a splitter at a time. */
#ifndef HAYRAKE_LAYOUTS_JSON_RECORDS_H
#define HAYRAKE_LAYOUTS_JSON_RECORDS_H

#include "server/layouts/scan/event.h"
#include "server/layouts/scan/sample.h"

#define RECORDS_MAX_DEPTH 32
#define RECORDS_STRETCH_BYTES 4096

struct record_rules {
    struct bytes path; /* the keys that lead to the records, with dots between them; empty for none */
    size_t shared_count;
    struct bytes shared[8]; /* keys beside that path, whose values belong to every record below them */
};

/* Where a record ends. The bytes from `lead_from` to `lead_to` open the arrays around it, and hold whole
 * records. A splitter that has them, and then what follows `end`, reads on as if it had read all. */
struct record_place {
    uint64_t lead_from, lead_to, end;
};

/* Zeroed before its first use. Only `context`, `place` and `failed` are public. */
struct record_splitter {
    struct buffer context;     /* an object with the shared keys of the latest record; or empty */
    struct record_place place; /* of the latest record or remark */
    bool failed;               /* memory ran out */

    const struct record_rules *rules;
    const struct kernels *kernels;
    uint64_t max_bytes;

    /* The objects and arrays around the records. */
    size_t depth;
    struct envelope {
        bool is_object, has_members, has_records;
        struct bytes path; /* what is left of it */
        size_t context_size;
        uint64_t offset, lead_to; /* the second is 0 until it has given something */
    } envelopes[RECORDS_MAX_DEPTH];
    enum member_use {
        USE_NONE,
        USE_KEY,
        USE_PATH, /* an envelope, or a record */
        USE_RECORD,
        USE_LINE, /* text that is no JSON */
        USE_SHARED,
        USE_NOTHING
    } next_use; /* of the value after the latest key */
    struct bytes shared_key;

    /* The value in hand. */
    struct open_value {
        enum member_use use;
        size_t nesting;
        bool is_string, is_scalar, in_string, is_escaped, has_newline, may_tear, is_held, is_too_long;
        uint8_t last_byte, last_solid_byte; /* of the earlier pieces; the second is no white space */
        uint64_t offset, line;
    } value;
    struct buffer held;

    struct bytes stretch; /* for which there are masks */
    uint8_t masks[4][RECORDS_STRETCH_BYTES / 8];
};

void records_fini(struct record_splitter *splitter);
void records_begin(struct record_splitter *splitter, const struct record_rules *rules,
                   const struct kernels *kernels, uint64_t max_bytes);

struct record {
    struct event event;
    enum event_fit fit;
    enum remark remark; /* unless it is REMARK_NONE, there is only that, with the event's offset and line */
};

/* Takes bytes off the block up to the next record or remark. False once the block is used up, or if
 * `has_records` and going on would change the context or the text of those that were given since the last
 * call without it. */
bool records_next(struct record_splitter *splitter, struct block *block, bool has_records,
                  struct record *record);

/* Whether it is in no document. */
static inline bool records_are_between(const struct record_splitter *splitter)
{
    return splitter->depth == 0 && splitter->value.use == USE_NONE;
}

/* Whether the sample has the path of the rules, and then its first record, which may be cut, or else nothing.
 */
bool records_find_first(const struct record_rules *rules, const struct kernels *kernels,
                        const struct sample *sample, struct bytes *first);

#endif
