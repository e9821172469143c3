/* Which of an event's named fields holds its time. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdio.h>

#include "server/layouts/time/time_keys.h"

#define DAY "2026-03-17"
#define LOCAL "2026-03-17 13:40:00"
#define ZONED "2026-03-17T13:40:00Z"

/* `fields` is written as "name=value|name=value". */
static struct time_keys choose(const char *format, const char *fields)
{
    struct time_rules rules = {.zone = zone_utc(), .format = format};
    struct time_candidates list = {.rules = &rules};
    for (const char *at = fields; *at; at += strspn(at, "|")) {
        struct bytes field = {(const uint8_t *)at, strcspn(at, "|")};
        size_t name_size = strcspn(at, "=");
        time_keys_offer(&list, bytes_first(field, name_size), bytes_after(field, name_size + 1));
        at += field.size;
    }
    return time_keys_choose(&list);
}

/* `expected` is the time's key, or the date's and the clock's with "+" between them. */
static void check_with_format(const char *format, const char *fields, const char *expected)
{
    struct time_keys keys = choose(format, fields);
    char chosen[2 * TIME_KEY_MAX_BYTES + 2];
    snprintf(chosen, sizeof chosen, "%.*s%s%.*s", (int)keys.date.size, keys.date.name,
             keys.date.size ? "+" : "", (int)keys.time.size, keys.time.name);
    if (keys.problem || strcmp(chosen, expected) != 0)
        fail_msg("%s gave '%s' and problem %d", fields, chosen, keys.problem);
}

static void check(const char *fields, const char *expected)
{
    check_with_format(NULL, fields, expected);
}

static void check_problem(const char *fields, enum time_problem problem, const char *names)
{
    struct time_keys keys = choose(NULL, fields);
    struct buffer words = {0};
    time_problem_explain(keys.problem, bytes_of(keys.example), &words);
    if (keys.problem != problem || !strstr(buffer_text(&words), names) ||
        !strstr(buffer_text(&words), "--time-field"))
        fail_msg("%s gave: %s", fields, buffer_text(&words));
    buffer_fini(&words);
}

static void the_most_usual_name_wins(void **state)
{
    (void)state;
    check("born=" DAY "|created=" ZONED "|ts=1773754800", "ts");
    check("time=0.25|id=1773754800|when=" LOCAL, "when");
    check("End Time=" LOCAL "|Start Time=" LOCAL, "Start Time");
    check("when=-|when=" LOCAL "|when=" LOCAL, "when");
    check("TimeCreated=/Date(1773754800000)/", "TimeCreated");
    check("message=" LOCAL "|_time=" LOCAL "|time=13:40:00|n=20260317", "");
    assert_true(time_is_usual_key(bytes_of("Event-Time")) && time_is_usual_key(bytes_of("@timestamp")));
    assert_false(time_is_usual_key(bytes_of("timeout")) || time_is_usual_key(bytes_of("")));
}

static void a_usual_name_is_found_among_any_number_of_dates(void **state)
{
    (void)state;
    struct buffer fields = {0};
    for (int i = 0; i < 100; i++)
        buffer_printf(&fields, "d%d=" DAY "|", i);
    buffer_add_text(&fields, "time=" LOCAL);
    check(buffer_text(&fields), "time");
    buffer_fini(&fields);
}

static void several_dates_need_a_usual_name(void **state)
{
    (void)state;
    check_problem("signup_date=2020-01-01|event_at=" LOCAL, TIME_PROBLEM_SEVERAL_DATES,
                  "'signup_date', 'event_at'");
    check("app=1.2.26|apiVersion=2012-10-17|file=2026-03-17-13-40-00.log|at=" LOCAL, "at");
    check("log=" LOCAL " INFO a|at=" LOCAL, "at");
    check("log=" LOCAL " INFO a", "log");
}

static void a_date_is_joined_with_its_clock(void **state)
{
    (void)state;
    check("date=" DAY "|time=13:40:00|eventtime=1773754800", "date+time");
    check("Date=" DAY "|Start Time=1:40 PM|Duration=00:05:12", "Date+Start Time");
    check("date-local=" DAY "|time-utc=12:40:00|time-local=13:40:00.363", "date-local+time-local");
    check("date=20260317|time=134000", "date+time");
    check("1=" DAY "|2=13:40:00", "1+2");
    check("date=" DAY "|mac=00:11:22:33:44:55|time=1284|elapsed=0:05:12", "date");
    check_problem("Date=" DAY "|Start Time=13:40|End Time=14:40", TIME_PROBLEM_CLOCK_APART,
                  "'Start Time', 'End Time'");
    check_problem("Date=" DAY "|Lap=1:40", TIME_PROBLEM_CLOCK_APART, "'Date', 'Lap'");
    check_problem("date=" DAY "|event_at=" LOCAL, TIME_PROBLEM_CLOCK_APART, "'date', 'event_at'");
}

static void a_format_chooses_what_it_fits(void **state)
{
    (void)state;
    check_with_format("%d/%m/%Y %H:%M:%S", "Date=03/05/2026|Time=13:40:00", "Date+Time");
    check_with_format("%Y%m%d%H%M", "date=" DAY "|ts=" ZONED "|n=202603171340", "n");
    check_with_format("%T %d/%m/%Y", "time=13:40:00 03/05/2026", "time");
}

static void a_zone_in_another_field_is_not_dropped(void **state)
{
    (void)state;
    check_problem("date=" DAY "|time=06:40:00|tz=-0700", TIME_PROBLEM_ZONE_APART, "'time', 'tz'");
    check_problem("ts=" LOCAL "|utc_offset=0|utc_offset=120", TIME_PROBLEM_ZONE_APART, "'utc_offset'");
    check_problem("Time Zone=Eastern|ts=" LOCAL, TIME_PROBLEM_ZONE_APART, "'Time Zone'");
    check_problem("ts=" LOCAL "|offset=+05:30", TIME_PROBLEM_ZONE_APART, "'offset'");
    check_problem("ts=" LOCAL "|zone=CET", TIME_PROBLEM_ZONE_APART, "'zone'");
    check_problem("datetime.date=" LOCAL "|datetime.timezone=Europe/Paris", TIME_PROBLEM_ZONE_APART,
                  "'datetime.timezone'");
    check("ts=" LOCAL "|zone=us-east-1a|offset=1234|offset=-1000|geoip.timezone=Asia/Tokyo|tz=UTC|hertz=50",
          "ts");
    check("ts=" ZONED "|tz=Asia/Tokyo", "ts");
    check("ts=1773754800|tz=Asia/Tokyo", "ts");
    check("date=" DAY "|time=13:40:00+09:00|tz=Asia/Tokyo", "date+time");
}

static void names_may_tell_the_zone(void **state)
{
    (void)state;
    struct time_keys local = choose(NULL, "date-local=" DAY "|time-local=13:40:00");
    struct time_keys plain = choose(NULL, "logoutCompleted=" LOCAL);
    assert_true(local.is_local && !local.is_utc);
    assert_false(plain.is_local || plain.is_utc);
    assert_true(choose(NULL, "EventData.UtcTime=" LOCAL).is_utc && choose(NULL, "Date (UTC)=" LOCAL).is_utc);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_most_usual_name_wins),
        cmocka_unit_test(a_usual_name_is_found_among_any_number_of_dates),
        cmocka_unit_test(several_dates_need_a_usual_name),
        cmocka_unit_test(a_date_is_joined_with_its_clock),
        cmocka_unit_test(a_format_chooses_what_it_fits),
        cmocka_unit_test(a_zone_in_another_field_is_not_dropped),
        cmocka_unit_test(names_may_tell_the_zone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
