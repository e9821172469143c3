/* The container layout: a runtime's frame around each line that a program wrote.
 *
 *     2026-03-01T10:00:00.1Z stdout F payload                                   CRI; P marks a partial line
 *     {"log":"payload\n","stream":"stdout","time":"2026-03-01T10:00:00.1Z"}     Docker; a part has no \n
 */
#include "server/layouts/frames/docker_lines.h"
#include "server/layouts/frames/frames.h"
#include "server/layouts/json/json.h"
#include "server/layouts/syntax/escapes.h"
#include "server/layouts/syntax/json_syntax.h"
#include "server/layouts/text/mixed.h"

#define STREAM_NAME_BYTES (sizeof "stdout" - 1)
#define SHORTEST_TIME_BYTES (sizeof "2026-03-01T10:00:00Z" - 1)
#define LONGEST_TIME_BYTES (sizeof "2026-03-01T10:00:00.123456789+01:00" - 1)

struct container_frame {
    struct bytes time, stream;
    struct bytes payload; /* as it is written, so in Docker's with its escapes and its newline */
    const uint8_t *tag;   /* CRI's F or P, or NULL in Docker's */
    bool is_partial;
};

static bool is_stream_name(struct bytes name)
{
    return name.size == STREAM_NAME_BYTES && (memcmp(name.data, "stdout", STREAM_NAME_BYTES) == 0 ||
                                              memcmp(name.data, "stderr", STREAM_NAME_BYTES) == 0);
}

static bool read_cri_frame(struct bytes line, struct container_frame *frame)
{
    if (line.size <= SHORTEST_TIME_BYTES || !ascii_is_digit(line.data[0]) || line.data[10] != 'T')
        return false;
    frame->time = take_until(&line, ' ');
    frame->stream = bytes_first(line, STREAM_NAME_BYTES);
    if (frame->time.size > LONGEST_TIME_BYTES || line.size < STREAM_NAME_BYTES + 2 ||
        !is_stream_name(frame->stream) || line.data[STREAM_NAME_BYTES] != ' ')
        return false;
    frame->payload = bytes_after(line, STREAM_NAME_BYTES + 1);
    struct bytes tags = take_until(&frame->payload, ' ');
    frame->tag = tags.data;
    frame->is_partial = *frame->tag == 'P';
    return (frame->is_partial || *frame->tag == 'F') && (tags.size == 1 || tags.data[1] == ':');
}

/* Whether the last two bytes are the escape for a newline, and not an escaped backslash and a letter. */
static bool ends_in_newline(struct bytes written)
{
    size_t backslashes = 0;
    while (backslashes + 1 < written.size && written.data[written.size - 2 - backslashes] == '\\')
        backslashes++;
    return backslashes % 2 == 1 && written.data[written.size - 1] == 'n';
}

/* Gives what follows the member, or NULL if it is none of Docker's. */
static const uint8_t *read_docker_member(const uint8_t *at, const uint8_t *end, struct container_frame *frame)
{
    struct bytes key;
    bool has_escapes = false;
    if (!(at = json_take_key(at, end, &key, &has_escapes)))
        return NULL;
    if (bytes_equal(key, bytes_of("attrs")))
        return json_skip_value(at, end, 1);
    struct bytes *value = bytes_equal(key, bytes_of("log"))      ? &frame->payload
                          : bytes_equal(key, bytes_of("stream")) ? &frame->stream
                          : bytes_equal(key, bytes_of("time"))   ? &frame->time
                                                                 : NULL;
    const uint8_t *quote = value && *at == '"' ? json_string_end(at + 1, end, &has_escapes) : NULL;
    if (!quote)
        return NULL;
    *value = bytes_between(at + 1, quote);
    return quote + 1;
}

static bool read_docker_frame(struct bytes line, struct container_frame *frame)
{
    const uint8_t *at = line.data, *end = end_of(line);
    do {
        at = read_docker_member(json_skip_spaces(at + 1, end), end, frame);
        if (!at || (at = json_skip_spaces(at, end)) == end)
            return false;
    } while (*at == ',');
    if (*at != '}' || json_skip_spaces(at + 1, end) != end || !frame->payload.data || !frame->time.data)
        return false;
    frame->is_partial = !ends_in_newline(frame->payload);
    return is_stream_name(frame->stream);
}

