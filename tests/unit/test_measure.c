/* Tallies: every measure, however the content is cut into spans and pieces. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

#include "tests/unit/cutting.h"

#define MAX_WORDS 8
#define MAX_MEASURES 300
#define BYTES(text)                                                                                          \
    {                                                                                                        \
        (const uint8_t *)(text), sizeof(text) - 1                                                            \
    }
#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define BOM "\xef\xbb\xbf"

/* Patterns take different paths alone, in a large set, and with PCRE2 alone. */
enum path {
    ALONE,
    IN_A_LARGE_SET,
    BY_PCRE2,
    PATH_COUNT
};

struct counter {
    struct query query;
    struct stop stop;
    struct plan *plan;
    struct tally *tally;
    uint64_t counts[MAX_MEASURES];
    struct outcome outcome;
};

static void counter_init(struct counter *counter, const char *const *texts, enum path path)
{
    static const char *const others[] = {"-eZa", "-eZb", "-eZc", "-eZd", "-eZe", "-eZf", "-eZg", "-eZh",
                                         "-eZi", "-eZj", "-eZk", "-eZl", "-eZm", "-eZn", "-eZo", "-eZp"};
    struct bytes words[MAX_WORDS + LENGTH_OF(others)];
    size_t count = 0;
    for (; texts[count]; count++)
        words[count] = bytes_of(texts[count]);
    for (size_t i = 0; path == IN_A_LARGE_SET && i < LENGTH_OF(others); i++)
        words[count++] = bytes_of(others[i]);
    if (path == BY_PCRE2)
        words[count++] = bytes_of("--matcher=pcre2");

    *counter = (struct counter){0};
    struct error error;
    struct kernels kernels;
    assert_true(kernels_select(&kernels, KERNEL_AUTO));
    query_init(&counter->query);
    if (!query_parse(&counter->query, words, count, &error) ||
        !(counter->plan = plan_new(&counter->query, &kernels, &error)))
        fail_msg("%s", error.text);
    scan_limits_set_defaults(&counter->query.limits);
    counter->tally = tally_new(counter->plan, counter->query.limits.line_bytes, &counter->stop);
    assert_non_null(counter->tally);
}

static void counter_fini(struct counter *counter)
{
    tally_free(counter->tally);
    plan_release(counter->plan);
    query_fini(&counter->query);
}

static void count(struct counter *counter, struct bytes content, struct cuts cuts)
{
    counter->outcome = (struct outcome){0};
    cutting_count_measures(&counter->query, counter->tally, content, cuts, counter->counts,
                           &counter->outcome);
}

static void add_repeated(struct buffer *out, const char *text, size_t times)
{
    for (size_t i = 0; i < times; i++)
        buffer_add_text(out, text);
}

static uint64_t count_simply(struct bytes content, struct measure measure)
{
    uint64_t total = 0;
    for (size_t i = 0; i < content.size; i++) {
        uint8_t byte = content.data[i], before = i > 0 ? content.data[i - 1] : '\n';
        total += measure.kind == MEASURE_BYTES || (measure.kind == MEASURE_LINES && byte == '\n') ||
                 (measure.kind == MEASURE_RECORDS && before == '\n') ||
                 (measure.kind == MEASURE_BYTE && byte == measure.byte) ||
                 (measure.kind == MEASURE_WORDS && kernel_is_word_byte(byte) && !kernel_is_word_byte(before));
    }
    return total;
}

