/* The syslog layout, which rsyslog's files and journals have too.
 *
 *     [<priority>]time host program[pid]: message                            RFC 3164
 *     <priority>1 time host program pid message-id structured-data message   RFC 5424
 */

#include "proto/base/digits.h"
#include "server/layouts/json/json.h"
#include "server/layouts/syntax/escapes.h"
#include "server/layouts/text/mixed.h"
#include "server/layouts/text/pairs.h"
#include "server/layouts/text/timed_line.h"

#define HIGHEST_PRIORITY 191
#define LONGEST_TAG 128
#define USUAL_HEADING_BYTES 48

#define REPEATED "message repeated "

struct syslog_layout {
    struct layout layout;
    struct time_profile times;
};

struct syslog_heading {
    struct bytes host, program, pid, structured_data;
    const uint8_t *tag; /* where the program's name starts, in RFC 3164; or NULL */
    struct bytes level; /* of BusyBox's "daemon.err" */
};

static inline bool take_priority(struct bytes *rest, uint64_t *priority)
{
    return bytes_take_prefix(rest, "<") && digits_take(rest, 10, priority) && *priority <= HIGHEST_PRIORITY &&
           bytes_take_prefix(rest, ">");
}

static struct bytes take_value(struct bytes *line)
{
    struct bytes word = take_word(line);
    return word.size == 0 || is_dash(word) ? (struct bytes){0} : word;
}

static struct bytes take_structured_data(struct bytes *line)
{
    *line = after_blanks(*line);
    if (line->size == 0 || line->data[0] != '[') {
        bytes_take_prefix(line, "-");
        return (struct bytes){0};
    }
    size_t size = 0;
    for (bool in_quotes = false; size < line->size;) {
        uint8_t byte = line->data[size++];
        size += byte == '\\' && size < line->size;
        in_quotes ^= byte == '"';
        if (byte == ']' && !in_quotes && (size == line->size || line->data[size] != '['))
            break;
    }
    return take_first(line, size);
}

/* Each takes the heading after the time off `line`, which is then the message's first line. */
static void take_rfc5424_heading(struct bytes *line, struct syslog_heading *heading)
{
    heading->host = take_value(line);
    heading->program = take_value(line);
    heading->pid = take_value(line);
    take_word(line);
    heading->structured_data = take_structured_data(line);
    bytes_take_prefix(line, " ");
    bytes_take_prefix(line, UTF8_MARK);
}

/* It takes the closing bracket too. */
static bool take_pid(struct bytes *rest, struct bytes *pid)
{
    *pid = take_until(rest, ']');
    return pid->size <= LONGEST_TAG && !find_byte(*pid, ' ');
}

/* "program:" or "program[pid]:". Some systems have spaces in the name of the second form. */
static bool take_tag(struct bytes *line, struct syslog_heading *heading)
{
    const uint8_t *start = skip_blanks(line->data, end_of(*line)), *at = start;
    const uint8_t *end = end_of(bytes_first(bytes_between(start, end_of(*line)), LONGEST_TAG));
    bool has_space = false;
    for (; at < end && *at != '[' && *at != ':'; at++)
        has_space |= *at == ' ';
    if (at == start || at == end || at[-1] == ' ' || (has_space && *at == ':'))
        return false;
    struct bytes rest = bytes_after(*line, (size_t)(at + 1 - line->data)), pid = {0};
    if (*at == '[') {
        if (!take_pid(&rest, &pid) || !(bytes_take_prefix(&rest, ":") || (!has_space && rest.size > 0)))
            return false;
    }
    heading->program = bytes_between(start, at);
    heading->tag = start;
    heading->pid = pid;
    bytes_take_prefix(&rest, " ");
    *line = rest;
    return true;
}

static bool is_facility(struct bytes word)
{
    static const char *const facilities[] = {"kern",   "user", "mail", "daemon", "auth", "authpriv",
                                             "syslog", "lpr",  "news", "uucp",   "cron", "ftp"};
    for (size_t i = 0; i < LENGTH_OF(facilities); i++)
        if (bytes_equal(word, bytes_of(facilities[i])))
            return true;
    return bytes_take_prefix(&word, "local") && word.size == 1 && ascii_is_digit(word.data[0]);
}

/* A quick test that most hosts fail. The longest facility has eight letters. */
static inline bool has_early_dot(const uint8_t *word)
{
    return bytes_before(word + 1, '.') < 8;
}

