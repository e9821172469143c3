/* Levels. Any thread. */
#include "server/layouts/scan/level.h"

#include "server/layouts/scan/keys.h"
#include "server/layouts/syntax/words.h"
#include "server/layouts/time/time_scan.h"

#define WORD(text)                                                                                           \
    {                                                                                                        \
        (const uint8_t *)(text), sizeof(text) - 1                                                            \
    }

static const struct bytes names[] = {WORD("trace"), WORD("debug"), WORD("info"),
                                     WORD("warn"),  WORD("error"), WORD("fatal")};

const struct level_key level_keys[] = {
    {"level_name", NULL},
    {"levelname", NULL},
    {"levelno", &level_scales[SCALE_PYTHON]},
    {"level_number", &level_scales[SCALE_PYTHON]},
    {"level", NULL},
    {"severity", NULL},
    {"log.level", NULL},
    {"lvl", NULL},
    {"loglevel", NULL},
    {"log_level", NULL},
    {"@level", NULL},
    {"@l", NULL},
    {"severity_text", NULL},
    {"severitytext", NULL},
    {"severity_number", &level_scales[SCALE_OTEL]},
    {"severitynumber", &level_scales[SCALE_OTEL]},
    {"error_severity", NULL},
    {"PRIORITY", &level_scales[SCALE_SYSLOG]},
    {NULL, NULL},
};

#define LONGEST_SPELLING 13
/* As in "error: ", "<warn>" and "[1234] ERROR". */
#define WORDS_IN_MESSAGE 2
#define WORDS_AFTER_INNER_TIME 4
/* A level is in a line's heading, so a long word such as a payload need not be searched to its end. */
#define SEARCHED_BYTES 256

/* The names come first, in the order of their levels, and then the commonest. A spelling that is also an
 * everyday word counts in text only in capitals. */
static const struct spelling {
    struct bytes word;
    enum level level;
    bool is_everyday;
} spellings[] = {
    {WORD("trace"), LEVEL_TRACE, false},      {WORD("debug"), LEVEL_DEBUG, false},
    {WORD("info"), LEVEL_INFO, false},        {WORD("warn"), LEVEL_WARN, false},
    {WORD("error"), LEVEL_ERROR, false},      {WORD("fatal"), LEVEL_FATAL, false},
    {WORD("warning"), LEVEL_WARN, false},     {WORD("notice"), LEVEL_INFO, false},
    {WORD("information"), LEVEL_INFO, false}, {WORD("informational"), LEVEL_INFO, false},
    {WORD("critical"), LEVEL_FATAL, false},   {WORD("crit"), LEVEL_FATAL, false},
    {WORD("severe"), LEVEL_ERROR, false},     {WORD("alert"), LEVEL_FATAL, false},
    {WORD("emerg"), LEVEL_FATAL, false},      {WORD("emergency"), LEVEL_FATAL, false},
    {WORD("panic"), LEVEL_FATAL, false},      {WORD("dpanic"), LEVEL_FATAL, false},
    {WORD("err"), LEVEL_ERROR, true},         {WORD("log"), LEVEL_INFO, true},
    {WORD("note"), LEVEL_INFO, false},        {WORD("config"), LEVEL_INFO, true},
    {WORD("success"), LEVEL_INFO, true},      {WORD("fail"), LEVEL_ERROR, true},
    {WORD("fine"), LEVEL_DEBUG, true},        {WORD("finer"), LEVEL_TRACE, true},
    {WORD("finest"), LEVEL_TRACE, true},      {WORD("verbose"), LEVEL_TRACE, true},
    {WORD("silly"), LEVEL_TRACE, true},       {WORD("trc"), LEVEL_TRACE, false},
    {WORD("vrb"), LEVEL_TRACE, false},        {WORD("dbg"), LEVEL_DEBUG, false},
    {WORD("inf"), LEVEL_INFO, true},          {WORD("wrn"), LEVEL_WARN, false},
    {WORD("ftl"), LEVEL_FATAL, false},        {WORD("crt"), LEVEL_FATAL, true},
    {WORD("trce"), LEVEL_TRACE, false},       {WORD("trac"), LEVEL_TRACE, true},
    {WORD("dbug"), LEVEL_DEBUG, false},       {WORD("debu"), LEVEL_DEBUG, false},
    {WORD("erro"), LEVEL_ERROR, true},        {WORD("eror"), LEVEL_ERROR, false},
    {WORD("fata"), LEVEL_FATAL, true},        {WORD("pani"), LEVEL_FATAL, true},
};

