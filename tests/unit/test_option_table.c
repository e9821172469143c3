/* Walks the query's option table: each entry must reach exactly the places that its scope names. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include <cmocka.h>

#include "proto/query/query.h"

/* A value that each kind of option takes, and that is not its default. */
static const char *sample_for(const struct option_spec *spec)
{
    static const char *const samples[][2] = {
        {"N", "7"},       {"CHAR", ";"},        {"SIZE", "7M"},           {"SECONDS", "1.5"},
        {"I/N", "1/2"},   {"CONDITION", "a=b"}, {"LIST:FIELD", "99.9:a"}, {"TIME", "2026-03-01T00:00:00Z"},
        {"PERIOD", "1h"}, {"ZONE", "+05:45"},   {"YEAR", "2020"},         {"[=SLACK]", "1h"},
        {"FORMAT", "%s"}, {"NAME", "CP1252"},   {"NAME=EXPR", "a = 1"},   {"NAME=TEXT", "a=b"},
    };
    for (size_t i = 0; i < LENGTH_OF(samples); i++) {
        if (strcmp(spec->value, samples[i][0]) == 0)
            return samples[i][1];
    }
    const char *last_choice = strrchr(spec->value, '|');
    return last_choice ? last_choice + 1 : "sample";
}

struct written {
    struct buffer words, description, fingerprint, plan_key;
};

static void join(struct string_list *list, struct buffer *out)
{
    for (size_t i = 0; i < list->count; i++)
        buffer_printf(out, "%s\n", string_list_text(list, i));
    string_list_fini(list);
}

static struct written write_all_ways(const struct query *query)
{
    struct written written = {0};
    struct string_list list = {0};
    assert_true(query_to_words(query, &list));
    join(&list, &written.words);
    assert_true(query_describe(query, &list));
    join(&list, &written.description);
    query_add_fingerprint(query, &written.fingerprint);
    query_add_plan_key(query, &written.plan_key);
    return written;
}

static void written_fini(struct written *written)
{
    buffer_fini(&written->words);
    buffer_fini(&written->description);
    buffer_fini(&written->fingerprint);
    buffer_fini(&written->plan_key);
}

static void parse(struct query *query, const struct bytes *words, size_t count)
{
    struct error error;
    query_init(query);
    if (!query_parse(query, words, count, &error))
        fail_msg("%s", error.text);
}

static bool differ(const struct buffer *a, const struct buffer *b)
{
    return !bytes_equal(buffer_bytes(a), buffer_bytes(b));
}

static void assert_survives_its_words(const struct query *query, const struct written *written)
{
    struct string_list words = {0};
    struct query again;
    assert_true(query_to_words(query, &words));
    parse(&again, words.items, words.count);
    struct written rewritten = write_all_ways(&again);
    assert_string_equal(buffer_text(&rewritten.words), buffer_text(&written->words));
    written_fini(&rewritten);
    query_fini(&again);
    string_list_fini(&words);
}

/* A query that nearly any one option may be added to. */
static const char *const base[] = {"--regexp=x", "--by=_pattern", "--tz=UTC", "--since=2020-01-01T00:00:00Z",
                                   "--sum=x"};

/* Some options go only with another, or with no count. */
static const struct {
    const char *name, *base[4];
} own_bases[] = {
    {"fields", {0}},
    {"list-files", {0}},
    {"title", {"--format=html"}},
    {"tail", {"--last=7", "--no-count"}},
    {"context", {"--last=7"}},
    {"columns", {"--last=7"}},
    {"no-count", {"--last=7"}},
    {"with-levels", {"--last=7"}},
    {"suspect", {"--explain=a"}},
    {"pass", {"--explain=a", "--suspect=b", "--mergeable"}},
};

/* Returns their number. */
static size_t list_base(const struct option_spec *spec, struct bytes *words)
{
    for (size_t i = 0; i < LENGTH_OF(own_bases); i++) {
        size_t count = 0;
        for (; own_bases[i].base[count]; count++)
            words[count] = bytes_of(own_bases[i].base[count]);
        if (strcmp(own_bases[i].name, spec->name) == 0)
            return count;
    }
    for (size_t i = 0; i < LENGTH_OF(base); i++)
        words[i] = bytes_of(base[i]);
    return LENGTH_OF(base);
}

