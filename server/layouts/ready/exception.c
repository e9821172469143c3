/* Reads a text up to its first stack frame, and weighs the names of types in it. Any thread. */
#include "server/layouts/ready/exception.h"

#include "server/layouts/syntax/escapes.h"
#include "server/layouts/syntax/words.h"

#define GO_PANIC "panic: "
#define TRACEBACK "Traceback (most recent call last):"

/* How surely a name is that of the exception. A telling name ends as IOException and TypeError do. Any other,
 * such as a bare Error, counts only if frames follow. */
enum name_evidence {
    EVIDENCE_NONE,
    EVIDENCE_NAME,
    EVIDENCE_TELLING_NAME,
    EVIDENCE_NAME_STARTS_LATER_LINE,
    EVIDENCE_TELLING_NAME_STARTS_LINE,
    EVIDENCE_END
};

static bool starts_with(struct bytes text, const char *start)
{
    return bytes_take_prefix(&text, start);
}

static bool ends_with(struct bytes text, const char *end)
{
    return bytes_end_with(text, bytes_of(end));
}

static bool is_name_byte(uint8_t byte)
{
    return ascii_is_alnum(byte) || byte == '_' || byte == '$';
}

/* Takes a name such as a.B, A::B or A\B off `rest`. `last` gets its last part. */
static struct bytes take_name(struct bytes *rest, struct bytes *last)
{
    size_t size = 0;
    for (;;) {
        size_t start = size;
        while (size < rest->size && is_name_byte(rest->data[size]))
            size++;
        *last = (struct bytes){rest->data + start, size - start};
        struct bytes after = bytes_after(*rest, size);
        if (size == 0 || !(bytes_take_one_of(&after, ".\\") || bytes_take_prefix(&after, "::")) ||
            after.size == 0 || !is_name_byte(after.data[0]))
            return take_first(rest, size);
        size = rest->size - after.size;
    }
}

/* ---- Python ---- */

/* A group of exceptions is drawn with a margin. */
static size_t indent_of(struct bytes line)
{
    size_t size = 0;
    while (size < line.size && byte_is_one_of(line.data[size], " \t|+"))
        size++;
    return size;
}

/* The type follows the frames, which are indented further than the heading. Of a chain the last counts. */
static struct bytes in_traceback(struct bytes text)
{
    struct bytes type = {0}, last;
    size_t margin = SIZE_MAX;
    for (bool is_in_frames = false; text.size > 0;) {
        struct bytes line = take_line(&text);
        size_t indent = indent_of(line);
        if (indent > margin || indent == line.size)
            continue;
        line = bytes_after(line, indent);
        if (ends_with(line, TRACEBACK)) {
            margin = indent;
            is_in_frames = true;
        } else if (is_in_frames) {
            struct bytes name = take_name(&line, &last);
            is_in_frames = name.size == 0 || (line.size > 0 && line.data[0] != ':');
            type = is_in_frames ? type : name;
        }
    }
    return type;
}

/* ---- The others ---- */

static bool is_ruby_frame(struct bytes line)
{
    return bytes_contain(line, ":in `") || bytes_contain(line, ":in '");
}

/* Of the JVM, .NET and Node; of PHP; and of Ruby. */
static bool is_frame(struct bytes line)
{
    struct bytes text = after_blanks(line);
    return (text.size < line.size && starts_with(text, "at ")) || starts_with(text, "#0 ") ||
           is_ruby_frame(text);
}

/* Whether a name stands as the report of an exception has it, and not as a word of a sentence or a key. */
static bool is_reported(struct bytes before, struct bytes after, bool is_qualified)
{
    uint8_t opener = before.size > 0 ? end_of(before)[-1] : 0;
    bool is_value = opener == 0 || opener == '=' || ends_with(before, ": ");
    if (after.size == 0)
        return is_qualified || is_value;
    if (is_value && (starts_with(after, "('") || starts_with(after, "(\""))) /* as Python's repr() has it */
        return true;
    if (byte_is_one_of(opener, "\"'") && after.data[0] == opener)
        return !starts_with(bytes_after(after, 1), ":");
    return after.data[0] == ':' || (opener == '(' && starts_with(after, ")")) ||
           starts_with(after, "(code: ") || (opener == 0 && after.data[0] == '(') ||
           starts_with(after, " (") || starts_with(after, " [");
}