static void byte_measures_do_not_depend_on_the_cuts(void **state)
{
    (void)state;
    const char *const *queries[] = {
        WORDS("-l"),
        WORDS("--records"),
        WORDS("--bytes"),
        WORDS("--words"),
        WORDS("--byte=255", "--byte=0", "--records", "--words", "-l"),
        WORDS("--histogram", "--records", "--words"),
        WORDS("--words", "--bytes", "--records", "--byte=13", "-eno such line"),
    };
    static uint8_t data[40000];
    uint64_t random = 1;
    for (size_t i = 0; i < sizeof data; i++)
        data[i] = (uint8_t) "ab \n\r\t\0\xff"[cutting_random(&random) % 8];

    for (size_t q = 0; q < LENGTH_OF(queries); q++) {
        struct counter counter;
        counter_init(&counter, queries[q], ALONE);
        for (size_t round = 0; round < 60; round++) {
            struct bytes content = {data + round, round < 58 ? round : sizeof data - round};
            size_t span_bytes = 1 + 2 * content.size / (1 + round % 7);
            count(&counter, content, (struct cuts){span_bytes, 1 + span_bytes / (1 + round % 2), round});
            for (size_t i = 0; i < counter.query.keys.count; i++)
                assert_int_equal(counter.counts[i], count_simply(content, counter.query.measures[i]));
        }
        counter_fini(&counter);
    }
}

struct match_case {
    const char *words[MAX_WORDS];
    struct bytes content;
    uint64_t count; /* of the first pattern */
};

static void expect(struct counter *counter, const struct match_case *example, struct cuts cuts,
                   enum status status)
{
    count(counter, example->content, cuts);
    if (counter->counts[0] != example->count || counter->outcome.status != status)
        fail_msg("%s %s in spans of %zu and pieces of %zu: %s %llu, not %s %llu", example->words[0],
                 example->words[1] ? example->words[1] : "", cuts.span_bytes, cuts.piece_bytes,
                 status_name(counter->outcome.status), (unsigned long long)counter->counts[0],
                 status_name(status), (unsigned long long)example->count);
}

static void check_short_examples(const struct match_case *examples, size_t example_count, enum status status)
{
    for (const struct match_case *example = examples; example < examples + example_count; example++) {
        for (enum path path = ALONE; path < PATH_COUNT; path++) {
            struct counter counter;
            counter_init(&counter, example->words, path);
            for (size_t size = 1; size <= example->content.size + 1; size++) {
                expect(&counter, example, (struct cuts){size, MIB, 0}, status);
                expect(&counter, example, (struct cuts){MIB, size, 0}, status);
                expect(&counter, example, (struct cuts){size, 2, size}, status);
            }
            counter_fini(&counter);
        }
    }
}

#define CHECK_EXAMPLES(status, ...)                                                                          \
    static const struct match_case examples[] = {__VA_ARGS__};                                               \
    (void)state;                                                                                             \
    check_short_examples(examples, LENGTH_OF(examples), (status))

// clang-format off
static void lines_are_what_people_saved(void **state)
{
    CHECK_EXAMPLES(STATUS_OK,
        {{"-e", ""}, BYTES(""), 0},
        {{"-e", ""}, BYTES("a\n\nb\n"), 3},
        {{"-e^$"}, BYTES("a\n\n\r\nb\n"), 2},
        {{"-eworld$", "-i"}, BYTES("World\nWorld"), 2},
        {{"-ehit$"}, BYTES("hit\r\nhit\r\r\nhit\r"), 1},
        {{"-ehit$", "--raw"}, BYTES("hit\r\nhit\n"), 1},
        {{"-ehit\\r"}, BYTES("hit\r\nhit\r\r\nhit\r"), 2},
        {{"-ehit\\r", "--raw"}, BYTES("hit\r\nhit\r\r\nhit\r"), 3},
        {{"-ehit."}, BYTES("hit\r\nhit\r\r\nhit\n"), 1},
        {{"-ehit\\b\\W"}, BYTES("hit\r\nhit\rx\n"), 1},
        {{"-ehit", "-x"}, BYTES(BOM "hit\r\nhit\nhit \n" BOM "hit\nhit"), 3},
        {{"-e^hit"}, BYTES(BOM "hit\n" BOM "hit\nhit\n"), 2},
        {{"-e^hit", "--raw"}, BYTES(BOM "hit\nhit\n"), 1},
        {{"-e^\\xef\\xbb"}, BYTES("\xef\xbbhit\n"), 1},
        {{"-e", ""}, BYTES(BOM), 0},
        {{"-e\\x00a\\x00"}, BYTES("\0a\0\n\0a\n"), 1},
        {{"-e^hit"}, BYTES("\0\0hit\nhit\n"), 1});
}

