/* The client's reader: the same verdict however a reply is cut, and a result that it accepts is consistent,
 * and is read back unchanged after the daemon's own writer has written it. */
#include "proto/resp/resp_reply.h"
#include "tests/fuzz/documents.h"

static enum resp_reply_state scan_in_pieces(struct resp_reply_scan *scan, struct bytes input,
                                            size_t piece_size)
{
    enum resp_reply_state state = RESP_REPLY_PARTIAL;
    for (size_t size = 0; state == RESP_REPLY_PARTIAL && size < input.size;) {
        size += piece_size;
        struct bytes arrived = isolate(bytes_first(input, size));
        state = resp_reply_scan(scan, arrived);
        free((void *)arrived.data);
    }
    return state;
}

/* Counts what is owed in its own way: a whole reply's items use it up exactly at its end. */
static void require_whole(struct bytes reply)
{
    for (uint64_t owed = 1; owed > 0; owed--) {
        struct resp_item item;
        REQUIRE(resp_reply_take(&reply, &item));
        if (item.type == RESP_ARRAY || item.type == RESP_PUSH || item.type == RESP_MAP)
            owed += item.type == RESP_MAP ? 2 * item.number : item.number;
    }
    REQUIRE(reply.size == 0);
}

static void require_round_trip(const struct result *result, const struct query *query)
{
    const struct report_style style = {.form = REPORT_RESP3};
    struct buffer written = write_document(result, style);
    struct error error;
    struct result *again = document_read_reply(buffer_bytes(&written), query, &error);
    REQUIRE(again);
    struct buffer rewritten = write_document(again, style);
    REQUIRE(bytes_equal(buffer_bytes(&written), buffer_bytes(&rewritten)));
    result_free(again);
    buffer_fini(&written);
    buffer_fini(&rewritten);
}

static void read_as_result(struct bytes reply, uint8_t setting)
{
    struct query query;
    struct error error;
    query_init(&query);
    query.total_only = setting & 1;
    query.shard.count = setting & 2;
    REQUIRE(query_finish(&query, &error));
    struct result *result = document_read_reply(reply, &query, &error);
    if (result)
        require_round_trip(result, &query);
    else
        require_safe_message(&error);
    result_free(result);
    query_fini(&query);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bytes input = {data, size};
    uint8_t setting = take_setting(&input), tightness = take_setting(&input);
    size_t max_bytes = tightness < 128 ? MIB : tightness - 127U;
    struct resp_reply_scan whole = {.max_bytes = max_bytes}, cut = whole;
    enum resp_reply_state state = resp_reply_scan(&whole, input);
    REQUIRE(scan_in_pieces(&cut, input, setting / 4 + 1U) == state);
    REQUIRE(cut.size == whole.size && whole.size <= max_bytes && whole.size <= input.size);
    if (state != RESP_REPLY_WHOLE)
        return 0;
    struct bytes reply = isolate(bytes_first(input, whole.size));
    require_whole(reply);
    read_as_result(reply, setting);
    free((void *)reply.data);
    return 0;
}
