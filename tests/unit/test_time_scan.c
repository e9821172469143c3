/* The forms of times, their places in lines, and what a sample settles. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "proto/time/time_text.h"
#include "server/events/time/time_scan.h"

#define MODIFIED_S 1772496000 /* 2026-03-03 */

static struct time_rules usual_rules(void)
{
    return (struct time_rules){.zone = zone_utc(), .modified_s = MODIFIED_S};
}

static struct time_text text_of(enum time_reading reading, int64_t time_ns)
{
    static const struct time_text words[] = {
        [TIME_ABSENT] = {"absent"}, [TIME_INVALID] = {"invalid"}, [TIME_UNCLEAR] = {"unclear"}};
    return reading >= TIME_READ ? time_text_of(time_ns, zone_utc()) : words[reading];
}

/* Twice, since the second reading comes from the remembered minute. */
static void check_line_after(const struct time_rules *rules, const char *sample, const char *line,
                             const char *expected)
{
    struct time_profile profile;
    struct time_reader reader;
    int64_t time_ns = 0;
    if (!time_profile_lines(&profile, rules, bytes_of(sample)))
        fail_msg("no times in: %s", sample);
    time_reader_init(&reader, &profile);
    for (int i = 0; i < 2; i++) {
        enum time_reading reading = time_read_line(&reader, bytes_of(line), &time_ns);
        if (strcmp(text_of(reading, time_ns).text, expected) != 0)
            fail_msg("%s gave %s", line, text_of(reading, time_ns).text);
    }
}

static void check_line(const char *line, const char *expected)
{
    struct time_rules rules = usual_rules();
    check_line_after(&rules, line, line, expected);
}

static void check_value(const char *format, const char *text, const char *expected)
{
    struct time_rules rules = usual_rules();
    struct time_profile profile;
    struct time_reader reader;
    struct bytes value = bytes_of(text);
    int64_t time_ns = 0;
    rules.format = format;
    time_profile_values(&profile, &rules, &value, 1);
    time_reader_init(&reader, &profile);
    enum time_reading reading = time_read_value(&reader, value, &time_ns);
    if (strcmp(text_of(reading, time_ns).text, expected) != 0)
        fail_msg("%s gave %s", text, text_of(reading, time_ns).text);
}

static void every_form_is_read_where_logs_put_it(void **state)
{
    (void)state;
    static const char *const whole[] = {
        "2026-03-01T14:05:06Z a",
        "2026-03-01t14:05:06z a",
        "2026-03-01 19:35:06 +0530 a",
        "2026-03-01T09:05:06-05 a",
        "2026-03-01 15:05:06 CET [7] LOG:  a",
        "2026-03-01 11:05:06 -03 [7] LOG:  a",
        "2026-03-01 15:05:06 +0100 CET a",
        "2026-03-01_14:05:06 a",
        "2026-03-01 14:05:06-12-INFO a",
        "2026-03-01, 14:05:06 Info a",
        "2026-03-01-14.05.06 a",
        "\xef\xbb\xbf[2026-03-01 14:05:06] a",
        "<165>1 2026-03-01T14:05:06Z host app - - a",
        "<13>Mar  1 14:05:06 host a: b",
        "Mar 01 14:05:06 2026-web a: b",
        "\x1b[32mMar  1 \x1b[0m\x1b[1m14:05:06\x1b[0m host a: b",
        "::1 - - [01/Mar/2026:07:05:06 -0700] \"GET / HTTP/1.1\" 200 5",
        "2026/03/01 14:05:06 [error] 7#7: a",
        "[GIN] 2026/03/01 - 14:05:06 | 200 |",
        "Sun Mar  1 15:05:06 CET 2026 a",
        "Sun Mar  1 02:05:06 PM UTC 2026",
        "Sun 01 Mar 2026 02:05:06 PM UTC",
        "Sun  1 Mar 14:05:06 GMT 2026",
        "Sun, 01 Mar 2026 15:05:06 +0100 a",
        "Sun Mar 01 2026 15:05:06 GMT+0100 (Central European Standard Time)",
        "Sun 2026-03-01 14:05:06 UTC host a: b",
        "March 1, 2026 at 2:05:06 pm a",
        "Mar 01, 2026 2:05:06\xe2\x80\xafPM a.B run",
        "[01-Mar-2026 14:05:06 UTC] PHP Warning",
        "01.03.2026 14:05:06 a",
        "20260301T140506Z a",
        "20260301140506 a",
        "[1772373906] SERVICE ALERT",
        "INFO  [main thread] 2026-03-01 14:05:06 a",
        "[pid: 1|app: 0] 127.0.0.1 () {3 vars} [Sun Mar  1 14:05:06 2026] GET /"};
    static const char *const fractions[] = {"2026-03-01 14:05:06,250 INFO a",
                                            "2026-03-01 14:05:06:250 a",
                                            "2026-03-01T14:05:06.250000000999Z stdout F a",
                                            "https 2026-03-01T14:05:06.250000Z app/lb 10.0.0.1:80",
                                            "[Sun Mar 01 14:05:06.250000 2026] [core:error] a",
                                            "10.0.0.1:333 [01/Mar/2026:14:05:06.250] http-in",
                                            "E0301 14:05:06.250000       7 a.go:1] a",
                                            "I20260301 14:05:06.250000 7 a.cc:1] a",
                                            "1:M 01 Mar 2026 14:05:06.250 * Ready",
                                            "01-Mar-2026 14:05:06.250 INFO [main] a",
                                            "I, [2026-03-01T14:05:06.250000 #7]  INFO -- : a",
                                            "03-01 14:05:06.250  7  7 D a: b",
                                            "1772373906.250    12 10.0.0.1 TCP_MISS/200",
                                            "type=SYSCALL msg=audit(1772373906.250:45): a"};
    for (size_t i = 0; i < LENGTH_OF(whole); i++)
        check_line(whole[i], "2026-03-01T14:05:06Z");
    for (size_t i = 0; i < LENGTH_OF(fractions); i++)
        check_line(fractions[i], "2026-03-01T14:05:06.25Z");
    check_line("2026-03-01 14:05 a", "2026-03-01T14:05:00Z");
    check_line("Mar 01, 2026 12:05:00 AM a", "2026-03-01T00:05:00Z");
    check_line("Mar  1 10:00:00 pm sshd[1]: a", "2026-03-01T10:00:00Z");
    check_line("2016-12-31T23:59:60Z a", "2016-12-31T23:59:59.999999999Z");
    check_line("2026-02-30 10:00:00 a", "invalid");
}

