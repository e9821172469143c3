/* Cuts a scan's ranges into rounds, and keeps its bound. Runs on the worker that holds the scan. */
#include "server/engine/rounds.h"

#include <errno.h>
#include <sys/param.h>

#include "server/engine/indexed_times.h"
#include "server/engine/sorted.h"
#include "server/result/sinks/contrast.h"

/* The first round has room for the wanted events, unless they are long or few are chosen. */
#define FIRST_ROUND_BYTES (64 * KIB)
#define USUAL_EVENT_BYTES 512
#define ROUND_GROWTH 4

static const struct example_rules *rules_of(const struct job *job)
{
    return &job->heading.schema.examples;
}

void rounds_bound_scan(struct scan *scan, const struct examples *examples)
{
    if (examples)
        scan->rounds.bound_ns =
            examples_tighter_bound(rules_of(scan->job), scan->rounds.bound_ns, examples_bound(examples));
}

void rounds_bound_job(struct job *job, const struct examples *examples)
{
    int64_t bound_ns = examples ? examples_bound(examples) : TIME_NONE, known_ns = job->bound_ns;
    while (examples_tighter_bound(rules_of(job), known_ns, bound_ns) != known_ns &&
           !atomic_compare_exchange_weak(&job->bound_ns, &known_ns, bound_ns))
        continue;
}

void rounds_end_row(struct scan *scan)
{
    if (rules_of(scan->job)->order == ORDER_OF_FILES)
        return;
    const struct examples *examples = aggregate_examples(scan->aggregate);
    for (size_t i = 0; i < examples->count; i++) {
        if (examples->items[i].time_ns / SECOND_NS > scan->object.status.modified.tv_sec + 1)
            scan->job->has_times_past_mtime = true;
    }
    rounds_bound_job(scan->job, examples);
    scan->rounds.bound_ns = TIME_NONE;
}

static int64_t bound_of(const struct scan *scan)
{
    return examples_tighter_bound(rules_of(scan->job), scan->rounds.bound_ns, scan->job->bound_ns);
}

/* What is remembered of a file must hold whichever files are counted with it. */
void rounds_bound_tally(const struct scan *scan, struct tally *tally)
{
    struct job *job = scan->job;
    struct aggregate *held = tally_held_counts(tally);
    if (rules_of(job)->order != ORDER_OF_FILES)
        aggregate_examples(held)->bound_ns = scan->remembered.is_on ? scan->rounds.bound_ns : bound_of(scan);
    struct contrast *contrast =
        held && !scan->remembered.is_on ? aggregate_state(held, &contrast_state) : NULL;
    if (!contrast)
        return;
    pthread_mutex_lock(&job->summary_lock);
    contrast_bound_samples(contrast, aggregate_state(job->summary.aggregate, &contrast_state));
    pthread_mutex_unlock(&job->summary_lock);
}

/* A checkpoint must hold without the job's other files, and all shards must agree on which files they read.
 */
static int64_t bound_of_reading(const struct scan *scan)
{
    const struct query *query = scan->job->request.query;
    if (!query->events.examples.counts_nothing)
        return TIME_NONE;
    return scan->growth.is_followed || query->shard.count > 0 ? scan->rounds.bound_ns : bound_of(scan);
}

struct time_window rounds_window(const struct scan *scan)
{
    const struct query *query = scan->job->request.query;
    struct time_window window = {query->times.since_ns, query->times.until_ns};
    int64_t bound_ns = bound_of_reading(scan);
    if (bound_ns != TIME_NONE && rules_of(scan->job)->order == ORDER_LATEST)
        window.since_ns = MAX(window.since_ns, bound_ns);
    else if (bound_ns != TIME_NONE)
        window.until_ns = MIN(window.until_ns - 1, bound_ns) + 1;
    return window;
}

void rounds_note_unread(struct scan *scan)
{
    scan->is_cacheable &= bound_of(scan) == scan->rounds.bound_ns;
}

static void narrow_to_bound(struct scan *scan, struct reader *reader)
{
    if (bound_of_reading(scan) == TIME_NONE)
        return;
    if (!scan->points.is_usable)
        sorted_narrow(scan, reader);
    indexed_times_narrow(scan);
}

/* Leaves one round in the scan's ranges, and moves the others to the rest. The job's bound may be far looser
 * than the file's own will be, so only the latter makes a round the last. */
static void take_round(struct scan *scan, struct reader *reader)
{
    struct rounds *rounds = &scan->rounds;
    narrow_to_bound(scan, reader);
    rounds->rest = scan->ranges;
    bool is_last =
        rounds->bound_ns != TIME_NONE || ranges_most_bytes(&rounds->rest) / ROUND_GROWTH < rounds->bytes;
    if (!ranges_split(&rounds->rest, is_last ? UINT64_MAX : rounds->bytes,
                      rules_of(scan->job)->order == ORDER_LATEST, &scan->ranges))
        outcome_set_errno(&scan->outcome, ENOMEM);
    rounds->bytes *= ROUND_GROWTH;
}

void rounds_begin(struct scan *scan, struct reader *reader)
{
    const struct example_rules *rules = rules_of(scan->job);
    /* Rounds that are abandoned would take a checkpoint's events with them. */
    bool is_resumed = scan->growth.resumed_at > scan->text.from || scan->range->from.offset > 0;
    if (rules->order == ORDER_OF_FILES || scan->is_sharded || is_resumed)
        return;
    scan->rounds.bytes = FIRST_ROUND_BYTES + rules->limit * USUAL_EVENT_BYTES;
    take_round(scan, reader);
    scan->rounds.are_several = ranges_most_bytes(&scan->rounds.rest) > 0;
}

bool rounds_next(struct scan *scan, struct reader *reader)
{
    if (ranges_most_bytes(&scan->rounds.rest) == 0)
        return false;
    rounds_bound_scan(scan, aggregate_examples(scan->aggregate));
    ranges_fini(&scan->ranges);
    scan->ranges = scan->rounds.rest;
    take_round(scan, reader);
    return true;
}

void rounds_end(struct scan *scan, bool is_repeated)
{
    if (is_repeated && scan->rounds.are_several)
        aggregate_clear(scan->aggregate);
    ranges_fini(&scan->rounds.rest);
    scan->rounds = (struct rounds){.bound_ns = TIME_NONE};
}
