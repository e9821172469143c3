/* show_events [OPTION]... FILE [FIELD]...: writes the file's profile and then each event as a line of JSON,
 * with the bytes of each text as Latin-1 so that none is lost.
 *
 *     -l LAYOUT, -f LOG_FORMAT, -T TIME_FIELD     as for a query
 *     -t    read times                            -a    list all of each event's fields
 *     -b N  blocks of N lines                     -s N  spans of N lines, where the layout allows them
 *     -m N  the longest event                     -k    use the scalar kernels
 *     -K TIER   use the kernels of that tier      -A    as -a, but no objects, as for facets
 *
 * Each block is an allocation of its own, so that a sanitizer sees a read past it. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "server/layouts/catalog.h"
#include "server/layouts/layout.h"

static struct layout_options options;
static size_t field_count, block_lines = SIZE_MAX, span_lines = SIZE_MAX;
static uint64_t max_event_bytes = GIB;
static enum kernel_tier tier;
static unsigned listed_extras = LIST_OBJECTS | LIST_SLOW_FIELDS;
static struct buffer content, out;

static void add_string(struct bytes text)
{
    buffer_add_text(&out, text.data ? "\"" : "null");
    for (size_t i = 0; text.data && i < text.size; i++) {
        uint8_t byte = text.data[i];
        if (byte < ' ' || byte > '~' || byte == '"' || byte == '\\')
            buffer_printf(&out, "\\u%04x", byte);
        else
            buffer_add_byte(&out, byte);
    }
    buffer_add_text(&out, text.data ? "\"" : "");
}

static void add_field(size_t place, struct bytes name, struct bytes value)
{
    buffer_add_text(&out, place > 0 ? ",[" : "[");
    add_string(name);
    buffer_add_byte(&out, ',');
    add_string(value);
    buffer_add_byte(&out, ']');
}

static void show_event(struct layout_reader *reader, const struct event_batch *batch, size_t i)
{
    const struct event *event = &batch->events[i];
    buffer_printf(&out, "{\"offset\":%" PRIu64 ",\"line\":%" PRIu64 ",\"fit\":%d,\"values\":[", event->offset,
                  event->line, batch->fits[i]);
    for (size_t field = 0; field < field_count; field++) {
        buffer_add_text(&out, field > 0 ? "," : "");
        add_string(batch->values[field][i]);
    }
    buffer_add_text(&out, "],\"text\":");
    add_string(event->text);
    if (options.reads_times && batch->time_readings[i] >= TIME_READ)
        buffer_printf(&out, ",\"time\":%" PRId64, batch->times_ns[i]);
    if (options.lists_fields) {
        size_t count = 0;
        buffer_add_text(&out, ",\"fields\":[");
        struct listed_fields listed = layout_list_fields(reader, i, listed_extras);
        for (size_t j = 0; j < listed.count; j++) {
            if (listed.items[j].value.data)
                add_field(count++, listed.items[j].name, listed.items[j].value);
        }
        buffer_add_byte(&out, ']');
    }
    buffer_add_text(&out, "}\n");
}

/* Advances `block` by that many lines. */
static void feed(struct layout_reader *reader, struct block *block, size_t lines)
{
    struct bytes rest = bytes_after(buffer_bytes(&content), block->offset);
    size_t size = 0, line_count = 0;
    for (; size < rest.size && line_count < lines; line_count++) {
        const uint8_t *newline = memchr(rest.data + size, '\n', rest.size - size);
        size = newline ? (size_t)(newline + 1 - rest.data) : rest.size;
    }
    uint8_t *copy = malloc(size + (size == 0));
    if (!copy)
        exit(1);
    if (size > 0)
        memcpy(copy, rest.data, size);
    block->rest = (struct bytes){copy, size};
    block->last = size == rest.size;
    for (const struct event_batch *batch; (batch = layout_split(reader, block));) {
        layout_extract(reader, NULL, 0);
        for (size_t i = 0; i < batch->count; i++)
            show_event(reader, batch, i);
    }
    free(copy);
}

