/* The state that a shard, a daemon or the cache gives, past its checksum: whatever of it decodes can be
 * summed up and shown safely. */
#include "tests/fuzz/documents.h"

#define WORD(literal)                                                                                        \
    {                                                                                                        \
        (const uint8_t *)(literal), sizeof(literal) - 1                                                      \
    }

/* Each bit of the input's first byte adds one of these. */
static const struct bytes options[] = {
    WORD("--by=k"),       WORD("--every=auto"), WORD("--top=1"),     WORD("--show=2"),
    WORD("--distinct=k"), WORD("--sum=n"),      WORD("--max=_time"), WORD("--percentile=50:n"),
};

/* Its cells keep texts. */
static const struct bytes formulas[] = {
    WORD("--by=k"),
    WORD("--every=auto"),
    WORD("--top=1"),
    WORD("--measure=a=first(k)"),
    WORD("--measure=b=last(n+1)"),
    WORD("--measure=c=last(_time)"),
    WORD("--measure=d=values(k)"),
    WORD("--measure=e=count(n)+count()"),
    WORD("--fail-if=a>b"),
};

static const struct bytes insights[] = {WORD("--facets"), WORD("--explain=bad=1"),
                                        WORD("--suspect=k = \"a\""), WORD("--suspect=n >= 500")};
static const struct bytes first_pass[] = {WORD("--explain=bad=1"), WORD("--pass=first"), WORD("--mergeable")};
static const struct bytes latest[] = {WORD("--last=2"), WORD("--context=1")};

/* --top needs one of the two options before it, so these bytes are free to choose a whole query. */
static const struct whole_query {
    uint8_t setting;
    const struct bytes *words;
    size_t count;
} whole_queries[] = {
    {4, formulas, LENGTH_OF(formulas)},
    {12, insights, LENGTH_OF(insights)},
    {20, first_pass, LENGTH_OF(first_pass)},
    {28, latest, LENGTH_OF(latest)},
};

static void parse_query(struct query *query, uint8_t setting)
{
    struct error error;
    query_init(query);
    for (const struct whole_query *whole = whole_queries; whole < whole_queries + LENGTH_OF(whole_queries);
         whole++) {
        if (whole->setting == setting) {
            REQUIRE(query_parse(query, whole->words, whole->count, &error));
            return;
        }
    }
    struct bytes words[LENGTH_OF(options) + 1] = {WORD("--tz=+01:00")};
    size_t count = 1;
    if (!(setting & 3))
        setting &= (uint8_t)~4;
    for (size_t i = 0; i < LENGTH_OF(options); i++) {
        if (setting >> i & 1)
            words[count++] = options[i];
    }
    REQUIRE(query_parse(query, words, count, &error));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bytes input = {data, size};
    struct query query;
    parse_query(&query, take_setting(&input));
    query.total_only = true;
    struct result result = {0};
    REQUIRE(heading_init(&result.heading, &query, NULL, &(struct error){0}) &&
            summary_init(&result.summary, &result.heading, NULL));
    struct row row = {bytes_of("a.log"), .format = RESULT_PLAIN_FORMAT, .detail = "", .state = input};
    summary_add(&result.summary, &row);
    summary_finish(&result.summary);
    if (query.events.pass == PASS_FIRST)
        (void)summary_add_suspects(&result.summary, &query, &(struct error){0});
    else if (row.status == STATUS_OK)
        require_safe_views(&result);
    summary_fini(&result.summary);
    heading_fini(&result.heading);
    query_fini(&query);
    return 0;
}
