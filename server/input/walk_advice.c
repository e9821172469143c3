/* Names the slips that give a plausible zero. Runs on the worker that ends a job. */
#include "server/input/walk_advice.h"

static bool has_braces(const struct string_list *globs)
{
    for (size_t i = 0; i < globs->count; i++) {
        if (strchr(string_list_text(globs, i), '{'))
            return true;
    }
    return false;
}

static void warn_of_no_file(const struct query *query, struct warnings *warnings)
{
    warnings_add_general(
        warnings, "no file is left to count after %s%s",
        query->include.count   ? (query->exclude.count ? "--include and --exclude" : "--include")
        : query->exclude.count ? "--exclude"
                               : "--exclude-dir",
        has_braces(&query->include) ? "; a glob has no {a,b}, so give each its own --include" : "");
}

void walk_advise(const struct walk_notes *notes, const struct query *query, struct warnings *warnings)
{
    if (notes->has_filtered_entry && !notes->has_file)
        warn_of_no_file(query, warnings);
    if (notes->has_argument_after_missing && query->pattern_count == 0)
        warnings_add_general(warnings, "'%s' was taken for a path; if it is a pattern, put -e before it",
                             excerpt_of(bytes_of(notes->missing_argument)).text);
}
