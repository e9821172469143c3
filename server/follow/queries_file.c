/* Reads and checks the standing queries. Runs on the main thread. */
#include "server/follow/queries_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "proto/base/ascii.h"
#include "proto/base/text.h"
#include "server/input/rotated_name.h"
#include "server/system/whole_file.h"

#define MAX_FILE_BYTES (16 * MIB)
#define GLOB_CHARACTERS "*?["

bool standing_path_is_glob(const char *path)
{
    return strpbrk(base_name_of(path), GLOB_CHARACTERS) != NULL;
}

static bool check_measures(const struct schema *schema, struct error *error)
{
    for (size_t i = 0; i < schema->measure_count; i++) {
        if (schema_adds_up(schema, i))
            continue;
        struct buffer option = {0};
        measure_add_option(&option, &schema->measures[i]);
        error_write(error, "%s cannot be a counter, since its parts do not add up; %s",
                    excerpt_of(buffer_bytes(&option)).text,
                    schema->measures[i].kind == MEASURE_FORMULA
                        ? "count(), count_if() and sum() can, and Prometheus can divide them"
                        : "counts and --sum can");
        buffer_fini(&option);
        return false;
    }
    return true;
}

static bool check_options(const struct query *query, struct error *error)
{
    static const char of_time[] = "Prometheus gives the counter its times", of_form[] = "it has no result";
    const struct event_options *events = &query->events;
    const struct {
        bool is_given;
        const char *option, *reason;
    } refused[] = {
        {events->every != NULL, "--every", of_time},
        {events->since != NULL, "--since", of_time},
        {events->until != NULL, "--until", of_time},
        {events->sorted != NULL, "--sorted", of_time},
        {query->times.has_moving_times, "time such as \"today\"", "what was counted cannot be taken back"},
        {events->top > 0, "--top", "a series must stay, and --max-series limits their number"},
        {query_has_role(query, ROLE_HAVING), "--having",
         "a series must stay; Prometheus can choose among them"},
        {query_has_role(query, ROLE_FAIL_IF), "--fail-if", "it never ends; write an alert for Prometheus"},
        {events->sort != NULL, "--sort", of_form},
        {events->examples.show > 0, "--show", of_form},
        {query_lists_events(query), "--first, --last or --tail", of_form},
        {events->has_facets, "--facets", of_form},
        {query_has_role(query, ROLE_EXPLAIN), "--explain", of_form},
        {events->lists_fields, "--fields", of_form},
        {query->is_mergeable, "--mergeable", of_form},
        {query->format != FORMAT_UNSET, "--format", of_form},
        {query->shard.count > 0, "--shard", "it follows whole files"},
        {query->timeout_ms > 0, "--timeout", "it never ends"},
    };
    for (size_t i = 0; i < LENGTH_OF(refused); i++) {
        if (refused[i].is_given)
            return error_set(error, "a standing query takes no %s: %s", refused[i].option, refused[i].reason);
    }
    return true;
}

/* A path that is missing or unreadable may be put right while the daemon runs. */
static bool check_path(const char *path, const struct roots *roots, struct error *error)
{
    if (!roots_check_local(roots, path, "a standing query", error))
        return false;
    if (strcspn(path, GLOB_CHARACTERS) < (size_t)(base_name_of(path) - path))
        return error_set(error, "%s has a wildcard before its last part; name a directory, and use --include",
                         excerpt_of(bytes_of(path)).text);
    struct outcome outcome = {0};
    (void)place_status(&(struct place){.path = path}, roots, &(struct object_status){0}, &outcome);
    return outcome.error_number != ROOTS_OUTSIDE ||
           error_set(error, "%s is %s", excerpt_of(bytes_of(path)).text, outcome.detail);
}

static bool check_query(struct standing_query *standing, const struct roots *roots, struct error *error)
{
    const struct query *query = &standing->query;
    if (!schema_init(&standing->schema, query, NULL, error) || !check_measures(&standing->schema, error) ||
        !check_options(query, error))
        return false;
    if (query->paths.count == 0)
        return error_set(error, "name at least one path; '.' is the whole of the first root");
    for (size_t i = 0; i < query->paths.count; i++) {
        if (!check_path(string_list_text(&query->paths, i), roots, error))
            return false;
    }
    return true;
}

static uint8_t take_byte(struct bytes *text)
{
    uint8_t byte = text->data[0];
    *text = bytes_after(*text, 1);
    return byte;
}

static bool take_quoted(struct bytes *text, uint8_t quote, struct buffer *word, struct error *error)
{
    while (text->size > 0) {
        uint8_t byte = take_byte(text);
        if (byte == quote)
            return true;
        if (quote == '"' && byte == '\\' && text->size > 0 && byte_is_one_of(text->data[0], "\"\\$`"))
            byte = take_byte(text);
        buffer_add_byte(word, byte);
    }
    return error_set(error, "the quote %c is not closed", quote);
}

static bool take_word(struct bytes *text, struct buffer *word, struct error *error)
{
    if (bytes_start_with(*text, bytes_of("\u201C")) || bytes_start_with(*text, bytes_of("\u2018")))
        return error_set(error, "a word starts with a curly quote; use ' or \"");
    while (text->size > 0 && !ascii_is_blank(text->data[0])) {
        uint8_t byte = take_byte(text);
        if (byte == '\\' && text->size == 0)
            return error_set(error, "it ends in a backslash, but a query must stay on one line");
        if (!byte_is_one_of(byte, "'\""))
            buffer_add_byte(word, byte == '\\' ? take_byte(text) : byte);
        else if (!take_quoted(text, byte, word, error))
            return false;
    }
    return true;
}

