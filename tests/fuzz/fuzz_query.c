/* The query options: a refusal is one safe line, an accepted query keeps its header's promises, and
 * query_to_words() gives words that parse into the same question, which hayrake --server relies on. */
#include "tests/fuzz/queries.h"

/* With the byte after it, stands for an option's name, so that a new option needs no dictionary entry. */
#define OPTION_MARK 0x1e

static const char *option_name(size_t index)
{
    const struct option_spec *tables[] = {query_options, scan_limit_options};
    for (size_t table = 0;; table = (table + 1) % LENGTH_OF(tables))
        for (const struct option_spec *spec = tables[table]; spec->name; spec++)
            if (index-- == 0)
                return spec->name;
}

static void split(struct bytes input, struct string_list *words)
{
    struct buffer word = {0};
    while (input.size) {
        uint8_t byte = take_setting(&input);
        if (byte == OPTION_MARK)
            buffer_printf(&word, "--%s", option_name(take_setting(&input)));
        else if (byte != END_OF_WORD)
            buffer_add_byte(&word, byte);
        if (byte == END_OF_WORD || input.size == 0) {
            REQUIRE(string_list_add(words, buffer_bytes(&word)));
            buffer_truncate(&word, 0);
        }
    }
    buffer_fini(&word);
}

static size_t occurrences(const struct string_list *words, struct bytes word)
{
    size_t count = 0;
    for (size_t i = 0; i < words->count; i++)
        count += bytes_equal(words->items[i], word);
    return count;
}

static void require_no_nul(const struct string_list *words)
{
    for (size_t i = 0; i < words->count; i++)
        REQUIRE(strlen(string_list_text(words, i)) == words->items[i].size);
}

static void require_promises(const struct query *query)
{
    size_t patterns = 0;
    for (size_t i = 0; i < query->keys.count; i++) {
        struct bytes key = query->keys.items[i];
        REQUIRE(text_is_utf8(key) && !memchr(key.data, '\n', key.size));
        REQUIRE(query->histogram || occurrences(&query->keys, key) == 1);
        patterns += query->measures[i].kind == MEASURE_MATCH;
    }
    REQUIRE((query->keys.count == 0) == query->events.examples.counts_nothing);
    REQUIRE(patterns == (query->patterns_are_keys ? 0 : query->pattern_count));
    REQUIRE(!(query->match.occurrences && query->match.invert_match));
    REQUIRE(query->shard.count == 0 || query->shard.index < query->shard.count);
    REQUIRE(query->shard.count <= QUERY_MAX_SHARDS && query->shard.range_bytes > 0);
    require_no_nul(&query->paths);
    require_no_nul(&query->include);
    require_no_nul(&query->exclude);
    require_no_nul(&query->exclude_dir);
}

static bool is_subset(const struct string_list *a, const struct string_list *b)
{
    for (size_t i = 0; i < a->count; i++)
        if (!occurrences(b, a->items[i]))
            return false;
    return true;
}

static bool is_same_set(const struct string_list *a, const struct string_list *b)
{
    return is_subset(a, b) && is_subset(b, a);
}

static void require_same_question(const struct query *a, const struct query *b)
{
    REQUIRE(a->keys.count == b->keys.count);
    for (size_t i = 0; i < a->keys.count; i++)
        REQUIRE(bytes_equal(a->keys.items[i], b->keys.items[i]));
    struct buffer first = {0}, second = {0};
    query_add_fingerprint(a, &first);
    query_add_fingerprint(b, &second);
    REQUIRE(bytes_equal(buffer_bytes(&first), buffer_bytes(&second)));
    buffer_fini(&first);
    buffer_fini(&second);
    REQUIRE(a->follow == b->follow && a->total_only == b->total_only && a->no_cache == b->no_cache);
    REQUIRE(a->histogram == b->histogram && a->timeout_ms == b->timeout_ms);
    REQUIRE(memcmp(&a->shard, &b->shard, sizeof a->shard) == 0);
    REQUIRE(memcmp(&a->limits, &b->limits, sizeof a->limits) == 0);
    REQUIRE(is_same_set(&a->include, &b->include) && is_same_set(&a->exclude, &b->exclude));
    REQUIRE(is_same_set(&a->exclude_dir, &b->exclude_dir));
}

static void require_round_trip(const struct query *query)
{
    struct string_list words = {0};
    struct query again;
    struct error error;
    REQUIRE(query_to_words(query, &words));
    REQUIRE(parse_words(&again, &words, &error));
    REQUIRE(again.paths.count == 0 && again.format == FORMAT_UNSET);
    require_same_question(query, &again);
    query_fini(&again);
    string_list_fini(&words);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct string_list words = {0};
    struct query query;
    struct error error;
    split((struct bytes){data, size}, &words);
    if (parse_words(&query, &words, &error)) {
        require_promises(&query);
        require_round_trip(&query);
    } else {
        require_safe_message(&error);
    }
    query_fini(&query);
    string_list_fini(&words);
    return 0;
}
