/* Writes option tables as GNU-style help. The man pages and the shell completion are made from this text, so
 * its layout is regular: an option starts a line, and two spaces or a newline end it. Runs on any thread. */
#include "proto/query/options.h"

enum {
    TEXT_COLUMN = 29,
    LAST_COLUMN = 79
};

/* Adds `text`, broken at spaces, to a line that has reached `column`. */
static void add_wrapped(struct buffer *out, const char *text, size_t column)
{
    bool new_line = column + 2 > TEXT_COLUMN;
    for (bool first = true; *text; first = false) {
        size_t size = strcspn(text, " ");
        if (first ? new_line : column + 1 + size > LAST_COLUMN) {
            buffer_add_byte(out, '\n');
            column = 0;
        }
        size_t gap = column < TEXT_COLUMN ? TEXT_COLUMN - column : 1;
        buffer_printf(out, "%*s%.*s", (int)gap, "", (int)size, text);
        column += gap + size;
        text += size + strspn(text + size, " ");
    }
    buffer_add_byte(out, '\n');
}

static void add_option(struct buffer *out, const struct option_spec *spec)
{
    size_t start = out->size;
    if (spec->letter)
        buffer_printf(out, "  -%c, --%s", spec->letter, spec->name);
    else
        buffer_printf(out, "      --%s", spec->name);
    if (spec->value)
        buffer_printf(out, "%s%s", option_needs_value(spec) ? "=" : "", spec->value);
    add_wrapped(out, spec->help, out->size - start);
}

static void add_sections(struct buffer *out, const struct option_group *groups, size_t group_count,
                         bool advanced)
{
    bool is_shown = !advanced;
    for (size_t i = 0; i < group_count; i++) {
        for (const struct option_spec *spec = groups[i].specs; spec->name; spec++) {
            const char *heading =
                spec == groups[i].specs && groups[i].title ? groups[i].title : spec->heading;
            if (heading)
                is_shown = spec->is_advanced == advanced;
            if (heading && is_shown)
                buffer_printf(out, "\n%s:\n", heading);
            if (is_shown)
                add_option(out, spec);
        }
    }
}

void options_add_help(struct buffer *out, const struct option_group *groups, size_t group_count)
{
    add_sections(out, groups, group_count, false);
    add_sections(out, groups, group_count, true);
}
