/* Words for the form of a file's times, and for why they cannot be read. */
#include "proto/base/text.h"
#include "server/events/time/time_form.h"

/* The date's own separator, for a format that the user can copy. */
static char separator_in(struct bytes example)
{
    for (size_t i = 0; i < example.size; i++) {
        if (byte_is_one_of(example.data[i], "/-."))
            return (char)example.data[i];
    }
    return '/';
}

static const char *clock_format_for(struct bytes example)
{
    size_t colons = 0;
    for (size_t i = 0; i < example.size; i++)
        colons += example.data[i] == ':';
    bool has_meridiem = memchr(example.data, 'M', example.size) || memchr(example.data, 'm', example.size);
    if (colons == 0)
        return "";
    if (colons == 1)
        return has_meridiem ? " %I:%M %p" : " %H:%M";
    return has_meridiem ? " %I:%M:%S %p" : " %H:%M:%S";
}

static void add_formats(struct buffer *out, struct bytes example, const char *first, const char *second)
{
    char mark = separator_in(example);
    const char *clock = clock_format_for(example);
    buffer_printf(out, "; give --time-format '%%%c%c%%%c%c%%%c%s' or '%%%c%c%%%c%c%%%c%s'", first[0], mark,
                  first[1], mark, first[2], clock, second[0], mark, second[1], mark, second[2], clock);
}

void time_problem_explain(enum time_problem problem, struct bytes example, struct buffer *out)
{
    struct excerpt shown = excerpt_of(example);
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
        add_formats(out, example, "dmy", "ymd");
        buffer_add_text(out, ", or the like");
        break;
    case TIME_PROBLEM_NO_DATE:
        buffer_printf(out, "no date can be read with the time '%s'; if there is one, give --time-format",
                      shown.text);
        break;
    case TIME_PROBLEM_ABBREVIATION:
        buffer_printf(out, "the zone in '%s' has several meanings or none; give --tz a zone that uses it",
                      shown.text);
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
