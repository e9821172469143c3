/* Levels. Any thread. */
#include "server/events/layouts/level.h"

#include "proto/base/digits.h"
#include "server/events/layouts/keys.h"
#include "server/events/layouts/layout.h"
#include "server/events/layouts/words.h"

enum level {
    LEVEL_NONE = -1,
    LEVEL_TRACE,
    LEVEL_DEBUG,
    LEVEL_INFO,
    LEVEL_WARN,
    LEVEL_ERROR,
    LEVEL_FATAL
};

#define WORD(text)                                                                                           \
    {                                                                                                        \
        (const uint8_t *)(text), sizeof(text) - 1                                                            \
    }

static const struct bytes names[] = {WORD("trace"), WORD("debug"), WORD("info"),
                                     WORD("warn"),  WORD("error"), WORD("fatal")};

/* Names come before numbers, which each library counts in its own way. The third and fourth are Python's. */
const char *const level_keys[] = {
    "level_name",    "levelname",    "levelno",        "level_number", "level",  "severity",
    "log.level",     "lvl",          "loglevel",       "log_level",    "@level", "@l",
    "severity_text", "severitytext", "error_severity", "PRIORITY",     NULL,
};

#define LONGEST_SPELLING 13
/* As in "error: ", "<warn>" and "[1234] ERROR". */
#define WORDS_IN_MESSAGE 2
#define WORDS_AFTER_INNER_TIME 4
/* A level is in a line's heading, so a long word such as a payload need not be searched to its end. */
#define SEARCHED_BYTES 256

