/* JSON for an emitter. A JSON library would build the whole document in memory first. Runs on the thread that
 * holds the emitter. */
#include "server/result/document/emitter.h"

#include "proto/base/text.h"

static void add_key(struct buffer *out, struct bytes key)
{
    text_add_json(out, key);
    buffer_add_text(out, ": ");
}

static void before_item(struct emitter *emitter)
{
    bool is_first = emitter->levels[emitter->depth - 1].count == 0;
    if (!emitter->breaks_line) {
        buffer_add_text(emitter->out, is_first ? "" : ", ");
        return;
    }
    buffer_add_text(emitter->out, is_first ? "\n" : ",\n");
    for (size_t i = 0; i < emitter->depth; i++)
        buffer_add_byte(emitter->out, ' ');
}

static void open_level(struct emitter *emitter)
{
    buffer_add_byte(emitter->out, emitter->levels[emitter->depth - 1].is_map ? '{' : '[');
}

static void close_level(struct emitter *emitter)
{
    buffer_add_byte(emitter->out, emitter->levels[emitter->depth - 1].is_map ? '}' : ']');
    if (emitter->depth == 1)
        buffer_add_byte(emitter->out, '\n');
}

static void add_text(struct emitter *emitter, struct bytes text)
{
    text_add_json(emitter->out, text);
}

static void frame_text(struct buffer *out, size_t size, bool is_end)
{
    (void)size;
    (void)is_end;
    buffer_add_byte(out, '"');
}

static void add_number(struct emitter *emitter, struct bytes spelled)
{
    buffer_add(emitter->out, spelled);
}

static void add_boolean(struct emitter *emitter, bool value)
{
    buffer_add_text(emitter->out, value ? "true" : "false");
}

static void add_null(struct emitter *emitter)
{
    buffer_add_text(emitter->out, "null");
}

const struct emitter_syntax json_syntax = {
    add_key,    before_item,       open_level, close_level, add_text,
    frame_text, buffer_add_number, add_number, add_boolean, add_null,
};
