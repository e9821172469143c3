/* What the targets that read logs share. A content gives the same events, values and remarks whether it comes
 * whole, or in short spans and blocks to the scalar kernels. A line with nothing readable after it cannot
 * take a scanner's quick way, so that is compared with the general one too. What a prefilter promises holds.
 */
#ifndef HAYRAKE_TESTS_FUZZ_READINGS_H
#define HAYRAKE_TESTS_FUZZ_READINGS_H

#include "server/layouts/layout.h"
#include "tests/fuzz/require.h"

#define MAX_EVENT_BYTES 700

struct trial {
    struct layout_options options;
    struct bytes names[LAYOUT_MAX_FIELDS];
    size_t name_count;
    struct bytes content, path;
    bool samples_half; /* so that the rest may hold what the profile did not foresee */
    bool jumps;        /* a span is ended with no overrun where the next line starts an event */
    size_t block_lines, span_blocks, piece_bytes;
};

struct reading {
    const struct trial *trial;
    struct layout_profile *profile;
    struct layout_reader *reader;
    struct buffer transcript;
    struct buffer entries; /* a struct entry for each event */
    struct remark_count remarks[REMARK_END];
    bool was_misled;
};

struct entry {
    uint64_t offset;    /* of the event */
    size_t start, size; /* in the transcript */
};

/* Takes two settings: one for the query, and one for the cuts. */
static inline struct trial take_trial(struct bytes *input)
{
    unsigned query = take_setting(input), cuts = take_setting(input);
    return (struct trial){.options = {.reads_times = query & 1,
                                      .lists_fields = query & 2,
                                      .time_field = query & 8 ? (query & 16 ? "2" : "a") : NULL,
                                      .level_scale = query & 32 ? "python" : NULL},
                          .path = bytes_of(query & 4 ? "a.csv" : ""),
                          .samples_half = query & 64,
                          .jumps = query & 128,
                          .block_lines = 1 + cuts % 4,
                          .span_blocks = 1 + cuts / 4 % 4,
                          .piece_bytes = 1 + cuts};
}

static inline void add_name(struct trial *trial, struct bytes name)
{
    if (name.size > 0 && trial->name_count < LENGTH_OF(trial->names))
        trial->names[trial->name_count++] = name;
}

static inline void record(struct buffer *transcript, struct bytes text)
{
    buffer_add_number(transcript, text.data ? text.size + 1 : 0);
    buffer_add(transcript, text);
}

static inline void record_fields(struct buffer *transcript, struct listed_fields listed)
{
    for (size_t i = 0; i < listed.count; i++) {
        record(transcript, listed.items[i].name);
        record(transcript, listed.items[i].value);
    }
}

/* A condition may ask for any part of the value, so those beside the literal are tried too. */
static inline void require_prefilter(const struct reading *reading, size_t field, struct bytes value,
                                     struct bytes lines)
{
    struct layout_prefilter prefilter = layout_prefilter(reading->profile, field, value);
    struct bytes literal = prefilter.literal;
    if (literal.size == 0)
        return;
    for (const char *escape = prefilter.escapes; *escape; escape++)
        if (memchr(lines.data, *escape, lines.size))
            return;
    REQUIRE(memmem(lines.data, lines.size, literal.data, literal.size));
    size_t before = (size_t)(literal.data - value.data);
    require_prefilter(reading, field, bytes_first(value, before), lines);
    require_prefilter(reading, field, bytes_after(value, before + literal.size), lines);
}

static inline void record_event(struct reading *reading, const struct event_batch *batch, size_t i)
{
    const struct trial *trial = reading->trial;
    const struct event *event = &batch->events[i];
    struct buffer *transcript = &reading->transcript;
    struct entry entry = {.offset = event->offset, .start = transcript->size};
    unsigned time_reading = trial->options.reads_times ? batch->time_readings[i] : TIME_ABSENT;
    uint64_t time_ns = time_reading >= TIME_READ ? (uint64_t)batch->times_ns[i] : 0;
    uint64_t numbers[] = {event->offset,     event->line,  batch->fits[i],
                          batch->remarks[i], time_reading, time_ns};
    buffer_add(transcript, (struct bytes){(const uint8_t *)numbers, sizeof numbers});
    record(transcript, event->lines);
    record(transcript, event->text);
    for (size_t field = 0; field < trial->name_count; field++) {
        record(transcript, batch->values[field][i]);
        require_prefilter(reading, field, batch->values[field][i], event->lines);
    }
    if (trial->options.lists_fields) {
        record_fields(transcript, layout_list_fields(reading->reader, i, LIST_OBJECTS | LIST_SLOW_FIELDS));
        record_fields(transcript, layout_list_fields(reading->reader, i, LIST_TEMPLATE));
    }
    entry.size = transcript->size - entry.start;
    buffer_add(&reading->entries, (struct bytes){(const uint8_t *)&entry, sizeof entry});
}

/* Reads `text`, which lies at the block's offset. */
static inline void feed(struct reading *reading, struct block *block, struct bytes text, bool is_last)
{
    struct bytes copy = isolate(text);
    uint64_t end = block->offset + text.size;
    block->rest = copy;
    block->last = is_last;
    for (const struct event_batch *batch; (batch = layout_split(reading->reader, block));) {
        layout_extract(reading->reader, NULL, 0);
        for (size_t i = 0; i < batch->count; i++)
            record_event(reading, batch, i);
    }
    REQUIRE(block->rest.size == 0 && block->offset == end && !layout_failed(reading->reader));
    free((void *)copy.data);
}

