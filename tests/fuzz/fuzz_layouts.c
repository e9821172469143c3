/* Any content, in the layout that its sample tells or a forced one, gives the same events and values whether
 * it comes whole, or in spans of single lines to the scalar kernels. A line with nothing readable after it
 * cannot take a scanner's quick way, so that is compared with the general one too. What a prefilter promises
 * holds. */
#include "server/events/layouts/layout.h"
#include "tests/fuzz/require.h"

#define MAX_EVENT_BYTES 700

static const char *const layouts[] = {"auto", "json", "logfmt",    "access", "syslog",
                                      "w3c",  "csv",  "container", "text",   "lines"};
/* A query gets those whose bit is set in a setting. */
static const char *const fields[][4] = {
    {"a", "a.b", "k", "level"},
    {"status", "bytes", "method", "path"},
    {"client", "user", "host", "url"},
    {"agent", "referer", "rt", "args"},
    {"message", "program", "pid", "stream"},
    {"_level", "_level", "k", "b"},
    {"_template", "1", "3", "request_time"},
};

struct trial {
    struct layout_options options;
    struct bytes names[sizeof fields / sizeof fields[0][0]];
    size_t name_count;
    struct bytes content, path;
    bool lists;
};

struct run {
    const struct trial *trial;
    struct layout_profile *profile;
    struct layout_reader *reader;
    struct buffer transcript;
};

static void record(struct buffer *transcript, struct bytes text)
{
    buffer_add_number(transcript, text.data ? text.size + 1 : 0);
    buffer_add(transcript, text);
}

static void on_field(void *transcript, struct bytes name, struct bytes value)
{
    record(transcript, name);
    record(transcript, value);
}

static void require_prefilter(const struct run *run, size_t field, struct bytes value, struct bytes lines)
{
    struct layout_prefilter prefilter = layout_prefilter(run->profile, field, value);
    bool passes = prefilter.literal.size == 0 ||
                  memmem(lines.data, lines.size, prefilter.literal.data, prefilter.literal.size);
    for (const char *escape = prefilter.escapes; *escape && !passes; escape++)
        passes = memchr(lines.data, *escape, lines.size) != NULL;
    REQUIRE(passes);
}

static void record_event(struct run *run, const struct event_batch *batch, size_t i)
{
    const struct event *event = &batch->events[i];
    bool has_time = run->trial->options.reads_times && batch->time_readings[i] >= TIME_READ;
    uint64_t numbers[] = {event->offset, event->line, batch->fits[i],
                          has_time ? (uint64_t)batch->times_ns[i] : 0};
    buffer_add(&run->transcript, (struct bytes){(const uint8_t *)numbers, sizeof numbers});
    record(&run->transcript, event->lines);
    record(&run->transcript, event->text);
    for (size_t field = 0; field < run->trial->name_count; field++) {
        record(&run->transcript, batch->values[field][i]);
        require_prefilter(run, field, batch->values[field][i], event->lines);
    }
    if (run->trial->lists)
        layout_list_fields(run->reader, i, on_field, &run->transcript);
}

static void feed(struct run *run, struct block *block, bool one_line)
{
    struct bytes rest = bytes_after(run->trial->content, block->offset);
    const uint8_t *newline = one_line && rest.size > 0 ? memchr(rest.data, '\n', rest.size) : NULL;
    struct bytes copy = isolate(newline ? bytes_first(rest, (size_t)(newline + 1 - rest.data)) : rest);
    block->rest = copy;
    block->last = copy.size == rest.size;
    for (const struct event_batch *batch; (batch = layout_split(run->reader, block));) {
        layout_extract(run->reader, NULL, 0);
        for (size_t i = 0; i < batch->count; i++)
            record_event(run, batch, i);
    }
    REQUIRE(block->rest.size == 0 && !layout_failed(run->reader));
    free((void *)copy.data);
}

/* A span goes on for as long as the layout cannot be cut. */
static void read_in_spans(struct run *run)
{
    enum layout_cut cut = run->profile->traits.cut;
    for (struct block block = {0}; !block.last;) {
        layout_begin(run->reader, run->profile, block.offset == 0);
        do
            feed(run, &block, true);
        while (!block.last &&
               (cut == LAYOUT_CUT_NEVER || (cut == LAYOUT_CUT_CHECKED && !layout_seam_holds(run->reader))));
        struct block overrun = block;
        overrun.role = BLOCK_OVERRUN;
        while (!overrun.last && layout_in_event(run->reader))
            feed(run, &overrun, true);
    }
}

static struct buffer transcript_of(const struct trial *trial, bool is_whole)
{
    struct kernels kernels;
    struct error error;
    struct run run = {.trial = trial};
    struct time_rules rules = {.zone = zone_utc(), .modified_s = 1780272000};
    REQUIRE(kernels_select(&kernels, is_whole ? KERNEL_AUTO : KERNEL_SCALAR));
    struct layout_plan *plan =
        layout_plan_new(&trial->options, trial->names, trial->name_count, &kernels, &error);
    if (!plan) {
        require_safe_message(&error);
        return run.transcript;
    }
    REQUIRE(run.profile = layout_profile_new(plan, trial->content, true, trial->path, &rules));
    REQUIRE(run.reader = layout_reader_new(plan, MAX_EVENT_BYTES));
    if (is_whole) {
        layout_begin(run.reader, run.profile, true);
        feed(&run, &(struct block){0}, false);
    } else {
        read_in_spans(&run);
    }
    layout_reader_free(run.reader);
    layout_profile_free(run.profile);
    layout_plan_free(plan);
    return run.transcript;
}

/* The settings are the layout, the fields and the rest. After the last layout comes a log format, which is
 * then the input's first line. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bytes input = {data, size};
    size_t layout = take_setting(&input) % (LENGTH_OF(layouts) + 1);
    unsigned wanted = take_setting(&input), rest = take_setting(&input);
    struct trial trial = {
        .options.reads_times = rest & 1, .lists = rest & 2, .path = bytes_of(rest & 4 ? "a.csv" : "")};
    trial.options.time_field = rest & 8 ? (rest & 16 ? "2" : "a") : NULL;
    for (size_t i = 0; i < LENGTH_OF(trial.names); i++)
        if (wanted >> i / 4 & 1)
            trial.names[trial.name_count++] = bytes_of(fields[i / 4][i % 4]);
    struct buffer format = {0};
    for (uint8_t byte;
         layout == LENGTH_OF(layouts) && input.size > 0 && (byte = take_setting(&input)) != '\n';)
        buffer_add_byte(&format, byte);
    if (layout == LENGTH_OF(layouts))
        trial.options.log_format = buffer_text(&format);
    else
        trial.options.layout = layouts[layout];
    trial.content = input;

    struct buffer whole = transcript_of(&trial, true), cut = transcript_of(&trial, false);
    REQUIRE(bytes_equal(buffer_bytes(&whole), buffer_bytes(&cut)));
    buffer_fini(&whole);
    buffer_fini(&cut);
    buffer_fini(&format);
    return 0;
}
