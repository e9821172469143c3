/* Cuts a path into segments, a segment into parts at dots and colons, and a part into words. Any thread.
 *
 * Besides numbers, dates and mail addresses, a part is an id if it has five digits in a row, a word of seven
 * hexadecimal digits (eight if all are letters), or a random token of eight or more characters. A token is
 * told from a name by its look alone, so a few are missed, and more of those under 16 characters. */
#include "server/layouts/ready/route.h"

#include "proto/base/digits.h"
#include "server/layouts/syntax/request_line.h"

#define SHORTEST_SERIAL 5 /* digits in a row; a year has fewer */
#define SHORTEST_HASH 7   /* as git shortens one */
#define SHORTEST_TOKEN 8
#define LONG_TOKEN 16

enum path_class {
    CLASS_DIGIT = 1,
    CLASS_SMALL = 2,
    CLASS_CAPITAL = 4,
    CLASS_ALNUM = CLASS_DIGIT | CLASS_SMALL | CLASS_CAPITAL,
    CLASS_NOT_HEX = 8, /* of a letter */
    CLASS_MAIL = 16,   /* it may be, or spell, the sign of an address */
    CLASS_END = 32     /* of a segment */
};

__extension__ static const uint8_t classes[256] = {
    ['0' ... '9'] = CLASS_DIGIT,
    ['a' ... 'f'] = CLASS_SMALL,
    ['g' ... 'z'] = CLASS_SMALL | CLASS_NOT_HEX,
    ['A' ... 'F'] = CLASS_CAPITAL,
    ['G' ... 'Z'] = CLASS_CAPITAL | CLASS_NOT_HEX,
    ['@'] = CLASS_MAIL,
    ['%'] = CLASS_MAIL,
    ['/'] = CLASS_END,
    ['?'] = CLASS_END,
    ['#'] = CLASS_END,
    [';'] = CLASS_END,
};

/* A piece is a run of digits, of capitals, or of small letters with the capital before them. */
static struct bytes take_piece(struct bytes *word)
{
    const uint8_t *data = word->data;
    size_t size = word->size > 1 && ascii_is_upper(data[0]) && classes[data[1]] & CLASS_SMALL;
    unsigned class = classes[data[size]] & CLASS_ALNUM;
    while (size < word->size && classes[data[size]] & class)
        size++;
    return take_first(word,
                      size - (class == CLASS_CAPITAL && size < word->size && !ascii_is_digit(data[size])));
}

/* Names such as getUserById and v1alpha1 are mostly made of pieces that can be spoken. */
static bool is_random(struct bytes word)
{
    size_t pieces = 0, switches = 0, spoken = 0, letters = 0, vowels = 0;
    for (struct bytes rest = word; rest.size > 0; pieces++) {
        struct bytes piece = take_piece(&rest);
        switches += rest.size > 0 && ascii_is_digit(piece.data[0]) != ascii_is_digit(rest.data[0]);
        if (ascii_is_digit(piece.data[0]))
            continue;
        size_t vowels_before = vowels;
        for (size_t i = 0; i < piece.size; i++)
            vowels += byte_is_one_of(piece.data[i] | 0x20, "aeiouy");
        letters += piece.size;
        spoken += piece.size >= 3 && (vowels - vowels_before) * 5 >= piece.size ? piece.size : 0;
    }
    bool is_long = word.size >= LONG_TOKEN;
    return switches >= 4 || (pieces >= (is_long ? 3 : 4) && spoken * 2 < letters) ||
           (is_long && (pieces * 3 > word.size || (switches >= 2 && vowels * 10 < letters * 3)));
}

/* `found` has the classes of its bytes. */
static bool is_id_word(struct bytes word, unsigned found)
{
    if (!(found & CLASS_NOT_HEX))
        return word.size >= (found & CLASS_DIGIT ? SHORTEST_HASH : SHORTEST_TOKEN);
    return word.size >= SHORTEST_TOKEN && found & (CLASS_DIGIT | CLASS_CAPITAL) && is_random(word);
}