static void values_may_be_epochs_or_dates(void **state)
{
    (void)state;
    static const char *const epochs[] = {"1772373906.25",       "1772373906250",   "1772373906250000",
                                         "1772373906250000000", "1772373906250.0", "1.77237390625e+09"};
    for (size_t i = 0; i < LENGTH_OF(epochs); i++)
        check_value(NULL, epochs[i], "2026-03-01T14:05:06.25Z");
    check_value(NULL, "2026-03-01", "2026-03-01T00:00:00Z");
    check_value(NULL, "20260301", "2026-03-01T00:00:00Z");
    check_value(NULL, "20260301140506", "2026-03-01T14:05:06Z");
    check_value(NULL, " 3/21/2026 2:05 PM", "2026-03-21T14:05:00Z");
    check_value(NULL, "2026-03-01 14:05:06 XYZT", "unclear");
    check_value(NULL, "0001-01-01T00:00:00Z", "invalid");
    check_value(NULL, "0.25", "absent");
    check_value(NULL, "1772373906ms", "absent");
    check_value(NULL, "99999999999999999999999", "absent");
}

static void a_format_is_read_as_by_strptime(void **state)
{
    (void)state;
    check_value("%m/%d/%Y %H:%M:%S", "3/5/2026 4:05:06", "2026-03-05T04:05:06Z");
    check_value("%y%m%d %H%M%S", "260301 140506", "2026-03-01T14:05:06Z");
    check_value("%F %T.%f %z", "2026-03-01 15:05:06.25 +01:00", "2026-03-01T14:05:06.25Z");
    check_value("%F %T", "2026-03-01 14:05:06,25", "2026-03-01T14:05:06.25Z");
    check_value("[%d %B %Y, %I.%M %p]", "[1 march 2026, 2.05 pm]", "2026-03-01T14:05:00Z");
    check_value("%Y.%j", "2024.366", "2024-12-31T00:00:00Z");
    check_value("%Y.%j", "2026.366", "invalid");
    check_value("%s", "5", "1970-01-01T00:00:05Z");
    check_value("%s.%N", "1772373906.25", "2026-03-01T14:05:06.25Z");
    check_value("%d/%m/%Y", "2026-03-01T14:05:06Z", "absent");
}

static void a_time_in_a_message_never_wins(void **state)
{
    (void)state;
    struct time_rules rules = usual_rules();
    const char *log = "2026-03-01 10:00:00 ERROR a\nrow 2019-01-01 00:00:00\nrow 2019-01-01 00:00:00\n";
    check_line_after(&rules, log, "row 2019-01-01 00:00:00", "absent");
    check_line_after(&rules, log, "  2019-01-01 00:00:00", "absent");
    check_line_after(&rules, log, "1772373906 rows", "absent");
    check_line_after(&rules, log, "Mar  1 09:00:00 a form of later days", "2026-03-01T09:00:00Z");
    check_line_after(&rules, log, "2026-03-01 10:00:00 WEST is down", "2026-03-01T10:00:00Z");
    check_line_after(&rules, log, "2026-03-01 10:00:00 -12 degrees", "2026-03-01T10:00:00Z");
    log = "INFO [a] 2026-03-01 10:00:00 x\nWARN [b] 2026-03-01 10:00:01 y\n";
    check_line_after(&rules, log, "INFO [pool 1] 2026-03-01 10:00:02 z", "2026-03-01T10:00:02Z");
    check_line_after(&rules, log, "java.io.IOException: closed at 2019-01-01 00:00:00", "absent");
}

