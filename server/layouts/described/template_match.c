/* Matches a template from left to right. A variable that may end in several places tries the nearest first,
 * and an optional part is tried before its absence. Any thread. */
#include "server/layouts/described/line_template.h"

/* A step is a byte that was looked at while a choice was tried. Sound lines take about one for each. */
#define STEPS_FOR_EACH_BYTE 32
#define LEAST_STEPS 4096

/* The text between two variables is a few bytes, for which a call to the C library costs more than a loop. */
ALWAYS_INLINE bool stands_at(struct bytes text, const uint8_t *at, const uint8_t *end)
{
    if ((size_t)(end - at) < text.size)
        return false;
    for (size_t i = 0; i < text.size; i++)
        if (at[i] != text.data[i])
            return false;
    return true;
}

/* Most values are short too. Gives `end` if there is none. */
ALWAYS_INLINE const uint8_t *find_near(const uint8_t *at, const uint8_t *end, uint8_t byte)
{
    for (int round = 0; round < 2 && end - at >= 8; round++, at += 8) {
        size_t size = bytes_before(at, byte);
        if (size < 8)
            return at + size;
    }
    at = find_byte(bytes_between(at, end), byte);
    return at ? at : end;
}

/* The first space or control byte, or `end`. */
ALWAYS_INLINE const uint8_t *find_space_or_control(const uint8_t *at, const uint8_t *end)
{
    for (; end - at >= 8; at += 8) {
        uint64_t bytes = load_eight(at), blanks = (bytes - EVERY_BYTE(' ' + 1)) & ~bytes & EVERY_BYTE(0x80);
        if (blanks)
            return at + (unsigned)__builtin_ctzll(blanks) / 8;
    }
    while (at != end && *at > ' ')
        at++;
    return at;
}

static bool is_escaped(const struct template_match *match, const uint8_t *start, const uint8_t *at)
{
    size_t backslashes = 0;
    while (match->has_escapes && at - backslashes > start && at[-1 - (ptrdiff_t)backslashes] == '\\')
        backslashes++;
    return backslashes % 2 == 1 && *at != ' ';
}

/* The first place from `at` on where what follows the variable may start, or the end. */
static const uint8_t *find_follow(const struct template_match *match, const struct template_part *part,
                                  const uint8_t *start, const uint8_t *at)
{
    const struct template_part *next = part + 1;
    bool has_literal = next < match->parts + match->count && next->kind == PART_LITERAL;
    for (; has_literal && (at = find_near(at, match->end, next->text.data[0])) < match->end; at++)
        if (stands_at(next->text, at, match->end) && !is_escaped(match, start, at))
            return at;
    while (at < match->end && (!small_set_has(&part->follow, *at) || is_escaped(match, start, at)))
        at++;
    return at;
}

static bool is_address_byte(uint8_t byte)
{
    return ascii_is_digit(byte) || (unsigned)((byte | 0x20) - 'a') < 6 || byte == '.' || byte == ':' ||
           byte == '[' || byte == ']' || byte == '-';
}

/* The first place from `at` on where a word or an address may end. */
static const uint8_t *find_word_end(const struct template_match *match, const struct template_part *part,
                                    const uint8_t *at)
{
    while (at != match->end && *at > ' ' && !small_set_has(&part->follow, *at) &&
           (part->kind == PART_WORD || is_address_byte(*at)))
        at++;
    return at;
}

ALWAYS_INLINE const uint8_t *number_end(const uint8_t *start, const uint8_t *end)
{
    const uint8_t *digits = start + (start < end && (*start == '-' || *start == '+'));
    const uint8_t *at = skip_digits(digits, end);
    if (at == digits)
        return digits > start && *start == '-' ? digits : NULL;
    return end - at > 1 && *at == '.' && ascii_is_digit(at[1]) ? skip_digits(at + 1, end) : at;
}

/* "0.1, 0.2" and "0.1 : 0.2" are the times of two upstream servers. */
static const uint8_t *list_end(const struct template_match *match, const struct template_part *part,
                               const uint8_t *start)
{
    for (const uint8_t *at = start, *end = match->end;; at++) {
        at = find_follow(match, part, start, at);
        if (at == end || at == start || *at != ' ')
            return at;
        if (stands_at(bytes_of(" : "), at, end))
            at += 2;
        else if (at[-1] != ',')
            return at;
    }
}

static const uint8_t *read_time(const struct template_match *match, const uint8_t *at)
{
    struct leading_time own = {.start = at};
    struct leading_time *time =
        match->leading_time && match->leading_time->start == at ? match->leading_time : &own;
    int64_t time_ns;
    if (!time->is_known &&
        time_read_line(match->times, bytes_between(at, match->end), &time_ns) != TIME_ABSENT &&
        match->times->found.data == at)
        time->stop = end_of(match->times->found);
    time->is_known = true;
    return time->stop;
}

