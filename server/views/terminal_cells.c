/* Text in the cells of a terminal. Runs on any thread. */
#include "server/views/terminal_cells.h"

#include <locale.h>
#include <pthread.h>
#include <wchar.h>

#include "proto/base/ascii.h"
#include "proto/base/text.h"
#include "proto/base/utf8.h"

#define EIGHTHS 8

/* The widths of characters, whatever the user's locale. NULL if the system has none. */
static locale_t unicode;

static void load_unicode(void)
{
    unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
}

static size_t unicode_width(struct bytes text)
{
    locale_t before = uselocale(unicode);
    size_t width = 0;
    while (text.size > 0) {
        int cells = wcwidth((wchar_t)utf8_take(&text));
        width += cells < 0 ? 1 : (size_t)cells;
    }
    uselocale(before);
    return width;
}

size_t cells_width(struct bytes text)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    size_t characters = 0;
    for (size_t i = 0; i < text.size; i++)
        characters += !utf8_is_continuation(text.data[i]);
    if (characters == text.size)
        return characters;
    pthread_once(&once, load_unicode);
    return unicode ? unicode_width(text) : characters;
}

void cells_add_padding(struct buffer *out, size_t used, size_t width)
{
    uint8_t *room = used < width ? buffer_reserve(out, width - used) : NULL;
    if (!room)
        return;
    memset(room, ' ', width - used);
    buffer_commit(out, width - used);
}

/* The whole characters at one end of `text` that fit in `width`. */
static struct bytes end_that_fits(struct bytes text, size_t width, bool is_start)
{
    struct bytes fitting = {0};
    for (size_t size = 1; size < text.size && size <= UTF8_MAX_BYTES * width; size++) {
        size_t cut = is_start ? size : text.size - size;
        struct bytes end = is_start ? bytes_first(text, cut) : bytes_after(text, cut);
        if (utf8_is_continuation(text.data[cut]))
            continue;
        if (cells_width(end) > width)
            break;
        fitting = end;
    }
    return fitting;
}

void cells_add_cut(struct buffer *out, struct bytes text, size_t width)
{
    if (cells_width(text) <= width) {
        buffer_add(out, text);
        return;
    }
    struct bytes mark = bytes_first(bytes_of("..."), width);
    struct bytes start = end_that_fits(text, (width - mark.size) / 2, true);
    buffer_add(out, start);
    buffer_add(out, mark);
    buffer_add(out, end_that_fits(text, width - mark.size - cells_width(start), false));
}

void cells_add_value(struct buffer *out, struct value value, const struct schema *schema,
                     bool has_digit_groups)
{
    size_t start = out->size;
    if (value_has_text(value)) {
        cells_add_key(out, value.text);
        return;
    }
    if (value.type == VALUE_NULL)
        buffer_add_byte(out, '-');
    value_add_text(out, value, schema);
    if (!has_digit_groups || value.type == VALUE_TIME || out->failed)
        return;
    start += out->data[start] == '-';
    size_t end = start;
    while (end < out->size && ascii_is_digit(out->data[end]))
        end++;
    for (; end > start + 3; end -= 3)
        buffer_insert(out, end - 3, bytes_of(","));
}

void cells_add_count(struct buffer *out, uint64_t count, bool has_digit_groups)
{
    cells_add_value(out, value_of_count(count), NULL, has_digit_groups);
}

void cells_add_share(struct buffer *out, double part, double whole)
{
    double percent = whole > 0 ? 100.0 * part / whole : 0;
    if (part == 0 || part == whole)
        buffer_add_text(out, part == 0 ? "0%" : "100%");
    else if (percent < 0.05 || percent >= 99.95)
        buffer_add_text(out, percent < 0.05 ? "<0.1%" : ">99.9%");
    else
        buffer_printf(out, "%.1f%%", percent);
}

void cells_add_key(struct buffer *out, struct bytes key)
{
    if (key.size == 0)
        buffer_add_text(out, key.data ? "(empty)" : "(none)");
    else
        text_add_escaped(out, key);
}

size_t cells_add_bar(struct buffer *out, double share, size_t width, bool is_utf8)
{
    static const char *const ends[EIGHTHS] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
    size_t eighths = 1 + (size_t)((share < 1 ? share : 1) * (double)(width * EIGHTHS - 1));
    for (size_t i = 0; i < eighths / EIGHTHS; i++)
        buffer_add_text(out, is_utf8 ? "█" : "#");
    if (eighths % EIGHTHS)
        buffer_add_text(out, is_utf8 ? ends[eighths % EIGHTHS] : eighths % EIGHTHS < EIGHTHS / 2 ? "." : "#");
    return (eighths + EIGHTHS - 1) / EIGHTHS;
}
