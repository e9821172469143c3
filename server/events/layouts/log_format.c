/* Reads the variables of a log's format, and gives Apache's the names of nginx's. Any thread. */
#include "server/events/layouts/log_format.h"

#include <stdlib.h>

#include "server/events/layouts/log_directive.h"
#include "server/events/layouts/request.h"

static const struct {
    const char *name;
    enum known_field alias;
    enum log_value_kind kind;
    uint8_t first_byte; /* with which every value starts, or 0 */
} nginx_variables[] = {
    {"remote_addr", KNOWN_CLIENT, LOG_VALUE_TEXT, 0},
    {"http_x_forwarded_for", KNOWN_CLIENT, LOG_VALUE_LIST, 0},
    {"proxy_add_x_forwarded_for", KNOWN_CLIENT, LOG_VALUE_LIST, 0},
    {"remote_user", KNOWN_USER, LOG_VALUE_TEXT, 0},
    {"request", KNOWN_END, LOG_VALUE_REQUEST, 0},
    {"request_method", KNOWN_METHOD, LOG_VALUE_TEXT, 0},
    {"request_uri", KNOWN_END, LOG_VALUE_URL, '/'},
    {"uri", KNOWN_PATH, LOG_VALUE_TEXT, '/'},
    {"is_args", KNOWN_END, LOG_VALUE_ARGUMENTS, '?'},
    {"server_protocol", KNOWN_PROTOCOL, LOG_VALUE_TEXT, 0},
    {"status", KNOWN_STATUS, LOG_VALUE_NUMBER, 0},
    {"body_bytes_sent", KNOWN_BYTES, LOG_VALUE_NUMBER, 0},
    {"bytes_sent", KNOWN_BYTES, LOG_VALUE_NUMBER, 0},
    {"request_length", KNOWN_END, LOG_VALUE_NUMBER, 0},
    {"request_time", KNOWN_END, LOG_VALUE_NUMBER, 0},
    {"http_referer", KNOWN_REFERER, LOG_VALUE_TEXT, 0},
    {"http_user_agent", KNOWN_AGENT, LOG_VALUE_TEXT, 0},
    {"host", KNOWN_HOST, LOG_VALUE_TEXT, 0},
    {"http_host", KNOWN_HOST, LOG_VALUE_TEXT, 0},
    {"server_name", KNOWN_HOST, LOG_VALUE_TEXT, 0},
    {"time_local", KNOWN_END, LOG_VALUE_TIME, 0},
    {"time_iso8601", KNOWN_END, LOG_VALUE_TIME, 0},
    {"msec", KNOWN_END, LOG_VALUE_TIME, 0},
};

/* By the directive's letter. Those that take a name in braces give the start of the variable's. */
static const char *const apache_names[128] = {
    ['a'] = "remote_addr",
    ['h'] = "remote_addr",
    ['A'] = "server_addr",
    ['B'] = "body_bytes_sent",
    ['b'] = "body_bytes_sent",
    ['D'] = "request_time",
    ['T'] = "request_time",
    ['f'] = "request_filename",
    ['H'] = "server_protocol",
    ['I'] = "request_length",
    ['O'] = "bytes_sent",
    ['S'] = "bytes_transferred",
    ['k'] = "connection_requests",
    ['l'] = "remote_ident",
    ['L'] = "request_id",
    ['m'] = "request_method",
    ['p'] = "server_port",
    ['P'] = "pid",
    ['q'] = "args",
    ['r'] = "request",
    ['R'] = "handler",
    ['s'] = "status",
    ['t'] = "time_local",
    ['u'] = "remote_user",
    ['U'] = "uri",
    ['v'] = "server_name",
    ['V'] = "host",
    ['X'] = "connection_status",
    ['i'] = "http_",
    ['o'] = "sent_http_",
    ['C'] = "cookie_",
    ['e'] = "",
    ['n'] = "",
    ['x'] = "",
};

struct format_reader {
    struct log_format *format;
    struct bytes rest;
    struct buffer text; /* since the last variable */
    struct error *error;
};

static void end_text(struct format_reader *reader)
{
    struct log_format *format = reader->format;
    struct bytes text = text_arena_copy(&format->text, buffer_bytes(&reader->text));
    *(format->count > 0 ? &format->variables[format->count - 1].after : &format->before) = text;
    buffer_truncate(&reader->text, 0);
}

static uint8_t describe(struct log_variable *variable)
{
    for (size_t i = 0; i < LENGTH_OF(nginx_variables); i++) {
        if (!bytes_equal(variable->name, bytes_of(nginx_variables[i].name)))
            continue;
        variable->alias = nginx_variables[i].alias;
        variable->kind = nginx_variables[i].kind;
        return nginx_variables[i].first_byte;
    }
    if (bytes_start_with(variable->name, bytes_of("upstream_")))
        variable->kind = LOG_VALUE_LIST;
    return 0;
}

