/* Reads each example as a small file, once for each field that is expected of it. Any thread. */
#include "server/layouts/example_check.h"

#include "proto/time/time_text.h"
#include "server/layouts/layout.h"
#include "server/layouts/syntax/escapes.h"
#include "server/layouts/template.h"

#define YEAR_OF_EXAMPLES 2026
#define BETWEEN_VALUES " | "

struct small_file {
    const struct layout_catalog *catalog;
    struct bytes layout;
    struct buffer text;
    size_t column; /* in which its lines start, or 0 once it has been followed by an `expect` */
};

static bool is_named(struct bytes field, const char *name)
{
    return bytes_equal(field, bytes_of(name));
}

static void add_value(struct buffer *values, const struct event_batch *batch, size_t event,
                      struct bytes field)
{
    struct time_text time;
    struct text_arena arena = {0};
    struct bytes value = batch->values[0][event];
    if (is_named(field, "_template"))
        value = template_of(&arena, value, batch->events[event].text);
    if (is_named(field, "_time")) {
        bool is_read = batch->time_readings[event] >= TIME_READ;
        time = time_text_of(is_read ? batch->times_ns[event] : 0, zone_utc());
        value = is_read ? bytes_of(time.text) : (struct bytes){0};
    }
    buffer_add_text(values, BETWEEN_VALUES);
    buffer_add(values, value.data ? value : bytes_of("(none)"));
    text_arena_fini(&arena);
}

static bool read_events(const struct small_file *example, const struct layout_plan *plan, struct bytes field,
                        struct buffer *values, struct error *error)
{
    const struct time_rules rules = {.zone = zone_utc(), .year = YEAR_OF_EXAMPLES};
    struct block block = {.rest = buffer_bytes(&example->text), .last = true};
    struct layout_profile *profile = layout_profile_new(plan, block.rest, true, bytes_of(""), &rules);
    struct layout_reader *reader = profile ? layout_reader_new(plan, DESCRIPTION_MAX_BYTES) : NULL;
    bool good = reader ? bytes_equal(bytes_of(profile->traits.name), example->layout) ||
                             error_set(error, "the example is read as %s", profile->traits.name)
                       : error_no_memory(error);
    if (good)
        layout_begin(reader, profile, true);
    for (const struct event_batch *batch; good && (batch = layout_split(reader, &block));) {
        layout_extract(reader, NULL, 0);
        for (size_t i = 0; good && i < batch->count; i++) {
            add_value(values, batch, i, field);
            good = batch->fits[i] == EVENT_FITS ||
                   error_set(error, "'%s' does not fit", excerpt_of(batch->events[i].text).text);
        }
    }
    good = good && (!(layout_failed(reader) || values->failed) || error_no_memory(error));
    layout_reader_free(reader);
    layout_profile_free(profile);
    return good;
}

static bool check_field(const struct small_file *example, struct bytes expectation, struct error *error)
{
    struct text_arena arena = {0};
    struct buffer values = {0};
    struct kernels kernels;
    (void)kernels_select(&kernels, KERNEL_SCALAR);
    struct bytes field = take_word(&expectation);
    struct bytes expected = decode_log_escapes(&arena, without_blanks(expectation));
    struct bytes wanted = is_named(field, "_template") ? bytes_of(LAYOUT_MESSAGE_FIELD) : field;
    struct layout_options options = {.catalog = example->catalog, .reads_times = is_named(field, "_time")};
    struct layout_plan *plan = layout_plan_new(&options, &wanted, 1, &kernels, error);
    bool good = plan && read_events(example, plan, field, &values, error);
    struct bytes found = buffer_bytes(&values);
    (void)bytes_take_prefix(&found, BETWEEN_VALUES);
    good = good && (bytes_equal(found, expected) ||
                    error_set(error, "%s is '%s'", excerpt_of(field).text, excerpt_of(found).text));
    layout_plan_free(plan);
    buffer_fini(&values);
    text_arena_fini(&arena);
    return good;
}

static void add_example_line(struct small_file *example, struct bytes line, struct bytes after_directive)
{
    if (example->column == 0) {
        example->column = (size_t)(without_blanks(after_directive).data - line.data);
        buffer_truncate(&example->text, 0);
    }
    buffer_add(&example->text, bytes_after(line, bytes_first(line, example->column).size));
    buffer_add_byte(&example->text, '\n');
}

static bool check_text(struct small_file *example, struct bytes text, struct buffer *report)
{
    size_t checked = 0;
    for (size_t number = 1; text.size > 0; number++) {
        struct bytes line = take_line(&text), rest = line, directive = take_word(&rest);
        struct error error;
        if (equal_in_any_case(directive, bytes_of("example")))
            add_example_line(example, line, rest);
        if (!equal_in_any_case(directive, bytes_of("expect")))
            continue;
        example->column = 0;
        checked++;
        if (!check_field(example, rest, &error)) {
            buffer_printf(report, "line %zu: %s\n", number, error.text);
            return false;
        }
    }
    buffer_printf(report, checked > 0 ? "ok, %zu expect line%s\n" : "it has %zu expect line%s\n", checked,
                  checked == 1 ? "" : "s");
    return checked > 0;
}

bool examples_check(const struct layout_catalog *catalog, struct buffer *report)
{
    bool all_hold = catalog->paths.count > 0;
    if (!all_hold)
        buffer_add_text(report, "no " DESCRIPTION_ENDING " file was found\n");
    for (size_t i = 0; i < catalog->paths.count; i++) {
        struct small_file example = {.catalog = catalog, .layout = catalog->descriptions[i]->name};
        text_add_escaped(report, catalog->paths.items[i]);
        buffer_add_text(report, ": ");
        all_hold &= check_text(&example, catalog->descriptions[i]->source, report);
        report->failed |= example.text.failed;
        buffer_fini(&example.text);
    }
    return all_hold;
}
