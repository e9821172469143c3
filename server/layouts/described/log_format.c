/* Reads the variables of a log's format, gives Apache's the names of nginx's, and writes the text of a
 * description. Any thread. */
#include "server/layouts/described/log_format.h"

/* Of the variables that give one name, the first in this list counts. */
static const struct nginx_variable {
    const char *name, *type, *gives;
} nginx_variables[] = {
    {"remote_addr", "phrase", "client"},
    {"http_x_forwarded_for", "list", "client"},
    {"proxy_add_x_forwarded_for", "list", "client"},
    {"remote_user", "phrase", "user"},
    {"request_method", "phrase", "method"},
    {"server_protocol", "phrase", "protocol"},
    {"request", "request", "_request"},
    {"request_uri", "phrase", "url"},
    {"uri", "phrase", "path"},
    {"status", "number", NULL},
    {"body_bytes_sent", "number", "bytes"},
    {"bytes_sent", "number", "bytes"},
    {"request_length", "number", NULL},
    {"request_time", "number", NULL},
    {"http_referer", "phrase", "referer"},
    {"http_user_agent", "phrase", "agent"},
    {"http_host", "phrase", "host"},
    {"server_name", "phrase", "host"},
    {"time_iso8601", "time", "_time"},
    {"time_local", "time", "_time"},
    {"msec", "number", "_time"},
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

struct format_variable {
    struct bytes name;   /* nginx's; "is_args" stands for Apache's %q too */
    struct bytes before; /* the text since the variable before it */
    struct bytes form;   /* of a piece of a time, as for --time-format */
    const char *unit;    /* of Apache's request time, if that is not seconds */
    int rank;            /* among Apache's directives with this name, of which the highest counts */
    bool is_time_piece, is_fraction, has_clock, is_query;
};

/* The pieces of Apache's time, as a description's value and as a format. */
struct joined_time {
    struct buffer value, form;
    bool has_clock;
};

struct format_reader {
    struct bytes rest;
    struct buffer text; /* since the last variable */
    bool is_nginx, writes_dashes;
    size_t count;
    struct format_variable variables[LOG_FORMAT_MAX_VARIABLES];
    struct text_arena names;
    struct buffer line, rules; /* of the description */
    struct error *error;
};

static bool is_named(const struct format_variable *variable, const char *name)
{
    return bytes_equal(variable->name, bytes_of(name));
}

static bool is_path(const struct format_variable *variable)
{
    return is_named(variable, "uri") || is_named(variable, "request_uri");
}

static bool is_arguments(const struct format_variable *variable)
{
    return is_named(variable, "args") || is_named(variable, "query_string");
}

/* A path starts with a slash and a query with a question mark, so those need no text before them. */
static bool may_touch(const struct format_variable *last, const struct format_variable *next)
{
    if (is_named(last, "is_args"))
        return is_arguments(next) && !last->is_query;
    return !is_arguments(last) && (is_named(next, "is_args") || (is_path(next) && !is_path(last)) ||
                                   (last->is_time_piece && next->is_time_piece));
}

static bool add_variable(struct format_reader *reader, struct format_variable variable)
{
    struct format_variable *last = reader->count > 0 ? &reader->variables[reader->count - 1] : NULL;
    if (reader->count == LOG_FORMAT_MAX_VARIABLES)
        return error_set(reader->error, "--log-format can have at most %d variables",
                         LOG_FORMAT_MAX_VARIABLES);
    if (last && reader->text.size == 0 && !may_touch(last, &variable))
        return error_set(reader->error,
                         "--log-format has nothing between %s and %s, so they cannot be told apart",
                         excerpt_of(last->name).text, excerpt_of(variable.name).text);
    variable.name = text_arena_copy(&reader->names, variable.name);
    variable.before = text_arena_copy(&reader->names, buffer_bytes(&reader->text));
    buffer_truncate(&reader->text, 0);
    reader->variables[reader->count++] = variable;
    return true;
}

static bool take_nginx_variable(struct format_reader *reader)
{
    bool has_braces = bytes_take_prefix(&reader->rest, "{");
    struct bytes name = take_variable_name(&reader->rest);
    if (name.size == 0 || (has_braces && !bytes_take_prefix(&reader->rest, "}")))
        return error_set(reader->error, "--log-format has a $ with no variable's name after it");
    return add_variable(reader, (struct format_variable){.name = name});
}

static bool has_conversion(struct bytes format, const char *letters)
{
    for (size_t i = 0; i + 1 < format.size; i++)
        if (format.data[i] == '%' && byte_is_one_of(format.data[++i], letters))
            return true;
    return false;
}

/* Apache writes the brackets of a plain %t itself. Any other form is a piece of a time, or a whole one. */
static bool add_apache_time(struct format_reader *reader, struct bytes argument)
{
    if (!bytes_take_prefix(&argument, "begin:"))
        bytes_take_prefix(&argument, "end:");
    if (argument.size == 0)
        buffer_add_byte(&reader->text, '[');
    bool is_fraction = argument.size == strlen("msec_frac") && argument.data[4] == '_';
    bool is_added =
        add_variable(reader, (struct format_variable){.name = bytes_of("time_local"),
                                                      .form = is_fraction ? bytes_of("%f") : argument,
                                                      .is_time_piece = true,
                                                      .is_fraction = is_fraction,
                                                      .has_clock = !is_fraction &&
                                                                   (!find_byte(argument, '%') ||
                                                                    has_conversion(argument, "THIXRrcs"))});
    if (argument.size == 0)
        buffer_add_byte(&reader->text, ']');
    return is_added;
}

static const char *apache_name(uint8_t letter, struct bytes argument)
{
    if (letter == 'p' && bytes_equal(argument, bytes_of("remote")))
        return "remote_port";
    return letter == 'q' ? "is_args" : apache_names[letter];
}

/* The finer duration beats the coarser, the final status the first, and the client the connection's peer. */
static int apache_rank(uint8_t letter, struct bytes argument, const char *unit, bool is_final)
{
    if (unit)
        return strcmp(unit, "us") == 0 ? 3 : 2;
    return byte_is_one_of(letter, "ah") && bytes_equal(argument, bytes_of("c")) ? -1 : is_final;
}

static bool add_apache_variable(struct format_reader *reader, uint8_t letter, struct bytes argument,
                                bool is_final)
{
    if (letter == 't')
        return add_apache_time(reader, argument);
    bool takes_name = byte_is_one_of(letter, "ioCenx");
    if (takes_name && argument.size == 0)
        return error_set(reader->error, "--log-format needs a name in %%{NAME}%c", letter);
    struct buffer name = {0};
    buffer_add_text(&name, apache_name(letter, argument));
    for (size_t i = 0; takes_name && i < argument.size; i++)
        buffer_add_byte(&name, ascii_is_alnum(argument.data[i]) || argument.data[i] == '.'
                                   ? ascii_lower(argument.data[i])
                                   : '_');
    struct format_variable variable = {.name = buffer_bytes(&name), .is_query = letter == 'q'};
    if (letter == 'D' || (letter == 'T' && bytes_equal(argument, bytes_of("us"))))
        variable.unit = "us";
    if (letter == 'T' && bytes_equal(argument, bytes_of("ms")))
        variable.unit = "ms";
    variable.rank = apache_rank(letter, argument, variable.unit, is_final);
    bool is_added = name.failed ? error_no_memory(reader->error) : add_variable(reader, variable);
    buffer_fini(&name);
    return is_added;
}

/* A directive may have conditions on the status, and "<" or ">", as in "%!200,304{Referer}i" and "%>s". */
static bool take_apache_directive(struct format_reader *reader)
{
    struct bytes *rest = &reader->rest, written = *rest, argument = {0};
    if (bytes_take_prefix(rest, "%")) {
        buffer_add_byte(&reader->text, '%');
        return true;
    }
    bool is_final = false;
    while (bytes_take_one_of(rest, "<>!,0123456789{")) {
        is_final |= rest->data[-1] == '>';
        argument = rest->data[-1] == '{' ? take_until(rest, '}') : argument;
    }
    uint8_t letter = rest->size > 0 ? rest->data[0] : 0;
    if (letter >= LENGTH_OF(apache_names) || !apache_names[letter])
        return error_set(reader->error, "--log-format has an unknown directive at '%%%s'",
                         excerpt_of(bytes_first(written, written.size - rest->size + 1)).text);
    *rest = bytes_after(*rest, 1);
    return add_apache_variable(reader, letter, argument, is_final);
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
    while (reader->rest.size > 0) {
        uint8_t byte = take_first(&reader->rest, 1).data[0];
        if (byte == '\n')
            return error_set(reader->error,
                             "--log-format describes one line, so it cannot hold a line break");
        if (byte != (reader->is_nginx ? '$' : '%'))
            buffer_add_byte(&reader->text, byte);
        else if (!(reader->is_nginx ? take_nginx_variable(reader) : take_apache_directive(reader)))
            return false;
    }
    return reader->count > 0 ||
           error_set(reader->error,
                     "--log-format has no variable: give nginx's, such as $status, or Apache's, "
                     "such as %%>s, in single quotes so that the shell leaves them alone");
}

static void write_literal(struct buffer *out, struct bytes text)
{
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] == '$')
            buffer_add_text(out, "$$");
        else
            buffer_printf(out, "\\x%02x", text.data[i]);
    }
}

