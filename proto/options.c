/* Matches words against option tables. Runs on any thread; the words may come from a hostile client. */
#include "proto/options.h"

#include <stdio.h>
#include <stdlib.h>

struct parser {
    const struct option_group *groups;
    size_t group_count;
    const struct bytes *words;
    size_t word_count, next;
    struct error *error;
};

/* An option that was found, and how the user spelled it. */
struct match {
    const struct option_spec *spec;
    void *target;
    bool by_letter;
};

static bool is_called(const struct option_spec *spec, struct bytes name, bool by_letter)
{
    if (by_letter)
        return spec->letter && name.data[0] == (uint8_t)spec->letter;
    return bytes_equal(name, bytes_of(spec->name));
}

static bool find(const struct parser *parser, struct bytes name, bool by_letter, struct match *match)
{
    for (size_t i = 0; i < parser->group_count; i++) {
        for (const struct option_spec *spec = parser->groups[i].specs; spec->name; spec++) {
            if (is_called(spec, name, by_letter)) {
                *match = (struct match){spec, parser->groups[i].target, by_letter};
                return true;
            }
        }
    }
    return error_set(parser->error, "unknown option %s%s", by_letter ? "-" : "--", excerpt_of(name).text);
}

static struct excerpt spelling_of(const struct match *match)
{
    struct excerpt spelling;
    if (match->by_letter)
        (void)snprintf(spelling.text, sizeof spelling.text, "-%c", match->spec->letter);
    else
        (void)snprintf(spelling.text, sizeof spelling.text, "--%s", match->spec->name);
    return spelling;
}

static bool store(const struct parser *parser, const struct match *match, struct bytes value)
{
    struct error cause;
    if (match->spec->store(match->spec, (char *)match->target + match->spec->offset, value, &cause))
        return true;
    return error_set(parser->error, "%s: %s", spelling_of(match).text, cause.text);
}

static bool store_next_word(struct parser *parser, const struct match *match)
{
    if (parser->next == parser->word_count)
        return error_set(parser->error, "%s needs a value (%s)", spelling_of(match).text, match->spec->value);
    return store(parser, match, parser->words[parser->next++]);
}

/* `word` is what follows the two dashes, and is not empty. */
static bool parse_name(struct parser *parser, struct bytes word)
{
    const uint8_t *equals = memchr(word.data, '=', word.size);
    struct bytes name = equals ? bytes_first(word, (size_t)(equals - word.data)) : word;
    struct match match;
    if (!find(parser, name, false, &match))
        return false;
    if (!equals)
        return match.spec->value ? store_next_word(parser, &match) : store(parser, &match, bytes_of(""));
    if (!match.spec->value)
        return error_set(parser->error, "--%s takes no value", match.spec->name);
    return store(parser, &match, bytes_after(word, name.size + 1));
}

static bool parse_letters(struct parser *parser, struct bytes letters)
{
    while (letters.size) {
        struct match match;
        if (!find(parser, bytes_first(letters, 1), true, &match))
            return false;
        letters = bytes_after(letters, 1);
        if (match.spec->value)
            return letters.size ? store(parser, &match, letters) : store_next_word(parser, &match);
        if (!store(parser, &match, bytes_of("")))
            return false;
    }
    return true;
}

static bool add_operand(struct words *operands, struct bytes word, struct error *error)
{
    if (!operands)
        return error_set(error, "unexpected argument '%s'", excerpt_of(word).text);
    return words_add(operands, word) || error_no_memory(error);
}

bool options_parse(const struct option_group *groups, size_t group_count, const struct bytes *words,
                   size_t word_count, struct words *operands, struct error *error)
{
    struct parser parser = {groups, group_count, words, word_count, 0, error};
    bool only_operands = false;
    bool good = true;
    while (good && parser.next < word_count) {
        struct bytes word = words[parser.next++];
        if (only_operands || word.size < 2 || word.data[0] != '-')
            good = add_operand(operands, word, error);
        else if (word.data[1] != '-')
            good = parse_letters(&parser, bytes_after(word, 1));
        else if (word.size > 2)
            good = parse_name(&parser, bytes_after(word, 2));
        else
            only_operands = true;
    }
    return good;
}

bool options_parse_argv(const struct option_group *groups, size_t group_count, int argc, char **argv,
                        struct words *operands, struct error *error)
{
    if (argc < 2)
        return true;
    size_t count = (size_t)argc - 1;
    struct bytes *words = calloc(count, sizeof *words);
    if (!words)
        return error_no_memory(error);
    for (size_t i = 0; i < count; i++)
        words[i] = bytes_of(argv[i + 1]);
    bool parsed = options_parse(groups, group_count, words, count, operands, error);
    free(words);
    return parsed;
}