/* As a shell does, with quotes, backslashes and comments, but it expands nothing. */
static bool split_words(struct bytes line, struct string_list *words, struct error *error)
{
    struct buffer word = {0};
    bool is_good = true;
    while (is_good && (line = after_blanks(line)).size > 0 && line.data[0] != '#') {
        buffer_truncate(&word, 0);
        is_good = take_word(&line, &word, error) &&
                  ((!word.failed && string_list_add(words, buffer_bytes(&word))) || error_no_memory(error));
    }
    buffer_fini(&word);
    return is_good;
}

static bool take_name(struct bytes *line, char *name, struct error *error)
{
    size_t size = 0;
    while (size < line->size && (ascii_is_alnum(line->data[size]) || byte_is_one_of(line->data[size], "_-.")))
        size++;
    struct bytes rest = after_blanks(bytes_after(*line, size));
    if (size == 0 || !bytes_take_prefix(&rest, ":"))
        return error_set(error, "expected NAME: WORDS, with a name of letters, digits, '_', '-' and '.'");
    if (size > STANDING_MAX_NAME_BYTES)
        return error_set(error, "the name is longer than %d characters", STANDING_MAX_NAME_BYTES);
    memcpy(name, line->data, size);
    *line = rest;
    return true;
}

static bool parse_words(struct standing_query *standing, struct bytes line, const struct scan_limits *ceiling,
                        struct error *error)
{
    struct string_list words = {0};
    bool is_parsed = split_words(line, &words, error) &&
                     query_parse(&standing->query, words.items, words.count, error) &&
                     scan_limits_apply_ceiling(&standing->query.limits, ceiling, error);
    string_list_fini(&words);
    return is_parsed;
}

static bool add_query(struct queries_file *file, struct bytes line, size_t number,
                      const struct scan_limits *ceiling, const struct roots *roots, struct error *error)
{
    if (memchr(line.data, 0, line.size))
        return error_set(error, "it holds a NUL byte, as UTF-16 does; save the file as UTF-8");
    if (file->count == STANDING_MAX_QUERIES)
        return error_set(error, "there may be at most %d standing queries", STANDING_MAX_QUERIES);
    char name[STANDING_MAX_NAME_BYTES + 1] = {0};
    if (!take_name(&line, name, error))
        return false;
    struct standing_query **end = &file->first;
    for (; *end; end = &(*end)->next) {
        if (strcmp((*end)->name, name) == 0)
            return error_set(error, "line %zu has the name %s too", (*end)->line, name);
    }
    struct standing_query *standing = *end = calloc(1, sizeof *standing);
    if (!standing)
        return error_no_memory(error);
    file->count++;
    memcpy(standing->name, name, sizeof name);
    standing->line = number;
    query_init(&standing->query);
    return parse_words(standing, line, ceiling, error) && check_query(standing, roots, error);
}

static bool name_line(const struct queries_file *file, size_t number, const struct error *cause,
                      struct error *error)
{
    return error_set(error, "%s:%zu: line %zu cannot be a standing query: %s",
                     excerpt_of(bytes_of(base_name_of(file->path))).text, number, number, cause->text);
}

static bool read_text(const char *path, struct buffer *text, struct error *error)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    int failure = fd < 0 ? errno : whole_file_read_from(fd, MAX_FILE_BYTES, text);
    if (fd >= 0)
        close(fd);
    return !failure || error_set(error, "cannot read --queries %s: %s", excerpt_of(bytes_of(path)).text,
                                 failure == EFBIG ? "it is larger than 16M" : error_text_of(failure));
}

static struct bytes take_line(struct bytes *text)
{
    size_t size = 0;
    while (size < text->size && !byte_is_one_of(text->data[size], "\r\n"))
        size++;
    struct bytes line = bytes_first(*text, size);
    *text = bytes_after(*text, size);
    (void)bytes_take_prefix(text, "\r");
    (void)bytes_take_prefix(text, "\n");
    /* Files that were joined have a byte-order mark on a later line too. */
    (void)bytes_take_prefix(&line, UTF8_MARK);
    return after_blanks(line);
}

bool queries_file_read(struct queries_file *file, const char *path, const struct scan_limits *ceiling,
                       const struct roots *roots, struct error *error)
{
    *file = (struct queries_file){.path = path};
    struct buffer text = {0};
    bool is_good = read_text(path, &text, error);
    struct bytes rest = buffer_bytes(&text);
    for (size_t number = 1; is_good && rest.size > 0; number++) {
        struct bytes line = take_line(&rest);
        struct error cause;
        if (line.size > 0 && line.data[0] != '#' && !add_query(file, line, number, ceiling, roots, &cause))
            is_good = name_line(file, number, &cause, error);
    }
    buffer_fini(&text);
    return is_good;
}

bool queries_file_compile(struct queries_file *file, struct engine *engine, struct error *error)
{
    for (struct standing_query *standing = file->first; standing; standing = standing->next) {
        struct error cause;
        /* Without the digest, so that its counters go on under a newer database. */
        standing->query.events.geoip = engine_geoip(engine);
        standing->plan = plan_new_within(&standing->query, engine_kernels(engine), engine_catalog(engine),
                                         &(struct compile_limits){0}, &cause);
        if (!standing->plan)
            return name_line(file, standing->line, &cause, error);
    }
    return true;
}

void queries_file_fini(struct queries_file *file)
{
    for (struct standing_query *standing; (standing = file->first);) {
        file->first = standing->next;
        if (standing->plan)
            plan_release(standing->plan);
        schema_fini(&standing->schema);
        query_fini(&standing->query);
        free(standing);
    }
}
