/* Splits blocks into batches of events. One thread at a time. */
#include "proto/base/nul_run.h"
#include "server/layouts/event_reader.h"
#include "server/layouts/syntax/json_syntax.h"
#include "server/layouts/time/time_minute.h"

/* Leaves room in the batch for the event that the first line closes, and for those that the content's end
 * closes. */
#define LINES_PER_ROUND (LAYOUT_BATCH_EVENTS - 1 - STREAM_END)
#define MARK_BYTES 2

static void remark(struct layout_reader *reader, enum remark kind, const struct event *event)
{
    struct remark_count *count = &reader->remarks[kind];
    if (count->count++ == 0 || event->offset < count->offset)
        *count = (struct remark_count){count->count, event->offset, event->line};
}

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

/* Line `place` of those that were listed, which starts at `start`, without the NULs that a crash left. */
ALWAYS_INLINE struct bytes line_at(const struct layout_reader *reader, const struct block *block,
                                   size_t start, size_t place)
{
    struct bytes line = {block->rest.data + start, reader->line_ends[place] + 1 - start};
    return LIKELY(line.data[0] != 0) ? line : bytes_after(line, nul_run_size(line));
}

/* Where the layout's watched text next stands in the first `size` bytes of the block, or SIZE_MAX. */
static size_t find_watched(const struct layout_reader *reader, const struct block *block, size_t from,
                           size_t size)
{
    const struct bound_profile *profile = reader->scanner.profile;
    size_t found = profile->layout->watched
                       ? reader->plan->kernels.find_literal(&profile->watched, block->rest.data, size, from)
                       : LITERAL_NONE;
    return found == LITERAL_NONE ? SIZE_MAX : found;
}

ALWAYS_INLINE void add_sound_event(struct layout_reader *reader, struct event event, enum event_fit fit)
{
    struct event_batch *batch = &reader->batch;
    size_t index = batch->count++;
    batch->events[index] = event;
    batch->fits[index] = (uint8_t)fit;
    reader->line_times[index].end = 0;
    reader->scanner.has_events_in_batch = true;
}

/* The text of an event is missing if memory ran out. */
ALWAYS_INLINE void add_event(struct layout_reader *reader, struct event event, enum event_fit fit)
{
    if (fit == EVENT_TOO_LONG || !event.lines.data || !event.text.data)
        event.lines = event.text = bytes_of("");
    add_sound_event(reader, event, fit);
}

/* ---- Records ---- */

static void split_records(struct layout_reader *reader, struct block *block)
{
    struct record_splitter *records = &reader->records;
    for (struct record record; reader->batch.count < LAYOUT_BATCH_EVENTS &&
                               records_next(records, block, reader->batch.count > 0, &record);) {
        if (block->role == BLOCK_LEAD)
            continue;
        if (record.remark == REMARK_NONE)
            add_event(reader, record.event, record.fit);
        else if (record.remark != REMARK_LATE_CONTEXT || reader->scanner.profile->wants_context)
            remark(reader, record.remark, &record.event);
    }
    reader->scanner.context_text = buffer_bytes(&records->context);
    reader->scanner.failed |= records->failed;
}

/* A line that holds several objects is split as a document of its own, over as many batches as that takes. */
static void split_record_line(struct layout_reader *reader, struct block *block)
{
    struct block line = {bytes_first(block->rest, reader->record_line_bytes), block->offset, block->line,
                         .last = true};
    split_records(reader, &line);
    size_t size = reader->record_line_bytes - line.rest.size;
    block_advance(block, size, line.line - block->line);
    reader->record_line_bytes -= size;
    reader->is_in_record_line = reader->record_line_bytes > 0 || !records_are_between(&reader->records);
}

/* ---- One event to a line ---- */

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

static bool is_array_of_objects(struct bytes text)
{
    const uint8_t *first = json_skip_spaces(text.data + 1, end_of(text));
    return text.data[0] == '[' && first < end_of(text) && *first == '{';
}

/* Notes the lines of JSON that plainly do not fit, and tells how many events come before the first line that
 * holds several. `size` is that of their lines. */
static size_t check_objects(struct layout_reader *reader, const struct block *block, size_t size)
{
    struct event_batch *batch = &reader->batch;
    const bool *final_bytes = reader->scanner.profile->layout->final_bytes;
    size_t watched = find_watched(reader, block, 0, size), count = batch->count;
    while (watched != SIZE_MAX && count > 0 &&
           end_of(batch->events[count - 1].lines) > block->rest.data + watched)
        count--;
    for (size_t i = 0; i < count; i++) {
        struct bytes text = batch->events[i].text;
        if (LIKELY(final_bytes[end_of(text)[-1]]))
            continue;
        if (is_array_of_objects(text))
            return i;
        batch->fits[i] = EVENT_MISFIT;
        if (text.size == 1 && (text.data[0] == '{' || text.data[0] == '['))
            remark(reader, REMARK_SPREAD_OBJECT, &batch->events[i]);
    }
    return count;
}

