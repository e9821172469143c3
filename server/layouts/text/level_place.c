/* Learns where a level stands. Any thread. */
#include "server/layouts/text/level_place.h"

#include "server/layouts/scan/level.h"
#include "server/layouts/syntax/escapes.h"
#include "server/layouts/syntax/words.h"

#define POLLED_LINES 32
#define ENOUGH_AGREEING_LINES 4
#define FURTHEST_WORDS 16
/* A letter or a sign is looked for before the time, and in the first words after it. */
#define SIGN_PLACES 5

struct level_poll {
    size_t lines, near, far, agreeing;
    struct level_place first;
    size_t signs[SIGN_PLACES];
    uint8_t first_signs[SIGN_PLACES];
    bool signs_vary[SIGN_PLACES];
};

/* The letter of "E", "[W]", "(EE)" or "I/Tag", or a sign such as "#"; else 0. */
static uint8_t sign_of(struct bytes word)
{
    word = bytes_after(word, word.size > 2 && byte_is_one_of(word.data[0], "[(<"));
    size_t size = word.size > 1 && word.data[1] == word.data[0] ? 2 : 1;
    bool ends = word.size == size || (word.size > size && byte_is_one_of(word.data[size], "])>:,/"));
    return ends && (ascii_is_upper(word.data[0]) || (word.size == 1 && !ascii_is_alnum(word.data[0])))
               ? word.data[0]
               : 0;
}

static void poll_signs(struct level_poll *poll, struct bytes before, struct bytes after)
{
    for (size_t i = 0; i < SIGN_PLACES; i++) {
        uint8_t sign = sign_of(take_word(i == 0 ? &before : &after));
        if (!sign)
            continue;
        poll->first_signs[i] = poll->signs[i]++ == 0 ? sign : poll->first_signs[i];
        poll->signs_vary[i] |= sign != poll->first_signs[i];
    }
}

static void poll_level(struct level_poll *poll, struct bytes text, struct bytes level)
{
    struct level_place place = {
        .before = level.data > text.data && !ascii_is_blank(level.data[-1]) ? level.data[-1] : ' ',
        .after = end_of(level) < end_of(text) && !ascii_is_blank(*end_of(level)) ? *end_of(level) : ' ',
        .is_in_capitals = ascii_is_upper(end_of(level)[-1])};
    for (struct bytes rest = bytes_between(text.data, end_of(level)); take_word(&rest).size > 0;)
        place.word++;
    poll->first = poll->agreeing == 0 ? place : poll->first;
    poll->agreeing += place.word == poll->first.word && place.before == poll->first.before &&
                      place.after == poll->first.after;
}

struct level_place level_place_of(const struct sample *sample, const struct time_profile *times,
                                  unsigned usual_words)
{
    struct level_poll poll = {0};
    for (struct bytes rest = sample->text;
         rest.size > 0 && poll.lines < POLLED_LINES &&
         !(poll.agreeing == ENOUGH_AGREEING_LINES && poll.near == poll.lines);) {
        struct bytes line = without_colours(sample->scratch, take_line(&rest)), time = bytes_first(line, 0);
        if (line.size == 0 || ascii_is_blank(line.data[0]) ||
            (times && !time_starts_event(times, line, &time)))
            continue;
        struct bytes text = bytes_between(end_of(time), end_of(line)),
                     level = level_find(text, usual_words, times != NULL);
        poll.lines++;
        poll.near += level.data != NULL;
        level = level.data ? level : level_find(text, FURTHEST_WORDS, false);
        poll.far += level.data != NULL;
        if (level.data)
            poll_level(&poll, text, level);
        poll_signs(&poll, bytes_between(line.data, time.data), text);
    }
    struct level_place place = poll.agreeing * 2 >= poll.lines ? poll.first : (struct level_place){0};
    place.words = (poll.far - poll.near) * 2 > poll.lines ? FURTHEST_WORDS : usual_words;
    for (size_t i = 0; i < SIGN_PLACES && poll.far * 2 <= poll.lines; i++)
        if (poll.signs_vary[i] && poll.signs[i] * 5 >= poll.lines * 4)
            return (struct level_place){0};
    return place;
}

struct bytes level_at_place(const struct level_place *place, struct bytes text)
{
    struct bytes word = {0};
    text = place->word > 0 ? first_line(text) : word;
    for (unsigned i = 0; i < place->word; i++)
        word = take_word(&text);
    const uint8_t *start =
        place->before == ' ' || word.size == 0 ? word.data : find_byte(word, place->before);
    if (!start || word.size == 0)
        return (struct bytes){0};
    start += place->before != ' ';
    const uint8_t *stop = start;
    while (stop < end_of(word) &&
           (*stop >= 0x80 || (place->is_in_capitals ? ascii_is_upper(*stop) : ascii_is_letter(*stop))))
        stop++;
    bool stands_out = place->is_in_capitals || place->before != ' ' || place->after != ' ';
    return stands_out && stop > start && (stop < end_of(word) ? *stop : ' ') == place->after
               ? bytes_between(start, stop)
               : (struct bytes){0};
}