static void a_match_never_crosses_lines(void **state)
{
    CHECK_EXAMPLES(STATUS_OK,
        {{"-eaa\\sbb"}, BYTES("aa\nbb\naa bb\n"), 1},
        {{"-eaa[^x]+bb"}, BYTES("aa\nbb\naa bb\n"), 1},
        {{"-e(?s)aa.bb"}, BYTES("aa\nbb\naa bb\n"), 1},
        {{"-eaa\\Rbb"}, BYTES("aa\nbb\naa\rbb\n"), 1},
        {{"-eaa\\vbb"}, BYTES("aa\nbb\naa\fbb\n"), 1},
        {{"-eaa\\n"}, BYTES("aa\nbb\n"), 0},
        {{"-eaa\\x0abb"}, BYTES("aa\nbb\n"), 0},
        {{"-e(?<=\\n)bb"}, BYTES("aa\nbb\n"), 0},
        {{"-e\\Abb\\z"}, BYTES("aa\nbb\nbb\r\nbbb\n"), 2});
}

static void modifiers_mean_what_they_do_in_grep(void **state)
{
    CHECK_EXAMPLES(STATUS_OK,
        {{"-eaa"}, BYTES("aaaa 12345 aa\n"), 1},
        {{"-eaa", "-o"}, BYTES("aaaaa 12345 aa\n"), 3},
        {{"-e[0-9]+", "-o"}, BYTES("aaaa 12345 aa\n"), 1},
        {{"-ex*", "-o"}, BYTES("axxbx\n\n"), 2},
        {{"-e^a", "-o"}, BYTES("aaa\naa\n"), 2},
        {{"-ea\\K", "-o"}, BYTES("aaa\n"), 0},
        {{"-e", "", "-o"}, BYTES("aaa\n"), 0},
        {{"-ehit", "-v"}, BYTES("hit\nmiss\n\nmiss"), 3},
        {{"-eh.t", "-v"}, BYTES("hit\nmiss\n\nmiss"), 3},
        {{"-e10.0.0.1", "-Fw"}, BYTES("10.0.0.12 10.0.0.1\n10.0.0.12\n10x0x0x1\n"), 1},
        {{"-ea a", "-w"}, BYTES("ba a a\n_a a\n"), 1},
        {{"-ea|ab", "-w"}, BYTES("ab\nabc\n"), 1},
        {{"-ea|b", "-x"}, BYTES("ab\nb\n"), 1},
        {{"-e", "", "-w"}, BYTES("a\r\na \n\n"), 2},
        {{"-e", "", "-x"}, BYTES("a\n\r\n\n"), 2},
        {{"-e\\Qa.", "-x"}, BYTES("a.\nab\n"), 1},
        {{"-e(?x) a b # both", "-w"}, BYTES("ab\nabc\n"), 1},
        {{"-e(*NOTEMPTY)x*"}, BYTES("a\nx\n"), 1},
        {{"-e(*NO_JIT)(*UCP)a+", "-w"}, BYTES("aa\nab\n"), 1},
        {{"-e[@", "-Fi"}, BYTES("{`\n[@\n"), 1});
}

