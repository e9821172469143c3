/* Keeps track of an emitter's place, and spells its values. Runs on the thread that holds it. */
#include "server/document/emitter.h"

#include "proto/base/text.h"
#include "proto/resp/resp_write.h"
#include "server/layouts/syntax/json_syntax.h"

void emitter_spell_json_key(struct buffer *out, struct bytes key)
{
    text_add_json(out, key);
    buffer_add_text(out, ": ");
}

void emitter_skip_items(struct emitter *emitter, uint64_t count)
{
    if (emitter->depth > 0)
        emitter->levels[emitter->depth - 1].count += count;
}

struct emitter emitter_fork(const struct emitter *emitter, struct buffer *out, uint64_t skipped)
{
    struct emitter fork = *emitter;
    fork.out = out;
    fork.scratch = (struct buffer){0};
    emitter_skip_items(&fork, skipped);
    return fork;
}

/* Gives what was written to the scratch buffer, which lives until the next write there. */
static struct bytes take_scratch(struct emitter *emitter)
{
    emitter->out->failed |= emitter->scratch.failed;
    return buffer_text_bytes(&emitter->scratch);
}

static struct buffer *empty_scratch(struct emitter *emitter)
{
    buffer_truncate(&emitter->scratch, 0);
    return &emitter->scratch;
}

void emitter_break_line(struct emitter *emitter, bool is_first)
{
    emitter->breaks_line = false;
    if (!is_first)
        buffer_add_byte(emitter->out, ',');
    buffer_add_byte(emitter->out, '\n');
    for (size_t i = 0; i < emitter->depth; i++)
        buffer_add_byte(emitter->out, ' ');
}

void emitter_insert_resp_size(struct emitter *emitter, const struct emitter_level *level)
{
    if (level->is_map)
        resp_add_map(empty_scratch(emitter), emitter->resp_version, level->count);
    else
        resp_add_array(empty_scratch(emitter), level->count);
    buffer_insert(emitter->out, level->start, take_scratch(emitter));
}

/* Clients of RESP decode every string as UTF-8, and fail on one that is not. So `text` may lie in the scratch
 * buffer only if it is UTF-8 already. */
static void add_text(struct emitter *emitter, struct bytes text)
{
    if (!text.data && emitter->resp_version) {
        resp_add_null(emitter->out, emitter->resp_version);
    } else if (!text.data) {
        buffer_add_text(emitter->out, "null");
    } else if (!emitter->resp_version) {
        text_add_json(emitter->out, text);
    } else if (text_is_utf8(text)) {
        resp_add_bulk(emitter->out, text);
    } else {
        text_add_repaired(empty_scratch(emitter), text);
        resp_add_bulk(emitter->out, take_scratch(emitter));
    }
}

void emit_text(struct emitter *emitter, const char *key, struct bytes text)
{
    emitter_begin_item(emitter, key);
    add_text(emitter, text);
}

void emit_key(struct emitter *emitter, struct bytes key)
{
    emit_text(emitter, NULL, key);
    buffer_add_text(emitter->out, emitter->resp_version ? "" : ": ");
    emitter->has_key = true;
}

void emit_exact_text(struct emitter *emitter, const char *key, const char *hex_key, struct bytes text)
{
    emit_text(emitter, key, text.data ? text : bytes_of(""));
    if (!text_is_utf8(text))
        emit_hex(emitter, hex_key, text);
}

void emit_begin_text(struct emitter *emitter, const char *key, size_t size)
{
    emitter_begin_item(emitter, key);
    buffer_printf(emitter->out, emitter->resp_version ? "$%zu\r\n" : "\"", size);
}

void emit_end_text(struct emitter *emitter)
{
    buffer_add_text(emitter->out, emitter->resp_version ? "\r\n" : "\"");
}

void emit_hex(struct emitter *emitter, const char *key, struct bytes bytes)
{
    text_add_hex(empty_scratch(emitter), bytes);
    emit_text(emitter, key, take_scratch(emitter));
}

static void add_count(struct emitter *emitter, uint64_t count)
{
    (emitter->resp_version ? resp_add_integer : buffer_add_number)(emitter->out, count);
}

void emit_count(struct emitter *emitter, const char *key, uint64_t count)
{
    emitter_begin_item(emitter, key);
    add_count(emitter, count);
}

static void add_boolean(struct emitter *emitter, bool value)
{
    if (emitter->resp_version)
        resp_add_boolean(emitter->out, emitter->resp_version, value);
    else
        buffer_add_text(emitter->out, value ? "true" : "false");
}

void emit_boolean(struct emitter *emitter, const char *key, bool value)
{
    emitter_begin_item(emitter, key);
    add_boolean(emitter, value);
}

void emit_each_text(struct emitter *emitter, const struct bytes *texts, size_t count)
{
    for (size_t i = 0; i < count; i++)
        emit_text(emitter, NULL, texts[i]);
}

void emit_texts(struct emitter *emitter, const char *key, const struct bytes *texts, size_t count)
{
    emit_list(emitter, key);
    emit_each_text(emitter, texts, count);
    emit_end(emitter);
}

void emit_verdict(struct emitter *emitter, const struct string_list *failures)
{
    emitter->breaks_line = true;
    emit_boolean(emitter, "failed", failures->count > 0);
    emit_texts(emitter, "failures", failures->items, failures->count);
}

static void add_list(struct emitter *emitter, struct bytes json)
{
    if (!emitter->resp_version) {
        buffer_add(emitter->out, json);
        return;
    }
    struct text_arena arena = {0};
    struct bytes member;
    size_t count = 0;
    for (struct json_members members = json_members_of(json); json_next_member(&members, NULL, &member);)
        count++;
    resp_add_array(emitter->out, count);
    for (struct json_members members = json_members_of(json); json_next_member(&members, NULL, &member);)
        add_text(emitter, json_text_of(&arena, member));
    emitter->out->failed |= arena.failed;
    text_arena_fini(&arena);
}

static void add_number(struct emitter *emitter, struct bytes spelled)
{
    if (emitter->resp_version)
        resp_add_double(emitter->out, emitter->resp_version, spelled);
    else
        buffer_add(emitter->out, spelled);
}

static bool is_whole_count(struct value value)
{
    return value.type == VALUE_DECIMAL && value.billionths >= 0 && value.billionths % BILLION == 0 &&
           value.billionths / BILLION <= INT64_MAX;
}

static void add_value(struct emitter *emitter, struct value value, const struct schema *schema)
{
    if (value.type == VALUE_COUNT || is_whole_count(value)) {
        add_count(emitter, value.type == VALUE_COUNT ? value.count : (uint64_t)(value.billionths / BILLION));
    } else if (value.type == VALUE_TRUTH) {
        add_boolean(emitter, value.count);
    } else if (value.type == VALUE_NULL || value.type == VALUE_TEXT) {
        add_text(emitter, value.type == VALUE_TEXT ? value.text : (struct bytes){0});
    } else if (value.type == VALUE_LIST) {
        add_list(emitter, value.text);
    } else {
        value_add_text(empty_scratch(emitter), value, schema);
        (value.type == VALUE_TIME ? add_text : add_number)(emitter, take_scratch(emitter));
    }
}

void emit_value(struct emitter *emitter, struct bytes spelled_key, struct value value,
                const struct schema *schema)
{
    emitter_begin_item(emitter, NULL);
    buffer_add(emitter->out, spelled_key);
    add_value(emitter, value, schema);
}

void emit_number(struct emitter *emitter, const char *key, struct value value)
{
    emitter_begin_item(emitter, key);
    add_value(emitter, value, NULL);
}
