/* Usage: count_cut SEED QUERY-WORD...
 *
 * Counts each path of the query, cut at random and with a kernel tier chosen at random, and prints a line for
 * each: the status and then the counts. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/unit/cutting.h"

_Noreturn static void fail(const char *cause)
{
    (void)fprintf(stderr, "%s\n", cause);
    exit(2);
}

static void *need(void *pointer)
{
    if (!pointer)
        fail("out of memory, or a file is missing");
    return pointer;
}

static void read_file(struct bytes path, struct buffer *content)
{
    char *name = need(strndup((const char *)path.data, path.size));
    FILE *file = need(fopen(name, "rb"));
    for (size_t size = 1; size > 0; buffer_commit(content, size))
        size = fread(need(buffer_reserve(content, 64 * KIB)), 1, 64 * KIB, file);
    (void)fclose(file);
    free(name);
}

/* From a sixty-fourth of `size` to far more than all of it. */
static size_t pick_scale(uint64_t *random, size_t size)
{
    return 1 + ((size * 16) >> (cutting_random(random) % 11));
}

static void count_file(struct tally *tally, struct bytes path, const struct query *query, uint64_t *random)
{
    struct buffer content = {0};
    read_file(path, &content);
    struct cuts cuts;
    cuts.span_bytes = pick_scale(random, content.size);
    cuts.piece_bytes = pick_scale(random, content.size);
    cuts.seed = cutting_random(random);
    uint64_t *counts = need(calloc(query->keys.count, sizeof *counts));
    struct outcome outcome = {0};
    cutting_count_measures(query, tally, buffer_bytes(&content), cuts, counts, &outcome);

    printf("%s", status_name(outcome.status));
    for (size_t i = 0; i < query->keys.count; i++)
        printf(" %" PRIu64, counts[i]);
    printf("\n");
    free(counts);
    buffer_fini(&content);
}

int main(int argc, char **argv)
{
    if (argc < 3)
        fail("usage: count_cut SEED QUERY-WORD...");
    uint64_t random = strtoull(argv[1], NULL, 10);
    size_t word_count = (size_t)argc - 2;
    struct bytes *words = need(calloc(word_count, sizeof *words));
    for (size_t i = 0; i < word_count; i++)
        words[i] = bytes_of(argv[i + 2]);

    struct kernels kernels;
    if (!kernels_select(&kernels, (enum kernel_tier)(cutting_random(&random) % KERNEL_TIER_END)))
        kernels_select(&kernels, KERNEL_AUTO);
    struct query query;
    struct error error;
    struct plan *plan = NULL;
    query_init(&query);
    if (!query_parse(&query, words, word_count, &error) || !(plan = plan_new(&query, &kernels, &error)))
        fail(error.text);
    scan_limits_set_defaults(&query.limits);

    struct stop stop = {.deadline_ns = 0};
    struct tally *tally = need(tally_new(plan, query.limits.line_bytes, &stop));
    for (size_t i = 0; i < query.paths.count; i++)
        count_file(tally, query.paths.items[i], &query, &random);
    tally_free(tally);
    plan_release(plan);
    query_fini(&query);
    free(words);
    return 0;
}
