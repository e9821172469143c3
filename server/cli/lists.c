/* Reads lists of patterns, of values, of paths and of daemons. Runs on the main thread. */
#include "server/cli/lists.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proto/base/ascii.h"
#include "proto/query/query_lists.h"
#include "server/cli/printer.h"
#include "server/client/servers.h"
#include "server/expression/list_file.h"
#include "server/layouts/syntax/words.h"
#include "server/system/whole_file.h"

/* The allocator's rounding, and its place in a list that doubles. */
#define PATH_OVERHEAD_BYTES 64

/* A mark starts a later line where files were joined with cat. */
static struct bytes without_mark_and_returns(struct bytes line)
{
    (void)bytes_take_prefix(&line, UTF8_MARK);
    while (line.size && line.data[line.size - 1] == '\r')
        line.size--;
    return line;
}

/* Describes an invisible character at an end of the pattern, or is NULL. It may be meant, as grep takes it,
 * but a slip would make the count too low. */
static const char *doubt_about(struct bytes line)
{
    if (line.data[0] == 0 || line.data[line.size - 1] == 0)
        return "starts or ends in a NUL; if the file is UTF-16 or UTF-32, save it as UTF-8";
    if (ascii_is_blank(line.data[line.size - 1]))
        return "ends in white space, which must match too";
    return NULL;
}

static bool add_pattern(struct query *query, struct bytes line, struct error *error)
{
    if (memchr(line.data, '\r', line.size))
        return error_set(error, "a carriage return inside the line; end lines with LF or CRLF, "
                                "and write \\r to match one");
    return query_add_pattern(query, line, error);
}

bool lists_add_patterns(struct query *query, const char *path, struct error *error)
{
    struct buffer content = {0};
    bool good = whole_file_read_text(path, PATTERN_FILE_MAX_BYTES, &content, error);
    bool found_any = false;
    const char *doubt = NULL; /* only the first is told */
    struct bytes rest = buffer_bytes(&content);
    for (size_t number = 1; good && rest.size; number++) {
        struct bytes line = without_mark_and_returns(take_until(&rest, '\n'));
        if (after_blanks(line).size == 0)
            continue;
        struct error cause;
        found_any = true;
        good = add_pattern(query, line, &cause) ||
               error_set(error, "%s:%zu: %s", whole_file_name(path).text, number, cause.text);
        if (good && !doubt && (doubt = doubt_about(line)))
            printer_warn("%s:%zu: the pattern '%s' %s", whole_file_name(path).text, number,
                         excerpt_of(line).text, doubt);
    }
    buffer_fini(&content);
    return good && (found_any || error_set(error, "%s: holds no pattern", whole_file_name(path).text));
}

static bool add_values(struct query *query, struct bytes name, struct reservation *memory,
                       struct error *error)
{
    const char *path = (const char *)name.data;
    struct buffer content = {0};
    bool good = whole_file_read_text(path, QUERY_MAX_LIST_BYTES, &content, error) &&
                (reservation_add(memory, content.size) || error_no_memory(error)) &&
                query_add_list(query, name, buffer_bytes(&content), error);
    if (good && list_is_empty(buffer_bytes(&content)))
        printer_warn("%s: the list is empty, so nothing is in it", whole_file_name(path).text);
    buffer_fini(&content);
    return good;
}

bool lists_add_values(struct query *query, struct string_list *paths, struct reservation *memory,
                      struct error *error)
{
    FOR_EACH_EXPRESSION (expression, query) {
        FOR_EACH_TERM (term, expression) {
            if (term->kind != TERM_LIST_FILE || query_find_list(query, term->text).data)
                continue;
            if (!add_values(query, term->text, memory, error))
                return expression_blame(expression, term, error);
            if (!string_list_add(paths, term->text))
                return error_no_memory(error);
        }
    }
    return true;
}

bool lists_add_paths(struct query *query, const char *path, struct reservation *memory, struct error *error)
{
    struct buffer content = {0};
    bool good = whole_file_read(path, PATH_LIST_MAX_BYTES, &content, error);
    for (struct bytes rest = buffer_bytes(&content); good && rest.size;) {
        struct bytes entry = take_until(&rest, 0);
        good = entry.size == 0 ||
               (reservation_add(memory, entry.size + PATH_OVERHEAD_BYTES) &&
                string_list_add(&query->paths, entry)) ||
               error_no_memory(error);
    }
    buffer_fini(&content);
    return good;
}

/* Without its comment, and the white space around it. */
static struct bytes address_in(struct bytes line)
{
    size_t size = 0;
    while (size < line.size && !(line.data[size] == '#' && (size == 0 || isspace(line.data[size - 1]))))
        size++;
    line.size = size;
    while (line.size && isspace(line.data[line.size - 1]))
        line.size--;
    while (line.size && isspace(line.data[0]))
        line = bytes_after(line, 1);
    return line;
}

bool lists_add_servers(struct string_list *addresses, const char *path, struct error *error)
{
    struct buffer content = {0};
    size_t before = addresses->count, number = 1;
    bool good = whole_file_read_text(path, SERVER_LIST_MAX_BYTES, &content, error);
    for (struct bytes rest = buffer_bytes(&content); good && rest.size; number++) {
        struct bytes address = address_in(take_until(&rest, '\n'));
        struct error cause;
        good = address.size == 0 || servers_add(addresses, address, &cause) ||
               error_set(error, "%s:%zu: %s", whole_file_name(path).text, number, cause.text);
    }
    buffer_fini(&content);
    return good && (addresses->count > before ||
                    error_set(error, "%s: holds no address", whole_file_name(path).text));
}

bool lists_check_readable(const char *path, struct error *error)
{
    if (strcmp(path, "-") == 0)
        return true;
    struct stat status;
    bool allowed = stat(path, &status) == 0 && faccessat(AT_FDCWD, path, R_OK, AT_EACCESS) == 0;
    if (allowed && !S_ISDIR(status.st_mode))
        return true;
    const char *cause = strerror(allowed ? EISDIR : errno);
    return error_set(error, "%s: %s", whole_file_name(path).text, cause);
}
