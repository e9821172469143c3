/* Finds each equals sign, and looks to both sides of it. One thread at a time. */
#include "server/layouts/text/pairs.h"

#include "server/layouts/syntax/escapes.h"

/* A key is looked for no further ahead than this. */
#define LONGEST_KEY_AHEAD 64
#define MOST_CUT_WORDS 4
#define SHORTEST_DATE 6
/* In a line with fewer pairs, or one less if commas part them, the words between them are prose. */
#define FEWEST_PAIRS_OF_A_LIST 4

static bool starts_pair(const uint8_t *at, const uint8_t *end)
{
    const uint8_t *stop = pairs_key_end(at, end, LONGEST_KEY_AHEAD);
    return stop > at && stop < end && *stop == '=';
}

static bool is_list_member(struct bytes word)
{
    return word.size > 0 &&
           (ascii_is_digit(word.data[0]) || word.data[0] == '-' ||
            bytes_start_with(word, bytes_of("unix:"))) &&
           !find_byte(word, '=');
}

const uint8_t *pairs_value_end(const uint8_t *start, const uint8_t *stop, const uint8_t *end)
{
    bool may_be_date =
        stop - start >= SHORTEST_DATE && ascii_is_digit(*start) && end - stop > 1 && ascii_is_digit(stop[1]);
    size_t time_size = may_be_date ? time_size_at(bytes_between(start, end)) : 0;
    if (start + time_size > stop)
        return start + time_size;
    if (end - stop < 3 || !(stop[-1] == ',' || *stop == ',' || stop[1] == ':'))
        return stop;
    struct bytes rest = bytes_between(start, end), word = take_word(&rest), last = word;
    for (; is_list_member(word); word = take_word(&rest)) {
        last = word;
        if (end_of(word)[-1] != ',' && !bytes_take_prefix(&rest, " : "))
            break;
    }
    rest = without_blanks(rest);
    return is_list_member(word) && last.data > start && (rest.size == 0 || starts_pair(rest.data, end))
               ? end_of(last)
               : stop;
}

/* A number or a level is whole, and a word in capitals is a flag. */
enum value_cut pairs_find_cut(struct bytes value, const uint8_t *end)
{
    struct bytes rest = bytes_between(end_of(value), end), last = {0};
    if (value.size == 0 || !ascii_is_letter(value.data[0]) || rest.size < 3 || rest.data[0] != ' ' ||
        starts_pair(rest.data + 1, end) || is_level_word(value))
        return VALUE_NOT_CUT;
    for (size_t count = 0; count <= MOST_CUT_WORDS; count++) {
        struct bytes word = take_word(&rest);
        if (count > 0 && word.size == 0)
            return CUT_AT_END;
        if (count > 0 && starts_pair(word.data, end))
            return end_of(last)[-1] == ',' ? CUT_BEFORE_COMMA : CUT_BEFORE_PAIR;
        if (word.size == 0 || !ascii_is_alnum(word.data[0]) ||
            (word.size > 1 && ascii_is_upper(word.data[1])))
            break;
        last = word;
    }
    return VALUE_NOT_CUT;
}

/* Whether a bracket closes soon, before any other pair. */
static bool closes_soon(const uint8_t *at, const uint8_t *end)
{
    struct bytes rest = bytes_first(bytes_between(at, end), LONGEST_KEY_AHEAD);
    size_t size = 0;
    while (size < rest.size && !byte_is_one_of(rest.data[size], "=)]}"))
        size++;
    return size < rest.size && rest.data[size] != '=';
}

/* A value ends at a space outside its brackets, at a closing bracket that it did not open, or at a comma
 * before another pair. */
