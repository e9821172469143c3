/* The units that the names of fields state. Any thread. */
#include "server/layouts/scan/event.h"
#include "server/layouts/syntax/words.h"

uint64_t layout_unit_of_name(struct bytes name)
{
    static const struct {
        const char *ending;
        uint64_t unit_ns;
    } units[] = {
        {"ms", 1000000},
        {"msec", 1000000},
        {"msecs", 1000000},
        {"millis", 1000000},
        {"milliseconds", 1000000},
        {"us", 1000},
        {"usec", 1000},
        {"usecs", 1000},
        {"micros", 1000},
        {"microseconds", 1000},
        {"ns", 1},
        {"nsec", 1},
        {"nanos", 1},
        {"nanoseconds", 1},
        {"s", SECOND_NS},
        {"sec", SECOND_NS},
        {"secs", SECOND_NS},
        {"seconds", SECOND_NS},
        {"mins", 60 * SECOND_NS},
        {"minutes", 60 * SECOND_NS},
        {"hours", 3600 * SECOND_NS},
    };
    while (name.size > 0 && (end_of(name)[-1] == ')' || end_of(name)[-1] == ']'))
        name.size--;
    /* The last word starts after punctuation, or where a capital follows a small letter. */
    size_t start = name.size;
    while (start > 0 && ascii_is_letter(name.data[start - 1]) &&
           !(start < name.size && ascii_is_upper(name.data[start]) && !ascii_is_upper(name.data[start - 1])))
        start--;
    struct bytes word = bytes_after(name, start);
    for (size_t i = 0; i < LENGTH_OF(units); i++)
        if (equal_in_any_case(word, bytes_of(units[i].ending)) && (start > 0 || word.size > 2 || i == 0))
            return units[i].unit_ns;
    /* These names are nginx's, and every log of requests has the first. */
    bool is_nginxs =
        bytes_equal(name, bytes_of("request_time")) ||
        (bytes_start_with(name, bytes_of("upstream_")) && equal_in_any_case(word, bytes_of("time")) &&
         !memmem(name.data, name.size, "service", 7));
    return is_nginxs ? SECOND_NS : 0;
}
