/* Reads a JSON result. Keys that it does not know are passed over, so that a version can gain some. Runs on
 * the main thread. */
#include "server/cli/stored_result.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>

#include "proto/base/digits.h"
#include "server/cli/whole_file.h"

/* Jansson refuses a NUL in an object's key, and a pattern may hold one. No measure's key holds a newline, so
 * that stands in for it while the document is read. */
static void disguise_nuls(struct buffer *text)
{
    for (size_t i = 0; i + 1 < text->size; i++) {
        if (text->data[i] != '\\')
            continue;
        if (bytes_start_with(bytes_after(buffer_bytes(text), i), bytes_of("\\u0000")))
            text->data[i + strlen("\\u000")] = 'a';
        i++;
    }
}

static void restore_nuls(struct string_list *keys)
{
    for (size_t i = 0; i < keys->count; i++) {
        for (char *at = (char *)keys->items[i].data; (at = strchr(at, '\n')); at++)
            *at = 0;
    }
}

static bool refuse_key(const char *key, const char *kind, struct error *error)
{
    return error_set(error, "\"%s\" is missing or is not %s", excerpt_of(bytes_of(key)).text, kind);
}

static bool get_count(const json_t *object, const char *key, uint64_t *count, struct error *error)
{
    const json_t *value = json_object_get(object, key);
    *count = (uint64_t)json_integer_value(value);
    return (json_is_integer(value) && json_integer_value(value) >= 0) || refuse_key(key, "a count", error);
}

static bool get_boolean(const json_t *object, const char *key, bool *boolean, struct error *error)
{
    const json_t *value = json_object_get(object, key);
    *boolean = json_is_true(value);
    return json_is_boolean(value) || refuse_key(key, "true or false", error);
}

static bool get_text(const json_t *object, const char *key, const char **text, struct error *error)
{
    *text = json_string_value(json_object_get(object, key));
    return *text || refuse_key(key, "a string", error);
}

/* Leaves `text` alone if the key is absent. */
static bool get_optional_text(const json_t *object, const char *key, const char **text, struct error *error)
{
    return !json_object_get(object, key) || get_text(object, key, text, error);
}

static bool get_words(const json_t *object, const char *key, struct string_list *words, struct error *error)
{
    const json_t *list = json_object_get(object, key);
    if (!json_is_array(list))
        return refuse_key(key, "a list of strings", error);
    for (size_t i = 0; i < json_array_size(list); i++) {
        const char *word = json_string_value(json_array_get(list, i));
        if (!word)
            return refuse_key(key, "a list of strings", error);
        if (!string_list_add(words, bytes_of(word)))
            return error_no_memory(error);
    }
    return true;
}

static bool get_counts(const json_t *object, const char *key, const struct string_list *keys,
                       uint64_t *counts, struct error *error)
{
    const json_t *map = json_object_get(object, key);
    if (!json_is_object(map) || json_object_size(map) != keys->count)
        return refuse_key(key, "one count for each measure", error);
    for (size_t i = 0; i < keys->count; i++) {
        if (!get_count(map, string_list_text(keys, i), &counts[i], error))
            return false;
    }
    return true;
}

/* A path or a member as the document spells it. */
struct name {
    const char *text; /* NULL if absent */
    const char *hex;  /* NULL if the text is exact */
};

static bool get_name(const json_t *object, const char *key, const char *hex_key, struct name *name,
                     struct error *error)
{
    *name = (struct name){0};
    if (!get_optional_text(object, key, &name->text, error) ||
        !get_optional_text(object, hex_key, &name->hex, error))
        return false;
    return !name->hex || text_is_hex(bytes_of(name->hex)) || refuse_key(hex_key, "hexadecimal", error);
}

static size_t size_of_name(struct name name)
{
    return name.hex ? strlen(name.hex) / 2 : name.text ? strlen(name.text) : 0;
}

/* Copies `name` to `*room`, with a NUL after it, and moves `*room` past them. */
static struct bytes place_name(uint8_t **room, struct name name)
{
    uint8_t *start = *room;
    size_t size = size_of_name(name);
    for (size_t i = 0; i < size; i++) {
        if (name.hex)
            start[i] = digits_hex_byte((const uint8_t *)name.hex + 2 * i);
        else
            start[i] = (uint8_t)name.text[i];
    }
    start[size] = 0;
    *room += size + 1;
    return (struct bytes){name.text ? start : NULL, size};
}

struct row_texts {
    struct name path, member, format, detail;
};

static bool get_row_texts(const json_t *object, struct row_texts *texts, struct error *error)
{
    *texts = (struct row_texts){.detail.text = ""};
    return get_name(object, "path", "path_hex", &texts->path, error) &&
           (texts->path.text || refuse_key("path", "a string", error)) &&
           get_name(object, "member", "member_hex", &texts->member, error) &&
           get_text(object, "format", &texts->format.text, error) &&
           get_optional_text(object, "detail", &texts->detail.text, error);
}