static bool read_frame(struct bytes line, struct container_frame *frame)
{
    *frame = (struct container_frame){0};
    return line.size > 0 &&
           (line.data[0] == '{' ? read_docker_frame(line, frame) : read_cri_frame(line, frame));
}

/* Whether a line that is laid out as Docker writes it has a payload that ends in a newline. */
static bool is_whole_docker_line(struct bytes line)
{
    static const char keys[] = BEFORE_STREAM "stdout" BEFORE_TIME;
    size_t keys_size = strlen(keys), stream = strlen(BEFORE_STREAM),
           after_stream = stream + STREAM_NAME_BYTES;
    if (!bytes_take_prefix(&line, DOCKER_START) || line.size < keys_size + SHORTEST_TIME_BYTES + 2)
        return false;
    const uint8_t *quote = memrchr(line.data, '"', line.size - 2);
    if (!quote || (size_t)(quote + 1 - line.data) < keys_size)
        return false;
    const uint8_t *found = quote + 1 - keys_size;
    return memcmp(found, keys, stream) == 0 &&
           memcmp(found + after_stream, keys + after_stream, keys_size - after_stream) == 0 &&
           ends_in_newline(bytes_between(line.data, found));
}

static struct bytes payload_of(struct text_arena *arena, const struct container_frame *frame)
{
    return frame->tag ? frame->payload : decode_json_escapes(arena, frame->payload);
}

/* Such as "ValueError", "java.io.IOException:" and "main.run(0x1)". */
static bool starts_as_exception_or_call(struct bytes line)
{
    struct bytes word = take_word(&line), name = word;
    name = take_until(&name, '(');
    bool ends = line.size == 0 || name.size < word.size || end_of(word)[-1] == ':';
    return ends && ascii_is_letter(word.data[0]) &&
           (find_byte(word, '.') || memmem(word.data, word.size, "Error", 5) ||
            memmem(word.data, word.size, "Exception", 9));
}

/* The runtime has given each line a time, so in free text only what stack traces are made of joins an event.
 */
static bool may_be_in_trace(struct bytes line)
{
    static const char *const starts[] = {"Caused by",
                                         "Traceback",
                                         "During handling",
                                         "The above exception",
                                         "KeyboardInterrupt",
                                         "Stack trace",
                                         "[stacktrace]",
                                         "goroutine ",
                                         "created by ",
                                         "at ",
                                         "--- ",
                                         "#",
                                         "}",
                                         "\"}"};
    if (line.size == 0 || ascii_is_blank(line.data[0]))
        return true;
    for (size_t i = 0; i < LENGTH_OF(starts); i++)
        if (bytes_start_with(line, bytes_of(starts[i])))
            return true;
    return starts_as_exception_or_call(line);
}

static enum line_kind classify_payload(const struct layout *payload, struct scanner *scanner,
                                       const struct container_frame *frame, uint64_t offset)
{
    struct bytes line = line_text(payload_of(&scanner->arena, frame));
    enum line_kind kind = payload->classify(payload, scanner, line, offset);
    bool stands_alone = kind == LINE_CONTINUES && payload->traits.free_text && !level_starts_line(line) &&
                        !may_be_in_trace(after_service_name(without_colours(&scanner->arena, line)));
    return stands_alone ? LINE_OPENS : kind;
}

/* The first part of a split line tells whether it starts an event. If the payload has no events of several
 * lines and no partial line is open, a whole Docker line needs no closer look. */
static enum line_kind classify(const struct layout *layout, struct scanner *scanner, struct bytes line,
                               uint64_t offset)
{
    struct container_frame frame;
    bool continues = layout->traits.has_continuations;
    if (!continues && !scanner->has_parts[STREAM_STDOUT] && !scanner->has_parts[STREAM_STDERR] &&
        is_whole_docker_line(line))
        return LINE_ALONE;
    scanner->stream = STREAM_NEITHER;
    if (!read_frame(line, &frame))
        return is_blank_line(line) ? LINE_SKIPPED : LINE_ALONE;
    scanner->stream = frame.stream.data[3] == 'o' ? STREAM_STDOUT : STREAM_STDERR;
    bool is_later_part = scanner->has_parts[scanner->stream];
    scanner->has_parts[scanner->stream] = frame.is_partial;
    if (is_later_part)
        return continues || frame.is_partial ? LINE_CONTINUES : LINE_CLOSES;
    enum line_kind kind = continues ? classify_payload(layout->payload, scanner, &frame, offset) : LINE_ALONE;
    return frame.is_partial && kind != LINE_CONTINUES ? LINE_OPENS : kind;
}

