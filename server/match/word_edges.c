/* Asks PCRE2 about the characters next to a match. Runs on any thread. */
#include "server/match/word_edges.h"

#include "server/match/utf8.h"

struct regex *word_character_new(struct error *error)
{
    struct regex *regex =
        regex_new(bytes_of("^" REWRITE_UTF8_WORD_CLASS "$"), (struct regex_options){.utf8 = true}, error);
    if (regex)
        regex_make_machine_code(regex);
    return regex;
}

static struct bytes character_before(struct bytes text, size_t end)
{
    size_t start = end - (end > 0);
    while (start > 0 && end - start < UTF8_MAX_BYTES && utf8_is_continuation(text.data[start]))
        start--;
    return bytes_after(bytes_first(text, end), start);
}

static struct bytes character_after(struct bytes text, size_t start)
{
    return bytes_first(bytes_after(text, start),
                       start < text.size ? utf8_size_from_lead(text.data[start]) : 0);
}

enum regex_result word_character_touches(const struct regex *word_character, struct regex_scratch *scratch,
                                         struct stop *stop, struct bytes text, struct match_range match)
{
    const struct bytes neighbours[] = {character_before(text, match.start), character_after(text, match.end)};
    enum regex_result result = REGEX_NOT_FOUND;
    struct match_range unused;
    for (size_t i = 0; i < LENGTH_OF(neighbours) && result == REGEX_NOT_FOUND; i++) {
        if (neighbours[i].size > 1 && neighbours[i].data[0] >= 0x80)
            result = regex_find(word_character, scratch, stop, neighbours[i], 0, &unused);
    }
    return result;
}