static void prefilters_never_change_a_count(void **state)
{
    CHECK_EXAMPLES(STATUS_OK,
        {{"-e(\\w\\w) \\1"}, BYTES("ab ab\nab cd\n"), 1},
        {{"-eab (?!ab)"}, BYTES("ab ab\nab cd\n"), 1},
        {{"-e\\w+=\\w+"}, BYTES("a=\n=b\nab=cd e=f\na=\r\n"), 1},
        {{"-e(x)?key\\1"}, BYTES("xkeyx\nkeyx\n"), 1},
        {{"-ex*+xkey"}, BYTES("xxkey\n"), 0},
        {{"-ex{0,2}+[xy]key$"}, BYTES("xxxkey\nxkey\n"), 1},
        {{"-e\\b\\d+ms"}, BYTES("123ms\na123ms\n"), 1},
        {{"-e\\d+ms", "-x"}, BYTES("123ms\n 123ms\n"), 1},
        {{"-e(?<=id=)\\d\\d"}, BYTES("id=12\nid 12\n"), 1},
        {{"-eKey(?i)one|two"}, BYTES("KeyONE\nkeyone\nTWO\n"), 2},
        {{"-e((?i)key)one"}, BYTES("KEYone\nKEYONE\n"), 1},
        {{"-e(key){2}|lock{2,}s"}, BYTES("key\nkeykey\nlocks\nlockkks\n"), 2},
        {{"-ez{33}"}, BYTES("zzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzz\nzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzz\n"), 1},
        {{"-e[]x[:digit:]]{2}\\]"}, BYTES("]1]\nx]\n"), 1},
        {{"-e{\"id\":\\d}"}, BYTES("{\"id\":1}\n"), 1},
        {{"-eaaa(*COMMIT)b"}, BYTES("aaac aaab\naaab\n"), 1},
        /* Long literals beside a wildcard, which some engines miss. */
        {{"-e-.*\\s-"}, BYTES("-queue-delivery/north/warehouse-queue-delivery/north/warehouse--\v-\n"), 1},
        {{"-e^job/batch/pipelines-(live|beta)-.*/[0-9]+$",
          "-e^queue-deliverymanagement/north/warehouse-(east|west)-.*/0$"},
         BYTES("job/batch/pipelines-live-build-job-job-importer/0"), 1});
}

static void a_non_ascii_pattern_is_utf8(void **state)
{
    CHECK_EXAMPLES(STATUS_OK,
        {{"-ea.b"}, BYTES("a\x9d" "b\naéb\n"), 1},
        {{"-eé.b"}, BYTES("é\x9d" "b\nééb\n\xff" "é日b\xc3\n"), 2},
        {{"-eéchec", "-i"}, BYTES("\xff ÉCHEC\néchec\n\xc3échec\xa9\nechec\n"), 3},
        {{"-eéchec", "-Fiwo"}, BYTES("ÉCHEC\xff" "échec échecs\n"), 2},
        {{"-eékilos", "-ix"}, BYTES("É\xe2\x84\xaaILO\xc5\xbf\r\n"), 1},
        {{"-eékilos+", "-i"}, BYTES("É\xe2\x84\xaaILO\xc5\xbf\n"), 1},
        {{"-eGröße: \\S+$"}, BYTES("Größe: groß\nGröße: 5\nGröße: a b\nGröße: \xff\n"), 2},
        {{"-eé\\D\\W\\S", "-x"}, BYTES("é日😀é\néa-b\né1-b\n"), 2},
        {{"-e(*UTF)(?:\\W){2}", "-o"}, BYTES("éé日日\xff" "é\n"), 2},
        {{"-e(?x) é (?#[) \\Q[\\E \\S # \\S"}, BYTES("é[é\n"), 1},
        {{"-eé\\Q\\S\\E\\\\S[a\\S]\\c\\S"}, BYTES("é\\S\\Sé\x1cS\n"), 1},
        {{"-eé{2}"}, BYTES("éé\né\xa9\n"), 1},
        {{"-eé*", "-o"}, BYTES("日éé\xa9é\n"), 2},
        {{"-eé\\xe9"}, BYTES("éé\né\xe9\n"), 1},
        {{"-e\\xe9", "-i"}, BYTES("\xe9\n\xc9\né\n"), 1},
        {{"-e(*UTF)^.$"}, BYTES("é\n\xf0\n"), 1});
}