/* Most logs write one of the names themselves, which one comparison then shows. */
ALWAYS_INLINE enum level level_named(struct bytes word)
{
    static const uint8_t by_first_letter[32] = {['t' % 32] = LEVEL_TRACE, ['d' % 32] = LEVEL_DEBUG,
                                                ['i' % 32] = LEVEL_INFO,  ['w' % 32] = LEVEL_WARN,
                                                ['e' % 32] = LEVEL_ERROR, ['f' % 32] = LEVEL_FATAL};
    if (word.size - 4 > 1)
        return LEVEL_UNKNOWN;
    enum level level = by_first_letter[word.data[0] % 32];
    struct bytes name = names[level];
    uint32_t start, name_start;
    memcpy(&start, word.data, sizeof start);
    memcpy(&name_start, name.data, sizeof name_start);
    unsigned differences = (word.size != name.size) | ((start | 0x20202020U) ^ name_start) |
                           ((word.data[word.size - 1] | 0x20U) ^ name.data[name.size - 1]);
    return differences == 0 ? level : LEVEL_UNKNOWN;
}

static const struct spelling *find_spelling(struct bytes word)
{
    /* Some logs have degrees, as in DEBUG1 and trace8. */
    word.size -= word.size == 6 && ascii_is_digit(word.data[5]);
    if (word.size < 3 || word.size > LONGEST_SPELLING)
        return NULL;
    enum level named = level_named(word);
    if (named != LEVEL_UNKNOWN)
        return &spellings[named];
    uint8_t first = ascii_lower(word.data[0]);
    /* Unrolled, the sizes and first letters become constants to branch on. */
#pragma GCC unroll 64
    for (size_t i = 0; i < LENGTH_OF(spellings); i++)
        if (spellings[i].word.size == word.size && spellings[i].word.data[0] == first &&
            equal_in_any_case(spellings[i].word, word))
            return &spellings[i];
    return NULL;
}

static enum level level_of_letter(uint8_t letter)
{
    static const char letters[] = "tdiwef";
    const char *found = letter ? strchr(letters, ascii_lower(letter)) : NULL;
    return found ? (enum level)(found - letters) : ascii_lower(letter) == 'v' ? LEVEL_TRACE : LEVEL_UNKNOWN;
}

/* slog writes a level between two named ones as the lower name and a distance, as in "ERROR+2". "DEBUG-4" is
 * trace. */
static enum level level_with_offset(struct bytes word)
{
    size_t size = word.size;
    while (size > 0 && ascii_is_digit(word.data[size - 1]))
        size--;
    if (size == 0 || size == word.size)
        return LEVEL_UNKNOWN;
    enum level named = level_named(bytes_first(word, size - 1));
    uint8_t sign = word.data[size - 1];
    return sign == '+' ? named : sign == '-' && named == LEVEL_DEBUG ? LEVEL_TRACE : LEVEL_UNKNOWN;
}

/* An export of mixed logs gives every row every key, with one of these where the event had none. */
static bool stands_for_no_value(struct bytes value)
{
    return value.size == 0 || is_dash(value) || bytes_equal(value, bytes_of("\\N")) ||
           equal_in_any_case(value, bytes_of("null")) || equal_in_any_case(value, bytes_of("none"));
}

enum level level_of_word(struct bytes word)
{
    enum level level = level_named(word);
    if (level != LEVEL_UNKNOWN || (word.size > 0 && ascii_is_digit(word.data[0])))
        return level;
    word = without_blanks(word);
    const struct spelling *spelling = find_spelling(word);
    if (spelling)
        return spelling->level;
    if (stands_for_no_value(word))
        return LEVEL_NONE;
    return word.size == 1 ? level_of_letter(word.data[0]) : level_with_offset(word);
}