/* The commonest come first. A spelling that is also an everyday word counts in text only in capitals. */
static const struct spelling {
    struct bytes word;
    enum level level;
    bool is_everyday;
} spellings[] = {
    {WORD("info"), LEVEL_INFO, false},        {WORD("debug"), LEVEL_DEBUG, false},
    {WORD("warn"), LEVEL_WARN, false},        {WORD("error"), LEVEL_ERROR, false},
    {WORD("warning"), LEVEL_WARN, false},     {WORD("trace"), LEVEL_TRACE, false},
    {WORD("fatal"), LEVEL_FATAL, false},      {WORD("notice"), LEVEL_INFO, false},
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

/* PostgreSQL writes these where it writes a level, for the lines that add to a message. */
static const struct bytes annexes[] = {WORD("STATEMENT"), WORD("DETAIL"), WORD("HINT"),
                                       WORD("CONTEXT"),   WORD("QUERY"),  WORD("LOCATION")};

static const struct spelling *find_spelling(struct bytes word)
{
    /* PostgreSQL has DEBUG1 to DEBUG5, and Apache trace1 to trace8. */
    word.size -= word.size == 6 && ascii_is_digit(word.data[5]);
    if (word.size < 3 || word.size > LONGEST_SPELLING)
        return NULL;
    uint8_t first = ascii_lower(word.data[0]);
    /* Unrolled, the sizes and first letters become constants to branch on. */
#pragma GCC unroll 64
    for (size_t i = 0; i < LENGTH_OF(spellings); i++)
        if (spellings[i].word.size == word.size && spellings[i].word.data[0] == first &&
            equal_in_any_case(spellings[i].word, word))
            return &spellings[i];
    return NULL;
}

static enum level level_of_severity(uint64_t severity)
{
    static const enum level levels[] = {LEVEL_FATAL, LEVEL_FATAL, LEVEL_FATAL, LEVEL_ERROR,
                                        LEVEL_WARN,  LEVEL_INFO,  LEVEL_INFO,  LEVEL_DEBUG};
    return levels[severity % LENGTH_OF(levels)];
}

/* Syslog counts from 0 to 7, pino and Bunyan from 10 to 60, and Monolog from 100 to 600. */
static enum level level_of_number(uint64_t number)
{
    if (number <= 7)
        return level_of_severity(number);
    if (number >= 10 && number <= 60)
        return (enum level)(number / 10 - 1);
    if (number >= 100 && number <= 600 && number % 50 == 0)
        return number >= 500 ? LEVEL_FATAL : (enum level)(number / 100);
    return LEVEL_NONE;
}

static enum level level_of_letter(uint8_t letter)
{
    static const char letters[] = "tdiwef";
    const char *found = letter ? strchr(letters, ascii_lower(letter)) : NULL;
    return found ? (enum level)(found - letters) : LEVEL_NONE;
}

int layout_level_rank(struct bytes level)
{
    level = without_blanks(level);
    const struct spelling *spelling = find_spelling(level);
    if (spelling)
        return spelling->level;
    uint64_t number;
    if (digits_take(&level, 10, &number))
        return level.size == 0 ? level_of_number(number) : LEVEL_NONE;
    return level.size == 1 ? level_of_letter(level.data[0]) : LEVEL_NONE;
}

bool level_read_number(struct bytes spelling, uint64_t *number)
{
    spelling = without_blanks(spelling);
    return digits_take(&spelling, 10, number) && spelling.size == 0;
}

bool layout_level_is_on_both_scales(struct bytes level)
{
    uint64_t number;
    return level_read_number(level, &number) && number >= 10 && number < 60;
}

/* Most logs write one of the names themselves, which one comparison then shows. */
static struct bytes name_that_is(struct bytes spelling)
{
    static const uint8_t by_first_letter[32] = {['t' % 32] = LEVEL_TRACE, ['d' % 32] = LEVEL_DEBUG,
                                                ['i' % 32] = LEVEL_INFO,  ['w' % 32] = LEVEL_WARN,
                                                ['e' % 32] = LEVEL_ERROR, ['f' % 32] = LEVEL_FATAL};
    if (spelling.size - 4 > 1)
        return (struct bytes){0};
    struct bytes name = names[by_first_letter[spelling.data[0] % 32]];
    unsigned differences = (spelling.size != name.size) |
                           ((spelling.data[spelling.size - 1] | 0x20U) ^ name.data[name.size - 1]);
    for (size_t i = 0; i < 4; i++)
        differences |= (spelling.data[i] | 0x20U) ^ name.data[i];
    return differences == 0 ? name : (struct bytes){0};
}

struct bytes level_name(struct bytes spelling)
{
    struct bytes name = name_that_is(spelling);
    if (name.data)
        return name;
    int rank = layout_level_rank(spelling);
    return rank == LEVEL_NONE ? (struct bytes){0} : names[rank];
}

/* Python counts from 10 for debug to 50 for critical. A program's own levels lie between and below. */
struct bytes level_name_for_python(struct bytes spelling)
{
    uint64_t number;
    if (!level_read_number(spelling, &number))
        return level_name(spelling);
    if (number == 0)
        return (struct bytes){0};
    return names[number >= 50 ? LEVEL_FATAL : number / 10];
}

struct bytes level_of_priority(uint64_t syslog_priority)
{
    return names[level_of_severity(syslog_priority)];
}

bool level_is_key(struct bytes name)
{
    for (size_t i = 0; level_keys[i]; i++)
        if (keys_role_matches(bytes_of(level_keys[i]), name))
            return true;
    return false;
}

static bool is_annex(struct bytes word)
{
    for (size_t i = 0; i < LENGTH_OF(annexes); i++)
        if (bytes_equal(word, annexes[i]))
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
    const struct spelling *spelling = find_spelling(word);
    if (!spelling)
        return after == ':' && is_annex(word);
    if (ascii_is_upper(word.data[0]) && ascii_is_upper(word.data[1]))
        return before != '-' || after != '-' || leads;
    if (spelling->is_everyday)
        return false;
    if (byte_is_one_of(before, "[<(|:"))
        return byte_is_one_of(after, "]>)|:");
    return leads && ascii_is_blank(before) && (after == ':' || (follows_time && ascii_is_blank(after)));
}

/* A thread or logger such as "[LOG-FLUSH]", "[ALERT-worker]" or "[CONFIG]" gives way to a level in capitals
 * just after it. `word` is a part of `text` that stands out. */
static struct bytes level_after_name(struct bytes text, struct bytes word)
{
    struct bytes rest = bytes_between(end_of(word), end_of(text));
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

struct bytes level_find(struct bytes text, unsigned words, bool follows_time)
{
    size_t searched = text.size < SEARCHED_BYTES ? text.size : SEARCHED_BYTES;
    bool leads = true, in_word = false;
    for (size_t at = 0, end; at < searched && words > 0 && text.data[at] != '\n'; at = end) {
        for (end = at; end < text.size && is_name_byte(text.data[end]);)
            end++;
        if (end == at) {
            bool blank = ascii_is_blank(text.data[end++]);
            words -= blank && in_word;
            in_word &= !blank;
            continue;
        }
        struct bytes word = {text.data + at, end - at};
        if (stands_out(word, at > 0 ? text.data[at - 1] : ' ', end < text.size ? text.data[end] : ' ', leads,
                       follows_time))
            return level_after_name(text, word);
        if (ends_heading(text, word))
            break;
        leads &= ascii_is_digit(word.data[0]);
        in_word = true;
    }
    return (struct bytes){0};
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