static struct stored_row *new_row(const struct row_texts *texts, size_t measure_count)
{
    size_t text_bytes = size_of_name(texts->path) + size_of_name(texts->member) +
                        size_of_name(texts->format) + size_of_name(texts->detail) +
                        sizeof *texts / sizeof texts->path;
    struct stored_row *stored = calloc(1, sizeof *stored + measure_count * sizeof(uint64_t) + text_bytes);
    if (!stored)
        return NULL;
    uint8_t *room = (uint8_t *)(stored->counts + measure_count);
    stored->row.path = place_name(&room, texts->path);
    stored->row.member = place_name(&room, texts->member);
    stored->row.format = (const char *)place_name(&room, texts->format).data;
    stored->row.detail = (const char *)place_name(&room, texts->detail).data;
    stored->row.counts = stored->counts;
    return stored;
}

static bool parse_status(const char *name, enum status *status, struct error *error)
{
    return status_parse(bytes_of(name), status) ||
           error_set(error, "unknown status \"%s\"", excerpt_of(bytes_of(name)).text);
}

static bool read_row(struct stored_result *result, const json_t *object, struct error *error)
{
    struct row_texts texts;
    if (!get_row_texts(object, &texts, error))
        return false;
    struct stored_row *stored = new_row(&texts, result->keys.count);
    if (!stored)
        return error_no_memory(error);
    struct row *row = &stored->row;
    row->order = result->row_count;
    result->rows[result->row_count++] = stored;
    const char *status = NULL;
    return get_text(object, "status", &status, error) && parse_status(status, &row->status, error) &&
           get_counts(object, "counts", &result->keys, stored->counts, error) &&
           (!result->shard.count || (get_count(object, "order", &row->order, error) &&
                                     get_boolean(object, "partial", &row->partial, error)));
}

static bool read_rows(struct stored_result *result, const json_t *document, struct error *error)
{
    const json_t *list = json_object_get(document, "files");
    if (!json_is_array(list))
        return refuse_key("files", "a list", error);
    result->rows = calloc(json_array_size(list) + 1, sizeof *result->rows);
    result->row_count = 0;
    if (!result->rows)
        return error_no_memory(error);
    for (size_t i = 0; i < json_array_size(list); i++) {
        struct error cause;
        if (!read_row(result, json_array_get(list, i), &cause))
            return error_set(error, "row %zu: %s", i + 1, cause.text);
    }
    return true;
}

static bool read_statuses(struct summary *summary, const json_t *document, struct error *error)
{
    json_t *map = json_object_get(document, "statuses");
    if (!json_is_object(map))
        return refuse_key("statuses", "an object", error);
    for (void *entry = json_object_iter(map); entry; entry = json_object_iter_next(map, entry)) {
        const char *name = json_object_iter_key(entry);
        enum status status = STATUS_OK;
        if (!parse_status(name, &status, error) || !get_count(map, name, &summary->statuses[status], error))
            return false;
    }
    return true;
}

static bool read_shard(struct stored_result *result, const json_t *document, struct error *error)
{
    const json_t *object = json_object_get(document, "shard");
    if (!object)
        return true;
    struct shard *shard = &result->shard;
    const char *listing = NULL;
    if (!get_count(object, "index", &shard->index, error) ||
        !get_count(object, "count", &shard->count, error) ||
        !get_count(object, "range_bytes", &shard->range_bytes, error) ||
        !get_boolean(object, "total_only", &result->total_only, error) ||
        !get_text(object, "listing", &listing, error))
        return false;
    if (shard->index >= shard->count || shard->count > QUERY_MAX_SHARDS)
        return error_set(error, "there is no shard %" PRIu64 "/%" PRIu64, shard->index, shard->count);
    result->summary.is_shard = true;
    result->summary.listing = strtoull(listing, NULL, 16);
    return (strlen(listing) == 2 * sizeof(uint64_t) && text_is_hex(bytes_of(listing))) ||
           refuse_key("listing", "16 hexadecimal digits", error);
}

/* Rows that are not complete are always listed; the others only without --total. A whole run does not say
 * whether it had that option, so the rows that are missing tell. */
static bool check_statuses(struct stored_result *result, struct error *error)
{
    uint64_t listed[STATUS_COUNT] = {0};
    for (size_t i = 0; i < result->row_count; i++)
        listed[result->rows[i]->row.status]++;
    const uint64_t *stated = result->summary.statuses;
    if (!result->shard.count)
        result->total_only =
            !listed[STATUS_OK] && !listed[STATUS_SKIPPED] && (stated[STATUS_OK] || stated[STATUS_SKIPPED]);
    for (enum status status = STATUS_OK; status < STATUS_COUNT; status++) {
        bool may_be_hidden = result->total_only && status_is_complete(status);
        if (may_be_hidden ? listed[status] > stated[status] : listed[status] != stated[status])
            return error_set(error, "it lists %" PRIu64 " rows as %s, but \"statuses\" says %" PRIu64,
                             listed[status], status_name(status), stated[status]);
    }
    return true;
}