/* A short number is an id only at the start of a segment or after another id, and so not in v1.2. */
static bool is_id_part(struct bytes part, bool may_be_short)
{
    size_t digits = 0, letters = 0;
    for (const uint8_t *at = part.data, *end = end_of(part); at < end;) {
        const uint8_t *word = at;
        unsigned found = 0;
        for (size_t serial = 0; at < end && classes[*at] & CLASS_ALNUM; at++) {
            found |= classes[*at];
            serial = ascii_is_digit(*at) ? serial + 1 : 0;
            *(serial ? &digits : &letters) += 1;
            if (serial == SHORTEST_SERIAL)
                return true;
        }
        if (is_id_word(bytes_between(word, at), found))
            return true;
        if (at < end)
            at += *at == '%' && end - at >= 3 && digit_value(at[1]) != NOT_A_DIGIT ? 3 : 1;
    }
    bool is_number = digits > 0 && (letters == 0 || (letters == 1 && digits > 1 && end_of(part)[-1] == 'Z'));
    return (is_number && may_be_short) || (digits > SHORTEST_SERIAL && digits > letters);
}

/* logo@2x.png and @name are not. */
static bool is_mail_address(struct bytes segment)
{
    for (size_t i = 1; i < segment.size; i++) {
        struct bytes rest = bytes_after(segment, i);
        if (bytes_take_prefix(&rest, "@") || bytes_take_prefix(&rest, "%40"))
            return rest.size > 0 && ascii_is_letter(rest.data[0]) && find_byte(rest, '.');
    }
    return false;
}

/* Ids that follow each other make one `*`. Returns the end of what was written. */
static __attribute__((noinline)) uint8_t *add_parts(uint8_t *out, struct bytes segment)
{
    bool follows_id = false;
    for (size_t start = 0, end = 0; start <= segment.size; start = ++end) {
        while (end < segment.size && !byte_is_one_of(segment.data[end], ".:"))
            end++;
        struct bytes part = {segment.data + start, end - start};
        bool is_id = is_id_part(part, start == 0 || follows_id);
        if (is_id && follows_id)
            continue;
        if (start > 0)
            *out++ = part.data[-1];
        out = is_id ? mempcpy(out, "*", 1) : mempcpy(out, part.data, part.size);
        follows_id = is_id;
    }
    return out;
}

/* The segment, whose bytes have the classes `found`, has been copied to `out`. Most are settled by those. */
static uint8_t *settle_segment(uint8_t *out, struct bytes segment, unsigned found)
{
    if (found == (CLASS_SMALL | CLASS_NOT_HEX) || (segment.size <= 2 && found != CLASS_DIGIT))
        return out + segment.size;
    if (found != CLASS_DIGIT && !(found & CLASS_MAIL && is_mail_address(segment)))
        return add_parts(out, segment);
    *out = '*';
    return out + 1;
}

struct bytes route_of(struct text_arena *arena, struct bytes request)
{
    if (request.size > 0 && request.data[0] != '/') {
        struct bytes url = request_split(request).url;
        request = request_without_origin(url.data ? url : request);
    }
    uint8_t *start = request.size > 0 ? text_arena_reserve(arena, request.size) : NULL, *out = start;
    if (!start)
        return (struct bytes){0};
    for (const uint8_t *at = request.data, *end = end_of(request);; *out++ = *at++) {
        size_t size = 0, most = (size_t)(end - at);
        unsigned found = 0;
        for (unsigned class; size < most && (class = classes[out[size] = at[size]]) != CLASS_END; size++)
            found |= class;
        out = settle_segment(out, (struct bytes){at, size}, found);
        at += size;
        if (at < end && *at == ';') /* parameters, such as a session's id */
            while (at < end && !byte_is_one_of(*at, "/?#"))
                at++;
        if (at == end || *at != '/')
            return text_arena_commit(arena, (size_t)(out - start));
    }
}
