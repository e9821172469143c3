/* Splits blocks of lines into batches of events. One thread at a time. */
#include "server/events/layouts/container.h"
#include "server/events/layouts/foreign_entry.h"
#include "server/events/layouts/reader.h"
#include "server/events/layouts/timed_line.h"

/* A line finishes at most one event besides its own, and the content's end those that are still open. */
#define LINES_PER_ROUND (LAYOUT_BATCH_EVENTS - 1 - STREAM_END)

/* Lists where the next lines end. A line that has no newline ends with the block. */
static size_t find_line_ends(struct layout_reader *reader, struct bytes rest, size_t wanted)
{
    size_t count =
        reader->plan->kernels.list_separators(rest.data, rest.size, '\n', reader->line_ends, wanted);
    size_t found_bytes = count > 0 ? reader->line_ends[count - 1] + 1 : 0;
    if (count < wanted && found_bytes < rest.size)
        reader->line_ends[count++] = rest.size - 1;
    return count;
}

static void advance(struct block *block, size_t size, size_t lines)
{
    block->rest = bytes_after(block->rest, size);
    block->offset += size;
    block->line += lines;
}

/* Makes an event of each line for as long as they start with a visible ASCII character and end in a newline,
 * as nearly all do. Tells how many they were. */
static size_t split_usual_lines(struct layout_reader *reader, const struct block *block, size_t line_count)
{
    const uint8_t *data = block->rest.data;
    uint64_t offset = block->offset, line = block->line;
    size_t count = 0;
    line_count -= line_count > 0 && data[reader->line_ends[line_count - 1]] != '\n';
    for (size_t start = 0; count < line_count; count++) {
        size_t end = reader->line_ends[count], size = end - start;
        if ((int8_t)data[start] <= ' ' || size < 2)
            break;
        struct bytes text = {data + start, size - (data[end - 1] == '\r')};
        reader->batch.events[count] =
            (struct event){{data + start, size + 1}, text, offset + start, line + count};
        start = end + 1;
    }
    return count;
}

static void split_single_lines(struct layout_reader *reader, struct block *block)
{
    const uint8_t *data = block->rest.data;
    uint64_t offset = block->offset, line = block->line;
    const struct layout *layout = reader->scanner.profile->layout;
    bool keeps_blank_lines = layout->keeps_blank_lines;
    size_t line_count = find_line_ends(reader, block->rest, LAYOUT_BATCH_EVENTS);
    size_t count = split_usual_lines(reader, block, line_count);
    size_t start = count > 0 ? reader->line_ends[count - 1] + 1 : 0;
    for (size_t i = count; i < line_count; i++) {
        struct bytes lines = {data + start, reader->line_ends[i] + 1 - start};
        struct bytes text = line_text(lines);
        reader->batch.events[count] = (struct event){lines, text, offset + start, line + i};
        count += !is_blank_line(text) || (keeps_blank_lines && !bytes_equal(lines, bytes_of(UTF8_MARK)));
        start += lines.size;
    }
    memset(reader->batch.fits, EVENT_FITS, count);
    const bool *final_bytes = layout->final_bytes;
    for (size_t i = 0; final_bytes && i < count; i++)
        if (!final_bytes[end_of(reader->batch.events[i].text)[-1]])
            reader->batch.fits[i] = EVENT_MISFIT;
    reader->batch.count = count;
    advance(block, start, line_count);
}

ALWAYS_INLINE void add_sound_event(struct layout_reader *reader, struct event event, enum event_fit fit)
{
    struct event_batch *batch = &reader->batch;
    size_t index = batch->count++;
    batch->events[index] = event;
    batch->fits[index] = (uint8_t)fit;
    reader->scanner.has_events_in_batch = true;
}

/* The text of an event is missing if memory ran out. */
ALWAYS_INLINE void add_event(struct layout_reader *reader, struct event event, enum event_fit fit)
{
    if (fit == EVENT_TOO_LONG || !event.lines.data || !event.text.data)
        event.lines = event.text = bytes_of("");
    add_sound_event(reader, event, fit);
}

static void start_event(struct open_event *open, struct event first)
{
    open->is_open = true;
    open->is_held = open->is_too_long = open->has_later_lines = false;
    open->event = first;
}

static void extend_event(struct layout_reader *reader, struct open_event *open, struct bytes line)
{
    open->has_later_lines = true;
    open->event.lines.size += line.size;
    open->is_too_long |= open->event.lines.size > reader->max_event_bytes;
    if (!open->is_held || open->is_too_long)
        return;
    buffer_add(&open->held, line);
    reader->scanner.failed |= open->held.failed;
}

static void hold_event(struct layout_reader *reader, struct open_event *open)
{
    if (!open->is_open || open->is_held)
        return;
    open->is_held = true;
    buffer_truncate(&open->held, 0);
    if (!open->is_too_long)
        buffer_add(&open->held, open->event.lines);
    reader->scanner.failed |= open->held.failed;
}

/* The event is the one that the batch takes next. */
static void check_later_lines(struct layout_reader *reader, struct bytes text)
{
    struct event_batch *batch = &reader->batch;
    if (reader->scanner.profile->layout->has_continuations && !reader->scanner.failed &&
        foreign_entries_suspected(text))
        batch->crowded[batch->crowded_count++] = (uint16_t)batch->count;
}

static void close_event(struct layout_reader *reader)
{
    struct open_event *open = &reader->open;
    if (!open->is_open)
        return;
    open->is_open = false;
    if (open->is_held)
        open->event.lines = buffer_bytes(&open->held);
    open->event.text = line_text(open->event.lines);
    if (open->has_later_lines && !open->is_too_long)
        check_later_lines(reader, open->event.text);
    add_event(reader, open->event, open->is_too_long ? EVENT_TOO_LONG : EVENT_FITS);
}