static bool check_totals(const struct stored_result *result, struct error *error)
{
    for (size_t measure = 0; measure < result->keys.count; measure++) {
        uint64_t left = result->summary.total[measure];
        bool too_many = false;
        for (size_t i = 0; i < result->row_count; i++)
            too_many |= __builtin_sub_overflow(left, result->rows[i]->counts[measure], &left);
        if (too_many || (left && !result->total_only))
            return error_set(error, "its rows do not add up to its total for \"%s\"",
                             excerpt_of(result->keys.items[measure]).text);
    }
    return true;
}

static bool check_complete(const struct stored_result *result, const json_t *document, struct error *error)
{
    bool complete = false;
    return get_boolean(document, "complete", &complete, error) &&
           (complete == summary_is_complete(&result->summary) ||
            error_set(error, "\"complete\" does not agree with \"statuses\""));
}

static bool check_keys(const struct string_list *keys, struct error *error)
{
    if (keys->count == 0)
        return error_set(error, "\"measures\" is empty");
    struct bytes *sorted = string_list_sorted(keys);
    if (!sorted)
        return error_no_memory(error);
    bool good = true;
    for (size_t i = 1; good && i < keys->count; i++)
        good = !bytes_equal(sorted[i - 1], sorted[i]) ||
               error_set(error, "\"measures\" repeats \"%s\"", excerpt_of(sorted[i]).text);
    free(sorted);
    return good;
}

static bool read_document(struct stored_result *result, const json_t *document, struct error *error)
{
    return get_words(document, "measures", &result->keys, error) && check_keys(&result->keys, error) &&
           get_words(document, "query", &result->options, error) &&
           (summary_init(&result->summary, result->keys.count) || error_no_memory(error)) &&
           get_counts(document, "total", &result->keys, result->summary.total, error) &&
           read_statuses(&result->summary, document, error) && read_shard(result, document, error) &&
           read_rows(result, document, error) && check_statuses(result, error) &&
           check_totals(result, error) && check_complete(result, document, error);
}

static bool read_known_version(struct stored_result *result, const json_t *document, struct error *error)
{
    uint64_t version = 0;
    struct error cause;
    if (!get_count(document, "version", &version, &cause))
        return error_set(error, "not a Hayrake result: %s", cause.text);
    if (version != RESULT_VERSION)
        return error_set(error,
                         "the result has format version %" PRIu64 ", and this hayrake reads version %d",
                         version, RESULT_VERSION);
    if (!read_document(result, document, &cause))
        return error_set(error, "not a valid result: %s", cause.text);
    restore_nuls(&result->keys);
    return true;
}

static json_t *parse(struct buffer *text, struct error *error)
{
    const char *start = buffer_text(text) + strspn(buffer_text(text), " \t\r\n");
    if (start[0] != '{') {
        error_write(error, "%s",
                    text->size ? "not a JSON result; shards must be run with --format json"
                               : "the file is empty; did its shard finish?");
        return NULL;
    }
    disguise_nuls(text);
    json_error_t cause;
    json_t *document = json_loadb(buffer_text(text), text->size, JSON_REJECT_DUPLICATES, &cause);
    if (document)
        return document;
    if (json_error_code(&cause) == json_error_premature_end_of_input)
        error_write(error, "the JSON ends early, in line %d; did its shard finish?", cause.line);
    else if (json_error_code(&cause) == json_error_end_of_input_expected)
        error_write(error, "more follows the result, in line %d; give each result a file of its own",
                    cause.line);
    else
        error_write(error, "not valid JSON, in line %d: %s", cause.line,
                    excerpt_of(bytes_of(cause.text)).text);
    return NULL;
}

bool stored_result_read(struct stored_result *result, const char *path, struct error *error)
{
    *result = (struct stored_result){.path = path};
    struct buffer text = {0};
    if (!whole_file_read_text(path, STORED_RESULT_MAX_BYTES, &text, error)) {
        buffer_fini(&text);
        return false;
    }
    struct error cause;
    json_t *document = parse(&text, &cause);
    buffer_fini(&text);
    bool good = document && read_known_version(result, document, &cause);
    json_decref(document);
    return good || error_set(error, "%s: %s", whole_file_name(path).text, cause.text);
}

void stored_result_fini(struct stored_result *result)
{
    for (size_t i = 0; i < result->row_count; i++)
        free(result->rows[i]);
    free(result->rows);
    string_list_fini(&result->keys);
    string_list_fini(&result->options);
    summary_fini(&result->summary);
    *result = (struct stored_result){0};
}