static const char *usual_type_of(const struct format_variable *variable)
{
    for (size_t i = 0; i < LENGTH_OF(nginx_variables); i++)
        if (is_named(variable, nginx_variables[i].name))
            return nginx_variables[i].type;
    return bytes_start_with(variable->name, bytes_of("upstream_")) ? "list" : "phrase";
}

static bool is_address_before_port(const struct format_variable *variable, const struct format_variable *next)
{
    return (is_named(variable, "remote_addr") || is_named(variable, "server_addr")) &&
           (is_named(next, "remote_port") || is_named(next, "server_port")) &&
           bytes_equal(next->before, bytes_of(":"));
}

/* A phrase would end at the first colon of an IPv6 address, and at the first space of a value such as the
 * user's name in `$remote_user [$time_local]`. */
static const char *type_of(const struct format_reader *reader, const struct format_variable *variable)
{
    bool is_last = variable + 1 == reader->variables + reader->count;
    if (!is_last && is_address_before_port(variable, variable + 1))
        return "word";
    if (variable > reader->variables && is_address_before_port(variable - 1, variable))
        return "number";
    const char *type = usual_type_of(variable);
    struct bytes after = is_last ? buffer_bytes(&reader->text) : variable[1].before;
    bool may_hold_spaces = strcmp(type, "phrase") == 0 && !is_named(variable, "remote_addr");
    return may_hold_spaces && after.size > 1 && after.data[0] == ' ' ? "text" : type;
}