static enum name_evidence weigh(struct bytes name, struct bytes last, struct bytes line, bool is_first_line)
{
    if (!ascii_is_upper(last.data[0]) && name.size == last.size)
        return EVIDENCE_NONE;
    bool has_ending =
        ends_with(last, "Exception") || ends_with(last, "Error") || bytes_contain(last, "Exception$");
    bool is_qualified = name.size > last.size;
    struct bytes before = after_blanks(bytes_between(line.data, name.data));
    struct bytes after = bytes_between(end_of(name), end_of(line));
    if (!ascii_is_upper(last.data[0]) || !(has_ending || is_qualified) ||
        !is_reported(before, after, is_qualified))
        return EVIDENCE_NONE;
    if (is_among_words(last, "NoError LastError GetLastError OnError HandleError"))
        return EVIDENCE_NONE;
    if (bytes_contain(name, "::") && starts_with(after, " (") && ends_with(after, "):")) /* as Rails has it */
        return EVIDENCE_TELLING_NAME_STARTS_LINE;
    bool is_bare = is_among_words(name, "Exception Error");
    if (has_ending && (!is_bare || ends_with(before, "Uncaught ") || starts_with(after, "(code: ")))
        return before.size == 0 ? EVIDENCE_TELLING_NAME_STARTS_LINE : EVIDENCE_TELLING_NAME;
    return before.size == 0 && !is_first_line ? EVIDENCE_NAME_STARTS_LATER_LINE : EVIDENCE_NAME;
}

/* Keeps the first name of each weight. */
static void weigh_line(struct bytes found[EVIDENCE_END], struct bytes line, bool is_first_line)
{
    for (struct bytes rest = line, last; rest.size > 0;) {
        if (!is_name_byte(rest.data[0])) {
            rest = bytes_after(rest, 1);
            continue;
        }
        struct bytes name = take_name(&rest, &last), *first = &found[weigh(name, last, line, is_first_line)];
        *first = first->data ? *first : name;
    }
}

/* As in "a.rb:3:in 'f': no such file (Errno::ENOENT)". */
static struct bytes after_ruby_frame(struct bytes line)
{
    const uint8_t *opener =
        ends_with(line, ")") && is_ruby_frame(line) ? memrchr(line.data, '(', line.size) : NULL;
    if (!opener)
        return (struct bytes){0};
    struct bytes rest = bytes_between(opener + 1, end_of(line)), last, name = take_name(&rest, &last);
    return rest.size == 1 && last.size > 0 && ascii_is_upper(last.data[0]) ? name : (struct bytes){0};
}

/* Go's panics have no types. */
static struct bytes in_goroutines(struct bytes before)
{
    return bytes_contain(before, "panic") || bytes_contain(before, "Panic") ? bytes_of("panic")
           : bytes_contain(before, "fatal error: ")                         ? bytes_of("fatal error")
                                                                            : (struct bytes){0};
}

static struct bytes surest(const struct bytes found[EVIDENCE_END], bool has_frames)
{
    for (enum name_evidence weight = EVIDENCE_END - 1; weight > EVIDENCE_NONE; weight--) {
        bool is_telling = weight == EVIDENCE_TELLING_NAME || weight == EVIDENCE_TELLING_NAME_STARTS_LINE;
        if (found[weight].data && (has_frames || is_telling))
            return found[weight];
    }
    return (struct bytes){0};
}

/* Most messages are one line, and have neither a telling name nor Ruby's bracket at the end. */
static bool may_have_exception(struct bytes text)
{
    for (struct bytes rest = text; rest.size > 0;) {
        (void)take_until(&rest, 'E');
        if (starts_with(rest, "rror") || starts_with(rest, "xception"))
            return true;
    }
    struct bytes line = without_blanks(line_text(text));
    return find_byte(text, '\n') || (ends_with(line, ")") && is_ruby_frame(line)) || ends_with(line, "):") ||
           starts_with(line, GO_PANIC);
}

struct bytes exception_in(struct bytes text)
{
    if (!may_have_exception(text))
        return (struct bytes){0};
    struct bytes found[EVIDENCE_END] = {0},
                 type = bytes_contain(text, TRACEBACK) ? in_traceback(text) : (struct bytes){0};
    for (struct bytes rest = text; rest.size > 0 && !type.data;) {
        bool is_first = rest.data == text.data;
        struct bytes line = without_blanks(first_line(rest)), whole_line = take_line(&rest);
        if (starts_with(line, GO_PANIC))
            return bytes_of("panic");
        if (starts_with(line, "goroutine ") && ends_with(line, "]:"))
            return in_goroutines(bytes_between(text.data, line.data));
        type = after_ruby_frame(line);
        if (!type.data && (starts_with(line, "Caused by: ") || (!is_first && is_frame(whole_line))))
            return surest(found, true);
        weigh_line(found, line, is_first);
    }
    return type.data ? type : surest(found, false);
}

struct bytes exception_of(struct text_arena *arena, struct bytes type, struct bytes trace,
                          struct bytes message, struct bytes event)
{
    if (type.data)
        return type;
    if (starts_with(event,
                    GO_PANIC)) /* a layout takes the word for a level, and so for no part of the message */
        return bytes_of("panic");
    type = exception_in(trace);
    bool is_prose = !message.data && !starts_with(event, "{");
    return type.data ? type : exception_in(without_colours(arena, is_prose ? event : message));
}
