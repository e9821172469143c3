/* Looks up a zone's table. */
#include "proto/time/zone_table.h"

#include <stdlib.h>

#include "proto/base/array.h"
#include "proto/base/wire.h"

const struct zone *zone_utc(void)
{
    static struct transition always = {.at_s = INT64_MIN, .abbreviation = "UTC"};
    static const struct zone utc = {.name = "UTC", .transitions = &always, .count = 1};
    return &utc;
}

void zone_free(struct zone *zone)
{
    if (zone)
        free(zone->transitions);
    free(zone);
}

const char *zone_name(const struct zone *zone)
{
    return zone->name;
}

bool zone_add(struct zone *zone, struct transition transition)
{
    if (zone->count == 0)
        transition.at_s = INT64_MIN;
    else if (transition.at_s <= zone->transitions[zone->count - 1].at_s)
        return true;
    if (!ARRAY_RESERVE(zone->transitions, zone->capacity, zone->count + 1))
        return false;
    zone->transitions[zone->count++] = transition;
    return true;
}

/* Of the last transition that is not after `second`. */
static size_t index_at(const struct zone *zone, int64_t second)
{
    size_t low = 0, high = zone->count;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        if (zone->transitions[middle].at_s <= second)
            low = middle;
        else
            high = middle;
    }
    return low;
}

static struct zone_stretch stretch_of(const struct zone *zone, size_t index)
{
    return (struct zone_stretch){.from_s = zone->transitions[index].at_s,
                                 .until_s =
                                     index + 1 < zone->count ? zone->transitions[index + 1].at_s : INT64_MAX,
                                 .offset_s = zone->transitions[index].offset_s};
}

struct zone_stretch zone_stretch_at(const struct zone *zone, int64_t second)
{
    return stretch_of(zone, index_at(zone, second));
}

struct zone_instant zone_instant_of(const struct zone *zone, int64_t clock_s)
{
    struct zone_instant instant = {0};
    bool is_found = false;
    for (size_t i = index_at(zone, clock_s - ZONE_OFFSET_BOUND_S);
         i < zone->count && zone->transitions[i].at_s <= clock_s + ZONE_OFFSET_BOUND_S; i++) {
        struct zone_stretch stretch = stretch_of(zone, i);
        int64_t second = clock_s - stretch.offset_s;
        if (second < stretch.from_s)
            continue;
        if (is_found) {
            instant.is_repeated |= second < stretch.until_s;
            continue;
        }
        is_found = second < stretch.until_s;
        instant.second = second;
        instant.first_s = is_found ? second : stretch.until_s;
    }
    return instant;
}

bool zone_find_abbreviation(const struct zone *zone, struct bytes abbreviation, int64_t clock_s,
                            int32_t *offset_s)
{
    const int64_t year_s = 366 * DAY_S;
    size_t present = index_at(zone, clock_s), last = index_at(zone, clock_s + year_s);
    bool is_found = false;
    for (size_t i = index_at(zone, clock_s - year_s); i <= last && !(is_found && i > present); i++) {
        if (bytes_equal(bytes_of(zone->transitions[i].abbreviation), abbreviation)) {
            *offset_s = zone->transitions[i].offset_s;
            is_found = true;
        }
    }
    return is_found;
}

void zone_encode_rules(const struct zone *zone, struct buffer *out)
{
    wire_add_number(out, zone->count);
    for (size_t i = 0; i < zone->count; i++) {
        wire_add_signed(out, zone->transitions[i].at_s);
        wire_add_signed(out, zone->transitions[i].offset_s);
        wire_add_bytes(out, bytes_of(zone->transitions[i].abbreviation));
    }
}