/* Rounds are short after a line of several objects, so that a file of such lines is not listed many times. */
static void split_single_lines(struct layout_reader *reader, struct block *block)
{
    struct event_batch *batch = &reader->batch;
    const struct layout *layout = reader->scanner.profile->layout;
    size_t line_count = find_line_ends(reader, block->rest, reader->round_lines);
    size_t count = split_usual_lines(reader, block, line_count);
    size_t start = count > 0 ? reader->line_ends[count - 1] + 1 : 0;
    for (size_t i = count; i < line_count; i++) {
        struct bytes lines = line_at(reader, block, start, i), text = line_text(lines);
        batch->events[count] = (struct event){lines, text, block->offset + start, block->line + i};
        count += !is_blank_line(text) ||
                 (layout->keeps_blank_lines && lines.size > 0 && !bytes_equal(lines, bytes_of(UTF8_MARK)));
        start = reader->line_ends[i] + 1;
    }
    memset(batch->fits, EVENT_FITS, count);
    batch->count = count;
    batch->count = layout->records ? check_objects(reader, block, start) : count;
    reader->round_lines += reader->round_lines < LAYOUT_BATCH_EVENTS ? reader->round_lines : 0;
    if (batch->count == count) {
        block_advance(block, start, line_count);
        return;
    }
    const struct event *several = &batch->events[batch->count];
    block_advance(block, several->offset - block->offset, several->line - block->line);
    reader->record_line_bytes = (size_t)(end_of(several->lines) - block->rest.data);
    reader->is_in_record_line = true;
    reader->round_lines = 1;
}

/* ---- Events of several lines ---- */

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

/* A line of another stream may have come between. */
static void extend_event(struct layout_reader *reader, struct open_event *open, struct bytes line)
{
    if (!open->is_held && end_of(open->event.lines) != line.data)
        hold_event(reader, open);
    open->has_later_lines = true;
    open->event.lines.size += line.size;
    open->is_too_long |= open->event.lines.size > reader->max_event_bytes;
    if (!open->is_held || open->is_too_long)
        return;
    buffer_add(&open->held, line);
    reader->scanner.failed |= open->held.failed;
}

/* With several streams the lines are copied, since the buffer may be needed before the batch is read. */
static void settle_text(struct layout_reader *reader, struct open_event *open)
{
    struct scanner *scanner = &reader->scanner;
    const struct layout *layout = scanner->profile->layout;
    struct event *event = &open->event;
    if (open->is_held)
        event->lines = layout->join ? text_arena_copy(&scanner->arena, buffer_bytes(&open->held))
                                    : buffer_bytes(&open->held);
    if (layout->has_marks && event->lines.size > MARK_BYTES) {
        reader->marks[reader->batch.count] = event->lines.data[MARK_BYTES - 1];
        event->lines = bytes_after(event->lines, MARK_BYTES);
    }
    event->text = open->has_parts && layout->join ? layout->join(&scanner->arena, event->lines)
                                                  : line_text(event->lines);
    if (!open->has_later_lines || !layout->inspect || scanner_failed(scanner))
        return;
    enum remark kind = layout->inspect(layout, scanner, event->text);
    if (kind != REMARK_NONE)
        remark(reader, kind, event);
}

static void close_event(struct layout_reader *reader, struct open_event *open)
{
    if (!open->is_open)
        return;
    open->is_open = false;
    if (!open->is_too_long)
        settle_text(reader, open);
    add_event(reader, open->event, open->is_too_long ? EVENT_TOO_LONG : EVENT_FITS);
    if (!open->has_later_lines && !open->is_held)
        reader->line_times[reader->batch.count - 1] = open->time;
}

static void close_events(struct layout_reader *reader)
{
    for (enum line_stream stream = 0; stream < STREAM_END; stream++)
        close_event(reader, &reader->open[stream]);
    reader->owns_next_lines = false;
}

/* For a continuation line whose stream has no open event. Before the span's first event, it belongs to the
 * earlier span and is skipped. Later it opens an event, which may be wrong if the span has not yet seen its
 * stream. */
static enum line_kind without_open_event(struct layout_reader *reader, struct open_event *open,
                                         struct bytes line)
{
    if (!reader->owns_next_lines || is_blank_line(line))
        return LINE_SKIPPED;
    reader->was_misled |= !open->is_known;
    return LINE_OPENS;
}

