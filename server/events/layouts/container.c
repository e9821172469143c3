/* The container layout: a runtime's frame around each line that a program wrote.
 *
 *     2026-03-01T10:00:00.1Z stdout F payload                                   CRI; P marks a partial line
 *     {"log":"payload\n","stream":"stdout","time":"2026-03-01T10:00:00.1Z"}     Docker; a part has no \n
 */
#include "server/events/layouts/container.h"

#include "server/events/layouts/access.h"
#include "server/events/layouts/docker_line.h"
#include "server/events/layouts/escapes.h"
#include "server/events/layouts/json.h"
#include "server/events/layouts/json_shapes.h"
#include "server/events/layouts/json_syntax.h"
#include "server/events/layouts/layouts.h"

#define STREAM_NAME_BYTES (sizeof "stdout" - 1)
#define SHORTEST_TIME_BYTES (sizeof "2026-03-01T10:00:00Z" - 1)
#define LONGEST_TIME_BYTES (sizeof "2026-03-01T10:00:00.123456789+01:00" - 1)

struct container_frame {
    struct bytes time, stream;
    struct bytes payload; /* as it is written, so in Docker's with its escapes and its newline */
    const uint8_t *tag;   /* CRI's F or P, or NULL in Docker's */
    bool is_partial, has_escapes;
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
    const uint8_t *quote = value && *at == '"' ? json_string_end(at + 1, end, &frame->has_escapes) : NULL;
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
    static const char keys[] = "\",\"stream\":\"stdout\",\"time\":\"";
    size_t keys_size = strlen(keys), stream = strlen("\",\"stream\":\""),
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

/* A whole line is an event whether or not it is sound, so it need not be checked unless it ends some parts.
 */
static enum line_kind classify(struct scanner *scanner, struct bytes line, uint64_t offset)
{
    (void)offset;
    struct container_frame frame;
    bool has_parts = scanner->has_parts[STREAM_STDOUT] || scanner->has_parts[STREAM_STDERR];
    if (!has_parts && is_whole_docker_line(line))
        return LINE_ALONE;
    if (!read_frame(line, &frame))
        return is_blank_line(line) ? LINE_SKIPPED : LINE_ALONE;
    scanner->part_stream = frame.stream.data[3] == 'o' ? STREAM_STDOUT : STREAM_STDERR;
    return frame.is_partial                           ? LINE_PART
           : scanner->has_parts[scanner->part_stream] ? LINE_LAST_PART
                                                      : LINE_ALONE;
}

struct bytes container_join(struct text_arena *arena, struct bytes lines)
{
    uint8_t *start = text_arena_reserve(arena, lines.size + 1), *out = start;
    struct bytes suffix = {0};
    for (struct container_frame frame; start && lines.size > 0;) {
        struct bytes line = take_line(&lines);
        if (!read_frame(line, &frame))
            continue;
        if (out == start) {
            out = mempcpy(out, line.data, (size_t)(frame.payload.data - line.data));
            suffix = bytes_between(end_of(frame.payload), end_of(line));
            if (frame.tag)
                start[frame.tag - line.data] = 'F';
            if (frame.tag && out[-1] != ' ')
                *out++ = ' ';
        }
        out = mempcpy(out, frame.payload.data, frame.payload.size);
    }
    if (!start)
        return (struct bytes){0};
    if (suffix.size > 0)
        out = mempcpy(out, suffix.data, suffix.size);
    return text_arena_commit(arena, (size_t)(out - start));
}

/* Programs mix their lines: a server's access log and its errors, or JSON and a panic. So only broken JSON
 * counts as a misfit, and a line of another kind is read as plain text. */
static bool scan_payload(struct scanner *scanner, struct bytes payload)
{
    const struct layout *layout = scanner->profile->payload;
    if (bytes_start_with(payload, bytes_of("{\"")))
        return json_scan_object(scanner, payload);
    if (payload.size > 0 && layout != &access_layout && access_is_entry(payload))
        return access_layout.scan(scanner, payload);
    if (payload.size > 0 && (layout->scan(scanner, payload) || layout->has_continuations))
        return true;
    if (!scanner->on_field || payload.size == 0) {
        scanner_retract(scanner);
        bool has_time = time_starts_event(&scanner->profile->line_times, payload, NULL);
        (has_time ? &text_layout : &lines_layout)->scan(scanner, payload);
    }
    return layout != &json_layout || payload.size == 0;
}

/* The decoded payload gets room after it, so that the shapes of JSON can be used on it. */
static bool scan_escaped_payload(struct scanner *scanner, struct bytes written, struct bytes *payload)
{
    uint8_t *room = text_arena_reserve(&scanner->arena, written.size + JSON_SHAPE_SLACK_BYTES);
    if (!room)
        return false;
    struct bytes decoded = decode_json_escapes(&scanner->arena, written);
    memset(room + decoded.size, 0, JSON_SHAPE_SLACK_BYTES);
    scanner->readable_end = end_of(text_arena_commit(&scanner->arena, JSON_SHAPE_SLACK_BYTES));
    *payload = line_text(decoded);
    return scan_payload(scanner, *payload);
}

static void put_frame(struct scanner *scanner, struct bytes payload, struct bytes stream_name,
                      struct bytes time)
{
    scanner_offer(scanner, ROLE_MESSAGE, NO_RANK - 1, payload);