static void the_optimisations_of_pcre2_never_change_a_count(void **state)
{
    CHECK_EXAMPLES(STATUS_OK,
        {{"-e(Failed password|Failed).*password"}, BYTES("Failed password for root\n"), 1},
        {{"-e(user|client)[\\w-]{0,20}="}, BYTES("user=\nclient-id=\nid=\n"), 2},
        {{"-e(?>[^ ]*|1)1"}, BYTES("a11-1 \n"), 0},
        {{"-e^y?(a|abc){3,}+x"}, BYTES("abcabcax\nabcax\n"), 1},
        {{"-e(x|^y){0}+q"}, BYTES("aq\nq\ny\n"), 2},
        {{"-e^(a((?-i)|z){3,}+){2}b", "-o"}, BYTES("aab\nab\n"), 1},
        {{"-e.*(é|è)"}, BYTES("a\xff" "bé\n\x85\x85è\n"), 2},
        {{"-e.*?(a|bc)", "-o"}, BYTES("xaxbcxa\n"), 3});
}

static void every_release_of_pcre2_reads_a_pattern_as_perl_does(void **state)
{
    CHECK_EXAMPLES(STATUS_OK,
        {{"-e^ax{,2}b"}, BYTES("ab\naxxb\naxxxb\nax{,2}b\n"), 2},
        {{"-e\\Qx{,2}\\E|[{,2}]!|y\\{,2}"}, BYTES("x{,2}\n0!\n,!\ny{,2}\n"), 3},
        {{"-e^\\p{Lu}$"}, BYTES("É\né\n\xc9\n"), 1},
        {{"-e^\\p{Lu}$", "-i"}, BYTES("É\né\n1\n"), 2},
        {{"-e^((?i)[\\p{Lu}])\\p{Lu}$"}, BYTES("éÉ\néé\n"), 1},
        {{"-e\\\\p."}, BYTES("\\p\xff\n"), 1},
        {{"-eé[^k]", "-i"}, BYTES("é\xff\né\xc3\néK\néa\n"), 1});
}

static void a_utf8_word_ends_where_letters_of_any_script_do(void **state)
{
    CHECK_EXAMPLES(STATUS_OK,
        {{"-eкот", "-w"}, BYTES("кот\nкотёнок\nскот\n«кот»\nкот\xd1\nя\x85кот\n"), 4},
        {{"-eкот", "-wi"}, BYTES("КОТ\nКОТЁНОК\nскот кот\n"), 2},
        {{"-eко[тд]", "-w"}, BYTES("код\nкотёнок\nскот\n«кот»\n"), 2},
        {{"-ecaf", "-w"}, BYTES("café\n"), 1});
}

static void any_counts_each_matching_line_once(void **state)
{
    CHECK_EXAMPLES(STATUS_OK,
        {{"--any", "-ea", "-eb.", "-e^c"}, BYTES("a b.\nx\nc a\nbb\r\na"), 4},
        {{"--any", "-ea", "-eb.", "-v"}, BYTES("a b.\nx\nb\r\n\na"), 3},
        {{"--any", "-ea", "-ex*$", "-o"}, BYTES("aaa\n\nb\n"), 3});
}

static void a_line_at_the_limit_is_matched(void **state)
{
    CHECK_EXAMPLES(STATUS_OK,
        {{"-eh.t", "--max-line=5"}, BYTES(BOM "12hit\r\nhit45\n12hit"), 3},
        {{"-ehit", "--max-line=5"}, BYTES("a literal has no limit: hit\n"), 1});
}

