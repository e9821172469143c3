/* Cuts a message into words at spaces and punctuation, and judges each word alone. Any thread. */
#include "server/layouts/template.h"

#include "proto/base/digits.h"
#include "proto/base/utf8.h"
#include "server/layouts/syntax/escapes.h"
#include "server/layouts/syntax/words.h"

#define ELLIPSIS "..."
/* Shorter runs of a to f are words, such as "facade". */
#define SHORTEST_HEX_ID 8

/* The last two can change where a word ends. */
enum byte_class {
    CLASS_DIGIT = 1,
    CLASS_SLASH = 2,
    CLASS_AT = 4,
    CLASS_STOP = 8,
    CLASS_QUERY = 16, /* a word has it only after a slash */
    CLASS_BREAK = 32
};

static const uint8_t classes[256] = {
    [' '] = CLASS_BREAK,  ['\t'] = CLASS_BREAK,
    ['='] = CLASS_BREAK,  [','] = CLASS_BREAK,
    [';'] = CLASS_BREAK,  ['('] = CLASS_BREAK,
    [')'] = CLASS_BREAK,  ['['] = CLASS_BREAK,
    [']'] = CLASS_BREAK,  ['{'] = CLASS_BREAK,
    ['}'] = CLASS_BREAK,  ['<'] = CLASS_BREAK,
    ['>'] = CLASS_BREAK,  ['"'] = CLASS_BREAK,
    ['\''] = CLASS_BREAK, ['|'] = CLASS_BREAK,
    ['`'] = CLASS_BREAK,  ['0'] = CLASS_DIGIT,
    ['1'] = CLASS_DIGIT,  ['2'] = CLASS_DIGIT,
    ['3'] = CLASS_DIGIT,  ['4'] = CLASS_DIGIT,
    ['5'] = CLASS_DIGIT,  ['6'] = CLASS_DIGIT,
    ['7'] = CLASS_DIGIT,  ['8'] = CLASS_DIGIT,
    ['9'] = CLASS_DIGIT,  ['/'] = CLASS_SLASH,
    ['@'] = CLASS_AT,     ['.'] = CLASS_STOP,
    [':'] = CLASS_STOP,   ['!'] = CLASS_STOP,
    ['\\'] = CLASS_SLASH, ['?'] = CLASS_STOP | CLASS_QUERY,
};

static bool is_hex_id(struct bytes word)
{
    if (word.size < SHORTEST_HEX_ID)
        return false;
    for (size_t i = 0; i < word.size; i++)
        if (digit_value(word.data[i]) == NOT_A_DIGIT)
            return false;
    return true;
}

/* "I/O" and "read/write" are no paths. */
static bool is_path(struct bytes word)
{
    size_t slashes = 0;
    for (size_t i = 0; i < word.size; i++)
        slashes += classes[word.data[i]] == CLASS_SLASH;
    return slashes > 1 || word.data[0] == '/' || find_byte(word, '.') || find_byte(word, ':');
}

static bool is_variable(struct bytes word, unsigned found)
{
    return (found & CLASS_DIGIT) || ((found & CLASS_SLASH) && is_path(word)) ||
           ((found & CLASS_AT) && word.data[0] != '@') || is_hex_id(word);
}

/* The size of "port:" in "port:80". A URL's scheme, a drive and a part of an address are no labels. */
static size_t label_size(struct bytes word)
{
    size_t size = 0;
    bool is_hex = true;
    for (; size < word.size && (ascii_is_letter(word.data[size]) || word.data[size] == '_'); size++)
        is_hex &= digit_value(word.data[size]) != NOT_A_DIGIT;
    bool is_label = (size == 0 || !is_hex) && size + 1 < word.size && word.data[size] == ':' &&
                    word.data[size + 1] != ':' && classes[word.data[size + 1]] != CLASS_SLASH;
    return is_label ? size + 1 : 0;
}

/* Whether the break at `at`, after the start of a word, lies within that word. The parameters of a URL belong
 * to it, and so do the commas in a number. */
static bool continues_word(const uint8_t *at, const uint8_t *end, unsigned found)
{
    if (*at == '=')
        return found & CLASS_QUERY;
    return *at == ',' && ascii_is_digit(at[-1]) && at + 1 < end && ascii_is_digit(at[1]);
}

/* The word that starts at `start`, which is no break, without the punctuation that ends a sentence. `found`
 * gets its classes. */
static struct bytes word_at(const uint8_t *start, const uint8_t *end, unsigned *found)
{
    const uint8_t *at = start;
    for (*found = 0; at < end; at++) {
        unsigned class = classes[*at];
        if (LIKELY(class < CLASS_QUERY))
            *found |= class;
        else if (class != CLASS_BREAK)
            *found |= *found & CLASS_SLASH ? CLASS_QUERY : 0;
        else if (!continues_word(at, end, *found))
            break;
    }
    const uint8_t *stop = at;
    while (stop > start && (classes[stop[-1]] & CLASS_STOP))
        stop--;
    return bytes_between(start, stop > start ? stop : at);
}

/* Writes at most one byte past the limit, which shows that the template is too long. */
static size_t add(uint8_t *out, size_t size, struct bytes text)
{
    text = bytes_first(text, TEMPLATE_MAX_BYTES + 1 - size);
    memcpy(out + size, text.data, text.size);
    return size + text.size;
}

static size_t add_marked(uint8_t *out, size_t size, struct bytes text, uint8_t mark)
{
    size = add(out, size, text);
    if (size <= TEMPLATE_MAX_BYTES)
        out[size++] = mark;
    return size;
}

static size_t shorten(uint8_t *out)
{
    size_t size = TEMPLATE_MAX_BYTES - strlen(ELLIPSIS);
    while (size > 0 && utf8_is_continuation(out[size]))
        size--;
    return add(out, size, bytes_of(ELLIPSIS));
}

struct bytes template_of(struct text_arena *arena, struct bytes message, struct bytes event)
{
    struct bytes text = without_blanks(without_colours(arena, first_line(message.data ? message : event)));
    uint8_t *out = text_arena_reserve(arena, TEMPLATE_MAX_BYTES + 1);
    if (!out)
        return (struct bytes){0};
    /* Text that stays as it is, from `kept` on, is copied only when something else must follow it. */
    const uint8_t *at = text.data, *end = end_of(text), *kept = at;
    size_t size = 0;
    while (at < end && size + (size_t)(at - kept) <= TEMPLATE_MAX_BYTES) {
        if (classes[*at] != CLASS_BREAK) {
            unsigned found;
            struct bytes word = word_at(at, end, &found);
            at = end_of(word);
            if (is_variable(word, found)) {
                size_t label = found & CLASS_STOP ? label_size(word) : 0;
                size = add_marked(out, size, bytes_between(kept, word.data + label), '*');
                kept = at;
            }
        } else if (*at == '\t' || (*at == ' ' && ascii_is_blank(at[1]))) { /* the text ends in no blank */
            size = add_marked(out, size, bytes_between(kept, at), ' ');
            kept = at = skip_blanks(at, end);
        } else {
            at++;
        }
    }
    size = add(out, size, bytes_between(kept, at));
    return text_arena_commit(arena, size > TEMPLATE_MAX_BYTES ? shorten(out) : size);
}