static void text_with_a_stray_time_is_no_log(void **state)
{
    (void)state;
    static const char *const samples[] = {"", "a\nb\n", "1772373906\n1772373907\n", "mac 00:11:22:33:44:55\n",
                                          "Written on 2026-03-01 10:00:00\na\nb\nc\n"};
    struct time_rules rules = usual_rules();
    struct time_profile profile;
    for (size_t i = 0; i < LENGTH_OF(samples); i++) {
        assert_false(time_profile_lines(&profile, &rules, bytes_of(samples[i])));
        assert_int_equal(profile.problem, TIME_PROBLEM_NOT_FOUND);
    }
}

static void the_year_is_the_latest_that_the_file_allows(void **state)
{
    (void)state;
    check_line("Mar  5 00:00:00 h a: b", "2026-03-05T00:00:00Z");
    check_line("Mar  5 00:01:00 h a: b", "2025-03-05T00:01:00Z");
    check_line("Feb 29 12:00:00 h a: b", "2024-02-29T12:00:00Z");
    struct time_rules rules = usual_rules();
    rules.year = 2019;
    check_line_after(&rules, "Dec 31 23:59:59 h", "Dec 31 23:59:59 h", "2019-12-31T23:59:59Z");
    check_line_after(&rules, "Dec 31 23:59:59 h", "Feb 29 12:00:00 h", "invalid");
}

static void check_problem(const char *sample, enum time_problem problem, const char *advice)
{
    struct time_rules rules = usual_rules();
    struct time_profile profile;
    struct buffer words = {0};
    assert_true(time_profile_lines(&profile, &rules, bytes_of(sample)));
    assert_int_equal(profile.problem, problem);
    time_profile_explain(&profile, &words);
    if (!strstr(buffer_text(&words), advice))
        fail_msg("%s gave: %s", sample, buffer_text(&words));
    buffer_fini(&words);
}

static void what_has_two_readings_is_not_guessed(void **state)
{
    (void)state;
    struct time_rules rules = usual_rules();
    const char *line = "03/05/2026 10:00:00 a";
    check_line_after(&rules, "03/05/2026 10:00:00 a\n21/05/2026 10:00:00 b", line, "2026-05-03T10:00:00Z");
    check_line_after(&rules, "03/05/2026 10:00:00 a\n03/21/2026 10:00:00 b", line, "2026-03-05T10:00:00Z");
    check_line_after(&rules, "03/03/2026 10:00:00 a", line, "unclear");
    check_line_after(&rules, "2026-03-01 10:00:00 a", line, "unclear");
    check_problem(line, TIME_PROBLEM_DAY_OR_MONTH,
                  "--time-format '%d/%m/%Y %H:%M:%S' or '%m/%d/%Y %H:%M:%S'");
    check_problem("26/03/01 10:00:00 INFO a", TIME_PROBLEM_SHORT_YEAR, "--time-format");
    check_problem("10:00:00.123 [main] INFO a", TIME_PROBLEM_NO_DATE, "--time-format");
    check_problem("2026-03-01 10:00:00 CST [7] LOG: a", TIME_PROBLEM_ABBREVIATION, "--tz");
}

static void the_query_s_zone_settles_its_own_abbreviations(void **state)
{
    (void)state;
    static const char *const expected[][2] = {{"America/Chicago", "2026-03-01T16:00:00Z"},
                                              {"Asia/Shanghai", "2026-03-01T02:00:00Z"},
                                              {"Europe/Berlin", "unclear"}};
    for (size_t i = 0; i < LENGTH_OF(expected); i++) {
        struct error error;
        struct zone *zone = zone_new(bytes_of(expected[i][0]), &error);
        assert_non_null(zone);
        const char *line = "2026-03-01 10:00:00 CST [7] LOG: a";
        check_line_after(&(struct time_rules){.zone = zone}, line, line, expected[i][1]);
        zone_free(zone);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_form_is_read_where_logs_put_it),
        cmocka_unit_test(values_may_be_epochs_or_dates),
        cmocka_unit_test(a_format_is_read_as_by_strptime),
        cmocka_unit_test(a_time_in_a_message_never_wins),
        cmocka_unit_test(text_with_a_stray_time_is_no_log),
        cmocka_unit_test(the_year_is_the_latest_that_the_file_allows),
        cmocka_unit_test(what_has_two_readings_is_not_guessed),
        cmocka_unit_test(the_query_s_zone_settles_its_own_abbreviations),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
