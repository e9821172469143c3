/* Reads a result document from a reply. Keys that it does not know are passed over, so that a newer daemon
 * may add some. Runs on the thread that owns the result. */
#include "proto/result/resp_reply_result.h"

#include <inttypes.h>
#include <stdlib.h>

#include "proto/base/digits.h"
#include "proto/base/text.h"
#include "proto/resp/resp_reply.h"

/* Takes a map off `rest`, and finds the values of `names` in it. That of a missing name is left empty. */
static bool take_map(struct bytes *rest, const char *const *names, size_t name_count, struct bytes *values)
{
    memset(values, 0, name_count * sizeof *values);
    struct resp_item map;
    if (!resp_reply_take_typed(rest, RESP_MAP, &map))
        return false;
    for (uint64_t pair = 0; pair < map.number; pair++) {
        struct bytes key, value;
        if (!resp_reply_take_field(rest, &key, &value))
            return false;
        for (size_t i = 0; i < name_count; i++)
            if (bytes_equal(key, bytes_of(names[i])))
                values[i] = value;
    }
    return true;
}

static bool read_number(struct bytes value, enum resp_type type, uint64_t *number)
{
    struct resp_item item;
    bool found = resp_reply_take_typed(&value, type, &item);
    *number = item.number;
    return found;
}

static bool read_string(struct bytes value, struct bytes *text)
{
    struct resp_item item;
    bool found = resp_reply_take_typed(&value, RESP_STRING, &item);
    *text = item.text;
    return found;
}

static bool read_hex(struct bytes value, struct buffer *out)
{
    struct bytes digits;
    if (!read_string(value, &digits) || !text_is_hex(digits))
        return false;
    buffer_truncate(out, 0);
    for (size_t i = 0; i < digits.size; i += 2)
        buffer_add_byte(out, digits_hex_byte(digits.data + i));
    return true;
}

/* A name that is not UTF-8 has its real bytes in `hex`. */
static bool read_name(struct bytes shown, struct bytes hex, struct buffer *store, struct bytes *name)
{
    if (hex.size == 0)
        return read_string(shown, name);
    bool found = read_hex(hex, store);
    *name = (struct bytes){(const uint8_t *)buffer_text(store), store->size};
    return found;
}

/* A missing text is empty. */
static bool read_text(struct bytes value, struct buffer *store, const char **text)
{
    struct bytes content = {0};
    bool found = value.size == 0 || read_string(value, &content);
    buffer_truncate(store, 0);
    buffer_add(store, content);
    *text = buffer_text(store);
    return found;
}

static bool read_counts(struct bytes value, const struct string_list *keys, uint64_t *counts)
{
    struct resp_item map, key, count;
    if (!resp_reply_take_typed(&value, RESP_MAP, &map) || map.number != keys->count)
        return false;
    for (size_t i = 0; i < keys->count; i++) {
        if (!resp_reply_take_typed(&value, RESP_STRING, &key) || !bytes_equal(key.text, keys->items[i]) ||
            !resp_reply_take_typed(&value, RESP_INTEGER, &count))
            return false;
        counts[i] = count.number;
    }
    return true;
}

static bool read_status(struct bytes value, enum status *status)
{
    struct bytes name;
    return read_string(value, &name) && status_parse(name, status);
}

static bool take_row(struct resp_result *result, struct bytes *rest, struct row *row)
{
    enum {
        PATH,
        PATH_HEX,
        MEMBER,
        MEMBER_HEX,
        FORMAT,
        STATUS,
        DETAIL,
        COUNTS,
        ORDER,
        PARTIAL
    };
    static const char *const names[] = {"path",   "path_hex", "member", "member_hex", "format",
                                        "status", "detail",   "counts", "order",      "partial"};
    struct bytes field[LENGTH_OF(names)];
    *row = (struct row){.counts = result->counts};
    uint64_t partial = 0;
    bool found =
        take_map(rest, names, LENGTH_OF(names), field) &&
        read_name(field[PATH], field[PATH_HEX], &result->path, &row->path) &&
        (!field[MEMBER].size || read_name(field[MEMBER], field[MEMBER_HEX], &result->member, &row->member)) &&
        read_text(field[FORMAT], &result->format, &row->format) && read_status(field[STATUS], &row->status) &&
        read_text(field[DETAIL], &result->detail, &row->detail) &&
        read_counts(field[COUNTS], &result->query->keys, result->counts) &&
        (!field[ORDER].size || read_number(field[ORDER], RESP_INTEGER, &row->order)) &&
        (!field[PARTIAL].size || read_number(field[PARTIAL], RESP_BOOLEAN, &partial));
    row->partial = partial;
    return found;
}

