/* Runs on any thread. */
#include "server/views/html_text.h"

#include <inttypes.h>

#include "proto/base/text.h"

static const char *const entities[UINT8_MAX + 1] = {
    ['&'] = "&amp;", ['<'] = "&lt;", ['>'] = "&gt;", ['"'] = "&quot;", ['\''] = "&#39;"};

static void add(struct buffer *out, struct bytes text, bool keeps_lines)
{
    size_t start = 0;
    for (size_t i = 0; i < text.size; i++) {
        const char *written = entities[text.data[i]];
        if (keeps_lines && (text.data[i] == '\n' || text.data[i] == '\t'))
            written = text.data[i] == '\n' ? "\n" : "\t";
        else if (keeps_lines && text.data[i] == '\r' && i + 1 < text.size && text.data[i + 1] == '\n')
            written = "";
        if (!written)
            continue;
        text_add_escaped(out, (struct bytes){text.data + start, i - start});
        buffer_add_text(out, written);
        start = i + 1;
    }
    text_add_escaped(out, bytes_after(text, start));
}

void html_add_text(struct buffer *out, struct bytes text)
{
    add(out, text, false);
}

void html_add_lines(struct buffer *out, struct bytes text)
{
    add(out, text, true);
}

void html_move_text(struct buffer *out, struct buffer *text)
{
    html_add_text(out, buffer_bytes(text));
    out->failed |= text->failed;
    buffer_truncate(text, 0);
}

void html_move_between(struct buffer *out, const char *before, struct buffer *text, const char *after)
{
    buffer_add_text(out, before);
    html_move_text(out, text);
    buffer_add_text(out, after);
}

void html_add_bar(struct buffer *out, const char *class, double share)
{
    if (share > 0)
        buffer_printf(out, "<i class=\"%s\" style=\"width:%.1f%%\"></i>", class,
                      share < 1 ? 100 * share : 100);
}

void html_add_omission(struct buffer *out, uint64_t count, uint64_t shown, const char *things)
{
    if (count > shown)
        buffer_printf(out,
                      "<p class=\"note\">The first %" PRIu64 " of %" PRIu64
                      " %s are shown; --format json has all.</p>\n",
                      shown, count, things);
}
