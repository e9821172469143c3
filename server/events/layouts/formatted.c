/* The layout of an access log that --log-format describes. A value runs to the text that the format has after
 * its variable. */
#include "proto/base/digits.h"
#include "server/events/layouts/escapes.h"
#include "server/events/layouts/layouts.h"
#include "server/events/layouts/log_format.h"
#include "server/events/layouts/request.h"

static bool is_escaped(const uint8_t *start, const uint8_t *at)
{
    size_t backslashes = 0;
    while (at - backslashes > start && at[-1 - (ptrdiff_t)backslashes] == '\\')
        backslashes++;
    return backslashes % 2 == 1;
}

/* "0.1, 0.2" and "0.1 : 0.2" are the times of two upstream servers. */
static bool continues_list(const uint8_t *start, const uint8_t *at, const uint8_t *end)
{
    if (*at != ' ' || at == start)
        return false;
    return at[-1] == ',' || (end - at > 2 && at[1] == ':' && at[2] == ' ') ||
           (at - start > 2 && at[-1] == ':' && at[-2] == ' ');
}

/* How far a value that may hold spaces goes at least, where a space follows it in the format. */
static const uint8_t *least_end(const struct log_variable *variable, const uint8_t *at, const uint8_t *end)
{
    struct bytes rest = bytes_between(at, end);
    if (variable->kind == LOG_VALUE_TIME)
        return at + time_size_at(rest);
    const uint8_t *protocol = variable->kind == LOG_VALUE_REQUEST ? memmem(at, rest.size, " HTTP/", 6) : NULL;
    return protocol ? protocol + 1 : at;
}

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

/* Most values are short too. */
ALWAYS_INLINE const uint8_t *find_near(const uint8_t *at, const uint8_t *end, uint8_t byte)
{
    for (int round = 0; round < 2 && end - at >= 8; round++, at += 8) {
        size_t size = bytes_before(at, byte);
        if (size < 8)
            return at + size;
    }
    return find_byte(bytes_between(at, end), byte);
}

/* Where the text after the variable next stands, or NULL. */
ALWAYS_INLINE const uint8_t *find_text_after(const struct log_format *format,
                                             const struct log_variable *variable, const uint8_t *start,
                                             const uint8_t *end)
{
    struct bytes after = variable->after;
    const uint8_t *at = after.data[0] == ' ' ? least_end(variable, start, end) : start;
    for (; (at = find_near(at, end, after.data[0])); at++) {
        if (!stands_at(after, at, end))
            continue;
        if (after.data[0] == '"' && !format->escapes_nothing && is_escaped(start, at))
            continue;
        if (variable->kind != LOG_VALUE_LIST || !continues_list(start, at, end))
            return at;
    }
    return NULL;
}

/* A variable with no text after it ends where the next one starts, or with that one, which is then empty. */
ALWAYS_INLINE const uint8_t *value_end(const struct log_format *format, const struct log_variable *variable,
                                       const uint8_t *start, const uint8_t *end)
{
    const struct log_variable *last = variable;
    while (last->stop)
        last++;
    const uint8_t *stop = last->after.size > 0 ? find_text_after(format, last, start, end) : end;
    const uint8_t *next =
        stop && variable->stop ? find_byte(bytes_between(start, stop), variable->stop) : NULL;
    return next ? next : stop;
}

/* The digits are counted up to the end of the line, which lets them be taken eight at a time. */
ALWAYS_INLINE bool is_number(struct bytes value, const uint8_t *line_end)
{
    const uint8_t *end = end_of(value), *at = skip_digits(value.data, line_end);
    if (at > value.data && at < end && *at == '.')
        at = skip_digits(at + 1, line_end);
    return at >= end || is_dash(value);
}