static void a_line_past_the_limit_is_left_out_by_regexes_alone(void **state)
{
    CHECK_EXAMPLES(STATUS_LIMIT,
        {{"-eh.t", "--max-line=5"}, BYTES("hit\n123hit\nhit\n"), 2},
        {{"-eh.t", "--max-line=5"}, BYTES("hit\n12hit\r"), 1},
        {{"-eh.t", "--max-line=5", "--raw"}, BYTES("12hit\r\nhit\n"), 1},
        {{"-eh.t", "--max-line=5", "-v"}, BYTES("hit\n123hit\n123456\nmiss\n"), 1},
        {{"-ehit", "-eh.t", "--max-line=5"}, BYTES("hit\n123hit\nhit\n"), 3},
        {{"-ehit", "-eh.t", "--max-line=5", "-v"}, BYTES("hit\n123hit\n123456\nmiss\n"), 2},
        {{"-e(*LIMIT_MATCH=900)(a+)+$"}, BYTES("a\naaaaaaaaaaaaaaaaaab\na\n"), 2},
        {{"-e(*LIMIT_MATCH=900)(a+)+$", "-v"}, BYTES("a\naaaaaaaaaaaaaaaaaab\nb\n"), 1},
        {{"-e(*LIMIT_MATCH=900)x|(a+)+$", "-o"}, BYTES("x\nxaaaaaaaaaaaaaaaaaab\nx\n"), 2});
}
// clang-format on

static void the_first_line_past_a_limit_names_it(void **state)
{
    (void)state;
    struct buffer content = {0};
    add_repeated(&content, "\nbbbbbbbbbbbbbbbbbbc\naaaaaaaaaaaaaaaaaac\n", 20);
    add_repeated(&content, "long", 300);
    struct counter counter;
    counter_init(&counter, WORDS("-e(*LIMIT_MATCH=900)(a+)+$", "-e(*LIMIT_MATCH=900)(b+)+$", "--max-line=1K"),
                 ALONE);
    for (size_t size = 1; size < 4 * content.size; size *= 3) {
        count(&counter, buffer_bytes(&content), (struct cuts){MIB, size, 0});
        assert_non_null(strstr(counter.outcome.detail, "match limit"));
        assert_non_null(strstr(counter.outcome.detail, "(b+)+$"));
    }
    count(&counter, bytes_after(buffer_bytes(&content), content.size - 1025), (struct cuts){MIB, MIB, 0});
    assert_non_null(strstr(counter.outcome.detail, "1 KiB (--max-line)"));
    counter_fini(&counter);
    buffer_fini(&content);
}

/* The period is odd, and there are several windows, so their edges fall at different places in it. */
static void literals_are_counted_once_across_the_windows_of_a_long_line(void **state)
{
    (void)state;
    enum {
        TIMES = 16000
    };
    struct buffer content = {0};
    buffer_add_text(&content, BOM "start ");
    add_repeated(&content, "hit whit ÉÉ aaa ,", TIMES);
    buffer_add_text(&content, "end\r\nhit\n");
    const struct match_case examples[] = {
        {{"-ehit"}, buffer_bytes(&content), 2},
        {{"-eend\\r"}, buffer_bytes(&content), 0},
        {{"-e\\xbfstart"}, buffer_bytes(&content), 0},
        {{"-ehit", "-x"}, buffer_bytes(&content), 1},
        {{"-eend", "-v"}, buffer_bytes(&content), 1},
        {{"-e", ""}, buffer_bytes(&content), 2},
        {{"-eHIT", "-oi"}, buffer_bytes(&content), 2 * TIMES + 1},
        {{"-ehit", "-ow"}, buffer_bytes(&content), TIMES + 1},
        {{"-eaa", "-o"}, buffer_bytes(&content), TIMES},
        {{"--any", "-ehit", "-estart", "-o"}, buffer_bytes(&content), 2},
        {{"--any", "-eend", "-estart", "-v"}, buffer_bytes(&content), 1},
        {{"-ewhit éé a", "-oi"}, buffer_bytes(&content), TIMES},
    };
    for (size_t i = 0; i < LENGTH_OF(examples) * PATH_COUNT; i++) {
        const struct match_case *example = &examples[i / PATH_COUNT];
        struct counter counter;
        counter_init(&counter, example->words, (enum path)(i % PATH_COUNT));
        expect(&counter, example, (struct cuts){MIB, MIB, 0}, STATUS_OK);
        expect(&counter, example, (struct cuts){100 * KIB, 5 * KIB, i + 1}, STATUS_OK);
        counter_fini(&counter);
    }
    buffer_fini(&content);
}

