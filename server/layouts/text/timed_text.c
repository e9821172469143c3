/* The text layout: any log whose events start with a line that has a time, such as those of log4j, Python
 * and klog. The level is near the time, on either side, and the message follows both. */
#include "server/layouts/syntax/escapes.h"
#include "server/layouts/text/level_place.h"
#include "server/layouts/text/mixed.h"
#include "server/layouts/text/pairs.h"
#include "server/layouts/text/timed_line.h"

#define WORDS_BEFORE_TIME 4
/* Enough for a zone, a process, a thread with spaces in its name, and a logger. */
#define WORDS_AFTER_TIME 7
/* Of a thread's number, a file's name and a line's number. */
#define LONGEST_KLOG_HEADING 160
#define TWO_LINE_PROBES 16

struct text_layout {
    struct layout layout;
    struct time_profile times;
    struct level_place levels;
    bool has_two_lines; /* an event's second line starts with its level */
};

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
static bool take_klog_heading(const struct timed_event *event, struct bytes *level, struct bytes *message)
{
    struct bytes before = event->before, time = event->time;
    if (before.size > 0 && byte_is_one_of(before.data[before.size - 1], "IWEF"))
        *level = bytes_after(before, before.size - 1);
    else if (time.size > 1 && byte_is_one_of(time.data[0], "IWEF") && ascii_is_digit(time.data[1]))
        *level = bytes_first(time, 1);
    else
        return false;
    const uint8_t *bracket = find_byte(first_line(bytes_first(event->after, LONGEST_KLOG_HEADING)), ']');
    *message = bracket ? bytes_between(bracket, end_of(event->after)) : event->after;
    return true;
}

/* java.util.logging writes the time and the source, and on a second line "SEVERE: message". */
static struct bytes level_of_second_line(struct bytes rest)
{
    take_line(&rest);
    struct bytes level = level_find(rest, 1, false);
    bool is_heading = level.data && level.data == rest.data && ascii_is_upper(level.data[1]) &&
                      bytes_start_with(bytes_after(rest, level.size), bytes_of(": "));
    return is_heading && is_level_word(level) ? level : (struct bytes){0};
}

static struct bytes find_level(const struct timed_event *event, const struct level_place *levels,
                               struct bytes *message)
{
    *message = event->after;
    struct bytes level =
        event->before.size > 0 ? level_find(event->before, WORDS_BEFORE_TIME, false) : (struct bytes){0};
    if (level.data)
        return level;
    level = level_find(event->after, levels->words, true);
    if (!level.data && !find_byte(first_line(event->after), '='))
        level = level_of_second_line(event->after);
    if (!level.data && event->time.size > 0)
        level = level_at_place(levels, event->after);
    if (level.data)
        *message = bytes_between(end_of(level), end_of(event->after));
    return level;
}

/* A line that starts with a level is an event, though it has no time. */
static bool scan(const struct layout *layout, struct scanner *scanner, struct bytes text)
{
    struct timed_event event;
    bool has_time = timed_line_scan(layout, scanner, text, &event);
    if (!timed_line_wants_fields(scanner))
        return has_time ||
               level_starts_line(after_service_name(without_colours(&scanner->arena, first_line(text))));
    if (scanner_wants(scanner, KNOWN_BIT(KNOWN_LEVEL) | KNOWN_BIT(KNOWN_MESSAGE))) {
        struct bytes level, message;
        if (!has_time || !take_klog_heading(&event, &level, &message))
            level = find_level(&event, &((const struct text_layout *)layout)->levels, &message);
        if (scanner_wants_level(scanner))
            scanner_offer(scanner, ROLE_LEVEL, 0, level);
        scanner_put_known(scanner, KNOWN_LEVEL, level);
        if (scanner_wants(scanner, KNOWN_BIT(KNOWN_MESSAGE)))
            timed_line_put_message(scanner, after_punctuation(message));
    }
    if (scanner_wants_pairs(scanner)) {
        pairs_scan(scanner, event.before);
        pairs_scan(scanner, line_text(timed_event_line(&event)));
    }
    return has_time || level_starts_line(after_service_name(event.after));
}

static enum line_kind classify(const struct layout *layout, struct scanner *scanner, struct bytes line,
                               uint64_t offset)
{
    (void)offset;
    bool starts = timed_line_starts_event(scanner, line) ||
                  (!((const struct text_layout *)layout)->has_two_lines &&
                   level_starts_line(after_service_name(without_colours(&scanner->arena, line))));
    return starts ? LINE_OPENS : LINE_CONTINUES;
}

/* Whether most of the first lines with a time have no level, while the line after them starts with one. */
static bool has_two_lines(const struct sample *sample, const struct time_profile *times)
{
    size_t ayes = 0, noes = 0;
    for (struct bytes rest = sample->text, time;
         rest.size > 0 && ayes < TWO_LINE_PROBES && noes < ayes + 3;) {
        struct bytes start = rest, line = take_line(&rest);
        if (!time_starts_event(times, line, &time))
            continue;
        bool is_split = level_of_second_line(start).data &&
                        !level_find(line, WORDS_BEFORE_TIME + WORDS_AFTER_TIME, true).data;
        ayes += is_split;
        noes += !is_split;
    }
    return ayes > noes;
}

static const struct text_layout model = {
    .layout = {.traits = {.name = "text",
                          .misfit = "an entry that starts with a time",
                          .free_text = "text",
                          .has_continuations = true},
               .known_fields = KNOWN_BIT(KNOWN_LEVEL) | KNOWN_BIT(KNOWN_MESSAGE),
               .sparse_fields = KNOWN_BIT(KNOWN_LEVEL),
               .may_mix = true,
               .opens_at_times = true,
               .scan = scan,
               .classify = classify,
               .inspect = mixed_inspect},
    .levels.words = WORDS_AFTER_TIME};
const struct layout *const text_layout = &model.layout;

const struct layout *text_detect(struct bound_profile *profile, const struct sample *sample, bool is_forced)
{
    const struct sample_times *times = sample_line_times(sample);
    struct text_layout *text =
        times->are_found || is_forced ? layout_new(profile, text_layout, sizeof *text) : NULL;
    if (!text)
        return NULL;
    text->times = times->profile;
    text->layout.line_times = &text->times;
    text->has_two_lines = has_two_lines(sample, &text->times);
    if (profile->plan->field_count > 0 || profile->plan->lists_fields)
        text->levels = level_place_of(sample, &text->times, WORDS_AFTER_TIME);
    return &text->layout;
}