#define NAME_OF(variable) (int)(variable)->name.size, (const char *)(variable)->name.data

/* Variables that touch are one value, which rules take apart from its end: [host] [path] [?query]. nginx
 * writes a dash for arguments that are absent. */
static void write_joined(struct format_reader *reader, const struct format_variable *first,
                         const struct format_variable *end)
{
    size_t id = (size_t)(first - reader->variables), count = (size_t)(end - first);
    const struct format_variable *last = end - 1;
    bool ends_in_dash = is_arguments(last) && reader->writes_dashes;
    buffer_printf(&reader->line, "${_joined%zu:phrase}", id);
    if (is_arguments(last) || is_named(last, "is_args")) {
        struct bytes name = is_arguments(last) ? last->name : bytes_of("args");
        buffer_printf(&reader->rules, "split _joined%zu ${_front%zu:text}?${%.*s:text}\n", id, id,
                      (int)name.size, (const char *)name.data);
        count -= 1 + is_arguments(last);
    }
    buffer_printf(&reader->rules, "split _joined%zu ${_front%zu:text}%s\n", id, id,
                  ends_in_dash ? "$(-$)" : "");
    if (count > 1)
        buffer_printf(&reader->rules, "split _front%zu ${%.*s:phrase}$(${%.*s:path}$)\n", id, NAME_OF(first),
                      NAME_OF(first + 1));
    else if (count == 1)
        buffer_printf(&reader->rules, "set %.*s $_front%zu\n", NAME_OF(first), id);
}

/* The pieces of a time that only punctuation parts are one value. Tells where they end. */
static const struct format_variable *write_time(struct format_reader *reader,
                                                const struct format_variable *first, struct joined_time *time)
{
    const struct format_variable *end = first + 1;
    bool adds = time->value.size == 0 || !time->has_clock || !first->has_clock,
         piece_has_clock = first->has_clock;
    for (; end < reader->variables + reader->count && end->is_time_piece && end->before.size <= 1 &&
           (end->before.size == 0 || byte_is_one_of(end->before.data[0], " \t.,:T")) &&
           !(piece_has_clock && end->has_clock);
         end++)
        piece_has_clock |= end->has_clock;
    size_t id = (size_t)(first - reader->variables);
    buffer_printf(&reader->line, "${_time%zu:time}", id);
    struct bytes joint = bytes_of(time->value.size == 0 ? "" : first->is_fraction ? "." : " ");
    for (const struct format_variable *piece = first; adds && piece < end; piece++) {
        buffer_add(&time->form, piece == first ? joint : piece->before);
        buffer_add(&time->form, piece->form);
    }
    if (adds)
        buffer_printf(&time->value, "%s$_time%zu", (const char *)joint.data, id);
    time->has_clock |= piece_has_clock;
    return end;
}

