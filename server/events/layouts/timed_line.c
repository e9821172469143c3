/* Lines with times. One thread at a time. */
#include "server/events/layouts/timed_line.h"

#include "server/events/layouts/escapes.h"
#include "server/events/layouts/foreign_entry.h"

/* RFC 5424 lets a message have "-" for its time. */
static bool starts_with_priority(const struct profile *profile, struct bytes line)
{
    if (profile->payload != &syslog_layout || !bytes_take_prefix(&line, "<"))
        return false;
    const uint8_t *after = skip_digits(line.data, end_of(line));
    return after > line.data && bytes_start_with(bytes_between(after, end_of(line)), bytes_of(">1 "));
}

bool timed_line_starts_event(const struct profile *profile, struct bytes line)
{
    return time_starts_event(&profile->line_times, line, NULL) || starts_with_priority(profile, line) ||
           foreign_entry_starts(line);
}

enum line_kind timed_line_classify(struct scanner *scanner, struct bytes line, uint64_t offset)
{
    (void)offset;
    int64_t time_ns;
    bool starts = time_read_line(&scanner->line_times, line, &time_ns) != TIME_ABSENT ||
                  starts_with_priority(scanner->profile, line) || foreign_entry_starts(line);
    return starts ? LINE_OPENS : LINE_CONTINUES;
}

bool timed_line_scan(struct scanner *scanner, struct bytes text, struct timed_event *event)
{
    struct bytes line = first_line(text);
    enum time_reading reading = time_read_line(&scanner->line_times, line, &scanner->line_time_ns);
    struct bytes time = reading == TIME_ABSENT ? bytes_first(text, 0) : scanner->line_times.found;
    if (scanner->profile->wants_own_time && scanner->profile->layout->has_continuations) {
        scanner->line_reading = reading;
        scanner_offer(scanner, ROLE_TIME, 0, time);
    }
    event->before = bytes_between(text.data, time.data);
    event->after = bytes_between(end_of(time), end_of(text));
    if (timed_line_wants_fields(scanner) && find_byte(line, ESCAPE_BYTE)) {
        struct timed_event plain = {without_colours(&scanner->arena, event->before),
                                    without_colours(&scanner->arena, event->after)};
        *event = scanner->arena.failed ? *event : plain;
    }
    return reading != TIME_ABSENT;
}

void timed_line_put_message(struct scanner *scanner, struct bytes message)
{
    if (!scanner_wants(scanner, KNOWN_BIT(KNOWN_MESSAGE)))
        return;
    while (message.size > 0 && byte_is_one_of(message.data[message.size - 1], "\r\n"))
        message.size--;
    scanner_offer(scanner, ROLE_MESSAGE, 0, message);
    if (scanner->profile->known[KNOWN_MESSAGE].field != NO_FIELD || scanner->on_field)
        scanner_put_known(scanner, KNOWN_MESSAGE, without_carriage_returns(&scanner->arena, message));
}