static const uint8_t *bare_value_end(const uint8_t *at, const uint8_t *end, uint8_t before_key)
{
    size_t depth = 0;
    for (; at < end && (!ascii_is_blank(*at) || (depth > 0 && closes_soon(at, end))); at++) {
        uint8_t byte = *at;
        if (ascii_is_alnum(byte))
            continue;
        if (byte == '(' || byte == '[' || byte == '{') {
            depth++;
        } else if (byte == ')' || byte == ']' || byte == '}') {
            if (depth-- == 0)
                break;
        } else if (depth == 0 && (byte == ',' || byte == ';' || byte == '|')) {
            if (at + 1 == end || ascii_is_blank(at[1]) || starts_pair(at + 1, end))
                break;
        } else if ((byte == '"' && (at + 1 == end || ascii_is_blank(at[1]))) ||
                   (byte == before_key && (byte == '"' || byte == '\'' || byte == '<')) ||
                   (byte == '>' && before_key == '<')) {
            break;
        }
    }
    return at;
}

/* In prose, a `level` that is no level is a battery's or a game's. */
static struct key_target target_in_prose(const struct scanner *scanner, struct key_target target,
                                         struct bytes value)
{
    if (target.role == ROLE_LEVEL && !is_level_word(value) && !scanner->profile->plan->level_scale &&
        !level_keys[target.rank - 1].scale)
        target.role = ROLE_NONE;
    return target;
}

static const uint8_t *scan_value(struct scanner *scanner, struct bytes key, const uint8_t *end,
                                 uint8_t before_key, enum value_cut *worst_cut)
{
    const uint8_t *start = end_of(key) + 1;
    bool has_escapes = false, is_quoted = start < end && (*start == '"' || *start == '\'');
    const uint8_t *stop = is_quoted ? pairs_closing_quote(start, end, true, &has_escapes)
                                    : bare_value_end(start, end, before_key);
    struct key_target target = scanner_target(scanner, key);
    if (target.is_wanted) {
        stop = is_quoted ? stop : pairs_value_end(start, stop, end);
        struct bytes value = bytes_between(start + is_quoted, stop);
        enum value_cut cut =
            !is_quoted && target.field != NO_FIELD ? pairs_find_cut(value, end) : VALUE_NOT_CUT;
        if (!is_quoted && pairs_word_follows_number(value, end))
            scanner->remarks |= 1U << REMARK_WORD_AFTER_NUMBER;
        *worst_cut = cut > *worst_cut ? cut : *worst_cut;
        scanner_put(scanner, target_in_prose(scanner, target, value), key,
                    has_escapes ? decode_log_escapes(&scanner->arena, value) : value);
    }
    return stop + (is_quoted && stop < end);
}

/* Most lines of prose have no pair that is wanted, which shows without reading any value. */
static bool may_have_wanted_pair(const struct keys *keys, struct bytes line)
{
    const uint8_t *first = find_byte(line, '=');
    if (!first || line.size < 18 || first - line.data < 2)
        return first != NULL;
    for (size_t next = (size_t)(first - line.data); next < line.size; next += 16) {
        const uint8_t *at = line.data + (next < line.size - 16 ? next : line.size - 16);
        for (unsigned signs = sixteen_bits(sixteen_load(at) == '='); signs; signs &= signs - 1)
            if (keys_may_end_at(keys, at + __builtin_ctz(signs)))
                return true;
    }
    return false;
}

void pairs_scan(struct scanner *scanner, struct bytes line)
{
    if (line.size == 0 || (!scanner->is_listing && !may_have_wanted_pair(&scanner->profile->keys, line)))
        return;
    const uint8_t *at = line.data, *end = end_of(line);
    size_t pairs = 0;
    enum value_cut cut = VALUE_NOT_CUT;
    for (const uint8_t *sign; (sign = find_byte(bytes_between(at, end), '='));) {
        const uint8_t *key = sign;
        while (key > at && is_key_byte(key[-1]))
            key--;
        uint8_t before = key > line.data ? key[-1] : ' ';
        while (key < sign && (*key == '-' || *key == '.'))
            key++;
        bool is_pair = key < sign && byte_is_one_of(before, " \t([{<,;:|\"'])");
        at = is_pair ? scan_value(scanner, bytes_between(key, sign), end, before, &cut) : sign + 1;
        pairs += is_pair;
    }
    if (cut >= CUT_BEFORE_PAIR && pairs >= FEWEST_PAIRS_OF_A_LIST - (cut == CUT_BEFORE_COMMA))
        scanner->remarks |= 1U << REMARK_CUT_VALUE;
}