static bool is_named(const struct log_variable *variable, const char *name)
{
    return bytes_equal(variable->name, bytes_of(name));
}

/* "$is_args$args" is Apache's %q: one value, with its question mark. NULL on failure. */
static struct log_variable *add_variable(struct format_reader *reader, struct bytes name)
{
    struct log_format *format = reader->format;
    struct log_variable *last =
        format->count > 0 && reader->text.size == 0 ? &format->variables[format->count - 1] : NULL;
    struct log_variable variable = {.name = text_arena_copy(&format->text, name), .alias = KNOWN_END};
    uint8_t first_byte = describe(&variable);
    if (last && is_named(last, "is_args") &&
        (is_named(&variable, "args") || is_named(&variable, "query_string"))) {
        last->name = variable.name;
        return last;
    }
    if (format->count == LOG_FORMAT_MAX_VARIABLES) {
        error_write(reader->error, "--log-format can have at most %d variables", LOG_FORMAT_MAX_VARIABLES);
        return NULL;
    }
    if (last && !first_byte) {
        error_write(reader->error, "--log-format has nothing between %s and %s, so they cannot be told apart",
                    excerpt_of(last->name).text, excerpt_of(name).text);
        return NULL;
    }
    if (last)
        last->stop = first_byte;
    end_text(reader);
    format->variables[format->count] = variable;
    return &format->variables[format->count++];
}

static bool take_nginx_variable(struct format_reader *reader)
{
    bool has_braces = bytes_take_prefix(&reader->rest, "{");
    size_t size = 0;
    while (size < reader->rest.size &&
           (ascii_is_alnum(reader->rest.data[size]) || reader->rest.data[size] == '_'))
        size++;
    struct bytes name = bytes_first(reader->rest, size);
    reader->rest = bytes_after(reader->rest, size);
    if (size == 0 || (has_braces && !bytes_take_prefix(&reader->rest, "}")))
        return error_set(reader->error, "--log-format has a $ with no variable's name after it");
    return add_variable(reader, name) != NULL;
}

static struct log_variable *add_named_variable(struct format_reader *reader, const char *start,
                                               struct bytes name)
{
    struct buffer whole = {0};
    buffer_add_text(&whole, start);
    for (size_t i = 0; i < name.size; i++)
        buffer_add_byte(&whole, name.data[i] == '-' ? '_' : ascii_lower(name.data[i]));
    reader->format->text.failed |= whole.failed;
    struct log_variable *variable = add_variable(reader, buffer_bytes(&whole));
    buffer_fini(&whole);
    return variable;
}

/* Apache writes the brackets of a plain %t itself. */
static bool add_apache_time(struct format_reader *reader, struct bytes argument)
{
    if (!bytes_take_prefix(&argument, "begin:"))
        bytes_take_prefix(&argument, "end:");
    if (argument.size == 0)
        buffer_add_byte(&reader->text, '[');
    bool is_fraction = argument.size == strlen("msec_frac") && argument.data[4] == '_';
    struct log_variable *variable =
        add_variable(reader, bytes_of(is_fraction ? "time_fraction" : "time_local"));
    if (argument.size == 0)
        buffer_add_byte(&reader->text, ']');
    return variable != NULL;
}

static bool add_apache_variable(struct format_reader *reader, uint8_t letter, struct bytes argument)
{
    if (letter == 't')
        return add_apache_time(reader, argument);
    bool takes_name = byte_is_one_of(letter, "ioCenx");
    if (takes_name && argument.size == 0)
        return error_set(reader->error, "--log-format needs a name in %%{NAME}%c", letter);
    struct log_variable *variable = add_named_variable(
        reader, letter == 'q' ? "is_args" : apache_names[letter], takes_name ? argument : bytes_of(""));
    if (!variable)
        return false;
    if (letter == 'q')
        variable->name = bytes_of(apache_names[letter]);
    if (letter == 'D' || (letter == 'T' && bytes_equal(argument, bytes_of("us"))))
        variable->kind = LOG_VALUE_MICROSECONDS;
    if (letter == 'T' && bytes_equal(argument, bytes_of("ms")))
        variable->kind = LOG_VALUE_MILLISECONDS;
    return true;
}

/* A directive may have conditions on the status, and "<" or ">", as in "%!200,304{Referer}i" and "%>s". */
static bool take_apache_directive(struct format_reader *reader)
{
    struct bytes *rest = &reader->rest, written = *rest, argument = {0};
    if (bytes_take_prefix(rest, "%")) {
        buffer_add_byte(&reader->text, '%');
        return true;
    }
    while (rest->size > 0 && byte_is_one_of(rest->data[0], "<>!,0123456789{")) {
        bool opens = rest->data[0] == '{';
        *rest = bytes_after(*rest, 1);
        argument = opens ? take_until(rest, '}') : argument;
    }
    uint8_t letter = rest->size > 0 ? rest->data[0] : 0;
    if (letter >= LENGTH_OF(apache_names) || !apache_names[letter])
        return error_set(reader->error, "--log-format has an unknown directive at '%%%s'",
                         excerpt_of(bytes_first(written, written.size - rest->size + 1)).text);
    *rest = bytes_after(*rest, 1);
    return add_apache_variable(reader, letter, argument);
}

