/* Runs on the thread that holds the report. */
#include "server/views/text_events.h"

#include "server/expression/raw_lines.h"
#include "server/views/terminal_cells.h"

#define COLUMN_GAP 2
#define MAX_COLUMN_WIDTH 60 /* a longer value only pushes its own line to the right */
#define INDENT "    "

void events_view_fini(struct events_view *view)
{
    highlighter_fini(&view->highlighter);
    buffer_fini(&view->cell);
    origin_fini(&view->origin);
    buffer_fini(&view->after);
}

/* ---- A table ---- */

/* Spells it into the view's cell, and widens its column. Returns its width. */
static size_t fit_cell(struct events_view *view, size_t column, struct bytes value)
{
    buffer_truncate(&view->cell, 0);
    text_add_escaped(&view->cell, !value.data ? bytes_of("-") : value.size == 0 ? bytes_of("\"\"") : value);
    size_t width = cells_width(buffer_bytes(&view->cell));
    if (width > view->widths[column] && width <= MAX_COLUMN_WIDTH)
        view->widths[column] = width;
    return width;
}

void events_view_fit(struct events_view *view, const struct examples *examples)
{
    for (size_t i = 0; i < examples->count && examples->rules->columns.count > 0; i++) {
        struct bytes fields = examples_get(examples, i).fields;
        for (size_t column = 0; column < examples->rules->columns.count; column++)
            (void)fit_cell(view, column, example_take_field(&fields));
    }
}

/* With `fields` NULL, the header. */
static void add_table_line(struct events_view *view, struct report *report, struct bytes *fields)
{
    const struct string_list *columns = &report->schema->examples.columns;
    for (size_t i = 0; i < columns->count; i++) {
        size_t width = fit_cell(view, i, fields ? example_take_field(fields) : columns->items[i]);
        buffer_add(report->out, buffer_bytes(&view->cell));
        if (i + 1 < columns->count) {
            cells_add_padding(report->out, width, view->widths[i]);
            cells_add_padding(report->out, 0, COLUMN_GAP);
        }
    }
    buffer_add_byte(report->out, '\n');
    report->out->failed |= view->cell.failed;
}

static void add_table_row(struct events_view *view, struct report *report, struct bytes fields)
{
    struct bytes first = fields;
    for (size_t i = 0; view->count == 0 && i < report->schema->examples.columns.count; i++)
        (void)fit_cell(view, i, example_take_field(&first));
    if (view->count == 0)
        add_table_line(view, report, NULL);
    add_table_line(view, report, &fields);
}

/* ---- Lines ---- */

/* An example, or one of its neighbours. */
struct shown_event {
    const struct origin *origin;
    struct position position;
    struct bytes text;
    int level;
    bool is_neighbour;
};

static void add_source(struct report *report, const struct shown_event *event, int level)
{
    struct buffer *out = report->out;
    char mark = event->is_neighbour ? '-' : ':';
    buffer_add_text(out, report->style.has_colours ? highlight_of_level(level) : "");
    origin_add_name(out, event->origin);
    if (!report->heading->query->events.examples.tails) {
        buffer_printf(out, event->position.line ? "%c" : "%cbyte ", mark);
        buffer_add_number(out, event->position.line ? event->position.line : event->position.offset);
    }
    buffer_printf(out, "%c%s ", mark, report->style.has_colours ? HIGHLIGHT_END : "");
}

/* Later lines are indented, so that none can pass for the start of another event. A level that no word names,
 * such as a number, colours the source. */
static void add_sourced(struct events_view *view, struct report *report, const struct shown_event *event)
{
    struct buffer *out = report->out;
    struct bytes rest = event->text, line = {0};
    (void)text_take_line(&rest, &line);
    struct bytes level_word =
        report->style.has_colours ? highlight_find_level(line, event->level) : (struct bytes){0};
    add_source(report, event, level_word.size > 0 ? -1 : event->level);
    for (;; (void)text_take_line(&rest, &line), level_word.size = 0) {
        if (report->style.has_colours && !event->is_neighbour)
            highlight_add_line(out, &view->highlighter, line, level_word, event->level);
        else
            text_add_escaped(out, line);
        if (!rest.data)
            return;
        buffer_add_text(out, "\n" INDENT);
        while (bytes_take_prefix(&rest, "\t"))
            buffer_add_text(out, INDENT);
    }
}

