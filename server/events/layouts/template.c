/* Cuts a message into words at spaces and punctuation, and judges each word alone. Any thread. */
#include "server/events/layouts/template.h"

#include "proto/base/digits.h"
#include "server/events/layouts/escapes.h"
#include "server/events/layouts/words.h"

#define ELLIPSIS "..."
/* Shorter runs of a to f are words, such as "facade". */
#define SHORTEST_HEX_ID 8

enum byte_class {
    CLASS_BREAK = 1,
    CLASS_DIGIT = 2,
    CLASS_SLASH = 4,
    CLASS_AT = 8,
    CLASS_STOP = 16
};

static const uint8_t classes[256] = {
    [' '] = CLASS_BREAK, ['\t'] = CLASS_BREAK, ['='] = CLASS_BREAK,  [','] = CLASS_BREAK,
    [';'] = CLASS_BREAK, ['('] = CLASS_BREAK,  [')'] = CLASS_BREAK,  ['['] = CLASS_BREAK,
    [']'] = CLASS_BREAK, ['{'] = CLASS_BREAK,  ['}'] = CLASS_BREAK,  ['<'] = CLASS_BREAK,
    ['>'] = CLASS_BREAK, ['"'] = CLASS_BREAK,  ['\''] = CLASS_BREAK, ['|'] = CLASS_BREAK,
    ['`'] = CLASS_BREAK, ['0'] = CLASS_DIGIT,  ['1'] = CLASS_DIGIT,  ['2'] = CLASS_DIGIT,
    ['3'] = CLASS_DIGIT, ['4'] = CLASS_DIGIT,  ['5'] = CLASS_DIGIT,  ['6'] = CLASS_DIGIT,
    ['7'] = CLASS_DIGIT, ['8'] = CLASS_DIGIT,  ['9'] = CLASS_DIGIT,  ['/'] = CLASS_SLASH,
    ['@'] = CLASS_AT,    ['.'] = CLASS_STOP,   [':'] = CLASS_STOP,   ['!'] = CLASS_STOP,
    ['?'] = CLASS_STOP,  ['\\'] = CLASS_SLASH,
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

/* Takes the word off `rest`, without the punctuation that ends a sentence, and tells its classes. The
 * parameters of a URL belong to it, and so do the commas in a number. */
static struct bytes take_template_word(struct bytes *rest, unsigned *found)
{
    size_t size = 0;
    bool in_query = false;
    for (*found = 0; size < rest->size; size++) {
        uint8_t byte = rest->data[size];
        if (LIKELY(classes[byte] == 0))
            continue;
        if (classes[byte] != CLASS_BREAK) {
            *found |= classes[byte];
            in_query |= byte == '?' && (*found & CLASS_SLASH);
            continue;
        }
        bool in_number = byte == ',' && size > 0 && ascii_is_digit(rest->data[size - 1]) &&
                         size + 1 < rest->size && ascii_is_digit(rest->data[size + 1]);
        if (!in_number && !(in_query && byte == '='))
            break;
    }
    size_t kept = size;
    while (kept > 0 && classes[rest->data[kept - 1]] == CLASS_STOP)
        kept--;
    struct bytes word = bytes_first(*rest, kept > 0 ? kept : size > 0 ? size : 1);
    *rest = bytes_after(*rest, word.size);
    return word;
}

/* Writes at most one byte past the limit, which shows that the template is too long. */
static size_t add(uint8_t *out, size_t size, struct bytes text)
{
    text = bytes_first(text, TEMPLATE_MAX_BYTES + 1 - size);
    memcpy(out + size, text.data, text.size);
    return size + text.size;
}

static size_t shorten(uint8_t *out)
{
    size_t size = TEMPLATE_MAX_BYTES - strlen(ELLIPSIS);
    while (size > 0 && (out[size] & 0xc0) == 0x80)
        size--;
    return add(out, size, bytes_of(ELLIPSIS));
}

struct bytes template_of(struct text_arena *arena, struct bytes message)
{
    struct bytes rest = without_blanks(without_colours(arena, first_line(message)));
    uint8_t *out = text_arena_reserve(arena, TEMPLATE_MAX_BYTES + 1);
    if (!out)
        return (struct bytes){0};
    size_t size = 0;
    while (rest.size > 0 && size <= TEMPLATE_MAX_BYTES) {
        if (ascii_is_blank(rest.data[0])) {
            rest = bytes_between(skip_blanks(rest.data + 1, end_of(rest)), end_of(rest));
            out[size++] = ' ';
            continue;
        }
        unsigned found;
        struct bytes word = take_template_word(&rest, &found);
        if (is_variable(word, found))
            size = add(out, add(out, size, bytes_first(word, label_size(word))), bytes_of("*"));
        else
            size = add(out, size, word);
    }
    return text_arena_commit(arena, size > TEMPLATE_MAX_BYTES ? shorten(out) : size);
}