/* The places that `spec` changes: Words, Description, Fingerprint and Plan key. */
static void find_places(const struct option_spec *spec, char places[5])
{
    char word[100];
    (void)snprintf(word, sizeof word, "--%s%s%s", spec->name, spec->value ? "=" : "",
                   spec->value ? sample_for(spec) : "");
    struct bytes words[LENGTH_OF(base) + 1];
    size_t count = list_base(spec, words);
    words[count] = bytes_of(word);
    struct query without, with;
    parse(&without, words, count);
    parse(&with, words, count + 1);
    struct written a = write_all_ways(&without), b = write_all_ways(&with);
    (void)snprintf(places, 5, "%s%s%s%s", differ(&a.words, &b.words) ? "W" : "",
                   differ(&a.description, &b.description) ? "D" : "",
                   differ(&a.fingerprint, &b.fingerprint) ? "F" : "",
                   differ(&a.plan_key, &b.plan_key) ? "P" : "");
    assert_survives_its_words(&with, &b);
    written_fini(&a);
    written_fini(&b);
    query_fini(&without);
    query_fini(&with);
}

static void each_option_is_written_where_its_scope_says(void **state)
{
    (void)state;
    static const char *const expected[] = {
        [SCOPE_NONE] = "a scope",   [SCOPE_MEASURE] = "WFP", [SCOPE_CONTENT] = "WDFP",
        [SCOPE_WINDOW] = "WDF",     [SCOPE_METHOD] = "WFP",  [SCOPE_SELECTION] = "WD",
        [SCOPE_PRESENTATION] = "W", [SCOPE_EXECUTION] = "W", [SCOPE_LOCAL] = "",
    };
    const struct option_spec *const tables[] = {query_options, scan_limit_options};
    size_t count = 0;
    for (size_t i = 0; i < LENGTH_OF(tables); i++) {
        for (const struct option_spec *spec = tables[i]; spec->name; spec++, count++) {
            char places[5];
            find_places(spec, places);
            /* --histogram adds measures, and also asks for bars. */
            enum option_scope scope = strcmp(spec->name, "histogram") == 0 ? SCOPE_MEASURE : spec->scope;
            /* The key of a --measure does not say what it is, so a result describes it. */
            scope = strcmp(spec->name, "measure") == 0 ? SCOPE_CONTENT : scope;
            if (strcmp(places, expected[scope]) != 0)
                fail_msg("--%s changes '%s', and should change '%s'", spec->name, places, expected[scope]);
        }
    }
    assert_true(count > 50);
}

static void a_measure_is_read_back_from_its_key(void **state)
{
    (void)state;
    static const char *const keys[] = {"lines",     "bytes",     "byte:0",     "match:",   "match:a:b",
                                       "any",       "events",    "distinct:a", "mean:a.b", "p50:a",
                                       "p99.9:a:b", "p0.0001:a", "p100:a"};
    static const char *const others[] = {
        "", "line", "linesx", "byte:256", "byte:", "sum:", "p:a", "p0:a", "p100.1:a", "p50", "p1.00001:a"};
    struct measure measure;
    for (size_t i = 0; i < LENGTH_OF(keys); i++) {
        struct buffer key = {0};
        assert_true(measure_parse_key(bytes_of(keys[i]), &measure));
        measure_add_key(&key, &measure);
        assert_string_equal(buffer_text(&key), keys[i]);
        buffer_fini(&key);
    }
    for (size_t i = 0; i < LENGTH_OF(others); i++)
        assert_false(measure_parse_key(bytes_of(others[i]), &measure));
}

static void a_condition_has_one_spelling(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"status >= 500", "status>=500"},
        {" k != a ", "k!=a "},
        {"~ a=b", "~a=b"},
        {" !~x", "!~x"},
        {"k=", "k="},
        {"k= =x", "k= =x"},
        {"k! =x", "k! =x"},
        {"k~=", "k~="},
        {"k=<html>", "k=<html>"},
        {"status", NULL},
        {"=a", NULL},
        {"k==1", NULL},
        {"k=~a", NULL},
        {"k=>5", NULL},
        {"k<>5", NULL},
    };
    for (size_t i = 0; i < LENGTH_OF(cases); i++) {
        struct condition condition;
        struct error error;
        struct buffer text = {0};
        assert_int_equal(condition_parse(bytes_of(cases[i][0]), &condition, &error), cases[i][1] != NULL);
        if (cases[i][1]) {
            condition_add_text(&text, &condition);
            assert_string_equal(buffer_text(&text), cases[i][1]);
        }
        buffer_fini(&text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_option_is_written_where_its_scope_says),
        cmocka_unit_test(a_measure_is_read_back_from_its_key),
        cmocka_unit_test(a_condition_has_one_spelling),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