/* Gives the lines that a runtime would have written had it split none, each with the time of its first part.
 */
static struct bytes join(struct text_arena *arena, struct bytes lines)
{
    uint8_t *start = text_arena_reserve(arena, 2 * lines.size + 1), *out = start;
    struct bytes suffix = {0};
    for (struct container_frame frame; start && lines.size > 0;) {
        struct bytes line = take_line(&lines);
        if (!read_frame(line, &frame))
            continue;
        if (!suffix.data) {
            uint8_t *copy = out;
            out = mempcpy(out, line.data, (size_t)(frame.payload.data - line.data));
            suffix = bytes_between(end_of(frame.payload), end_of(line));
            if (frame.tag)
                copy[frame.tag - line.data] = 'F';
            if (frame.tag && out[-1] != ' ')
                *out++ = ' ';
        }
        out = mempcpy(out, frame.payload.data, frame.payload.size);
        if (frame.is_partial && lines.size > 0)
            continue;
        out = mempcpy(out, suffix.data, suffix.size);
        suffix = (struct bytes){0};
        if (lines.size > 0)
            *out++ = '\n';
    }
    return start ? text_arena_commit(arena, (size_t)(out - start)) : (struct bytes){0};
}

/* Adds the payloads of the lines, as the program wrote them. Tells whether some line is a partial one. */
static bool gather_payloads(struct text_arena *arena, struct bytes lines, struct buffer *out)
{
    bool has_parts = false;
    for (struct container_frame frame; lines.size > 0;) {
        if (!read_frame(take_line(&lines), &frame))
            continue;
        buffer_add(out, payload_of(arena, &frame));
        if (frame.tag && !frame.is_partial)
            buffer_add_byte(out, '\n');
        has_parts |= frame.is_partial;
    }
    return has_parts;
}

/* Of an event of several lines. NULL `data` if memory ran out. */
static struct bytes whole_payload(struct scanner *scanner, struct bytes text)
{
    struct buffer payloads = {0};
    (void)gather_payloads(&scanner->arena, text, &payloads);
    struct bytes copy = text_arena_copy(&scanner->arena, buffer_bytes(&payloads));
    scanner->failed |= payloads.failed;
    buffer_fini(&payloads);
    return line_text(copy);
}

static enum remark inspect(const struct layout *layout, struct scanner *scanner, struct bytes text)
{
    const struct layout *payload = layout->payload;
    return payload->inspect ? payload->inspect(payload, scanner, whole_payload(scanner, text)) : REMARK_NONE;
}

/* Programs mix their lines: a server's access log and its errors, or JSON and a panic. So only broken JSON
 * counts as a misfit, and a line of no other kind is read as plain text. */
static bool scan_payload(const struct layout *layout, struct scanner *scanner, struct bytes text)
{
    const struct layout *payload = layout->payload;
    if (bytes_start_with(text, bytes_of("{\"")))
        return json_scan_object(scanner, payload->traits.has_continuations ? first_line(text) : text);
    if (text.size > 0 &&
        (payload->scan(payload, scanner, text) || mixed_scan(scanner, text) || payload->line_times))
        return true;
    scanner_retract(scanner);
    lines_layout->scan(lines_layout, scanner, text);
    return (!payload->records && !scanner->profile->plan->forced_description) || text.size == 0;
}

/* Gives the payload of an event whose first `line` is `frame`, and tells the scanner how far it may read. A
 * decoded line gets room after it, so that it can be indexed. NULL `data` if memory ran out. */
