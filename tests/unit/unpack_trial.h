/* Unpacks bytes in memory under awkward conditions, and writes down what came out. For the unit test and the
 * fuzz target. A broken contract aborts. */
#ifndef HAYRAKE_TESTS_UNIT_UNPACK_TRIAL_H
#define HAYRAKE_TESTS_UNIT_UNPACK_TRIAL_H

#define XXH_INLINE_ALL
#include <inttypes.h>
#include <xxhash.h>

#include "server/decode/unpack.h"
#include "tests/fuzz/require.h"

#define TRIAL_LEAST_OUTPUT_BYTES (128 * KIB)
#define TRIAL_OUTPUT_BYTES (512 * KIB)

/* Zero is the default of every setting. */
struct trial {
    struct source source; /* first, so that a pull finds the trial */

    /* Settings. */
    struct bytes input;
    const char *name;
    uint64_t seed;
    size_t largest_piece; /* pieces have random sizes up to this, and may be empty; 0 for whole MiB */
    bool can_seek, has_helpers;
    enum status end_status; /* of the source */
    struct decoder_quota *decoders;
    uint64_t decoder_bytes;
    struct resume_points *points;
    const struct resume_point *resume_from;

    /* Results. A row is a line: member, format, status, size and digest of its content, and detail. */
    struct buffer rows;
    uint64_t content_bytes, subtasks_run, most_pulls_in_a_step;
    enum status worst_status;

    struct stop stop;
    struct decoder_quota own_decoders;
    struct unpack *unpack;
    struct helpers helpers;
    TAILQ_HEAD(, subtask) subtasks;
    size_t position;
    uint8_t *piece;
    uint64_t pulls, row_bytes;
    XXH64_state_t digest;
};

static inline uint64_t trial_random(struct trial *trial, uint64_t limit)
{
    trial->seed = trial->seed * 6364136223846793005U + 1442695040888963407U;
    return (trial->seed >> 33) % limit;
}

/* Each piece is a copy that is freed at the next call, so that a sanitizer sees any later use. */
static inline enum pull trial_pull(struct source *source, struct output_buffer output, struct bytes *out)
{
    (void)output;
    struct trial *trial = (struct trial *)source;
    free(trial->piece);
    trial->piece = NULL;
    trial->pulls++;
    if (trial->position == trial->input.size) {
        if (trial->end_status != STATUS_OK)
            outcome_set(&source->outcome, trial->end_status, "the source's own");
        return PULL_END;
    }
    uint64_t size = trial->largest_piece ? trial_random(trial, trial->largest_piece + 1) : MIB;
    *out = isolate(bytes_first(bytes_after(trial->input, trial->position), size));
    trial->piece = (uint8_t *)out->data;
    trial->position += out->size;
    return PULL_DATA;
}

static inline void trial_seek(struct source *source, uint64_t offset)
{
    REQUIRE(offset <= source->size);
    ((struct trial *)source)->position = (size_t)offset;
}

/* Helpers without threads: their subtasks run between steps, at random. */

static inline struct trial *trial_of(struct helpers *helpers)
{
    return (struct trial *)((char *)helpers - offsetof(struct trial, helpers));
}

static inline bool trial_has_idle(struct helpers *helpers)
{
    (void)helpers;
    return true;
}

static inline void trial_offer(struct helpers *helpers, struct subtask *subtask)
{
    if (!subtask->is_offered)
        TAILQ_INSERT_TAIL(&trial_of(helpers)->subtasks, subtask, link);
    subtask->is_offered = true;
}

static inline void trial_recall(struct helpers *helpers, struct subtask *subtask)
{
    if (subtask->is_offered)
        TAILQ_REMOVE(&trial_of(helpers)->subtasks, subtask, link);
    subtask->is_offered = false;
}

static inline void trial_run_a_subtask(struct trial *trial)
{
    struct subtask *subtask = TAILQ_FIRST(&trial->subtasks);
    if (!subtask || trial_random(trial, 2))
        return;
    trial_recall(&trial->helpers, subtask);
    subtask->run(subtask);
    trial->subtasks_run++;
}