static bool read_statuses(struct bytes value, uint64_t *statuses)
{
    struct resp_item map, count;
    if (!resp_reply_take_typed(&value, RESP_MAP, &map))
        return false;
    for (uint64_t i = 0; i < map.number; i++) {
        struct bytes name, number;
        enum status status = STATUS_OK;
        if (!resp_reply_take_field(&value, &name, &number) || !status_parse(name, &status) ||
            !resp_reply_take_typed(&number, RESP_INTEGER, &count))
            return false;
        statuses[status] = count.number;
    }
    return true;
}

static bool read_listing(struct resp_result *result, struct bytes shard)
{
    static const char *const names[] = {"listing"};
    struct bytes listing;
    if (!take_map(&shard, names, 1, &listing) || !read_hex(listing, &result->path) ||
        result->path.size != sizeof result->summary.listing)
        return false;
    for (size_t i = 0; i < result->path.size; i++)
        result->summary.listing = result->summary.listing << 8 | result->path.data[i];
    return true;
}

/* --total leaves complete rows out, so then the rows can only bound the summary. */
static bool rows_agree(const struct summary *listed, const struct summary *stated, bool total_only)
{
    for (enum status status = STATUS_OK; status < STATUS_COUNT; status++)
        if (total_only && status_is_complete(status) ? listed->statuses[status] > stated->statuses[status]
                                                     : listed->statuses[status] != stated->statuses[status])
            return false;
    return total_only ||
           memcmp(listed->total, stated->total, stated->measure_count * sizeof *stated->total) == 0;
}

/* This also grows the buffers to the size of the largest row, so that reading the rows again cannot fail. */
static bool check_rows(struct resp_result *result, struct summary *listed)
{
    struct row row;
    for (struct bytes rest = result->rows; rest.size;) {
        if (!take_row(result, &rest, &row))
            return false;
        summary_add(listed, &row);
    }
    return rows_agree(listed, &result->summary, result->query->total_only);
}

static bool read_document(struct resp_result *result, struct bytes reply, struct summary *listed,
                          uint64_t *version)
{
    enum {
        VERSION,
        FILES,
        TOTAL,
        STATUSES,
        COMPLETE,
        SHARD
    };
    static const char *const names[] = {"version", "files", "total", "statuses", "complete", "shard"};
    struct bytes field[LENGTH_OF(names)];
    if (!take_map(&reply, names, LENGTH_OF(names), field) ||
        !read_number(field[VERSION], RESP_INTEGER, version))
        return false;
    struct summary *summary = &result->summary;
    struct resp_item files;
    uint64_t complete = 0;
    result->rows = field[FILES];
    return *version == RESULT_VERSION && read_counts(field[TOTAL], &result->query->keys, summary->total) &&
           read_statuses(field[STATUSES], summary->statuses) &&
           read_number(field[COMPLETE], RESP_BOOLEAN, &complete) &&
           complete == summary_is_complete(summary) &&
           (!summary->is_shard || read_listing(result, field[SHARD])) &&
           resp_reply_take_typed(&result->rows, RESP_ARRAY, &files) && check_rows(result, listed);
}

bool resp_result_init_empty(struct resp_result *result, const struct query *query, struct error *error)
{
    *result =
        (struct resp_result){.query = query, .counts = calloc(query->keys.count, sizeof *result->counts)};
    if (!result->counts || !summary_init(&result->summary, query->keys.count))
        return error_no_memory(error);
    result->summary.is_shard = query->shard.count > 0;
    return true;
}

bool resp_result_init(struct resp_result *result, struct bytes reply, const struct query *query,
                      struct error *error)
{
    struct summary listed;
    if (!resp_result_init_empty(result, query, error) || !summary_init(&listed, query->keys.count))
        return error_no_memory(error);
    uint64_t version = 0;
    bool valid = read_document(result, reply, &listed, &version);
    summary_fini(&listed);
    if (result->path.failed || result->member.failed || result->format.failed || result->detail.failed)
        return error_no_memory(error);
    if (version > RESULT_VERSION)
        return error_set(error, "the server's result is of version %" PRIu64 ", which needs a newer hayrake",
                         version);
    return valid || error_set(error, "the server's reply is not a valid result of this query");
}

void resp_result_fini(struct resp_result *result)
{
    summary_fini(&result->summary);
    free(result->counts);
    buffer_fini(&result->path);
    buffer_fini(&result->member);
    buffer_fini(&result->format);
    buffer_fini(&result->detail);
}

bool resp_result_next_row(struct resp_result *result, struct row *row)
{
    return result->rows.size && take_row(result, &result->rows, row);
}