    /* The runtime's stream and time hide the payload's. */
    struct key_target stream = scanner->profile->known[KNOWN_STREAM];
    if (stream.field != NO_FIELD)
        scanner->seen &= ~(UINT64_C(1) << stream.field);
    scanner_put_known(scanner, KNOWN_STREAM, stream_name);
    if (scanner->profile->wants_own_time)
        scanner->ranks[ROLE_TIME] = NO_RANK;
    scanner_offer_own_time(scanner, time);
}

static bool scan_any_line(struct scanner *scanner, struct bytes text)
{
    struct container_frame frame;
    if (!read_frame(text, &frame)) {
        lines_layout.scan(scanner, text);
        scanner->ranks[ROLE_TIME] = NO_RANK;
        return false;
    }
    struct bytes payload = frame.payload;
    bool fits =
        frame.has_escapes ? scan_escaped_payload(scanner, payload, &payload) : scan_payload(scanner, payload);
    put_frame(scanner, payload, frame.stream, frame.time);
    return fits;
}

static bool scan(struct scanner *scanner, struct bytes text)
{
    struct docker_line line;
    if (!docker_line_read(scanner, text, &line))
        return scan_any_line(scanner, text);
    scanner->readable_end = end_of(line.payload) + JSON_SHAPE_SLACK_BYTES;
    struct bytes payload = line_text(line.payload);
    bool fits = scan_payload(scanner, payload);
    put_frame(scanner, payload, line.stream, line.time);
    return fits;
}

static enum vote vote(struct bytes line, void *sample)
{
    struct container_frame frame;
    bool is_cut =
        ((const struct sample *)sample)->is_mid_line && bytes_start_with(line, bytes_of(DOCKER_START));
    return is_cut || read_frame(line, &frame) ? VOTE_YES : VOTE_NO;
}

/* The payloads as the program wrote them, but for the order of partial lines from two streams. */
static void gather_payloads(struct profile *profile, const struct sample *sample, struct buffer *out)
{
    struct container_frame frame;
    for (struct bytes rest = sample->text; rest.size > 0;) {
        if (!read_frame(take_line(&rest), &frame))
            continue;
        buffer_add(out,
                   frame.has_escapes ? decode_json_escapes(sample->scratch, frame.payload) : frame.payload);
        if (frame.tag && !frame.is_partial)
            buffer_add_byte(out, '\n');
        profile->carries_state |= frame.is_partial;
    }
}

static bool detect(struct profile *profile, const struct sample *sample)
{
    struct sample inner = *sample;
    bool is_container = sample_vote(sample, vote, &inner);
    if (!is_container && profile->plan->forced != &container_layout)
        return false;
    struct buffer payloads = {0};
    gather_payloads(profile, sample, &payloads);
    inner.text = buffer_bytes(&payloads);
    inner.is_mid_line = payloads.size > 0 && payloads.data[payloads.size - 1] != '\n';
    profile->payload = layout_detect_payload(profile, &inner);
    profile->failed |= payloads.failed;
    buffer_fini(&payloads);
    return is_container;
}

const struct layout container_layout = {.name = "container",
                                        .misfit = "a container's line, or its JSON is broken",
                                        .known_fields = KNOWN_BIT(KNOWN_STREAM),
                                        .has_pairs = true,
                                        .detect = detect,
                                        .classify = classify,
                                        .scan = scan};