static __attribute__((noinline)) bool take_facility_and_level(struct bytes *line,
                                                              struct syslog_heading *heading)
{
    struct bytes rest = *line, level = take_word(&rest), facility = take_until(&level, '.');
    if (level.size == 0 || !is_facility(facility) || !is_level_word(level))
        return false;
    heading->level = level;
    *line = rest;
    return true;
}

static void take_rfc3164_heading(struct bytes *line, struct syslog_heading *heading)
{
    struct bytes rest = *line, host = take_word(&rest);
    bool is_tag = host.size > 0 && host.data[host.size - 1] == ':';
    if (host.size > 0 && !is_tag && !take_facility_and_level(line, heading)) {
        heading->host = host;
        *line = rest;
    }
    take_facility_and_level(line, heading);
    if (!take_tag(line, heading))
        *line = after_blanks(*line);
}

/* The quick way through " host program[pid]: " and " host program: ". It reads USUAL_HEADING_BYTES of `line`,
 * which may end sooner. False for any other heading, and for a longer one. */
ALWAYS_INLINE bool take_usual_heading(struct bytes *line, struct syslog_heading *heading)
{
    const uint8_t *text = line->data;
    uint64_t ends = UINT64_C(0xf) << USUAL_HEADING_BYTES;
#pragma GCC unroll 4
    for (size_t at = 0; at < USUAL_HEADING_BYTES; at += 16) {
        sixteen bytes = sixteen_load(text + at);
        ends |= (uint64_t)sixteen_bits((bytes <= ' ') | (bytes == ':') | (bytes == '[') | (bytes == ']'))
                << at;
    }
    size_t host_end = (unsigned)__builtin_ctzll(ends &= ~UINT64_C(1));
    size_t program_end = (unsigned)__builtin_ctzll(ends &= ends - 1);
    size_t pid_end = (unsigned)__builtin_ctzll(ends & (ends - 1));
    if (pid_end + 2 >= USUAL_HEADING_BYTES || pid_end + 2 >= line->size)
        pid_end = 0;
    bool has_pid = pid_end > 0 && text[program_end] == '[' && text[pid_end] == ']';
    size_t colon = has_pid ? pid_end + 1 : program_end;
    if (colon + 1 >= USUAL_HEADING_BYTES || colon + 1 >= line->size || text[0] != ' ' ||
        text[host_end] != ' ' || memcmp(text + colon, ": ", 2) != 0 || host_end == 1 ||
        program_end == host_end + 1 ||
        (has_early_dot(text + 1) && take_facility_and_level(&(struct bytes){text, line->size}, heading)))
        return false;
    heading->host = bytes_between(text + 1, text + host_end);
    heading->tag = text + host_end + 1;
    heading->program = bytes_between(heading->tag, text + program_end);
    heading->pid = has_pid ? bytes_between(text + program_end + 1, text + pid_end) : (struct bytes){0};
    heading->structured_data = heading->level = (struct bytes){0};
    *line = bytes_after(*line, colon + 2);
    return true;
}

/* Takes the heading off an event whose time has been found, and gives the first line of its message. */
static __attribute__((noinline)) struct bytes take_heading(const struct timed_event *event,
                                                           struct syslog_heading *heading, bool *is_rfc5424)
{
    bool has_time = event->time.size > 0;
    *heading = (struct syslog_heading){0};
    struct bytes before = has_time ? event->before : event->after, line = timed_event_line(event);
    uint64_t priority;
    bool has_priority = take_priority(&before, &priority);
    *is_rfc5424 = has_priority && bytes_take_prefix(&before, "1 ");
    if (*is_rfc5424 && !has_time) {
        take_word(&line);
        take_word(&line);
    }
    if (*is_rfc5424)
        take_rfc5424_heading(&line, heading);
    else if (has_time)
        take_rfc3164_heading(&line, heading);
    if (has_priority)
        heading->level = level_name(level_on_scale(
            &level_scales[SCALE_SYSLOG], (struct bytes){(const uint8_t *)"01234567" + priority % 8, 1}));
    return line;
}

/* RFC 5424 lets a message have "-" for its time. */
static bool starts_as_rfc5424(struct bytes line)
{
    uint64_t priority;
    return take_priority(&line, &priority) && bytes_take_prefix(&line, "1 ");
}

