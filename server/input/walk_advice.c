/* Names the slips that give a plausible zero. Runs on the worker that ends a job. */
#include "server/input/walk_advice.h"

/* A slash in a set, as in [^/], does no harm. */
static bool can_match_base_name(const char *glob)
{
    bool in_set = false;
    for (const char *at = glob; *at; at++) {
        if (*at == '/' && !in_set)
            return false;
        in_set = *at == '[' || (in_set && *at != ']');
    }
    return glob[0] != 0;
}

static bool warn_of_idle_globs(const char *option, const struct string_list *globs, struct warnings *warnings)
{
    bool warned = false;
    for (size_t i = 0; i < globs->count; i++) {
        if (can_match_base_name(string_list_text(globs, i)))
            continue;
        warnings_add_general(warnings,
                             "--%s '%s' matches nothing: a glob is tried on base names, which hold no slash",
                             option, excerpt_of(globs->items[i]).text);
        warned = true;
    }
    return warned;
}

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
    bool is_explained = warn_of_idle_globs("include", &query->include, warnings);
    (void)warn_of_idle_globs("exclude", &query->exclude, warnings);
    (void)warn_of_idle_globs("exclude-dir", &query->exclude_dir, warnings);
    (void)warn_of_idle_globs("member", &query->members, warnings);
    if (notes->has_filtered_entry && !notes->has_file && !is_explained)
        warn_of_no_file(query, warnings);
    if (notes->has_argument_after_missing && query->pattern_count == 0)
        warnings_add_general(warnings, "'%s' was taken for a path; if it is a pattern, put -e before it",
                             excerpt_of(bytes_of(notes->missing_argument)).text);
}