/* A time with a T between its date and its clock is one word. That, and a time in brackets or quotes, need
 * not be read to find its end. */
static const uint8_t *time_end(const struct template_match *match, const struct template_part *part,
                               const uint8_t *at)
{
    const uint8_t *end = match->end;
    if (end - at < 8 || !ascii_is_alnum(*at))
        return match->is_exact ? find_follow(match, part, at, at) : NULL;
    if (small_set_has(&part->follow, ']') || small_set_has(&part->follow, '"')) {
        const uint8_t *stop = find_follow(match, part, at, at), *colon = find_near(at, stop, ':');
        return match->is_exact || (stop - colon > 2 && ascii_is_digit(colon[-1]) && ascii_is_digit(colon[1]))
                   ? stop
                   : NULL;
    }
    if (!part->may_end_early && end - at >= 19 && at[10] == 'T' && at[4] == '-' && at[13] == ':')
        return find_space_or_control(at + 19, end);
    const uint8_t *stop = read_time(match, at);
    return match->is_exact ? find_follow(match, part, at, stop ? stop : at) : stop;
}

static const uint8_t *request_end(const struct template_match *match, const struct template_part *part,
                                  const uint8_t *at)
{
    const uint8_t *protocol =
        small_set_has(&part->follow, ' ') ? memmem(at, (size_t)(match->end - at), " HTTP/", 6) : NULL;
    return find_follow(match, part, at, protocol ? protocol + 1 : at);
}

/* For the other variables that can end in only one place: that, or NULL. */
ALWAYS_INLINE const uint8_t *only_end(const struct template_match *match, const struct template_part *part,
                                      const uint8_t *at)
{
    switch (part->kind) {
    case PART_DIGITS:
        return skip_digits(at, end_of(bytes_first(bytes_between(at, match->end), part->size))) - at ==
                       part->size
                   ? at + part->size
                   : NULL;
    case PART_TIME:
        return time_end(match, part, at);
    case PART_LIST:
        return list_end(match, part, at);
    case PART_REQUEST:
        return request_end(match, part, at);
    case PART_PATH:
        return at < match->end && *at == '/' ? find_follow(match, part, at, at + 1) : NULL;
    default:
        return find_follow(match, part, at, at);
    }
}

static bool match_from(struct template_match *match, size_t place, const uint8_t *at);

static bool try_value(struct template_match *match, size_t place, const uint8_t *start, const uint8_t *stop)
{
    match->values[place] = bytes_between(start, stop);
    return --match->steps_left > 0 && match_from(match, place + 1, stop);
}

static bool match_word(struct template_match *match, size_t place, const uint8_t *start)
{
    const struct template_part *part = &match->parts[place];
    for (const uint8_t *at = start; at != match->end && *at > ' ' && match->steps_left > 0 &&
                                    (part->kind == PART_WORD || is_address_byte(*at));) {
        const uint8_t *stop = find_word_end(match, part, at + 1);
        match->steps_left -= stop - at;
        if (try_value(match, place, start, stop))
            return true;
        at = stop;
    }
    return false;
}

static bool match_text(struct template_match *match, size_t place, const uint8_t *start)
{
    const struct template_part *part = &match->parts[place];
    if (place + 1 == match->count)
        return try_value(match, place, start, match->end);
    for (const uint8_t *at = start; match->steps_left > 0;) {
        const uint8_t *stop = part->may_end_anywhere ? at : find_follow(match, part, start, at);
        match->steps_left -= stop - at;
        if (try_value(match, place, start, stop))
            return true;
        if (stop == match->end)
            break;
        at = stop + 1;
    }
    return false;
}

static bool match_choice(struct template_match *match, size_t place, const uint8_t *start)
{
    const uint8_t *word = match->parts[place].text.data, *last = end_of(match->parts[place].text);
    for (const uint8_t *stop; word < last; word = stop + 1) {
        stop = find_near(word, last, '|');
        if (stands_at(bytes_between(word, stop), start, match->end) &&
            try_value(match, place, start, start + (stop - word)))
            return true;
    }
    return false;
}

/* What follows a literal, or NULL. Its final space stands for any number of them. */
ALWAYS_INLINE const uint8_t *match_literal(const struct template_match *match, struct bytes text,
                                           const uint8_t *at)
{
    if (!stands_at(text, at, match->end))
        return NULL;
    at += text.size;
    while (at < match->end && *at == ' ' && at[-1] == ' ' && !match->is_exact)
        at++;
    return at;
}

