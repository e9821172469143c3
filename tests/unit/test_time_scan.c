/* The forms of times, their places in lines, and what a sample settles. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <pthread.h>
#include <stdio.h>

#include "proto/time/time_text.h"
#include "server/layouts/time/time_scan.h"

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

static void a_zone_beside_a_time_is_read_whole(void **state)
{
    (void)state;
    static const char *const times[] = {"17-Mar-2026 14:40:00 Europe/Paris",
                                        "2026-03-17 10:40:00 America/Argentina/Buenos_Aires",
                                        "2026-03-17 16:40:00 Etc/GMT-3",
                                        "2026-03-17T14:40:00+01:00[Europe/Paris]",
                                        "2026-03-17T14:40:00[Europe/Paris]",
                                        "2026-03-17T13:40:00Z[UTC]",
                                        "2026-03-17 09:40:00 EST5EDT",
                                        "2026-03-17 21:40:00 GMT+8",
                                        "2026-03-17 10:40:00 UTC-3",
                                        "2026-03-17 19:10:00 UTC+05:30",
                                        "2026-03-17 19:10:00 GMT+5:30",
                                        "2026-03-17 15:40:00 UTC +02:00",
                                        "2026-03-17T21:40:00+8",
                                        "2026-03-17 20:40:00 +07",
                                        "2026-03-17 08:40:00\u221205:00",
                                        "Tue Mar 17 2026 21:40:00 GMT+0800 (China Standard Time)",
                                        "2026-03-17 16:40:00 +0300 MSK",
                                        "2026-03-17 16:40:00 +0300 +03",
                                        "Tue, 17 Mar 2026 14:40:00 +0100 (CET)",
                                        "2026-03-17 21:40:00 CST +0800",
                                        "2026-03-17 14:40:00 (CET)",
                                        "2026-03-17 21:40:00 (UTC+8)",
                                        "2026-03-17 14:40:00  CET",
                                        "2026-03-17 13:40:00 utc",
                                        "2026-03-17 16:40:00 TRT",
                                        "Tue Mar 17 23:40:00 ChST 2026",
                                        "Tue Mar 17 16:40:00 +03 2026",
                                        "Tue Mar 17 21:40:00 GMT+08:00 2026",
                                        "2026-03-17 15:40:00 CAT",
                                        "2026-03-17 08:40:00 AM-05:00"};
    for (size_t i = 0; i < LENGTH_OF(times); i++) {
        char line[100];
        snprintf(line, sizeof line, "%s INFO a", times[i]);
        check_line(line, "2026-03-17T13:40:00Z");
        check_value(NULL, times[i], "2026-03-17T13:40:00Z");
        assert_int_equal(time_size_at(bytes_of(line)), strlen(times[i]));
    }
    check_line("[17-Mar-2026 21:40:00 PRC] PHP Notice", "2026-03-17T13:40:00Z");
    check_line("[17-Jul-2026 15:40:00 Europe/Paris] PHP Notice", "2026-07-17T13:40:00Z");
    check_value(NULL, "2026-03-17 16:40:00 +0300 MSK m=+0.000012", "2026-03-17T13:40:00Z");
}

static void a_zone_that_is_not_known_is_refused(void **state)
{
    (void)state;
    static const char *const tails[] = {" XYZT",
                                        " ART",
                                        " (XYZT)",
                                        " Europe/Atlantis",
                                        " Europe/",
                                        " Pacific Standard Time",
                                        " W. Europe Standard Time",
                                        " +8",
                                        " GMT +8",
                                        " CST-8",
                                        " UTC+5.5",
                                        "+060",
                                        "-300"};
    for (size_t i = 0; i < LENGTH_OF(tails); i++) {
        char text[100];
        snprintf(text, sizeof text, "2026-03-17 13:40:00%s", tails[i]);
        check_value(NULL, text, "unclear");
        snprintf(text, sizeof text, "2026-03-17 13:40:00%s INFO a", tails[i]);
        check_line(text, "unclear");
    }
    check_line("Mar  1 13:40:00.123 XYZT: %LINK-3-UPDOWN", "unclear");
    check_line("Tue Mar 17 13:40:00 ABC 2026 a", "unclear");
    check_problem("2026-03-17 13:40:00 ART a", TIME_PROBLEM_UNKNOWN_ZONE, "--tz");
    check_problem("2026-03-17 13:40:00 Europe/Atlantis a", TIME_PROBLEM_ZONE_NAME, "tzdata");
}

static void other_words_after_a_time_are_no_zone(void **state)
{
    (void)state;
    static const char *const words[] = {
        "INFO",   "LOG:",   "GET /",  "POST /",        "WEB1",   "CRIT",         "ALERT",
        "AUDIT",  "MQTT",   "API",    "HOST1",         "EAST-2", "NET.Core",     "PORT=80",
        "[MAIN]", "[WEST]", "(main)", "com/example",   "I/O",    "Elapsed Time", "Japan wins",
        "- app",  "-1234",  "+0.25",  "Pacific fleet", "ZOO",    "utcnow"};
    for (size_t i = 0; i < LENGTH_OF(words); i++) {
        char line[100];
        snprintf(line, sizeof line, "2026-03-17 13:40:00 %s a", words[i]);
        check_line(line, "2026-03-17T13:40:00Z");
        assert_int_equal(time_size_at(bytes_of(line)), 19);
    }
    check_line("Mar  1 13:40:00 SRVT sshd[1]: a", "2026-03-01T13:40:00Z");
    check_line("2026-03-17 13:40:00 UTC-1234 LOG: a", "2026-03-17T13:40:00Z");
}

static void the_sample_tells_whether_a_word_is_a_zone(void **state)
{
    (void)state;
    struct time_rules rules = usual_rules();
    const char *log = "2026-03-17 13:40:00 NORTH a\n2026-03-17 13:40:00 WEST a\n2026-03-17 13:40:00 SWIFT "
                      "a\n2026-03-17 13:40:00 SOUTH a\n";
    check_line_after(&rules, log, "2026-03-17 13:40:00 WEST INFO a", "2026-03-17T13:40:00Z");
    check_line_after(&rules, log, "2026-03-17 13:40:00 SWIFT a", "2026-03-17T13:40:00Z");
    check_line_after(&rules, log, "2026-03-17 13:40:00 SST file written", "2026-03-17T13:40:00Z");
    check_line_after(&rules, log, "2026-03-17 14:40:00 CET [7] LOG: a", "2026-03-17T13:40:00Z");
    check_line_after(&rules, log, "2026-03-17 21:40:00 GMT+8 a", "2026-03-17T13:40:00Z");
    check_line_after(&rules, "2026-03-17 13:40:00 UTC a", "2026-03-17 13:40:00 XYZT a", "unclear");
}

static void the_remembered_minute_hides_no_other_tail(void **state)
{
    (void)state;
    static const char *const lines[][2] = {{"2026-03-17 13:40:00 UTC a", "2026-03-17T13:40:00Z"},
                                           {"2026-03-17 13:40:01 UTC +02:00 a", "2026-03-17T11:40:01Z"},
                                           {"2026-03-17 13:40:02 Europe/Paris a", "2026-03-17T12:40:02Z"},
                                           {"2026-03-17 13:40:03 Europe/Minsk a", "2026-03-17T10:40:03Z"},
                                           {"2026-03-17 13:40:04 a", "2026-03-17T13:40:04Z"},
                                           {"2026-03-17 13:40:05 CET a", "2026-03-17T12:40:05Z"},
                                           {"2026-03-17 13:40:06 CET +0200 a", "2026-03-17T11:40:06Z"}};
    struct time_rules rules = usual_rules();
    struct time_profile profile;
    struct time_reader reader;
    int64_t time_ns = 0;
    time_profile_lines(&profile, &rules, bytes_of(lines[0][0]));
    time_reader_init(&reader, &profile);
    for (size_t i = 0; i < LENGTH_OF(lines); i++) {
        enum time_reading reading = time_read_line(&reader, bytes_of(lines[i][0]), &time_ns);
        assert_string_equal(text_of(reading, time_ns).text, lines[i][1]);
    }
}

static void clocks_are_read_in_every_spelling(void **state)
{
    (void)state;
    static const char *const afternoons[] = {
        "2026-03-17 1:40:00 p.m.",      "2026-03-17 1:40:00 p.m",  "2026-03-17 1:40:00 p.\xc2\xa0m.",
        "2026-03-17 1:40:00\xc2\xa0PM", "2026-03-17 1:40pm",       "2026/3/17 下午 1:40:00",
        "2026/3/17 下午1:40:00",        "2026-03-17 오후 1:40:00", "2026/03/17 1:40:00 午後",
        "17.03.2026 1:40:00 ÖS",        "2026/03/17 PM 01:40:00",  "2026-3-17 13:40:0"};
    for (size_t i = 0; i < LENGTH_OF(afternoons); i++) {
        check_line(afternoons[i], "2026-03-17T13:40:00Z");
        check_value(NULL, afternoons[i], "2026-03-17T13:40:00Z");
    }
    check_line("20260317-22:16:1:606|a", "2026-03-17T22:16:01.606Z");
    check_line("20260317-22:16:2:6|a", "2026-03-17T22:16:02.006Z");
    check_line("20260317-2:6:12:61|a", "2026-03-17T02:06:12.061Z");
    check_line("20260317134000123 a", "2026-03-17T13:40:00.123Z");
    check_line("- 1117838570 2005.06.03 R02-M1-N0 2005-06-03-15.42.50.675872 R02 RAS",
               "2005-06-03T15:42:50.675872Z");
}

static void a_refused_date_still_starts_an_event(void **state)
{
    (void)state;
    struct time_rules rules = usual_rules();
    check_problem("081109 203615 148 INFO a", TIME_PROBLEM_SHORT_YEAR, "'%y%m%d %H%M%S'");
    check_problem("17/06/09 20:10:40 INFO a", TIME_PROBLEM_SHORT_YEAR, "'%y/%m/%d %H:%M:%S'");
    check_problem("17 Mar 26 13:40:00 a", TIME_PROBLEM_SHORT_YEAR, "'%d %b %y %H:%M:%S'");
    check_problem("17-MAR-26 13:40:00 a", TIME_PROBLEM_SHORT_YEAR, "'%d-%b-%y %H:%M:%S'");
    check_line("081109 203615 148 INFO a", "unclear");
    check_line_after(&rules, "22:15:29:606|a", "22:16:2:6|a", "unclear");
    check_line_after(&rules, "2026-03-17 13:40:00 a", "081109 203615 rows", "absent");
    struct time_profile profile;
    assert_false(time_profile_lines(&profile, &rules, bytes_of("121212 121213\n987654 1\n555555 999999\n")));
}

static void check_value_beside(const char *other, const char *text, const char *expected)
{
    struct time_rules rules = usual_rules();
    struct time_profile profile;
    struct time_reader reader;
    struct bytes values[] = {bytes_of(text), bytes_of(other)};
    int64_t time_ns = 0;
    time_profile_values(&profile, &rules, values, LENGTH_OF(values));
    assert_int_equal(profile.problem != TIME_PROBLEM_NONE, strcmp(expected, "unclear") == 0);
    time_reader_init(&reader, &profile);
    enum time_reading reading = time_read_value(&reader, values[0], &time_ns);
    assert_string_equal(text_of(reading, time_ns).text, expected);
}

static void digits_that_may_be_no_epoch_are_refused(void **state)
{
    (void)state;
    static const char *const digits[] = {"202603171000",       "2026031710",        "2603171000",
                                         "260317100000",       "170320261000",      "01032026100000",
                                         "134182284000000000", "639093516000000000"};
    for (size_t i = 0; i < LENGTH_OF(digits); i++)
        check_value(NULL, digits[i], "unclear");
    check_problem("2026031710 a", TIME_PROBLEM_DATE_OR_EPOCH, "'%Y%m%d%H'");
    check_value("%Y%m%d%H%M", "202603171000", "2026-03-17T10:00:00Z");
    check_value("%s", "202603171000", "1976-06-02T22:39:31Z");
    check_value(NULL, "881250949", "1997-12-04T15:55:49Z");
    check_value_beside("2026031799", "2026031710", "2034-03-15T10:35:10Z");
}

static void text_after_a_value_s_time_is_refused_unless_it_is_a_message(void **state)
{
    (void)state;
    static const char *const values[] = {"2026-03-17 01:40:00 nachm.", "2026-03-17 13:40:00 cet",
                                         "2026-03-17 13:40:00 123",    "2026-03-17 13:40:00 GET",
                                         "2026-03-17 13h40",           "2026-03-17T13Z",
                                         "2026-03-17T13:40:00Z/PT1H",  "2026-03-17 13:40:00 Japan"};
    for (size_t i = 0; i < LENGTH_OF(values); i++)
        check_value(NULL, values[i], "unclear");
    check_value_beside("2026-03-17 13:40:00 INFO a", "2026-03-17 13:40:00 b", "2026-03-17T13:40:00Z");
    check_value_beside("2026-03-17 13:40:00", "2026-03-17 13:40:00 b", "unclear");
}

static void a_format_drops_nothing_that_follows_its_clock(void **state)
{
    (void)state;
    check_value("%d/%m/%Y %H:%M:%S", "03/05/2026 1:40:00 PM +0200", "2026-05-03T11:40:00Z");
    check_value("%F %T", "2026-03-17 13:40:00 XYZT", "unclear");
    check_value("%F %T XYZT", "2026-03-17 13:40:00 XYZT", "2026-03-17T13:40:00Z");
    check_value("%F %T %Z", "2026-03-17 14:40:00 Europe/Paris", "2026-03-17T13:40:00Z");
    check_value("%F %T %Z", "2026-03-17 21:40:00 GMT+8", "2026-03-17T13:40:00Z");
    check_value("%F %T %z", "2026-03-17 08:40:00 -5", "2026-03-17T13:40:00Z");
    check_value("%F %T %Z", "2026-03-17 08:40:00 ABC", "unclear");
    check_value("%Y-%m", "2026-03-17", "2026-03-01T00:00:00Z");
}

static void the_forms_of_known_logs_need_no_sample(void **state)
{
    (void)state;
    static const char *const cases[][2] = {{"17/Mar/2026 19:00:00.661 +0900", "2026-03-17T10:00:00.661Z"},
                                           {"20260317 13:40:00", "2026-03-17T13:40:00Z"},
                                           {"20260317 9:40:00", "2026-03-17T09:40:00Z"},
                                           {"2026-03-17 06:40:00 -0700", "2026-03-17T13:40:00Z"},
                                           {"2026-03-17 20:40:00.606 +07", "2026-03-17T13:40:00.606Z"},
                                           {"Tue Mar 17 13:40:00.123456 2026", "2026-03-17T13:40:00.123456Z"},
                                           {"17 Mar 2026 13:40:00.988", "2026-03-17T13:40:00.988Z"},
                                           {"17/Mar/2026:13:40:00.655", "2026-03-17T13:40:00.655Z"},
                                           {"[17/Mar/2026:13:40:00 +0000]", "2026-03-17T13:40:00Z"},
                                           {"1773754800.034000000", "2026-03-17T13:40:00.034Z"},
                                           {"/Date(1773754800000)/", "2026-03-17T13:40:00Z"},
                                           {"\\/Date(1773754800000+0100)\\/", "2026-03-17T13:40:00Z"}};
    const size_t dated_count = 8;
    struct time_rules rules = usual_rules();
    struct time_profile profile;
    struct time_reader reader;
    int64_t time_ns = 0;
    time_profile_values(&profile, &rules, NULL, 0);
    time_reader_init(&reader, &profile);
    for (size_t i = 0; i < 2 * LENGTH_OF(cases); i++) {
        struct bytes text = bytes_of(cases[i / 2][0]);
        enum time_reading reading = time_read_value(&reader, text, &time_ns);
        assert_string_equal(text_of(reading, time_ns).text, cases[i / 2][1]);
        assert_int_equal(time_size_at(text), i / 2 < dated_count ? text.size : 0);
    }
}

static void *ask_for_zone(void *name)
{
    return (void *)zone_shared(bytes_of(name));
}

static void threads_share_a_named_zone_and_reach_no_other_file(void **state)
{
    (void)state;
    static const char *const strays[] = {"/usr/share/zoneinfo/Asia/Tokyo",
                                         "Asia/../Asia/Tokyo",
                                         "Asia//Tokyo",
                                         "localtime",
                                         "Asia",
                                         "tzdata.zi",
                                         ""};
    char name[] = "Asia/Seoul";
    pthread_t threads[4];
    for (size_t i = 0; i < LENGTH_OF(threads); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, ask_for_zone, name), 0);
    for (size_t i = 0; i < LENGTH_OF(threads); i++) {
        void *zone;
        pthread_join(threads[i], &zone);
        assert_non_null(zone);
        assert_ptr_equal(zone, zone_shared(bytes_of("Asia/Seoul")));
    }
    for (size_t i = 0; i < LENGTH_OF(strays); i++)
        assert_null(zone_shared(bytes_of(strays[i])));
}

static void a_typed_clock_is_the_last_time_that_it_was_shown(void **state)
{
    (void)state;
    /* The present, --since, --until, and the two as times in Berlin, whose clocks went forward on March 29.
     */
    static const char *const cases[][5] = {{"2026-03-17T03:00:00+01:00", "14:05", "14:15",
                                            "2026-03-16T14:05:00+01:00", "2026-03-16T14:15:00+01:00"},
                                           {"2026-03-17T14:05:00+01:00", "14:05", "14:15",
                                            "2026-03-17T14:05:00+01:00", "2026-03-17T14:15:00+01:00"},
                                           {"2026-03-17T03:00:00+01:00", "23:00", "1:00",
                                            "2026-03-16T23:00:00+01:00", "2026-03-17T01:00:00+01:00"},
                                           {"2026-03-17T00:30:00+01:00", "23:00", "1:00",
                                            "2026-03-16T23:00:00+01:00", "2026-03-17T01:00:00+01:00"},
                                           {"2026-03-17T03:00:00+01:00", "today", "14:00",
                                            "2026-03-17T00:00:00+01:00", "2026-03-17T14:00:00+01:00"},
                                           {"2026-03-17T03:00:00+01:00", "7d", "14:00",
                                            "2026-03-10T03:00:00+01:00", "2026-03-16T14:00:00+01:00"},
                                           {"2026-03-17T03:00:00+01:00", "today 14:05", "15:00",
                                            "2026-03-17T14:05:00+01:00", "2026-03-17T15:00:00+01:00"},
                                           {"2026-03-29T09:00:00+02:00", "14:05", "8:00",
                                            "2026-03-28T14:05:00+01:00", "2026-03-29T08:00:00+02:00"},
                                           {"2026-03-17T23:00:00+01:00", "6:00 +09:00", "now",
                                            "2026-03-17T22:00:00+01:00", "2026-03-17T23:00:00+01:00"}};
    struct error error;
    const struct zone *zone = zone_shared(bytes_of("Europe/Berlin"));
    for (size_t i = 0; i < LENGTH_OF(cases); i++) {
        int64_t now_ns, bound_ns = INT64_MIN;
        bool is_age;
        assert_true(time_text_parse(bytes_of(cases[i][0]), &now_ns));
        for (size_t end = 1; end <= 2; end++) {
            assert_true(time_argument_parse(bytes_of(cases[i][end]), zone, now_ns, bound_ns, &bound_ns,
                                            &is_age, &error));
            assert_string_equal(time_text_of(bound_ns, zone).text, cases[i][end + 2]);
        }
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
        cmocka_unit_test(a_zone_beside_a_time_is_read_whole),
        cmocka_unit_test(a_zone_that_is_not_known_is_refused),
        cmocka_unit_test(other_words_after_a_time_are_no_zone),
        cmocka_unit_test(the_sample_tells_whether_a_word_is_a_zone),
        cmocka_unit_test(the_remembered_minute_hides_no_other_tail),
        cmocka_unit_test(clocks_are_read_in_every_spelling),
        cmocka_unit_test(a_refused_date_still_starts_an_event),
        cmocka_unit_test(digits_that_may_be_no_epoch_are_refused),
        cmocka_unit_test(text_after_a_value_s_time_is_refused_unless_it_is_a_message),
        cmocka_unit_test(a_format_drops_nothing_that_follows_its_clock),
        cmocka_unit_test(the_forms_of_known_logs_need_no_sample),
        cmocka_unit_test(threads_share_a_named_zone_and_reach_no_other_file),
        cmocka_unit_test(a_typed_clock_is_the_last_time_that_it_was_shown),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
