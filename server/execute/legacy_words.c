/* Spells words in Latin-1, and searches for them. Runs on any thread. */
#include "server/execute/legacy_words.h"

#include "proto/base/ascii.h"
#include "proto/base/utf8.h"

/* In UTF-8, the letters of Latin-1 start with this, and their second byte is 0x40 below their code. */
#define LETTER_LEAD 0xc3
/* A shorter word would be found in binary data by chance. */
#define SHORTEST_WORD 3

static void add_first_word(struct legacy_words *words, struct bytes text)
{
    const uint8_t *lead = text.size > 1 ? memchr(text.data, LETTER_LEAD, text.size - 1) : NULL;
    if (!lead || words->count == LEGACY_WORDS_MAX)
        return;
    size_t at = (size_t)(lead - text.data), before = 0, after = 0;
    while (before < LEGACY_WORD_REACH && before < at && ascii_is_letter(text.data[at - before - 1]))
        before++;
    /* The letter of an escape such as \b is no part of the word. */
    before -= before > 0 && before < at && text.data[at - before - 1] == '\\';
    while (after < LEGACY_WORD_REACH && at + 2 + after < text.size && ascii_is_letter(lead[2 + after]))
        after++;
    struct legacy_word *word = &words->items[words->count];
    *word = (struct legacy_word){.size = before + 1 + after, .place = before};
    memcpy(word->text, lead - before, before);
    word->text[before] = (uint8_t)(lead[1] + 0x40);
    memcpy(word->text + before + 1, lead + 2, after);
    words->count += word->size >= SHORTEST_WORD;
}

void legacy_words_init(struct legacy_words *words, const struct query *query)
{
    if (query->raw || query->encoding)
        return;
    for (size_t i = 0; i < query->patterns.count; i++)
        add_first_word(words, query->patterns.items[i]);
    for (size_t i = 0; i < query->events.where.count; i++)
        add_first_word(words, query->events.conditions[i].value);
    FOR_EACH_EXPRESSION (expression, query) {
        if (expression->role != ROLE_SUSPECT)
            add_first_word(words, expression->source);
    }
}

/* Before a continuation byte, the letter would be the start of a character of UTF-8. */
static bool word_occurs(const struct legacy_word *word, struct bytes data)
{
    for (size_t at = word->place; at + word->size - word->place < data.size; at++) {
        const uint8_t *found = memchr(data.data + at, word->text[word->place], data.size - 1 - at);
        if (!found)
            break;
        at = (size_t)(found - data.data);
        if (!utf8_is_continuation(found[1]) &&
            equal_in_any_case(bytes_first(bytes_after(data, at - word->place), word->size),
                              (struct bytes){word->text, word->size}))
            return true;
    }
    return false;
}

static bool any_word_occurs(const struct legacy_words *words, struct bytes data)
{
    for (size_t i = 0; i < words->count; i++) {
        if (word_occurs(&words->items[i], data))
            return true;
    }
    return false;
}

bool legacy_words_occur(const struct legacy_words *words, struct legacy_search *search, struct bytes data)
{
    if (words->count == 0 || data.size == 0)
        return false;
    struct bytes first = bytes_first(data, LEGACY_WORD_BYTES);
    uint8_t joined[2 * LEGACY_WORD_BYTES];
    memcpy(joined, search->last, LEGACY_WORD_BYTES);
    memcpy(joined + LEGACY_WORD_BYTES, first.data, first.size);
    struct bytes seam = {joined, LEGACY_WORD_BYTES + first.size};
    struct bytes latest = data.size > first.size ? data : seam;
    memcpy(search->last, latest.data + latest.size - LEGACY_WORD_BYTES, LEGACY_WORD_BYTES);
    return any_word_occurs(words, seam) || any_word_occurs(words, data);
}
