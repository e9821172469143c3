/* Writes maps, lists and plain values as JSON or as RESP, so that one writer serves both. Failure shows in
 * `out->failed`. One thread uses an emitter at a time. */
#ifndef HAYRAKE_RESULT_DOCUMENT_EMITTER_H
#define HAYRAKE_RESULT_DOCUMENT_EMITTER_H

#include "server/result/value.h"

#define EMITTER_MAX_DEPTH 8

struct emitter;

struct emitter_syntax {
    void (*add_key)(struct buffer *out, struct bytes key);
    void (*before_item)(struct emitter *emitter); /* a key, or an element of a list */
    void (*open)(struct emitter *emitter);        /* these two concern the innermost level */
    void (*close)(struct emitter *emitter);
    void (*add_text)(struct emitter *emitter, struct bytes text);
    void (*frame_text)(struct buffer *out, size_t size, bool is_end);
    void (*add_count)(struct buffer *out, uint64_t count);
    void (*add_number)(struct emitter *emitter, struct bytes spelled);
    void (*add_boolean)(struct emitter *emitter, bool value);
    void (*add_null)(struct emitter *emitter);
};
extern const struct emitter_syntax json_syntax, resp_syntax;

/* Set the first three fields, and zero the rest. */
struct emitter {
    const struct emitter_syntax *syntax;
    struct buffer *out;
    int resp_version;

    struct emitter_level {
        bool is_map;
        size_t start; /* in `out` */
        uint64_t count;
    } levels[EMITTER_MAX_DEPTH];
    size_t depth;
    bool breaks_line;
    struct buffer scratch;
};

void emitter_fini(struct emitter *emitter);

/* In JSON, the next key or element starts a line. */
void emit_line_break(struct emitter *emitter);
/* In a map, one of these comes before each value. */
void emit_key(struct emitter *emitter, const char *key);
/* `key` is from the syntax's add_key. */
void emit_spelled_key(struct emitter *emitter, struct bytes key);

void emit_map(struct emitter *emitter);
void emit_list(struct emitter *emitter);
void emit_end(struct emitter *emitter);
/* A byte that is not UTF-8 becomes U+FFFD. `data` is NULL for null. */
void emit_text(struct emitter *emitter, struct bytes text);
/* Around `size` bytes that need no escaping, which the caller adds to `out`. */
void emit_begin_text(struct emitter *emitter, size_t size);
void emit_end_text(struct emitter *emitter);
void emit_hex(struct emitter *emitter, struct bytes bytes);
void emit_count(struct emitter *emitter, uint64_t count);
void emit_boolean(struct emitter *emitter, bool value);
void emit_value(struct emitter *emitter, struct value value, const struct schema *schema);

#endif
