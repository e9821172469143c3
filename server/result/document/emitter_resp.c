/* RESP 2 and 3 for an emitter. The size of a map or a list is put before it once that is known. Runs on the
 * thread that holds the emitter. */
#include "server/result/document/emitter.h"

#include "proto/base/text.h"
#include "proto/resp/resp_write.h"

static void do_nothing(struct emitter *emitter)
{
    (void)emitter;
}

static void close_level(struct emitter *emitter)
{
    const struct emitter_level *level = &emitter->levels[emitter->depth - 1];
    buffer_truncate(&emitter->scratch, 0);
    if (level->is_map)
        resp_add_map(&emitter->scratch, emitter->resp_version, level->count);
    else
        resp_add_array(&emitter->scratch, level->count);
    emitter->out->failed |= emitter->scratch.failed;
    buffer_insert(emitter->out, level->start, buffer_bytes(&emitter->scratch));
}

/* Clients decode every string as UTF-8, and fail on one that is not. Only text that is UTF-8 already may lie
 * in the scratch buffer. */
static void add_text(struct emitter *emitter, struct bytes text)
{
    if (!text_is_utf8(text)) {
        buffer_truncate(&emitter->scratch, 0);
        text_add_repaired(&emitter->scratch, text);
        emitter->out->failed |= emitter->scratch.failed;
        text = buffer_bytes(&emitter->scratch);
    }
    resp_add_bulk(emitter->out, text);
}

static void frame_text(struct buffer *out, size_t size, bool is_end)
{
    if (!is_end)
        buffer_printf(out, "$%zu", size);
    buffer_add_text(out, "\r\n");
}

static void add_number(struct emitter *emitter, struct bytes spelled)
{
    resp_add_double(emitter->out, emitter->resp_version, spelled);
}

static void add_boolean(struct emitter *emitter, bool value)
{
    resp_add_boolean(emitter->out, emitter->resp_version, value);
}

static void add_null(struct emitter *emitter)
{
    resp_add_null(emitter->out, emitter->resp_version);
}

const struct emitter_syntax resp_syntax = {
    resp_add_bulk, do_nothing,       do_nothing, close_level, add_text,
    frame_text,    resp_add_integer, add_number, add_boolean, add_null,
};
