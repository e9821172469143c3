/* The text layout: any log whose events start with a line that has a time, such as those of log4j, Python,
 * klog and PostgreSQL. The level is near the time, on either side, and the message follows both. */
#include "server/events/layouts/foreign_entry.h"
#include "server/events/layouts/level.h"
#include "server/events/layouts/pairs.h"
#include "server/events/layouts/timed_line.h"

#define WORDS_BEFORE_TIME 4
/* Enough for a zone, a process, a thread with spaces in its name, and a logger. */
#define WORDS_AFTER_TIME 7
/* Of a thread's number, a file's name and a line's number. */
#define LONGEST_KLOG_HEADING 160

/* What closes or follows a time or a level is no part of the message. */
static struct bytes after_punctuation(struct bytes rest)
{
    const uint8_t *at = rest.data, *end = end_of(rest);
    while (at < end && (*at == ']' || *at == ')' || *at == '>' || *at == ':' || *at == ','))
        at++;
    at = skip_blanks(at, end);
    while (at < end && (*at == '-' || *at == ':' || *at == '|')) {
        const uint8_t *after = at + 1 + (end - at > 1 && at[1] == '-');
        if (*at != '|' && after < end && !ascii_is_blank(*after))
            break;
        at = skip_blanks(after, end);
    }
    return bytes_between(at, end);
}

/* klog and glog write "E0301 10:00:00.000001 7 a.go:1] message". */
static bool take_klog_heading(const struct timed_event *event, struct bytes time, struct bytes *level,
                              struct bytes *message)
{
    struct bytes before = event->before;
    if (before.size > 0 && byte_is_one_of(before.data[before.size - 1], "IWEF"))
        *level = bytes_after(before, before.size - 1);
    else if (time.size > 1 && byte_is_one_of(time.data[0], "IWEF") && ascii_is_digit(time.data[1]))
        *level = bytes_first(time, 1);
    else
        return false;
    const uint8_t *bracket = find_byte(first_line(bytes_first(event->after, LONGEST_KLOG_HEADING)), ']');
    *message = after_punctuation(bracket ? bytes_between(bracket, end_of(event->after)) : event->after);
    return true;
}

/* java.util.logging writes the time and the source, and on a second line "SEVERE: message". */
static struct bytes level_of_second_line(struct bytes rest)
{
    take_line(&rest);
    struct bytes level = level_find(rest, 1, false);
    bool is_heading = level.data && level.data == rest.data && ascii_is_upper(level.data[1]) &&
                      bytes_start_with(bytes_after(rest, level.size), bytes_of(": "));
    return is_heading && level_name(level).data ? level : (struct bytes){0};
}

static struct bytes find_level(const struct timed_event *event, struct bytes *message)
{
    *message = after_punctuation(event->after);
    struct bytes level = level_find(event->before, WORDS_BEFORE_TIME, false);
    if (level.data)
        return level;
    level = level_find(event->after, WORDS_AFTER_TIME, true);
    if (!level.data && !find_byte(first_line(event->after), '='))
        level = level_of_second_line(event->after);
    if (level.data)
        *message = after_punctuation(bytes_between(end_of(level), end_of(event->after)));
    return level;
}

static bool scan(struct scanner *scanner, struct bytes text)
{
    struct timed_event event;
    bool has_time = timed_line_scan(scanner, text, &event);
    if (!has_time && foreign_entry_scan(scanner, text))
        return false;
    if (!timed_line_wants_fields(scanner))
        return has_time;
    if (scanner_wants(scanner, KNOWN_BIT(KNOWN_LEVEL) | KNOWN_BIT(KNOWN_MESSAGE))) {
        struct bytes level, message;
        if (!has_time || !take_klog_heading(&event, scanner->line_times.found, &level, &message))
            level = find_level(&event, &message);
        if (scanner_wants_level(scanner))
            scanner_offer(scanner, ROLE_LEVEL, 0, level);
        scanner_put_known(scanner, KNOWN_LEVEL, level);
        timed_line_put_message(scanner, message);
    }
    if (scanner->wants_pairs || scanner_wants_level(scanner)) {
        pairs_scan(scanner, event.before);
        pairs_scan(scanner, first_line(event.after));
    }
    return has_time;
}

/* Unless text is forced, syslog was tried first, and has already looked for the times. */
static bool detect(struct profile *profile, const struct sample *sample)
{
    if (profile->plan->forced == &text_layout)
        profile->has_line_times = time_profile_lines(&profile->line_times, sample->rules, sample->text);
    return profile->has_line_times;
}

const struct layout text_layout = {.name = "text",
                                   .misfit = "an entry that starts with a time",
                                   .known_fields = KNOWN_BIT(KNOWN_LEVEL) | KNOWN_BIT(KNOWN_MESSAGE),
                                   .has_pairs = true,
                                   .has_continuations = true,
                                   .detect = detect,
                                   .classify = timed_line_classify,
                                   .scan = scan};
