/* Reads rows, groups and examples, one at a time. Runs on the thread that holds the parser. */
#include "server/result/document/lists.h"

#include <stdlib.h>

#include "proto/base/digits.h"

#define BIT(index) (1U << (index))

/* A text, whose bytes are under a second key if it is not UTF-8. That key comes right after it in a table. */
struct exact_text {
    struct buffer shown, exact;
};

/* Rows and examples start with the same keys. */
enum {
    PATH,
    PATH_HEX,
    MEMBER,
    MEMBER_HEX,
    SERVER,
    SERVER_HEX,
    NAME_KEY_COUNT
};
/* clang-format off */
#define NAME_KEYS \
    {"path", "a string"}, {"path_hex", "hexadecimal"}, \
    {"member", "a string"}, {"member_hex", "hexadecimal"}, \
    {"server", "a string"}, {"server_hex", "hexadecimal"}
/* clang-format on */

/* What one element holds while it is read. */
struct element {
    struct exact_text path, member, server, text;
    struct buffer format, detail, state;
    struct values values;
};

static void element_fini(struct element *element)
{
    struct buffer *buffers[] = {&element->path.shown,   &element->path.exact,  &element->member.shown,
                                &element->member.exact, &element->text.shown,  &element->text.exact,
                                &element->format,       &element->detail,      &element->state,
                                &element->server.shown, &element->server.exact};
    for (size_t i = 0; i < LENGTH_OF(buffers); i++)
        buffer_fini(buffers[i]);
    values_fini(&element->values);
}

static void take_exact_text(struct document_parser *parser, struct exact_text *text, bool is_hex)
{
    (void)(is_hex ? parser_take_hex(parser, &text->exact) : parser_take_text(parser, &text->shown));
}

static void take_name(struct document_parser *parser, struct element *element, int key)
{
    take_exact_text(parser,
                    key < MEMBER   ? &element->path
                    : key < SERVER ? &element->member
                                   : &element->server,
                    key % 2);
}

static struct bytes content_of(const struct buffer *buffer)
{
    return (struct bytes){(const uint8_t *)buffer_text(buffer), buffer->size};
}

/* `data` is NULL if the map lacked `key`. */
static struct bytes exact_text_of(const struct exact_text *text, const struct key_walk *walk, int key)
{
    if (!key_walk_has(walk, key))
        return (struct bytes){0};
    return content_of(key_walk_has(walk, key + 1) ? &text->exact : &text->shown);
}

enum {
    FORMAT = NAME_KEY_COUNT,
    STATUS,
    DETAIL,
    COUNTS,
    ORDER,
    PARTIAL,
    STATE
};
static const struct document_key row_keys[] = {
    NAME_KEYS,
    {"format", "a string"},
    {"status", "a string"},
    {"detail", "a string"},
    {"counts", DOCUMENT_VALUES_KIND},
    {"order", "a count"},
    {"partial", "true or false"},
    {"state", "a string"},
};

static void take_status(struct document_parser *parser, struct buffer *name, enum status *status)
{
    if (parser_take_text(parser, name) && !status_parse(buffer_bytes(name), status))
        (void)parser_fail(parser, "unknown status \"%s\"", excerpt_of(buffer_bytes(name)).text);
}

static bool take_row(struct document_parser *parser, struct element *element, struct key_walk *walk,
                     struct row *row)
{
    for (int key; (key = parser_next_key(parser, walk)) >= 0;) {
        if (key < NAME_KEY_COUNT)
            take_name(parser, element, key);
        else if (key == FORMAT || key == DETAIL)
            (void)parser_take_text(parser, key == FORMAT ? &element->format : &element->detail);
        else if (key == STATUS)
            take_status(parser, &element->text.shown, &row->status);
        else if (key == COUNTS)
            (void)parser_take_values(parser, &element->values);
        else if (key == ORDER)
            (void)parser_take_count(parser, &row->order);
        else if (key == PARTIAL)
            (void)parser_take_boolean(parser, &row->partial);
        else
            (void)parser_take_state(parser, &(uint64_t){0}, &element->state);
    }
    row->path = exact_text_of(&element->path, walk, PATH);
    row->member = exact_text_of(&element->member, walk, MEMBER);
    row->server = exact_text_of(&element->server, walk, SERVER);
    row->format = buffer_text(&element->format);
    row->detail = key_walk_has(walk, DETAIL) ? buffer_text(&element->detail) : "";
    row->values = element->values;
    row->state = key_walk_has(walk, STATE) ? buffer_bytes(&element->state) : (struct bytes){0};
    bool needs_state = row->partial && parser->schema->version > 1 && row->values.count > 0;
    return parser_require(
        parser, walk, BIT(PATH) | BIT(FORMAT) | BIT(STATUS) | BIT(COUNTS) | (needs_state ? BIT(STATE) : 0));
}

