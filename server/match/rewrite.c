/* Rewrites the text of a regex. Runs on any thread. */
#include "server/match/rewrite.h"

#include "proto/base/digits.h"

/* PCRE2 allows 250. */
#define MAX_NESTING 256

/* The size of the setting with which a valid pattern starts; or 0. */
static size_t setting_size(struct bytes pattern)
{
    static const char *const starts[] = {"(*UTF", "(*UCP", "(*NO",  "(*LIMIT_", "(*CR",
                                         "(*LF",  "(*ANY", "(*NUL", "(*BSR_"};
    for (size_t i = 0; i < LENGTH_OF(starts); i++) {
        const uint8_t *end = NULL;
        if (bytes_start_with(pattern, bytes_of(starts[i])) && (end = memchr(pattern.data, ')', pattern.size)))
            return (size_t)(end + 1 - pattern.data);
    }
    return 0;
}

bool rewrite_has_settings(struct bytes pattern)
{
    return setting_size(pattern) > 0;
}

static void add_between(struct buffer *out, const char *before, struct bytes pattern, const char *after)
{
    buffer_printf(out, "%s(?:", before);
    buffer_add(out, pattern);
    /* What precedes the parenthesis ends an open \Q or # comment, and is nothing otherwise. */
    buffer_printf(out, "\\E(?x)\r\n)%s", after);
}

void rewrite_add_wrapped(struct buffer *out, struct bytes pattern, struct regex_options options)
{
    /* Settings have to stay in front. */
    for (size_t size; (size = setting_size(pattern)) > 0; pattern = bytes_after(pattern, size)) {
        /* Only machine code can be broken off. */
        if (!bytes_start_with(pattern, bytes_of("(*NO_JIT)")))
            buffer_add(out, bytes_first(pattern, size));
    }
    if (options.whole_line)
        add_between(out, "^", pattern, "$");
    else if (options.whole_word && options.utf8)
        add_between(out, "(?<!" REWRITE_UTF8_WORD_CLASS ")", pattern, "(?!" REWRITE_UTF8_WORD_CLASS ")");
    else if (options.whole_word)
        add_between(out, "(?<!\\w)", pattern, "(?!\\w)");
    else if (options.anchored)
        add_between(out, options.utf8 ? "(?:\\G|(?<!.))" : "\\G", pattern, "");
    else
        buffer_add(out, pattern);
}

/* \D, \S or \W. In UTF-8, the JIT before 10.43 lets them match only ASCII. In brackets they are right. */
static bool is_negated_escape(struct bytes item)
{
    return item.size >= 2 && item.data[0] == '\\' && byte_is_one_of(item.data[1], "DSW");
}

/* A class that may be all but one letter with three cases, as [^k] is, since the Kelvin sign is a k. Without
 * regard to case, 10.42's JIT lets it match bytes that are not UTF-8. With one more member it is right. */
static bool is_negated_letter(struct bytes item)
{
    if (!bytes_take_prefix(&item, "[^") || item.size < 2)
        return false;
    if (item.data[0] == '\\')
        return item.data[1] >= 0x80 || byte_is_one_of(item.data[1], "xoNQ1234567");
    return item.data[0] >= 0x80 || byte_is_one_of(item.data[0], "kKsS");
}

/* {,3} is a repeat to Perl and grep -E, but to PCRE2 only since 10.43. */
static bool is_repeat_without_minimum(struct bytes item)
{
    uint64_t unused;
    return bytes_take_prefix(&item, "{,") && digits_take(&item, 10, &unused) && bytes_take_prefix(&item, "}");
}

/* Such as \p{Lu}. Without regard to case it is any cased letter to Perl, but to PCRE2 only since 10.45. */
static bool is_case_property(struct bytes text)
{
    return (bytes_take_prefix(&text, "\\p{L") || bytes_take_prefix(&text, "\\P{L")) && text.size >= 2 &&
           byte_is_one_of(text.data[0], "ult") && text.data[1] == '}';
}

/* The end of a possessive repeat such as {3,}+. After a group, the JIT does not go back into the required
 * repeats: it misses ^(a|abc){3,}+x in "abcabcax". As an atomic group it is right. */
#define POSSESSIVE_ENDING ",}+"
/* The end of a group that is repeated no times. PCRE2 takes an anchor in its second branch for the whole
 * pattern's: it misses (x|^y){0}q in "aq". With an empty alternative beside the group it is right. */
#define UNUSED_GROUP_ENDING "){0}"

bool rewrite_may_be_unportable(struct bytes pattern, struct regex_options options)
{
    for (struct bytes rest = pattern; rest.size > 0; rest = bytes_after(rest, 1)) {
        if (is_repeat_without_minimum(rest) || bytes_start_with(rest, bytes_of(POSSESSIVE_ENDING)) ||
            bytes_start_with(rest, bytes_of(UNUSED_GROUP_ENDING)) ||
            (options.utf8 && (is_negated_escape(rest) || is_negated_letter(rest) || is_case_property(rest))))
            return true;
    }
    return false;
}

/* The groups that are open, after the whole pattern. */
struct open_groups {
    bool caseless[MAX_NESTING];
    size_t starts[MAX_NESTING]; /* in the output */
    size_t depth;
};