/* Events that are all that goes to a pipe or a file stay as their logs have them. */
static void add_event(struct events_view *view, struct report *report, const struct shown_event *event,
                      bool is_cut)
{
    if (report->style.is_terminal || report->schema->measure_count > 0)
        add_sourced(view, report, event);
    else
        text_add_escaped_lines(report->out, event->text);
    if (is_cut)
        buffer_add_text(report->out, " ...");
    buffer_add_byte(report->out, '\n');
    if (report->schema->examples.context == 0)
        return;
    view->shown_offset = event->position.offset;
    view->next = position_at(event->position.offset + event->text.size + 1, event->position.line + 1);
    for (size_t i = 0; i < event->text.size; i++)
        view->next.line += event->text.data[i] == '\n';
}

/* ---- Context. Offsets only tell events apart, since a container's two streams may come out of order. ----
 */

static void add_neighbours(struct events_view *view, struct report *report, struct bytes list)
{
    for (struct neighbour neighbour; neighbour_take(&list, view->position, &neighbour);) {
        add_event(view, report,
                  &(struct shown_event){&view->origin, neighbour.position, neighbour.text, -1, true}, false);
    }
}

/* The neighbours of `example` before and after one of them. */
struct parted_list {
    bool is_found;
    struct bytes earlier, later;
};

static struct parted_list part_at(struct bytes list, struct position example, uint64_t offset)
{
    struct bytes rest = list, earlier = {list.data, 0};
    for (struct neighbour neighbour; neighbour_take(&rest, example, &neighbour);) {
        if (neighbour.position.offset == offset)
            return (struct parted_list){true, earlier, rest};
        earlier.size = list.size - rest.size;
    }
    return (struct parted_list){false, list, list};
}

static bool is_same_text(struct bytes a, struct bytes b)
{
    return a.data && b.data ? bytes_equal(a, b) : a.data == b.data;
}

static bool is_same_content(const struct origin *a, const struct origin *b)
{
    return is_same_text(a->server, b->server) && is_same_text(a->path, b->path) &&
           is_same_text(a->member, b->member);
}

/* Whether its first neighbour is the next event after the last that was shown. */
static bool follows_on(const struct events_view *view, const struct example *example)
{
    struct bytes before = example->before;
    struct neighbour first;
    return neighbour_take(&before, example->position, &first) &&
           (first.position.line ? first.position.line == view->next.line
                                : first.position.offset == view->next.offset);
}

/* As grep does, it shows no event twice in a row of them, and parts the rows with two dashes. */
static void add_before(struct events_view *view, struct report *report, const struct example *example)
{
    bool is_near = view->count > 0 && is_same_content(&view->origin, &example->origin);
    struct parted_list after =
        part_at(buffer_bytes(&view->after), view->position, is_near ? example->position.offset : UINT64_MAX);
    add_neighbours(view, report, after.earlier);
    struct parted_list before =
        part_at(example->before, example->position, is_near ? view->shown_offset : UINT64_MAX);
    if (view->count > 0 && !before.is_found && !(is_near && follows_on(view, example)))
        buffer_add_text(report->out, "--\n");
    buffer_truncate(&view->after, 0);
    buffer_add(&view->after, example->after);
    view->position = example->position;
    report->out->failed |= view->after.failed || (!is_near && !origin_copy(&view->origin, &example->origin));
    add_neighbours(view, report, before.later);
}

void events_view_add(struct events_view *view, struct report *report, const struct example *example)
{
    const struct example_rules *rules = &report->schema->examples;
    if (view->count == 0 && report->style.has_colours)
        highlighter_init(&view->highlighter, report->heading->query);
    if (rules->columns.count > 0) {
        add_table_row(view, report, example->fields);
    } else {
        if (rules->context > 0)
            add_before(view, report, example);
        add_event(view, report,
                  &(struct shown_event){&example->origin, example->position, example->text,
                                        .level = example->level},
                  example->is_cut);
    }
    view->count++;
}

void events_view_end(struct events_view *view, struct report *report)
{
    add_neighbours(view, report, buffer_bytes(&view->after));
    buffer_truncate(&view->after, 0);
}
