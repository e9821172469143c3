/* Writes maps, lists and plain values as JSON or as RESP, so that one writer serves both. A JSON library
 * would build the whole document in memory first. Failure shows in `out->failed`. One thread uses an emitter
 * at a time. */
#ifndef HAYRAKE_DOCUMENT_EMITTER_H
#define HAYRAKE_DOCUMENT_EMITTER_H

#include "proto/base/string_list.h"
#include "proto/resp/resp_write.h"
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

/* A copy that goes on with the open list in `out`, as if `skipped` more items had been written. Its owner
 * finishes `scratch`. */
struct emitter emitter_fork(const struct emitter *emitter, struct buffer *out, uint64_t skipped);
/* Counts the items that forks have written into the open list. */
void emitter_skip_items(struct emitter *emitter, uint64_t count);

/* A key that is a user's text. The next call gives its value, and has no key. */
void emit_key(struct emitter *emitter, struct bytes key);

/* Private to the emitter. What a group's row needs is inline, so that its keys are written as constants. */
void emitter_break_line(struct emitter *emitter, bool is_first);
void emitter_insert_resp_size(struct emitter *emitter, const struct emitter_level *level);

static inline void emitter_begin_item(struct emitter *emitter, const char *key)
{
    if (emitter->depth == 0 || emitter->has_key) {
        emitter->has_key = false;
        return;
    }
    struct buffer *out = emitter->out;
    bool is_first = emitter->levels[emitter->depth - 1].count++ == 0;
    if (emitter->resp_version) {
        if (key)
            resp_add_bulk(out, bytes_of(key));
        return;
    }
    if (emitter->breaks_line && !emitter->is_one_line)
        emitter_break_line(emitter, is_first);
    else if (!is_first)
        buffer_add_text(out, ", ");
    if (key) {
        buffer_add_byte(out, '"');
        buffer_add_text(out, key);
        buffer_add_text(out, "\": ");
    }
}

static inline void emitter_open_level(struct emitter *emitter, const char *key, bool is_map)
{
    emitter_begin_item(emitter, key);
    emitter->levels[emitter->depth++] = (struct emitter_level){is_map, emitter->out->size, 0};
    if (!emitter->resp_version)
        buffer_add_byte(emitter->out, is_map ? '{' : '[');
}

/* In each of these, `key` needs no escaping, and is NULL outside a map. */
static inline void emit_map(struct emitter *emitter, const char *key)
{
    emitter_open_level(emitter, key, true);
}

static inline void emit_list(struct emitter *emitter, const char *key)
{
    emitter_open_level(emitter, key, false);
}

/* In RESP, the size of a map or a list goes before it, and is known only now. */
static inline void emit_end(struct emitter *emitter)
{
    const struct emitter_level *level = &emitter->levels[--emitter->depth];
    if (emitter->resp_version) {
        emitter_insert_resp_size(emitter, level);
        return;
    }
    buffer_add_byte(emitter->out, level->is_map ? '}' : ']');
    if (emitter->depth == 0)
        buffer_add_byte(emitter->out, '\n');
}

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
