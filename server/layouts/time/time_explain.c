/* Words for the form of a file's times, and for why they cannot be read. */
#include "server/layouts/time/time_form.h"

/* The date's own separator, for a format that the user can copy. */
static const char *separator_in(struct bytes example)
{
    struct time_cursor cursor = cursor_of(example);
    while (cursor.at < cursor.end && !ascii_is_digit(*cursor.at))
        cursor.at++;
    cursor.at += cursor_count_digits(&cursor, 2);
    uint8_t mark = cursor_peek(&cursor, 0);
    return mark == '/' ? "/" : mark == '-' ? "-" : mark == '.' ? "." : mark == ' ' ? " " : "";
}

/* AM, PM and a zone need no directive. */
static const char *clock_format_for(struct bytes example)
{
    const uint8_t *colon = memchr(example.data, ':', example.size);
    if (!colon)
        return separator_in(example)[0] ? "" : " %H%M%S";
    struct time_cursor rest = {colon + 1, example.data + example.size};
    return cursor_peek(&rest, cursor_count_digits(&rest, 2)) == ':' ? " %H:%M:%S" : " %H:%M";
}

static void add_formats(struct buffer *out, struct bytes example, const char *first, const char *second)
{
    const char *mark = separator_in(example), *clock = clock_format_for(example);
    buffer_printf(out, "; give --time-format '%%%c%s%%%c%s%%%c%s' or '%%%c%s%%%c%s%%%c%s'", first[0], mark,
                  first[1], mark, first[2], clock, second[0], mark, second[1], mark, second[2], clock);
}

static bool has_month_name(struct bytes example)
{
    return example.size > 3 && ascii_is_letter(example.data[3]);
}

static const char *digits_format_for(struct bytes example)
{
    if (bytes_start_with(example, bytes_of("20")) || bytes_start_with(example, bytes_of("19")))
        return example.size == 10 ? "%Y%m%d%H" : "%Y%m%d%H%M";
    return example.size == 10 ? "%y%m%d%H%M" : "%y%m%d%H%M%S";
}

/* The words before and after the example, for the problems that need no more. */
static const char *const wordings[][2] = {
    [TIME_PROBLEM_NO_DATE] = {"no date can be read with the time ", "; if there is one, give --time-format"},
    [TIME_PROBLEM_ABBREVIATION] = {"the zone in ", " has several meanings; give --tz a zone that uses it"},
    [TIME_PROBLEM_UNKNOWN_ZONE] = {"the time ",
                                   " seems to end in a zone that is not known; give --tz that zone, and a "
                                   "--time-format that ends with its text, such as '%F %T XYZT'"},
    [TIME_PROBLEM_ZONE_NAME] = {"the zone in ",
                                " is not in the system's tzdata; install that, or give --tz the zone's "
                                "offset and a --time-format that ends with its name"},
    [TIME_PROBLEM_UNREAD_TEXT] =
        {"only the start of ", " can be read as a time; give --time-format, and --tz if the rest is a zone"},
    [TIME_PROBLEM_SEVERAL_DATES] = {"several fields hold dates (",
                                    "), and none has a usual name for an event's time; give --time-field"},
    [TIME_PROBLEM_CLOCK_APART] = {"a date has no clock, and it is not clear which field holds that (",
                                  "); give --time-field DATE,CLOCK"},
    [TIME_PROBLEM_PART_APART] = {"another field holds a part of the time, which cannot be read with it (",
                                 "); give --time-field to read the first alone"},
    [TIME_PROBLEM_ZONE_IN_NAME] =
        {"the name ", " states a zone; give --tz that zone, and name the time with --time-field"},
    [TIME_PROBLEM_ZONE_APART] = {"the time states no zone, and another field does (",
                                 "); give --tz that zone, and name the time with --time-field"}};

void time_problem_explain(enum time_problem problem, struct bytes example, struct buffer *out)
{
    struct excerpt shown = excerpt_of(example);
    if (problem < LENGTH_OF(wordings) && wordings[problem][0]) {
        buffer_printf(out, "%s'%s'%s", wordings[problem][0], shown.text, wordings[problem][1]);
        return;
    }
    switch (problem) {
    case TIME_PROBLEM_NO_SUCH_DAY:
        buffer_printf(out, "'%s' is not on the calendar of the years %d to %d; see --time-format and --year",
                      shown.text, CIVIL_FIRST_YEAR, CIVIL_LAST_YEAR);
        break;
    case TIME_PROBLEM_DAY_OR_MONTH:
        buffer_printf(out, "day and month cannot be told apart in '%s'", shown.text);
        add_formats(out, example, "dmY", "mdY");
        break;
    case TIME_PROBLEM_SHORT_YEAR:
        buffer_printf(out, "day, month and year cannot be told apart in '%s'", shown.text);
        add_formats(out, example, has_month_name(example) ? "dby" : "dmy",
                    has_month_name(example) ? "ybd" : "ymd");
        buffer_add_text(out, ", or the like");
        break;
    case TIME_PROBLEM_DATE_OR_EPOCH:
        buffer_printf(
            out, "'%s' may be an epoch or a date; give --time-format '%%s' for an epoch, or one such as '%s'",
            shown.text, digits_format_for(example));
        break;
    default:
        if (example.size > 0)
            buffer_printf(out, "'%s' cannot be read as a time; give --time-format or --time-field",
                          shown.text);
        else
            buffer_add_text(out, "no times were found; give --time-field or --time-format");
    }
}

void time_profile_explain(const struct time_profile *profile, struct buffer *out)
{
    if (profile->rules.format && profile->problem == TIME_PROBLEM_NOT_FOUND)
        buffer_printf(out, "no time fits --time-format '%s'",
                      excerpt_of(bytes_of(profile->rules.format)).text);
    else
        time_problem_explain(profile->problem, bytes_of(profile->example), out);
}

void time_profile_describe(const struct time_profile *profile, struct buffer *out)
{
    if (profile->problem) {
        time_profile_explain(profile, out);
        return;
    }
    buffer_add_text(out, profile->form->name);
    if (profile->day_order)
        buffer_add_text(out, profile->day_order == DAY_ORDER_DAY_FIRST ? ", day first" : ", month first");
    buffer_printf(out, ", as in \"%s\"", excerpt_of(bytes_of(profile->example)).text);
}
