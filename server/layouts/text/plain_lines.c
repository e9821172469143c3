/* The layout of anything else: each line is an event, and may hold pairs. */
#include "server/layouts/syntax/escapes.h"
#include "server/layouts/text/level_place.h"
#include "server/layouts/text/mixed.h"
#include "server/layouts/text/pairs.h"

/* Enough for "[main] ERROR", or for a service's name and a bar before the level. */
#define WORDS_BEFORE_LEVEL 3

struct lines_layout {
    struct layout layout;
    struct level_place levels;
};

static bool scan(const struct layout *layout, struct scanner *scanner, struct bytes text)
{
    const struct level_place *levels = &((const struct lines_layout *)layout)->levels;
    const struct bound_profile *profile = scanner->profile;
    if (!profile->wants_fields && !profile->wants_own_time && !scanner->is_listing)
        return true;
    if (layout->may_mix && !profile->plan->forced && mixed_entry_kind(text) == ENTRY_STRUCTURED) {
        (void)mixed_scan(scanner, text);
        return true;
    }
    text = without_colours(&scanner->arena, text);
    scanner_offer(scanner, ROLE_MESSAGE, 0, text);
    if (scanner_wants_level(scanner))
        scanner_offer(scanner, ROLE_LEVEL, 0, level_find(text, levels->words, false));
    if (scanner_wants_level(scanner))
        scanner_offer(scanner, ROLE_LEVEL, 0, level_at_place(levels, text));
    if (scanner->wants_pairs || profile->wants_own_time || scanner_wants_level(scanner))
        pairs_scan(scanner, text);
    return true;
}

static const struct lines_layout model = {
    .layout = {.traits = {.name = "lines", .misfit = "a line", .free_text = "lines"},
               .keeps_blank_lines = true,
               .scan = scan},
    .levels.words = WORDS_BEFORE_LEVEL};
const struct layout *const lines_layout = &model.layout;

const struct layout *lines_detect(struct bound_profile *profile, const struct sample *sample, bool is_forced)
{
    (void)is_forced;
    struct lines_layout *lines = layout_new(profile, lines_layout, sizeof *lines);
    if (!lines)
        return lines_layout;
    lines->layout.may_mix = true;
    if (profile->plan->wants_level)
        lines->levels = level_place_of(sample, NULL, WORDS_BEFORE_LEVEL);
    return &lines->layout;
}
