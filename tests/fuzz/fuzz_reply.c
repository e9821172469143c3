/* The client's reader: the same verdict however a reply is cut, and a result that it accepts is consistent,
 * and is read back unchanged after the daemon's own writer has written it. */
#include "proto/resp/resp_reply.h"
#include "proto/result/report.h"
#include "proto/result/resp_reply_result.h"
#include "tests/fuzz/require.h"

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

static struct buffer rewrite(struct resp_result *result, const struct query *query)
{
    struct buffer out = {0};
    struct string_list options = {0};
    struct heading heading = {&query->keys, &options, query->shard, query->total_only};
    struct report *report = report_new(&heading, &(struct report_style){.form = REPORT_RESP3}, &out);
    REQUIRE(report);
    for (struct row row; resp_result_next_row(result, &row);) {
        REQUIRE(status_is_complete(row.status) || !summary_is_complete(&result->summary));
        report_row(report, &row);
    }
    report_end(report, &result->summary);
    report_free(report);
    REQUIRE(!out.failed);
    return out;
}

static void require_round_trip(struct resp_result *result, const struct query *query)
{
    struct buffer written = rewrite(result, query);
    struct resp_result again;
    struct error error;
    REQUIRE(resp_result_init(&again, buffer_bytes(&written), query, &error));
    struct buffer rewritten = rewrite(&again, query);
    REQUIRE(bytes_equal(buffer_bytes(&written), buffer_bytes(&rewritten)));
    resp_result_fini(&again);
    buffer_fini(&written);
    buffer_fini(&rewritten);
}

static void read_as_result(struct bytes reply, uint8_t setting)
{
    struct query query;
    struct resp_result result;
    struct error error;
    query_init(&query);
    query.total_only = setting & 1;
    query.shard.count = setting & 2;
    REQUIRE(query_finish(&query, &error));
    if (resp_result_init(&result, reply, &query, &error))
        require_round_trip(&result, &query);
    else
        require_safe_message(&error);
    resp_result_fini(&result);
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
