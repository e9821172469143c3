/* The units that the names of fields state. Any thread. */
#include "server/layouts/scan/event.h"
#include "server/layouts/syntax/words.h"

uint64_t layout_unit_of_name(struct bytes name)
{
    static const struct {
        const char *endings;
        uint64_t unit_ns;
    } units[] = {
        {"ms msec msecs millis milliseconds", 1000000},
        {"us usec usecs micros microseconds", 1000},
        {"ns nsec nanos nanoseconds", 1},
        {"s sec secs seconds", SECOND_NS},
        {"mins minutes", 60 * SECOND_NS},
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
    /* As a whole name, a unit of one or two letters is too short to be sure of, except for "ms". */
    for (size_t i = 0; i < LENGTH_OF(units); i++)
        if (is_among_words(word, units[i].endings) && (start > 0 || word.size > 2 || i == 0))
            return units[i].unit_ns;
    /* These names are nginx's, and every log of requests has the first. */
    bool is_nginxs =
        bytes_equal(name, bytes_of("request_time")) ||
        (bytes_start_with(name, bytes_of("upstream_")) && equal_in_any_case(word, bytes_of("time")) &&
         !memmem(name.data, name.size, "service", 7));
    return is_nginxs ? SECOND_NS : 0;
}