/* A daemon writes "[last ]message repeated N times" in place of N copies of a message. */
static void put_repeats(struct scanner *scanner, struct bytes message)
{
    message = without_blanks(message);
    bytes_take_prefix(&message, "last ");
    if (bytes_take_prefix(&message, REPEATED) && message.size > 0 && ascii_is_digit(message.data[0]))
        scanner_put_known(scanner, KNOWN_REPEATS, take_word(&message));
}

/* If the message does not fit the payload's layout, it is tried again from the tag, which may have been its
 * first word. The payload's time wins if it has a year and the heading's has none. */
static bool scan_payload(const struct layout *payload, struct scanner *scanner,
                         const struct timed_event *event, const struct syslog_heading *heading,
                         struct bytes line)
{
    uint8_t rank = scanner->ranks[ROLE_TIME];
    bool gives_way =
        scanner->profile->wants_own_time && event->time.size > 0 && !ascii_is_digit(event->time.data[0]);
    scanner->ranks[ROLE_TIME] = gives_way ? 1 : rank;
    bool fits = payload->scan(payload, scanner, bytes_between(line.data, end_of(event->after))) ||
                (heading->tag && !heading->pid.data &&
                 payload->scan(payload, scanner, bytes_between(heading->tag, end_of(event->after))));
    if (gives_way && scanner->ranks[ROLE_TIME] == 0) {
        if (time_lacks_year(scanner->roles[ROLE_TIME]))
            scanner->roles[ROLE_TIME] = event->time;
        else
            scanner->line_reading = TIME_ABSENT;
    }
    scanner->ranks[ROLE_TIME] = gives_way ? 0 : scanner->ranks[ROLE_TIME];
    return fits;
}

/* Many programs write JSON to syslog. */
static bool scan_object(struct scanner *scanner, struct bytes message)
{
    if (!bytes_start_with(message, bytes_of("{\"")))
        return false;
    /* The message may be a copy without colours, while another layout may yet read the event itself. */
    const uint8_t *readable_end = scanner->readable_end;
    scanner->readable_end = end_of(message);
    bool is_object = json_scan_object(scanner, message);
    scanner->readable_end = readable_end;
    return is_object;
}

static bool scan(const struct layout *layout, struct scanner *scanner, struct bytes text)
{
    struct timed_event event;
    bool has_time = timed_line_scan(layout, scanner, text, &event), is_rfc5424 = false;
    if (!timed_line_wants_fields(scanner) && !layout->payload)
        return has_time || starts_as_rfc5424(text);
    struct syslog_heading heading;
    struct bytes line = event.after;
    if (!LIKELY(event.is_one_line && event.before.size == 0 &&
                scanner->readable_end - line.data >= USUAL_HEADING_BYTES &&
                take_usual_heading(&line, &heading)))
        line = take_heading(&event, &heading, &is_rfc5424);
    bool is_known =
        layout->payload && scan_payload(layout->payload, scanner, &event, &heading, after_blanks(line));
    scanner_put_over_payload(scanner, KNOWN_HOST, heading.host);
    scanner_put_known(scanner, KNOWN_PROGRAM, heading.program);
    scanner_put_known(scanner, KNOWN_PID, heading.pid);
    if (scanner_wants(scanner, KNOWN_BIT(KNOWN_MESSAGE)))
        timed_line_put_message(scanner, bytes_between(line.data, end_of(event.after)));
    if (scanner_wants(scanner, KNOWN_BIT(KNOWN_REPEATS)))
        put_repeats(scanner, line);
    if (scanner_wants_level(scanner) && scanner->other_level_rank == NO_RANK)
        scanner_offer(scanner, ROLE_LEVEL, 0, heading.level);
    if (!scanner_wants_pairs(scanner))
        return has_time || is_rfc5424;
    is_known = is_known || scan_object(scanner, line_text(line));
    if (scanner_wants_level(scanner) && scanner->other_level_rank == NO_RANK)
        scanner_offer(scanner, ROLE_LEVEL, 0, level_find_in_message(line_text(line)));
    if (scanner_wants_pairs(scanner)) {
        pairs_scan(scanner, heading.structured_data);
        if (!is_known)
            pairs_scan(scanner, line_text(line));
    }
    return has_time || is_rfc5424;
}