ALWAYS_INLINE void add_line(struct layout_reader *reader, struct event line, enum line_kind kind)
{
    struct scanner *scanner = &reader->scanner;
    struct open_event *open = &reader->open[scanner->stream];
    bool continues = kind == LINE_CONTINUES || kind == LINE_CLOSES;
    if (continues && open->is_open) {
        extend_event(reader, open, line.lines);
        open->has_parts |= scanner->has_parts[scanner->stream];
        if (kind == LINE_CLOSES)
            close_event(reader, open);
        return;
    }
    if (continues && (kind = without_open_event(reader, open, line.text)) == LINE_SKIPPED)
        return;
    close_event(reader, open);
    open->is_known = true;
    reader->owns_next_lines = scanner->profile->layout->traits.has_continuations;
    if (kind == LINE_ALONE) {
        add_event(reader, line, EVENT_FITS);
    } else if (kind == LINE_OPENS) {
        open->is_open = true;
        open->is_held = open->is_too_long = open->has_later_lines = false;
        open->has_parts = scanner->has_parts[scanner->stream];
        open->event = line;
        open->time.end = 0;
    }
}

static void remark_on_line(struct layout_reader *reader, const struct block *block, const struct event *line,
                           size_t *watched, size_t size)
{
    struct scanner *scanner = &reader->scanner;
    size_t end = (size_t)(end_of(line->lines) - block->rest.data);
    if (block->role == BLOCK_INSIDE && scanner->line_remark != REMARK_NONE)
        remark(reader, scanner->line_remark, line);
    scanner->line_remark = REMARK_NONE;
    if (*watched >= end)
        return;
    if (block->role == BLOCK_INSIDE)
        remark(reader, scanner->profile->layout->watched_remark, line);
    *watched = find_watched(reader, block, end, size);
}

/* When a cursor's lead is read again, only the lines of the events that were open count. Lines of the other
 * stream may lie among them. */
static bool reopens_event(struct layout_reader *reader, const struct event *line)
{
    enum line_stream stream = reader->scanner.stream;
    struct byte_range event =
        stream < CURSOR_STREAMS ? reader->resumed.streams[stream].open_event : (struct byte_range){0};
    bool is_of_event = line->offset >= event.from && line->offset < event.to;
    reader->scanner.has_parts[stream] &= is_of_event;
    return is_of_event;
}

/* Notes what a cursor needs of the line in hand. */
ALWAYS_INLINE void note_extent(struct layout_reader *reader, struct byte_range line)
{
    struct scanner *scanner = &reader->scanner;
    reader->open[scanner->stream].end = line.to;
    if (!scanner->changes_header)
        return;
    scanner->changes_header = false;
    reader->header_line = line;
}

/* Whether the line starts with a visible ASCII character and has a time that can be read, which it then
 * notes. */
ALWAYS_INLINE bool read_timed_line(struct scanner *scanner, struct event *event, struct line_time *time)
{
    const uint8_t *start = event->lines.data, *newline = end_of(event->lines) - 1;
    if ((int8_t)*start <= ' ')
        return false;
    event->text = bytes_between(start, newline - (newline[-1] == '\r'));
    enum time_reading reading = time_read_next_line(&scanner->line_times, event->text, &time->time_ns);
    struct bytes found = scanner->line_times.found;
    if (reading < TIME_READ || end_of(found) - start > UINT16_MAX)
        return false;
    time->start = (uint16_t)(found.data - start);
    time->end = (uint16_t)(end_of(found) - start);
    time->reading = (uint8_t)reading;
    return true;
}

/* Makes an event of each listed line from `place` on, for as long as they have times and end before `limit`,
 * as nearly all do. The last stays open. Gives the place after it. */
static __attribute__((noinline)) size_t split_timed_lines(struct layout_reader *reader,
                                                          const struct block *block, size_t place,
                                                          size_t line_count, size_t limit)
{
    struct event_batch *batch = &reader->batch;
    struct open_event *open = &reader->open[STREAM_STDOUT];
    /* The open event comes first, if a line closes it. */
    size_t first = batch->count + open->is_open, count = first,
           start = place > 0 ? reader->line_ends[place - 1] + 1 : 0;
    for (; place < line_count && reader->line_ends[place] < limit; place++, count++) {
        size_t end = reader->line_ends[place] + 1;
        batch->events[count] = (struct event){
            {block->rest.data + start, end - start}, .offset = block->offset + start, block->line + place};
        if (!read_timed_line(&reader->scanner, &batch->events[count], &reader->line_times[count]))
            break;
        start = end;
    }
    if (count-- == first)
        return place;
    struct event last = batch->events[count];
    add_line(reader, last, LINE_OPENS);
    open->time = reader->line_times[count];
    open->end = block->offset + block->dropped_bytes + start;
    memset(batch->fits + first, EVENT_FITS, count - first);
    batch->count = count;
    return place;
}

/* Where the first line ends that split_timed_lines() must leave, as far as colour codes and a missing newline
 * tell. */