static inline struct bytes first_lines(struct bytes text, size_t count)
{
    size_t size = 0;
    while (size < text.size && count > 0)
        count -= text.data[size++] == '\n';
    return bytes_first(text, size);
}

static inline void feed_next(struct reading *reading, struct block *block)
{
    const struct trial *trial = reading->trial;
    struct bytes rest = bytes_after(trial->content, block->offset);
    struct bytes text = reading->profile->traits.takes_pieces ? bytes_first(rest, trial->piece_bytes)
                                                              : first_lines(rest, trial->block_lines);
    feed(reading, block, text, text.size == rest.size);
}

static inline void end_span(struct reading *reading)
{
    const struct remark_count *remarks = layout_remarks(reading->reader);
    for (size_t i = 0; i < REMARK_END; i++) {
        if (reading->remarks[i].count == 0)
            reading->remarks[i] = remarks[i];
        else
            reading->remarks[i].count += remarks[i].count;
    }
    reading->was_misled |= layout_was_misled(reading->reader);
}

static inline bool may_cut(const struct reading *reading)
{
    enum layout_cut cut = reading->profile->traits.cut;
    return cut == LAYOUT_CUT_ANYWHERE || (cut == LAYOUT_CUT_CHECKED && layout_seam_holds(reading->reader));
}

static inline void finish_open_event(struct reading *reading, struct block block)
{
    struct bytes next_line = first_lines(bytes_after(reading->trial->content, block.offset), 1);
    if (!block.last && reading->trial->jumps && reading->profile->traits.cut == LAYOUT_CUT_ANYWHERE &&
        layout_starts_event(reading->profile, next_line))
        feed(reading, &block, bytes_of(""), true);
    block.role = BLOCK_OVERRUN;
    while (!block.last && layout_in_event(reading->reader))
        feed_next(reading, &block);
}

/* A span goes on for as long as the layout cannot be cut. */
static inline void read_in_spans(struct reading *reading)
{
    for (struct block block = {0}; !block.last; end_span(reading)) {
        layout_begin(reading->reader, reading->profile, block.offset == 0);
        for (size_t i = 0; !block.last && (i < reading->trial->span_blocks || !may_cut(reading)); i++)
            feed_next(reading, &block);
        finish_open_event(reading, block);
    }
}

static inline void read_whole(struct reading *reading)
{
    layout_begin(reading->reader, reading->profile, true);
    feed(reading, &(struct block){0}, reading->trial->content, true);
    end_span(reading);
    REQUIRE(!reading->was_misled);
}

static inline struct reading reading_of(const struct trial *trial, bool is_whole)
{
    struct kernels kernels;
    struct error error;
    struct reading reading = {.trial = trial};
    struct time_rules rules = {.zone = zone_utc(), .modified_s = 1780272000};
    REQUIRE(kernels_select(&kernels, is_whole ? KERNEL_AUTO : KERNEL_SCALAR));
    struct layout_plan *plan =
        layout_plan_new(&trial->options, trial->names, trial->name_count, &kernels, &error);
    if (!plan) {
        require_safe_message(&error);
        return reading;
    }
    struct bytes sample = isolate(bytes_first(trial->content, trial->content.size >> trial->samples_half));
    REQUIRE(reading.profile = layout_profile_new(plan, sample, !trial->samples_half, trial->path, &rules));
    free((void *)sample.data);
    REQUIRE(reading.reader = layout_reader_new(plan, MAX_EVENT_BYTES));
    (is_whole ? read_whole : read_in_spans)(&reading);
    layout_reader_free(reading.reader);
    layout_profile_free(reading.profile);
    layout_plan_free(plan);
    return reading;
}

static inline int compare_entries(const void *a, const void *b)
{
    uint64_t first = ((const struct entry *)a)->offset, second = ((const struct entry *)b)->offset;
    return (first > second) - (first < second);
}

/* Each of a container's streams ends its own events, so they need not come in the order of their offsets. */
static inline struct buffer take_sorted_transcript(struct reading *reading)
{
    struct buffer sorted = {0};
    struct entry *entries = (struct entry *)reading->entries.data;
    size_t count = reading->entries.size / sizeof *entries;
    if (count > 0)
        qsort(entries, count, sizeof *entries, compare_entries);
    for (size_t i = 0; i < count; i++) {
        REQUIRE(i == 0 || entries[i - 1].offset < entries[i].offset);
        buffer_add(&sorted, (struct bytes){reading->transcript.data + entries[i].start, entries[i].size});
    }
    buffer_add(&sorted, (struct bytes){(const uint8_t *)reading->remarks, sizeof reading->remarks});
    buffer_fini(&reading->entries);
    buffer_fini(&reading->transcript);
    return sorted;
}

/* After a span that was misled, the engine reads the content again in order. */
static inline void require_one_reading(const struct trial *trial)
{
    struct reading whole = reading_of(trial, true), cut = reading_of(trial, false);
    struct buffer expected = take_sorted_transcript(&whole), found = take_sorted_transcript(&cut);
    REQUIRE(cut.was_misled || bytes_equal(buffer_bytes(&expected), buffer_bytes(&found)));
    buffer_fini(&expected);
    buffer_fini(&found);
}

#endif