static bool is_host(struct bytes word)
{
    for (size_t i = 0; i < word.size; i++)
        if (!ascii_is_alnum(word.data[i]) && (i == 0 || !byte_is_one_of(word.data[i], "._-:")))
            return false;
    return word.size > 0 && (word.size <= 2 || !is_level_word(word) || ascii_is_digit(word.data[0]));
}

/* Syslog's times are "Mar  1 10:00:00" and RFC 3339's, at the very start of the line. */
static bool is_syslog_time(struct bytes time)
{
    return !ascii_is_digit(time.data[0])
               ? time.size > 3 && !ascii_is_digit(time.data[1]) && !find_byte(time, ',')
               : time.size > 10 && time.data[10] == 'T';
}

bool syslog_is_entry(struct bytes line, struct bytes time)
{
    uint64_t priority;
    (void)take_priority(&line, &priority);
    if (time.data != line.data || !is_syslog_time(time))
        return false;
    struct syslog_heading heading = {0};
    line = bytes_after(line, time.size);
    if (line.size == 0 || line.data[0] != ' ')
        return false;
    take_rfc3164_heading(&line, &heading);
    bool has_origin = heading.host.data ? is_host(heading.host) : heading.pid.data || heading.level.data;
    bool is_level =
        heading.program.size > 3 && ascii_is_upper(heading.program.data[1]) && is_level_word(heading.program);
    return has_origin && heading.program.data && !is_level;
}

static enum vote vote(struct bytes line, void *context)
{
    const struct sample_times *times = context;
    struct bytes time;
    if (starts_as_rfc5424(line))
        return VOTE_YES;
    if (!times->are_found || !time_starts_event(&times->profile, line, &time))
        return VOTE_ABSTAIN;
    return syslog_is_entry(line, time) ? VOTE_YES : VOTE_NO;
}

size_t syslog_payloads(const struct layout *syslog, struct bytes line,
                       struct bytes payloads[SYSLOG_MAX_PAYLOADS])
{
    struct timed_event event = {.time = bytes_first(line, 0)};
    if (!time_starts_event(syslog->line_times, line, &event.time) && !starts_as_rfc5424(line))
        return 0;
    event.before = bytes_between(line.data, event.time.data);
    event.after = bytes_between(end_of(event.time), end_of(line));
    struct syslog_heading heading;
    payloads[0] = after_blanks(take_heading(&event, &heading, &(bool){false}));
    if (!heading.tag || heading.pid.data)
        return 1;
    payloads[1] = bytes_between(heading.tag, end_of(line));
    return 2;
}

/* journalctl starts with a line such as "-- Logs begin at ... --", and marks each boot so. */
static enum line_kind classify(const struct layout *layout, struct scanner *scanner, struct bytes line,
                               uint64_t offset)
{
    (void)layout;
    if (timed_line_starts_event(scanner, line) || starts_as_rfc5424(line) || level_starts_line(line))
        return LINE_OPENS;
    bool is_note = line.size > 6 && memcmp(line.data, "-- ", 3) == 0 &&
                   (offset == 0 || memcmp(end_of(line) - 3, " --", 3) == 0);
    return is_note ? LINE_SKIPPED : LINE_CONTINUES;
}

static const struct syslog_layout model = {
    .layout = {.traits = {.name = "syslog",
                          .misfit = "part of a syslog message",
                          .free_text = "syslog",
                          .has_continuations = true},
               .known_fields = KNOWN_BIT(KNOWN_HOST) | KNOWN_BIT(KNOWN_PROGRAM) | KNOWN_BIT(KNOWN_PID) |
                               KNOWN_BIT(KNOWN_MESSAGE) | KNOWN_BIT(KNOWN_REPEATS),
               .sparse_fields = KNOWN_BIT(KNOWN_PID),
               .may_mix = true,
               .opens_at_times = true,
               .watched = REPEATED,
               .watched_remark = REMARK_REPEATS,
               .scan = scan,
               .classify = classify,
               .inspect = mixed_inspect}};
const struct layout *const syslog_layout = &model.layout;

struct layout *syslog_open(struct bound_profile *profile, const struct sample *sample, bool is_forced)
{
    struct sample_times times = *sample_line_times(sample);
    struct syslog_layout *syslog = is_forced || sample_vote(sample, vote, &times)
                                       ? layout_new(profile, syslog_layout, sizeof *syslog)
                                       : NULL;
    if (!syslog)
        return NULL;
    syslog->times = times.profile;
    syslog->layout.line_times = &syslog->times;
    return &syslog->layout;
}