/* Copies `bytes` to `*room`, with a NUL after them, and moves `*room` past that. */
static struct bytes place(uint8_t **room, struct bytes bytes)
{
    uint8_t *start = *room;
    if (bytes.size)
        memcpy(start, bytes.data, bytes.size);
    start[bytes.size] = 0;
    *room += bytes.size + 1;
    return (struct bytes){bytes.data ? start : NULL, bytes.size};
}

static struct row *copy_row(struct document_parser *parser, struct reservation *memory, const struct row *row)
{
    struct bytes values = {(const uint8_t *)row->values.items, row->values.count * sizeof *row->values.items};
    struct bytes parts[] = {values,     row->path,  row->member, bytes_of(row->format), bytes_of(row->detail),
                            row->state, row->server};
    size_t size = sizeof *row;
    for (size_t i = 0; i < LENGTH_OF(parts); i++)
        size += parts[i].size + 1;
    struct row *copy = parser_charge(parser, memory, size) ? malloc(size) : NULL;
    if (!copy)
        return NULL;
    *copy = *row;
    uint8_t *room = (uint8_t *)(copy + 1);
    copy->values.items = (struct measure_value *)place(&room, values).data;
    copy->path = place(&room, row->path);
    copy->member = place(&room, row->member);
    copy->format = (const char *)place(&room, bytes_of(row->format)).data;
    copy->detail = (const char *)place(&room, bytes_of(row->detail)).data;
    copy->state = place(&room, row->state);
    copy->server = place(&room, row->server);
    return copy;
}

static bool keep_row(struct document_parser *parser, struct document_rows *rows, const struct row *row)
{
    if (rows->count == rows->capacity) {
        size_t capacity = 2 * rows->capacity + 16;
        struct row **items = (struct row **)reallocarray((void *)rows->items, capacity, sizeof *items);
        if (!items)
            return false;
        rows->items = items;
        rows->capacity = capacity;
    }
    struct row *copy = copy_row(parser, &rows->memory, row);
    if (copy)
        rows->items[rows->count++] = copy;
    return copy != NULL;
}

static void note_row(struct listed_rows *listed, const struct row *row, const struct key_walk *walk,
                     uint64_t number)
{
    listed->statuses[row->status]++;
    for (size_t i = 0; i < row->values.count; i++) {
        const struct measure_value *item = &row->values.items[i];
        if (item->value.type == VALUE_COUNT)
            listed->sums[item->measure] = multiply_add(listed->sums[item->measure], 1, item->value.count);
    }
    if (!listed->lacking && !(key_walk_has(walk, ORDER) && key_walk_has(walk, PARTIAL))) {
        listed->first_unplaced = number;
        listed->lacking = &row_keys[key_walk_has(walk, ORDER) ? PARTIAL : ORDER];
    }
}

void lists_take_rows(struct document_parser *parser, struct document *document, bool drops_complete_rows,
                     struct listed_rows *listed)
{
    listed->sums = calloc(parser->schema->measure_count, sizeof *listed->sums);
    if (!listed->sums ? !parser_fail_no_memory(parser) : !parser_open(parser, TOKEN_LIST))
        return;
    struct element element = {0};
    uint64_t number = 1;
    for (;; number++) {
        struct key_walk walk = KEY_WALK(row_keys);
        struct row row = {.order = number - 1};
        if (!parser_next_map(parser, &walk) || !take_row(parser, &element, &walk, &row))
            break;
        document->heading.names_servers |= row.server.data != NULL;
        note_row(listed, &row, &walk, number);
        bool is_kept = !drops_complete_rows || row.partial || !status_is_complete(row.status);
        if (is_kept && !keep_row(parser, &document->rows, &row) && !parser_fail_no_memory(parser))
            break;
    }
    if (parser->failed)
        parser_name_place(parser, "row", number);
    element_fini(&element);
}

enum {
    KEY,
    KEY_HEX,
    GROUP_COUNTS
};
static const struct document_key group_keys[] = {
    {"key", "a list with a string or null for each of \"by\""},
    {"key_hex", "a list with hexadecimal or null for each of \"by\""},
    {"counts", DOCUMENT_VALUES_KIND},
};

static void add_key_part(struct document_parser *parser, size_t index, struct bytes text, struct buffer *key)
{
    int64_t time_ns;
    uint8_t storage[KEY_TIME_BYTES];
    if (schema_key_is_time(parser->schema, index) && time_text_parse(text, &time_ns))
        key_add_part(key, key_part_of_time(time_ns, storage));
    else if (schema_key_is_time(parser->schema, index))
        (void)parser_fail(parser, "\"%s\" is not a time", excerpt_of(text).text);
    else
        key_add_part(key, text);
}

