/* Reads a time that lies in the same minute as the one before it, inline, since that is done for nearly every
 * event. */
#ifndef HAYRAKE_LAYOUTS_TIME_TIME_MINUTE_H
#define HAYRAKE_LAYOUTS_TIME_TIME_MINUTE_H

#include "server/layouts/time/time_tail.h"

static inline bool have_same_word(const uint8_t *a, const uint8_t *b, size_t at)
{
    return load_eight(a + at) == load_eight(b + at);
}

/* The remembered text has at least a word's bytes, and seldom more than three words'. Its end differs
 * soonest. */
static inline bool starts_with_minute(const struct time_minute *minute, const struct time_cursor *cursor)
{
    const uint8_t *text = cursor->at;
    size_t size = minute->size;
    if (size == 0 || cursor_left(cursor) < size || !have_same_word(text, minute->text, size - 8) ||
        !have_same_word(text, minute->text, 0))
        return false;
    if (size > 16 && !have_same_word(text, minute->text, 8))
        return false;
    return size <= 24 ||
           (have_same_word(text, minute->text, 16) && have_same_word(text, minute->text, size - 16));
}

/* A time's earlier bytes make it safe to load the word that ends with its tail. */
ALWAYS_INLINE bool take_same_short_tail(const struct time_minute *minute, struct time_cursor *cursor)
{
    size_t size = minute->short_tail_size;
    if (size == 0 || cursor_left(cursor) < size ||
        (load_eight(cursor->at + size - 8) & minute->short_tail_mask) != minute->short_tail)
        return false;
    const uint8_t *after = cursor->at + size;
    if (after != cursor->end && *after != ']' &&
        !(*after == ' ' && (minute->tail_end == TAIL_CLOSED ||
                            (minute->tail_end == TAIL_ZONE_APART &&
                             !time_zone_may_go_on((struct time_cursor){after + 1, cursor->end})))))
        return false;
    cursor->at = after;
    return true;
}

/* The end of the tail at `cursor` if it is the remembered one, and otherwise NULL. */
const uint8_t *time_end_of_same_tail(const struct time_minute *minute, struct time_cursor cursor);

ALWAYS_INLINE bool take_same_tail(const struct time_minute *minute, struct time_cursor *cursor)
{
    if (take_same_short_tail(minute, cursor))
        return true;
    if (time_tail_is_absent(cursor, minute->form, minute->zone_doubt))
        return minute->tail_size == 0;
    cursor->at = time_end_of_same_tail(minute, *cursor);
    return cursor->at != NULL;
}

/* Moves the cursor past a time in the remembered minute. */
ALWAYS_INLINE bool take_same_minute(const struct time_minute *minute, struct time_cursor *cursor,
                                    int64_t *time_ns)
{
    if (!starts_with_minute(minute, cursor))
        return false;
    struct time_cursor rest = {cursor->at + minute->size, cursor->end};
    int second;
    int32_t fraction_ns;
    if (!time_take_seconds(&rest, minute->form, &second, &fraction_ns) || !take_same_tail(minute, &rest))
        return false;
    *time_ns = minute->start_ns + time_within_minute_ns(second, fraction_ns);
    *cursor = rest;
    return true;
}

/* Whether the line, which is not empty, has nothing such as a bracket to pass over. A month's name is no
 * lead. */
ALWAYS_INLINE bool time_starts_at_once(struct bytes line)
{
    return ascii_is_digit(line.data[0]) ||
           (line.size > 1 && ascii_is_letter(line.data[0]) && ascii_is_letter(line.data[1]));
}

/* As time_read_line(), for a line that is not empty. */
ALWAYS_INLINE enum time_reading time_read_next_line(struct time_reader *reader, struct bytes line,
                                                    int64_t *time_ns)
{
    struct time_cursor rest = {line.data, line.data + line.size};
    if (!LIKELY(time_starts_at_once(line) && take_same_minute(&reader->minute, &rest, time_ns)))
        return time_read_line(reader, line, time_ns);
    reader->found = bytes_between(line.data, rest.at);
    return reader->minute.reading;
}

#endif
