/* The result of --fields for people: a block for each file, with its fields in the order of their names. Runs
 * on the thread that holds the report. */
#include "server/views/text_report.h"

#include <stdlib.h>

#include "server/result/sinks/field_list.h"

#define MAX_NAME_WIDTH 40 /* a longer name only pushes its own line to the right */
#define MIN_EXAMPLES_WIDTH 20

/* The keys are the table's own, since none of them is a time. */
struct shown_field {
    struct bytes keys[FIELD_LIST_KEY_COUNT];
    uint64_t event_count;
};

static int compare_fields(const void *left, const void *right)
{
    const struct shown_field *a = left, *b = right;
    int order = 0;
    for (size_t i = 0; order == 0 && i < FIELD_LIST_KEY_COUNT; i++)
        order = bytes_compare(a->keys[i], b->keys[i]);
    return order;
}

/* Valid until the next call. */
static struct bytes escaped(struct text_report *text, struct bytes key)
{
    buffer_truncate(&text->scratch, 0);
    text_add_escaped(&text->scratch, key);
    text->base.out->failed |= text->scratch.failed;
    return buffer_bytes(&text->scratch);
}

static void add_heading(struct buffer *out, const struct shown_field *field)
{
    text_add_escaped(out, field->keys[FIELD_LIST_FILE]);
    buffer_add_text(out, "\n  layout: ");
    text_add_escaped(out, field->keys[FIELD_LIST_LAYOUT]);
    buffer_add_text(out, "\n  times:  ");
    text_add_escaped(out, field->keys[FIELD_LIST_TIMES]);
    buffer_add_text(out, field->keys[FIELD_LIST_FIELD].data ? "\n  fields:\n" : "\n  fields: none\n");
}

static void add_field(struct text_report *text, const struct shown_field *field, size_t name_width)
{
    struct buffer *out = text->base.out;
    size_t indent = 2 * TEXT_GAP, used = indent + name_width + TEXT_GAP, screen = text_screen_width(text);
    struct bytes name = escaped(text, field->keys[FIELD_LIST_FIELD]);
    cells_add_padding(out, 0, indent);
    buffer_add(out, name);
    cells_add_padding(out, cells_width(name), name_width);
    cells_add_padding(out, 0, TEXT_GAP);
    struct bytes examples = escaped(text, field->keys[FIELD_LIST_EXAMPLES]);
    if (text->base.style.is_terminal)
        cells_add_cut(out, examples, screen > used + MIN_EXAMPLES_WIDTH ? screen - used : MIN_EXAMPLES_WIDTH);
    else
        buffer_add(out, examples);
    buffer_add_byte(out, '\n');
}

static bool is_same_content(const struct shown_field *a, const struct shown_field *b)
{
    return bytes_equal(a->keys[FIELD_LIST_FILE], b->keys[FIELD_LIST_FILE]) &&
           bytes_equal(a->keys[FIELD_LIST_LAYOUT], b->keys[FIELD_LIST_LAYOUT]);
}

/* Whether the first field is a JSON object in all its events, as a key of it among the others shows. */
static bool is_listed_by_keys(const struct shown_field *fields, size_t count)
{
    struct bytes name = fields->keys[FIELD_LIST_FIELD];
    if (!bytes_start_with(fields->keys[FIELD_LIST_EXAMPLES], bytes_of("{\"")))
        return false;
    for (size_t i = 1; i < count && is_same_content(fields, &fields[i]); i++) {
        struct bytes other = fields[i].keys[FIELD_LIST_FIELD];
        if (!bytes_start_with(other, name))
            break;
        if (other.size > name.size && other.data[name.size] == '.' &&
            fields[i].event_count == fields->event_count)
            return true;
    }
    return false;
}

/* Their examples would only repeat those of their keys. `fields` are in order. Returns how many are left. */
static size_t drop_objects(struct shown_field *fields, size_t count)
{
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (!is_listed_by_keys(fields + i, count - i))
            fields[kept++] = fields[i];
    }
    return kept;
}

/* Returns how many of the fields were the first one's content's. */
static size_t add_content(struct text_report *text, const struct shown_field *fields, size_t available)
{
    size_t count = 0, name_width = 0;
    for (; count < available && is_same_content(fields, &fields[count]); count++) {
        size_t width = cells_width(escaped(text, fields[count].keys[FIELD_LIST_FIELD]));
        name_width = width > name_width && width <= MAX_NAME_WIDTH ? width : name_width;
    }
    add_heading(text->base.out, fields);
    for (size_t i = 0; i < count; i++) {
        if (fields[i].keys[FIELD_LIST_FIELD].data)
            add_field(text, &fields[i], name_width);
    }
    buffer_add_byte(text->base.out, '\n');
    return count;
}

static void write_end(struct report *report, const struct summary *summary)
{
    struct buffer room = {0};
    struct shown_field *fields = (void *)buffer_reserve(&room, summary->table->row_count * sizeof *fields);
    report->out->failed |= !fields;
    if (!fields)
        return;
    size_t count = 0;
    struct table_cursor cursor;
    table_cursor_init(&cursor, summary->table, false);
    for (const struct table_row *row; (row = table_next(&cursor)); count++) {
        fields[count] = (struct shown_field){.event_count = values_get(row->values, report->schema, 0).count};
        memcpy(fields[count].keys, row->keys, sizeof fields->keys);
    }
    qsort(fields, count, sizeof *fields, compare_fields);
    size_t shown = drop_objects(fields, count);
    for (size_t done = 0; done < shown && report_drain(report);)
        done += add_content((struct text_report *)report, fields + done, shown - done);
    if (shown < count)
        buffer_add_text(report->out, "An object is listed by its keys, as in a.b. The object a is a field "
                                     "too, with its JSON as its value.\n");
    buffer_add_text(report->out,
                    count > 0 ? "Every file also has columns (1, 2, ...), _file, _template and the named "
                                "groups of a query's regexes.\n"
                              : "No file has any events.\n");
    buffer_fini(&room);
}

const struct report_writer text_fields_writer = {
    .size = sizeof(struct text_report),
    .add_label = text_add_escaped,
    .begin = text_begin,
    .end = write_end,
    .fini = text_fini,
};
