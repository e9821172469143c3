/* Reads rows and groups, one at a time. Runs on the thread that holds the parser. */
#include "server/document/elements.h"

#include <stdlib.h>

#include "proto/base/digits.h"

void element_fini(struct element *element)
{
    struct document_text *texts[] = {&element->path, &element->member, &element->server, &element->text,
                                     &element->format};
    for (size_t i = 0; i < LENGTH_OF(texts); i++)
        buffer_fini(&texts[i]->content);
    buffer_fini(&element->state);
    values_fini(&element->values);
}

static void take_status(struct document_parser *parser, void *status)
{
    struct document_token name = parser_next(parser);
    if (name.type != TOKEN_STRING)
        (void)parser_refuse(parser);
    else if (!status_parse(name.text, status))
        (void)parser_fail(parser, "unknown status \"%s\"", excerpt_of(name.text).text);
}

static void fill_row(struct row *row, struct element *element)
{
    struct bytes detail = document_text_use(&element->text);
    row->path = document_text_use(&element->path);
    row->member = document_text_use(&element->member);
    row->server = document_text_use(&element->server);
    row->format = (const char *)document_text_use(&element->format).data;
    row->detail = detail.data ? (const char *)detail.data : "";
    row->values = element->values;
}

static bool add_row(struct document_parser *parser, struct listed_rows *listed, const struct row *row)
{
    struct row_list *rows = &listed->result->rows;
    listed->result->heading.names_servers |= row->server.data != NULL;
    listed->statuses[row->status]++;
    for (size_t i = 0; i < row->values.count; i++) {
        const struct measure_value *item = &row->values.items[i];
        if (item->value.type == VALUE_COUNT)
            listed->sums[item->measure] = multiply_add(listed->sums[item->measure], 1, item->value.count);
    }
    if (listed->drops_complete_rows && !row->partial && status_is_complete(row->status))
        return true;
    return parser_charge(parser, &rows->memory, row_copy_size(row)) &&
           (row_list_add(rows, row) || parser_fail_no_memory(parser));
}

static void take_rows(struct document_parser *parser, void *into)
{
    static const struct key_type status_type = {"a string", take_status};
    struct listed_rows *listed = into;
    listed->sums = calloc(parser->schema->measure_count + 1, sizeof *listed->sums);
    if (!listed->sums ? !parser_fail_no_memory(parser) : !parser_expect(parser, TOKEN_LIST))
        return;
    struct element element = {0};
    struct row row = {0};
    struct document_key keys[] = {
        NAME_KEYS(element),
        {"format", &text_type, &element.format, .is_required = true},
        {"status", &status_type, &row.status, .is_required = true},
        {"detail", &text_type, .into = &element.text},
        {"counts", &values_type, &element.values, .is_required = true},
        {"order", &count_type, .into = &row.order},
        {"partial", &boolean_type, .into = &row.partial},
        {"state", &state_type, .into = &element.state},
        {0},
    };
    const struct document_key *state = &keys[LENGTH_OF(keys) - 2], *partial = state - 1, *order = state - 2;
    uint64_t number = 1;
    for (; parser_next_map(parser, keys) && parser_take_keys(parser, keys);
         row = (struct row){.order = number++}) {
        fill_row(&row, &element);
        row.state = state->is_seen ? buffer_bytes(&element.state) : (struct bytes){0};
        if (!listed->first_unplaced && !(order->is_seen && partial->is_seen)) {
            listed->first_unplaced = number;
            listed->lacking = order->is_seen ? *partial : *order;
        }
        bool needs_state = row.partial && listed->result->heading.reads_events && row.values.count > 0;
        if ((needs_state && !parser_require(parser, state)) || !add_row(parser, listed, &row))
            break;
    }
    parser_name_place(parser, "row", number);
    element_fini(&element);
}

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

/* The parts are joined as key.h does it. */
static void take_key_parts(struct document_parser *parser, bool is_hex, struct buffer *key)
{
    struct buffer decoded = {0};
    buffer_truncate(key, 0);
    (void)parser_expect(parser, TOKEN_LIST);
    for (size_t i = 0; i < parser->schema->key_count && !parser->failed; i++) {
        struct document_token token = parser_next(parser);
        if (token.type == TOKEN_NULL) {
            key_add_part(key, (struct bytes){0});
        } else if (token.type != TOKEN_STRING) {
            (void)parser_refuse(parser);
        } else if (is_hex) {
            parser_decode_hex(parser, token, &decoded);
            add_key_part(parser, i, buffer_text_bytes(&decoded), key);
            buffer_fini(&decoded);
        } else {
            add_key_part(parser, i, token.text, key);
        }
    }
    (void)parser_expect(parser, TOKEN_END);
    if (key->failed)
        (void)parser_fail_no_memory(parser);
}

static void take_key(struct document_parser *parser, void *key)
{
    take_key_parts(parser, false, key);
}

static void take_hex_key(struct document_parser *parser, void *key)
{
    take_key_parts(parser, true, key);
}

static void take_groups(struct document_parser *parser, void *into)
{
    static const struct key_type shown_type = {"a list with a string or null for each of \"by\"", take_key};
    static const struct key_type exact_type = {"a list with hexadecimal or null for each of \"by\"",
                                               take_hex_key};
    struct table *table = *(struct table **)into = table_new_stored(parser->schema);
    if (!table)
        (void)parser_fail_no_memory(parser);
    if (!table || !parser_expect(parser, TOKEN_LIST))
        return;
    struct buffer shown = {0}, exact = {0};
    struct values values = {0};
    struct document_key keys[] = {
        {"key", &shown_type, &shown, .is_required = true},
        {"key_hex", &exact_type, .into = &exact},
        {"counts", &values_type, &values, .is_required = true},
        {0},
    };
    while (parser_next_map(parser, keys) && parser_take_keys(parser, keys)) {
        struct bytes key = buffer_bytes(keys[1].is_seen ? &exact : &shown);
        size_t size = key.size + values_copy_size(&values);
        if (!parser_charge(parser, parser->memory, size) || !table_store_row(table, key, &values))
            (void)parser_fail_no_memory(parser);
    }
    parser_name_place(parser, "group", table->row_count + 1);
    buffer_fini(&shown);
    buffer_fini(&exact);
    values_fini(&values);
}

const struct key_type rows_type = {"a list", take_rows};
const struct key_type groups_type = {"a list", take_groups};
