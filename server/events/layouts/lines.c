/* The layout of anything else: each line is an event, and may hold pairs. */
#include "server/events/layouts/escapes.h"
#include "server/events/layouts/layouts.h"
#include "server/events/layouts/level.h"
#include "server/events/layouts/pairs.h"

/* Enough for "[main] ERROR", or for a service's name and a bar before the level. */
#define WORDS_BEFORE_LEVEL 3

static bool scan(struct scanner *scanner, struct bytes text)
{
    const struct layout_plan *plan = scanner->profile->plan;
    bool wants_level = scanner_wants_level(scanner);
    bool wants_pairs = scanner->wants_pairs || scanner->profile->wants_own_time;
    if (!wants_level && !wants_pairs && !plan->wants_template)
        return true;
    text = without_colours(&scanner->arena, text);
    scanner_offer(scanner, ROLE_MESSAGE, 0, text);
    if (wants_level)
        scanner_offer(scanner, ROLE_LEVEL, 0, level_find(text, WORDS_BEFORE_LEVEL, false));
    if (wants_pairs || scanner_wants_level(scanner))
        pairs_scan(scanner, text);
    return true;
}

static bool detect(struct profile *profile, const struct sample *sample)
{
    (void)profile, (void)sample;
    return true;
}

const struct layout lines_layout = {.name = "lines",
                                    .misfit = "a line",
                                    .has_pairs = true,
                                    .keeps_blank_lines = true,
                                    .detect = detect,
                                    .scan = scan};