static void take_key(struct document_parser *parser, bool is_hex, struct buffer *key, struct buffer *decoded)
{
    buffer_truncate(key, 0);
    (void)parser_open(parser, TOKEN_LIST);
    for (size_t i = 0; i < parser->schema->key_count && !parser->failed; i++) {
        struct document_token token = parser_next(parser);
        if (token.type == TOKEN_NULL)
            key_add_part(key, (struct bytes){0});
        else if (token.type != TOKEN_STRING)
            (void)parser_refuse(parser);
        else if (!is_hex)
            add_key_part(parser, i, token.text, key);
        else if (parser_parse_hex(parser, token, decoded))
            add_key_part(parser, i, content_of(decoded), key);
    }
    (void)parser_open(parser, TOKEN_END);
    if (key->failed)
        (void)parser_fail_no_memory(parser);
}

static bool take_group(struct document_parser *parser, struct element *element, struct key_walk *walk,
                       struct table *table)
{
    for (int key; (key = parser_next_key(parser, walk)) >= 0;) {
        if (key == GROUP_COUNTS)
            (void)parser_take_values(parser, &element->values);
        else
            take_key(parser, key == KEY_HEX, key == KEY_HEX ? &element->text.exact : &element->text.shown,
                     &element->detail);
    }
    struct bytes key = exact_text_of(&element->text, walk, KEY);
    size_t size = sizeof key + sizeof element->values + key.size +
                  element->values.count * sizeof *element->values.items;
    return parser_require(parser, walk, BIT(KEY) | BIT(GROUP_COUNTS)) &&
           parser_charge(parser, parser->memory, size) &&
           (table_store_row(table, key, &element->values) || parser_fail_no_memory(parser));
}

void lists_take_groups(struct document_parser *parser, struct document *document)
{
    struct table *table = document->summary.table = table_new_stored(parser->schema);
    if (!table ? !parser_fail_no_memory(parser) : !parser_open(parser, TOKEN_LIST))
        return;
    struct element element = {0};
    struct key_walk walk;
    do
        walk = KEY_WALK(group_keys);
    while (parser_next_map(parser, &walk) && take_group(parser, &element, &walk, table));
    if (parser->failed)
        parser_name_place(parser, "group", table_row_count(table) + 1);
    element_fini(&element);
}

enum {
    TEXT = NAME_KEY_COUNT,
    TEXT_HEX,
    OFFSET,
    LINE,
    TRUNCATED
};
static const struct document_key example_keys[] = {
    NAME_KEYS,           {"text", "a string"},           {"text_hex", "hexadecimal"}, {"offset", "a count"},
    {"line", "a count"}, {"truncated", "true or false"},
};

static bool take_example(struct document_parser *parser, struct element *element, struct key_walk *walk,
                         struct examples *examples)
{
    struct example example = {.origin.order = examples->count, .position.is_known = true};
    for (int key; (key = parser_next_key(parser, walk)) >= 0;) {
        if (key < NAME_KEY_COUNT)
            take_name(parser, element, key);
        else if (key == TEXT || key == TEXT_HEX)
            take_exact_text(parser, &element->text, key == TEXT_HEX);
        else if (key == TRUNCATED)
            (void)parser_take_boolean(parser, &example.is_cut);
        else
            (void)parser_take_count(parser, key == LINE ? &example.position.line : &example.position.offset);
    }
    if (!parser_require(parser, walk, BIT(PATH) | BIT(TEXT) | BIT(OFFSET)))
        return false;
    example.origin.path = exact_text_of(&element->path, walk, PATH);
    example.origin.member = exact_text_of(&element->member, walk, MEMBER);
    example.origin.server = exact_text_of(&element->server, walk, SERVER);
    example.text = exact_text_of(&element->text, walk, TEXT);
    examples_add(examples, &example);
    return !examples->failed || parser_fail_no_memory(parser);
}

void lists_take_examples(struct document_parser *parser, struct document *document)
{
    struct examples *examples = &document->summary.examples;
    examples->limit = parser->schema->example_limit;
    if (!parser_open(parser, TOKEN_LIST))
        return;
    struct element element = {0};
    struct key_walk walk;
    do
        walk = KEY_WALK(example_keys);
    while (parser_next_map(parser, &walk) && take_example(parser, &element, &walk, examples));
    if (parser->failed)
        parser_name_place(parser, "example", examples->count + 1);
    element_fini(&element);
}
