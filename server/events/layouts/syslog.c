/* The syslog layout, which rsyslog's files and journals have too.
 *
 *     [<priority>]time host program[pid]: message                            RFC 3164
 *     <priority>1 time host program pid message-id structured-data message   RFC 5424
 */
#include "proto/base/digits.h"
#include "server/events/layouts/escapes.h"
#include "server/events/layouts/foreign_entry.h"
#include "server/events/layouts/level.h"
#include "server/events/layouts/pairs.h"
#include "server/events/layouts/timed_line.h"

#define HIGHEST_PRIORITY 191
#define LONGEST_TAG 128

struct syslog_heading {
    struct bytes host, program, pid, structured_data;
    struct bytes level; /* of BusyBox's "daemon.err" */
};

static bool take_priority(struct bytes *rest, uint64_t *priority)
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
    *line = bytes_between(skip_blanks(line->data, end_of(*line)), end_of(*line));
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
    struct bytes data = bytes_first(*line, size);
    *line = bytes_after(*line, size);
    return data;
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
    size_t digits = rest->size > 8 ? leading_digits(rest->data) : 0;
    if (digits > 0 && rest->data[digits] == ']') {
        *pid = bytes_first(*rest, digits);
        *rest = bytes_after(*rest, digits + 1);
        return true;
    }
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

/* A quick test that most hosts and programs fail. The longest facility has eight letters. */
static inline bool may_start_with_facility(struct bytes line)
{
    const uint8_t *start = skip_blanks(line.data, end_of(line));
    return end_of(line) - start <= 8 || bytes_before(start, '.') < 8 || start[8] == '.';
}

static bool take_facility_and_level(struct bytes *line, struct syslog_heading *heading)
{
    if (!may_start_with_facility(*line))
        return false;
    struct bytes rest = *line, level = take_word(&rest), facility = take_until(&level, '.');
    if (level.size == 0 || !is_facility(facility) || !level_name(level).data)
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
        *line = bytes_between(skip_blanks(line->data, end_of(*line)), end_of(*line));
}

static void put_level(struct scanner *scanner, const struct syslog_heading *heading, struct bytes line)
{
    scanner_offer(scanner, ROLE_LEVEL, 0, heading->level);
    if (scanner_wants_level(scanner))
        scanner_offer(scanner, ROLE_LEVEL, 0, level_find_in_message(line_text(line)));
}

static bool scan(struct scanner *scanner, struct bytes text)
{
    struct timed_event event;
    bool has_time = timed_line_scan(scanner, text, &event);
    if (!has_time && foreign_entry_scan(scanner, text))
        return false;
    struct bytes before = has_time ? event.before : event.after;
    uint64_t priority;
    bool has_priority = take_priority(&before, &priority);
    bool is_rfc5424 = has_priority && bytes_take_prefix(&before, "1 ");
    if (!timed_line_wants_fields(scanner))
        return has_time || is_rfc5424;

    struct syslog_heading heading = {0};
    struct bytes line = take_until(&(struct bytes){event.after.data, event.after.size}, '\n');
    if (is_rfc5424 && !has_time) {
        take_word(&line);
        take_word(&line);
    }
    if (is_rfc5424)
        take_rfc5424_heading(&line, &heading);
    else if (has_time)
        take_rfc3164_heading(&line, &heading);
    scanner_put_known(scanner, KNOWN_HOST, heading.host);
    scanner_put_known(scanner, KNOWN_PROGRAM, heading.program);
    scanner_put_known(scanner, KNOWN_PID, heading.pid);
    timed_line_put_message(scanner, bytes_between(line.data, end_of(event.after)));
    if (has_priority)
        heading.level = level_of_priority(priority);
    if (scanner_wants_level(scanner))
        put_level(scanner, &heading, line);
    if (scanner->wants_pairs || scanner_wants_level(scanner)) {
        pairs_scan(scanner, heading.structured_data);
        pairs_scan(scanner, line_text(line));
    }
    return has_time || is_rfc5424;
}

static bool is_host(struct bytes word)
{
    for (size_t i = 0; i < word.size; i++)
        if (!ascii_is_alnum(word.data[i]) && (i == 0 || !byte_is_one_of(word.data[i], "._-:")))
            return false;
    return word.size > 0 && (word.size <= 2 || !level_name(word).data || ascii_is_digit(word.data[0]));
}

/* Syslog's times are "Mar  1 10:00:00" and RFC 3339's, at the very start of the line. */
static bool is_syslog_time(struct bytes time)
{
    return !ascii_is_digit(time.data[0])
               ? time.size > 3 && !ascii_is_digit(time.data[1]) && !find_byte(time, ',')
               : time.size > 10 && time.data[10] == 'T';
}

static enum vote vote(struct bytes line, void *context)
{
    const struct profile *profile = context;
    struct bytes rest = line, time;
    uint64_t priority;
    if (take_priority(&rest, &priority) && bytes_take_prefix(&rest, "1 "))
        return VOTE_YES;
    if (!profile->has_line_times || !time_starts_event(&profile->line_times, line, &time))
        return VOTE_ABSTAIN;
    if (time.data != rest.data || !is_syslog_time(time))
        return VOTE_NO;
    struct syslog_heading heading = {0};
    rest = bytes_after(rest, time.size);
    if (rest.size == 0 || rest.data[0] != ' ')
        return VOTE_NO;
    take_rfc3164_heading(&rest, &heading);
    bool has_origin = heading.host.data ? is_host(heading.host) : heading.pid.data || heading.level.data;
    bool is_level = heading.program.size > 3 && ascii_is_upper(heading.program.data[1]) &&
                    level_name(heading.program).data;
    return has_origin && heading.program.data && !is_level ? VOTE_YES : VOTE_NO;
}

static bool detect(struct profile *profile, const struct sample *sample)
{
    profile->has_line_times = time_profile_lines(&profile->line_times, sample->rules, sample->text);
    return sample_vote(sample, vote, profile);
}

/* journalctl starts with a line such as "-- Logs begin at ... --". */
static enum line_kind classify(struct scanner *scanner, struct bytes line, uint64_t offset)
{
    if (offset == 0 && line.size > 6 && memcmp(line.data, "-- ", 3) == 0)
        return LINE_SKIPPED;
    return timed_line_classify(scanner, line, offset);
}

const struct layout syslog_layout = {.name = "syslog",
                                     .misfit = "part of a syslog message",
                                     .known_fields = KNOWN_BIT(KNOWN_HOST) | KNOWN_BIT(KNOWN_PROGRAM) |
                                                     KNOWN_BIT(KNOWN_PID) | KNOWN_BIT(KNOWN_MESSAGE),
                                     .has_pairs = true,
                                     .has_continuations = true,
                                     .detect = detect,
                                     .classify = classify,
                                     .scan = scan};