static struct bytes in_seconds(struct scanner *scanner, struct bytes value, size_t decimals)
{
    if (value.size == 0 || skip_digits(value.data, end_of(value)) != end_of(value))
        return value;
    size_t zeros = value.size > decimals ? 0 : decimals + 1 - value.size, digits = zeros + value.size;
    uint8_t *room = text_arena_reserve(&scanner->arena, digits + 1);
    if (!room)
        return (struct bytes){0};
    memset(room, '0', zeros);
    memcpy(room + zeros, value.data, value.size);
    memmove(room + digits - decimals + 1, room + digits - decimals, decimals);
    room[digits - decimals] = '.';
    return text_arena_commit(&scanner->arena, digits + 1);
}

static struct bytes decoded(struct scanner *scanner, const struct log_format *format,
                            const struct log_variable *variable, struct bytes value)
{
    if (is_dash(value) || (format->escapes_json && value.size == 0))
        return (struct bytes){0};
    if (variable->kind >= LOG_VALUE_MILLISECONDS)
        return in_seconds(scanner, value, variable->kind == LOG_VALUE_MILLISECONDS ? 3 : 6);
    if (variable->kind == LOG_VALUE_ARGUMENTS && !bytes_equal(variable->name, bytes_of("is_args")))
        bytes_take_prefix(&value, "?");
    if (format->escapes_nothing || !find_byte(value, '\\'))
        return value;
    return format->escapes_json ? decode_json_escapes(&scanner->arena, value)
                                : decode_log_escapes(&scanner->arena, value);
}

static void put_variable(struct scanner *scanner, const struct log_format *format,
                         const struct log_variable *variable, struct bytes value)
{
    struct key_target target = scanner->profile->variables[variable - format->variables];
    value = decoded(scanner, format, variable, value);
    if (!value.data)
        return;
    scanner_put(scanner, target, variable->name, value);
    if (variable->kind == LOG_VALUE_REQUEST)
        request_scan(scanner, value);
    else if (variable->kind == LOG_VALUE_URL)
        request_scan_url(scanner, value);
    else if (variable->kind == LOG_VALUE_TIME)
        scanner_offer_own_time(scanner, value);
    else if (variable->alias != KNOWN_END &&
             !bytes_equal(variable->name, bytes_of(known_field_names[variable->alias])))
        scanner_put_known(scanner, variable->alias,
                          variable->kind == LOG_VALUE_LIST ? take_until(&value, ',') : value);
}

/* A path and the arguments that follow it at once are a URL. */
static void put_url(struct scanner *scanner, const struct log_format *format, const struct log_variable *path,
                    const uint8_t *start, const uint8_t *end)
{
    const uint8_t *stop = value_end(format, path + 1, start, end);
    if (stop)
        scanner_put_known(scanner, KNOWN_URL, decoded(scanner, format, path, bytes_between(start, stop)));
}

static bool scan(struct scanner *scanner, struct bytes text)
{
    const struct log_format *format = scanner->profile->plan->log_format;
    if (!bytes_start_with(text, format->before))
        return false;
    const uint8_t *at = text.data + format->before.size, *end = end_of(text);
    const struct key_target *target = scanner->profile->variables;
    for (const struct log_variable *variable = format->variables;
         variable < format->variables + format->count; variable++) {
        const uint8_t *stop = value_end(format, variable, at, end);
        bool holds_number = variable->kind == LOG_VALUE_NUMBER || variable->kind >= LOG_VALUE_MILLISECONDS;
        if (!stop || (holds_number && !is_number(bytes_between(at, stop), end)))
            return false;
        if ((target++)->is_wanted || scanner->on_field)
            put_variable(scanner, format, variable, bytes_between(at, stop));
        if (variable->stop == '?' && scanner_wants(scanner, KNOWN_BIT(KNOWN_URL)))
            put_url(scanner, format, variable, at, end);
        at = stop + variable->after.size;
    }
    return at == end;
}

static bool detect(struct profile *profile, const struct sample *sample)
{
    (void)profile, (void)sample;
    return true;
}

const struct layout log_format_layout = {.name = "access",
                                         .misfit = "in the format that --log-format gives",
                                         .known_fields = ACCESS_FIELDS,
                                         .detect = detect,
                                         .scan = scan};
