/* Lines with times. One thread at a time. */
#include "server/layouts/text/timed_line.h"

#include "server/layouts/syntax/escapes.h"
#include "server/layouts/text/mixed.h"

bool timed_line_starts_event(struct scanner *scanner, struct bytes line)
{
    int64_t time_ns;
    return time_read_line(&scanner->line_times, line, &time_ns) != TIME_ABSENT ||
           mixed_starts_entry(scanner, line);
}

bool timed_line_scan_anew(const struct layout *layout, struct scanner *scanner, struct bytes text,
                          struct timed_event *event)
{
    struct bytes line = first_line(text);
    struct time_reader *times = layout->line_times ? &scanner->line_times : &scanner->any_times;
    enum time_reading reading = time_read_line(times, line, &scanner->line_time_ns);
    event->time = reading == TIME_ABSENT ? bytes_first(text, 0) : times->found;
    event->is_one_line = false;
    timed_line_put_time(scanner, text, event, reading, times);
    if (timed_line_wants_fields(scanner) && find_byte(line, ESCAPE_BYTE)) {
        struct timed_event plain = {without_colours(&scanner->arena, event->before), event->time,
                                    without_colours(&scanner->arena, event->after), false};
        *event = scanner->arena.failed ? *event : plain;
    }
    return reading != TIME_ABSENT;
}

void timed_line_put_message(struct scanner *scanner, struct bytes message)
{
    message = without_final_newlines(message);
    scanner_offer(scanner, ROLE_MESSAGE, 0, message);
    struct key_target target = scanner->profile->known[KNOWN_MESSAGE];
    if (target.field != NO_FIELD || target.reach || scanner->is_listing)
        scanner_put_known(scanner, KNOWN_MESSAGE, without_carriage_returns(&scanner->arena, message));
}