struct bytes level_name(enum level level)
{
    return level < LEVEL_TRACE ? (struct bytes){0} : names[level];
}

bool level_is_key(struct bytes name)
{
    for (size_t i = 0; level_keys[i].name; i++)
        if (keys_role_matches(bytes_of(level_keys[i].name), name))
            return true;
    return false;
}

static bool is_name_byte(uint8_t byte)
{
    return ascii_is_alnum(byte) || byte == '_' || byte >= 0x80;
}

/* `before` and `after` are the bytes around the word, and a space at either end of the text. A word `leads`
 * if only numbers and punctuation come before it. */
static bool stands_out(struct bytes word, uint8_t before, uint8_t after, bool leads, bool follows_time)
{
    if (before == '=' || before == '/' || after == '=' || after == '/' || after == '.')
        return false;
    bool has_capitals = word.size > 1 && ascii_is_upper(word.data[0]) && ascii_is_upper(word.data[1]);
    bool is_in_place;
    if (has_capitals)
        is_in_place = before != '-' || after != '-' || leads;
    else if (byte_is_one_of(before, "[<(|:"))
        is_in_place = byte_is_one_of(after, "]>)|:");
    else
        is_in_place =
            leads && ascii_is_blank(before) && (after == ':' || (follows_time && ascii_is_blank(after)));
    const struct spelling *spelling = is_in_place ? find_spelling(word) : NULL;
    return spelling && (has_capitals || !spelling->is_everyday);
}

/* A thread or logger such as "[LOG-FLUSH]", "[ALERT-worker]", "[CONFIG]" or "alert -" gives way to a level in
 * capitals just after it. `word` is a part of `text` that stands out. */
static struct bytes level_after_name(struct bytes text, struct bytes word)
{
    struct bytes rest = bytes_between(end_of(word), end_of(text));
    if (!ascii_is_upper(word.data[1]) && bytes_take_prefix(&rest, " - ")) {
        struct bytes next = take_word(&rest);
        return next.size > 2 && ascii_is_upper(next.data[1]) && find_spelling(next) ? next : word;
    }
    if (rest.size == 0 || (rest.data[0] != ']' && rest.data[0] != '-'))
        return word;
    const struct spelling *spelling = find_spelling(word);
    bool is_joined = rest.data[0] == '-' || (word.data > text.data && word.data[-1] == '-');
    if (!spelling || !(is_joined || spelling->is_everyday))
        return word;
    rest = first_line(bytes_first(rest, SEARCHED_BYTES));
    struct bytes tail = take_word(&rest), next = take_word(&rest);
    bool is_level = next.size > 2 && ascii_is_upper(next.data[1]) && find_spelling(next);
    return is_level && tail.data[tail.size - 1] == ']' ? next : word;
}

/* After "level=" the pair decides, and what follows `msg="` is the message. */
static bool ends_heading(struct bytes text, struct bytes word)
{
    struct bytes rest = bytes_between(end_of(word), end_of(text));
    return bytes_take_prefix(&rest, "=") &&
           (level_is_key(word) || (bytes_equal(word, bytes_of("msg")) && bytes_take_prefix(&rest, "\"")));
}

/* These two look past the spaces that pad a word inside brackets, as in "[ warn]" and "[info  ]". */
static uint8_t byte_before(struct bytes text, size_t at)
{
    return at == 0                                                          ? ' '
           : at > 1 && text.data[at - 1] == ' ' && text.data[at - 2] == '[' ? '['
                                                                            : text.data[at - 1];
}

static uint8_t byte_after(struct bytes text, size_t end)
{
    const uint8_t *next = skip_blanks(text.data + end, end_of(text));
    return next < end_of(text) && *next == ']' ? ']' : end < text.size ? text.data[end] : ' ';
}

/* A bit for each of the 16 bytes that may be in a name. */
ALWAYS_INLINE unsigned name_bits(sixteen bytes)
{
    return sixteen_bits(((sixteen)((bytes | 0x20) - 'a') < 26) | ((sixteen)(bytes - '0') < 10) |
                        (bytes == '_') | (bytes >= 0x80));
}

