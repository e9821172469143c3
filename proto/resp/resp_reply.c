/* Reads RESP replies. Runs on any thread. */
#include "proto/resp/resp_reply.h"

#define CRLF bytes_of("\r\n")

static enum resp_reply_state take_line(struct bytes *rest, struct bytes *line)
{
    struct bytes window = bytes_first(*rest, RESP_REPLY_MAX_LINE_BYTES + CRLF.size);
    const uint8_t *newline = window.size ? memchr(window.data, '\n', window.size) : NULL;
    if (!newline)
        return window.size < RESP_REPLY_MAX_LINE_BYTES + CRLF.size ? RESP_REPLY_PARTIAL
                                                                   : RESP_REPLY_MALFORMED;
    if (newline == window.data || newline[-1] != '\r')
        return RESP_REPLY_MALFORMED;
    *line = bytes_first(window, (size_t)(newline - window.data) - 1);
    *rest = bytes_after(*rest, line->size + CRLF.size);
    return RESP_REPLY_WHOLE;
}

static bool parse_decimal(struct bytes digits, uint64_t *number)
{
    *number = 0;
    for (size_t i = 0; i < digits.size; i++) {
        unsigned digit = digits.data[i] - (unsigned)'0';
        if (digit > 9 || __builtin_mul_overflow(*number, 10, number) ||
            __builtin_add_overflow(*number, digit, number))
            return false;
    }
    return digits.size > 0;
}

static bool type_of(uint8_t mark, enum resp_type *type)
{
    static const char marks[] = "$+-:,#_*%>";
    static const enum resp_type types[] = {RESP_STRING,  RESP_STRING, RESP_ERROR, RESP_INTEGER, RESP_DOUBLE,
                                           RESP_BOOLEAN, RESP_NULL,   RESP_ARRAY, RESP_MAP,     RESP_PUSH};
    const char *found = memchr(marks, mark, LENGTH_OF(types));
    if (found)
        *type = types[found - marks];
    return found != NULL;
}

/* `line` is what follows the mark. */
static bool parse_header(uint8_t mark, struct bytes line, struct resp_item *item)
{
    if (byte_is_one_of(mark, "+-:,"))
        item->text = line;
    if (byte_is_one_of(mark, "+-,"))
        return true;
    if (mark == '#') {
        item->number = bytes_equal(line, bytes_of("t"));
        return item->number || bytes_equal(line, bytes_of("f"));
    }
    if (mark == '_')
        return line.size == 0;
    if ((mark == '$' || mark == '*') && bytes_equal(line, bytes_of("-1"))) {
        item->type = RESP_NULL;
        return true;
    }
    return parse_decimal(line, &item->number);
}

static enum resp_reply_state take_bulk(struct bytes *rest, struct resp_item *item)
{
    if (rest->size < CRLF.size || rest->size - CRLF.size < item->number)
        return RESP_REPLY_PARTIAL;
    item->text = bytes_first(*rest, item->number);
    if (!bytes_start_with(bytes_after(*rest, item->text.size), CRLF))
        return RESP_REPLY_MALFORMED;
    *rest = bytes_after(*rest, item->text.size + CRLF.size);
    return RESP_REPLY_WHOLE;
}

/* Unless the item is whole, `rest` is left somewhere inside it. */
static enum resp_reply_state take_item(struct bytes *rest, struct resp_item *item)
{
    *item = (struct resp_item){0};
    if (rest->size == 0)
        return RESP_REPLY_PARTIAL;
    uint8_t mark = rest->data[0];
    if (!type_of(mark, &item->type))
        return RESP_REPLY_MALFORMED;
    *rest = bytes_after(*rest, 1);
    struct bytes line;
    enum resp_reply_state state = take_line(rest, &line);
    if (state != RESP_REPLY_WHOLE)
        return state;
    if (!parse_header(mark, line, item))
        return RESP_REPLY_MALFORMED;
    return mark == '$' && item->type == RESP_STRING ? take_bulk(rest, item) : RESP_REPLY_WHOLE;
}

/* Every item takes at least a byte, so a header that promises more than `room` is refused at once. */
static bool add_promises(struct resp_reply_scan *scan, const struct resp_item *item, size_t room)
{
    if (item->type != RESP_ARRAY && item->type != RESP_MAP && item->type != RESP_PUSH)
        return true;
    uint64_t width = item->type == RESP_MAP ? 2 : 1;
    if (scan->owed > room || item->number > (room - scan->owed) / width)
        return false;
    scan->owed += item->number * width;
    return true;
}

enum resp_reply_state resp_reply_scan(struct resp_reply_scan *scan, struct bytes input)
{
    input = bytes_first(input, scan->max_bytes);
    if (scan->size == 0)
        scan->owed = 1;
    while (scan->owed > 0) {
        struct bytes rest = bytes_after(input, scan->size);
        struct resp_item item;
        enum resp_reply_state state = take_item(&rest, &item);
        if (state == RESP_REPLY_PARTIAL && (input.size == scan->max_bytes || item.number > scan->max_bytes))
            return RESP_REPLY_TOO_LARGE;
        if (state != RESP_REPLY_WHOLE)
            return state;
        scan->size = input.size - rest.size;
        scan->owed--;
        if (!add_promises(scan, &item, scan->max_bytes - scan->size))
            return RESP_REPLY_TOO_LARGE;
    }
    return RESP_REPLY_WHOLE;
}

bool resp_reply_take(struct bytes *rest, struct resp_item *item)
{
    return take_item(rest, item) == RESP_REPLY_WHOLE;
}

bool resp_reply_take_typed(struct bytes *rest, enum resp_type type, struct resp_item *item)
{
    return resp_reply_take(rest, item) && item->type == type;
}

bool resp_reply_take_field(struct bytes *rest, struct bytes *key, struct bytes *value)
{
    struct resp_item name;
    if (!resp_reply_take_typed(rest, RESP_STRING, &name))
        return false;
    struct resp_reply_scan scan = {.max_bytes = rest->size};
    if (resp_reply_scan(&scan, *rest) != RESP_REPLY_WHOLE)
        return false;
    *key = name.text;
    *value = bytes_first(*rest, scan.size);
    *rest = bytes_after(*rest, scan.size);
    return true;
}
