/* The quoting of nginx's and Apache's configuration files, around a log's format. Any thread. */

#include "server/layouts/described/log_format.h"
#include "server/layouts/syntax/words.h"

#define SPACES " \t\r\n"

/* Apache continues a line with a backslash. */
static void skip_spaces(struct bytes *rest)
{
    while (bytes_take_prefix(rest, "\\\n") || bytes_take_prefix(rest, "\\\r\n") ||
           bytes_take_one_of(rest, SPACES))
        continue;
}

static struct bytes take_bare_word(struct bytes *rest)
{
    skip_spaces(rest);
    size_t size = 0;
    while (size < rest->size && !byte_is_one_of(rest->data[size], SPACES ";"))
        size++;
    struct bytes word = take_first(rest, size);
    skip_spaces(rest);
    return word;
}

/* Takes text off `rest` up to `quote`, which is -1 for all of it, and tells whether that was found. */
static bool take_unescaped(struct bytes *rest, int quote, struct buffer *out)
{
    while (rest->size > 0) {
        if (bytes_take_prefix(rest, "\\\n") || bytes_take_prefix(rest, "\\\r\n"))
            continue;
        uint8_t byte = take_first(rest, 1).data[0];
        if (byte == quote)
            return true;
        if (byte == '\\' && bytes_take_one_of(rest, "\"'\\t"))
            byte = rest->data[-1] == 't' ? '\t' : rest->data[-1];
        buffer_add_byte(out, byte);
    }
    return false;
}

/* Takes quoted strings off `rest`, which nginx joins, and counts them. 0 if one is not closed. */
static size_t take_strings(struct bytes *rest, struct buffer *out)
{
    size_t count = 0;
    for (; bytes_take_one_of(rest, "\"'"); skip_spaces(rest), count++)
        if (!take_unescaped(rest, rest->data[-1], out))
            return 0;
    return count;
}

/* A bare format may start with a quote too, as in: "$request" $status. So quotes are the configuration's only
 * if no variable is left outside them, and they are not each around one, as in: "$request" "$http_referer".
 */
static bool take_quoted_format(struct bytes rest, bool in_directive, struct buffer *out)
{
    bool has_double_quotes = rest.size > 0 && rest.data[0] == '"';
    size_t strings = take_strings(&rest, out);
    bool is_quoted = strings > 0 && (in_directive || (!find_byte(rest, '$') && !find_byte(rest, '%')));
    if (is_quoted && !in_directive && has_double_quotes && rest.size == 0)
        is_quoted = strings == 1 && (find_byte(buffer_bytes(out), ' ') || find_byte(buffer_bytes(out), '\t'));
    if (!is_quoted)
        buffer_truncate(out, 0);
    return is_quoted;
}

struct bytes log_directive_unquote(struct bytes text, struct buffer *out)
{
    struct bytes rest = text, first = take_bare_word(&rest), escape = {0};
    bool is_nginx = bytes_equal(first, bytes_of("log_format"));
    bool in_directive = is_nginx || equal_in_any_case(first, bytes_of("LogFormat"));
    if (is_nginx)
        take_bare_word(&rest);
    if (!in_directive) {
        rest = text;
        skip_spaces(&rest);
    }
    if (bytes_take_prefix(&rest, "escape=")) {
        escape = take_bare_word(&rest);
        in_directive = true;
    }
    if (take_quoted_format(rest, in_directive, out))
        return escape;
    rest = in_directive ? take_bare_word(&rest) : line_text(text);
    take_unescaped(&rest, -1, out);
    return escape;
}
