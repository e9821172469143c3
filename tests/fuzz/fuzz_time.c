/* The time scanner, on any lines and any --time-format. What a text gives must not depend on what was read
 * before it. The same lines are also tried as TIME, as zone rules, and together as a zone's file. */
#include "proto/time/period.h"
#include "proto/time/time_text.h"
#include "proto/time/zone_table.h"
#include "server/layouts/time/time_keys.h"
#include "tests/fuzz/require.h"

#define MAX_LINES 64

typedef enum time_reading read_function(struct time_reader *reader, struct bytes text, int64_t *time_ns);

static const struct zone *zone_for(uint8_t setting)
{
    static struct zone *berlin;
    struct error error;
    if (!berlin)
        berlin = zone_new(bytes_of("CET-1CEST,M3.5.0,M10.5.0/3"), &error);
    REQUIRE(berlin);
    return setting & 1 ? berlin : zone_utc();
}

static void check_instant(const struct zone *zone, int64_t time_ns)
{
    int64_t again_ns;
    REQUIRE(time_text_parse(bytes_of(time_text_of(time_ns, zone).text), &again_ns) && again_ns == time_ns);
    static const struct period periods[] = {{.seconds = 420}, {.seconds = 7 * DAY_S}, {.months = 120}};
    for (size_t i = 0; i < LENGTH_OF(periods); i++)
        REQUIRE(period_start(periods[i], zone, time_ns) <= time_ns &&
                period_next(periods[i], zone, time_ns) > time_ns);
}

static void check_readings(const struct time_profile *profile, read_function *read, const struct bytes *lines,
                           size_t count)
{
    struct time_reader running, fresh;
    time_reader_init(&running, profile);
    for (size_t i = 0; i < count; i++) {
        int64_t time_ns = 0, fresh_ns = 0;
        time_reader_init(&fresh, profile);
        enum time_reading reading = read(&running, lines[i], &time_ns);
        REQUIRE(reading == read(&fresh, lines[i], &fresh_ns));
        if (read == time_read_line)
            REQUIRE(time_starts_event(profile, lines[i], NULL) == (reading != TIME_ABSENT));
        if (reading < TIME_READ)
            continue;
        REQUIRE(time_ns == fresh_ns && bytes_equal(running.found, fresh.found));
        if (time_ns > CIVIL_FIRST_S * SECOND_NS && time_ns < CIVIL_END_S * SECOND_NS)
            check_instant(profile->rules.zone, time_ns);
    }
    struct buffer words = {0};
    time_profile_describe(profile, &words);
    REQUIRE(words.size > 0 && text_is_utf8(buffer_bytes(&words)));
    buffer_fini(&words);
}

static void check_zone(bool (*add)(struct zone *, struct bytes), struct bytes text)
{
    struct zone zone = {0};
    if (add(&zone, text))
        REQUIRE(period_next((struct period){.seconds = DAY_S}, &zone, 1772323200 * SECOND_NS) >
                1772323200 * SECOND_NS);
    free(zone.transitions);
}

static void check_argument(const struct zone *zone, struct bytes text)
{
    int64_t time_ns;
    bool is_age;
    struct error error;
    if (!time_argument_parse(text, zone, 1772323200 * SECOND_NS, INT64_MIN, &time_ns, &is_age, &error))
        require_safe_message(&error);
}

/* Each line is a field's name, and the next its value. */
static void check_keys(const struct time_rules *rules, const struct bytes *lines, size_t count)
{
    struct time_candidates list = {.rules = rules};
    for (size_t i = 0; i + 1 < count; i++)
        time_keys_offer(&list, lines[i], lines[i + 1]);
    struct time_keys keys = time_keys_choose(&list);
    REQUIRE(keys.time.size > 0 || (keys.date.size == 0 && !keys.problem));
}

static size_t split(struct bytes input, struct bytes lines[static MAX_LINES])
{
    size_t count = 0;
    while (input.size > 0 && count < MAX_LINES) {
        const uint8_t *newline = memchr(input.data, '\n', input.size);
        struct bytes line = newline ? bytes_first(input, (size_t)(newline - input.data)) : input;
        lines[count++] = isolate(line);
        input = bytes_after(input, line.size + (newline != NULL));
    }
    return count;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bytes input = {data, size}, lines[MAX_LINES];
    uint8_t setting = take_setting(&input);
    size_t count = split(input, lines);
    char *format = setting & 2 && count > 0 ? strndup((const char *)lines[0].data, lines[0].size) : NULL;
    struct time_rules rules = {zone_for(setting), format, setting & 4 ? 2024 : 0,
                               setting & 8 ? INT64_MAX : 1772323200, NULL};
    struct time_profile profile;
    time_profile_lines(&profile, &rules, input);
    check_readings(&profile, time_read_line, lines, count);
    time_profile_values(&profile, &rules, lines, count);
    check_readings(&profile, time_read_value, lines, count);
    check_keys(&rules, lines, count);
    check_zone(zone_add_file, input);
    for (size_t i = 0; i < count; i++) {
        check_argument(rules.zone, lines[i]);
        check_zone(zone_add_rule, lines[i]);
        free((void *)lines[i].data);
    }
    free(format);
    return 0;
}