/* A setting, a verb and a call open nothing. But a group's opening can hold a parenthesis too, since comments
 * and settings that change nothing belong to the item before them. `rest` follows the item's own parenthesis.
 */
static bool closes_itself(struct bytes rest, bool is_comment)
{
    while (rest.size > 0 && !byte_is_one_of(rest.data[0], "()#"))
        rest = bytes_after(rest, 1);
    return is_comment || (rest.size > 0 && rest.data[0] == ')');
}

static void follow_groups(struct open_groups *groups, struct bytes item, size_t start)
{
    bool caseless = groups->caseless[groups->depth], on = true;
    if (item.data[0] == ')' && groups->depth > 0)
        groups->depth--;
    if (!bytes_take_prefix(&item, "("))
        return;
    bool is_comment = bytes_start_with(item, bytes_of("?#"));
    bool has_flags = bytes_take_prefix(&item, "?");
    for (; has_flags && item.size > 0 && byte_is_one_of(item.data[0], "^-imnsxJU");
         item = bytes_after(item, 1)) {
        on &= item.data[0] != '-';
        caseless = item.data[0] == 'i' ? on : caseless && item.data[0] != '^';
    }
    if (!closes_itself(item, is_comment) && groups->depth + 1 < MAX_NESTING)
        groups->starts[++groups->depth] = start;
    groups->caseless[groups->depth] = caseless;
}

static void add_with_cases_joined(struct buffer *out, struct bytes item)
{
    while (item.size > 0) {
        size_t size = item.data[0] == '\\' && item.size > 1 ? 2 : 1;
        if (is_case_property(item)) {
            buffer_printf(out, "\\%c{L&}", item.data[1]);
            size = strlen("\\p{Lu}");
        } else {
            buffer_add(out, bytes_first(item, size));
        }
        item = bytes_after(item, size);
    }
}

/* `rest` is the pattern from the item on. */
static void add_item(struct buffer *out, struct bytes item, struct bytes rest, bool utf8, bool caseless)
{
    size_t replaced = 0;
    if (is_repeat_without_minimum(rest)) {
        buffer_add_text(out, "{0");
        replaced = 1;
    } else if (utf8 && is_negated_escape(item)) {
        buffer_printf(out, "[\\%c]", item.data[1]);
        replaced = 2;
    } else if (utf8 && caseless && is_negated_letter(item)) {
        buffer_add_text(out, "[^\\p{Cs}"); /* surrogates, which UTF-8 never holds */
        replaced = 2;
    }
    (utf8 && caseless ? add_with_cases_joined : buffer_add)(out, bytes_after(item, replaced));
}

/* False, with nothing added, unless the item ends a group with such a repeat. */
static bool add_as_atomic_group(struct buffer *out, struct bytes item, size_t group_start)
{
    const uint8_t *ending = item.data[0] == ')'
                                ? memmem(item.data, item.size, POSSESSIVE_ENDING, strlen(POSSESSIVE_ENDING))
                                : NULL;
    if (!ending || memchr(item.data, '#', (size_t)(ending - item.data)) || out->failed)
        return false;
    size_t plus = (size_t)(ending - item.data) + strlen(",}");
    buffer_insert(out, group_start, bytes_of("(?>"));
    buffer_add(out, bytes_first(item, plus));
    buffer_add_byte(out, ')');
    buffer_add(out, bytes_after(item, plus + 1));
    return true;
}

/* False, with nothing added, unless the item ends such a group. */
static bool add_as_alternative(struct buffer *out, struct bytes item, size_t group_start)
{
    if (!bytes_take_prefix(&item, UNUSED_GROUP_ENDING) || out->failed)
        return false;
    buffer_insert(out, group_start, bytes_of("(?:"));
    buffer_add_text(out, UNUSED_GROUP_ENDING "|)");
    /* No repeats are the same whether lazy, possessive or neither. */
    buffer_add(out, bytes_after(item, item.size > 0 && byte_is_one_of(item.data[0], "?+")));
    return true;
}

/* Whether a quotation is open after `item`. PCRE2 takes each quoted character for an item. */
static bool leaves_quotation_open(struct bytes item, bool is_open)
{
    while (item.size > 0) {
        if (bytes_take_prefix(&item, is_open ? "\\E" : "\\Q"))
            is_open = !is_open;
        else
            item = bytes_after(item, !is_open && item.data[0] == '\\' && item.size > 1 ? 2 : 1);
    }
    return is_open;
}

void rewrite_add_portable(struct buffer *out, struct bytes pattern, const bool *starts_item,
                          struct regex_options options)
{
    struct open_groups groups = {.caseless = {options.caseless}};
    bool is_quoted = false;
    for (size_t start = 0, end; start < pattern.size; start = end) {
        for (end = start + 1; end < pattern.size && !starts_item[end];)
            end++;
        struct bytes rest = bytes_after(pattern, start), item = bytes_first(rest, end - start);
        if (is_quoted) {
            buffer_add(out, item);
        } else {
            size_t out_start = out->size;
            if (!add_as_atomic_group(out, item, groups.starts[groups.depth]) &&
                !add_as_alternative(out, item, groups.starts[groups.depth]))
                add_item(out, item, rest, options.utf8, groups.caseless[groups.depth]);
            follow_groups(&groups, item, out_start);
        }
        is_quoted = leaves_quotation_open(item, is_quoted);
    }
}
