/* Keeps the units that follow numbers, and finds the fields that have several. Runs on the thread that holds
 * the aggregate. */
#include "server/result/spaced_units.h"

#include <stdio.h>

#include "proto/base/text.h"
#include "server/layouts/syntax/words.h"

/* The check of a unit is named "FIELD\1UNIT", so those of one field are neighbours. */
#define UNIT_MARK '\1'

/* The spellings of each unit, of which the first is its name. */
static const char *const units[] = {
    "ns nsec nanos nanoseconds",
    "us \xc2\xb5s \xce\xbcs usec micros microseconds",
    "ms msec msecs millis millisecond milliseconds",
    "s sec secs second seconds",
    "min m mins minute minutes",
    "h hr hrs hour hours",
    "days day",
    "bytes b byte",
    "kb kib",
    "mb mib",
    "gb gib",
    "tb tib",
    "bps",
    "kbps",
    "mbps",
    "gbps",
};

void spaced_units_note(struct field_checks *checks, struct bytes field, struct bytes word)
{
    for (size_t i = 0; i < LENGTH_OF(units); i++) {
        if (!is_among_words(word, units[i]))
            continue;
        struct buffer name = {0};
        buffer_add(&name, field);
        buffer_printf(&name, "%c%.*s", UNIT_MARK, (int)strcspn(units[i], " "), units[i]);
        checks->failed |= name.failed;
        if (!name.failed)
            field_checks_note(checks, buffer_bytes(&name), true);
        buffer_fini(&name);
    }
}

/* The field and its mark, or nothing for any other check. That of a layout has a NUL in its name. */
static struct bytes marked_field(const struct field_checks *checks, size_t place)
{
    struct bytes name = field_checks_get(checks, place, &(bool){false});
    const char *mark = strchr((const char *)name.data, UNIT_MARK);
    return bytes_first(name, mark ? (size_t)(mark + 1 - (const char *)name.data) : 0);
}

void spaced_units_judge(struct aggregate *total, struct late_doubts *doubts)
{
    const struct field_checks *checks = aggregate_field_checks(total);
    struct bytes told = {0};
    for (size_t i = 1; i < checks->count; i++) {
        struct bytes one = marked_field(checks, i - 1), other = marked_field(checks, i);
        if (one.size == 0 || !bytes_equal(one, other) || bytes_equal(one, told))
            continue;
        told = one;
        struct bytes field = bytes_first(one, one.size - 1);
        struct excerpt name = excerpt_of(field);
        char cause[WARNING_MAX_TEXT_BYTES];
        (void)snprintf(cause, sizeof cause,
                       "the numbers of '%.64s' have different units after a space, such as %s and %s, and "
                       "were read without them; take both with a named group, as in "
                       "--where '~%.64s=(?<value>\\S+ \\w+)', or give --lenient",
                       name.text, excerpt_of(bytes_of((const char *)end_of(one))).text,
                       excerpt_of(bytes_of((const char *)end_of(other))).text, name.text);
        if (doubts)
            late_doubts_add_option(doubts, "the field ", field, cause);
        else
            warnings_add_general(aggregate_warnings(total), "%s", cause);
    }
}