static bool is_nginx_format(struct bytes text)
{
    for (size_t i = 0; i + 1 < text.size; i++)
        if (text.data[i] == '$' && (ascii_is_letter(text.data[i + 1]) || text.data[i + 1] == '{'))
            return true;
    return false;
}

static bool read_variables(struct format_reader *reader)
{
    bool is_nginx = is_nginx_format(reader->rest);
    while (reader->rest.size > 0) {
        uint8_t byte = reader->rest.data[0];
        reader->rest = bytes_after(reader->rest, 1);
        if (byte == '\n')
            return error_set(reader->error,
                             "--log-format describes one line, so it cannot hold a line break");
        if (byte != (is_nginx ? '$' : '%'))
            buffer_add_byte(&reader->text, byte);
        else if (!(is_nginx ? take_nginx_variable(reader) : take_apache_directive(reader)))
            return false;
    }
    end_text(reader);
    return reader->format->count > 0 ||
           error_set(reader->error,
                     "--log-format has no variable: give nginx's, such as $status, or Apache's, "
                     "such as %%>s, in single quotes so that the shell leaves them alone");
}

/* The client is the connection's address where the format has that too, and the bytes are the body's. */
static void choose_aliases(struct log_format *format)
{
    bool has_address = log_format_declares(format, bytes_of("remote_addr"));
    bool has_body_bytes = log_format_declares(format, bytes_of("body_bytes_sent"));
    bool has_host = log_format_declares(format, bytes_of("host"));
    for (size_t i = 0; i < format->count; i++) {
        struct log_variable *variable = &format->variables[i];
        if ((has_address && variable->kind == LOG_VALUE_LIST) ||
            (has_body_bytes && is_named(variable, "bytes_sent")) ||
            (has_host && variable->alias == KNOWN_HOST && !is_named(variable, "host")))
            variable->alias = KNOWN_END;
        bool makes_url = variable->kind == LOG_VALUE_URL || variable->stop == '?';
        format->known_fields |= variable->alias != KNOWN_END ? KNOWN_BIT(variable->alias) : 0;
        format->known_fields |= variable->kind == LOG_VALUE_REQUEST ? REQUEST_FIELDS
                                : makes_url                         ? URL_FIELDS
                                                                    : 0;
    }
}

struct log_format *log_format_new(struct bytes text, struct error *error)
{
    struct log_format *format = calloc(1, sizeof *format);
    struct buffer bare = {0};
    struct bytes escape = log_directive_unquote(text, &bare);
    struct format_reader reader = {.format = format, .rest = buffer_bytes(&bare), .error = error};
    bool is_read = format && !bare.failed && read_variables(&reader);
    if (!format || bare.failed || reader.text.failed || format->text.failed)
        is_read = error_no_memory(error);
    buffer_fini(&reader.text);
    buffer_fini(&bare);
    if (!is_read) {
        log_format_free(format);
        return NULL;
    }
    format->escapes_json = bytes_equal(escape, bytes_of("json"));
    format->escapes_nothing = bytes_equal(escape, bytes_of("none"));
    choose_aliases(format);
    return format;
}

void log_format_free(struct log_format *format)
{
    if (format)
        text_arena_fini(&format->text);
    free(format);
}

static bool is_wanted_by_alias(const struct profile *profile, const struct log_variable *variable)
{
    if (variable->kind == LOG_VALUE_REQUEST || variable->kind == LOG_VALUE_URL)
        return profile->wanted_known & REQUEST_FIELDS;
    if (variable->kind == LOG_VALUE_TIME)
        return profile->wants_own_time;
    return variable->alias != KNOWN_END && (profile->wanted_known & KNOWN_BIT(variable->alias));
}

void log_format_bind(const struct log_format *format, struct profile *profile)
{
    for (size_t i = 0; i < format->count; i++) {
        profile->variables[i] = keys_find(&profile->keys, format->variables[i].name);
        profile->variables[i].is_wanted |= is_wanted_by_alias(profile, &format->variables[i]);
    }
}

bool log_format_declares(const struct log_format *format, struct bytes field)
{
    for (size_t i = 0; i < format->count; i++)
        if (bytes_equal(format->variables[i].name, field))
            return true;
    return is_known_field(field, format->known_fields);
}

bool log_format_works_out(const struct log_format *format, struct bytes field)
{
    for (size_t i = 0; i < format->count; i++)
        if (format->variables[i].kind >= LOG_VALUE_MILLISECONDS &&
            bytes_equal(format->variables[i].name, field))
            return true;
    return false;
}