/* The lines are copied, since the stream's next part may need the buffer before the batch is read. */
static void close_parts(struct layout_reader *reader, enum container_stream stream)
{
    struct open_event *open = &reader->parts[stream];
    if (!open->is_open)
        return;
    open->is_open = reader->scanner.has_parts[stream] = false;
    if (!open->is_too_long) {
        open->event.lines = text_arena_copy(&reader->scanner.arena, buffer_bytes(&open->held));
        open->event.text = container_join(&reader->scanner.arena, open->event.lines);
    }
    add_event(reader, open->event, open->is_too_long ? EVENT_TOO_LONG : EVENT_FITS);
}

static void add_part(struct layout_reader *reader, struct event line, bool is_last)
{
    enum container_stream stream = reader->scanner.part_stream;
    struct open_event *open = &reader->parts[stream];
    if (open->is_open) {
        extend_event(reader, open, line.lines);
    } else {
        start_event(open, line);
        hold_event(reader, open);
        reader->scanner.has_parts[stream] = true;
    }
    if (is_last)
        close_parts(reader, stream);
}

ALWAYS_INLINE void add_line(struct layout_reader *reader, struct event line, enum line_kind kind)
{
    if (kind == LINE_PART || kind == LINE_LAST_PART) {
        add_part(reader, line, kind == LINE_LAST_PART);
    } else if (kind == LINE_CONTINUES || kind == LINE_CLOSES) {
        if (reader->open.is_open)
            extend_event(reader, &reader->open, line.lines);
        if (kind == LINE_CLOSES)
            close_event(reader);
    } else {
        close_event(reader);
        if (kind == LINE_ALONE)
            add_event(reader, line, EVENT_FITS);
        else if (kind == LINE_OPENS)
            start_event(&reader->open, line);
    }
}

/* Lines with no time at a content's start are its first event, whichever span they fall in. */
static enum line_kind at_first_event(struct scanner *scanner, struct bytes line, enum line_kind kind,
                                     enum block_role role)
{
    if (is_blank_line(line) || kind == LINE_SKIPPED)
        return LINE_SKIPPED;
    scanner->awaits_first_event = false;
    if (kind == LINE_CONTINUES)
        return LINE_OPENS;
    return role == BLOCK_OVERRUN ? LINE_SKIPPED : kind;
}

static void end_overrun(struct layout_reader *reader, struct block *block)
{
    close_event(reader);
    for (enum container_stream stream = 0; stream < STREAM_END; stream++)
        close_parts(reader, stream);
    advance(block, block->rest.size, 0);
}

static void split_by_kind(struct layout_reader *reader, struct block *block)
{
    struct scanner *scanner = &reader->scanner;
    const struct layout *layout = scanner->profile->layout;
    size_t line_count = find_line_ends(reader, block->rest, LINES_PER_ROUND), start = 0, i = 0;
    for (; i < line_count; i++) {
        struct bytes lines = {block->rest.data + start, reader->line_ends[i] + 1 - start};
        struct event line = {lines, line_text(lines), block->offset + start, block->line + i};
        enum line_kind kind = layout->classify(scanner, line.text, line.offset);
        if (LIKELY(kind == LINE_ALONE && block->role == BLOCK_INSIDE && !reader->open.is_open)) {
            add_sound_event(reader, line, EVENT_FITS);
            start += lines.size;
            continue;
        }
        if (kind == LINE_AFTER_BATCH)
            break;
        if (scanner->awaits_first_event) {
            kind = at_first_event(scanner, line.text, kind, block->role);
        } else if (block->role == BLOCK_OVERRUN &&
                   !(reader->open.is_open && (kind == LINE_CONTINUES || kind == LINE_CLOSES))) {
            end_overrun(reader, block);
            return;
        }
        add_line(reader, line, kind);
        start += lines.size;
    }
    advance(block, start, i);
}

/* An open event is copied only once the batch is empty, since its buffer may hold an event of that batch. */
static void end_block(struct layout_reader *reader, const struct block *block)
{
    if (!block->last) {
        if (reader->batch.count == 0)
            hold_event(reader, &reader->open);
        return;
    }
    close_event(reader);
    for (enum container_stream stream = 0; stream < STREAM_END; stream++)
        close_parts(reader, stream);
    reader->scanner.awaits_first_event = false;
}

struct event_batch *layout_split(struct layout_reader *reader, struct block *block)
{
    struct scanner *scanner = &reader->scanner;
    bool has_kinds = scanner->profile->layout->classify != NULL;
    scanner_next_batch(scanner);
    scanner->has_events_in_batch = false;
    scanner->readable_end = block->rest.size > 0 ? end_of(block->rest) : NULL;
    reader->batch.count = reader->batch.crowded_count = 0;
    reader->block = block->rest;
    if (block->role == BLOCK_OVERRUN && !layout_in_event(reader))
        advance(block, block->rest.size, 0);
    while (block->rest.size > 0 && reader->batch.count == 0) {
        if (has_kinds)
            split_by_kind(reader, block);
        else
            split_single_lines(reader, block);
    }
    if (has_kinds && block->rest.size == 0)
        end_block(reader, block);
    return reader->batch.count > 0 ? &reader->batch : NULL;
}

bool layout_starts_event(const struct layout_profile *public, struct bytes line)
{
    const struct profile *profile = profile_of(public);
    return !profile->layout->has_continuations || timed_line_starts_event(profile, line_text(line));
}