static void a_literal_is_judged_alike_at_every_place_near_the_edge_of_a_window(void **state)
{
    (void)state;
    struct counter counter;
    counter_init(&counter, WORDS("-ehit", "-ow"), ALONE);
    static char line[70000];
    for (size_t place = 64 * KIB - 40; place < 64 * KIB + 40; place++) {
        memset(line, ' ', sizeof line);
        for (const char *text = "hit hits whit", *next = text; *next; next++)
            line[place + (size_t)(next - text)] = *next;
        count(&counter, (struct bytes){(uint8_t *)line, sizeof line}, (struct cuts){MIB, MIB, 0});
        assert_int_equal(counter.counts[0], 1);
    }
    counter_fini(&counter);
}

static void a_stop_cuts_matching_short_and_the_next_count_starts_clean(void **state)
{
    (void)state;
    struct buffer content = {0};
    add_repeated(&content, "hit and miss\n", 100000);
    for (enum path path = ALONE; path < PATH_COUNT; path++) {
        struct counter counter;
        counter_init(&counter, WORDS("-eh.t"), path);
        stop_request(&counter.stop, "told to");
        count(&counter, buffer_bytes(&content), (struct cuts){GIB, MIB, 0});
        assert_int_equal(counter.outcome.status, STATUS_CANCELLED);
        assert_string_equal(counter.outcome.detail, "told to");
        assert_true(counter.counts[0] < 100000);

        counter.stop = (struct stop){.deadline_ns = 0};
        count(&counter, (struct bytes)BYTES("hit\n"), (struct cuts){MIB, MIB, 0});
        assert_int_equal(counter.outcome.status, STATUS_OK);
        assert_int_equal(counter.counts[0], 1);
        counter_fini(&counter);
    }
    buffer_fini(&content);
}

static void a_plan_keeps_and_weighs_only_so_many_spare_tallies(void **state)
{
    (void)state;
    struct counter counter;
    counter_init(&counter, WORDS("-eh.t"), IN_A_LARGE_SET);
    size_t bare = plan_size_bytes(counter.plan), half_way = 0;
    struct tally *tallies[200];
    for (size_t i = 0; i < LENGTH_OF(tallies); i++)
        tallies[i] = tally_new(counter.plan, MIB, &counter.stop);
    for (size_t i = 0; i < LENGTH_OF(tallies); i++) {
        tally_free(tallies[i]);
        if (i == LENGTH_OF(tallies) / 2)
            half_way = plan_size_bytes(counter.plan);
    }
    assert_true(half_way > bare);
    assert_int_equal(plan_size_bytes(counter.plan), half_way);
    counter_fini(&counter);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(byte_measures_do_not_depend_on_the_cuts),
        cmocka_unit_test(lines_are_what_people_saved),
        cmocka_unit_test(a_match_never_crosses_lines),
        cmocka_unit_test(modifiers_mean_what_they_do_in_grep),
        cmocka_unit_test(prefilters_never_change_a_count),
        cmocka_unit_test(a_non_ascii_pattern_is_utf8),
        cmocka_unit_test(the_optimisations_of_pcre2_never_change_a_count),
        cmocka_unit_test(every_release_of_pcre2_reads_a_pattern_as_perl_does),
        cmocka_unit_test(a_utf8_word_ends_where_letters_of_any_script_do),
        cmocka_unit_test(any_counts_each_matching_line_once),
        cmocka_unit_test(a_line_at_the_limit_is_matched),
        cmocka_unit_test(a_line_past_the_limit_is_left_out_by_regexes_alone),
        cmocka_unit_test(the_first_line_past_a_limit_names_it),
        cmocka_unit_test(literals_are_counted_once_across_the_windows_of_a_long_line),
        cmocka_unit_test(a_literal_is_judged_alike_at_every_place_near_the_edge_of_a_window),
        cmocka_unit_test(a_stop_cuts_matching_short_and_the_next_count_starts_clean),
        cmocka_unit_test(a_plan_keeps_and_weighs_only_so_many_spare_tallies),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
