/* Keeps track of an emitter's place, and leaves the spelling to its syntax. Runs on the thread that holds it.
 */
#include "server/result/document/emitter.h"

#include "proto/base/text.h"

void emitter_fini(struct emitter *emitter)
{
    buffer_fini(&emitter->scratch);
}

void emit_line_break(struct emitter *emitter)
{
    emitter->breaks_line = true;
}

static void begin_item(struct emitter *emitter)
{
    emitter->syntax->before_item(emitter);
    emitter->breaks_line = false;
    emitter->levels[emitter->depth - 1].count++;
}

static void begin_value(struct emitter *emitter)
{
    if (emitter->depth > 0 && !emitter->levels[emitter->depth - 1].is_map)
        begin_item(emitter);
}

void emit_key(struct emitter *emitter, const char *key)
{
    begin_item(emitter);
    emitter->syntax->add_key(emitter->out, bytes_of(key));
}

void emit_spelled_key(struct emitter *emitter, struct bytes key)
{
    begin_item(emitter);
    buffer_add(emitter->out, key);
}

static void open_level(struct emitter *emitter, bool is_map)
{
    begin_value(emitter);
    emitter->levels[emitter->depth++] = (struct emitter_level){is_map, emitter->out->size, 0};
    emitter->syntax->open(emitter);
}

void emit_map(struct emitter *emitter)
{
    open_level(emitter, true);
}

void emit_list(struct emitter *emitter)
{
    open_level(emitter, false);
}

void emit_end(struct emitter *emitter)
{
    emitter->syntax->close(emitter);
    emitter->depth--;
}

void emit_text(struct emitter *emitter, struct bytes text)
{
    begin_value(emitter);
    if (text.data)
        emitter->syntax->add_text(emitter, text);
    else
        emitter->syntax->add_null(emitter);
}

void emit_begin_text(struct emitter *emitter, size_t size)
{
    begin_value(emitter);
    emitter->syntax->frame_text(emitter->out, size, false);
}

void emit_end_text(struct emitter *emitter)
{
    emitter->syntax->frame_text(emitter->out, 0, true);
}

static struct bytes take_scratch(struct emitter *emitter)
{
    emitter->out->failed |= emitter->scratch.failed;
    return bytes_of(buffer_text(&emitter->scratch));
}

void emit_hex(struct emitter *emitter, struct bytes bytes)
{
    buffer_truncate(&emitter->scratch, 0);
    text_add_hex(&emitter->scratch, bytes);
    emit_text(emitter, take_scratch(emitter));
}

void emit_count(struct emitter *emitter, uint64_t count)
{
    begin_value(emitter);
    emitter->syntax->add_count(emitter->out, count);
}

void emit_boolean(struct emitter *emitter, bool value)
{
    begin_value(emitter);
    emitter->syntax->add_boolean(emitter, value);
}

static bool is_whole_count(struct value value)
{
    return value.type == VALUE_DECIMAL && value.billionths >= 0 && value.billionths % BILLION == 0 &&
           value.billionths / BILLION <= INT64_MAX;
}

void emit_value(struct emitter *emitter, struct value value, const struct schema *schema)
{
    if (value.type == VALUE_COUNT || is_whole_count(value)) {
        emit_count(emitter, value.type == VALUE_COUNT ? value.count : (uint64_t)(value.billionths / BILLION));
        return;
    }
    buffer_truncate(&emitter->scratch, 0);
    value_add_text(&emitter->scratch, value, schema);
    begin_value(emitter);
    if (value.type == VALUE_NULL)
        emitter->syntax->add_null(emitter);
    else if (value.type == VALUE_TIME)
        emitter->syntax->add_text(emitter, take_scratch(emitter));
    else
        emitter->syntax->add_number(emitter, take_scratch(emitter));
}
