/* Finds the globs that no base name can match. Runs on any thread. */
#include "server/result/hints.h"

#include "proto/base/text.h"

#define CAUSE "a glob is tried on base names, which hold no slash"

static const char *const glob_options[] = {"--include=", "--exclude=", "--exclude-dir=", "--member="};

/* A slash in a set, as in [^/], does no harm. */
static bool has_slash(struct bytes glob)
{
    bool in_set = false;
    for (size_t i = 0; i < glob.size; i++) {
        if (glob.data[i] == '/' && !in_set)
            return true;
        in_set = glob.data[i] == '[' || (in_set && glob.data[i] != ']');
    }
    return false;
}

/* An empty glob may come from a script's empty variable, and be meant to match nothing. */
static void check_glob(const char *option, struct bytes glob, struct late_doubts *doubts,
                       struct warnings *warnings)
{
    if (doubts && has_slash(glob))
        late_doubts_add_option(doubts, option, glob,
                               "it matches nothing: " CAUSE "; give a base name, or --lenient");
    else if (glob.size == 0 || has_slash(glob))
        warnings_add_general(warnings, "%.*s '%s' matches nothing%s", (int)strlen(option) - 1, option,
                             excerpt_of(glob).text, glob.size ? ": " CAUSE : "");
}

void glob_hints_add(const struct string_list *options, struct late_doubts *doubts, struct warnings *warnings)
{
    for (size_t i = 0; i < options->count; i++) {
        for (size_t kind = 0; kind < LENGTH_OF(glob_options); kind++) {
            struct bytes glob = options->items[i];
            if (bytes_take_prefix(&glob, glob_options[kind]))
                check_glob(glob_options[kind], glob, doubts, warnings);
        }
    }
}