/* The end of a number with no sign, if it and the byte after it are among the eight at `at`; or NULL. */
ALWAYS_INLINE const uint8_t *short_number_end(const uint8_t *at)
{
    uint64_t others = non_digits(at);
    size_t whole = (unsigned)__builtin_ctzll(others | UINT64_C(1) << 63) / 8;
    if (at[whole] != '.')
        return whole > 0 ? at + whole : NULL;
    size_t size = (unsigned)__builtin_ctzll((others & (others - 1)) | UINT64_C(1) << 63) / 8;
    return whole > 0 && size > whole + 1 ? at + size : NULL;
}

/* Most of a line is words and short numbers with one space after each. This takes as many as there are. */
ALWAYS_INLINE size_t take_columns(struct template_match *match, size_t place, const uint8_t **rest)
{
    const uint8_t *at = *rest, *end = match->end;
    const struct template_part *part = &match->parts[place], *last = &match->parts[match->count];
    struct bytes *value = &match->values[place];
    for (; part + 2 < last && part->is_column && end - at > 8; part += 2, value += 2) {
        const uint8_t *stop =
            part->kind == PART_NUMBER ? short_number_end(at) : find_space_or_control(at, end - 2);
        if (!stop || stop == at || stop[0] != ' ' || stop[1] == ' ')
            break;
        *value = bytes_between(at, stop);
        at = stop + 1;
    }
    *rest = at;
    return (size_t)(value - match->values);
}

static bool match_from(struct template_match *match, size_t place, const uint8_t *at)
{
    const uint8_t *start = at, *end = match->end;
    const struct template_part *parts = match->parts;
    for (size_t count = match->count; place < count; place++) {
        place = parts[place].is_column ? take_columns(match, place, &at) : place;
        const struct template_part *part = &parts[place];
        const uint8_t *stop;
        if (part->kind == PART_LITERAL) {
            stop = match_literal(match, part->text, at);
        } else if (part->kind == PART_NUMBER) {
            stop = number_end(at, end);
        } else if (part->kind == PART_WORD && !part->may_end_early) {
            stop = find_space_or_control(at, end);
            stop = stop > at ? stop : NULL;
        } else if (part->kind == PART_OPTIONAL) {
            if (--match->steps_left > 0 && match_from(match, place + 1, at))
                return true;
            memset(&match->values[place], 0, (part->size - place) * sizeof *match->values);
            place = part->size - 1U;
            continue;
        } else if (part->kind == PART_WORD || part->kind == PART_ADDRESS || part->kind == PART_TEXT ||
                   part->kind == PART_CHOICE) {
            if ((part->kind == PART_TEXT     ? match_text
                 : part->kind == PART_CHOICE ? match_choice
                                             : match_word)(match, place, at))
                return true;
            stop = NULL;
        } else {
            stop = only_end(match, part, at);
        }
        if (!stop)
            break;
        match->values[place] = bytes_between(at, stop);
        at = stop;
        if (part->is_before_space && end - at > 1 && at[0] == ' ' && at[1] != ' ') {
            at++;
            place++;
        }
    }
    if (place == match->count && (match->skips_tail || (match->is_exact ? at : skip_blanks(at, end)) == end))
        return true;
    /* A value is sure only once the text after it has been seen. */
    size_t sure = place - (place > 0 && (place == match->count || match->parts[place].kind == PART_LITERAL));
    match->reached = sure > match->reached ? sure : match->reached;
    match->steps_left -= at - start;
    return false;
}

/* The literals that are not optional must stand in the text in their order. */
bool line_template_may_match(const struct line_template *template, struct bytes text)
{
    const uint8_t *at = text.data, *end = end_of(text);
    for (size_t place = 0; template->searches && place < template->count; place++) {
        const struct template_part *part = &template->parts[place];
        if (part->kind == PART_OPTIONAL)
            place = part->size - 1U;
        if (part->kind != PART_LITERAL || part->text.size == 1)
            continue;
        while (place > 0 && (at = find_near(at, end, part->text.data[0])) < end &&
               !stands_at(part->text, at, end))
            at++;
        if (!stands_at(part->text, at, end))
            return false;
        at += part->text.size;
    }
    return true;
}

bool line_template_match(const struct line_template *template, struct bytes text,
                         struct template_match *match)
{
    match->skips_tail &= template->tail < template->count;
    match->parts = template->parts;
    match->count = match->skips_tail ? template->tail : template->count;
    match->end = end_of(text);
    match->reached = 0;
    match->steps_left = LEAST_STEPS + STEPS_FOR_EACH_BYTE * (int64_t)text.size;
    bool matches = match_from(match, 0, text.data);
    match->reached = matches ? match->count : match->reached;
    return matches;
}