static size_t end_of_plain_lines(const struct block *block, size_t from, size_t size)
{
    const uint8_t *colour = memchr(block->rest.data + from, ESCAPE_BYTE, size - from);
    return colour ? (size_t)(colour - block->rest.data) : size - (block->rest.data[size - 1] != '\n');
}

static void split_by_kind(struct layout_reader *reader, struct block *block)
{
    struct scanner *scanner = &reader->scanner;
    const struct layout *layout = scanner->profile->layout;
    size_t line_count = find_line_ends(reader, block->rest, LINES_PER_ROUND), start = 0, i = 0;
    size_t size = reader->line_ends[line_count - 1] + 1, watched = find_watched(reader, block, 0, size);
    bool may_stand_alone = block->role == BLOCK_INSIDE && !layout->traits.has_continuations;
    bool has_timed_lines = block->role == BLOCK_INSIDE && layout->opens_at_times;
    for (size_t plain_end = 0; i < line_count; i++) {
        if (has_timed_lines) {
            plain_end = plain_end > start ? plain_end : end_of_plain_lines(block, start, size);
            i = split_timed_lines(reader, block, i, line_count, plain_end < watched ? plain_end : watched);
            start = i > 0 ? reader->line_ends[i - 1] + 1 : 0;
            if (i == line_count)
                break;
        }
        struct bytes lines = line_at(reader, block, start, i);
        /* An event that goes on after NULs is copied, to a buffer that the batch may still need. */
        if (lines.data != block->rest.data + start && reader->batch.count > 0)
            break;
        struct event line = {lines, line_text(lines), block->offset + start, block->line + i};
        enum line_kind kind = layout->classify(layout, scanner, line.text, line.offset);
        if (kind == LINE_AFTER_BATCH)
            break;
        start = reader->line_ends[i] + 1;
        if (LIKELY(kind == LINE_ALONE && may_stand_alone)) {
            add_sound_event(reader, line, EVENT_FITS);
            continue;
        }
        if (watched < start || scanner->line_remark != REMARK_NONE)
            remark_on_line(reader, block, &line, &watched, size);
        note_extent(reader, (struct byte_range){line.offset, block->offset + block->dropped_bytes + start});
        if (block->role == BLOCK_LEAD && !reopens_event(reader, &line))
            continue;
        if (block->role == BLOCK_OVERRUN && kind != LINE_CONTINUES && kind != LINE_CLOSES) {
            close_events(reader);
            block_advance(block, block->rest.size, 0);
            return;
        }
        add_line(reader, line, kind);
    }
    block_advance(block, start, i);
}

/* An open event is copied only once the batch is empty, since its buffer may hold an event of that batch. */
static void end_block(struct layout_reader *reader, const struct block *block)
{
    if (block->last)
        close_events(reader);
    for (enum line_stream stream = 0; stream < STREAM_END && reader->batch.count == 0; stream++)
        hold_event(reader, &reader->open[stream]);
}

struct event_batch *layout_split(struct layout_reader *reader, struct block *block)
{
    struct scanner *scanner = &reader->scanner;
    const struct layout *layout = scanner->profile->layout;
    scanner_next_batch(scanner);
    scanner->has_events_in_batch = false;
    scanner->readable_end = block->rest.size > 0 ? end_of(block->rest) : NULL;
    reader->batch.count = 0;
    reader->block = block->rest;
    if (block->role == BLOCK_OVERRUN && !layout_in_event(reader))
        block_advance(block, block->rest.size, 0);
    if (layout->traits.takes_pieces)
        split_records(reader, block);
    while ((block->rest.size > 0 || reader->is_in_record_line) && reader->batch.count == 0) {
        if (reader->is_in_record_line)
            split_record_line(reader, block);
        else if (layout->classify)
            split_by_kind(reader, block);
        else
            split_single_lines(reader, block);
    }
    if (layout->classify && block->rest.size == 0)
        end_block(reader, block);
    /* What is marked or indexed beyond the batch is forgotten with it. */
    reader->block = bytes_first(reader->block, reader->block.size - block->rest.size + UNQUOTE_SLACK_BYTES);
    return reader->batch.count > 0 ? &reader->batch : NULL;
}

/* Assumes the worst: that the line before this one has left an event unfinished. */
bool layout_starts_event(const struct layout_profile *public_profile, struct bytes line)
{
    const struct bound_profile *profile = profile_of(public_profile);
    if (!profile->layout->traits.has_continuations)
        return true;
    struct scanner scanner;
    scanner_init(&scanner, &profile->plan->kernels);
    scanner_begin(&scanner, profile);
    scanner.is_unfinished = true;
    scanner.readable_end = end_of(line);
    enum line_kind kind = profile->layout->classify(profile->layout, &scanner, line_text(line), UINT64_MAX);
    scanner_fini(&scanner);
    return kind != LINE_CONTINUES;
}