static inline void trial_start(struct trial *trial)
{
    trial->source = (struct source){.pull = trial_pull};
    if (trial->can_seek)
        trial->source = (struct source){.pull = trial_pull, .seek = trial_seek, .size = trial->input.size};
    trial->helpers =
        (struct helpers){.size = 3, .has_idle = trial_has_idle, .offer = trial_offer, .recall = trial_recall};
    TAILQ_INIT(&trial->subtasks);
    decoder_quota_init(&trial->own_decoders, NULL, 4 * GIB);
    trial->name = trial->name ? trial->name : "";
    struct unpack_settings settings = {.limits.decoder_bytes = trial->decoder_bytes,
                                       .decoders = trial->decoders ? trial->decoders : &trial->own_decoders,
                                       .stop = &trial->stop,
                                       .points = trial->points,
                                       .resume_from = trial->resume_from,
                                       .helpers = trial->has_helpers ? &trial->helpers : NULL};
    scan_limits_set_defaults(&settings.limits);
    trial->unpack = unpack_new(&trial->source, bytes_of(trial->name), &settings);
    REQUIRE(trial->unpack);
    XXH64_reset(&trial->digest, 0);
}

static inline void trial_note_row(struct trial *trial, const struct unpack_step *step)
{
    enum status status = step->outcome.status;
    REQUIRE((status == STATUS_OK) == (step->outcome.detail[0] == '\0'));
    text_add_escaped(&trial->rows, step->member);
    buffer_printf(&trial->rows, "|%s|%s|%" PRIu64 "|%016" PRIx64 "|%s\n", step->format, status_name(status),
                  trial->row_bytes, (uint64_t)XXH64_digest(&trial->digest), step->outcome.detail);
    trial->worst_status = status > trial->worst_status ? status : trial->worst_status;
    trial->row_bytes = 0;
    XXH64_reset(&trial->digest, 0);
}

/* Each step has an output buffer of another size, at another address. */
static inline enum unpack_event trial_step(struct trial *trial)
{
    static uint8_t memory[TRIAL_OUTPUT_BYTES];
    size_t offset = trial_random(trial, TRIAL_OUTPUT_BYTES - TRIAL_LEAST_OUTPUT_BYTES);
    struct output_buffer output = {memory + offset, TRIAL_OUTPUT_BYTES - offset};
    struct unpack_step step;
    trial->pulls = 0;
    enum unpack_event event = unpack_next(trial->unpack, output, &step);
    if (trial->pulls > trial->most_pulls_in_a_step)
        trial->most_pulls_in_a_step = trial->pulls;
    trial_run_a_subtask(trial);
    if (event == UNPACK_ROW)
        trial_note_row(trial, &step);
    if (event == UNPACK_DATA && step.data.size > 0) {
        XXH64_update(&trial->digest, step.data.data, step.data.size);
        trial->row_bytes += step.data.size;
        trial->content_bytes += step.data.size;
        if (step.data.data == output.data)
            memset(output.data, '#', step.data.size);
    }
    return event;
}

/* Leaves only `rows`, which is the caller's to free. */
static inline void trial_end(struct trial *trial)
{
    unpack_free(trial->unpack);
    free(trial->piece);
    decoder_quota_fini(&trial->own_decoders);
    REQUIRE(TAILQ_EMPTY(&trial->subtasks));
}

/* Every file has a row, and all content is in one. */
static inline void trial_finish(struct trial *trial)
{
    enum unpack_event event;
    while ((event = trial_step(trial)) != UNPACK_DONE)
        REQUIRE(event != UNPACK_WAIT);
    REQUIRE(trial->rows.size > 0 && trial->row_bytes == 0);
    trial_end(trial);
}

static inline void trial_run(struct trial *trial)
{
    trial_start(trial);
    trial_finish(trial);
}

#endif