static struct bytes decode_payload(struct scanner *scanner, const struct container_frame *frame,
                                   struct bytes line, struct bytes text)
{
    if (line.size < text.size) {
        struct bytes whole = whole_payload(scanner, text);
        scanner->readable_end = end_of(whole);
        return whole;
    }
    if (frame->tag)
        return frame->payload;
    uint8_t *room = text_arena_reserve(&scanner->arena, frame->payload.size + STOPS_SLACK_BYTES);
    if (!room)
        return (struct bytes){0};
    struct bytes decoded = decode_json_escapes(&scanner->arena, frame->payload);
    memset(room + decoded.size, 0, STOPS_SLACK_BYTES);
    scanner->readable_end = end_of(text_arena_commit(&scanner->arena, STOPS_SLACK_BYTES));
    return line_text(decoded);
}

static bool scan(const struct layout *layout, struct scanner *scanner, struct bytes text)
{
    struct container_frame frame;
    struct bytes payload;
    const struct docker_line *usual = docker_line_of(scanner, text);
    if (usual) {
        scanner->readable_end = scanner->docker.readable_end;
        payload = line_text(usual->payload);
        frame.stream = usual->stream;
        frame.time = usual->time;
    } else {
        struct bytes line = layout->traits.has_continuations ? first_line(text) : text;
        if (!read_frame(line, &frame)) {
            lines_layout->scan(lines_layout, scanner, text);
            scanner->ranks[ROLE_TIME] = NO_RANK;
            return false;
        }
        payload = decode_payload(scanner, &frame, line, text);
    }
    bool fits = payload.data && scan_payload(layout, scanner, payload);
    scanner_offer(scanner, ROLE_MESSAGE, NO_RANK - 1, payload);

    /* The runtime's stream and time hide the payload's. */
    scanner_put_over_payload(scanner, KNOWN_STREAM, frame.stream);
    scanner->line_reading = TIME_ABSENT;
    if (scanner->profile->wants_own_time)
        scanner->ranks[ROLE_TIME] = NO_RANK;
    scanner_offer_own_time(scanner, frame.time);
    return fits;
}

static enum vote vote(struct bytes line, void *is_mid_line)
{
    struct container_frame frame;
    bool is_cut = *(bool *)is_mid_line && bytes_start_with(line, bytes_of(DOCKER_START));
    return is_cut || read_frame(line, &frame) ? VOTE_YES : VOTE_NO;
}

static const struct layout container_model = {
    .traits = {.name = "container", .misfit = "a container's line, or its JSON is broken"},
    .known_fields = KNOWN_BIT(KNOWN_STREAM),
    .hides_values = true,
    .has_own_time = true,
    .scan = scan,
    .classify = classify,
    .inspect = inspect,
    .join = join};

static void adopt_payload(struct layout *container, const struct layout *payload, bool has_parts)
{
    container->payload = payload;
    container->line_times = payload->line_times;
    container->names_own_fields = payload->names_own_fields;
    container->traits.free_text = payload->traits.free_text;
    container->traits.has_no_levels = payload->traits.has_no_levels;
    container->traits.has_continuations = payload->traits.has_continuations;
    container->traits.cut =
        has_parts || payload->traits.cut == LAYOUT_CUT_NEVER ? LAYOUT_CUT_NEVER : LAYOUT_CUT_CHECKED;
}

/* Every whole frame names its stream, and a search is quicker than a vote. */
static bool may_have_frames(const struct sample *sample, const struct kernels *kernels)
{
    struct literal stream;
    uint32_t storage[8];
    literal_init(&stream, (const uint8_t *)"std", 3, false, false, storage);
    return sample->is_mid_line ||
           kernels->find_literal(&stream, sample->text.data, sample->text.size, 0) < sample->text.size;
}

const struct layout *container_detect(struct bound_profile *profile, const struct sample *sample,
                                      bool is_forced)
{
    struct layout *container = is_forced || (may_have_frames(sample, &profile->plan->kernels) &&
                                             sample_vote(sample, vote, &(bool){sample->is_mid_line}))
                                   ? layout_new(profile, &container_model, sizeof *container)
                                   : NULL;
    if (!container)
        return NULL;
    struct buffer payloads = {0};
    struct sample_times times = {0};
    bool has_parts = gather_payloads(sample->scratch, sample->text, &payloads);
    struct sample inner =
        sample_of_payloads(sample, buffer_bytes(&payloads), &times, &profile->plan->kernels);
    adopt_payload(container, sample->detect_payload(profile, &inner), has_parts);
    profile->failed |= payloads.failed;
    buffer_fini(&payloads);
    return container;
}
