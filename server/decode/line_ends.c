/* Looks for a text's line ends. Runs on any thread. */
#include "server/decode/line_ends.h"

static bool ends_cell(uint8_t byte)
{
    return byte == '\r' || byte == ',' || byte == ';' || byte == '\t' || byte == '|';
}

/* A quote opens at a cell's start, or right after one that closed, which makes a doubled quote. */
static void take_byte(struct line_ends *ends, uint8_t byte)
{
    if (ends->is_in_quotes) {
        ends->is_in_quotes = byte != '"';
        return;
    }
    ends->has_lone_cr |= ends->previous == '\r' && byte != '\r' && byte != '\n';
    ends->has_newline = byte == '\n';
    ends->is_in_quotes = byte == '"' && !ends->may_not_open_quotes;
    ends->may_not_open_quotes = !ends->is_in_quotes && !ends_cell(byte);
    ends->previous = byte;
}

void line_ends_scan(struct line_ends *ends, struct bytes text)
{
    struct line_ends now = *ends;
    for (size_t i = 0; i < text.size && !now.has_newline; i++, now.size++)
        take_byte(&now, text.data[i]);
    *ends = now;
}

void line_ends_translate(struct bytes text, uint8_t *out)
{
    for (size_t i = 0; i < text.size; i++)
        out[i] = text.data[i] == '\r' ? '\n' : text.data[i];
}