/* Only a date of numbers that does not start with its whole year needs its format to be read. */
static void write_time_rules(struct format_reader *reader, struct joined_time *time)
{
    struct bytes form = buffer_bytes(&time->form);
    if (time->value.size > 0)
        buffer_printf(&reader->rules, "set time_local %s\n", buffer_text(&time->value));
    if (has_conversion(form, "Dy") ||
        (has_conversion(form, "m") && !bytes_start_with(form, bytes_of("%Y")))) {
        buffer_add_text(&reader->rules, "time-format ");
        write_literal(&reader->rules, form);
        buffer_add_byte(&reader->rules, '\n');
    }
    reader->rules.failed |= time->value.failed || time->form.failed;
}

static bool is_outranked(const struct format_reader *reader, const struct format_variable *variable)
{
    for (size_t i = 0; i < reader->count; i++)
        if (reader->variables[i].rank > variable->rank &&
            bytes_equal(reader->variables[i].name, variable->name))
            return true;
    return false;
}

static void write_variable(struct format_reader *reader, const struct format_variable *variable)
{
    size_t id = (size_t)(variable - reader->variables);
    if (is_outranked(reader, variable)) {
        buffer_printf(&reader->line, "${:%s}", type_of(reader, variable));
    } else if (variable->unit) {
        buffer_printf(&reader->line, "${_took%zu:number}", id);
        buffer_printf(&reader->rules, "unit %s _took%zu\nseconds request_time $_took%zu\n", variable->unit,
                      id, id);
    } else {
        buffer_printf(&reader->line, "${%.*s:%s}", NAME_OF(variable), type_of(reader, variable));
    }
}

static void write_line(struct format_reader *reader)
{
    struct joined_time time = {0};
    for (const struct format_variable *at = reader->variables, *end = at + reader->count, *next; at < end;
         at = next) {
        write_literal(&reader->line, at->before);
        for (next = at + 1; next < end && next->before.size == 0;)
            next++;
        if (at->is_time_piece)
            next = write_time(reader, at, &time);
        else if (next > at + 1 || at->is_query)
            write_joined(reader, at, next);
        else
            write_variable(reader, at);
    }
    write_literal(&reader->line, buffer_bytes(&reader->text));
    write_time_rules(reader, &time);
    buffer_fini(&time.value);
    buffer_fini(&time.form);
}

static bool has_variable(const struct format_reader *reader, const char *name)
{
    for (size_t i = 0; i < reader->count; i++)
        if (is_named(&reader->variables[i], name))
            return true;
    return false;
}

/* A path and its arguments make a URL. */
static void write_access_names(struct format_reader *reader)
{
    for (size_t i = 0; i < LENGTH_OF(nginx_variables); i++)
        if (nginx_variables[i].gives && has_variable(reader, nginx_variables[i].name))
            buffer_printf(&reader->rules, "set %s $%s\n", nginx_variables[i].gives, nginx_variables[i].name);
    if (has_variable(reader, "uri") && has_variable(reader, "is_args"))
        buffer_printf(&reader->rules, "set url $uri?$%s\nset url $uri\n",
                      has_variable(reader, "query_string") ? "query_string" : "args");
}

static struct description *describe(struct format_reader *reader, struct bytes escape)
{
    bool is_json = bytes_equal(escape, bytes_of("json")), is_raw = bytes_equal(escape, bytes_of("none"));
    reader->writes_dashes = !is_json && !is_raw;
    buffer_printf(&reader->line, "spaces exact\nescapes %s\nmissing - %s\nline ",
                  is_json  ? "json"
                  : is_raw ? "none"
                           : "web",
                  is_json ? "\"\"" : "");
    write_line(reader);
    write_access_names(reader);
    buffer_add_byte(&reader->line, '\n');
    buffer_add(&reader->line, buffer_bytes(&reader->rules));
    if (reader->line.failed || reader->rules.failed || reader->text.failed || reader->names.failed) {
        (void)error_no_memory(reader->error);
        return NULL;
    }
    struct error cause;
    struct description *description =
        description_new(bytes_of("access"), buffer_bytes(&reader->line), &(size_t){0}, &cause);
    if (!description) {
        error_write(reader->error, "--log-format: %s", cause.text);
        return NULL;
    }
    description->misfit = "in the format that --log-format gives";
    description->keeps_origins = true;
    return description;
}

struct description *log_format_describe(struct bytes text, struct error *error)
{
    struct buffer bare = {0};
    struct bytes escape = log_directive_unquote(text, &bare);
    struct format_reader reader = {
        .rest = buffer_bytes(&bare), .is_nginx = is_nginx_format(buffer_bytes(&bare)), .error = error};
    bool is_read = bare.failed ? error_no_memory(error) : read_variables(&reader);
    struct description *description = is_read ? describe(&reader, escape) : NULL;
    buffer_fini(&bare);
    buffer_fini(&reader.text);
    buffer_fini(&reader.line);
    buffer_fini(&reader.rules);
    text_arena_fini(&reader.names);
    return description;
}
