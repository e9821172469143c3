/* The events that a page lists. Runs on the thread that holds the report. */
#include "server/views/html_page.h"

#include <inttypes.h>

static void add_neighbours(struct buffer *out, struct bytes list, struct position example)
{
    for (struct neighbour neighbour; neighbour_take(&list, example, &neighbour);) {
        buffer_add_text(out, "<span class=\"note\">");
        html_add_lines(out, neighbour.text);
        buffer_add_text(out, "</span>\n");
    }
}

static void add_example_lines(struct buffer *out, const struct example_rules *rules,
                              const struct example *example)
{
    struct bytes fields = example->fields;
    add_neighbours(out, example->before, example->position);
    for (size_t i = 0; i < rules->columns.count; i++) {
        buffer_add_text(out, i > 0 ? "\n" : "");
        html_add_text(out, rules->columns.items[i]);
        buffer_add_text(out, ": ");
        html_add_text(out, example_take_field(&fields));
    }
    html_add_lines(out, example->text);
    buffer_add_text(out, example->after.size > 0 ? "\n" : "");
    add_neighbours(out, example->after, example->position);
}

void html_add_examples(struct page *page, const struct examples *examples)
{
    struct buffer *out = page->report.out;
    if (examples->count > 0)
        buffer_add_text(out, "<h2>Examples</h2>\n");
    for (size_t i = 0; i < examples->count && report_drain(&page->report); i++) {
        const struct example shown = examples_get(examples, i), *example = &shown;
        origin_add_name(&page->text, &example->origin);
        if (example->position.line)
            buffer_printf(&page->text, ", line %" PRIu64, example->position.line);
        else
            buffer_printf(&page->text, ", byte %" PRIu64, example->position.offset);
        buffer_add_text(out, "<p class=\"note\">");
        html_move_text(out, &page->text);
        buffer_add_text(out, example->is_cut ? " (its start)</p>\n<pre>\n" : "</p>\n<pre>\n");
        add_example_lines(out, examples->rules, example);
        buffer_add_text(out, "</pre>\n");
    }
}
