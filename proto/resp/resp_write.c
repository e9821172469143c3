/* Writes RESP values. Runs on the thread that owns the buffer. */
#include "proto/resp/resp_write.h"

#include "proto/base/text.h"

static void add_header(struct buffer *out, uint8_t type, uint64_t number)
{
    buffer_add_byte(out, type);
    buffer_add_number(out, number);
    buffer_add_text(out, "\r\n");
}

void resp_add_simple(struct buffer *out, const char *text)
{
    buffer_add_byte(out, '+');
    buffer_add_text(out, text);
    buffer_add_text(out, "\r\n");
}

void resp_add_error(struct buffer *out, const char *code, const char *message)
{
    buffer_printf(out, "-%s ", code);
    text_add_escaped(out, bytes_of(message));
    buffer_add_text(out, "\r\n");
}

void resp_add_integer(struct buffer *out, uint64_t number)
{
    add_header(out, ':', number);
}

void resp_add_boolean(struct buffer *out, int version, bool value)
{
    if (version == 2)
        resp_add_integer(out, value);
    else
        buffer_add_text(out, value ? "#t\r\n" : "#f\r\n");
}

void resp_add_double(struct buffer *out, int version, struct bytes spelled)
{
    if (version == 2) {
        resp_add_bulk(out, spelled);
        return;
    }
    buffer_add_byte(out, ',');
    buffer_add(out, spelled);
    buffer_add_text(out, "\r\n");
}

void resp_add_null(struct buffer *out, int version)
{
    buffer_add_text(out, version == 2 ? "$-1\r\n" : "_\r\n");
}

void resp_add_bulk(struct buffer *out, struct bytes bytes)
{
    add_header(out, '$', bytes.size);
    buffer_add(out, bytes);
    buffer_add_text(out, "\r\n");
}

void resp_add_text(struct buffer *out, const char *text)
{
    resp_add_bulk(out, bytes_of(text));
}

void resp_add_array(struct buffer *out, uint64_t count)
{
    add_header(out, '*', count);
}

void resp_add_map(struct buffer *out, int version, uint64_t pair_count)
{
    if (version == 2)
        resp_add_array(out, pair_count * 2);
    else
        add_header(out, '%', pair_count);
}

void resp_add_push(struct buffer *out, uint64_t count)
{
    add_header(out, '>', count);
}