ALWAYS_INLINE size_t name_end(struct bytes text, size_t at)
{
    for (; text.size - at >= 16; at += 16) {
        unsigned size = (unsigned)__builtin_ctz(~name_bits(sixteen_load(text.data + at)));
        if (size < 16)
            return at + size;
    }
    while (at < text.size && is_name_byte(text.data[at]))
        at++;
    return at;
}

static __attribute__((noinline)) struct bytes search_level(struct bytes text, unsigned words,
                                                           bool follows_time)
{
    size_t searched = text.size < SEARCHED_BYTES ? text.size : SEARCHED_BYTES;
    bool leads = true, in_word = false, in_brackets = false;
    for (size_t at = 0, end; at < searched && words > 0 && text.data[at] != '\n'; at = end) {
        end = is_name_byte(text.data[at]) ? name_end(text, at) : at;
        if (end == at) {
            uint8_t byte = text.data[end++];
            in_brackets = byte == '[' || (in_brackets && byte != ']');
            bool blank = ascii_is_blank(byte) && !in_brackets;
            words -= blank && in_word;
            in_word &= !blank;
            continue;
        }
        struct bytes word = {text.data + at, end - at};
        uint8_t after = byte_after(text, end);
        bool is_tag = after == ':' && at > 1 && text.data[at - 2] == ':';
        if (stands_out(word, byte_before(text, at), after, leads || is_tag, follows_time))
            return level_after_name(text, word);
        if (ends_heading(text, word))
            break;
        leads &= ascii_is_digit(word.data[0]);
        in_word = true;
    }
    return (struct bytes){0};
}

/* In most logs the first word is a level's name in capitals, between blanks or brackets. The search would
 * find that too, after several branches that depend on which level it is. */
struct bytes level_find(struct bytes text, unsigned words, bool follows_time)
{
    if (text.size > 16 && words > 0) {
        sixteen bytes = sixteen_load(text.data);
        unsigned start = sixteen_before(
            ~((bytes == ' ') | (bytes == '-') | (bytes == '[') | (bytes == ']') | (bytes == '|')));
        unsigned capitals = sixteen_bits((sixteen)(bytes - 'A') < 26) >> start;
        struct bytes word = {text.data + start, (unsigned)__builtin_ctz(~capitals)};
        if (level_named(word) != LEVEL_UNKNOWN && byte_is_one_of(*end_of(word), " ]:") &&
            (start == 0 || word.data[-1] != '-'))
            return word;
    }
    return search_level(text, words, follows_time);
}

struct bytes level_find_in_message(struct bytes line)
{
    struct bytes rest = line;
    bool is_klog = rest.size > 1 && byte_is_one_of(rest.data[0], "IWEF") && ascii_is_digit(rest.data[1]);
    rest = bytes_after(rest, is_klog || (rest.size > 0 && rest.data[0] == '['));
    size_t time_size = rest.size > 0 && ascii_is_digit(rest.data[0]) ? time_size_at(rest) : 0;
    if (time_size == 0)
        return level_find(line, WORDS_IN_MESSAGE, false);
    return is_klog ? bytes_first(line, 1)
                   : level_find(bytes_after(rest, time_size), WORDS_AFTER_INNER_TIME, true);
}

/* "Error: " starts a stack trace, so a word with one capital does not count unless it is in brackets. */
bool level_starts_line(struct bytes line)
{
    bool in_brackets = bytes_take_prefix(&line, "[");
    size_t size = 0;
    while (size < line.size && size <= LONGEST_SPELLING && ascii_is_letter(line.data[size]))
        size++;
    const struct spelling *spelling =
        size > 3 && size < line.size ? find_spelling(bytes_first(line, size)) : NULL;
    if (!spelling)
        return false;
    if (ascii_is_upper(line.data[1]))
        return byte_is_one_of(line.data[size], ":]") ||
               (ascii_is_blank(line.data[size]) && !spelling->is_everyday &&
                !bytes_start_with(bytes_after(line, size + 1), bytes_of("= ")) &&
                !bytes_start_with(bytes_after(line, size + 1), bytes_of("/")));
    return !spelling->is_everyday &&
           (in_brackets ? line.data[size] == ']' : line.data[size] == ':' && !ascii_is_upper(line.data[0]));
}