/* False if a seam did not hold. */
static bool show_spans(struct layout_reader *reader, const struct layout_profile *profile, size_t lines)
{
    struct block block = {.line = 1};
    do {
        layout_begin(reader, profile, block.offset == 0);
        for (size_t left = lines, step; left > 0 && !block.last; left -= step) {
            step = left < block_lines ? left : block_lines;
            feed(reader, &block, step);
        }
        if (!block.last && profile->traits.cut == LAYOUT_CUT_CHECKED && !layout_seam_holds(reader))
            return false;
        struct block overrun = block;
        overrun.role = BLOCK_OVERRUN;
        while (!overrun.last && layout_in_event(reader))
            feed(reader, &overrun, block_lines);
        if (layout_failed(reader))
            exit(1);
        if (layout_was_misled(reader))
            return false;
    } while (!block.last);
    return true;
}

static enum kernel_tier tier_named(const char *name)
{
    for (enum kernel_tier each = KERNEL_AUTO; each < KERNEL_TIER_END; each++)
        if (strcmp(name, kernel_tier_name(each)) == 0)
            return each;
    exit(2);
}

static void read_options(int argc, char **argv)
{
    for (int letter; (letter = getopt(argc, argv, "+l:f:T:tab:s:m:kK:A")) != -1;) {
        options.layout = letter == 'l' ? optarg : options.layout;
        options.log_format = letter == 'f' ? optarg : options.log_format;
        options.time_field = letter == 'T' ? optarg : options.time_field;
        options.reads_times |= letter == 't';
        options.lists_fields |= letter == 'a' || letter == 'A';
        listed_extras = letter == 'A' ? 0 : listed_extras;
        block_lines = letter == 'b' ? strtoul(optarg, NULL, 10) : block_lines;
        span_lines = letter == 's' ? strtoul(optarg, NULL, 10) : span_lines;
        max_event_bytes = letter == 'm' ? strtoul(optarg, NULL, 10) : max_event_bytes;
        tier = letter == 'k' ? KERNEL_SCALAR : letter == 'K' ? tier_named(optarg) : tier;
        if (letter == '?')
            exit(2);
    }
}

static bool read_content(const char *path)
{
    FILE *file = fopen(path, "rb");
    if (!file)
        return false;
    uint8_t chunk[4096];
    for (size_t size; (size = fread(chunk, 1, sizeof chunk, file)) > 0;)
        buffer_add(&content, (struct bytes){chunk, size});
    return fclose(file) == 0 && !content.failed;
}

static bool show_content(const struct layout_plan *plan, const char *path)
{
    /* 2026-06-01T00:00:00Z */
    struct time_rules rules = {.zone = zone_utc(), .modified_s = 1780272000};
    struct layout_profile *profile =
        layout_profile_new(plan, buffer_bytes(&content), true, bytes_of(path), &rules);
    struct layout_reader *reader = layout_reader_new(plan, max_event_bytes);
    bool is_ready = profile && reader;
    if (is_ready) {
        bool in_order = profile->traits.cut == LAYOUT_CUT_NEVER || !show_spans(reader, profile, span_lines);
        if (in_order) {
            buffer_truncate(&out, 0);
            show_spans(reader, profile, SIZE_MAX);
        }
        printf("{\"layout\":\"%s\",\"in_order\":%d,\"decimal_comma\":%d}\n%s", profile->traits.name, in_order,
               profile->traits.decimal_comma, buffer_text(&out));
    }
    layout_reader_free(reader);
    layout_profile_free(profile);
    return is_ready && !out.failed;
}

int main(int argc, char **argv)
{
    read_options(argc, argv);
    struct kernels kernels;
    struct bytes names[LAYOUT_MAX_FIELDS + 1];
    struct error error;
    if (optind == argc || !read_content(argv[optind]) || !kernels_select(&kernels, tier))
        return 2;
    for (int i = optind + 1; i < argc && field_count < LENGTH_OF(names); i++)
        names[field_count++] = bytes_of(argv[i]);
    struct layout_catalog *catalog = catalog_new(&(struct string_list){0}, &error);
    options.catalog = catalog;
    struct layout_plan *plan =
        catalog ? layout_plan_new(&options, names, field_count, &kernels, &error) : NULL;
    if (!plan)
        fprintf(stderr, "%s\n", error.text);
    bool is_shown = plan && show_content(plan, argv[optind]);
    layout_plan_free(plan);
    catalog_free(catalog);
    buffer_fini(&content);
    buffer_fini(&out);
    return is_shown ? 0 : 1;
}
