/* What users of grep, wc and other log tools type, and what it is called here. Runs on any thread. */
#include "proto/query/option_hints.h"

#include <stdio.h>

#include "proto/base/ascii.h"
#include "proto/base/spelling.h"

static const struct option_habit {
    const char *letters; /* any one of them */
    const char *names;   /* between spaces */
    const char *option;  /* the advice is given only by a program that has this option */
    const char *advice;
} habits[] = {
    {"R", " dereference-recursive ", "follow", "directories are always walked, and --follow follows links"},
    {"G", " basic-regexp ", "regexp", "-e takes PCRE2's syntax, as grep -P does"},
    {"y", " no-case case-insensitive ", "ignore-case", "-i ignores case"},
    {"S", " smart-case ", "ignore-case", "-i ignores case"},
    {"", " only-matching count-matches ", "occurrences", "-o counts each match"},
    {"m", " chars max-count ", "bytes",
     "--bytes counts bytes; nothing counts characters or stops a count early"},
    {"L", " files-with-matches files-without-match max-line-length ", "by",
     "-e PATTERN --by _file lists the files with matches"},
    {"nbABC", " line-number byte-offset after-context before-context context ", "show",
     "--show N prints the first N matching events, with their places"},
    {"H", " with-filename no-filename ", "total", "each row names its file, and --total leaves the rows out"},
    {"qs", " quiet silent no-messages summarize ", "total", "--total prints only the totals"},
    {"IU", " binary binary-files ", "raw", "every file is counted, and --raw counts its bytes as stored"},
    {"gt", " glob iglob type ", "include", "--include GLOB and --exclude GLOB choose files"},
    {"dD", " directories devices ", "exclude-dir", "directories are always walked, less --exclude-dir GLOB"},
    {"Z0", " null null-data ", "files0-from", "--files0-from FILE reads paths that end in NULs"},
    {"", " decompress gzip zip ", "raw", "compressed files and archives are decoded unless --raw is given"},
    {"", " color colour ", "format", "--format chooses the form of the result"},
    {"", " json csv html prometheus ", "format", "--format chooses the form of the result"},
    {"", " jobs workers ", "threads", "--threads sets the number of workers"},
    {"", " group group-by ", "by", "--by FIELD makes a group for each value"},
    {"", " or and not in like between if when expr expression query search status level ", "filter",
     "--filter EXPR chooses events, and takes or, and, not and in"},
    {"", " grep pattern match ", "regexp", "-e PATTERN counts matches"},
    {"", " dir path input ", "include", "give files and directories without an option"},
    {"", " delimiter delim ", "separator", "--separator gives the character between columns"},
    {"", " eval define field ", "let",
     "--let 'NAME = EXPR' makes a field, and --fields lists those of a file"},
    {"", " stat stats agg aggregate select rate ratio count-if ", "measure",
     "--measure 'NAME = EXPR' works out a value for each group"},
    {"", " threshold min-count ", "having", "--having EXPR keeps the groups for which it holds"},
    {"", " order order-by sort-by sorted-by reverse asc desc ", "sort",
     "--sort NAME or --sort NAME:asc orders the groups"},
    {"", " alert assert fail exit-code ", "fail-if", "--fail-if EXPR makes the exit status 3"},
    {"", " geo mmdb country asn ", "geoip", "--geoip FILE gives country() and asn() to expressions"},
    {"", " time date ", "since",
     "--since TIME and --until TIME choose a window, and --every PERIOD counts over time"},
    {"", " limit head ", "top", "--top N keeps the largest groups, and --show N prints events"},
    {"", " from after last start begin ", "since", "--since TIME starts the window"},
    {"", " to before end ", "until", "--until TIME ends the window"},
    {"", " interval per bucket ", "every", "--every PERIOD counts over time"},
    {"", " timezone time-zone zone utc ", "tz", "--tz ZONE sets the time zone"},
    {"", " unique uniq ", "distinct", "--distinct FIELD counts different values"},
    {"", " avg average ", "mean", "--mean FIELD gives the average"},
    {"", " sql ", "by", "it is the client's: give it to hayrake, as in hayrake --server ADDR --sql SELECT"},
    {"", " geoip ", "by", "no request can name a database; give it to hayraked"},
    {"", " digest ", "list", "in a result it stands for a file's content; leave it out, and give the file"},
    {"", " median p50 p90 p95 p99 quantile ", "percentile", "--percentile 50:FIELD gives the median"},
};

static bool is_habit(const struct option_habit *habit, struct bytes name, bool by_letter)
{
    return by_letter ? byte_is_one_of(name.data[0], habit->letters) : spelling_is_listed(name, habit->names);
}

/* The one option that starts with what was typed, as getopt_long() would take it; or else the one that is
 * nearest. A slip seldom hits the first letter, and a word that differs there is another word. So is
 * one that differs in much of its length, as start does from sort. */
static const char *nearest_name(const struct option_group *groups, size_t group_count, struct bytes typed)
{
    const char *nearest = NULL, *started = NULL;
    size_t least = SPELLING_FAR, started_count = 0;
    size_t most_slips = typed.size >= 8 ? typed.size / 4 : typed.size >= 3;
    for (size_t i = 0; i < group_count && typed.size > 0; i++) {
        for (const struct option_spec *spec = groups[i].specs; spec->name; spec++) {
            size_t distance = ascii_lower(typed.data[0]) == (uint8_t)spec->name[0]
                                  ? spelling_distance(typed, bytes_of(spec->name))
                                  : SPELLING_FAR;
            if (distance < least && distance <= most_slips) {
                least = distance;
                nearest = spec->name;
            }
            if (typed.size > 1 && bytes_start_with(bytes_of(spec->name), typed) && started_count++ == 0)
                started = spec->name;
        }
    }
    return least > 0 && started_count == 1 ? started : nearest;
}

struct excerpt option_hint(const struct option_group *groups, size_t group_count, struct bytes name,
                           bool by_letter)
{
    struct excerpt hint = {""};
    for (const struct option_habit *habit = habits; habit < habits + LENGTH_OF(habits); habit++) {
        if (!is_habit(habit, name, by_letter))
            continue;
        const char *option = nearest_name(groups, group_count, bytes_of(habit->option));
        if (option && strcmp(option, habit->option) == 0) {
            (void)snprintf(hint.text, sizeof hint.text, "%s", habit->advice);
            return hint;
        }
    }
    const char *nearest = by_letter ? NULL : nearest_name(groups, group_count, name);
    if (nearest)
        (void)snprintf(hint.text, sizeof hint.text, "did you mean --%s?", nearest);
    return hint;
}
