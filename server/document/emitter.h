/* Writes maps, lists and plain values as JSON or as RESP, so that one writer serves both. A JSON library
 * would build the whole document in memory first. Failure shows in `out->failed`. One thread uses an emitter
 * at a time. */
#ifndef HAYRAKE_DOCUMENT_EMITTER_H
#define HAYRAKE_DOCUMENT_EMITTER_H

#include "proto/base/string_list.h"
#include "server/result/value.h"

#define EMITTER_MAX_DEPTH 8

/* Set the first two fields, and zero the rest. The owner finishes `scratch`. */
struct emitter {
    struct buffer *out;
    int resp_version; /* or 0 for JSON */
    bool is_one_line; /* `breaks_line` is ignored */
    bool breaks_line; /* set it to have the next key or element start a line, in JSON */

    struct emitter_level {
        bool is_map;
        size_t start; /* in `out` */
        uint64_t count;
    } levels[EMITTER_MAX_DEPTH];
    size_t depth;
    bool has_key;
    struct buffer scratch;
};

/* The key of a measure is spelled once for all its values: by this for JSON, and by resp_add_bulk() for RESP.
 */
void emitter_spell_json_key(struct buffer *out, struct bytes key);
void emit_value(struct emitter *emitter, struct bytes spelled_key, struct value value,
                const struct schema *schema);

/* A key that is a user's text. The next call gives its value, and has no key. */
void emit_key(struct emitter *emitter, struct bytes key);

/* In each of these, `key` is NULL outside a map. */
void emit_map(struct emitter *emitter, const char *key);
void emit_list(struct emitter *emitter, const char *key);
void emit_end(struct emitter *emitter);
/* A byte that is not UTF-8 becomes U+FFFD. `data` is NULL for null. */
void emit_text(struct emitter *emitter, const char *key, struct bytes text);
/* The first adds to the list that is open, and the second writes a whole list. */
void emit_each_text(struct emitter *emitter, const struct bytes *texts, size_t count);
void emit_texts(struct emitter *emitter, const char *key, const struct bytes *texts, size_t count);
/* Around `size` bytes that need no escaping, which the caller adds to `out`. */
void emit_begin_text(struct emitter *emitter, const char *key, size_t size);
void emit_end_text(struct emitter *emitter);
/* Text that is not UTF-8 has its bytes under `hex_key` too. */
void emit_exact_text(struct emitter *emitter, const char *key, const char *hex_key, struct bytes text);
/* `value` is a number. */
void emit_number(struct emitter *emitter, const char *key, struct value value);
void emit_hex(struct emitter *emitter, const char *key, struct bytes bytes);
void emit_count(struct emitter *emitter, const char *key, uint64_t count);
void emit_boolean(struct emitter *emitter, const char *key, bool value);
/* The keys `failed` and `failures`, from a line for each --fail-if that holds. */
void emit_verdict(struct emitter *emitter, const struct string_list *failures);

#endif
